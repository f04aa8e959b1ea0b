"""Copy a table's cells as they were saved, changing only those that are named."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from robpca.cleaning.copies.original import Original
from robpca.cleaning.copies.to_parquet import copy_to_parquet
from robpca.cleaning.copies.to_sheet import copy_to_sheets
from robpca.cleaning.copies.to_text import copy_to_text
from robpca.io.write import kind_of
from robpca.numerics.arrays import Floats

_COPIERS = {"text": copy_to_text, "parquet": copy_to_parquet}


@dataclass(frozen=True)
class Copy:
    old: pa.ChunkedArray  # what each changed cell said
    new: Floats  # and what it holds now: an integer or a float32 rounds its value
    not_kept: tuple[str, ...] = ()  # what the source has and the copy's format cannot hold


def rewrite(originals: Sequence[Original], stream: IO[bytes], path: str | PathLike[str]) -> Copy:
    """Write the source, with the changes made. Only a workbook can hold several."""
    first, kind = originals[0], kind_of(path)
    if kind == "xlsx":
        losses = copy_to_sheets(originals, stream, Path(path))
    else:
        losses = _COPIERS[kind](first, stream, Path(path))
    stream.flush()  # a full disk must show before the log takes its name
    return _copy_of(originals, *first.left_behind([str(own.extent.sheet) for own in originals]), *losses)


def rehearse(original: Original) -> Copy:
    """What a copy would hold, with nothing written."""
    with original.pieces() as pieces:
        for _ in pieces:
            pass
    return _copy_of([original])


def _copy_of(originals: Sequence[Original], *not_kept: str) -> Copy:
    old, new = zip(*(piece for original in originals for piece in original.changed), strict=True)
    return Copy(pa.chunked_array(old, pa.string()), np.concatenate(new), not_kept)
