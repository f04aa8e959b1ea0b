"""Time as a witness: a spike leaves its neighbours and comes back, and no other column moves with it.

The log odds of a spike add up the evidence of both witnesses. Their weights are those of a logistic
regression on spikes that were put into real histories, rounded. docs/method.md has the formula.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from robpca.models.kinds import Kinds
from robpca.models.mixture.cells import USUAL_RATE
from robpca.models.normal.steps import BRIDGED_GAP, Steps
from robpca.models.scale import FARTHEST, Scale
from robpca.numerics.arrays import Bools, Floats, Ints

WIDEST_SPIKE = 3  # rows
NEARBY = 12  # rows on each side that show how restless a column is just then
REACH = NEARBY + 2 * WIDEST_SPIKE + BRIDGED_GAP + 2  # no row further away bears on a verdict
LEAST_STEP = 0.5  # deviations of the column: a smaller spike misleads nobody
STEP_DEVIATIONS = 1.3  # the same, in those of the column's own steps, or in steps of its resolution
PRIOR_ODDS = -5.7  # at the USUAL_RATE of bad cells
EVIDENCE = 1.4  # the weight of the log of each surprisal and overshoot
HABIT_SHARE, HABIT_REACH = 0.003, 3.0  # of the rows; times the pulses that are no spikes
# A held reading is one reading. Each row of it would count as evidence, and its repeats as calm: the log odds
# fall by so many times the log of its width.
HELD = 4.0
UNHEARD = 1.5  # stands in for the row's evidence before there is a model of rows
HOPELESS = -4.5  # log odds by time alone, from which the row's evidence cannot make a spike

Surprisal = Callable[[Ints], Floats]  # of the cells at some flat positions, given the rest of their rows
_OFFSETS = np.arange(WIDEST_SPIKE)[:, None]


@dataclass(frozen=True)
class Spikes:
    """One entry a cell."""

    row: Ints
    column: Ints
    expected: Floats  # in the table's units
    deviation: Floats  # of that estimate
    odds: Floats  # log odds of being bad


@dataclass(frozen=True)
class _Pulses:
    """A step out and, soon after, one back: flat positions in arrays of (column, row)."""

    out: Ints
    back: Ints
    row: Ints
    column: Ints
    sign: Floats

    def where(self, mask: Bools | Ints) -> _Pulses:
        return _Pulses(*(values[mask] for values in vars(self).values()))

    @property
    def width(self) -> Ints:
        return self.back - self.out

    @property
    def inside(self) -> Bools:
        """(WIDEST_SPIKE, pulses): whether so many rows on are still part of it."""
        return self.width > _OFFSETS


@dataclass(frozen=True)
class Dynamics:
    """How the columns step from row to row, alone and together."""

    unit: Floats  # (p,) a column's deviation; for a counter, a large step
    regression: Floats  # (p, p): times a row's steps, the innovations, which the other columns leave over
    deviation: Floats  # (p,) of the innovations
    prominence: Floats  # (2, p) how far a tenth and a hundredth of the readings stand out
    habit: Floats  # (2, p) how deep and how high the column's own rare pulses are
    rate: float  # share of bad cells

    @property
    def burstiness(self) -> Floats:
        """(p,) how far a column's rare pulses pass those of noise, as turbidity's do in a storm."""
        common, rare = self.prominence
        return np.maximum(rare - 2 * common, 0)

    def find(
        self, X: Floats, follows: Bools, kinds: Kinds, scale: Scale, surprisal: Surprisal | None = None
    ) -> Spikes:
        steps = Steps.of(X, follows, kinds, self.unit)
        innovation = self.regression @ steps.size
        pulses = self._pulses(steps, innovation, follows, kinds)
        pulses = pulses.where(~kinds.is_habit(X[pulses.row, pulses.column], pulses.column))
        odds, doubt = self._weigh(pulses, steps, innovation)
        overshoot = scale.overshoot(X[pulses.row, pulses.column], pulses.column, pulses.sign)
        odds += EVIDENCE * np.log1p(overshoot)
        if surprisal is None:
            odds = _with_own_rates(odds + UNHEARD, pulses.column, len(X))
        else:
            likely = np.flatnonzero(odds > HOPELESS)
            odds[likely] = _with_row_evidence(odds[likely], pulses.where(likely), X, surprisal)
        likely = np.flatnonzero(odds > 0)
        likely = likely[_likeliest(pulses.where(likely), odds[likely])]
        pulses, odds, doubt = pulses.where(likely), odds[likely], doubt[likely]

        # A first look cannot trust other columns, so its error is from the line between the neighbours.
        errors = _errors(pulses, steps.size if surprisal is None else innovation)
        offset, pulse = np.nonzero(pulses.inside)
        row, column = pulses.row[pulse] + offset, pulses.column[pulse]
        unit, observed = self.unit[column], ~np.isnan(X[row, column])
        error, before = errors[offset, pulse], X[pulses.row[pulse] - 1, column]
        # The steps of an absurd value are capped, so they cannot lead back from it.
        absurd = (np.abs(steps.size.take([pulses.out, pulses.back])).max(axis=0) >= FARTHEST)[pulse]
        instead = np.where(np.isnan(before), scale.centre[column], before)
        expected = np.where(absurd, instead, X[row, column] - error * unit)
        parts = row, column, expected, doubt[pulse] * unit / 2, odds[pulse]
        return Spikes(*(part[observed] for part in parts))

    def _pulses(self, steps: Steps, innovation: Floats, follows: Bools, kinds: Kinds) -> _Pulses:
        n, least = len(follows), np.maximum(LEAST_STEP, STEP_DEVIATIONS * self.deviation)
        at = np.flatnonzero((innovation > least[:, None]) | (innovation < -least[:, None]))
        # An innovation may be another column's step. The column itself must have moved.
        least = np.maximum(LEAST_STEP, STEP_DEVIATIONS * kinds.resolution / self.unit)
        at = at[steps.size.take(at) * np.sign(innovation.take(at)) > least[at // n]]
        sign, found = np.sign(innovation.take(at)), []
        for skip in range(1, WIDEST_SPIKE + 1):
            first = np.flatnonzero((at[skip:] - at[:-skip] <= WIDEST_SPIKE) & (sign[skip:] != sign[:-skip]))
            found.append([first, first + skip])
        pairs = np.hstack(found)
        (out, back), sign = at[pairs], sign[pairs[0]]
        column, row = np.divmod(out, n)
        unbroken = follows[np.minimum(row + _OFFSETS, back % n)].all(axis=0) & (back // n == column)
        return _Pulses(out, back, row, column, sign).where(unbroken)

    def _weigh(self, pulses: _Pulses, steps: Steps, innovation: Floats) -> tuple[Floats, Floats]:
        """The log odds of each pulse by its steps, and the scale that its height is held against."""
        out, back, column, width = pulses.out, pulses.back, pulses.column, pulses.width
        n = steps.size.shape[1]
        own, whole = innovation.take([out, back]), steps.size.take([out, back])
        height, deviation = np.abs([*own, *whole]).min(axis=0), self.deviation[column]

        away = np.arange(1, NEARBY + 1)[:, None]
        rows = np.vstack([pulses.row - away, pulses.row + width + away])
        at = column * n + np.clip(rows, 0, n - 1)
        known = steps.known.take(at) & (rows < n)
        nearby = innovation.take(at) * known
        restless = np.minimum(np.abs(nearby), 1 + 2 * deviation).sum(axis=0) / np.maximum(
            known.sum(axis=0), 1
        )
        uneven = np.abs(steps.size.take(out + _OFFSETS[1:], mode="clip") * pulses.inside[1:]).sum(axis=0)
        lopsided, shared = np.abs(own.sum(axis=0)), np.abs(whole - own).sum(axis=0)
        doubt = restless + 0.75 * deviation + 0.4 * lopsided + 0.5 * shared + 1.3 * uneven

        prominence = _prominence(nearby[0], own[0], own[1], nearby[NEARBY]) * pulses.sign * np.sqrt(width)
        common, rare = self.prominence[:, column]
        odds = PRIOR_ODDS + np.log(max(self.rate / USUAL_RATE, 1)) + np.log(height) - 2 * np.log(doubt)
        odds += EVIDENCE * np.log1p(np.maximum(prominence - rare, 0) / (rare - common + 0.05))
        odds -= HELD * np.log(width) * _are_held(steps.size.take(at) != 0)
        return odds - np.log(self.habit[1 * (pulses.sign > 0), column] + 0.2) / 2, doubt


def _are_held(moves: Bools) -> Bools:
    """From the steps on each side of some pulses: whether the column is read only every few rows there."""
    sides = moves.reshape(2, NEARBY, -1)
    return ~(sides[:, 1:] & sides[:, :-1]).any(axis=(0, 1)) & (moves.sum(axis=0) >= NEARBY // 2)


def _prominence(before: Floats, out: Floats, back: Floats, after: Floats) -> Floats:
    """From four successive steps, the height of the middle reading over the two on each side of it."""
    return (out - back) / 2 + (before - after) / 4


def _with_own_rates(odds: Floats, column: Ints, rows: int) -> Floats:
    """Where a column has many spikes, each is likelier. Its rate is found by EM."""
    raised = odds
    for _ in range(4):
        rate = np.bincount(column, special.expit(raised)) / rows
        raised = odds + np.log(np.maximum(rate / USUAL_RATE, 1))[column]
    return raised


def _with_row_evidence(odds: Floats, pulses: _Pulses, X: Floats, surprisal: Surprisal) -> Floats:
    """The other columns must be surprised by the pulse, and not by the readings beside it."""

    def surprise(rows: Ints, column: Ints) -> Floats:
        at = rows * X.shape[1] + column
        return np.maximum(surprisal(at.ravel()).reshape(at.shape), 0) * ~np.isnan(X.take(at))

    last = pulses.row + pulses.width - 1
    within = surprise(np.minimum(pulses.row + _OFFSETS, last), pulses.column) * pulses.inside
    odds = odds + EVIDENCE * np.log1p(within.sum(axis=0))
    likely = odds > 0  # the readings beside the others could only lower their odds
    beside = surprise(np.array([pulses.row - 1, last + 1])[:, likely], pulses.column[likely])
    odds[likely] -= EVIDENCE * np.log1p(beside.max(axis=0))
    return odds


def _likeliest(pulses: _Pulses, odds: Floats) -> Bools:
    """Of pulses that share a step only one can be a spike: between two peaks lies no dip."""
    steps = np.minimum(pulses.out + np.arange(WIDEST_SPIKE + 1)[:, None], pulses.back)
    names, which = np.unique(steps, return_inverse=True)
    best = np.zeros(len(names))
    np.maximum.at(best, which.ravel(), np.tile(odds, len(steps)))
    return odds >= best[which.reshape(steps.shape)].max(axis=0)


def _errors(pulses: _Pulses, innovation: Floats) -> Floats:
    """(WIDEST_SPIKE, pulses): the way out to each cell, less its share of what the way back leaves over."""
    way = np.cumsum(innovation.take(pulses.out + _OFFSETS, mode="clip") * pulses.inside, axis=0)
    return way - (way[-1] + innovation.take(pulses.back)) * (_OFFSETS + 1) / (pulses.width + 1)


def first_dynamics(X: Floats, follows: Bools, kinds: Kinds, scale: Scale) -> Dynamics:
    """For a first look at rows whose rare pulses may all be spikes. They are guessed from the common ones."""
    dynamics, size, count = _regressed(X, follows, kinds, scale, rare=0.15)
    common = 2 * _share_above(_prominences(dynamics.regression @ size), count, 0.3)
    return replace(dynamics, prominence=np.array([common, 2.5 * common]), habit=np.array([2 * common] * 2))


def learn_dynamics(
    X: Floats, sound: Floats, follows: Bools, kinds: Kinds, scale: Scale, rate: float
) -> Dynamics:
    """`sound` is `X` with the spikes of the first look mended, which were a share `rate` of its cells."""
    dynamics, size, count = _regressed(sound, follows, kinds, scale, rare=0.02)
    prominences = _prominences(dynamics.regression @ size)
    usual = np.array([_share_above(prominences, count, share) for share in (0.1, 0.01)])
    # What was mended is a habit too if it goes on from pulses that were not. Spikes stand apart from those.
    raw, mended = (
        _habit(dynamics.regression, own, count)
        for own in (Steps.of(X, follows, kinds, dynamics.unit).size, size)
    )
    return replace(dynamics, prominence=usual, habit=np.minimum(raw, HABIT_REACH * mended), rate=rate)


def _regressed(
    X: Floats, follows: Bools, kinds: Kinds, scale: Scale, rare: float
) -> tuple[Dynamics, Floats, Ints]:
    """The regression of the steps on each other, those steps, and how many of them each column has.

    A row counts for less where some column's step is far beyond all but a share `rare` of its others.
    """
    unit = scale.spread.copy()
    steps = Steps.of(X, follows, kinds, unit)
    size, count = steps.size, np.maximum(steps.known.sum(axis=1), 1)
    for j in np.flatnonzero(kinds.are("counter") & size.any(axis=1)):
        large = np.quantile(np.abs(size[j, size[j] != 0]), 0.9)
        size[j], unit[j] = np.clip(size[j] / large, -3, 3), unit[j] * large
    length = np.abs(size)
    large = 2 * _share_above(np.sort(length), count, rare) + 0.3
    weighted = size / np.maximum((length / large[:, None]).max(axis=0), 1)
    covariance = weighted @ weighted.T / np.sqrt(np.outer(count, count))
    precision = np.linalg.inv(covariance + np.diag(1e-3 * np.diag(covariance) + 1e-5))
    diagonal, unknown = np.diag(precision), np.zeros((2, len(unit)))
    return Dynamics(unit, precision / diagonal[:, None], diagonal**-0.5, unknown, unknown, 0.0), size, count


def _prominences(innovation: Floats) -> Floats:
    """The sizes of all, sorted."""
    return np.sort(np.abs(_prominence(*(innovation[:, i : i - 3 or None] for i in range(4)))))


def _habit(regression: Floats, size: Floats, count: Ints) -> Floats:
    """(2, p): the depth and the height of each column's rare pulses of one row."""
    own = np.clip(regression @ size, np.minimum(size, 0), np.maximum(size, 0))
    out, back = own[:, :-1], -own[:, 1:]
    pulses = np.sort(np.clip(out, np.minimum(back, 0), np.maximum(back, 0)))
    return np.array([_share_above(side, count, HABIT_SHARE) for side in (-pulses[:, ::-1], pulses)])


def _share_above(ordered: Floats, count: Ints, share: float) -> Floats:
    """In each sorted row, the value that this share of its `count` known ones pass."""
    return ordered[np.arange(len(ordered)), -1 - (share * count).astype(int)]
