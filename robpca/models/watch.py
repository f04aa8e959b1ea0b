"""What a monitor knows of its baseline, and the statistics that it computes from it.

The alarm statistic is the squared Mahalanobis distance of a row from what its last `lags` rows predict,
or the miss of its worst sensor on the same scale, smoothed over time. docs/monitoring.md derives it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_banded

from robpca.models.envelope import Envelope
from robpca.models.kinds import KINDS, Kinds
from robpca.models.loading_limits import LoadingLimits
from robpca.models.profile import Profile
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums, zero_gaps
from robpca.numerics.components import Components
from robpca.numerics.gaussian import Gaussian


@dataclass(frozen=True)
class Habits:
    """What a model of version 1 has in place of a `Profile`."""

    blank: Floats  # share of gaps
    mean_run: Floats  # of one repeated value
    longest_run: Ints
    wander: Floats  # the largest mean miss over a held-out stretch
    stretch: int  # rows in such a stretch
    stepped: Bools  # a set point or a flag

    def profile(self, joint: Gaussian) -> Profile:
        """It knows no steps or range, and does not say at what level a column rested."""
        p, never = len(self.blank), np.full((1, len(self.blank)), np.nan)
        row = joint.marginal(p)
        kinds = replace(Kinds.continuous(p), kind=KINDS.index("state") * self.stepped)
        # Straight lines were not recorded, so none is long enough to be a fault.
        rests = [
            (form, j, np.inf if form else run, np.nan)
            for form in (0, 2)
            for j, run in enumerate(self.longest_run)
        ]
        return Profile(
            kinds=kinds,
            joint=row,
            ends=row.mean + np.outer([-3, 3], row.scale),
            lengths=np.array([self.stretch]),
            wander=(self.wander / np.sqrt(row.diagonal))[None],
            steps=np.array([never, never]),
            least_spread=never,
            roughness=never,
            blank=self.blank,
            mean_run=self.mean_run,
            rests=np.array(rests),
        )


@dataclass(frozen=True)
class Watch:
    """One period of normal running."""

    lags: int
    smoothing: float
    alpha: float
    joint: Gaussian  # of a row and its lags, as they are read
    past: Gaussian | None  # of the lags alone
    usual: float  # the statistic's mean
    limit: float
    t2_limit: float
    q_limit: float
    held_out_alarms: Bools  # of the baseline's own rows
    behaviour: Profile | Habits
    loadings: LoadingLimits | None
    valid_range: Floats | None = None  # (2, p) from the tags file: a reading outside it is an alarm
    sensor_limits: Floats | None = None  # on the smoothed squared miss of each signal
    shaped: Envelope | None = None  # where kinds or modes make it other than `joint` and `past`

    @cached_property
    def profile(self) -> Profile:
        return self.behaviour.profile(self.joint) if isinstance(self.behaviour, Habits) else self.behaviour

    @cached_property
    def envelope(self) -> Envelope:
        return self.shaped or Envelope(self.joint, self.past)

    @property
    def memory(self) -> int:
        """The rows before it that a row's verdict needs."""
        return self.lags + (signals.memory if (signals := self.envelope.signals) else 0)

    def allowed_alarms(self, rows: int) -> int:
        """Alarms come in bursts, so go by the worst held-out stretch of that length as well as by chance."""
        counts = np.r_[0, np.cumsum(self.held_out_alarms)]
        length = min(rows, len(counts) - 1)
        worst = (counts[length:] - counts[:-length]).max() * rows / length
        expected = self.alpha * rows
        by_chance = 2 * expected + 4 * expected**0.5
        return int(min(max(1.5 * worst, by_chance) + 3, rows / 2))

    def distances(self, windows: Floats) -> tuple[Floats, Floats]:
        """By the one Gaussian of the readings, which knows neither kinds nor modes."""
        return Envelope(self.joint, self.past).measure(windows)

    def strains(self, miss: Floats) -> Floats:
        """Each signal's squared miss, in times its limit."""
        return miss**2 / (np.inf if self.sensor_limits is None else self.sensor_limits)


def alarm_statistic(distance: Floats, strains: Floats, limit: float) -> Floats:
    """Over the `limit` if the row's distance is, or if any sensor is past its own."""
    return np.maximum(distance, limit * strains.max(axis=1))


def lagged(X: np.ndarray, lags: int) -> np.ndarray:
    """Each row from the `lags`-th on, followed by the rows before it, newest first."""
    return np.hstack([X[lags - i : len(X) - i] for i in range(lags + 1)]) if lags else X


def smoothed(values: Floats, weight: float, start: Floats | float) -> Floats:
    """The exponentially weighted moving average down the rows, from `start`."""
    if weight == 1:
        return values
    weighted = weight * values
    weighted[0] += (1 - weight) * start
    return solve_banded((1, 0), np.outer([1, weight - 1], np.ones(len(values))), weighted, check_finite=False)


def t2_and_q(components: Components, X: Floats) -> tuple[Floats, Floats]:
    """Hotelling's T² within the components, and the squared residual Q off them."""
    with np.errstate(over="ignore", invalid="ignore"):
        scores = components.scores(X)
        residual = zero_gaps(components.standardise(X) - scores @ components.axes)
        return row_sums(scores**2 / components.variances), row_sums(residual**2)
