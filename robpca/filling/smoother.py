"""The fills that make the innovations least: what a Kalman smoother gives, in one sparse solve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from robpca.filling.autoregression import LAGS, Regimes, unbroken, windows
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, row_sums

ROWS_FOR_REGIME = 10  # for each column
LEAST_ROWS = 5  # for each regressor
PAIRS_A_ROW = 100  # of unknown cells that share a window. With more, the columns are solved for in groups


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
        Z, unknown, rng = Z[:, columns], unknown[:, columns], np.random.default_rng(effort.seed)
        # Rows that are mostly fills would teach that the plant is smoother than it is.
        usable = unbroken(follows & (unknown.mean(axis=1) <= max(0.5, np.median(unknown.mean(axis=1)))))
        passes: list[Regimes] = []
        regimes = int(np.clip(usable.sum() // (ROWS_FOR_REGIME * Z.shape[1]), 1, effort.regimes))
        for _ in range(
            effort.passes if usable.sum() > LEAST_ROWS * (LAGS * Z.shape[1] + inputs.shape[1]) else 0
        ):
            Z = _smoothed(passes[-1], Z, unknown, follows, inputs) if passes else Z
            passes.append(Regimes.learn(windows(Z, inputs)[usable], Z.shape[1], regimes, rng))
        return cls(columns, tuple(passes))

    def fill(self, Z: Floats, unknown: Bools, follows: Bools, inputs: Floats) -> Floats:
        Z, steps = Z.copy(), [Z[:, self.columns]]
        for regimes in self.passes:
            steps.append(_smoothed(regimes, steps[-1], unknown[:, self.columns], follows, inputs))
        Z[:, self.columns] = np.mean(steps[2:], axis=0) if len(steps) > 2 else steps[-1]
        return Z


def _smoothed(regimes: Regimes, Z: Floats, unknown: Bools, follows: Bools, inputs: Floats) -> Floats:
    # A cell with no window of its own keeps its guess: later rows alone would extrapolate it wildly.
    whole = unbroken(follows)
    Z, unknown = Z.copy(), unknown & whole[:, None]
    pairs = (np.convolve(row_sums(unknown), np.ones(LAGS + 1)) ** 2).sum()
    groups = min(int(np.ceil(np.sqrt(pairs / (PAIRS_A_ROW * max(len(Z), 10_000))))), Z.shape[1])
    for group in range(groups):
        row, column = np.nonzero(unknown & (np.arange(Z.shape[1]) % groups == group))
        if len(row):
            Z[row, column] -= _newton_step(regimes, windows(Z, inputs), row, column, whole)
    return Z


def _newton_step(regimes: Regimes, W: Floats, row: Ints, column: Ints, whole: Bools) -> Floats:
    """Of the weighted sum of squared innovations, in these cells."""
    found, G = regimes.expect(W), regimes.whiteners
    n, _, q = found.innovations.shape
    precision = found.precision * whole[:, None]
    # Each cell has an entry in its own window and in those of the next rows.
    cell, lag = np.divmod(np.arange(len(row) * (LAGS + 1)), LAGS + 1)
    order = np.argsort(row[cell] + lag, kind="stable")[: np.count_nonzero(row[cell] + lag < n)]
    cell, window, place = cell[order], (row[cell] + lag)[order], (lag * q + column[cell])[order]

    pulls = (found.innovations * precision[..., None].astype(np.float32)).reshape(n, -1)
    gradient = np.bincount(cell, (pulls @ G.reshape(len(G), -1).T)[window, place], len(row))
    a, b = _pairs_within(window)
    exact = G.astype(float).swapaxes(0, 1)
    products, curvature = np.ascontiguousarray((exact @ exact.mT).transpose(1, 2, 0)), np.empty(len(a))
    for part in blocks(len(a), G.shape[1]):
        i, j = a[part], b[part]
        curvature[part] = np.einsum("ik,ik->i", products[place[i], place[j]], precision[window[i]])
    hessian = sparse.csc_array((curvature, (cell[a], cell[b])), (len(row), len(row)))
    hessian.setdiag(hessian.diagonal() * (1 + 1e-9) + 1e-6)
    # In row order the matrix is banded, and it is positive definite: no reordering or pivoting is needed.
    return splu(hessian, "NATURAL", diag_pivot_thresh=0).solve(gradient)


def _pairs_within(groups: Ints) -> tuple[Ints, Ints]:
    """Every ordered pair of positions that have the same value in the sorted `groups`."""
    first, size = np.searchsorted(groups, groups), np.bincount(groups)[groups]
    a = np.arange(len(groups)).repeat(size)
    return a, np.arange(len(a)) - (np.cumsum(size) - size - first).repeat(size)
