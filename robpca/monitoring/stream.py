"""Follow rows as they come, one at a time or in chunks, with the same result either way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from robpca.execution.chunks import Chunked, merge, rows_per_chunk
from robpca.execution.runtime import blas_threads_for, cores, ordered_map, report
from robpca.models.baseline.loading_limits import WINDOWS_IN_A_ROW, participation
from robpca.models.baseline.model import Baseline, alarm_statistic, lagged, smoothed, t2_and_q
from robpca.models.saved.model import Saved, baselines_of, constant_limits, constants_of
from robpca.monitoring.blame import MOST_BLAMED, blame, expected_of, picked
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, row_sums

SUSPECT = 2.0  # deviations: a residual that keeps an episode going between its alarms
LEAST_SHARED_CELLS = 50_000  # fewer are measured sooner than threads start


@dataclass(frozen=True)
class RowStatistics:
    """One entry a row. A row with no value has NaN and no alarm. Chunks merge."""

    statistic: Floats
    t2: Floats
    q: Floats
    alarm: Bools
    blamed: Ints  # (n, MOST_BLAMED) columns, worst first, padded with -1
    period: Ints  # the one that the row is most like
    suspect: Ints  # the column with the largest residual, with or without an alarm; -1 if none is far off
    measured: Floats  # (alarms, MOST_BLAMED): of the blamed columns, in the rows with an alarm only
    expected: Floats


@dataclass(frozen=True)
class SensorAlarm:
    column: int
    first: int  # the first row of the windows that were under the limit
    last: int
    new: bool  # raised by the window that ends at `last`


class Follower:
    """The state between rows: a few past rows, one window, and the smoothed distance and residuals.

    Each row is held against the period that it is most like, and is told in the first period's units.
    """

    def __init__(self, model: Saved, constants: Sequence[int] | Ints = ()) -> None:
        """Rows have the live columns, and then these `constants`, by position among all the columns."""
        self.baselines, self.components = baselines_of(model), model.projection.components
        self.baseline, p = self.baselines[0], len(self.components.mean)
        self.constants = constants_of(model)[:, list(constants)]
        self.constant_limits = constant_limits(model)[:, list(constants)]
        self.rows = 0
        self.level: Floats = np.array(self.baseline.usual)
        self.ratios: Floats = np.zeros(self.baseline.envelope.width)
        self.recent: Floats = np.empty((0, p))
        self.window: list[Floats] = []
        self.window_periods = np.zeros(len(self.baselines), int)
        self.low_windows = np.zeros(p, int)

    def through(self, source: Chunked) -> Iterator[tuple[Floats, RowStatistics]]:
        """Each chunk, and its statistics."""
        with blas_threads_for(p := len(self.components.mean)):
            for part in blocks(source.rows, 1, rows_per_chunk(p)):
                X = source.take(np.arange(part.start, part.stop))
                yield X, self.push(X)
                report("Monitoring", part.stop, source.rows)

    def push(self, X: Floats) -> RowStatistics:
        """Judge the next rows."""
        X, constants = np.hsplit(X, [len(self.components.mean)])
        there = row_sums(~np.isnan(X)) > 0
        statistic, t2, q = np.full((3, len(X)), np.nan)
        blamed, period = np.full((len(X), MOST_BLAMED), -1, np.int32), np.zeros(len(X), np.int16)
        suspect = np.full(len(X), -1, np.int32)
        if not there.any():
            return RowStatistics(
                statistic, t2, q, statistic > 0, blamed, period, suspect, *np.empty((2, 0, MOST_BLAMED))
            )
        known = X[there]
        windows = self._windows(known)
        statistic[there], period[there], suspect[there], blamed[there] = self._judge(windows)
        t2[there], q[there] = t2_and_q(self.components, known)
        alarm = statistic > self.baseline.limit
        if (valid := self.baseline.valid_range) is not None:
            outside = (valid[0] > X) | (valid[1] < X)
            unnamed = outside.any(axis=1) & (blamed[:, 0] < 0)
            blamed[unnamed, 0] = outside[unnamed].argmax(axis=1)
            alarm |= unnamed
        low, high = self.constant_limits
        moved = ((constants < low) | (constants > high)) & there[:, None]
        rows = np.flatnonzero(moved.any(axis=1))
        blamed[rows] = _joined(blamed[rows], moved[rows], X.shape[1])
        alarm[rows] = True
        measured = picked(np.hstack([X[alarm], constants[alarm]]), blamed[alarm])
        expected = expected_of(
            self.baselines, windows[alarm[there]], period[alarm], blamed[alarm], self.constants
        )
        return RowStatistics(statistic, t2, q, alarm, blamed, period, suspect, measured, expected)

    def _windows(self, X: Floats) -> Floats:
        """Each of the next rows with those before it. The first row stands in for its own past."""
        memory, signals = self.baseline.memory, self.baseline.envelope.signals
        if not len(self.recent):
            # A counter has no step yet.
            first = np.where(signals.direction, np.nan, X[:1]) if signals else X[:1]
            self.recent = first.repeat(memory, axis=0)
        rows = np.vstack([self.recent, X])
        self.recent = rows[len(rows) - memory :].copy()
        return lagged(rows, memory)

    def _judge(self, windows: Floats) -> tuple[Floats, Ints, Ints, Ints]:
        """The statistic, the period, the suspect and the columns to blame."""
        limit, smoothing = self.baseline.limit, self.baseline.smoothing
        period, distance, residual, ratios = _nearest_on_all_cores(self.baselines, windows)
        levels, self.level = self._smoothed(distance, self.level, self.baseline.usual, limit)
        lasting, self.ratios = self._smoothed(ratios, self.ratios, 0, 1)
        statistic, blamed = alarm_statistic(levels, lasting, limit), np.full((len(windows), MOST_BLAMED), -1)

        # A sensor that is past its own limit is to blame, unless the row itself shows another to be.
        over_limit = lasting.max(axis=1) > 1
        blamed[over_limit, 0] = self.baseline.envelope.column[lasting[over_limit].argmax(axis=1)]
        plain = (statistic > limit) & ((distance > limit) | (over_limit & (smoothing == 1)))
        for k in np.unique(period[plain]).tolist():
            own = plain & (period == k)
            blamed[own] = blame(self.baselines[k], windows[own], residual[own])
        size = np.abs(residual)
        suspect = np.where(size.max(axis=1) > SUSPECT, self.baseline.envelope.column[size.argmax(axis=1)], -1)
        return statistic, period, suspect, blamed

    def _smoothed(self, values: Floats, start: Floats, usual: float, limit: float) -> tuple[Floats, Floats]:
        """The moving average, and what is remembered of it.

        A row is remembered as no more than would just raise an alarm, so that a spike does not keep one up.
        """
        if (weight := self.baseline.smoothing) == 1:
            return values, start
        kept = values if self.baseline.is_version_1 else np.minimum(values, usual + (limit - usual) / weight)
        memory = smoothed(kept, weight, start)
        return memory + weight * (values - kept), memory[-1].copy()

    def push_window(self, X: Floats, period: Ints) -> list[SensorAlarm]:
        """The loading alarms that stand at the end of each window that these rows complete."""
        limits, alarms, X = self.baseline.loadings, [], X[:, : len(self.components.mean)]
        while limits and len(X):
            part, X = np.split(X, [limits.window - self.rows % limits.window])
            own, period = np.split(period, [len(part)])
            self.window.append(part)
            self.window_periods += np.bincount(own, minlength=len(self.baselines))
            self.rows += len(part)
            if self.rows % limits.window == 0:
                alarms += self._close_window(limits.window)
        return alarms

    def _close_window(self, length: int) -> list[SensorAlarm]:
        limits = self.baselines[int(self.window_periods.argmax())].loadings
        low = participation(np.vstack(self.window)) < (limits.lower if limits else 0)
        self.window, self.low_windows = [], np.where(low, self.low_windows + 1, 0)
        self.window_periods[:] = 0
        return [
            SensorAlarm(j, self.rows - run * length, self.rows - 1, run == WINDOWS_IN_A_ROW)
            for j, run in enumerate(self.low_windows.tolist())
            if run >= WINDOWS_IN_A_ROW
        ]


def statistics_of(source: Chunked, model: Saved, constants: Sequence[int] | Ints = ()) -> RowStatistics:
    """Of every row. The `source` has the columns that a `Follower` takes."""
    return merge(statistics for _, statistics in Follower(model, constants).through(source))


def _joined(blamed: Ints, moved: Bools, first: int) -> Ints:
    """The blamed columns, then the constants that moved, which are numbered from `first`."""
    both = np.hstack([blamed, np.where(moved, first + np.arange(moved.shape[1]), -1)])
    return np.take_along_axis(both, np.argsort(both < 0, axis=1, kind="stable")[:, :MOST_BLAMED], axis=1)


def _nearest_on_all_cores(baselines: Sequence[Baseline], windows: Floats) -> tuple[np.ndarray, ...]:
    if windows.size < LEAST_SHARED_CELLS:
        return _nearest(baselines, windows)
    found = ordered_map(partial(_nearest, baselines), np.array_split(windows, min(cores(), len(windows))))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _nearest(baselines: Sequence[Baseline], windows: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    """Each row's period, and its distance, residuals and ratios there."""
    limit, period = baselines[0].limit, np.zeros(len(windows), int)
    distance, residual = baselines[0].envelope.measure(windows)
    ratios = baselines[0].sensor_ratios(residual)
    for k, baseline in enumerate(baselines[1:], 1):
        own, own_residual = baseline.envelope.measure(windows)
        own, own_ratios = own * limit / baseline.limit, baseline.sensor_ratios(own_residual)
        nearer = alarm_statistic(own, own_ratios, limit) < alarm_statistic(distance, ratios, limit)
        period[nearer], distance[nearer] = k, own[nearer]
        residual[nearer], ratios[nearer] = own_residual[nearer], own_ratios[nearer]
    return period, distance, residual, ratios
