"""Neighbours in time: whether rows have any, and the steps from one reading to the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robpca.models.kinds import TURN, Kinds, wrapped
from robpca.models.scale import FARTHEST
from robpca.numerics.arrays import MAD_TO_SD, Bools, Floats, Ints, quantiles, zero_gaps

SERIAL, SERIAL_PAIRS = 0.3, 2000  # the correlation of neighbouring rows that shows an order; enough to see it
SERIAL_COLUMNS = 2000  # enough to see whether a tenth of them show it
BRIDGED_GAP = 6  # rows; across a longer gap a step says nothing
LONGEST_RUN = 24  # rows; a longer departure is a sensor fault or the process, not bad cells
ABRUPT = 0.4  # share of a residual that must come in one step
ALIKE = 0.6  # share of a residual that shows a neighbour to be part of the same departure
FEW = 4  # rows


def shows_order(X: Floats, follows: Bools) -> bool:
    """Whether neighbouring rows are plainly alike in some of the columns."""
    pairs = np.flatnonzero(follows[1:])
    if len(pairs) < len(X) / 2:
        return False
    pairs = pairs[:: len(pairs) // SERIAL_PAIRS + 1]
    Z = X[:, :: X.shape[1] // SERIAL_COLUMNS + 1][np.array([pairs, pairs + 1])]
    low, high = quantiles(Z[0], [0.05, 0.95])
    Z = (np.clip(Z, low, high) - low) / np.where(high > low, high - low, np.inf)
    both = ~np.isnan(Z).any(axis=0)
    Z, count = np.where(both, Z, 0.0), np.maximum(both.sum(axis=0), 1)
    before, after = (Z - Z.sum(axis=1, keepdims=True) / count) * both
    serial = (before * after).sum(axis=0) / np.maximum((before**2 + after**2).sum(axis=0) / 2, 1e-300)
    return bool(np.quantile(serial - np.maximum(SERIAL, 4 / np.sqrt(count)), 0.9) > 0)


def usual_steps(X: Floats, follows: Bools) -> Floats:
    """A robust deviation of each column's steps."""
    pairs = np.flatnonzero(follows[1:])
    pairs = pairs[:: len(pairs) // SERIAL_PAIRS + 1]
    with np.errstate(over="ignore"):
        return MAD_TO_SD * zero_gaps(quantiles(np.abs(X[pairs + 1] - X[pairs]), 0.5))


@dataclass(frozen=True)
class Steps:
    """From each reading's predecessor to it. Arrays are (column, row)."""

    size: Floats  # in `unit`s; 0 where it is not known
    known: Bools

    @classmethod
    def of(cls, X: Floats, follows: Bools, kinds: Kinds, unit: Floats) -> Steps:
        values = X.T.copy()
        (p, n), gaps = values.shape, np.isnan(values)
        seams = np.flatnonzero(np.r_[True, ~follows[1:]])
        # A run of gaps repeats the reading before it, and a short one with no seam in it is bridged.
        at = np.flatnonzero(gaps)
        opens = np.flatnonzero((np.diff(at, prepend=-2) > 1) | (at % n == 0))
        first, length = at[opens], np.diff(opens, append=len(at))
        values.put(at, values.take(first - 1).repeat(length))
        after = first + length
        sides = np.searchsorted(seams, [first % n - 1, after % n], "right")
        parted = after[((length > BRIDGED_GAP) | (sides[0] != sides[1])) & (after % n > 0)]
        size, known = np.empty((p, n)), ~gaps
        with np.errstate(over="ignore", invalid="ignore"):
            np.subtract(values[:, 1:], values[:, :-1], out=size[:, 1:])
            for own in (size, known):
                own[:, seams] = 0
                own.put(np.r_[at, parted], 0)
            for j in np.flatnonzero(kinds.are("angle")).tolist():
                far = np.flatnonzero(np.abs(size[j]) > TURN / 2)
                far = far[~kinds.off_the_dial(values[j, [far - 1, far]], j).any(axis=0)]
                size[j, far] = wrapped(size[j, far], TURN)
            size /= unit[:, None]
        return cls(np.clip(size, -FARTHEST, FARTHEST, out=size), known)


def stands_alone(
    X: Floats,
    follows: Bools,
    at: Ints,
    expected: Callable[[Ints], Floats],
    turn: Floats,
    usual: Floats,
    common: bool,
) -> Bools:
    """Which of the cells at the flat positions `at` lie in a short run that the column steps into and out of.

    A run is cells that are all off their `expected` values the same way. The neighbours are themselves
    uncertain by the column's `usual` step, so where that is large they object to little, unless they are
    nearly as far off. Where bad cells are `common`, a neighbour may be one too, so a cell or two need only
    one of its steps.
    """
    stands = np.zeros(len(at), bool)
    if not len(at):
        return stands
    row, column = np.divmod(at, X.shape[1])
    order = np.argsort(column, kind="stable")
    row, column = row[order], column[order]
    before, after = (_next_reading(X, follows, row, column, way) for way in (-1, 1))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        cells = np.array([row, before, after]).clip(0) * X.shape[1] + column
        residual, *beside = wrapped(X.take(cells) - expected(cells.ravel()).reshape(3, -1), turn[column])
        steps = [wrapped(X[row, column] - X[other, column], turn[column]) for other in (before, after)]
        entry, leaving = (
            np.where(own / residual < ALIKE, step * np.sign(residual) + usual[column], 0)
            for step, own in zip(steps, beside, strict=True)
        )
    goes_on = (before[1:] == row[:-1]) & (column[1:] == column[:-1]) & ~np.diff(residual > 0)
    first, last = np.flatnonzero(np.r_[True, ~goes_on]), np.flatnonzero(np.r_[~goes_on, True])
    # A swell starts small, so a run's steps are held against its peak. A few cells may be separate spikes.
    least = ABRUPT * np.abs(residual)
    peak = np.where(last - first < FEW, 0, np.maximum.reduceat(least, first))
    entered = (entry[first] >= np.maximum(least[first], peak)) | (before[first] < 0)
    left = (leaving[last] >= np.maximum(least[last], peak)) | (after[last] < 0)
    abrupt = np.where(common & (last - first < 2), entered | left, entered & left)
    stands[order] = (abrupt & (row[last] - row[first] < LONGEST_RUN)).repeat(last - first + 1)
    return stands


def _next_reading(X: Floats, follows: Bools, row: Ints, column: Ints, way: int) -> Ints:
    """Its row, or -1 if a hole or a long gap comes first."""
    found, seeking = np.full(len(row), -1), np.arange(len(row))
    for distance in range(1, BRIDGED_GAP + 2):
        there = row[seeking] + way * distance
        reached = (there >= 0) & (there < len(X))
        reached[reached] = follows[there[reached] + (way < 0)]
        seeking, there = seeking[reached], there[reached]
        observed = ~np.isnan(X[there, column[seeking]])
        found[seeking[observed]], seeking = there[observed], seeking[~observed]
    return found
