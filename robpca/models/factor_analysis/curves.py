"""The ends of curves, where a column leaves the factors' straight line as a cube law or a relief valve does.

There it follows one direction of the scores, its index, but not in proportion. Ranks do not see the bend
(a Gaussian copula), so a reading is on the curve if it ranks about as high as its row's index does.
Each end is learnt from its own half of the rows, so a curve may turn back: heating in frost, cooling in heat.

The last axis of the arrays here has the ends.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from robpca.models.factor_analysis.cells import Cells
from robpca.models.factor_analysis.factors import RIDGE, Factors
from robpca.models.factor_analysis.tails import OVERSIGHT_COST
from robpca.models.scale import fences
from robpca.numerics.arrays import (
    MAD_TO_SD,
    Bools,
    Floats,
    Ints,
    flags_at,
    leading_vectors,
    outer,
    quantiles,
    row_sums,
    unit_rows,
    zero_gaps,
)
from robpca.numerics.ranks import normal_scores

CHANCE = 0.05  # that faults at random make any column a suspect
END_ROWS, LEAST_ROWS = 5, 30  # of an end; of a table, so that a half has some rows besides its end
MISS = 3.0  # studentised residual of an end's median row, from which the line has left the curve
MIDDLE = 0.5  # of an index: rows this near the centre show how often a column's faults strike
STRETCH, NEARLY_ALL = 0.25, 0.8  # share of the table that an upset may last; of an end's cells that it holds
FOLLOWS = 0.8  # correlation of a column with an index that it measures
KNOTS = 24  # quantiles of a half, evenly spaced in normal scores
SLACK, MOST_SLACK = 4.0, 2.0  # deviations of the difference between the two normal scores; and the most


@dataclass(frozen=True)
class CurveEnds:
    """Readings are in the model's units."""

    column: Ints
    direction: Floats  # (k, m) from scores to the index, which is positive in the end's half of the rows
    knee: Floats  # the index at which the end begins
    error: Floats  # (2, m) of the straight line from there on: its intercept and its slope on the index
    sign: Floats  # -1 where the readings fall towards the end
    index: Floats  # (KNOTS, m) quantiles of the index in that half
    reading: Floats  # (KNOTS, m) and of the readings, times their sign
    slack: Floats  # by how many knots the two may differ
    fence: Floats  # past it, a reading has left the curve at any rank

    def explain(self, Z: Floats, scores: Floats) -> Bools:
        """The cells that lie on these ends."""
        index, readings = scores @ self.direction, self.sign * Z[:, self.column]
        near = np.abs(_places(readings, self.reading) - _places(index, self.index)) <= self.slack
        row, end = np.nonzero(near & (index > self.knee) & (readings <= self.fence))
        return flags_at(row, self.column[end], Z.shape)

    def bend(self, scores: Floats, row: Ints, column: Ints) -> Floats:
        """What the line lacks at these cells."""
        bent, slot = np.unique(self.column, return_inverse=True)
        index, lacks = scores @ self.direction, np.zeros((len(bent), len(scores)))
        np.add.at(lacks, slot, ((self.error[0] + self.error[1] * index) * (index > self.knee)).T)
        slot = np.searchsorted(bent[:-1], column)
        return lacks[slot, row] * (bent[slot] == column)


class Suspects(NamedTuple):
    """Each column twice: its rejected cells lie along an axis of the scores, which has two headings."""

    column: Ints
    heading: Floats
    rejected: Bools


def suspect_ends(rejected: Bools, scores: Floats) -> Suspects | None:
    """The columns whose rejected cells lie in rows far from the centre. Rows are of the main regime."""
    count, k = rejected.sum(axis=0), scores.shape[1]
    column = np.flatnonzero(count >= END_ROWS)
    if len(scores) < LEAST_ROWS or not len(column):
        return None
    rows, count, chance = rejected[:, column].T.astype(float), count[column], CHANCE / len(column)
    one_end = row_sums((rows @ scores) ** 2) > count * special.chdtri(k, chance)
    both_ends = rows @ row_sums(scores**2) > special.chdtri(k * count, chance)
    chosen = one_end | both_ends
    if not chosen.any():
        return None
    axes = leading_vectors((rows[chosen] @ outer(scores)).reshape(-1, k, k), 1)[1][:, 0].T
    column = np.tile(column[chosen], 2)
    return Suspects(column, np.hstack([axes, -axes]), rejected[:, column])


