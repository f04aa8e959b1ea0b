"""What every estimator does with its input: check it, match its columns, and read its time stamps."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from robpca.errors import InputError
from robpca.estimators.chunks import by_rows, lazy_floats
from robpca.estimators.frames import (
    are_positions,
    as_floats,
    as_input_errors,
    in_pandas,
    names_of,
    positions,
)
from robpca.execution.cluster import is_dask
from robpca.execution.seeds import seed_of
from robpca.io.clock import Clock
from robpca.io.rows.preprocess import preprocess
from robpca.io.table import Table
from robpca.models.saved.model import Recipe
from robpca.models.saved.period import Period
from robpca.models.saved.tables import recipe_of
from robpca.numerics.arrays import Floats


def seconds_of(X: Any) -> Floats | None:
    """The time stamps of a Table, or of a DataFrame's index."""
    if isinstance(X, Table):
        return X.clock.seconds if X.clock else None
    index = getattr(X, "index", None)
    if index is None or getattr(getattr(index, "dtype", None), "kind", "") != "M":
        return None
    stamps = pd.DatetimeIndex(index.compute() if is_dask(index) else index)
    return (stamps - stamps.min()).total_seconds().to_numpy()


def period_of(X: Any, rows: int) -> Period:
    """Of a Table or a DataFrame, in the local time of its index. A lazy index is not computed for this."""
    if isinstance(X, Table):
        return Period.of_table(X)
    index = getattr(X, "index", None)
    return Period.of(None, rows, Clock.of_index(index) if isinstance(index, pd.DatetimeIndex) else None)


class TableEstimator(BaseEstimator):
    """Takes arrays, DataFrames and Tables with NaN for gaps, and matches columns by name."""

    _labels: pd.Index | None = None  # of the fitted columns; `feature_names_in_` holds only strings
    _recipe: Recipe | None = None  # how the fitted Table was read, for the model file
    _steps: tuple[str, ...] = ()  # of preprocessing, which a loaded model applies itself

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool, least_rows: int = 1) -> Any:
        """`X` as a float array in the fitted column order. A Dask collection stays lazy."""
        X, recipe = in_pandas(X), recipe_of(X) if isinstance(X, Table) else None
        labels = getattr(X, "columns", None) if isinstance(X, pd.DataFrame) or is_dask(X) else None
        if reset:
            self._labels, self._recipe, self._steps = labels, recipe, ()
        else:
            check_is_fitted(self)
            if labels is not None and self._labels is not None:
                X = X.iloc[:, positions(self._labels, labels)]
                matched = not (are_positions(labels) or are_positions(self._labels))
                labels = self._labels if matched else X.columns  # scikit-learn warns if one side has no names
        values = lazy_floats(X) if is_dask(X) else as_floats(X, least_rows)
        if labels is not None and all(isinstance(label, str) for label in labels):
            like = pd.DataFrame(np.empty((0, len(labels))), columns=labels)
        else:
            like = np.empty((0, values.shape[1]))
        with as_input_errors():
            validate_data(self, like, reset=reset, skip_check_array=True)
        return self._preprocessed(values, tuple(recipe.preprocess) if recipe else ())

    def _preprocessed(self, values: Any, done: tuple[str, ...]) -> Any:
        """A loaded model takes rows as they were measured, or a Table whose steps are `done`."""
        if done == self._steps or not self._steps:
            return values
        if done:
            raise InputError(f"the model needs preprocess={','.join(self._steps)!r}, not {','.join(done)!r}.")
        return by_rows(partial(preprocess, self._steps), values, values.shape[1])

    def _in_memory(self, X: Any, reset: bool, least_rows: int = 1) -> Floats:
        return self._checked(X.compute() if is_dask(X) else X, reset, least_rows)

    def _names(self) -> list[str] | None:
        return None if self._labels is None or are_positions(self._labels) else names_of(self._labels)

    def _seed(self) -> int:
        return seed_of(getattr(self, "random_state", 0))
