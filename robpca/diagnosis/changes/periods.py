"""The two periods: which rows and columns they are, and their readings with the bad ones set aside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from robpca.diagnosis.subject import LEAST_ROWS
from robpca.errors import InputError
from robpca.execution.sampling import LEAST_SAMPLE_ROWS, SAMPLE_CELLS, sample_rows, stretches
from robpca.execution.timeline import HOLE, Timeline
from robpca.io.rows.time_options import moment_of
from robpca.io.table import Table
from robpca.models.kinds import Kinds, infer_kinds
from robpca.models.normal.fit import fit_normal
from robpca.models.normal.modes import OUTLYING
from robpca.models.normal.steps import LONGEST_RUN, shows_order
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, quantiles, varies
from robpca.wording import count

MOST_ROWS, STRETCHES = 20_000, 500  # that are looked at in a long period
LEAST_STRETCH = 20  # rows: time must have neighbours to judge by
TAIL = 0.005  # share of the readings at each end that a column's range leaves out
CROWDED = 1 / 3  # share of bad cells among their neighbours, above which they are a change and no spikes
UPSET = 0.5  # share of the columns that a shutdown takes out of their range


@dataclass(frozen=True)
class Period:
    table: Table
    rows: Ints  # of the table, oldest first

    @classmethod
    def whole(cls, table: Table) -> Period:
        rows = np.arange(table.rows)
        if table.clock and (direction := Timeline.of(table.rows, table.clock.seconds).direction) != 1:
            rows = rows[::-1] if direction else np.argsort(table.clock.seconds, kind="stable")
        return cls(table, rows)

    @property
    def seconds(self) -> Floats | None:
        return self.table.clock.seconds[self.rows] if self.table.clock else None

    @property
    def step(self) -> float:
        """The usual time from row to row; NaN with no clock."""
        steps = np.zeros(0) if (seconds := self.seconds) is None else np.diff(seconds)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else np.nan

    def leads_into(self, later: Period) -> bool:
        """Whether the `later` one is known to begin where this one ends."""
        if (earlier := self.seconds) is None or (seconds := later.seconds) is None:
            return bool(later.rows[0] == self.rows[-1] + 1)
        return bool(0 < seconds[0] - earlier[-1] <= HOLE * self.step)

    def take(self, places: Ints) -> Floats:
        """`places` count from the period's oldest row."""
        rows = self.rows[places]
        order = np.argsort(rows)
        return self.table.take(rows[order])[np.argsort(order)]

    def split(self, at: Any) -> tuple[Period, Period]:
        """`at` is the first moment of the second part, or its first row where the table has no time."""
        clock, numbers = self.table.clock, self.table.numbers(self.rows)
        first, last = str(numbers.min()), str(numbers.max())
        if clock is None:
            later = numbers >= _row_number(at)
        else:
            seconds = pd.Series(self.seconds).ffill().bfill().to_numpy()
            later = seconds >= moment_of(at, clock, "--at")[0]
            first, last = clock.stamps(np.array([np.nanargmin(clock.seconds), np.nanargmax(clock.seconds)]))
        if min(later.sum(), (~later).sum()) < LEAST_ROWS:
            raise InputError(
                f"--at {at} leaves {count((~later).sum(), 'row')} before it and {later.sum():,} from it on, "
                f"and each side needs {LEAST_ROWS}. Give a value between {first} and {last}.",
                self.table.name,
            )
        return replace(self, rows=self.rows[~later]), replace(self, rows=self.rows[later])


def _row_number(at: Any) -> float:
    try:
        return float(at)
    except (TypeError, ValueError):
        raise InputError(
            f"--at is {str(at)!r}. Give a row number, since the table has no time column."
        ) from None


@dataclass(frozen=True)
class Readings:
    """A period's rows, or stretches spread over a long one, judged by the period's own model of normal.

    The other period's model would take a change for bad cells.
    """

    period: Period
    places: Ints  # in the period
    follows: Bools  # which come straight after the one before
    values: Floats  # NaN for gaps and bad cells
    repaired: Floats
    outlying: Bools
    bad_cells: int
    kinds: Kinds
    in_order: bool

    @classmethod
    def of(cls, period: Period, tags: Sequence[Tag], seed: int) -> Readings:
        rows = len(period.rows)
        size = min(MOST_ROWS, max(SAMPLE_CELLS // len(tags), LEAST_SAMPLE_ROWS))
        places = stretches(rows, size, seed, min(STRETCHES, size // LEAST_STRETCH))
        values, follows = period.take(places), Timeline.of(rows, period.seconds).follows(places)
        in_order = period.table.clock is not None or shows_order(values, follows)
        kinds = infer_kinds(values, follows if in_order else None, tags)
        repaired, bad, outlying = values.copy(), np.zeros(values.shape, bool), np.zeros(len(values), bool)
        some = sample_rows(len(places), len(tags), seed)
        if len(live := np.flatnonzero(varies(*extremes(values[some])))):
            X, joined = values.take(live, axis=1), follows[some] & (np.diff(some, prepend=-2) == 1)
            judged = fit_normal(X[some], joined, [tags[j] for j in live.tolist()], seed)[0].inspect(
                X, follows
            )
            flags = np.zeros(X.shape)
            flags.put(judged.bad.at, 1.0)
            flags *= uniform_filter1d(flags, 2 * LONGEST_RUN + 1, axis=0) <= CROWDED
            repaired[:, live], bad[:, live], outlying = judged.repaired, flags, judged.mode == OUTLYING
        bad.put(kinds.out_of_range(values), True)
        values[bad] = np.nan
        return cls(period, places, follows, values, repaired, outlying, int(bad.sum()), kinds, in_order)

    @property
    def rows(self) -> Ints:
        """Of the table."""
        return self.period.rows[self.places]


def upsets(before: Readings, after: Readings) -> tuple[Bools, Bools]:
    """The rows of each in a shutdown or the like that has passed. One cause would change every column."""
    low, high = quantiles(np.vstack([own.values[~own.outlying] for own in (before, after)]), [TAIL, 1 - TAIL])
    earlier, later = (
        own.outlying & (((own.values < low) | (own.values > high)).mean(axis=1) >= UPSET)
        for own in (before, after)
    )
    lasting = np.logical_and.accumulate(after.outlying[::-1])[::-1] & after.in_order
    return earlier, later & ~(lasting & (lasting.sum() > LONGEST_RUN))
