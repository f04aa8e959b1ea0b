"""The fills that make the innovations least: what a Kalman smoother gives, in one banded solve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from robpca.filling.autoregression import LAGS, Regimes, unbroken, windows
from robpca.numerics.arrays import Bools, Floats, Ints, blocks
from robpca.numerics.groups import positions_by_value

# With fewer rows a regression fits its noise: for each column, in a regime; for each regressor, in all.
ROWS_FOR_REGIME, LEAST_ROWS = 10, 5
PAIRS_A_ROW = 100  # of unknown cells that share a window. With more, the columns are solved for in groups
FEW_ROWS = 10_000  # a shorter table may have as many pairs as one of these, and still be quick
RIDGE, RELATIVE_RIDGE = 1e-6, 1e-9  # keep the Hessian positive definite, whatever the rounding


@dataclass(frozen=True)
class Effort:
    regimes: int  # at most
    passes: int  # each draws regimes of its own, and the mean of those after the first is better than any
    seed: int


@dataclass(frozen=True)
class Smoother:
    columns: Bools  # those that take part
    passes: tuple[Regimes, ...]

    @classmethod
    def learn(
        cls, Z: Floats, unknown: Bools, follows: Bools, inputs: Floats, columns: Bools, effort: Effort
    ) -> Smoother:
        """`Z` has first guesses in its `unknown` cells."""
        Z, unknown = Z.compress(columns, axis=1), unknown.compress(columns, axis=1)
        rng = np.random.default_rng(effort.seed)
        # Rows that are mostly fills would teach that the plant is smoother than it is.
        usable = unbroken(follows & (unknown.mean(axis=1) <= max(0.5, np.median(unknown.mean(axis=1)))))
        passes: list[Regimes] = []
        regimes = int(np.clip(usable.sum() // (ROWS_FOR_REGIME * Z.shape[1]), 1, effort.regimes))
        enough = usable.sum() > LEAST_ROWS * (LAGS * Z.shape[1] + inputs.shape[1])
        for _ in range(effort.passes if enough else 0):
            if passes:
                _smooth(passes[-1], Z, windows(Z, inputs, np.float32), np.flatnonzero(unknown), follows)
            passes.append(Regimes.learn(windows(Z, inputs)[usable], Z.shape[1], regimes, rng))
        return cls(columns, tuple(passes))

    def fill(self, Z: Floats, unknown: Bools, follows: Bools, inputs: Floats) -> None:
        """In place. `Z` has first guesses in its `unknown` cells."""
        if not self.passes:
            return
        own, at = Z.compress(self.columns, axis=1), np.flatnonzero(unknown.compress(self.columns, axis=1))
        W, found = windows(own, inputs, np.float32), []
        for regimes in self.passes:
            _smooth(regimes, own, W, at, follows)
            found.append(own.take(at))
        row, column = np.divmod(at, own.shape[1])
        Z[row, np.flatnonzero(self.columns)[column]] = np.mean(found[1:] or found, axis=0)


def _smooth(regimes: Regimes, Z: Floats, W: Floats, unknown: Ints, follows: Bools) -> None:
    """The `unknown` flat positions of `Z`, in place there and in its windows `W`."""
    (n, q), whole, (row, column) = Z.shape, unbroken(follows), np.divmod(unknown, Z.shape[1])
    # A cell with no window of its own keeps its guess: later rows alone would extrapolate it wildly.
    row, column = row[whole[row]], column[whole[row]]
    pairs = (np.convolve(np.bincount(row, minlength=1), np.ones(LAGS + 1)) ** 2).sum()
    groups = min(int(np.ceil(np.sqrt(pairs / (PAIRS_A_ROW * max(n, FEW_ROWS))))), q)
    for group in range(groups):
        if (own := column % groups == group).any():
            i, j = row[own], column[own]
            Z[i, j] = values = Z[i, j] - _newton_step(regimes, W, i, j, whole)
            for lag in range(LAGS + 1):
                last = np.searchsorted(i, n - lag)
                W[i[:last] + lag, lag * q + j[:last]] = values[:last]


def _newton_step(regimes: Regimes, W: Floats, row: Ints, column: Ints, whole: Bools) -> Floats:
    """Of the weighted sum of squared innovations, in these cells."""
    n, q, products = len(W), regimes.whiteners.shape[2], regimes.products
    precision = np.multiply(regimes.expect(W).precision, whole[:, None], order="C")
    # Each cell has an entry in its own window and in those of the next rows.
    cell, lag = np.divmod(np.arange(len(row) * (LAGS + 1)), LAGS + 1)
    order = np.argsort(row[cell] + lag, kind="stable")[: np.count_nonzero(row[cell] + lag < n)]
    cell, window, place = cell[order], (row[cell] + lag)[order], (lag * q + column[cell])[order]

    slope = np.empty(len(cell))
    for at, own in positions_by_value(place):
        under_each = W.take(window[own], axis=0) @ products[at]
        slope[own] = np.einsum("ik,ik->i", under_each, precision.take(window[own], axis=0))
    a, b = _pairs_within(np.searchsorted(window, window))
    curvature, flat = np.empty(len(a)), products.reshape(-1, products.shape[2])
    for part in blocks(len(a), flat.shape[1]):
        i, j = a[part], b[part]
        under_each = flat.take(place[i] * len(products) + place[j], axis=0)
        curvature[part] = np.einsum("ik,ik->i", under_each, precision.take(window[i], axis=0))
    # In row order the Hessian is banded.
    band = cell[a] - cell[b]
    width = band.max() + 1
    hessian = np.bincount(cell[b] * width + band, curvature, len(row) * width).reshape(-1, width).T
    hessian[0] += RELATIVE_RIDGE * hessian[0] + RIDGE
    gradient = np.bincount(cell, slope)
    return scipy.linalg.solveh_banded(hessian, gradient, lower=True, overwrite_ab=True, check_finite=False)


def _pairs_within(first: Ints) -> tuple[Ints, Ints]:
    """Each position, with itself and with every earlier one back to the `first` of its group."""
    size = np.arange(len(first)) - first + 1
    a = np.arange(len(first)).repeat(size)
    return a, a - (np.arange(len(a)) - (np.cumsum(size) - size).repeat(size))
