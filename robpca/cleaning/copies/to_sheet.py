"""A copy as a workbook of one sheet."""

from __future__ import annotations

from itertools import chain
from pathlib import Path
from typing import IO

from robpca.cleaning.copies.original import Original
from robpca.io.writers.sheet import open_sheet, refuse_size
from robpca.wording import listing


def copy_to_sheet(original: Original, stream: IO[bytes], path: Path) -> list[str]:
    with original.pieces() as pieces:
        first, head, names = next(pieces), original.head(), original.names
        refuse_size(len(head) + original.table.rows, len(names), path)
        with open_sheet(stream, path, *first.part.grid.sheets[:1]) as sheet:
            sheet.add(head)
            for piece in chain([first], pieces):
                rows = zip(*(column.values(piece.data) for column in piece.columns()), strict=True)
                remarks, overhangs = piece.remarks(), piece.overhangs()
                sheet.add(remarks.get(i) or (*row, *overhangs.get(i, ())) for i, row in enumerate(rows))
    as_text = [name for position, name in enumerate(names) if position in sheet.spelt_out]
    return [f"the type of values in {listing(as_text)} that a sheet cannot hold (written as text)"] * bool(
        as_text
    )
