"""What the estimators with components share: the fitted attributes, scores and saving."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from robpca.errors import InputError
from robpca.estimators.base import TableEstimator
from robpca.estimators.chunks import by_rows, lazy_floats, rows_of
from robpca.estimators.frames import (
    as_floats,
    in_pandas,
    index_of,
    put_back,
)
from robpca.execution.chunks import merge
from robpca.execution.cluster import column_range, is_dask
from robpca.execution.runtime import blas_threads_for
from robpca.execution.sampling import Sample
from robpca.execution.timeline import Timeline
from robpca.job import Job
from robpca.models.baseline.model import Baseline
from robpca.models.constraints import Constraints
from robpca.models.fitted_pca import FittedPCA
from robpca.models.pca_methods import Fit
from robpca.models.saved.model import Saved
from robpca.models.saved.period import Period
from robpca.models.saved.storage import save_model
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats, extremes, varies
from robpca.numerics.choice import (
    check_request,
    choose_count,
    held_out_errors,
    predicted_share,
    prediction_errors,
)
from robpca.numerics.components import Components
from robpca.wording import component_names


@dataclass(frozen=True)
class Training:
    """A table as a fit takes it."""

    job: Job  # of the columns that vary
    sample: Sample
    live: Bools  # which columns those are
    level: Floats  # of the others


class BasePCA(TableEstimator):
    """An estimator with components. Columns that do not vary have zero loadings."""

    n_components: float | None
    _projection: FittedPCA
    _baselines: Sequence[Baseline] = ()
    _periods: Sequence[Period] = ()
    _constants: Floats | None = None
    _loaded: Saved | None = None  # holds what only the command line uses, which saving again must keep

    @property
    def projection_(self) -> FittedPCA:
        check_is_fitted(self)
        return self._projection

    @property
    def components_(self) -> Floats:
        """(k, p) unit loading vectors of the scaled columns. Each one's largest loading is positive."""
        return self.projection_.widened(self.projection_.components.axes, 0.0)

    @property
    def loadings_(self) -> pd.DataFrame:
        """`components_`, with a row for each column of the table."""
        return pd.DataFrame(self.components_.T, self._labels, component_names(self.n_components_))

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
        """Write the fitted model to one file, for `robpca.load` and the command line.

        Parameters
        ----------
        path : path
        """
        save_model(self._saved(), path)

    def _saved(self) -> Saved:
        options = self.get_params(deep=False)
        parameters = {name: value for name, value in options.items() if np.isscalar(value)}
        monitor: Any = getattr(self, "monitor_", self)  # which may have taken further periods
        saved = Saved(
            type(self).__name__,
            parameters,
            self._names(),
            self.projection_,
            monitor._baselines,
            periods=monitor._periods,
            constants=monitor._constants,
            reading=self._recipe,
        )
        if self._loaded is not None and self._loaded.projection is saved.projection:
            saved = replace(saved, sentinels=self._loaded.sentinels, tags=self._loaded.tags)
        return saved

    @classmethod
    def _restored(cls, saved: Saved) -> Self:
        estimator = cls()
        known = saved.parameters.keys() & estimator.get_params().keys()
        estimator.set_params(**{name: saved.parameters[name] for name in known})
        estimator._projection, estimator._loaded = saved.projection, saved
        estimator._baselines, estimator._periods = saved.baselines, saved.periods
        estimator._constants, estimator._recipe = saved.constants, saved.reading
        estimator._steps = tuple(saved.reading.preprocess) if saved.reading else ()
        estimator.n_features_in_ = len(saved.projection.live)
        if saved.columns is not None:
            estimator.feature_names_in_ = np.array(saved.columns, object)
            estimator._labels = pd.Index(saved.columns)
        return estimator

    def _training(self, X: Any, seconds: Floats | None = None) -> Training:
        """`X` has been through `_checked`. `seconds` are its time stamps."""
        check_request(self.n_components)
        low, high = column_range(X) if is_dask(X) else extremes(X)
        if not (live := varies(low, high)).any():
            raise InputError("no column varies, so there are no components.")
        source = rows_of(X, live)
        names = getattr(self, "feature_names_in_", np.full(len(live), ""))[live].tolist()
        job = Job(source, Timeline.of(source.rows, seconds), [Tag(name) for name in names], self._seed())
        return Training(job, Sample.of(source, int(live.sum()), job.seed), live, low)

    def _keep(self, fit: Fit, training: Training, constraints: Constraints | None = None) -> None:
        components = self._leading(fit.components, fit.cleaned)
        self._projection = FittedPCA(training.live, training.level, components, fit.model, constraints)

    def _leading(self, components: Components, cleaned: Floats) -> Components:
        held_out = partial(held_out_errors, components, cleaned)
        with blas_threads_for(len(components.mean)):
            k, reason = choose_count(components, held_out, self.n_components)
        if isinstance(self.n_components, Integral) and k < self.n_components:
            warnings.warn(f"{reason}.", stacklevel=4)
        return components.top(k)


class PCATransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BasePCA):
    """The four PCAs, which give scores."""

    def transform(self, X: Any) -> Floats:
        """Score rows by the fitted statistics only, each on its own.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection

        Returns
        -------
        (n, k) array
            NaN for a row with no value. Lazy for Dask.
        """
        return by_rows(self.projection_.scores, self._checked(X, reset=False), self.n_components_)

    def inverse_transform(self, X: Any) -> Floats:
        """Rebuild rows from their scores.

        Parameters
        ----------
        X : (n, k) array, table or Dask collection

        Returns
        -------
        (n, p) array
            In the table's units.
        """
        X, names = in_pandas(X), component_names(self.n_components_)
        if isinstance(X, pd.DataFrame) and set(X.columns) == set(names):
            X = X[names]
        scores = lazy_floats(X) if is_dask(X) else as_floats(X)
        if scores.shape[1] != self.n_components_:
            raise InputError(
                f"the scores have {scores.shape[1]} columns, and the model {self.n_components_} components."
            )
        return by_rows(self.projection_.rebuild, scores, self.n_features_in_)

    def reconstruct(self, X: Any) -> Any:
        """Rebuild the rows of `X` from their own scores.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection

        Returns
        -------
        (n, p) array or table
            A table keeps its type, labels and other columns.
        """
        rebuilt = by_rows(self.projection_.reconstruct, self._checked(X, reset=False), self.n_features_in_)
        return put_back(rebuilt, X, self._labels)

    def distances(self, X: Any) -> pd.DataFrame:
        """How far each row lies within the components, and off them.

        The score distance is the length of the row's scores in standard deviations: the root of T². The
        orthogonal distance is from the scaled row, bad cells included, to its reconstruction: the root of Q.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection

        Returns
        -------
        DataFrame
            `score_distance`, `orthogonal_distance`, and a `flag` for an outlying row.
        """
        found = np.asarray(by_rows(self.projection_.distances, self._checked(X, reset=False), 3))
        frame = pd.DataFrame(found, index_of(X), ["score_distance", "orthogonal_distance", "flag"])
        return frame.astype({"flag": bool})

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the variance of `X` that the components predict, each cell from the rest of its row.

        On rows that the fit did not see it is highest at the true number of components, so `GridSearchCV`
        needs no scorer. Gaps, and the cells and rows that the model flags, do not count.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection
        y : ignored

        Returns
        -------
        float
            At most 1.
        """
        projection = self.projection_
        rows = rows_of(self._checked(X, reset=False), projection.live)
        return predicted_share(*merge(rows.map(partial(_prediction_errors, projection))).sum(axis=0))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array(component_names(len(super().get_feature_names_out(input_features))), object)


def _prediction_errors(projection: FittedPCA, _: int, X: Floats) -> Floats:
    return prediction_errors(projection.components, projection.sound(X))[None]
