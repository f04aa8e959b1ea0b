"""Which columns say when a row was measured."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.columns.date_parts import fraction_beside, named_parts, unnamed_parts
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
        self.unnamed = not any(grid.layout.names) and len(free) == len(names)
        self.named = {i for i in free if re.search(TIME_NAME, names[i], re.IGNORECASE)}
        self.dates = [i for i, text in wordy.items() if holds_dates(text)]
        self.clocks = [i for i, text in wordy.items() if holds_clocks(text)]
        axes = {i for i in grid.layout.index if pa.types.is_floating(sample[i].type)}.intersection(free)
        self.counts: dict[int, Floats] = {}
        for i in sorted((self.named | axes).difference(wordy)):
            if _runs_like_time(values := self._numbers(i)):
                self.counts[i] = values
        parts = named_parts(self.names, self._numbers)
        self.parts = parts if len(parts) > 1 else {}

    def __contains__(self, column: int) -> bool:
        counts = len(self.counts.get(column, ())) >= LEAST_SPARE_ROWS
        return counts or column in (*self.dates, *self.clocks, *self.parts.values())

    def best(self) -> tuple[list[int], tuple[str, ...]]:
        """The columns that together make the time axis, if any do, and which part of it each one is."""
        packed = (i for i, values in self.counts.items() if numeric_spelling(values).format == "%Y%m%d")
        date = min(self.dates, key=self._rank_of_date) if self.dates else next(packed, None)
        if date is not None:
            timed = date in self.wordy and _has_time_of_day(respelt(self.wordy[date]))
            parts = dict(
                zip(("date", "clock"), [date, *([] if timed else self._clock_beside(date))], strict=False)
            )
            if not timed and len(parts) == 1:
                parts = named_parts(self.names, self._numbers, date)
            else:
                parts |= fraction_beside(max(parts.values()), self.names, self._numbers)
            return list(parts.values()), () if set(parts) <= {"date", "clock"} else tuple(parts)
        parts = dict(self.parts)
        if self.unnamed:
            parts = unnamed_parts(len(self.names), self._numbers)
        dated = [
            i
            for i, values in self.counts.items()
            if numeric_spelling(values).dated and i not in parts.values()
        ]
        if not parts or (dated and not {"day", "day of year"} & set(parts)):
            return (self.clocks or list(self.counts))[:1], ()
        if not {"hour", "hhmm"} & set(parts) and (clock := self._clock_beside(max(parts.values()))):
            parts["clock"] = clock[0]
        return list(parts.values()), tuple(parts)

    def _numbers(self, column: int) -> Floats:
        values = parse_numbers(spelt(self.sample[column].combine_chunks()), self.decimals[column])
        return values[np.isfinite(values)]

    def _rank_of_date(self, column: int) -> tuple[bool, int]:
        return column not in self.named, -pc.count_distinct(self.wordy[column]).as_py()

    def _clock_beside(self, date: int) -> list[int]:
        clocks = (i for i in self.clocks if i != date)
        return sorted(clocks, key=lambda i: (i not in self.named, abs(i - date), i < date))[:1]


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
