"""Columns as the monitor judges them, each by its kind."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.models.kinds import TURN, Kinds
from robpca.models.scale import FARTHEST
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, mean_and_deviation, quantiles, zero_gaps
from robpca.numerics.circles import Circles

COUNTER_ROWS = 2  # before the one that is judged: for its step, and for the step before that
NEXT_LEVEL = 1.5  # steps: the next level of a state is rare but real
# Variance that is added to a signal. A set point says little of a process that has yet to follow it.
HELD_VARIANCE, DIAL_VARIANCE = 1 / 16, 0.01
USUAL_STEPS = 0.99  # the quantile of a counter's steps past which one is a jump
BURST_STEP = 0.1  # of its deviation: what stands for a step in a burst, which has no levels
STEADY_COUNT = 0.02  # of a counter's mean step: the least deviation that it is held to


@dataclass(frozen=True)
class Signals:
    """A standardised signal for each column, then a second one for each angle.

    A counter gives its step, and an angle its cosine and sine. A state or a burst is held to a range, and
    is judged only where it is not `allowed`. A `window` is a row followed by the rows before it.
    """

    centre: Floats  # (q,)
    spread: Floats
    least_angle: Floats  # (p,) NaN for a column that is no angle
    direction: Floats  # (p,) of a counter; 0 for the others
    steps: Floats  # (2, p) a counter's longest usual step, and its largest usual rise from one to the next
    held: Floats  # (2, p) a state's range, or a burst's floor twice; NaN for the others
    allowed: Floats  # (2, p)

    @classmethod
    def of(cls, X: Floats, kinds: Kinds, stepped: Bools, steps: Floats) -> Signals:
        """`X` is sound rows, and `steps` their differences from the row before."""
        burst, (low, high) = kinds.are("burst"), extremes(X)
        state, floor, deviation = stepped & ~burst, kinds.levels[0], mean_and_deviation(X)[1]
        margin = NEXT_LEVEL * np.where(burst, BURST_STEP * deviation, kinds.resolution)
        held = np.where(burst, floor, np.where(state, [low, high], np.nan))
        allowed = np.where(burst | state, [low - margin, np.where(burst, np.inf, high + margin)], np.nan)
        steps = steps * kinds.direction
        rises = np.abs(np.diff(steps, axis=0))
        usual = zero_gaps(np.array([quantiles(own, USUAL_STEPS) for own in (steps[1:], rises)]))
        usual += STEADY_COUNT * usual[0]
        least_angle = np.where(kinds.are("angle"), kinds.least_angle, np.nan)
        bare = cls(np.zeros(1), np.ones(1), least_angle, kinds.direction, usual, held, allowed)

        angle, counter = bare._circles.angles, np.flatnonzero(kinds.direction)
        values = bare._on_the_dial(X)
        values[:, counter] = np.where((steps >= 0) & (steps <= usual[0]), steps, np.nan)[:, counter]
        centre, spread = mean_and_deviation(values)
        spread[counter] = np.maximum(spread[counter], STEADY_COUNT * centre[counter])
        spread[angle] = spread[len(low) :] = np.hypot(spread[angle], spread[len(low) :]) / np.sqrt(2)
        spread[: len(low)] = np.where(state & (high > low), high - low, spread[: len(low)])
        centre[: len(low)] = np.where(burst, floor, centre[: len(low)])
        return replace(bare, centre=centre, spread=spread)

    def including(self, X: Floats) -> Signals:
        """With the states of these rows allowed too."""
        state, (low, high) = np.isfinite(self.allowed[1]), extremes(X)
        held = np.where(state, [np.fmin(self.held[0], low), np.fmax(self.held[1], high)], self.held)
        return replace(self, held=held, allowed=self.allowed + held - self.held)

    @cached_property
    def _circles(self) -> Circles:
        return Circles(~np.isnan(self.least_angle))

    @property
    def column(self) -> Ints:
        """Of each signal."""
        return self._circles.column

    @property
    def memory(self) -> int:
        return COUNTER_ROWS * bool(self.direction.any())

    @property
    def ridge(self) -> Floats:
        """The variance to add to each signal."""
        loose = (self.direction != 0) | ~np.isnan(self.least_angle)
        return (HELD_VARIANCE * ~np.isnan(self.held[0]) + DIAL_VARIANCE * loose)[self.column]

    def excused(self, X: Floats) -> Bools:
        """The signals of these rows that are states or bursts doing as they may."""
        return ((self.allowed[0] <= X) & (self.allowed[1] >= X))[..., self.column]

    def apply(self, windows: Floats) -> Floats:
        """The windows of signals, which are shorter by `memory` rows."""
        X = windows.reshape(len(windows), windows.shape[1] // len(self.direction), len(self.direction))
        values = self._on_the_dial(X[:, : X.shape[1] - self.memory])
        values = np.where(
            self.excused(X[:, : values.shape[1]]), values.clip(*self.held[:, self.column]), values
        )
        with np.errstate(over="ignore", invalid="ignore"):
            if self.memory:
                counter = np.flatnonzero(self.direction)
                values[..., counter] = self._steps(X)[..., counter]
            Z = np.clip((values - self.centre) / self.spread, -FARTHEST, FARTHEST)
        return Z.reshape(len(Z), Z.shape[1] * Z.shape[2])

    def restore(self, Z: Floats, windows: Floats) -> Floats:
        """The readings that would give the newest row of each window these signals."""
        values, p, angle = Z * self.spread + self.centre, len(self.direction), self._circles.angles
        X, least = values[:, :p], self.least_angle[angle]
        X[:, angle] = (self._circles.degrees(values) - least) % TURN + least
        return np.where(self.direction, windows[:, p : 2 * p] + self.direction * X, X) if self.memory else X

    def _on_the_dial(self, X: Floats) -> Floats:
        """A reading that no vane can give lies off the circle."""
        angle, values = self._circles.angles, self._circles.embed(X, X)
        values[..., angle] += np.maximum(
            np.abs((X[..., angle] - self.least_angle[angle]) / TURN * 2 - 1) - 1, 0
        )
        return values

    def _steps(self, X: Floats) -> Floats:
        """One jump is a reset, or rows that were missed, and is not judged. A second one is."""
        steps = (X[:, :-1] - X[:, 1:]) * self.direction
        step, before = steps[:, :-1], steps[:, 1:]
        jumps = ~((step >= 0) & (step <= before + self.steps[1]))
        after_a_jump = (before < 0) | (before > self.steps[0])
        return np.where(jumps & ~after_a_jump, np.nan, step)
