"""A copy as a workbook."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO

from robpca.cleaning.copies.original import Original
from robpca.io.writers.sheet import open_sheet, refuse_size
from robpca.wording import listing


def copy_to_sheets(originals: Sequence[Original], stream: IO[bytes], path: Path) -> list[str]:
    as_text: list[str] = []
    with ExitStack() as stack:
        sheet = None
        for original in originals:
            with original.pieces() as pieces:
                first, head, names = next(pieces), original.head(), original.names
                refuse_size(len(head) + original.extent.rows, len(names), path)
                title = next(iter(first.part.grid.sheets), "")
                if sheet is None:
                    sheet = stack.enter_context(open_sheet(stream, path, title))
                else:
                    sheet.begin(title)
                sheet.add(head)
                for piece in chain([first], pieces):
                    rows = zip(*(column.values(piece.data) for column in piece.columns()), strict=True)
                    remarks, overhangs = piece.remarks(), piece.overhangs()
                    sheet.add(remarks.get(i) or (*row, *overhangs.get(i, ())) for i, row in enumerate(rows))
            as_text += (name for position, name in enumerate(names) if position in sheet.spelt_out)
    lost = f"the type of values in {listing(as_text)} that a sheet cannot hold (written as text)"
    return [lost] * bool(as_text)
