"""Standard, robust and pursuit PCA."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from robpca import pipeline
from robpca.errors import ConvergenceWarning, InputError, MajorityWarning
from robpca.estimators.base import seconds_of
from robpca.estimators.base_pca import PCATransformer
from robpca.estimators.chunks import by_rows, rows_of
from robpca.estimators.frames import index_of, put_back
from robpca.execution.cluster import DaskRows
from robpca.execution.sampling import Sample
from robpca.execution.timeline import Timeline
from robpca.models.factor_analysis.model import FactorModel
from robpca.models.normal.model import Normal
from robpca.models.normal.steps import shows_order
from robpca.models.pca_methods import fit_method, pursuit_fit
from robpca.numerics.arrays import Bools, flags_at


class StandardPCA(PCATransformer):
    """PCA of the centred, scaled table: scikit-learn's `StandardScaler` and `PCA` in one.

    `fit` fills gaps from 5 neighbours or, in a table of over 2,000 rows, by regression on their row.

    Parameters
    ----------
    n_components : int, float or None
        A count, a share of the variance, or None to choose by held-out cells. Never above the rank.
    scale : bool
        Divide each column by its population standard deviation.
    random_state : int, numpy generator or None
        Seeds the sample that chooses k and fills gaps in a long table.

    Attributes
    ----------
    components_ : (k, p) array
        Unit loading vectors of the scaled columns. Each one's largest loading is positive.
    loadings_ : DataFrame
        The same, with a row for each column of the table.
    mean_, scale_ : (p,) array
    explained_variance_, explained_variance_ratio_ : (k,) array
    n_components_ : int

    References
    ----------
    For `score`: Bro, Kjeldahl, Smilde and Kiers (2008). Cross-validation of component models: a critical
    look at current methods. Analytical and Bioanalytical Chemistry 390.

    For `distances`: Hubert, Rousseeuw and Vanden Branden (2005). ROBPCA: a new approach to robust principal
    component analysis. Technometrics 47.

    Examples
    --------
    >>> pca = StandardPCA(1).fit([[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]])
    >>> pca.components_.round(3), pca.explained_variance_.round(3)
    (array([[0.707, 0.707]]), array([3.]))
    """

    def __init__(
        self, n_components: float | None = None, *, scale: bool = True, random_state: Any = 0
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the components.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection
            With NaN for gaps.
        y : ignored

        Returns
        -------
        self
        """
        training = self._training(self._checked(X, reset=True, least_rows=2))
        fit = fit_method("standard", training.job.source, training.sample, self.scale, training.job.seed)
        self._keep(fit, training)
        return self


class RepairingPCA(PCATransformer):
    """A PCA that judges cells and rows. `cell_flags_` and `row_flags_` are of the fitted table."""

    _of_fitted_rows: tuple[str, ...]
    _index: pd.Index | None

    def flags(self, X: Any) -> tuple[Bools, Bools]:
        """Judge the rows of any table, each on its own.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection

        Returns
        -------
        cells : (n, p) bool
        rows : (n,) bool
        """
        both = by_rows(self.projection_.flags, self._checked(X, reset=False), self.n_features_in_ + 1, bool)
        return both[:, :-1], both[:, -1]

    def flag_frame(self, X: Any) -> pd.DataFrame:
        """The bad cells of `flags` with the labels of `X`. `distances` has the outlying rows with theirs.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection

        Returns
        -------
        DataFrame
        """
        return pd.DataFrame(np.asarray(self.flags(X)[0]), index_of(X), self._labels)

    def labelled(self, name: str) -> pd.DataFrame | pd.Series:
        """A result for each fitted cell or row, with the fitted table's labels.

        Parameters
        ----------
        name : str
            Of the attribute, such as "cell_flags_".

        Returns
        -------
        DataFrame or Series
        """
        check_is_fitted(self)
        if name not in self._of_fitted_rows:
            raise InputError(f"the name is {name!r}. Give one of {', '.join(self._of_fitted_rows)}.")
        if not hasattr(self, name):
            raise InputError(f"a model file does not keep {name}. Use flag_frame(X) or distances(X).")
        values = np.asarray(getattr(self, name))
        if values.ndim == 1:
            return pd.Series(values, self._index, name=name.rstrip("_"))
        return pd.DataFrame(values, self._index, self._labels)

    def repair(self, X: Any) -> Any:
        """Fill gaps and replace bad cells. Nothing else changes, so a shutdown stays one.

        Rows that are in time order, as the fitted ones were, are judged and filled with their
        neighbours. A fill respects its column's kind and range, and any exact relation.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection

        Returns
        -------
        (n, p) array or table
            A copy. A table keeps its type, labels and other columns.
        """
        return put_back(self._repaired(self._checked(X, reset=False), X), X, self._labels)

    def _repaired(self, values: Any, X: Any) -> Any:
        projection, model, width = self.projection_, self.projection_.model, self.n_features_in_
        if isinstance(model, Normal) and model.in_order:
            source, seconds = rows_of(values, projection.live), seconds_of(X)
            timeline, sample = Timeline.of(source.rows, seconds), Sample.of(source, width, 0)
            if shows_order(sample.values, timeline.follows(sample.rows)):
                from robpca.filling.repair import repairs_in_order  # most fits never need its imports

                put = partial(repairs_in_order(source, timeline, seconds, projection).put, projection)
                whole = rows_of(values, np.ones(width, bool))
                if isinstance(whole, DaskRows):
                    return whole.lazy_map(put, width)
                return np.concatenate(list(whole.map(put)))
        return by_rows(projection.repair, values, width)


