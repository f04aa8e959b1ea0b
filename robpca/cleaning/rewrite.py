"""Copy a table's cells as they were saved, changing only those that are named."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from robpca.cleaning.copies.original import Original
from robpca.cleaning.copies.to_parquet import copy_to_parquet
from robpca.cleaning.copies.to_sheet import copy_to_sheet
from robpca.cleaning.copies.to_text import copy_to_text
from robpca.io.write import kind_of
from robpca.numerics.arrays import Floats

_COPIERS = {"text": copy_to_text, "xlsx": copy_to_sheet, "parquet": copy_to_parquet}


@dataclass(frozen=True)
class Copy:
    old: pa.ChunkedArray  # what each changed cell said
    new: Floats  # and what it holds now: an integer or a float32 rounds its value
    not_kept: tuple[str, ...] = ()  # what the source has and the copy's format cannot hold


def rewrite(original: Original, stream: IO[bytes], path: str | PathLike[str]) -> Copy:
    """Write the source, with the changes made."""
    losses = _COPIERS[kind_of(path)](original, stream, Path(path))
    stream.flush()  # a full disk must show before the log takes its name
    return _copy_of(original, *original.left_behind(), *losses)


def rehearse(original: Original) -> Copy:
    """What a copy would hold, with nothing written."""
    with original.pieces() as pieces:
        for _ in pieces:
            pass
    return _copy_of(original)


def _copy_of(original: Original, *not_kept: str) -> Copy:
    old, new = zip(*original.changed, strict=True)
    return Copy(pa.chunked_array(old, pa.string()), np.concatenate(new), not_kept)
