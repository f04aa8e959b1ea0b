"""Which rows do not belong: too many bad cells, too far out, or part of a second regime."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from robpca.models.factor_analysis.cells import Cells
from robpca.models.factor_analysis.factors import Factors
from robpca.numerics.arrays import Bools, Floats, row_sums

ALPHA = 2e-5  # chance that a distance test rejects a good row
COUNT_ALPHA = 1e-4  # the same for the count of bad cells
LEAST_RATE = 0.01  # of bad cells in that test, since even in a clean table they are not independent
LEAST_BAD_SHARE = 0.25  # fewer bad cells than this are cell faults, however unlikely together
MOST_BAD_SHARE = 0.7  # more leave too little of a row to repair it from, however dirty the table
CELL_CAP = 4.0  # on the z of one cell in its row's Q
LEVELS = 0.5, 0.85, 0.97  # quantiles of a distance: its bulk, its width, and the last before any outliers
CUBE_ROOT_STEP = 0.24  # 2/9 of the squared z of the second of those
LEAST_FREEDOM = 3  # a wider spread than that is a heavy tail, which stretches the limit instead
TAIL_POWER = 2.5  # a chi-square tail needs 1.6, so only a heavier one moves the limit
MOST_STRETCH = 30.0  # how far a heavy tail may push a squared limit past the Gaussian one


@dataclass(frozen=True)
class RowLimits:
    score: float  # on the root of T²
    residual: float  # on the root of Q for each degree of freedom


@dataclass(frozen=True)
class Rows:
    """Each array has one entry a row."""

    score_distance: Floats  # within the factor space, in standard deviations
    residual_distance: Floats  # root mean square off it, in units of noise
    bad_cells: Floats
    far: Bools  # past either limit
    broken: Bools  # too many bad cells to call them cell faults
    suspect: Bools  # far, or with enough bad cells to be part of a second regime


def learn_limits(squares: Floats, factors: Factors) -> RowLimits:
    """From the `squared_distances` of good rows."""
    (p, k), (score, residual) = factors.loadings.shape, squares
    return RowLimits(_limit(score, k, k), _limit(residual, max(p - k, 1), 1))


def judge_rows(cells: Cells, testable: Bools, limits: RowLimits, rate: float) -> Rows:
    score, residual = np.sqrt(squared_distances(cells))
    present, bad = row_sums(testable), row_sums(testable & ~cells.trusted)
    # Two spikes may meet by chance, unless they are most of a narrow row.
    broken = bad >= np.maximum(LEAST_BAD_SHARE * present, np.clip(present / 2 + 0.5, 2, 3))
    chance = special.bdtrc(bad[broken] - 1, present[broken].astype(int), max(rate, LEAST_RATE))
    broken[broken] = chance < COUNT_ALPHA
    broken |= bad >= np.maximum(MOST_BAD_SHARE * present, 3)
    far = residual > limits.residual
    if far.any():
        far[far] = _squared_residual(cells.of(np.flatnonzero(far)), capped=True) > limits.residual**2
    far |= score > limits.score
    suspect = far | (bad >= np.maximum(present * LEAST_BAD_SHARE / 2, 1))
    return Rows(score, residual, bad, far, broken, suspect)


def squared_distances(cells: Cells) -> Floats:
    """(2, n): each row's T², and its Q for each degree of freedom."""
    return np.array([np.einsum("ij,ij->i", cells.scores, cells.scores), _squared_residual(cells)])


def _squared_residual(cells: Cells, capped: bool = False) -> Floats:
    """`capped` keeps one cell in a skewed column's long tail from condemning its whole row."""
    p, k, q = cells.trusted.shape[1], cells.scores.shape[1], cells.q
    if capped:
        q = row_sums(np.minimum(cells.z**2, CELL_CAP**2) * (1 - cells.leverage) * cells.trusted)
    freedom = np.maximum(row_sums(cells.trusted) - k, 1)
    # Rows with few cells are drawn towards 1, so that one limit serves rows with and without gaps.
    return 1 + (q / freedom - 1) * np.sqrt(freedom / max(p - k, 1))


def _limit(squares: Floats, freedom: float, mean: float) -> float:
    """The F limit of a distance, stretched as far as the rows' own tail runs on unbroken."""
    n = len(squares)
    median, high, top = np.sort(squares)[(np.array(LEVELS) * (n - 1)).astype(int)]
    # Correlated noise has fewer degrees of freedom than cells (Wilson and Hilferty's cube root).
    freedom = min(
        max(CUBE_ROOT_STEP / max(np.cbrt(high / max(median, 1e-9)) - 1, 1e-3) ** 2, LEAST_FREEDOM), freedom
    )
    usual, rare = special.fdtri(freedom, max(n - 1, 2), [0.5, 1 - ALPHA])
    gaussian = rare * max(median / usual, mean)
    stretched = top * (top / max(high, 1e-9)) ** TAIL_POWER
    return float(min(max(stretched, gaussian), MOST_STRETCH * gaussian) ** 0.5)
