"""Formats whose columns have types: Parquet, Feather, NumPy arrays and DataFrames."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.layout.search import Layout
from robpca.io.options import ReadOptions, refuse_width
from robpca.numerics.arrays import BLOCK_CELLS, blocks

LEAST_BLOCK_ROWS = 256


def _grid(
    names: Sequence[Any], index: Iterable[int], tables: Iterable[pa.Table], options: ReadOptions
) -> Grid:
    width = len(names)
    refuse_width(width)
    decimals = (options.decimal or ".",) * width
    layout = Layout(tuple(map(_name, names)), ("",) * width, decimals, 0, (), tuple(index))
    return Grid(layout, (partial(Block, table) for table in tables))


def _name(label: Any) -> str:
    if isinstance(label, tuple):  # columns in levels
        return " ".join(map(str, label)).strip()
    # pandas stores an index that has no name under one of its own making.
    return "" if pd.isna(label) or str(label).startswith("__index_level_") else str(label).strip()


def _stored_index(schema: pa.Schema) -> list[int]:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [i for i, name in enumerate(schema.names) if name in index]


def _block_cells(width: int) -> int:
    return max(BLOCK_CELLS, LEAST_BLOCK_ROWS * width)


def open_parquet(stream: IO[bytes], options: ReadOptions) -> Grid:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
    names = file.schema_arrow.names
    batches = file.iter_batches(_block_cells(len(names)) // max(len(names), 1), use_threads=False)
    return _grid(names, _stored_index(file.schema_arrow), map(pa.table, batches), options)


def open_feather(stream: IO[bytes], options: ReadOptions) -> Grid:
    file = pa.ipc.open_file(stream)
    tables = (pa.table(file.get_batch(i)) for i in range(file.num_record_batches))
    return _grid(file.schema.names, _stored_index(file.schema), tables, options)


def open_npy(stream: IO[bytes], options: ReadOptions) -> Grid:
    try:
        array = np.load(stream, allow_pickle=False)
    except ValueError as error:
        raise InputError(f"the array cannot be read ({error}). Save it again as plain numbers.") from None
    return open_frame(array, options)


def open_frame(data: Any, options: ReadOptions) -> Grid:
    data = _labelled(data)
    frame, names = as_frame(data)
    width = len(names)
    levels = width - data.shape[1] if isinstance(data, pd.DataFrame) else 0
    tables = (frame_cells(frame.iloc[rows]) for rows in blocks(len(frame), width, _block_cells(width)))
    return _grid(names, range(levels), tables, options)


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


def _labelled(data: Any) -> Any:
    """A DataFrame, of anything that has names for its columns."""
    if isinstance(data, pd.Series | Mapping):
        return pd.DataFrame(data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame):
        return pa.table(data).to_pandas()
    return data


def _as_array(data: Any) -> np.ndarray:
    try:
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    except ValueError:
        raise InputError("the rows differ in length. Fill the short ones with NaN.") from None
    if array.ndim not in (1, 2):
        raise InputError(f"the data have {array.ndim} dimensions. Give a table of rows and columns.")
    return array


def frame_cells(frame: pd.DataFrame) -> pa.Table:
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes):
        columns = [pa.array(column) for column in frame.to_numpy(float).T]
    else:
        columns = [_arrow_column(column) for _, column in frame.items()]
    return pa.table(columns, numbered(frame.shape[1]))


def _arrow_column(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return pa.array(column if column.dtype.kind in "fiuM" else column.astype("str"))
