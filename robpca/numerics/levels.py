"""Columns that sit on a few values: set points, flags, coarse tags, and those that mostly rest."""

from __future__ import annotations

import numpy as np

from robpca.numerics.arrays import Floats, Ints, extremes, varies

FEW_LEVELS = 6  # a tag rounded more finely than this behaves like a bell curve
MOST_HELD_LEVELS = 30  # a set point may have more, since it holds each for many rows
LEAST_REPEATS = 3  # of a value, for it to be a level
COMMON, JITTER = 0.03, 0.1  # share of the column; share of the widest step between common values
MOSTLY = 0.9  # share of a column's readings
TIED = 1 / 3  # share of its readings that repeat another, from which a column may have levels
NEXT_STEP = 1.5  # steps past its outermost level that a coarse tag may go: the next is rare but real
LEAST_REACH, MOST_SKEW = 3.0, 10.0  # times its large peaks that a resting column may reach; more if skewed
RESTING = 0.4  # share of one value that makes it the column's rest


def ordinary_ranges(X: Floats) -> Floats:
    """(2, p): the range in which a stepped or resting column's values are readings, however rare.

    NaN for a continuous column. A bell curve says nothing useful about a flag that is up 3% of the time.
    """
    ordered = np.sort(X, axis=0)
    ties = (ordered[1:] == ordered[:-1]).sum(axis=0)
    # Where a sample shows no variation at all, nothing is known that would make a value wrong.
    live = varies(*extremes(X))
    ranges = np.where(live, np.nan, [[-np.inf], [np.inf]])
    for column in np.flatnonzero(live & (ties > TIED * (~np.isnan(X)).sum(axis=0))):
        ranges[:, column] = _ordinary_range(X[~np.isnan(X[:, column]), column])
    return ranges


def held_levels(column: Floats) -> Floats | None:
    """The few values on which a column with no gap sits, if it does."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= 2:
        return values
    levels, times = _without_jitter(values, counts)
    repeated = times >= LEAST_REPEATS
    most = MOST_HELD_LEVELS if np.mean(column[1:] == column[:-1]) >= MOSTLY else FEW_LEVELS
    few = 2 <= repeated.sum() <= most and times[repeated].sum() >= MOSTLY * len(column)
    return levels[repeated] if few else None


def most_at_one_value(readings: Floats) -> int:
    return int(np.unique(readings, return_counts=True)[1].max())


def _ordinary_range(column: Floats) -> tuple[float, float]:
    values, counts = np.unique(column, return_counts=True)
    if (levels := held_levels(column)) is not None:
        margin = NEXT_STEP * np.median(np.diff(levels)) if len(values) > 2 else 0.0
        return levels[0] - margin, levels[-1] + margin
    if counts.max() >= RESTING * len(column):  # rain, or a valve that is mostly shut
        rest = values[counts.argmax()]
        usual, large = np.quantile(np.abs(column[column != rest] - rest), [0.5, 0.9], method="lower")
        reach = large * max(LEAST_REACH, min(large / usual, MOST_SKEW) ** 2)
        return rest - reach, rest + reach
    return np.nan, np.nan


def _without_jitter(values: Floats, counts: Ints) -> tuple[Floats, Ints]:
    """A stepped reading may vary in its last digits around each level. Count such values as one."""
    if len(values) > MOST_HELD_LEVELS:
        return values, counts
    common = values[counts >= COMMON * counts.sum()]
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > JITTER * np.diff(common).max(initial=0))
    return values[starts], np.add.reduceat(counts, starts)
