"""Between users' tables and the float arrays that models take, and back with the users' labels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.utils import check_array

from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.formats.typed import is_arrow
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints
from robpca.wording import listing


def in_pandas(X: Any) -> Any:
    """Any table in memory that has names for its columns as a DataFrame, and anything else as it is."""
    if isinstance(X, Table):
        return X.to_frame()
    return pa.table(X).to_pandas() if is_arrow(X) else X


def names_of(labels: pd.Index) -> list[str]:
    """As a file's header has them."""
    return [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in labels]


def are_positions(labels: pd.Index) -> bool:
    """Whether these are what pandas gives columns that have no names."""
    return labels.equals(pd.RangeIndex(len(labels)))


def positions(fitted: pd.Index | None, given: pd.Index) -> Ints:
    """Where `given` has each fitted column. If either side has no names, the columns stand as they are."""
    if fitted is None or fitted.equals(given):
        return np.arange(len(given))
    wanted, names = names_of(fitted), names_of(given)
    found = Names(names).find_each(wanted)
    if lacking := [name for name, position in zip(wanted, found, strict=True) if position is None]:
        if are_positions(fitted) or are_positions(given):
            return np.arange(len(given))
        raise InputError(f"X lacks {listing(lacking)}, which the model was fitted on.")
    if len(set(found)) < len(found) or pd.Index(names).duplicated(keep=False)[found].any():
        raise InputError("columns share a name, so they cannot be matched. Give each a name of its own.")
    return np.array(found)


@contextmanager
def as_input_errors() -> Iterator[None]:
    """For scikit-learn's checks, whose words its users know."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def as_floats(X: Any, least_rows: int = 0) -> Floats:
    """With NaN for whatever marks a gap: None, NA or a mask."""
    if isinstance(X, str | PathLike):
        raise InputError("an estimator takes a table, not its path. Give robpca.read_table(path).")
    X = in_pandas(X)
    labels = X.columns if isinstance(X, pd.DataFrame) else None
    if labels is not None:
        X = _numbers(X)
    with as_input_errors():
        values = check_array(X, dtype=np.float64, ensure_all_finite=False, ensure_min_samples=least_rows)
    if np.ma.isMaskedArray(X):
        values = np.where(np.ma.getmaskarray(X), np.nan, values)
    if (infinite := np.isinf(values)).any():
        column = int(infinite.any(axis=0).argmax())
        name = column if labels is None else labels[column]
        raise InputError(f"the column {name} holds infinity. Replace it with NaN, which is a gap.")
    return values


def _numbers(frame: pd.DataFrame) -> Floats:
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return frame.to_numpy(float, na_value=np.nan)
    columns = [_column_of_numbers(column) for _, column in frame.items()]
    if others := names_of(frame.columns[[column is None for column in columns]]):
        raise InputError(
            f"there is more than numbers in {listing(others)}. Drop such a column or make it the index, or "
            "give robpca.read_table(X), which sets times and text aside."
        )
    return np.array(columns).T


def _column_of_numbers(column: pd.Series) -> Floats | None:
    try:
        return None if column.dtype.kind in "mMc" else column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        return None


def float_frame(partition: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(as_floats(partition), partition.index, partition.columns)


def index_of(X: Any) -> pd.Index | None:
    if isinstance(X, Table):
        return X.index()
    return X.index if isinstance(X, pd.DataFrame) else None


def put_back(values: Any, X: Any, fitted: pd.Index | None) -> Any:
    """A copy of the table `X` with `values` in the fitted columns. For an array, `values` as they are."""
    if not isinstance(frame := in_pandas(X), pd.DataFrame):
        return values
    at = positions(fitted, frame.columns)
    if is_arrow(X):
        return _put_in_arrow(values, X, at)
    rest = np.setdiff1d(np.arange(frame.shape[1]), at)
    both = pd.concat([pd.DataFrame(values), frame.iloc[:, rest].reset_index(drop=True)], axis=1)
    return both.iloc[:, np.argsort(np.r_[at, rest])].set_axis(frame.index).set_axis(frame.columns, axis=1)


def _put_in_arrow(values: NDArray[Any], X: Any, at: Ints) -> Any:
    table = pa.table(X)
    # Arrow keeps a pandas index in columns of its own, which `at` does not count.
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    counted = [i for i, name in enumerate(table.column_names) if name not in index]
    columns, fields = table.columns, list(table.schema)
    for j, column in zip(at, values.T, strict=True):
        i = counted[j]
        columns[i], fields[i] = pa.array(column, from_pandas=True), pa.field(fields[i].name, pa.float64())
    copy = pa.Table.from_arrays(columns, schema=pa.schema(fields))
    return copy if isinstance(X, pa.Table | pa.RecordBatch) else type(X)(copy)
