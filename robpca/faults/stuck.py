"""Sensors that are dead, as against those that rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robpca.faults.clipping import with_clipping
from robpca.faults.common_cause import frozen_logger, with_their_instrument
from robpca.faults.events import Event, stuck_events
from robpca.faults.habits import is_dead, longest_rest, outlasts_its_level
from robpca.faults.history import History
from robpca.faults.holds import HABIT_RUNS, SAME_LEVEL, SAME_VALUE, Holds, between_digits, to_the_row
from robpca.faults.intermittent import find_dropouts, has_outages, keeps_freezing
from robpca.faults.regression import BLOCKS
from robpca.faults.rests import should_have_moved, without_rests
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats
from robpca.numerics.runs import Runs

LEAP, LEAP_ROWS = 1.5, 4  # deviations within so many rows: no running down of a process
COARSE = 2.0  # readings in the usual run of a column whose digits hide its movement
INTERRUPTION = 0.05  # share of the shorter of two holds, that may lie between them if they are one


def find_stuck(holds: Holds, history: History, outlying: Bools, tags: Sequence[Tag]) -> list[Event]:
    """Where the table is its own baseline. `outlying` are its rows that do not belong."""
    measured, mean_run = history.kinds.are("continuous", "angle", "sampled"), holds.mean_run
    # A burst's rests at its floor say nothing of how long its peaks last.
    mean_run = np.where(history.kinds.are("burst"), np.minimum(mean_run, COARSE), mean_run)
    frozen, flicker, line = _judged(holds, history, outlying, tags)
    certain = list(frozen_logger(frozen.where(measured[frozen.column]), measured, history))
    # In a coarse column, even one other reading is a sign of life.
    frozen = _bridged(frozen, np.where(mean_run > COARSE, -np.inf, 0))
    flicker = _bridged(flicker, SAME_VALUE * history.spread)
    for found in _past_any_habit(frozen, flicker, mean_run, history, measured):
        certain += _new(found, certain)
    events: list[Event] = []
    # A flicker is a hold as much as a repeat is, so either shows that the column may rest.
    level = frozen.where(~flicker.cover(frozen)).plus(flicker)
    for form, runs, others in (("flicker", flicker, level), ("frozen", frozen, level), ("line", line, line)):
        # Each test is dearer than the last, and sees only what that has left.
        dead = _may_be_dead(runs, measured, history) & is_dead(runs.count, mean_run[runs.column])
        long, sudden = runs.where(dead), dead & (form == "frozen" and _sudden_drops(runs, level, history))
        # Chance makes flickers and lines, so a few of those are a habit, whatever share of the rows they are.
        rests = longest_rest(long, others, holds.readings * (form == "frozen"), history.spread)
        if form != "flicker":
            rests[(keeps_freezing if form == "frozen" else has_outages)(long, history)] = 0
        dead[dead] = is_dead(long.count, mean_run[long.column], rests)
        dead[dead] = outlasts_its_level(runs.where(dead), history, form)
        runs = runs.where(dead | sudden | _longest_if_belied(runs, history))
        events += _new(
            stuck_events(to_the_row(runs, history) if form == "flicker" else runs, form), certain + events
        )
    events = certain + without_rests(events, certain, level.plus(line), history)
    events = with_clipping(events, frozen.where(measured[frozen.column]), history)
    along = frozen.where(with_their_instrument(frozen, events, history.instrument))
    events += _new(stuck_events(along, "frozen"), events)
    events = [replace(e, form="hiss") if (e.form, e.size) == ("flicker", 0) else e for e in events]
    if (limits := history.kinds.limits) is None:
        return events
    # A value outside the stated limits has its own finding.
    return [e for e in events if not (e.size < limits[0, e.column] or e.size > limits[1, e.column])]


def _may_be_dead(runs: Runs, measured: Bools, history: History) -> Bools:
    """A burst rests at its floor, but no peak of one lasts."""
    kinds = history.kinds
    off_the_floor = runs.value > kinds.levels[0, runs.column] + SAME_LEVEL * history.spread[runs.column]
    return measured[runs.column] | (kinds.are("burst")[runs.column] & off_the_floor)


def _judged(holds: Holds, history: History, outlying: Bools, tags: Sequence[Tag]) -> Iterator[Runs]:
    """The holds of each form, but for those in a shutdown and those of a column that the user calls a state.

    An inferred state may be a coarse sensor.
    """
    shutdown = outlying.copy()
    shutdown[history.rows] = False  # one instrument alone sets those apart
    so_far, state = np.r_[0, np.cumsum(shutdown)], np.array([tag.kind == "state" for tag in tags])
    for runs in holds.forms:
        yield runs.where(~state[runs.column] & (so_far[runs.last + 1] - so_far[runs.first] <= runs.count / 2))


def _past_any_habit(
    frozen: Runs, flicker: Runs, mean_run: Floats, history: History, measured: Bools
) -> Iterator[list[Event]]:
    """Holds that need not be long, nor rare, to be dead."""
    drops = list(find_dropouts(frozen, history, measured))
    yield drops
    yield stuck_events(flicker.where(_adjoining(flicker, drops)), "flicker")
    yield stuck_events(frozen.where(_adjoining(frozen, drops)), "frozen")
    coarse = frozen.where(mean_run[frozen.column] > COARSE)
    yield stuck_events(coarse.where(between_digits(coarse, history)), "frozen")


def _adjoining(runs: Runs, drops: list[Event]) -> Bools:
    """A sensor that only holds still before or after a drop is no more alive than during it."""
    beside = {(drop.column, row) for drop in drops for row in (drop.first - 1, drop.last + 1)}
    places = zip(runs.column.tolist(), runs.first.tolist(), runs.last.tolist(), strict=True)
    return np.array([(j, first) in beside or (j, last) in beside for j, first, last in places], bool)


def _new(found: list[Event], known: list[Event]) -> Iterator[Event]:
    """Those that no known event mostly covers."""
    column, first, last = np.array([(e.column, e.first, e.last) for e in known], int).reshape(-1, 3).T
    for event in found:
        shared = np.minimum(last, event.last) - np.maximum(first, event.first) + 1
        if not ((column == event.column) & (shared > event.rows / 2)).any():
            yield event


def _bridged(runs: Runs, tolerance: Floats) -> Runs:
    """A few other readings do not end a long hold at one value, to within its column's tolerance."""
    between = runs.first[1:] - runs.last[:-1] - 1
    goes_on = (runs.column[1:] == runs.column[:-1]) & (
        np.abs(np.diff(runs.value)) <= tolerance[runs.column[1:]]
    )
    goes_on &= between <= INTERRUPTION * np.minimum(runs.count[1:], runs.count[:-1])
    if not goes_on.any():
        return runs
    starts = np.flatnonzero(np.r_[True, ~goes_on])
    last, count = np.maximum.reduceat(runs.last, starts), np.add.reduceat(runs.count, starts)
    return Runs(runs.column[starts], runs.first[starts], last, count, runs.value[starts])


