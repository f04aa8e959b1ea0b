"""What the estimators share: input checks, the fitted attributes, and saving."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from robpca.errors import InputError
from robpca.execution.chunks import Chunked, InMemory, Sample
from robpca.execution.timeline import Timeline
from robpca.io.clock import Clock
from robpca.io.read import is_dask
from robpca.io.table import Table
from robpca.models.constraints import Constraints
from robpca.models.methods import Fit
from robpca.models.period import Period
from robpca.models.projection import Projection
from robpca.models.saved import Saved
from robpca.models.storage import save_model
from robpca.models.tags import Tag
from robpca.models.watch import Watch
from robpca.numerics.arrays import Bools, Floats, extremes, varies
from robpca.numerics.choice import check_request, choose_count, held_out_errors
from robpca.numerics.components import Components
from robpca.pipeline import Job
from robpca.wording import component_names


@dataclass(frozen=True)
class Training:
    job: Job  # of the columns that vary
    sample: Sample
    live: Bools
    level: Floats


def as_floats(X: Any) -> Floats:
    return check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=0)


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
    index, clock = getattr(X, "index", None), None
    if isinstance(index, pd.DatetimeIndex):
        clock = Clock("", (index.tz_localize(None) - pd.Timestamp(0)).total_seconds().to_numpy(), "date")
    return Period.of(None, rows, clock)


class TableEstimator(BaseEstimator):
    """Takes arrays, DataFrames and Tables with NaN for gaps, and matches columns by name."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool, least_rows: int = 1) -> Any:
        """`X` as a float array in the fitted column order. A Dask collection stays lazy."""
        X = X.to_frame() if isinstance(X, Table) else X
        if not reset:
            check_is_fitted(self)
            names = getattr(self, "feature_names_in_", None)
            if (
                names is not None
                and hasattr(X, "columns")
                and list(X.columns) != list(names)
                and set(names) <= set(X.columns)
            ):
                X = X[list(names)]
        if not is_dask(X):
            options = {
                "dtype": np.float64,
                "ensure_all_finite": "allow-nan",
                "ensure_min_samples": least_rows,
            }
            return validate_data(self, X, reset=reset, **options)
        if X.ndim != 2:
            raise InputError("the Dask array must have two dimensions.")
        like = pd.DataFrame(columns=X.columns) if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validate_data(self, like, reset=reset, skip_check_array=True)
        return X

    def _seed(self) -> int:
        state = getattr(self, "random_state", 0)
        if isinstance(state, np.random.RandomState):
            return int(state.randint(2**31))
        return int(state if isinstance(state, Integral) else np.random.default_rng(state).integers(2**31))


