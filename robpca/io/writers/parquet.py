"""Parquet, a row group at a time."""

from __future__ import annotations

from collections.abc import Iterable
from typing import IO

import pyarrow as pa


def write_parquet(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    from pyarrow import parquet

    tables = iter(tables)
    first = next(tables)
    # Measurements gain nothing by a dictionary. A categorical column needs one to keep its order.
    categorical = [field.name for field in first.schema if pa.types.is_dictionary(field.type)]
    with parquet.ParquetWriter(stream, first.schema, use_dictionary=categorical) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))
