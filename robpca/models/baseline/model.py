"""What a monitor knows of its baseline, and the statistics that it computes from it.

The alarm statistic is the squared Mahalanobis distance of a row from what its last `lags` rows predict,
or the residual of its worst sensor on the same scale, smoothed over time. docs/monitoring.md derives it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from robpca.models.baseline.envelope import Envelope
from robpca.models.baseline.loading_limits import LoadingLimits
from robpca.models.baseline.profile import Profile
from robpca.models.kinds import KINDS, Kinds
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums
from robpca.numerics.components import Components
from robpca.numerics.gaussian import Gaussian

# What a healthy table may have: times the promised rate, and deviations of a count beyond that; or times the
# baseline's worst burst; and a few alarms more, for a table of few rows.
TOLERATED_RATE, POISSON_DEVIATIONS, BURSTIER, SPARE_ALARMS = 2, 4, 1.5, 3


@dataclass(frozen=True)
class ColumnStatistics:
    """What a model of version 1 has in place of a `Profile`."""

    blank: Floats  # share of gaps
    mean_run: Floats  # of one repeated value
    longest_run: Ints
    wander: Floats  # the largest mean residual over a held-out stretch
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
class Baseline:
    """One period of normal running."""

    lags: int
    smoothing: float
    alpha: float
    envelope: Envelope
    usual: float  # the statistic's mean
    limit: float
    t2_limit: float
    q_limit: float
    held_out_alarms: Bools  # of the baseline's own rows
    behaviour: Profile | ColumnStatistics
    loadings: LoadingLimits | None
    valid_range: Floats | None = None  # (2, p) from the tags file: a reading outside it is an alarm
    sensor_limits: Floats | None = None  # on the smoothed squared residual of each signal
    instrument: Ints | None = None  # the same number for the channels of one

    @property
    def is_version_1(self) -> bool:
        """Such a model goes on giving the alarms that it gave."""
        return isinstance(self.behaviour, ColumnStatistics)

    @cached_property
    def profile(self) -> Profile:
        own = self.behaviour
        return own.profile(self.envelope.joint) if isinstance(own, ColumnStatistics) else own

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
        by_chance = TOLERATED_RATE * expected + POISSON_DEVIATIONS * expected**0.5
        return int(min(max(BURSTIER * worst, by_chance) + SPARE_ALARMS, rows / 2))

    def sensor_ratios(self, residual: Floats) -> Floats:
        """Each signal's squared residual, in times its limit."""
        return residual**2 / (np.inf if self.sensor_limits is None else self.sensor_limits)


def alarm_statistic(distance: Floats, ratios: Floats, limit: float) -> Floats:
    """Over the `limit` if the row's distance is, or if any sensor is past its own."""
    return np.maximum(distance, limit * ratios.max(axis=1))


def lagged(X: np.ndarray, lags: int) -> np.ndarray:
    """Each row from the `lags`-th on, followed by the rows before it, newest first."""
    return np.hstack([X[lags - i : len(X) - i] for i in range(lags + 1)]) if lags else X


def smoothed(values: Floats, weight: float, start: Floats | float) -> Floats:
    """The exponentially weighted moving average down the rows, from `start`."""
    if weight == 1:
        return values
    weighted = weight * values
    weighted[0] += (1 - weight) * start
    bands = np.outer([1, weight - 1], np.ones(len(values)))
    return scipy.linalg.solve_banded((1, 0), bands, weighted, check_finite=False)


def t2_and_q(components: Components, X: Floats) -> tuple[Floats, Floats]:
    """Hotelling's T² within the components, and the squared residual Q off them."""
    with np.errstate(over="ignore", invalid="ignore"):
        scores = components.scores(X)
        residual = components.residuals(X, scores)
        return row_sums(scores**2 / components.variances), row_sums(residual**2)
