"""Bad cells that must be out before the fit, or they would earn a cloud or pass for a column's habit."""

from __future__ import annotations

import numpy as np

from robpca.models.factor_analysis.model import Inspection
from robpca.models.kinds import Kinds
from robpca.models.mixture.cells import USUAL_RATE
from robpca.models.normal.dynamics import WIDEST_SPIKE
from robpca.models.scale import Scale
from robpca.numerics.arrays import Bools, Floats, mean_and_deviation, median_and_spread, zero_gaps
from robpca.numerics.gaussian import Gaussian
from robpca.numerics.ranks import normal_scores

REGIME = 0.05  # share of outlying rows from which rejected cells are those of a second regime, not of a curve
DIRTY = 0.01  # share of bad cells
APART = 3  # times a calm column's share of jumps or strays, which sets a column apart
GROSS = 3.0  # deviations of a column, further than its curves and modes lead the factor model astray
OUT_OF_RANK = 3.0  # deviations of the usual residual, which few good cells pass
FAR, FAR_RESIDUALS = 1.5, 4.0  # deviations of the column, which its spikes inflate; of its usual residual
FURTHER = 1.4  # times as far: a second place for the valley, where the column has a tail of its own
# In this last part of the way there lie fewer than this share of the cells beyond. A Cauchy tail has a third.
VALLEY, EMPTY = 0.25, 0.2
LEAST_CELLS = 8  # fewer earn no cloud
HABIT = 0.15  # share of one column's cells; more are a second level of it
SLIGHT, CHANCE = 0.3, 3.0  # deviations that another column may move; and standard errors more
IRREGULAR = 0.5  # the deviation of the waits over their mean, which is 1 for a Poisson process
WIDEST, RIDGE = 6.0, 0.01  # deviations at which a value is cut; of a variance, so that twins stay apart


def without_gross_errors(rows: Floats, single: Inspection, kinds: Kinds, rate: float) -> tuple[Floats, float]:
    """Gaps for the cells that the factor model rejects, unless they are a column's habit; and their share."""
    scale = Scale.of(single.repaired, kinds)
    with np.errstate(over="ignore"):
        size = np.abs(single.values - single.repaired) / scale.spread
    size[~single.cell_flags] = 0
    if (skewed := scale.bend > 0).any():
        # A linear model rejects the tails of skewed columns, or else takes their spikes for more tail.
        out_of_rank = _rank_residuals(single.values)
        size[skewed & ~(np.abs(out_of_rank) > OUT_OF_RANK)] = 0
        size[skewed & (out_of_rank > OUT_OF_RANK) & (scale.linear(single.values) > 1)] = np.inf
    shares = (size > 1).mean(axis=0)
    usual = float(np.quantile(shares, 0.25)) if len(shares) > 1 else 0.0  # a lone column has no peers
    # In a clean table most rejected cells are its curves and modes, so only the gross ones go.
    stray = size > (1 if usual > DIRTY else GROSS)
    stray &= stray.mean(axis=0) <= APART * usual + USUAL_RATE
    return np.where(stray, np.nan, rows), max(usual, rate)


def rejects_a_curve(single: Inspection) -> bool:
    """Whether the factor model rejects far more of some column, and only in some states of the others."""
    shares = single.cell_flags.mean(axis=0)
    apart = (shares > APART * np.median(shares) + USUAL_RATE) & (single.cell_flags.sum(axis=0) >= LEAST_CELLS)
    if not apart.any() or single.row_flags.mean() > REGIME:
        return False
    Z = single.model.scaling.apply(single.repaired)[0].clip(-WIDEST, WIDEST)
    return bool((apart & ~_strike_at_random(single.cell_flags, Z)).any())


def scattered_spikes(X: Floats, kinds: Kinds) -> Bools:
    """The cells that a valley parts from their column's regression on the others, provided that their rows
    are like any others. A curve or a mode shows in the other columns too.
    """
    scale = Scale.of(X, kinds)
    Z = scale.linear(X).clip(-WIDEST, WIDEST)
    residual, usual = _residuals(Z)
    coarse = kinds.resolution / scale.spread / VALLEY  # the step between two levels is no valley
    size = residual / np.maximum(np.maximum(FAR_RESIDUALS * usual, coarse), FAR)
    found = np.zeros(X.shape, bool)
    for side in (size, -size, size / FURTHER, -size / FURTHER):
        far = side > 1
        count, valley = far.sum(axis=0), ((side > 1 - VALLEY) & ~far).sum(axis=0)
        parted = (valley < EMPTY * count) & (count >= LEAST_CELLS) & (count < HABIT * len(X))
        found |= far & parted & kinds.smooth & _strike_at_random(far, zero_gaps(Z))
    return found


def _rank_residuals(X: Floats) -> Floats:
    """Of each cell's normal score on the others', in robust deviations. Ranks have no skew."""
    residual, usual = _residuals(normal_scores(X))
    return residual / usual


def at_random_times(cells: Bools) -> Bools:
    """Of ordered rows, the columns whose `cells` come neither in runs nor by the clock, as a purge does."""
    cells = cells.copy()
    for j in np.flatnonzero(cells.any(axis=0)).tolist():
        waits = np.diff(np.flatnonzero(cells[:, j]))
        pauses = waits[waits > 1]
        brief = WIDEST_SPIKE * len(pauses) > len(waits)
        cells[:, j] &= brief and pauses.std() > IRREGULAR * pauses.mean()
    return cells


def _residuals(Z: Floats) -> tuple[Floats, Floats]:
    """Of each column's regression on the others, around their median; and their robust deviations."""
    cloud = Gaussian.of(zero_gaps(Z), np.ones(Z.shape[1]), np.full(Z.shape[1], RIDGE))
    residual = cloud.residuals(Z)
    centre, usual = median_and_spread(residual)
    return residual - centre, usual


def _strike_at_random(cells: Bools, Z: Floats) -> Bools:
    """The columns in the rows of whose `cells` no other column differs, in level or in size."""
    count = np.maximum(cells.sum(axis=0), 1)
    features = np.hstack([Z, np.abs(Z)])
    mean, deviation = mean_and_deviation(features)
    shift = np.abs((cells / count).T @ features - mean) / deviation * np.tile(1 - np.eye(len(count)), 2)
    return shift.max(axis=1) < SLIGHT + CHANCE / np.sqrt(count)
