"""Formats whose columns have types: Parquet, Feather, NumPy arrays and DataFrames."""

from __future__ import annotations

from ast import literal_eval
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.layout.search import Layout
from robpca.io.options import ReadOptions, refuse_width
from robpca.io.values.cells import seconds
from robpca.numerics.arrays import BLOCK_CELLS, blocks

LEAST_BLOCK_ROWS = 256  # a block costs something for each column, so a wide one must not be short


def _grid(
    names: Sequence[Any], index: Iterable[int], loaders: Iterator[Callable[[], Block]], options: ReadOptions
) -> Grid:
    width = len(names)
    refuse_width(width)
    decimals = (options.decimal or ".",) * width
    layout = Layout(tuple(map(_name, names)), ("",) * width, decimals, 0, (), tuple(index))
    return Grid(layout, loaders)


def _arrow_grid(schema: pa.Schema, tables: Iterable[pa.Table], options: ReadOptions) -> Grid:
    loaders = (partial(_arrow_block, table) for table in tables)
    return _grid(_stored_labels(schema), _stored_index(schema), loaders, options)


def _arrow_block(table: pa.Table) -> Block:
    saved = pa.table(list(map(_without_views, table.columns)), table.column_names)
    saved = table if saved.schema.types == table.schema.types else saved
    return Block(pa.table(list(map(_readable, saved.columns)), table.column_names), saved=saved)


def _without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow cannot decode the categories of polars, whose values are views."""
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(kind.index_type, pa.string(), kind.ordered))
    return column


def _readable(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Durations and periods are read as they are from a DataFrame. Arrow cannot filter views."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if getattr(column.type, "extension_name", "") == "pandas.period":
        return _arrow_column(column.to_pandas())
    return seconds(column) if pa.types.is_duration(column.type) else column


def _stored_labels(schema: pa.Schema) -> list[Any]:
    """pandas stores a label in levels as the text of its tuple."""
    if len((schema.pandas_metadata or {}).get("column_indexes", [])) < 2:
        return schema.names
    return list(map(_tuple_in, schema.names))


def _tuple_in(name: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return literal_eval(name) if name.startswith("(") else name
    return name


def _name(label: Any) -> str:
    if isinstance(label, tuple):  # columns in levels
        return " ".join(map(str, label)).strip()
    # pandas stores an index that has no name under one of its own making.
    return "" if pd.isna(label) or str(label).startswith("__index_level_") else str(label).strip()


def _stored_index(schema: pa.Schema) -> list[int]:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [i for i, name in enumerate(schema.names) if name in index]


def block_cells(width: int) -> int:
    return max(BLOCK_CELLS, LEAST_BLOCK_ROWS * width)


def _register_periods() -> None:
    """Arrow takes periods for plain numbers until pandas has handed it some."""
    pa.array(pd.array([], "period[D]"))


def open_parquet(stream: IO[bytes], options: ReadOptions) -> Grid:
    from pyarrow import parquet

    _register_periods()
    opened = partial(parquet.ParquetFile, stream, buffer_size=1 << 16, pre_buffer=False)
    file = opened(coerce_int96_timestamp_unit="us")
    if _has_recent_int96(file):
        file = opened(coerce_int96_timestamp_unit="ns")
    names = file.schema_arrow.names
    batches = file.iter_batches(block_cells(len(names)) // max(len(names), 1), use_threads=False)
    return _arrow_grid(file.schema_arrow, map(pa.table, batches), options)


def _has_recent_int96(file: Any) -> bool:
    """Such stamps count nanoseconds. Arrow's wrap round outside 1677 to 2262, as for an open end of 9999."""
    names = [column.path for column in file.schema if column.physical_type == "INT96"]
    batches = file.iter_batches(columns=names, use_threads=False) if names else ()
    stamps = (c for batch in batches for c in batch.columns if pa.types.is_timestamp(c.type))
    return bool(names) and all(
        (pc.max(pc.abs(c.cast(pa.int64()))).as_py() or 0) < 2**63 // 1000 for c in stamps
    )


def open_feather(stream: IO[bytes], options: ReadOptions) -> Grid:
    _register_periods()
    file = pa.ipc.open_file(stream)
    tables = (pa.table(file.get_batch(i)) for i in range(file.num_record_batches))
    return _arrow_grid(file.schema, tables, options)


def open_npy(stream: IO[bytes], options: ReadOptions) -> Grid:
    try:
        array = np.load(stream, allow_pickle=False)
    except ValueError as error:
        raise InputError(f"the array cannot be read ({error}). Save it again as plain numbers.") from None
    return open_frame(array, options)


def open_frame(data: Any, options: ReadOptions) -> Grid:
    if is_arrow(data):
        table = pa.table(data)
        parts = blocks(len(table), table.num_columns, block_cells(table.num_columns))
        return _arrow_grid(table.schema, (table[rows] for rows in parts), options)
    data = _labelled(data)
    frame, names = as_frame(data)
    width = len(names)
    levels = width - data.shape[1] if isinstance(data, pd.DataFrame) else 0
    saved = data if isinstance(data, pd.DataFrame) else frame.set_axis(names, axis=1)
    loaders = (
        partial(Block, frame_cells(frame.iloc[rows]), saved=saved.iloc[rows])
        for rows in blocks(len(frame), width, block_cells(width))
    )
    return _grid(names, range(levels), loaders, options)


def as_frame(data: Any) -> tuple[pd.DataFrame, list[Any]]:
    """A DataFrame with its index among the columns, and the names that the user gave them."""
    if not isinstance(data := _labelled(data), pd.DataFrame):
        array = _as_array(data)
        frame = pd.DataFrame(array, copy=False)
        return frame, list(array.dtype.names or [f"column_{i + 1}" for i in range(frame.shape[1])])
    if data.index.names == [None] and pd.api.types.is_integer_dtype(data.index):
        return data, list(data.columns)
    names = ["" if name is None else name for name in data.index.names] + list(data.columns)
    return data.reset_index(allow_duplicates=True), names


def is_arrow(data: Any) -> bool:
    column = hasattr(type(data), "dtype") or isinstance(data, pa.ChunkedArray)
    return hasattr(data, "__arrow_c_stream__") and not (column or isinstance(data, pd.DataFrame))


def _labelled(data: Any) -> Any:
    """A DataFrame, of anything of pandas or Python that has names for its columns."""
    return pd.DataFrame(data) if isinstance(data, pd.Series | Mapping) else data


def _as_array(data: Any) -> np.ndarray:
    try:
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError:
        raise InputError("the rows differ in length. Fill the short ones with NaN.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"the data have {array.ndim} dimensions. Give a table of rows and columns.")
    return array


def frame_cells(frame: pd.DataFrame) -> pa.Table:
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in set(frame.dtypes)):
        flat, rows = pa.array(frame.to_numpy(float).ravel("F")), len(frame)
        columns = [flat.slice(j * rows, rows) for j in range(frame.shape[1])]
    else:
        columns = [_arrow_column(column) for _, column in frame.items()]
    return pa.table(columns, numbered(frame.shape[1]))


def _arrow_column(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return pa.array(column if column.dtype.kind in "fiuM" else column.astype("str"))
