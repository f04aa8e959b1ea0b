"""Follow rows as they come, one at a time or in chunks, with the same result either way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.models.loading_limits import WINDOWS_IN_A_ROW, LoadingLimits, participation
from robpca.models.projection import Projection
from robpca.models.watch import Watch, lagged, smoothed, t2_and_q
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.spans import spans_of

MOST_BLAMED = 5
EPISODE_BRIDGE = 3  # quiet rows that do not end an episode
LEAST_MISS = 3.0  # deviations, for a further column to be blamed
LEAST_BLAME = 0.25  # of the episode's worst column


@dataclass(frozen=True)
class Readings:
    """One entry a row. A row with no value has NaN and no alarm. Chunks merge."""

    statistic: Floats
    t2: Floats
    q: Floats
    alarm: Bools
    blamed: Ints  # (n, MOST_BLAMED) live columns, worst first, padded with -1


@dataclass(frozen=True)
class Episode:
    first: int  # rows from 0
    last: int
    alarms: int
    peak: float  # times the limit
    columns: tuple[int, ...]  # live columns to blame, worst first


@dataclass(frozen=True)
class SensorAlarm:
    column: int
    first: int  # the first row of the windows that were under the limit
    last: int
    new: bool  # raised by the window that ends at `last`


class Follower:
    """The state between rows: a few past rows, one window and the smoothed statistic."""

    def __init__(self, watch: Watch, projection: Projection) -> None:
        self.watch, self.components = watch, projection.components
        p = len(self.components.mean)
        self.rows, self.level = 0, watch.usual
        self.recent: Floats = np.empty((0, p))
        self.window: list[Floats] = []
        self.low_windows = np.zeros(p, int)

    def push(self, X: Floats) -> Readings:
        """Judge the next rows, given as the live columns."""
        watch, there = self.watch, ~np.isnan(X).all(axis=1)
        statistic, t2, q = np.full((3, len(X)), np.nan)
        blamed = np.full((len(X), MOST_BLAMED), -1, np.int32)
        if there.any():
            known = X[there]
            past = self.recent if len(self.recent) else known[:1].repeat(watch.lags, axis=0)
            rows = np.vstack([past, known])
            windows, self.recent = lagged(rows, watch.lags), rows[len(rows) - watch.lags :].copy()
            distance, miss = watch.distances(windows)
            statistic[there] = smoothed(distance, watch.smoothing, self.level)
            self.level = statistic[there][-1]
            t2[there], q[there] = t2_and_q(self.components, known)
            guilty = (statistic[there] > watch.limit) & (distance > watch.limit)
            blamed[np.flatnonzero(there)[guilty]] = blame(watch, windows[guilty], miss[guilty])
        alarm = statistic > watch.limit
        if watch.valid_range is not None:
            outside = (watch.valid_range[0] > X) | (watch.valid_range[1] < X)
            unnamed = outside.any(axis=1) & (blamed[:, 0] < 0)
            blamed[unnamed, 0] = outside[unnamed].argmax(axis=1)
            alarm |= unnamed
        return Readings(statistic, t2, q, alarm, blamed)

    def push_window(self, X: Floats) -> list[SensorAlarm]:
        """The loading alarms that stand at the end of each window that these rows complete."""
        limits, alarms = self.watch.loadings, []
        while limits and len(X):
            part, X = np.split(X, [limits.window - self.rows % limits.window])
            self.window.append(part)
            self.rows += len(part)
            if self.rows % limits.window == 0:
                alarms += self._close_window(limits)
        return alarms

    def _close_window(self, limits: LoadingLimits) -> list[SensorAlarm]:
        low = participation(np.vstack(self.window)) < limits.lower
        self.window, self.low_windows = [], np.where(low, self.low_windows + 1, 0)
        return [
            SensorAlarm(j, self.rows - run * limits.window, self.rows - 1, run == WINDOWS_IN_A_ROW)
            for j, run in enumerate(self.low_windows.tolist())
            if run >= WINDOWS_IN_A_ROW
        ]


def blame(watch: Watch, windows: Floats, miss: Floats) -> Ints:
    """Take out the column whose absence helps most, until the row looks usual.

    Shares of a residual would smear one bad sensor over its neighbours. Once it is out, they are clean.
    """
    blamed, p = np.full((len(windows), MOST_BLAMED), -1), miss.shape[1]
    rows = np.arange(len(windows))
    for turn in range(min(MOST_BLAMED, p)):
        if not len(rows):
            break
        blamed[rows, turn] = worst = np.abs(miss).argmax(axis=1)
        windows[np.arange(len(rows))[:, None], worst[:, None] + p * np.arange(watch.lags + 1)] = np.nan
        distance, miss = watch.distances(windows)
        still = (distance > watch.limit) & (np.abs(miss).max(axis=1) > LEAST_MISS)
        rows, windows, miss = rows[still], windows[still], miss[still]
    return blamed


def episodes_of(readings: Readings, limit: float) -> list[Episode]:
    episodes = []
    for first, last in spans_of(np.flatnonzero(readings.alarm), EPISODE_BRIDGE).tolist():
        part = slice(first, last + 1)
        blamed = readings.blamed[part]
        row, turn = np.nonzero(blamed >= 0)
        votes = np.bincount(blamed[row, turn], 1 - 0.1 * turn)  # among equals, the one named first leads
        worst = np.argsort(-votes, kind="stable")[:MOST_BLAMED]
        columns = tuple(worst[votes[worst] >= LEAST_BLAME * votes.max(initial=0)].tolist())
        peak = float(np.nanmax(readings.statistic[part]) / limit)
        episodes.append(Episode(first, last, int(readings.alarm[part].sum()), peak, columns))
    return episodes
