"""A censored reading enters as what the rest of its row predicts, as far as its limit allows.

One number for all of them would be a cluster of its own, and a residual wherever the row says otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from robpca.io.rows.derived import with_values
from robpca.io.table import Selection, Table
from robpca.io.values.censored import Censored
from robpca.numerics.arrays import Floats, mean_and_deviation, quantiles, spread_sample
from robpca.numerics.gaussian import Gaussian

SAMPLE_ROWS, SAMPLE_CELLS = 5000, 500_000  # enough for a covariance, and quick in every round
LEAST_ROWS = 10  # fewer predict nothing
ROUNDS = 20  # of fitting and estimating in turn, as in EM
TAILS = 0.01  # share at each end. Spikes far beyond the rest are clipped, lest they spoil a relation
RIDGE = 1e-3  # variance added to each scaled column, since estimates alone have no noise

Predictor = Callable[[Floats], Floats]  # gives rows with their gaps filled


def with_estimates(table: Table, predict: Predictor | None = None) -> Table:
    """By the table's own relations, unless a model's are given."""
    if not table.censored or (predict is None and table.rows < LEAST_ROWS):
        return table
    codes = table.selection.sentinels
    blanked = Selection(np.arange(len(table.columns)), codes)
    work = partial(_chunk, predict or _fitted(table), table.censored, blanked)
    return with_values(table, table.as_written().map(work), codes)


def estimated(X: Floats, censored: Mapping[int, Censored], predict: Predictor) -> Floats:
    """`censored` counts the rows of `X`."""
    hidden, X = X.copy(), X.copy()
    for column, own in censored.items():
        hidden[own.row, column] = np.nan
    expected = predict(hidden)
    for column, own in censored.items():
        X[own.row, column] = own.nearest(expected[own.row, column])
    return X


def _chunk(
    predict: Predictor, censored: Mapping[int, Censored], blanked: Selection, first: int, X: Floats
) -> Floats:
    rows = first + np.arange(len(X))
    known = estimated(blanked(X), {j: own.among(rows) for j, own in censored.items()}, predict)
    return np.where(np.isnan(known), X, known)


def _fitted(table: Table) -> Predictor:
    rows = spread_sample(table.rows, min(SAMPLE_ROWS, LEAST_ROWS + SAMPLE_CELLS // len(table.columns)), 0)
    X, censored = table.take(rows), {j: own.among(rows) for j, own in table.censored.items()}
    gaps = np.isnan(X)
    low, high = quantiles(X, [TAILS, 1 - TAILS])
    for _ in range(ROUNDS):
        clipped = np.clip(X, 2 * low - high, 2 * high - low)
        mean, deviation = mean_and_deviation(clipped)
        gaussian = Gaussian.of(np.where(gaps, mean, clipped), deviation, np.full(len(mean), RIDGE))
        X = estimated(X, censored, gaussian.expected)
    return gaussian.expected
