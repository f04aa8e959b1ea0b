"""A batch's signals beside a baseline's profile: their residuals, their steps, and how far out they are."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.models.baseline.profile import Behaviour, Course, Profile, signals_of, steps_of, stretches_of
from robpca.numerics.arrays import Bools, Floats, median_and_spread, quantiles, row_sums, zero_gaps
from robpca.numerics.dials import TURN
from robpca.numerics.gaussian import FARTHEST

WANDERS = 2.5  # times its wander that a column's residual may be
LEAST_RESIDUAL = 0.5  # deviations more, since a short baseline shows too little wander
CHANCE = 3.0  # standard errors, which matter only in a batch of few rows
FALLEN = 0.25  # widths of the baseline's range, outside it, for a column of a plant that has stopped
LEAST_FALLEN = 3  # columns: two may fail together
MOST = 0.75  # of the fallen columns, for a factor to explain the fall
FACTORS = np.array([-1, 1e-6, 1e-3, 1e-2, 0.1, 10, 100, 1e3, 1e6])  # slips of a sign, a point or a prefix
TRIED_ROWS = 200  # enough for a median


@dataclass(frozen=True)
class Batch:
    profile: Profile
    S: Floats  # its signals
    follows: Bools

    @classmethod
    def of(cls, profile: Profile, X: Floats, follows: Bools) -> Batch:
        """Rows that are like the baseline's shutdowns are not judged."""
        S = signals_of(X, follows, profile.kinds)
        return cls(profile, np.where(profile.is_idle(S)[:, None], np.nan, S), follows)

    def without(self, columns: tuple[int, ...] | list[int]) -> Batch:
        S = self.S.copy()
        S[:, columns] = np.nan
        return replace(self, S=S)

    def exchanged(self, i: int, j: int) -> Batch:
        """The readings change places, and not what unwinding has made of an angle's."""
        kinds, S = self.profile.kinds, self.S.copy()
        for own in (own for own in (i, j) if kinds.are("angle")[own]):
            least, unwound = kinds.least_angle[own] - 1, np.abs(S[:, own] - kinds.bearing[own]) <= TURN / 2
            S[unwound, own] = (S[unwound, own] - least) % TURN + least
        S[:, [i, j]] = S[:, [j, i]]
        return replace(self, S=kinds.unwound(S))

    @cached_property
    def thinned(self) -> Batch:
        """Enough rows to try an explanation on."""
        return replace(self, S=self.S[:: len(self.S) // TRIED_ROWS + 1])

    def expected(self, columns: list[int]) -> Floats:
        """(n, columns): what all the other columns predict of these."""
        return self.profile.joint.expected(self.without(columns).S)[:, columns]

    @cached_property
    def Z(self) -> Floats:
        with np.errstate(over="ignore"):
            return ((self.S - self.profile.joint.mean) / self.profile.scale).clip(-FARTHEST, FARTHEST)

    @cached_property
    def residual(self) -> Floats:
        return self.profile.joint.residuals(self.S)

    @cached_property
    def distance(self) -> float:
        """The median squared distance from the baseline, of the rows that are judged."""
        distance = self.profile.joint.measure(self.S)[0][:, None]
        return float(zero_gaps(quantiles(np.where(distance > 0, distance, np.nan), 0.5))[0])

    @cached_property
    def steps(self) -> Floats:
        return steps_of(self.S, self.follows, self.profile.kinds, self.profile.scale)

    @cached_property
    def course(self) -> Course:
        return Course(self.Z, self.residual, self.steps)

    @cached_property
    def whole(self) -> Behaviour:
        return self.course.behaviour(*stretches_of(len(self.S), len(self.S)))

    @cached_property
    def outside(self) -> Floats:
        """How far each signal is past the baseline's range, in widths of that range."""
        low, high = self.profile.ends
        with np.errstate(over="ignore", invalid="ignore"):
            return np.fmax(low - self.S, self.S - high) / np.maximum(high - low, self.profile.scale)

    @cached_property
    def stopped(self) -> Bools:
        """The rows of a shutdown that the baseline lacks: most columns fall away together, and stay alive."""
        smooth = self.profile.kinds.smooth
        S, outside, (low, high) = self.S[:, smooth], self.outside[:, smooth], self.profile.ends[:, smooth]
        fallen = (outside > FALLEN) & ((np.abs(S) < np.fmin(abs(low), abs(high))) | (low > S))
        stopped = row_sums(fallen) >= max(smooth.sum() / 2, LEAST_FALLEN)
        if not stopped.any():
            return stopped
        alive = (self.steps[stopped][:, smooth] > 0).mean(axis=0) > 0.5
        level, down = quantiles(S[stopped], 0.5), fallen[stopped].mean(axis=0) > 0.5
        # One factor for them all is a change of units, and where as many rise, the columns are out of order.
        restored = level[down] / FACTORS[:, None]
        rescaled = row_sums((low[down] <= restored) & (restored <= high[down])).max() > MOST * down.sum()
        risen = (quantiles(outside[stopped], 0.5) > FALLEN) & ~down
        # A logger that is cut off reads noise about zero. A plant at rest still has a temperature.
        cut_off = not (np.abs(level) > CHANCE * quantiles(np.abs(S[stopped] - level), 0.5)).any()
        return stopped & (
            alive.mean() > 0.5 and risen.sum() <= (1 - MOST) * down.sum() and not (rescaled or cut_off)
        )

    @cached_property
    def excess(self) -> Floats:
        """Each column's typical residual, in times what its wander allows."""
        size = zero_gaps(quantiles(np.abs(self.residual), 0.5))
        typical = np.maximum(
            zero_gaps(np.abs(quantiles(self.residual, 0.5))), size - self.profile.joint.diagonal**-0.5
        )
        return typical / self.allowed(len(self.S), LEAST_RESIDUAL) * self.profile.related

    @cached_property
    def studentised(self) -> Floats:
        """Each column's typical studentised residual. The largest is of the column that explains most."""
        return zero_gaps(quantiles(np.abs(self.residual), 0.5)) * np.sqrt(self.profile.joint.diagonal)

    @cached_property
    def steadiness(self) -> Floats:
        """Each column's typical residual over its scatter: in the baseline or here, whichever is more."""
        level, swing = median_and_spread(self.residual)
        return np.minimum(self.studentised, np.abs(level) / swing)

    @property
    def judged(self) -> Bools:
        return self.profile.related & ~np.isnan(self.S).all(axis=0)

    def allowed(self, rows: int, least: float) -> Floats:
        wander = np.nan_to_num(self.profile.wander[self.profile.at(rows)], nan=np.inf)
        return WANDERS * wander + least + CHANCE * self.profile.joint.diagonal**-0.5 / np.sqrt(rows)
