"""Holds that one failure explains: a logger that froze, or the other channels of a dead instrument."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.faults.events import Event
from robpca.faults.habits import is_dead, mean_run
from robpca.faults.history import History
from robpca.faults.holds import HABIT_RUNS, REST_MARGIN
from robpca.faults.instruments import TOGETHER
from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.runs import Runs
from robpca.numerics.spans import lengths, spans_of

WHOLE_LOGGER, LOGGER_COLUMNS = 0.9, 3  # share of the columns, of at least so many
NEAR_MISSES = 4  # rows that repeat by chance, at most, for each in which one column moves


def frozen_logger(frozen: Runs, measured: Bools, history: History) -> Iterator[Event]:
    """Where every column repeats itself at once, far longer than whole rows do by chance, none rests.

    A plant that is off shows the same values each time, and a frozen logger new ones.
    """
    most = WHOLE_LOGGER * measured.sum()
    if measured.sum() < LOGGER_COLUMNS or len(frozen.column) < most:
        return
    starts, stops = (np.bincount(rows, minlength=history.length) for rows in (frozen.first, frozen.last))
    spans = spans_of(np.flatnonzero(np.cumsum(starts - stops) >= most)) + np.array([0, 1])
    if not len(spans):
        return
    # Where rows repeat by chance, many miss it by one column. Quiet times come in runs, hence the square.
    moved = np.count_nonzero(np.diff(history.Z[:, measured], axis=0), axis=1)
    by_chance = min((moved == 0).sum(), NEAR_MISSES * (moved == 1).sum())
    spans = spans[is_dead(lengths(spans), mean_run(len(moved), by_chance) ** 2)].tolist()
    parts = [_throughout(frozen, first, last, history) for first, last in spans]
    values = [np.sort(part.value).tobytes() for part in parts]
    for (first, last), part, own in zip(spans, parts, values, strict=True):
        # A column that rests for far longer would have repeated itself anyway.
        resting = (part.count > REST_MARGIN * (last - first + 1)).sum()
        together = len(part.count) - resting >= WHOLE_LOGGER * (measured.sum() - resting)
        if together and values.count(own) < HABIT_RUNS:
            for j, value in zip(part.column.tolist(), part.value.tolist(), strict=True):
                yield Event("stuck", j, first, last, value, "frozen")


def _throughout(frozen: Runs, first: int, last: int, history: History) -> Runs:
    """The holds that have all their column's readings in these rows. It may be blank in some."""
    runs, part = frozen.where((frozen.first < last) & (frozen.last > first)), history.between(first, last)
    rows = history.rows[part, None]
    outside = history.observed[part][:, runs.column] & ((rows < runs.first) | (rows > runs.last))
    whole = (runs.first <= first) & (runs.last >= last)
    return runs.where(whole | (~outside.any(axis=0) & (len(rows) > last - first)))


def with_their_instrument(frozen: Runs, dead: list[Event], instrument: Ints) -> Bools:
    """The deviation of a dead vane is dead too, though 0 is where it rests in a calm."""
    along = np.zeros(len(frozen.column), bool)
    for event in (event for event in dead if event.certain):
        shared = np.minimum(frozen.last, event.last) - np.maximum(frozen.first, event.first) + 1
        longer = np.maximum(frozen.last - frozen.first + 1, event.rows)
        along |= (instrument[frozen.column] == instrument[event.column]) & (shared >= TOGETHER * longer)
    return along
