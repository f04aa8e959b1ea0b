"""Which columns say when a row was measured."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.formats.grid import Grid
from robpca.io.values.numbers import matches, parse_numbers
from robpca.io.values.times import holds_clocks, holds_dates, numeric_spelling
from robpca.numerics.arrays import Floats

TIME_NAME = (
    r"^time|(time|date|stamp)(?-i:(?![a-z]))|zeit|datum|epoch|elapsed|\b(fecha|hora|tiempo|temps|seconds)\b"
    r"|时间|日期|^t ?[(\[_]m?s[)\]]?$"
)
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
LEAST_SPARE_ROWS = 10  # in fewer, a measurement may rise steadily by chance


class TimeColumns:
    """The columns of a sample that hold dates, times of day, or a number that counts time."""

    def __init__(self, grid: Grid, sample: pa.Table, wordy: dict[int, pa.Array], free: Sequence[int]) -> None:
        """`wordy` has the filled cells of the text columns. Only `free` columns can count time."""
        names = grid.names
        self.wordy = wordy
        self.by_name = {names[i].lower(): i for i in free}
        self.named = {i for i in free if re.search(TIME_NAME, names[i], re.IGNORECASE)}
        self.dates = [i for i, text in wordy.items() if holds_dates(text)]
        self.clocks = [i for i, text in wordy.items() if holds_clocks(text)]
        axes = {i for i in grid.layout.index if pa.types.is_floating(sample[i].type)}.intersection(free)
        self.counts: dict[int, Floats] = {}
        for i in sorted((self.named | axes).difference(wordy)):
            values = parse_numbers(sample[i].cast(pa.string()).combine_chunks(), grid.layout.decimals[i])
            if _runs_like_time(values := values[np.isfinite(values)]):
                self.counts[i] = values

    def __contains__(self, column: int) -> bool:
        counts = len(self.counts.get(column, ())) >= LEAST_SPARE_ROWS
        return counts or column in self.dates or column in self.clocks

    def best(self) -> list[int]:
        """The columns that together make the time axis, if any do."""
        if self.dates:
            date = min(self.dates, key=self._rank_of_date)
            return [date] if _has_time_of_day(self.wordy[date]) else [date, *self._clock_beside(date)]
        if len(parts := self._date_parts()) >= 3:
            return parts
        for date, values in self.counts.items():
            if numeric_spelling(values).format == "%Y%m%d":
                return [date, *self._clock_beside(date)]
        return (self.clocks or list(self.counts))[:1]

    def _rank_of_date(self, column: int) -> tuple[bool, int]:
        return column not in self.named, -pc.count_distinct(self.wordy[column]).as_py()

    def _clock_beside(self, date: int) -> list[int]:
        clocks = (i for i in self.clocks if i != date)
        return sorted(clocks, key=lambda i: (i not in self.named, abs(i - date), i < date))[:1]

    def _date_parts(self) -> list[int]:
        return [self.by_name[part] for part in takewhile(self.by_name.__contains__, DATE_PARTS)]


def _has_time_of_day(text: pa.Array) -> bool:
    return bool((matches(text, r"\d:\d") & ~matches(text, r"[ T](0?0:00(:00)?|12:00(:00)? ?am)$")).any())


def _runs_like_time(values: Floats) -> bool:
    """Whether the values move one way. Only dates may stand still: a set point does that too."""
    if len(values) < 3:
        return False
    steps = np.diff(values)
    if numeric_spelling(values).dated and steps.any():
        steps = steps[steps != 0]
    return bool(max((steps > 0).mean(), (steps < 0).mean()) > 0.9)