def learn_curve_ends(
    suspects: Suspects, Z: Floats, observed: Bools, cells: Cells, factors: Factors, rate: float
) -> CurveEnds | None:
    """From the same rows, and the factor model's verdict on them. Faults strike at this `rate`."""
    column, heading, rejected = suspects
    readings = np.where(observed[:, column], Z[:, column], np.nan)
    direction, sign = _steepest(readings, cells.scores, heading)
    index = np.where(observed[:, column], cells.scores @ direction, np.nan)
    order = np.argsort(-index, axis=0)
    missed = np.abs(np.median(cells.z[order[:END_ROWS], column], axis=0)) > MISS
    knee = _knee(np.take_along_axis(index, order, 0), np.take_along_axis(rejected, order, 0), rate)
    at_the_end = rejected & (index > knee)
    ends = missed & _recurs(at_the_end)
    ends[ends] = _is_measured(index[:, ends], ~at_the_end[:, ends], Z * cells.trusted, column[ends])
    if not ends.any():
        return None
    column, direction, sign, knee = column[ends], direction[:, ends], sign[ends], knee[ends]
    readings, index, rejected = readings[:, ends], index[:, ends], rejected[:, ends]
    error = readings - factors.mean[column] - cells.scores @ factors.loadings[column].T
    error_line = _resistant_line(np.where(index > knee, index, np.nan), error)
    index, readings = np.where(index > 0, [index, sign * readings], np.nan)
    return CurveEnds(column, direction, knee, error_line, sign, *_copula(index, readings, rejected))


def _steepest(readings: Floats, scores: Floats, heading: Floats) -> tuple[Floats, Floats]:
    """The outward direction in which the readings' ranks change most in each half, and whether they rise.

    The `heading` itself would not do: it was drawn to the rejected cells, faults and all.
    """
    ranks = normal_scores(np.where(scores @ heading > 0, readings, np.nan))
    design = np.c_[scores, np.ones(len(scores))]
    k = design.shape[1]
    gram = (~np.isnan(ranks).T @ outer(design)).reshape(-1, k, k) + RIDGE * np.eye(k)
    gradient = unit_rows(np.linalg.solve(gram, (zero_gaps(ranks).T @ design)[..., None])[:, :-1, 0]).T
    sign = np.where((gradient * heading).sum(axis=0) < 0, -1.0, 1.0)
    return sign * gradient, sign


def _knee(index: Floats, rejected: Bools, rate: float) -> Floats:
    """Of rows by falling index: down to where the rejected cells are too many to be taken for faults."""
    middle = np.abs(index) < MIDDLE
    faults = np.maximum((rejected & middle).sum(axis=0) / np.maximum(middle.sum(axis=0), 1), rate)
    gain = np.cumsum((rejected - (1 + OVERSIGHT_COST) * faults) * (index > 0), axis=0)
    after = np.minimum(gain.argmax(axis=0) + 1, len(index) - 1)
    return np.fmax(index[after, np.arange(len(after))], 0)


def _recurs(at_the_end: Bools) -> Bools:
    """A process comes back to the end of a curve. What it did in one stretch of rows is an upset."""
    so_far = np.cumsum(np.pad(at_the_end, ((1, 0), (0, 0))), axis=0)
    rows = int(STRETCH * len(at_the_end))
    return (so_far[rows:] - so_far[:-rows]).max(axis=0) < NEARLY_ALL * so_far[-1]


def _is_measured(index: Floats, elsewhere: Bools, Z: Floats, column: Ints) -> Bools:
    """Whether another column follows the index away from the end, as a flow does a pump's load.

    Among many factors, some direction leads to any group of outliers.
    """
    rows = elsewhere & ~np.isnan(index)
    index = np.where(rows, index, 0)
    cosine = np.abs(Z.T @ index) / np.sqrt((Z**2).T @ rows * (index**2).sum(axis=0) + RIDGE)
    cosine[column, np.arange(len(column))] = 0
    return cosine.max(axis=0) > FOLLOWS


def _resistant_line(x: Floats, y: Floats) -> Floats:
    """The intercept and the slope through the medians of the lower and of the upper half (Tukey)."""
    middle = quantiles(x, 0.5)
    (x0, y0), (x1, y1) = (
        [quantiles(np.where(half, own, np.nan), 0.5) for own in (x, y)] for half in (x <= middle, x >= middle)
    )
    slope = (y1 - y0) / np.where(x1 > x0, x1 - x0, np.inf)
    return zero_gaps(np.array([y0 - slope * x0, slope]))


def _copula(index: Floats, readings: Floats, rejected: Bools) -> tuple[Floats, Floats, Floats, Floats]:
    """The knots of each, the slack and the fence. Rows outside an end's half are NaN."""
    # Spikes would take the highest ranks from the curve's own readings.
    stray = rejected & (np.abs(normal_scores(readings) - normal_scores(index)) > MOST_SLACK)
    index, readings = np.where(stray, np.nan, [index, readings])
    top = float(special.ndtri(1 - 4 / len(index)))  # the second row from the end of a half
    grid, step = np.linspace(-top, top, KNOTS, retstep=True)
    index_knots, reading_knots = (quantiles(own, special.ndtr(grid)) for own in (index, readings))
    apart = np.abs(normal_scores(readings) - normal_scores(index))
    usual = MAD_TO_SD * quantiles(np.where(rejected & (index > 0), apart, np.nan), 0.5)
    return index_knots, reading_knots, np.fmin(SLACK * usual + step, MOST_SLACK) / step, fences(readings)[1]


def _places(values: Floats, knots: Floats) -> Ints:
    """How many of its column's knots each value has passed."""
    return np.sum([values > knot for knot in knots], axis=0)
