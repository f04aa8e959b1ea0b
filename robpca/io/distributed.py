"""The former names of what `execution.cluster` holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from robpca.execution.cluster import DaskRows, column_range, lazily
from robpca.io.blocks import table_of_collection

__all__ = ["DaskRows", "column_range", "lazily", "lazy_flags", "lazy_map", "read_collection"]
lazy_map, lazy_flags = DaskRows.lazy_map, DaskRows.lazy_flags


@dataclass(frozen=True)
class _Store:
    source: Any
    origins = ()

    def map(self, function: Any, rows: int, chunk_rows: int | None = None, margin: int = 0) -> Any:
        return self.source.map(function, chunk_rows, margin)

    def take(self, rows: Any) -> Any:
        return self.source.take(rows)


def read_collection(name: str, collection: Any, options: Any) -> Any:
    table = table_of_collection(name, collection, options)
    store: Any = _Store(table.store)
    return replace(table, store=store)