def _sudden_drops(frozen: Runs, holds: Runs, history: History) -> Bools:
    """A column that comes to its rests by degrees has no habit of dropping to zero."""
    # Half a leap counts towards the habit, or the largest of many like drops would stand out.
    leaps = np.bincount(holds.column[_leap(holds, history) > LEAP / 2], minlength=len(history.spread))
    return (frozen.value == 0) & (_leap(frozen, history) > LEAP) & (leaps[frozen.column] < HABIT_RUNS)


def _leap(holds: Runs, history: History) -> Floats:
    """How far the column moved on its way into each hold; 0 where the history lacks those rows."""
    at = np.searchsorted(history.rows, holds.first).clip(max=len(history.rows) - 1)
    before = np.maximum(at - LEAP_ROWS, 0)
    step = history.Z[at, holds.column] - history.Z[before, holds.column]
    return (history.rows[before] == holds.first - LEAP_ROWS) * np.abs(step)


def _longest_if_belied(holds: Runs, history: History) -> Bools:
    """No habit excuses a column's longest hold if the columns that otherwise predict it went on moving."""
    moved, Z = np.zeros(len(holds.column), bool), history.Z
    for j in np.unique(holds.column):
        i = int(np.argmax(holds.count * (holds.column == j)))
        part = history.between(holds.first[i], holds.last[i])
        # A hold at one of the column's usual values may be a setting that the others do not show.
        usual = ((holds.column == j) & (holds.value == holds.value[i])).sum() > 1
        if not usual and len(Z) / BLOCKS <= part.stop - part.start <= len(Z) / 2:
            moved[i] = should_have_moved(j, part, history)
    return moved