class RobustPCA(RepairingPCA):
    """PCA that stands up to bad cells, bad rows, gaps and noise together. docs/method.md derives it.

    It has the attributes of `StandardPCA` too.

    Parameters
    ----------
    n_components : int, float or None
        A count, a share of the variance, or None to choose by held-out cells. It does not affect the flags.
    scale : bool
        Divide each column by the population standard deviation of its good cells.
    random_state : int, numpy generator or None
        Seeds the sample that a long table's model is fitted on.

    Attributes
    ----------
    cell_flags_ : (n, p) bool
    row_flags_ : (n,) bool
    modes_ : (n,) int
        The mode of each row, from 0 for the largest; -1 for an outlying row.
    has_majority_ : bool
        False, with a warning, if under 60% of the rows agree.
    converged_ : bool
    n_steps_ : int

    References
    ----------
    It builds on Rousseeuw and Van den Bossche (2018). Detecting deviating data cells. Technometrics 60.

    And on Hubert, Rousseeuw and Van den Bossche (2019). MacroPCA: an all-in-one PCA method allowing for
    missing values as well as cellwise and rowwise outliers. Technometrics 61.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 6))
    >>> X[5, 2] += 3
    >>> np.argwhere(RobustPCA().fit(X).cell_flags_).tolist()
    [[5, 2]]
    """

    _of_fitted_rows = ("cell_flags_", "row_flags_", "modes_")

    def __init__(
        self, n_components: float | None = None, *, scale: bool = True, random_state: Any = 0
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the components.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection
            With NaN for gaps.
        y : ignored

        Returns
        -------
        self
        """
        training = self._training(self._checked(X, reset=True, least_rows=2), seconds_of(X))
        results = pipeline.run(training.job, training.sample, self.scale)
        self._keep(results.robust, training, results.constraints)
        verdicts, factors = results.verdicts, results.model.factors
        self.row_flags_, self.has_majority_ = verdicts.row_flags, verdicts.has_majority
        self.modes_, self._index = verdicts.mode.astype(int), index_of(X)
        self.converged_, self.n_steps_ = (factors.converged, factors.steps) if factors else (True, 0)
        cells = verdicts.cells.row.astype(int), np.flatnonzero(training.live)[verdicts.cells.column]
        if isinstance(source := training.job.source, DaskRows):
            self.cell_flags_ = source.lazy_flags(*cells, self.n_features_in_)
        else:
            self.cell_flags_ = flags_at(*cells, (len(self.modes_), self.n_features_in_))
        if not self.has_majority_:
            message = f"{verdicts.row_flags.mean():.0%} of the rows are outlying: there is no clear majority."
            warnings.warn(message, MajorityWarning, stacklevel=2)
        if not self.converged_:
            message = f"the robust fit had not settled after {self.n_steps_} steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self


class PursuitPCA(RepairingPCA):
    """PCA after principal component pursuit. It holds against spikes, but not against a second regime.

    The columns are centred and scaled robustly and the noise is estimated, so the sparse part holds only
    real spikes. Outlying rows are flagged, but stay in the components. It has the attributes of
    `StandardPCA` too.

    Parameters
    ----------
    n_components, scale, random_state
        As for `RobustPCA`.
    sparsity : float, optional
        The weight of the sparse part; by default that of `low_rank_plus_sparse`.

    Attributes
    ----------
    low_rank_, sparse_ : (n, p) array
        In the table's units. What is left of the table is noise.
    cell_flags_, row_flags_, converged_, n_steps_
        As for `RobustPCA`.

    References
    ----------
    Those of `low_rank_plus_sparse`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 8))
    >>> X[5, 2] += 3
    >>> round(PursuitPCA().fit(X).sparse_[5, 2])
    3
    """

    _of_fitted_rows = ("cell_flags_", "row_flags_", "low_rank_", "sparse_")

    def __init__(
        self,
        n_components: float | None = None,
        *,
        scale: bool = True,
        sparsity: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.sparsity = sparsity
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the components.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection
            With NaN for gaps.
        y : ignored

        Returns
        -------
        self
        """
        self._index, X = index_of(X), self._checked(X, reset=True, least_rows=2)
        training = self._training(X)
        fit = pursuit_fit(training.job.source, training.sample, self.scale, self.sparsity)
        self._keep(fit, training)
        assert isinstance(fit.model, FactorModel)
        self.converged_, self.n_steps_ = fit.model.converged, fit.model.steps
        p = self.n_features_in_
        parts = by_rows(self._projection.split, X, 2 * p + 1)
        self.low_rank_, self.sparse_ = parts[:, :p], parts[:, p:-1]
        self.cell_flags_, self.row_flags_ = self.sparse_ != 0, parts[:, -1] > 0
        return self
