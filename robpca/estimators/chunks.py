"""Arrays and Dask collections alike, chunk by chunk."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from robpca.errors import InputError
from robpca.estimators.frames import (
    as_floats,
    float_frame,
)
from robpca.execution.chunks import Chunked, InMemory
from robpca.execution.cluster import DaskRows, is_dask, lazily
from robpca.numerics.arrays import Bools, Floats


def rows_of(X: Any, live: Bools) -> Chunked:
    """These columns of an array or a Dask collection."""
    if is_dask(X):
        return DaskRows.of(X, partial(_live_floats, live))
    return InMemory(X if live.all() else X[:, live])


def by_rows(function: Callable[[Floats], NDArray[Any]], X: Any, width: int, dtype: DTypeLike = float) -> Any:
    """A function of rows, applied chunk by chunk."""
    if is_dask(X):
        return lazily(function, X, width, dtype)
    if not len(X):
        return np.empty((0, width), dtype)
    return np.concatenate(list(InMemory(X).map(lambda _, chunk: function(chunk))))


def lazy_floats(X: Any) -> Any:
    """A Dask collection whose partitions are checked and converted when they are computed."""
    if X.ndim != 2:
        raise InputError("the Dask array must have two dimensions.")
    if hasattr(X, "columns"):
        return X.map_partitions(float_frame, meta=pd.DataFrame(columns=X.columns, dtype=float))
    return X.map_blocks(as_floats, meta=np.empty((0, 0)))


def _live_floats(live: Bools, piece: Any) -> Floats:
    return np.ascontiguousarray(np.asarray(piece)[:, live])
