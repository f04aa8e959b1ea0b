"""Arrow's cells as text, and as Python's values."""

from __future__ import annotations

from collections import UserString
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CellError

TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which always copies


def as_text(column: pa.ChunkedArray) -> pa.Array:
    if column.type == pa.string():
        return in_one_piece(column)
    if is_opaque(column.type):
        return pa.array(["…"] * len(column), pa.string())
    return column.cast(pa.string()).combine_chunks()


def all_text(columns: Sequence[pa.ChunkedArray]) -> pa.Array:
    """The cells of several columns, one column after the other."""
    return pa.concat_arrays(list(map(as_text, columns)))


def is_opaque(kind: pa.DataType) -> bool:
    """Whether cells of this type are lists, records, bytes or the like, which Arrow does not spell."""
    binary = (
        pa.types.is_binary,
        pa.types.is_large_binary,
        pa.types.is_fixed_size_binary,
        pa.types.is_binary_view,
    )
    if isinstance(kind, pa.BaseExtensionType):
        return is_opaque(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return is_opaque(kind.value_type)
    return pa.types.is_nested(kind) or pa.types.is_interval(kind) or any(test(kind) for test in binary)


def seconds(durations: pa.Array) -> pa.Array:
    return pc.divide(durations.cast(pa.int64()).cast(pa.float64(), safe=False), TICKS[durations.type.unit])


def spelt(cells: pa.Array) -> pa.Array:
    """Each cell's text, or null for a blank or NaN. A duration is in seconds, as it is read."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return spelt(cells.dictionary_decode())
    if is_opaque(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.array(map(spelling, values_of(cells)), pa.string())
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(cells), None, cells.cast(pa.string()))
    return (seconds(cells) if pa.types.is_duration(kind) else cells).cast(pa.string())


def values_of(cells: pa.Array) -> list[Any]:
    """A value that Python has no type for is a `UserString`, to tell it from text."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return values_of(cells.dictionary_decode())
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas."):
        series = cells.to_pandas().astype(object)  # periods and intervals, which Arrow knows only as numbers
        return series.where(series.notna(), None).tolist()
    try:
        return (cells.cast(pa.time64("us")) if kind == pa.time64("ns") else cells).to_pylist()
    except (OverflowError, pa.ArrowInvalid):  # Python's times end in 9999, and at microseconds
        return [text and UserString(text) for text in spelt(cells).to_pylist()]


def spelling(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
