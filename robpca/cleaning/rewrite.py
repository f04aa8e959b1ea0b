"""Copy a table's cells as they were saved, changing only those that are named."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from robpca.cleaning.copies.original import Changes, Original
from robpca.cleaning.copies.to_parquet import copy_to_parquet
from robpca.cleaning.copies.to_sheet import copy_to_sheet
from robpca.cleaning.copies.to_text import copy_to_text
from robpca.io.options import ReadOptions
from robpca.io.table import Table
from robpca.io.write import kind_of

__all__ = ["Changes", "Copy", "rewrite"]

_COPIERS = {"text": copy_to_text, "xlsx": copy_to_sheet, "parquet": copy_to_parquet}


@dataclass(frozen=True)
class Copy:
    old: pa.ChunkedArray  # what each changed cell said
    not_kept: tuple[str, ...] = ()  # what the source has and the copy's format cannot hold


def rewrite(
    source: Any,
    options: ReadOptions,
    table: Table,
    changes: Changes,
    stream: IO[bytes],
    path: str | PathLike[str],
) -> Copy:
    """Write `source`, which was read as `table`, with the changes made."""
    original = Original(source, options, table, changes)
    losses = _COPIERS[kind_of(path)](original, stream, Path(path))
    stream.flush()  # a full disk must show before the log takes its name
    return Copy(pa.chunked_array(original.old, pa.string()), (*original.left_behind(), *losses))
