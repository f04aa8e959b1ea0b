"""A whole table under a monitor, with its episodes named."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

import numpy as np
import pandas as pd

from robpca.documents import document
from robpca.execution.chunks import Chunked, merge
from robpca.io.table import Table
from robpca.models.baseline.model import Baseline
from robpca.models.saved.model import Saved, all_columns, live_columns, watched_constants
from robpca.models.saved.tables import matched, positions_in
from robpca.monitoring.blame import expected_of, picked
from robpca.monitoring.episodes import Departure, Episode, episodes_of
from robpca.monitoring.stream import Follower, RowStatistics, SensorAlarm
from robpca.numerics.arrays import Floats, Ints
from robpca.wording import amount

MOST_EPISODES = 1000  # in the JSON, which would else grow with the table


@dataclass(frozen=True)
class Blame:
    """One column of an episode. Its values are those of `row`, in which it is off by its median."""

    column: str
    left: int  # the first row in which it is blamed
    left_at: str
    row: int
    measured: float
    expected: float  # from the columns that are not blamed
    unit: str

    @property
    def values(self) -> tuple[str, str]:
        """With the digits that tell them apart."""
        step = self.measured - self.expected
        measured, expected = (
            amount(value, self.unit, step=step if np.isfinite(step) else None)
            for value in (self.measured, self.expected)
        )
        return measured, expected


@dataclass(frozen=True)
class Alarm:
    """An episode of alarms, or a sensor alarm. Rows count from 1."""

    rows: tuple[int, int]
    start: str  # time stamp or label; empty if there is none
    end: str
    columns: tuple[str, ...]  # to blame, worst first
    alarms: int | None = None
    peak: float | None = None  # times the limit
    blame: tuple[Blame, ...] = ()  # the same columns, in the order in which they left

    @property
    def span(self) -> str:
        return "-".join(map(str, dict.fromkeys(self.rows)))

    @property
    def when(self) -> str:
        return " to ".join(dict.fromkeys((self.start, self.end)))


@dataclass(frozen=True, repr=False)
class Monitoring:
    columns: tuple[str, ...]  # the monitored ones
    baselines: Sequence[Baseline]
    statistics: RowStatistics
    episodes: tuple[Alarm, ...]
    sensor_alarms: tuple[Alarm, ...]
    source: Chunked
    constants: Floats  # (2, c) the ranges of the last columns, which were constant in the baseline

    @property
    def baseline(self) -> Baseline:
        """The first, whose units and limit the statistic has."""
        return self.baselines[0]

    @property
    def table(self) -> Table | None:
        return self.source if isinstance(self.source, Table) else None

    def __repr__(self) -> str:
        return f"<Monitoring: {self.statistics.alarm.sum()} alarms in {len(self.episodes)} episodes>"

    @property
    def usual(self) -> bool:
        """No more alarms than a healthy stretch of this length gives, and no sensor alarm."""
        alarm = self.statistics.alarm
        return bool(alarm.sum() <= self.baseline.allowed_alarms(len(alarm)) and not self.sensor_alarms)

    def longest(self, most: int) -> list[Alarm]:
        """The episodes with most alarms, in time order."""
        longest = nlargest(most, self.episodes, key=lambda episode: episode.alarms or 0)
        return sorted(longest, key=lambda episode: episode.rows)

    def signals(self, rows: Ints, columns: Sequence[str]) -> tuple[Floats, Floats]:
        """What these columns read in these rows (from 0), and what all the other columns expect of them."""
        own = np.tile([self.columns.index(name) for name in columns], (len(rows), 1))
        taken = [self.source.take(np.maximum(rows - lag, 0)) for lag in range(self.baseline.memory + 1)]
        windows = np.hstack([X[:, : len(self.columns) - self.constants.shape[1]] for X in taken])
        expected = expected_of(self.baselines, windows, self.statistics.period[rows], own, self.constants)
        expected[np.isnan(self.statistics.statistic[rows])] = np.nan
        return picked(taken[0], own), expected

    def to_frame(self, rows: Ints | None = None) -> pd.DataFrame:
        """The statistic, T², Q, the alarm and the first column to blame, for these rows or all."""
        statistics = self.statistics
        rows = np.arange(len(statistics.alarm)) if rows is None else rows
        frame = self.table.row_frame(rows) if self.table else pd.DataFrame({"row": rows + 1})
        numbers = {name: getattr(statistics, name)[rows] for name in ("statistic", "t2", "q", "alarm")}
        blamed = np.array([*self.columns, ""], object)[statistics.blamed[rows, 0]]
        return frame.assign(**numbers, blamed=blamed)

    def to_dict(self) -> dict[str, Any]:
        baseline, alarm = self.baseline, self.statistics.alarm
        return document(
            table=self.table.summary() if self.table else None,
            monitor={
                "rows": len(alarm),
                "unscored_rows": int(np.isnan(self.statistics.statistic).sum()),
                "alarms": int(alarm.sum()),
                **{
                    name: getattr(baseline, name)
                    for name in ("alpha", "lags", "smoothing", "limit", "t2_limit", "q_limit")
                },
                "episode_count": len(self.episodes),
                "episodes": self.longest(MOST_EPISODES),
                "sensor_alarms": self.sensor_alarms,
            },
        )


def monitor_rows(source: Chunked, model: Saved, constants: Ints, columns: Sequence[str]) -> Monitoring:
    """`source` has the live columns and then the `constants`, all of which `columns` names."""
    follower, lost = Follower(model, constants), dict[tuple[int, int], SensorAlarm]()

    def chunks() -> Iterator[RowStatistics]:
        for X, own in follower.through(source):
            lost.update({(alarm.column, alarm.first): alarm for alarm in follower.push_window(X, own.period)})
            yield own

    statistics, table = merge(chunks()), source if isinstance(source, Table) else None
    episodes = tuple(_named(episodes_of(statistics, follower.baseline.limit), columns, table))
    sensors = zip(lost.values(), _places(list(lost.values()), table), strict=True)
    sensor_alarms = tuple(Alarm(*where, (columns[alarm.column],)) for alarm, where in sensors)
    return Monitoring(
        tuple(columns), follower.baselines, statistics, episodes, sensor_alarms, source, follower.constants
    )


def monitor_table(table: Table, model: Saved) -> Monitoring:
    """A constant is watched if the table has it."""
    names, positions = all_columns(model), positions_in(table, model)
    constants = [j for j in watched_constants(model).tolist() if positions[j] is not None]
    columns = [*live_columns(model), *(names[j] for j in constants)]
    return monitor_rows(matched(table, model, constants), model, np.array(constants, int), columns)


def _named(episodes: Sequence[Episode], columns: Sequence[str], table: Table | None) -> Iterator[Alarm]:
    """With the names of their rows and columns."""
    ordered = [sorted(episode.departures, key=lambda departure: departure.first) for episode in episodes]
    times = iter(_names(np.array([d.first for own in ordered for d in own], np.int64), table))
    units = table.units if table else [""] * len(columns)

    def blame(d: Departure) -> Blame:
        left, row = _number(d.first, table), _number(d.typical, table)
        return Blame(columns[d.column], left, next(times), row, d.measured, d.expected, units[d.column])

    for episode, where, own in zip(episodes, _places(episodes, table), ordered, strict=True):
        names = tuple(columns[d.column] for d in episode.departures)
        yield Alarm(*where, names, episode.alarms, episode.peak, tuple(map(blame, own)))


def _number(row: int, table: Table | None) -> int:
    return int(table.numbers(row)) if table else row + 1


def _names(rows: Ints, table: Table | None) -> list[str]:
    return table.row_names(rows) if table else [""] * len(rows)


def _places(
    spans: Sequence[Episode | SensorAlarm], table: Table | None
) -> Iterator[tuple[tuple[int, int], str, str]]:
    """Each span's rows from 1, and the names of its first and last."""
    edges = np.array([[span.first, span.last] for span in spans], np.int64).ravel()
    names = _names(edges, table)
    rows = ((_number(span.first, table), _number(span.last, table)) for span in spans)
    return zip(rows, names[::2], names[1::2], strict=True)
