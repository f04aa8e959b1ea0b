"""Sensors that leave the others for a stretch, by more than they wander elsewhere.

No stretch is assumed healthy: each is held against a regression on all the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.faults.holds import FLICKER_VALUES
from robpca.faults.instruments import TOGETHER, channels
from robpca.faults.isolation import CERTAIN, LEAST_ROWS, Hypothesis, Isolator
from robpca.faults.regression import RIDGE, WIDEST
from robpca.faults.rests import saturates
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.dials import TURN
from robpca.numerics.gaussian import Gaussian

LEAST_COLUMNS = 3  # of two columns that part, neither can be blamed
ROWS_FOR_COLUMN = 8  # a table that is wider than that allows is searched in groups of neighbouring columns
MOST_FAULTS = 8  # in one group of columns; each takes another search
LATER = 1.25  # the strength that a fault needs if another one hid it
NO_GAIN = 0.01  # a gain under this is a hold
HELD = 0.9  # share of a setting's steps that are 0
MOST_DEAD = 1 / 3  # share of the columns; with more, a row has too few witnesses to judge the rest
LEAP, LEAST_LEAPS = 0.5, 5  # deviations; so many each way show that a column is no total


def find_departures(history: History, stuck: Sequence[Event], direction: int) -> list[Event]:
    dense = history.kinds.are("continuous", "state", "angle")
    events: list[Event] = []
    for part, suspects in chain([(history, dense)], _judged_apart(history)):
        known = [*stuck, *events]
        for group in _groups(np.flatnonzero(dense | suspects), len(part.rows)):
            found = _search(part, group, known, direction) if suspects[group].any() else ()
            events += [e for e in found if suspects[e.column] or (e.rival is not None and suspects[e.rival])]
    return [replace(e, certain=False) if _coincides(e, [*stuck, *events], history) else e for e in events]


def _coincides(event: Event, events: list[Event], history: History) -> bool:
    """Two instruments that go wrong and recover at the same rows more likely saw one event in the plant."""
    return event.code == "offset" and any(
        history.instrument[other.column] != history.instrument[event.column]
        and max(abs(other.first - event.first), abs(other.last - event.last)) <= 1
        for other in events
    )


def _judged_apart(history: History) -> Iterator[tuple[History, Bools]]:
    """Columns that are no witnesses against others, in groups that are read together, with those rows.

    Besides the sampled ones, a signal that rests at a few levels passes for a counter once it drifts.
    Unlike a total that is reset, it leaps both ways.
    """
    readings, waiting = history.observed.sum(axis=0), history.kinds.are("counter")
    steps = np.diff(history.Z[:, waiting], axis=0)
    waiting[waiting] = np.minimum((steps > LEAP).sum(axis=0), (steps < -LEAP).sum(axis=0)) >= LEAST_LEAPS
    waiting = (waiting | history.kinds.are("sampled")) & (readings >= LEAST_ROWS)
    while waiting.any():
        read = history.observed[:, waiting.argmax()]
        together = waiting & (
            history.observed[read].sum(axis=0) >= TOGETHER * np.maximum(readings, read.sum())
        )
        yield history.at(read), together
        waiting = waiting & ~together


def _groups(columns: Ints, rows: int) -> list[Ints]:
    if rows < LEAST_ROWS or len(columns) < LEAST_COLUMNS:
        return []
    return np.array_split(columns, -(-len(columns) // min(WIDEST, rows // ROWS_FOR_COLUMN)))


def _search(history: History, columns: Ints, faults: Sequence[Event], direction: int) -> Iterator[Event]:
    judged = np.flatnonzero(~history.kinds.are("state")[columns])
    if not len(judged):
        return
    several = channels(history.instrument[columns[judged]])
    candidates = [*judged[:, None], *(judged[own] for own in several if len(own) < len(columns))]
    Z, known = history.Z[:, columns], history.observed[:, columns]
    dead = np.zeros(Z.shape, bool)
    for event in faults:
        dead[history.between(event.first, event.last), columns == event.column] = True
    Z, rows = _without(Z, dead)[::direction], history.rows[::direction]
    turn = TURN * history.kinds.are("angle")[columns] / history.spread[columns]
    dead[dead.mean(axis=1) > MOST_DEAD] = True
    known, bad = (known & ~dead)[::direction], history.bad[::direction, columns]
    isolator = Isolator(Z, known, bad, (rows - rows[0]) / (rows[-1] - rows[0]), turn, candidates)
    for found in range(MOST_FAULTS):
        # No mending is perfect, so what comes to light after one must be clearer.
        if (fault := isolator.clearest()) is None or (found and fault.strength < LATER):
            return
        first, last = history.to_the_ends(*sorted(rows[[fault.part.start, fault.part.stop - 1]].tolist()))
        for event in _events(fault, columns, first, last, history.spread):
            if saturates(event, history):  # a prediction goes on past a limit, and a valve cannot
                continue
            if event.code == "gain" and abs(event.size) < NO_GAIN:
                yield _as_dead(event, history)
            elif not _is_held(event, history):
                yield event
        isolator = isolator.mended(fault)


def _events(fault: Hypothesis, columns: Ints, first: int, last: int, spread: Floats) -> Iterator[Event]:
    """One for each channel, in the table's units. One whose signature is of another kind has no size."""
    rival = None if fault.rival is None else int(columns[fault.rival])
    certain = fault.strength > CERTAIN and fault.settled
    for j, own in zip(columns[fault.columns].tolist(), fault.signatures, strict=True):
        size = own.size * (1 if own.code == "gain" else spread[j])
        alike = own.code in (fault.code, fault.signatures[0].code)
        yield Event(
            fault.code, j, first, last, float(size) if alike else np.nan, rival=rival, certain=certain
        )


def _is_held(event: Event, history: History) -> bool:
    """A stretch that hardly moves has been judged as holds, and a setting within its range is no offset."""
    z, part = history.Z[:, event.column], history.between(event.first, event.last)
    return bool(np.mean(np.diff(z[part]) == 0) > HELD and np.ptp(np.delete(z, part)) == np.ptp(z))


def _as_dead(event: Event, history: History) -> Event:
    """A gain of nothing is a hold, which passed for a rest until the other columns were heard."""
    part = history.between(event.first, event.last)
    values = history.read(history.rows[part][history.observed[part, event.column]])[:, event.column]
    count = len(np.unique(values))
    form = "frozen" if count == 1 else "flicker" if count <= FLICKER_VALUES else "hiss"
    return replace(event, code="stuck", size=float(np.median(values)), form=form, rival=None, certain=True)


def _without(Z: Floats, dead: Bools) -> Floats:
    """With what the rest of their rows predict in place of the dead cells."""
    lost = dead.any(axis=1)
    if not lost.any() or (~lost).sum() < 2 * Z.shape[1]:
        return Z
    filled = Gaussian.of(Z[~lost], np.ones(Z.shape[1]), np.full(Z.shape[1], RIDGE)).expected(
        np.where(dead, np.nan, Z)[lost]
    )
    Z = Z.copy()
    Z[lost] = filled
    return Z
