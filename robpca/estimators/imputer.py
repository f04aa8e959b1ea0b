"""Fill gaps from the nearest rows."""

from __future__ import annotations

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from robpca.errors import InputError
from robpca.estimators.base import TableEstimator
from robpca.models.neighbours import Donors
from robpca.numerics.arrays import Floats, blocks, spread_sample
from robpca.wording import listing

CHUNK_CELLS = 2_000_000  # bounds the memory of the lists of neighbours


class KNNImputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Fill each gap with the mean of the nearest rows that have that column.

    Parameters
    ----------
    n_neighbors : int
    weights : "uniform" or "distance"
    scale : bool
        Measure distance in column deviations, so that units do not matter. False gives the values of
        scikit-learn's `KNNImputer`.
    max_donors : int or None
        A longer table gives values from a seeded pool of this many rows, with a warning.
    random_state : int, numpy generator or None

    Attributes
    ----------
    n_donors_ : int
    empty_columns_ : list
        Names or positions of the columns with no value. They keep their place, and stay NaN.
    n_fallbacks_ : int
        Cells that `fit_transform` filled with the column's mean, because no donor shares a column with
        their row. `transform` warns with the count.

    References
    ----------
    Troyanskaya and others (2001). Missing value estimation methods for DNA microarrays. Bioinformatics 17(6).

    Examples
    --------
    >>> KNNImputer(2).fit_transform([[1, 10], [2, 20], [3, np.nan], [4, 40]])[2]
    array([ 3., 30.])
    """

    _donors: Donors

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        scale: bool = True,
        max_donors: int | None = 50_000,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.scale = scale
        self.max_donors = max_donors
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows of `X` as donors."""
        self._fit(X)
        return self

    def _fit(self, X: Any) -> Floats:
        if (
            not isinstance(self.n_neighbors, Integral)
            or self.n_neighbors < 1
            or self.weights not in ("uniform", "distance")
        ):
            raise InputError(
                "n_neighbors must be a whole number from 1, and weights 'uniform' or 'distance'."
            )
        X = self._in_memory(X, reset=True)
        pool = spread_sample(len(X), self.max_donors or len(X), self._seed())
        self._donors, self.n_donors_ = replace(Donors.of(X, self.scale), values=X[pool]), len(pool)
        names = getattr(self, "feature_names_in_", np.arange(X.shape[1]))
        self.empty_columns_ = names[np.isnan(X).all(axis=0)].tolist()
        if len(pool) < len(X):
            warnings.warn(
                f"values come from a seeded pool of {len(pool):,} of the {len(X):,} rows (max_donors).",
                stacklevel=3,
            )
        if self.empty_columns_:
            warnings.warn(
                "these columns have no value, and stay empty: "
                f"{listing(list(map(str, self.empty_columns_)))}.",
                stacklevel=3,
            )
        return X

    def transform(self, X: Any) -> Floats:
        """(n, p) values with their gaps filled."""
        return self._filled(self._in_memory(X, reset=False))[0]

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        filled, self.n_fallbacks_ = self._filled(self._fit(X))
        return filled

    def _filled(self, X: Floats) -> tuple[Floats, int]:
        filled, fallbacks = np.empty(X.shape), 0
        for rows in blocks(len(X), X.shape[1], CHUNK_CELLS):
            filled[rows], orphans = self._donors.fill(X[rows], self.n_neighbors, self.weights == "distance")
            fallbacks += orphans
        if fallbacks:
            warnings.warn(
                f"{fallbacks:,} cells have no usable neighbour, and got their column's mean.", stacklevel=3
            )
        return filled, fallbacks
