"""What the gate knows of a baseline: the most and the least that each column did, by length of stretch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.models.kinds import TURN, Kinds, wrapped
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums
from robpca.numerics.gaussian import Gaussian
from robpca.numerics.moments import Moments, RunningSums, row_steps

FORMS = ("frozen", "flicker", "line")  # of a hold
COMPRESSED = 0.25  # share of the columns that often run straight, from which any of them may
SAME_REST = 0.25  # deviations between two levels of one rest, as of a pump that is off
SHORTEST = 16  # rows in a stretch: fewer show no level, step or spread
CLIP = 4.0  # deviations: a spike must not pass for a stretch's level
LONGEST_STEP = 40.0  # the same, for its steps
MOVING = 0.1  # deviations: in a stiller stretch only the noise shows, and that is always rough
LEAST_THERE = 1 / 3  # share of a stretch that must have readings
OFTEN, PREDICTED = 3, 2.0  # rests; the precision of a column that the others half explain
IDLE_CELLS, IDLE_OUTSIDE = 0.9, 0.25  # shares of an idle row: near the idle range; past the running one


@dataclass(frozen=True)
class Behaviour:
    """Of each column in some stretches, in its deviations. Arrays are (stretch, column), NaN if unknown."""

    residual: Floats  # the mean departure from what the other columns predict
    step: Floats  # the mean size of a step from row to row
    spread: Floats

    @property
    def roughness(self) -> Floats:
        """About 1.1 for readings in random order, and far less for a smooth signal. NaN at rest."""
        return self.step / np.where(self.spread > MOVING, self.spread, np.nan)


@dataclass(frozen=True)
class Profile:
    kinds: Kinds
    joint: Gaussian  # of the signals
    ends: Floats  # (2, p) the least and the greatest signal
    lengths: Ints  # of the stretches in which the next four were measured; each is (length, column)
    wander: Floats  # the largest residual, by a fit on other rows
    steps: Floats  # the least, then the greatest
    least_spread: Floats
    roughness: Floats  # the greatest
    blank: Floats  # share of gaps
    mean_run: Floats  # of one repeated value
    rests: Floats  # (m, 4) long holds: their form, column, rows, and value or NaN for any
    idle: Floats | None = None  # (2, p) the range of the rows that were set aside, as in a shutdown
    pace: Floats | None = None  # as in `Timeline`
    high_blank: Floats | None = None  # (length, column) the share of gaps that few stretches pass

    @property
    def scale(self) -> Floats:
        return self.joint.scale

    @cached_property
    def related(self) -> Bools:
        """The columns that a linear relation can hold to account: not a pump that stops unbidden."""
        rests = np.bincount(self.rests[~np.isnan(self.rests[:, 3]), 1].astype(int), minlength=len(self.blank))
        unbidden = (rests >= OFTEN) & (self.joint.diagonal < PREDICTED)
        return self.kinds.are("continuous", "counter") & ~unbidden

    @cached_property
    def compressed_rows(self) -> float:
        """Where a historian draws many columns as straight lines, the length of those; otherwise 0."""
        _, column, rows, _ = self.rests[self.rests[:, 0] == FORMS.index("line")].T
        longest = [rows[column == j].max() for j in np.flatnonzero(np.bincount(column.astype(int)) >= OFTEN)]
        return float(np.median(longest)) if len(longest) >= max(COMPRESSED * len(self.blank), OFTEN) else 0.0

    def longest_rest(self, level: Floats) -> Floats:
        """For each column, the rows of its longest hold at about this level."""
        _, column, rows, value = self.rests.T
        j, longest = column.astype(int), np.zeros(len(level))
        np.maximum.at(longest, j, np.where(np.abs(value - level[j]) <= SAME_REST * self.scale[j], rows, 0))
        return longest

    def usual_blank(self, rows: int) -> Floats:
        """The share of gaps that each column may well have in so many rows."""
        return self.blank if self.high_blank is None else np.fmax(self.blank, self.high_blank[self.at(rows)])

    def at(self, rows: int) -> int:
        """The position of the longest length that is no longer."""
        return max(int(np.searchsorted(self.lengths, rows, "right")) - 1, 0)

    def is_idle(self, X: Floats) -> Bools:
        """The rows that are like those that the baseline set aside."""
        if self.idle is None:
            return np.zeros(len(X), bool)
        observed = row_sums(~np.isnan(X))
        near = row_sums((self.idle[0] - self.scale <= X) & (self.idle[1] + self.scale >= X))
        outside = row_sums(((self.ends[0] > X) | (self.ends[1] < X)) & self.kinds.smooth)
        return (near >= IDLE_CELLS * observed) & (outside >= np.maximum(IDLE_OUTSIDE * observed, 2))


def signals_of(X: Floats, follows: Bools, kinds: Kinds) -> Floats:
    """A counter gives its steps, and an angle stays near its bearing."""
    S, counter = kinds.unwound(X).copy(), kinds.are("counter")
    S[:, counter] = row_steps(X[:, counter], follows)
    return S


def stretches_of(rows: int, length: int) -> tuple[Ints, Ints]:
    """The starts and stops, each (m, 1), of stretches that overlap by half and cover all the rows."""
    start = np.unique(np.linspace(0, rows - length, -(-2 * rows // length) - 1).astype(int))[:, None]
    return start, start + length


def steps_of(S: Floats, follows: Bools, kinds: Kinds, scale: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.abs(wrapped(row_steps(S, follows), TURN * kinds.are("angle"))) / scale
    return np.minimum(steps, LONGEST_STEP)


class Course:
    """Of some rows: their signals in deviations, their residuals and the sizes of their steps."""

    def __init__(self, Z: Floats, residual: Floats, steps: Floats) -> None:
        self.sums = RunningSums(Z), RunningSums(residual.clip(-CLIP, CLIP)), RunningSums(steps)

    def behaviour(self, start: Ints, stop: Ints) -> Behaviour:
        """In each of these stretches."""
        level, residual, step = (sums.between(start, stop) for sums in self.sums)

        def known(moments: Moments, values: Floats) -> Floats:
            return np.where(moments.count >= LEAST_THERE * (stop - start), values, np.nan)

        spread = np.sqrt(level.variance(ddof=0))
        return Behaviour(known(residual, residual.mean), known(step, step.mean), known(level, spread))
