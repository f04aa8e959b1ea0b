"""Formats whose columns have types: Parquet, Feather, NumPy arrays and DataFrames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.core.arrays import BLOCK_CELLS, blocks
from robpca.errors import InputError
from robpca.tables.grid import Block, Grid, numbered
from robpca.tables.layout import Layout
from robpca.tables.options import ReadOptions, refuse_width

LEAST_BLOCK_ROWS = 256


def typed_layout(names: Sequence[Any], options: ReadOptions) -> Layout:
    refuse_width(len(names))
    # pandas stores an index that has no name under one of its own making.
    given = tuple("" if str(name).startswith("__index_level_") else str(name).strip() for name in names)
    return Layout(given, ("",) * len(names), (options.decimal or ".",) * len(names), 0, ())


def _grid(names: Sequence[Any], tables: Iterable[pa.Table], options: ReadOptions) -> Grid:
    return Grid(typed_layout(names, options), (partial(Block, table) for table in tables))


def _block_cells(width: int) -> int:
    return max(BLOCK_CELLS, LEAST_BLOCK_ROWS * width)


def open_parquet(stream: IO[bytes], options: ReadOptions) -> Grid:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
    names = file.schema_arrow.names
    batches = file.iter_batches(_block_cells(len(names)) // max(len(names), 1), use_threads=False)
    return _grid(names, map(pa.table, batches), options)


def open_feather(stream: IO[bytes], options: ReadOptions) -> Grid:
    file = pa.ipc.open_file(stream)
    return _grid(
        file.schema.names, (pa.table(file.get_batch(i)) for i in range(file.num_record_batches)), options
    )


def open_npy(stream: IO[bytes], options: ReadOptions) -> Grid:
    try:
        array = np.load(stream, allow_pickle=False)
    except ValueError as error:
        raise InputError(f"the array cannot be read ({error}). Save it again as plain numbers.") from None
    return open_frame(array, options)


def open_frame(data: Any, options: ReadOptions) -> Grid:
    frame, names = as_frame(data)
    width = len(names)
    return _grid(
        names,
        (frame_cells(frame.iloc[rows]) for rows in blocks(len(frame), width, _block_cells(width))),
        options,
    )


def as_frame(data: Any) -> tuple[pd.DataFrame, list[Any]]:
    """A DataFrame with its index among the columns, and the names that the user gave them."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.DataFrame):
        data = pa.table(data).to_pandas()
    if not isinstance(data, pd.DataFrame):
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
        if array.ndim not in (1, 2):
            raise InputError(f"the data have {array.ndim} dimensions. Give a table of rows and columns.")
        frame = pd.DataFrame(array, copy=False)
        return frame, list(array.dtype.names or [f"column_{i + 1}" for i in range(frame.shape[1])])
    if data.index.names == [None] and pd.api.types.is_integer_dtype(data.index):
        return data, list(data.columns)
    names = ["" if name is None else name for name in data.index.names] + list(data.columns)
    return data.reset_index(allow_duplicates=True), names


def frame_cells(frame: pd.DataFrame) -> pa.Table:
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes):
        columns = [pa.array(column) for column in frame.to_numpy(float).T]
    else:
        plain = (c if c.dtype.kind in "fiuM" else c.astype("str") for _, c in frame.items())
        columns = [pa.array(column) for column in plain]
    return pa.table(columns, numbered(frame.shape[1]))
