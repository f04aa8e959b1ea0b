"""The fills that make the innovations least: what a Kalman smoother gives, in one banded solve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from robpca.filling.autoregression import LAGS, Regimes, unbroken, windows
from robpca.numerics.arrays import Bools, Floats, Ints, blocks

ROWS_FOR_REGIME = 10  # for each column
LEAST_ROWS = 5  # for each regressor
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
                _smooth(passes[-1], Z, np.flatnonzero(unknown), follows, inputs)
            passes.append(Regimes.learn(windows(Z, inputs)[usable], Z.shape[1], regimes, rng))
        return cls(columns, tuple(passes))

    def fill(self, Z: Floats, unknown: Bools, follows: Bools, inputs: Floats) -> Floats:
        Z, own, unknown = Z.copy(), Z.compress(self.columns, axis=1), unknown.compress(self.columns, axis=1)
        at, found = np.flatnonzero(unknown), []
        for regimes in self.passes:
            _smooth(regimes, own, at, follows, inputs)
            found.append(own.take(at))
        if found:
            row, column = np.divmod(at, own.shape[1])
            Z[row, np.flatnonzero(self.columns)[column]] = np.mean(found[1:] or found, axis=0)
        return Z


def _smooth(regimes: Regimes, Z: Floats, unknown: Ints, follows: Bools, inputs: Floats) -> None:
    """In place, the `unknown` flat positions of `Z`."""
    whole, (row, column) = unbroken(follows), np.divmod(unknown, Z.shape[1])
    # A cell with no window of its own keeps its guess: later rows alone would extrapolate it wildly.
    row, column = row[whole[row]], column[whole[row]]
    pairs = (np.convolve(np.bincount(row, minlength=1), np.ones(LAGS + 1)) ** 2).sum()
    groups = min(int(np.ceil(np.sqrt(pairs / (PAIRS_A_ROW * max(len(Z), FEW_ROWS))))), Z.shape[1])
    for group in range(groups):
        if (own := column % groups == group).any():
            W = windows(Z, inputs, np.float32)
            Z[row[own], column[own]] -= _newton_step(regimes, W, row[own], column[own], whole)


def _newton_step(regimes: Regimes, W: Floats, row: Ints, column: Ints, whole: Bools) -> Floats:
    """Of the weighted sum of squared innovations, in these cells."""
    found, G = regimes.expect(W), regimes.whiteners
    n, _, q = found.innovations.shape
    precision = found.precision * whole[:, None]
    # Each cell has an entry in its own window and in those of the next rows.
    cell, lag = np.divmod(np.arange(len(row) * (LAGS + 1)), LAGS + 1)
    order = np.argsort(row[cell] + lag, kind="stable")[: np.count_nonzero(row[cell] + lag < n)]
    cell, window, place = cell[order], (row[cell] + lag)[order], (lag * q + column[cell])[order]

    used, which = np.unique(window, return_inverse=True)
    pulls = (found.innovations[used] * precision[used, :, None].astype(np.float32)).reshape(len(used), -1)
    gradient = np.bincount(cell, (pulls @ G.reshape(len(G), -1).T)[which, place], len(row))
    a, b = _pairs_within(window)
    curvature = np.empty(len(a))
    for part in blocks(len(a), G.shape[1]):
        i, j = a[part], b[part]
        curvature[part] = np.einsum("ik,ik->i", regimes.products[place[i], place[j]], precision[window[i]])
    # In row order the Hessian is banded.
    band = cell[a] - cell[b]
    width = band.max() + 1
    hessian = np.bincount(cell[b] * width + band, curvature, len(row) * width).reshape(-1, width).T
    hessian[0] += RELATIVE_RIDGE * hessian[0] + RIDGE
    return scipy.linalg.solveh_banded(hessian, gradient, lower=True, overwrite_ab=True, check_finite=False)


def _pairs_within(groups: Ints) -> tuple[Ints, Ints]:
    """Each position, with itself and with every earlier one that has its value in the sorted `groups`."""
    size = np.arange(len(groups)) - np.searchsorted(groups, groups) + 1
    a = np.arange(len(groups)).repeat(size)
    return a, a - (np.arange(len(a)) - (np.cumsum(size) - size).repeat(size))
