"""Which columns say when a row was measured."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.columns.date_parts import DAYS, fraction_beside, named_parts, unnamed_parts
from robpca.io.formats.grid import Grid
from robpca.io.values.cells import spelt
from robpca.io.values.numbers import matches, parse_numbers
from robpca.io.values.stamps import TIME_NAME, holds_clocks, holds_dates, respelt
from robpca.io.values.times import numeric_spelling
from robpca.numerics.arrays import Floats

LEAST_SPARE_ROWS = 10  # in fewer, a measurement may rise steadily by chance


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
        self.counts: dict[int, Floats] = {}
        for i in sorted((self.named | axes).difference(wordy)):
            if _runs_like_time(values := self._numbers(i)):
                self.counts[i] = values
        unnamed = not any(grid.layout.names) and len(free) == len(names)
        self.parts = (
            unnamed_parts(len(names), self._numbers) if unnamed else named_parts(self.names, self._numbers)
        )

    def __contains__(self, column: int) -> bool:
        counts = len(self.counts.get(column, ())) >= LEAST_SPARE_ROWS
        return counts or column in (*self.dates, *self.clocks, *self.parts.values())

    def best(self) -> tuple[list[int], tuple[str, ...]]:
        """The columns that together make the time axis, if any do, and which part of it each one is."""
        packed = (i for i, values in self.counts.items() if numeric_spelling(values).format == "%Y%m%d")
        date = min(self.dates, key=self._rank_of_date) if self.dates else next(packed, None)
        parts = self._undated_parts() if date is None else self._parts_with(date)
        if not parts:
            return (self.clocks or list(self.counts))[:1], ()
        return list(parts.values()), () if set(parts) <= {"date", "clock"} else tuple(parts)

    def _parts_with(self, date: int) -> dict[str, int]:
        parts = {"date": date}
        if not (date in self.wordy and _has_time_of_day(respelt(self.wordy[date]))):
            parts |= self._clock_beside(date)
            if (
                "clock" in parts
                and date in self.wordy
                and 2 * len(self.wordy[date]) <= len(self.wordy[parts["clock"]])
            ):
                return {"clock": parts["clock"]}  # the date stands only on each day's first row
            if "clock" not in parts:
                finer = named_parts(self.names, self._numbers, date)
                repeats = pc.count_distinct(self.sample[date]).as_py() < len(self.sample)
                # Beside one row a day, a small number under the name Time is a duration.
                return (
                    finer
                    if repeats or ("hhmm" in finer and self._numbers(finer["hhmm"]).max() >= 100)
                    else parts
                )
        return parts | fraction_beside(max(parts.values()), self.names, self._numbers)

    def _undated_parts(self) -> dict[str, int]:
        """For a table with no column of dates as text. One of numbers is better than parts with no day."""
        counts = (values for i, values in self.counts.items() if i not in self.parts.values())
        if not self.parts or (
            DAYS.isdisjoint(self.parts) and any(numeric_spelling(own).dated for own in counts)
        ):
            return {}
        timed = "hour" in self.parts or "hhmm" in self.parts
        return self.parts if timed else self.parts | self._clock_beside(max(self.parts.values()))

    def _numbers(self, column: int) -> Floats:
        values = parse_numbers(spelt(self.sample[column].combine_chunks()), self.decimals[column])
        return values[np.isfinite(values)]

    def _rank_of_date(self, column: int) -> tuple[bool, int]:
        return column not in self.named, -pc.count_distinct(self.wordy[column]).as_py()

    def _clock_beside(self, date: int) -> dict[str, int]:
        clocks = [i for i in self.clocks if i != date]
        return (
            {"clock": min(clocks, key=lambda i: (i not in self.named, abs(i - date), i < date))}
            if clocks
            else {}
        )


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
