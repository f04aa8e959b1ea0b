"""Sensors that keep stopping at a limit which they pass freely at other times, as after a change of range."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.faults.events import Event, stuck_events
from robpca.faults.history import History
from robpca.faults.holds import FIXED, HABIT_RUNS, SAME_LEVEL
from robpca.faults.rests import PAST_THE_END
from robpca.numerics.arrays import Floats
from robpca.numerics.levels import most_at_one_value
from robpca.numerics.runs import LEAST_RUN, Runs
from robpca.numerics.spans import within

LIMITS = 3  # of a column's most held values are tried: it may also rest at a floor and at a ceiling
PILED = 5  # times as many readings at the limit as at any value near it: a coarse column has a top digit too


def with_clipping(events: list[Event], holds: Runs, history: History) -> list[Event]:
    """An operator may have set the limit, so it is in doubt unless a hold there is dead by itself."""
    for own in (own for own in _most_held(holds) if _are_clipped(own, history)):
        j, value = int(own.column[0]), float(own.value[0])
        there = {event for event in events if (event.column, event.size) == (j, value)}
        events = [event for event in events if event not in there]
        events += stuck_events(own, "clipped", certain=any(event.certain for event in there))
    return events


def _most_held(holds: Runs) -> Iterator[Runs]:
    """The holds of one column at one value, where they are a habit."""
    for j in np.flatnonzero(np.bincount(holds.column) >= HABIT_RUNS):
        own = holds.where(holds.column == j)
        _, value, visits = np.unique(own.value, return_inverse=True, return_counts=True)
        most = np.argsort(-np.bincount(value, own.count))[:LIMITS]
        yield from (own.where(value == i) for i in most if visits[i] >= HABIT_RUNS)


def _are_clipped(holds: Runs, history: History) -> bool:
    j = holds.column[0]
    read = history.observed[:, j] & ~history.bad[:, j]
    z, rows = history.Z[read, j], history.rows[read]
    held = z[within(rows, np.c_[holds.first, holds.last])]
    period = slice(*np.searchsorted(rows, [holds.first[0], holds.last[-1] + 1]))
    if not len(held) or z[period].min() < held[0] < z[period].max():
        return False
    outward = 1 if held[0] == z[period].max() else -1
    past = outward * (z - held[0])  # how far each reading is beyond the limit
    return _piles_up(past[period]) and _passes_freely(np.delete(past, period))


def _piles_up(past: Floats) -> bool:
    """A column that is switched off leaps to its rest, and has no readings near it."""
    near = past[(past < 0) & (past > -SAME_LEVEL)]
    return len(near) >= LEAST_RUN and int(np.sum(past == 0)) >= PILED * most_at_one_value(near)


def _passes_freely(past: Floats) -> bool:
    """A set point that is higher in another recipe rests there too."""
    beyond = past[past > SAME_LEVEL]
    return len(beyond) >= max(LEAST_RUN, PAST_THE_END * len(past)) and (
        most_at_one_value(beyond) < FIXED * len(beyond)
    )
