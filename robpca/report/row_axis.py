"""A stretch of rows as the x axis of a chart: oldest first, and marked with dates or sample names."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from robpca.diagnosis.places import row_name
from robpca.io.table import Table
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.report.charts import WIDTH, Tick

BINS = WIDTH // 3  # across a chart, so that each is wide enough to see
SEARCHED_ROWS = 4000  # for the turns of the calendar
APART, MARGIN = 0.19, 0.05  # shares of the axis, so that labels fit on a phone: between ticks; at each end
LEAST_TICKS = 3  # with fewer, a smaller unit of the calendar is tried
NAMED_AT = np.array([1, 3, 5]) / 6  # shares of an axis that has names, which are longer than dates
CALENDAR = {  # each unit's format, and the numbers of it between two ticks
    "Y": ("%Y", (1, 2, 5, 10)),
    "M": ("%b %Y", (1, 2, 3, 6)),
    "D": ("%d %b", (1, 2, 3, 5, 7, 14)),
    "h": ("%H:%M", (1, 2, 3, 4, 6, 12)),
    "m": ("%H:%M", (1, 2, 5, 10, 15, 30)),
    "s": ("%H:%M:%S", (1, 2, 5, 10, 15, 30)),
}


@dataclass(frozen=True)
class RowAxis:
    table: Table
    first: int  # counted from 0
    last: int
    direction: int  # -1 if the newest row comes first, and 0 if the rows have no order

    @property
    def rows(self) -> int:
        return self.last - self.first + 1

    @property
    def bins(self) -> int:
        return min(self.rows, BINS)

    def share(self, rows: Ints) -> Floats:
        """Where the middle of each row lies."""
        shares = (rows - self.first + 0.5) / self.rows
        return 1 - shares if self.direction < 0 else shares

    def bin(self, rows: Ints) -> Ints:
        return (self.share(rows) * self.bins).astype(int)

    def covered(self, spans: Ints) -> Bools:
        """The bins that any of these spans touches."""
        spans = spans[(spans[:, 1] >= self.first) & (spans[:, 0] <= self.last)].clip(self.first, self.last)
        left, right = np.sort(self.bin(spans), axis=1).T
        edges = np.bincount(left, minlength=self.bins + 1) - np.bincount(right + 1, minlength=self.bins + 1)
        return edges.cumsum()[:-1] > 0

    def ticks(self) -> list[Tick]:
        return self._dates() or self._names()

    def _dates(self) -> list[Tick]:
        """At the turns of the largest unit of the calendar that turns often enough."""
        if not (clock := self.table.clock) or clock.kind == "number" or not self.direction:
            return []
        rows = np.arange(self.first, self.last + 1, self.rows // SEARCHED_ROWS + 1)[:: self.direction]
        rows = rows[~np.isnan(clock.seconds[rows])]
        times, at = clock.datetimes(rows), self.share(rows)
        for unit, (form, steps) in CALENDAR.items():
            whole = times.astype(f"datetime64[{unit}]")
            turns = np.flatnonzero(whole[1:] > whole[:-1]) + 1
            if len(shown := _spaced(turns, at[turns], whole[turns].astype(int), steps)) >= LEAST_TICKS:
                stamps = pd.DatetimeIndex(whole[shown].astype("datetime64[s]"))
                labels = stamps.strftime(form).tolist()
                # A second line says which day or year, wherever that is news.
                larger = {"Y": "", "M": "", "D": "%Y"}.get(unit, "%d %b" if clock.kind == "date" else "")
                under = stamps.strftime(larger).tolist() if larger else [""] * len(shown)
                return [
                    Tick(float(at[turn]), label if own in ("", before) else f"{label}\n{own}")
                    for turn, label, own, before in zip(shown, labels, under, ["", *under], strict=False)
                ]
        return []

    def _names(self) -> list[Tick]:
        rows = np.unique(self.first + (NAMED_AT * self.rows).astype(int))
        return [
            Tick(at, row_name(self.table, row))
            for at, row in zip(self.share(rows).tolist(), rows, strict=True)
        ]


def _spaced(turns: Ints, at: Floats, numbers: Ints, steps: tuple[int, ...]) -> Ints:
    """Those that leave room for their labels: every so many if the record is even, or else as they come."""
    inside = (at > MARGIN) & (at < 1 - MARGIN)
    for step in steps:
        if (own := inside & (numbers % step == 0)).sum() >= LEAST_TICKS and np.diff(at[own]).min() >= APART:
            return turns[own]
    kept: list[int] = []
    for i in np.flatnonzero(inside).tolist():
        if not kept or at[i] - at[kept[-1]] >= APART:
            kept.append(i)
    return turns[kept]
