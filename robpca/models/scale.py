"""From the table's units to the model's, in which each column has a deviation of 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.execution.runtime import by_columns
from robpca.models.kinds import TURN, Kinds, wrapped
from robpca.numerics.arrays import Bools, Floats, Ints, mean_and_deviation, sorted_quantiles, zero_gaps

FARTHEST = 1e5  # deviations; keeps squares exact enough, and no verdict depends on more
SKEW = 4.0  # times as far as the lower tail that the upper one must reach
LONG_TAIL = 3.0  # and so many times the middle half; a Gaussian's reaches 1.4
LEVELS = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)  # the usual range, its tails, and the middle half
COUNTER_REACH = 2.0  # deviations: a steady total spans 1.7 each way
LARGEST_EXPONENT = 20.0  # on the log-like scale: far past FARTHEST, and short of an overflow
LOG_LIMIT = 4.0  # deviations of the error on a log scale
UNDERESTIMATE = 1.75  # of the expected height above the centre, on that scale: a line falls short of a tail
LEAST_TAIL = 0.02  # deviations, for a column that rests at the end of its range


@dataclass(frozen=True)
class Scale:
    centre: Floats
    spread: Floats  # a standard deviation: a MAD is tiny for a column that mostly rests
    bend: Floats  # the deviation of a skewed column on its log-like scale; 0 for the others
    turn: Floats  # a whole turn of an angle; 0 for the others
    usual: Floats  # (2, p) in the table's units: all but a hundredth of the readings lie between
    tail: Floats  # (2, p) the widths of the outer twentieths of that range
    fences: Floats  # (2, p) in the table's units: past them, a wide gap parts a value from all the readings

    @classmethod
    def of(cls, X: Floats, kinds: Kinds) -> Scale:
        angle, p = kinds.are("angle"), X.shape[1]
        bearing = kinds.bearing[angle]
        if angle.any():
            X = X.copy()
            X[:, angle] = bearing + wrapped(X[:, angle] - bearing, TURN)
        measures = by_columns(_measures, X)
        (low, lowish, lower, centre, upper, highish, high, spread), fences = measures[:-2], measures[-2:]
        centre[angle] = bearing
        skewed = (
            (high - centre > SKEW * (centre - low))
            & (high - upper > LONG_TAIL * (upper - lower))
            & (upper > lower)
        )
        skewed &= kinds.smooth
        bend = np.zeros(p)
        inner = X[:, skewed].clip(low[skewed], high[skewed])
        bend[skewed] = mean_and_deviation(np.arcsinh((inner - centre[skewed]) / spread[skewed]))[1]
        usual, tail = np.array([low, high]), np.array([lowish - low, high - highish]) + LEAST_TAIL * spread
        usual[:, angle] = kinds.least_angle[angle] + [[0], [TURN]]
        usual[:, kinds.are("counter")] = fences[:, kinds.are("counter", "angle")] = [[-np.inf], [np.inf]]
        return cls(centre, spread, bend, TURN * angle, usual, tail, fences)

    def linear(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            Z = X - self.centre
            Z /= self.spread
        return np.clip(Z, -FARTHEST, FARTHEST, out=Z)

    def apply(self, X: Floats) -> Floats:
        """Skewed columns are bent, and angles cut at their rarest bearing."""
        Z, bent, angle = self.linear(X), self.bend > 0, self.turn > 0
        counter = np.isinf(self.usual[1])  # it leaves its history behind, which makes no row strange
        Z[:, counter] = Z[:, counter].clip(-COUNTER_REACH, COUNTER_REACH)
        Z[:, bent] = np.arcsinh(Z[:, bent]) / self.bend[bent]
        Z[:, angle] = wrapped(Z[:, angle], (self.turn / self.spread)[angle])
        return Z

    def restore(self, z: Floats, deviation: Floats, column: Ints) -> tuple[Floats, Floats]:
        """Values of these columns and their deviations, back in the table's units."""
        bend, spread = self.bend[column], self.spread[column]
        inner = np.clip(z * bend, -LARGEST_EXPONENT, LARGEST_EXPONENT)
        z, slope = np.where(bend > 0, [np.sinh(inner), np.cosh(inner) * bend], [z, np.ones_like(z)])
        return self.centre[column] + spread * z, spread * slope * deviation

    def in_a_shared_tail(self, values: Floats, expected: Floats, noise: Floats, column: Ints) -> Bools:
        """Where a skewed column is expected to be high, a linear model's error is a factor, and no fixed
        amount. `noise` is the deviation of that error at the centre.
        """
        floor, top = self.usual[:, column]
        centre = self.centre[column] - floor
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            error, height = np.log((values - floor) / (expected - floor)), np.log((expected - floor) / centre)
            limit = np.minimum(LOG_LIMIT * np.log1p(noise / centre), UNDERESTIMATE * height)
        return (top - floor - centre > SKEW * centre) & (np.abs(error) < limit)

    def overshoot(self, values: Floats, column: Ints, sign: Floats) -> Floats:
        """How far values lie past the low (-1) or high (1) end of the usual range, in widths of its tail."""
        side = 1 * (sign > 0)
        with np.errstate(over="ignore"):
            return np.clip(sign * (values - self.usual[side, column]) / self.tail[side, column], 0, FARTHEST)

    def beyond(self, values: Floats, column: Ints) -> Bools:
        return (values < self.fences[0, column]) | (values > self.fences[1, column])


def fences(X: Floats) -> Floats:
    """(2, p): see `Scale.fences`."""
    return _measures(X)[-2:]


def _measures(X: Floats) -> Floats:
    """Of each column: seven quantiles, the deviation within the outermost, and the two fences."""
    ordered = np.sort(X, axis=0)
    levels = zero_gaps(sorted_quantiles(ordered, LEVELS))
    low, high = levels[[0, -1]]
    fences = -_fence(-ordered[::-1], -high, -low), _fence(ordered, low, high)
    inner = ordered.clip(*np.where(high > low, [low, high], [[-np.inf], [np.inf]]), out=ordered)
    return np.vstack([levels, mean_and_deviation(inner)[1], *fences])


def _fence(ordered: Floats, low: Floats, high: Floats) -> Floats:
    """Walk up each sorted column from `high` until the next step is longer than the way from `low`."""
    ordered = ordered[np.argmax((ordered >= high).any(axis=1)) :]
    with np.errstate(over="ignore"):
        reach = 2 * ordered - low
    stops = (ordered >= high) & (ordered > low)
    stops[:-1] &= ~(ordered[1:] <= reach[:-1])
    return np.where(stops.any(axis=0), reach[stops.argmax(axis=0), np.arange(len(low))], np.inf)
