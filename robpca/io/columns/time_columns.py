"""Which columns say when a row was measured."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.durations import DAY, HOUR, MINUTE, WEEK
from robpca.io.columns.date_parts import DAYS, TIMES_OF_DAY, fraction_of_second, named_parts, unnamed_parts
from robpca.io.columns.name_hints import may_count_time
from robpca.io.formats.grid import Grid
from robpca.io.values.cells import spelt
from robpca.io.values.numbers import matches, parse_numbers
from robpca.io.values.stamps import TIME_NAME, holds_clocks, holds_dates, holds_minutes, respelt
from robpca.io.values.times import numeric_spelling, periods_in
from robpca.numerics.arrays import Floats

LEAST_ROWS = 10  # in fewer, a measurement may rise steadily by chance
MOST = 0.9  # share of the rows or steps: a clock may be blank, be set back, or start again
FIRST_COLUMNS = 20  # a time under a vague name comes early, and a wide table is spared the search
UNITS = np.array([1e-9, 1e-6, 1e-3, 1e-2, 0.1, 1, MINUTE, HOUR, DAY, WEEK, 365.25 * DAY])  # in seconds
UNIT_SLACK = 0.1  # months differ so much


class TimeColumns:
    """The columns of a sample that hold dates, times of day, or a number that counts time."""

    def __init__(self, grid: Grid, sample: pa.Table, wordy: dict[int, pa.Array], free: Sequence[int]) -> None:
        """`wordy` has the filled cells of the text columns. Only `free` columns can count time."""
        names = grid.names
        self.wordy, self.sample, self.decimals = wordy, sample, grid.layout.decimals
        self.names = {i: grid.layout.names[i] for i in free}
        self.named = set(np.flatnonzero(matches(pa.array(names), TIME_NAME)).tolist()).intersection(free)
        self.dates = [i for i, text in wordy.items() if holds_dates(text)]
        self.clocks = [i for i, text in wordy.items() if holds_clocks(text)]
        axes = {i for i in grid.layout.index if pa.types.is_floating(sample[i].type)}.intersection(free)
        counting = [*sorted(self.named | axes), *filter(self._may_count, free[:FIRST_COLUMNS])]
        numbers = {i: self._numbers(i) for i in counting if i not in wordy}
        self.counts = {i: values for i, values in numbers.items() if _runs_like_time(values)}
        unnamed = not any(grid.layout.names) and len(free) == len(names)
        self.parts = (
            unnamed_parts(len(names), self._numbers) if unnamed else named_parts(self.names, self._numbers)
        )

    def spare(self, seconds: Floats | None) -> set[int]:
        """The columns that hold times. Beside the `seconds` of dates, a number must keep pace with them."""
        counts = (i for i, own in self.counts.items() if len(own) >= LEAST_ROWS and _keeps_pace(own, seconds))
        return {*counts, *self.dates, *self.clocks, *self.parts.values()}

    def best(self) -> tuple[list[int], tuple[str, ...]]:
        """The columns that together make the time axis, if any do, and which part of it each one is."""
        packed = (i for i, values in self.counts.items() if _are_days(values))
        date = min(self.dates, key=self._rank_of_date) if self.dates else next(packed, None)
        parts = self._undated_parts() if date is None else self._parts_with(date)
        if not parts and not self.clocks and self.counts:
            parts = {"date": (count := next(iter(self.counts)))}
            if numeric_spelling(self.counts[count]).dated:
                parts |= fraction_of_second(count, self.names, self._numbers)
        if not parts:
            return (self.clocks or [i for i, text in self.wordy.items() if holds_minutes(text)])[:1], ()
        return list(parts.values()), () if set(parts) <= {"date", "clock"} else tuple(parts)

    def _may_count(self, column: int) -> bool:
        """A vague name, such as t or ts; none, over Unix time in the first column; or any, over 03.1990."""
        name = self.names[column]
        if column not in self.wordy and periods_in(self._numbers(column)):
            return True
        if (
            not (may_count_time(name) if name else column == 0)
            or len(own := self._numbers(column)) < LEAST_ROWS
        ):
            return False
        return bool(name) or "Unix" in numeric_spelling(own).note

    def _parts_with(self, date: int) -> dict[str, int]:
        parts, text = {"date": date}, self.wordy.get(date)
        if text is None or not _has_time_of_day(respelt(text)):
            parts |= self._clock_beside(date)
            if "clock" not in parts:
                finer = named_parts(self.names, self._numbers, date)
                repeats = pc.count_distinct(self.sample[date]).as_py() < len(self.sample)
                # Beside one row a day, a small number under the name Time is a duration.
                has_hours = "hhmm" in finer and self._numbers(finer["hhmm"]).max() >= 100
                return finer if repeats or has_hours else parts
            if text is not None and 2 * len(text) <= len(self.wordy[parts["clock"]]):
                return {"clock": parts["clock"]}  # the date stands only on each day's first row
        return parts | fraction_of_second(max(parts.values()), self.names, self._numbers)

    def _undated_parts(self) -> dict[str, int]:
        """For a table with no column of dates as text. One of numbers is better than parts with no day."""
        counts = (values for i, values in self.counts.items() if i not in self.parts.values())
        if not self.parts or (
            DAYS.isdisjoint(self.parts) and any(numeric_spelling(own).dated for own in counts)
        ):
            return {}
        timed = not TIMES_OF_DAY.isdisjoint(self.parts)
        return self.parts if timed else self.parts | self._clock_beside(max(self.parts.values()))

    def _numbers(self, column: int) -> Floats:
        values = parse_numbers(spelt(self.sample[column].combine_chunks()), self.decimals[column])
        return values[np.isfinite(values)]

    def _rank_of_date(self, column: int) -> tuple[bool, bool, int]:
        """A date that most rows have is better than one that a few have, such as that of an analysis."""
        text, fullest = self.wordy[column], max(len(self.wordy[i]) for i in self.dates)
        return len(text) < MOST * fullest, column not in self.named, -pc.count_distinct(text).as_py()

    def _clock_beside(self, date: int) -> dict[str, int]:
        clocks = sorted(
            set(self.clocks) - {date}, key=lambda i: (i not in self.named, abs(i - date), i < date)
        )
        return {"clock": clocks[0]} if clocks else {}


def _has_time_of_day(text: pa.Array) -> bool:
    return bool((matches(text, r"\d:\d") & ~matches(text, r"[ T](0?0:00(:00)?|12:00(:00)? ?am)$")).any())


def _are_days(values: Floats) -> bool:
    spelling = numeric_spelling(values)
    return spelling.format == "%Y%m%d" or (spelling.scale == DAY and not (values % 1).any())


def _runs_like_time(values: Floats) -> bool:
    """Whether the values move one way. Only dates may stand still: a set point does that too."""
    if len(values) < 3:
        return False
    if periods_in(values):
        return True
    steps = np.diff(values)
    if numeric_spelling(values).dated and steps.any():
        steps = steps[steps != 0]
    return bool(max((steps > 0).mean(), (steps < 0).mean()) > MOST)


def _keeps_pace(values: Floats, seconds: Floats | None) -> bool:
    """Whether it moves as the stamps do, in some unit. A residence time or the equation of time does not."""
    if seconds is None or numeric_spelling(values).dated:
        return True
    steps = np.diff(np.unique(seconds[np.isfinite(seconds)]))
    if len(steps) + 1 < MOST * len(seconds):  # stamps that repeat are too coarse to tell
        return True
    unit = np.median(steps) / np.median(np.abs(np.diff(values)))
    return bool((np.abs(unit / UNITS - 1) < UNIT_SLACK).any())
