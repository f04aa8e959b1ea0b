"""What a monitor knows of its baseline, and the statistics that it computes from it.

The alarm statistic is the squared Mahalanobis distance of a row from what its last `lags` rows predict,
smoothed over time. docs/monitoring.md derives it.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from robpca.models.loading_limits import LoadingLimits
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums, zero_gaps
from robpca.numerics.components import Components
from robpca.numerics.gaussian import Gaussian


@dataclass(frozen=True)
class Habits:
    """How each column behaved in the baseline."""

    blank: Floats  # share of gaps
    mean_run: Floats  # of one repeated value
    longest_run: Ints
    wander: Floats  # the largest mean miss over a held-out stretch
    stretch: int  # rows in such a stretch
    stepped: Bools  # a set point or a flag
    longest_hold: Ints | None = None  # (2, p) the longest flicker, and the longest straight line


@dataclass(frozen=True)
class Watch:
    lags: int
    smoothing: float
    alpha: float
    joint: Gaussian  # of a row and its lags
    past: Gaussian | None  # of the lags alone
    usual: float  # the statistic's mean
    limit: float
    t2_limit: float
    q_limit: float
    held_out_alarms: Bools  # of the baseline's own rows
    habits: Habits
    loadings: LoadingLimits | None
    valid_range: Floats | None = None  # (2, p) from the tags file: a reading outside it is an alarm

    def allowed_alarms(self, rows: int) -> int:
        """Alarms come in bursts, so go by the worst held-out stretch of that length as well as by chance."""
        counts = np.r_[0, np.cumsum(self.held_out_alarms)]
        length = min(rows, len(counts) - 1)
        worst = (counts[length:] - counts[:-length]).max() * rows / length
        expected = self.alpha * rows
        by_chance = 2 * expected + 4 * expected**0.5
        return int(min(max(1.5 * worst, by_chance) + 3, rows / 2))

    def distances(self, windows: Floats) -> tuple[Floats, Floats]:
        return distances(self.joint, self.past, windows)


def lagged(X: np.ndarray, lags: int) -> np.ndarray:
    """Each row from the `lags`-th on, followed by the rows before it, newest first."""
    return np.hstack([X[lags - i : len(X) - i] for i in range(lags + 1)]) if lags else X


def smoothed(values: Floats, weight: float, start: float) -> Floats:
    """The exponentially weighted moving average, from `start`."""
    if weight == 1:
        return values
    levels = accumulate(values.tolist(), lambda old, new: old + weight * (new - old), initial=start)
    return np.fromiter(levels, float)[1:]


def t2_and_q(components: Components, X: Floats) -> tuple[Floats, Floats]:
    """Hotelling's T² within the components, and the squared residual Q off them."""
    with np.errstate(over="ignore", invalid="ignore"):
        scores = components.scores(X)
        residual = zero_gaps(components.standardise(X) - scores @ components.axes)
        return row_sums(scores**2 / components.variances), row_sums(residual**2)


def distances(joint: Gaussian, past: Gaussian | None, windows: Floats) -> tuple[Floats, Floats]:
    """The unsmoothed statistic, and the miss of each cell of the newest row. A gap adds its expected 1."""
    p = windows.shape[1] - (len(past.mean) if past else 0)
    distance, miss = joint.measure(windows)
    if past:
        distance = np.maximum(distance - past.measure(windows[:, p:])[0], 0)
    return distance + row_sums(np.isnan(windows[:, :p])), miss[:, :p]
