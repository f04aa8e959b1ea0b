"""A whole table under a monitor, with its episodes named."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

import numpy as np
import pandas as pd

from robpca.documents import document
from robpca.execution.chunks import Chunked, merge, rows_per_chunk
from robpca.execution.runtime import report
from robpca.io.table import Table
from robpca.models.projection import Projection
from robpca.models.saved import Saved, live_columns, watch_of
from robpca.models.tables import matched
from robpca.models.watch import Watch
from robpca.monitoring.stream import Episode, Follower, Readings, SensorAlarm, episodes_of
from robpca.numerics.arrays import Ints, blocks

MOST_EPISODES = 1000


@dataclass(frozen=True)
class Alarm:
    """An episode of alarms, or a sensor alarm. Rows count from 1."""

    rows: tuple[int, int]
    start: str  # time stamp or label; empty if there is none
    end: str
    columns: tuple[str, ...]  # to blame, worst first
    alarms: int | None = None
    peak: float | None = None  # times the limit

    @property
    def span(self) -> str:
        return "-".join(map(str, dict.fromkeys(self.rows)))

    @property
    def when(self) -> str:
        return " to ".join(dict.fromkeys((self.start, self.end)))


@dataclass(frozen=True, repr=False)
class Monitoring:
    columns: tuple[str, ...]  # the monitored ones
    watch: Watch
    readings: Readings
    episodes: tuple[Alarm, ...]
    sensor_alarms: tuple[Alarm, ...]
    table: Table | None = None

    def __repr__(self) -> str:
        return f"<Monitoring: {self.readings.alarm.sum()} alarms in {len(self.episodes)} episodes>"

    @property
    def usual(self) -> bool:
        """No more alarms than a healthy stretch of this length gives, and no sensor alarm."""
        alarm = self.readings.alarm
        return bool(alarm.sum() <= self.watch.allowed_alarms(len(alarm)) and not self.sensor_alarms)

    def longest(self, most: int) -> list[Alarm]:
        """The episodes with most alarms, in time order."""
        longest = nlargest(most, self.episodes, key=lambda episode: episode.alarms or 0)
        return sorted(longest, key=lambda episode: episode.rows)

    def to_frame(self, rows: Ints | None = None) -> pd.DataFrame:
        """The statistic, T², Q, the alarm and the first column to blame, for these rows or all."""
        readings = self.readings
        rows = np.arange(len(readings.alarm)) if rows is None else rows
        frame = self.table.row_frame(rows) if self.table else pd.DataFrame({"row": rows + 1})
        numbers = {name: getattr(readings, name)[rows] for name in ("statistic", "t2", "q", "alarm")}
        return frame.assign(**numbers, blamed=np.array([*self.columns, ""], object)[readings.blamed[rows, 0]])

    def to_dict(self) -> dict[str, Any]:
        watch, alarm = self.watch, self.readings.alarm
        return document(
            table=self.table.summary() if self.table else None,
            monitor={
                "rows": len(alarm),
                "unscored_rows": int(np.isnan(self.readings.statistic).sum()),
                "alarms": int(alarm.sum()),
                **{
                    name: getattr(watch, name)
                    for name in ("alpha", "lags", "smoothing", "limit", "t2_limit", "q_limit")
                },
                "episode_count": len(self.episodes),
                "episodes": self.longest(MOST_EPISODES),
                "sensor_alarms": self.sensor_alarms,
            },
        )


def monitor_rows(source: Chunked, watch: Watch, projection: Projection, columns: Sequence[str]) -> Monitoring:
    """`source` has the live columns, which `columns` names."""
    follower = Follower(watch, projection)
    sensors: dict[tuple[int, int], SensorAlarm] = {}

    def readings() -> Iterator[Readings]:
        for part in blocks(source.rows, 1, rows_per_chunk(len(columns))):
            X = source.take(np.arange(part.start, part.stop))
            sensors.update({(alarm.column, alarm.first): alarm for alarm in follower.push_window(X)})
            report("Monitoring", part.stop, source.rows)
            yield follower.push(X)

    merged, table = merge(readings()), source if isinstance(source, Table) else None
    episodes, lost = episodes_of(merged, watch.limit), list(sensors.values())
    return Monitoring(
        tuple(columns),
        watch,
        merged,
        tuple(
            Alarm(*where, tuple(columns[j] for j in episode.columns), episode.alarms, episode.peak)
            for episode, where in zip(episodes, _places(episodes, table), strict=True)
        ),
        tuple(
            Alarm(*where, (columns[alarm.column],))
            for alarm, where in zip(lost, _places(lost, table), strict=True)
        ),
        table,
    )


def monitor_table(table: Table, model: Saved) -> Monitoring:
    return monitor_rows(matched(table, model), watch_of(model), model.projection, live_columns(model))


def _places(
    spans: Sequence[Episode | SensorAlarm], table: Table | None
) -> Iterator[tuple[tuple[int, int], str, str]]:
    """Each span's rows from 1, and the names of its first and last."""
    edges = np.array([[span.first, span.last] for span in spans], np.int64).ravel()
    names = table.row_names(edges) if table else [""] * len(edges)
    return zip(((span.first + 1, span.last + 1) for span in spans), names[::2], names[1::2], strict=True)