class FittedPCA(TableEstimator):
    """An estimator with components. Columns that do not vary have zero loadings."""

    n_components: float | None
    _projection: Projection
    _watches: Sequence[Watch] = ()
    _periods: Sequence[Period] = ()
    _constants: Floats | None = None
    _loaded: Saved | None = None  # holds what only the command line uses, which saving again must keep

    @property
    def projection_(self) -> Projection:
        check_is_fitted(self)
        return self._projection

    @property
    def components_(self) -> Floats:
        """(k, p) unit loading vectors of the scaled columns. Each one's largest loading is positive."""
        return self.projection_.widened(self.projection_.components.axes, 0.0)

    @property
    def mean_(self) -> Floats:
        return self.projection_.mean

    @property
    def scale_(self) -> Floats:
        """The population deviation of each column; 1 without scaling."""
        return self.projection_.widened(self.projection_.components.scale, 1.0)

    @property
    def explained_variance_(self) -> Floats:
        """Divided by n - 1."""
        return self.projection_.components.variances

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.projection_.components.ratios

    @property
    def n_components_(self) -> int:
        return len(self.projection_.components)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, for `robpca.load` and the command line."""
        save_model(self._saved(), path)

    def _saved(self) -> Saved:
        names = getattr(self, "feature_names_in_", None)
        parameters = {
            name: value for name, value in self.get_params(deep=False).items() if np.isscalar(value)
        }
        columns = None if names is None else list(names)
        monitor: Any = getattr(self, "monitor_", self)  # which may have taken further periods
        saved = Saved(
            type(self).__name__,
            parameters,
            columns,
            self.projection_,
            monitor._watches,
            periods=monitor._periods,
            constants=monitor._constants,
        )
        if self._loaded is not None and self._loaded.projection is saved.projection:
            saved = replace(saved, sentinels=self._loaded.sentinels, tags=self._loaded.tags)
        return saved

    @classmethod
    def _restored(cls, saved: Saved) -> Self:
        estimator = cls()
        estimator.set_params(
            **{name: v for name, v in saved.parameters.items() if name in estimator.get_params()}
        )
        estimator._projection, estimator._loaded = saved.projection, saved
        estimator._watches, estimator._periods = saved.watches, saved.periods
        estimator._constants = saved.constants
        estimator.n_features_in_ = len(saved.projection.live)
        if saved.columns is not None:
            estimator.feature_names_in_ = np.array(saved.columns, object)
        return estimator

    def _training(self, X: Any, seconds: Floats | None = None) -> Training:
        """`X` has been through `_checked`. `seconds` are its time stamps."""
        check_request(self.n_components)
        low, high = dask_support().column_range(X) if is_dask(X) else extremes(X)
        if not (live := varies(low, high)).any():
            raise InputError("no column varies, so there are no components.")
        source = rows_of(X, live)
        names = getattr(self, "feature_names_in_", np.full(len(live), ""))[live].tolist()
        job = Job(source, Timeline.of(source.rows, seconds), [Tag(name) for name in names], self._seed())
        return Training(job, Sample.of(source, int(live.sum()), job.seed), live, low)

    def _keep(self, fit: Fit, training: Training, constraints: Constraints | None = None) -> None:
        components = self._leading(fit.components, fit.cleaned)
        self._projection = Projection(training.live, training.level, components, fit.model, constraints)

    def _leading(self, components: Components, cleaned: Floats) -> Components:
        k, reason = choose_count(components, partial(held_out_errors, components, cleaned), self.n_components)
        if isinstance(self.n_components, Integral) and k < self.n_components:
            warnings.warn(f"{reason}.", stacklevel=4)
        return components.top(k)


class PCATransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FittedPCA):
    def transform(self, X: Any) -> Floats:
        """(n, k) scores, from the fitted statistics only. A row with no value has NaN. Lazy for Dask."""
        return by_rows(self.projection_.scores, self._checked(X, reset=False), self.n_components_)

    def inverse_transform(self, X: Any) -> Floats:
        """(n, p) rows rebuilt from scores, in the table's units."""
        scores = X if is_dask(X) else as_floats(X)
        if scores.shape[1] != self.n_components_:
            raise InputError(
                f"the scores have {scores.shape[1]} columns, and the model {self.n_components_} components."
            )
        return by_rows(self.projection_.rebuild, scores, self.n_features_in_)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array(component_names(len(super().get_feature_names_out(input_features))), object)


def rows_of(X: Any, live: Bools) -> Chunked:
    """These columns of an array or a Dask collection."""
    if is_dask(X):
        return dask_support().DaskRows.of(X, partial(_live_floats, live))
    return InMemory(X if live.all() else X[:, live])


def by_rows(function: Callable[[Floats], NDArray[Any]], X: Any, width: int, dtype: DTypeLike = float) -> Any:
    """A function of rows, applied chunk by chunk."""
    if is_dask(X):
        return dask_support().lazily(partial(_on_floats, function), X, width, dtype)
    return (
        np.concatenate(list(InMemory(X).map(lambda _, chunk: function(chunk))))
        if len(X)
        else np.empty((0, width), dtype)
    )


def _on_floats(function: Callable[[Floats], NDArray[Any]], piece: Any) -> NDArray[Any]:
    return function(as_floats(piece))


def _live_floats(live: Bools, piece: Any) -> Floats:
    return np.ascontiguousarray(as_floats(piece)[:, live])


def dask_support() -> Any:
    from robpca.io import distributed  # Dask is an extra

    return distributed
