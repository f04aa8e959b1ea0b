"""Gaps filled from the other rows, for the methods that have no model to fill them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.models.neighbours import Donors
from robpca.numerics.arrays import Bools, Floats, extremes, mean_and_deviation, row_sums, some_rows
from robpca.numerics.gaussian import Gaussian

DONOR_ROWS = 2000  # past this, gaps are filled from a seeded pool of this many rows
MOST_REGRESSED = 100  # gaps in the average row; solving for more can cost more than finding its neighbours
RIDGE = 1e-3  # of a column's variance, since a relation that is exact in the sample may not be so elsewhere


def donors_of(X: Floats, seed: int) -> Donors:
    mean, deviation = mean_and_deviation(X)
    return Donors(some_rows(X, DONOR_ROWS, seed), mean, deviation)


def filled(donors: Donors, X: Floats) -> tuple[Floats, Bools]:
    gaps = np.isnan(X)
    if not gaps.any():
        return X, np.ones(len(X), bool)
    values = donors.fill(X)[0]
    return np.where(np.isnan(values), donors.mean, values), row_sums(gaps) < X.shape[1]


@dataclass(frozen=True)
class GapFiller:
    """How standard PCA fills gaps: from neighbours, or in many rows by regression on the rest of the row.

    That is learnt from the donors, once they have filled each other, and costs a fraction of a search.
    """

    donors: Donors
    rows: int  # that are to be filled in all

    def __call__(self, X: Floats) -> tuple[Floats, Bools]:
        gaps = np.isnan(X)
        if not gaps.any() or self._regression is None:
            return filled(self.donors, X)
        # Within the donors' range, so that one absurd value does not spread into the rest of its row.
        gaussian, low, high = self._regression
        values, at = X.copy(), np.flatnonzero(gaps)
        values.put(at, gaussian.expected(X).take(at).clip(low[at % len(low)], high[at % len(low)]))
        return values, row_sums(gaps) < X.shape[1]

    @cached_property
    def _regression(self) -> tuple[Gaussian, Floats, Floats] | None:
        pool = self.donors.values
        if self.rows <= DONOR_ROWS or np.isnan(pool).sum() > MOST_REGRESSED * len(pool):
            return None
        X, kept = filled(self.donors, pool)
        if kept.sum() < 2:
            return None
        return Gaussian.of(X[kept], self.donors.unit, np.full(X.shape[1], RIDGE)), *extremes(X)
