"""Sensors that are dead, as against those that rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.faults.holds import (
    HABIT_RUNS,
    REST_MARGIN,
    SAME_LEVEL,
    SAME_VALUE,
    Holds,
    at_a_fixed_value,
    between_digits,
    to_the_row,
)
from robpca.faults.instruments import TOGETHER
from robpca.faults.intermittent import find_dropouts, keeps_freezing
from robpca.faults.regression import BLOCKS
from robpca.faults.rests import should_have_moved, without_rests
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.runs import LEAST_RUN, Runs
from robpca.numerics.spans import lengths, spans_of

HABIT_SHARE = 0.02  # of the readings, that holds must cover to be a habit
NEAR_VALUE = 0.1  # deviations from a fixed value, within which its rests excuse a hold
LEAP, LEAP_ROWS = 1.5, 4  # deviations within so many rows: no running down of a process
COARSE = 2.0  # readings in the usual run
INTERRUPTION = 0.05  # share of the shorter hold
MEMORY = 1.5  # times the variance over the mean squared step; noise gives 0.75, which leaves room for chance
REPEATS = 0.1  # share of its steps at a level that are 0, if a living column can stand quite still there
CREEP = 0.07  # deviations: the smaller steps of a column that is all but at rest
STILL_MARGIN = 2  # times as long must a hold last where it is both, unless other columns belie it
NEAR_MISSES = 4  # rows that repeat by chance, at most, for each in which one column moves
WHOLE_LOGGER, LOGGER_COLUMNS = 0.9, 3  # share of the columns, of at least so many


def is_dead(count: Ints | int, mean_run: Floats | float, longest_rest: Floats | Ints | int = 0) -> Bools:
    """The one rule: a hold far longer than the column's usual run, and than any rest that is its habit.

    A coarse, slow column rests far longer than its mean run, hence the power.
    """
    return count >= np.maximum(LEAST_RUN * mean_run**1.25, REST_MARGIN * longest_rest)


def find_stuck(holds: Holds, history: History, outlying: Bools, tags: Sequence[Tag]) -> list[Event]:
    """Where the table is its own baseline. `outlying` are its rows that do not belong."""
    smooth = history.kinds.are("continuous", "angle", "sampled")
    outlying = outlying.copy()
    outlying[history.rows] = False  # one instrument alone sets those apart
    shutdown = np.r_[0, np.cumsum(outlying)]
    # An inferred state may be a coarse sensor. A stated one is the user's word that its holds are normal.
    judged = np.array([tag.kind != "state" for tag in tags])
    frozen, flicker, line = (
        runs.where(judged[runs.column] & (shutdown[runs.last + 1] - shutdown[runs.first] <= runs.count / 2))
        for runs in holds.forms
    )
    certain = list(_frozen_logger(frozen.where(smooth[frozen.column]), smooth, history))
    # In a coarse column, even one other reading is a sign of life.
    frozen = _bridged(frozen, np.where(holds.mean_run > COARSE, -np.inf, 0))
    flicker = _bridged(flicker, SAME_VALUE * history.spread)
    for found in _past_any_habit(frozen, flicker, holds.mean_run, history, smooth):
        certain += _new(found, certain)
    events: list[Event] = []
    mean_run = holds.mean_run
    # A flicker is a hold as much as a repeat is, so either shows that the column may rest.
    level = _without_parts(frozen, flicker)
    for form, runs, others in (("flicker", flicker, level), ("frozen", frozen, level), ("line", line, line)):
        # Each test is dearer than the last, and sees only what that has left.
        dead = smooth[runs.column] & is_dead(runs.count, mean_run[runs.column])
        sudden = dead & (form == "frozen" and _sudden_drops(runs, level, history))
        # Chance makes flickers and lines, so a few of those are a habit, whatever share of the rows they are.
        rests = _longest_rest(runs.where(dead), others, holds.readings * (form == "frozen"), history.spread)
        if form == "frozen":
            rests[keeps_freezing(runs.where(dead), history)] = 0
        dead[dead] = is_dead(runs.count[dead], mean_run[runs.column[dead]], rests)
        dead[dead] = _outlasts_its_level(runs.where(dead), history, form)
        runs = runs.where(dead | sudden | _longest_if_belied(runs, history))
        if form == "flicker":
            runs = to_the_row(runs, history)
        events += _new(_events(runs, form), certain + events)
    events = certain + without_rests(events, certain, _joined(level, line), history)
    along = frozen.where(_with_their_instrument(frozen, events, history.instrument))
    events += _new(_events(along, "frozen"), events)
    if (limits := history.kinds.limits) is None:
        return events
    return [e for e in events if not (e.size < limits[0, e.column] or e.size > limits[1, e.column])]


def _past_any_habit(
    frozen: Runs, flicker: Runs, mean_run: Floats, history: History, smooth: Bools
) -> Iterator[list[Event]]:
    """Holds that need not be long, nor rare, to be dead."""
    drops = list(find_dropouts(frozen, history, smooth))
    yield drops
    yield _events(flicker.where(_adjoining(flicker, drops)), "flicker")
    yield _events(frozen.where(_adjoining(frozen, drops)), "frozen")
    coarse = frozen.where(mean_run[frozen.column] > COARSE)
    yield _events(coarse.where(between_digits(coarse, history)), "frozen")


def _events(runs: Runs, form: str) -> list[Event]:
    places = (part.tolist() for part in (runs.column, runs.first, runs.last, runs.value))
    return [
        Event("stuck", j, first, last, value, form) for j, first, last, value in zip(*places, strict=True)
    ]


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


def _without_parts(frozen: Runs, flicker: Runs) -> Runs:
    """Both in one, without the repeats that are part of a flicker."""
    stride = max(frozen.last.max(initial=0), flicker.last.max(initial=0)) + 2
    edges = (np.column_stack([flicker.first, flicker.last + 1]) + stride * flicker.column[:, None]).ravel()
    middle = (frozen.first + frozen.last) // 2 + stride * frozen.column
    frozen = frozen.where(np.searchsorted(np.maximum.accumulate(edges), middle, "right") % 2 == 0)
    return _joined(frozen, flicker)


def _joined(a: Runs, b: Runs) -> Runs:
    return Runs(*map(np.concatenate, zip(vars(a).values(), vars(b).values(), strict=True)))


def _longest_rest(suspects: Runs, holds: Runs, readings: Ints, spread: Floats) -> Floats:
    """For each suspect, how long its column's other holds last, where they are common enough to be a habit.

    Two or three long ones may all be faults, so the longest few do not count, unless they share its value.
    """
    rest = np.zeros(len(suspects.column))
    for j in np.unique(suspects.column).tolist():
        own = holds.where(holds.column == j)
        own, mine = own.where(np.argsort(-own.count)), suspects.column == j
        fixed = at_a_fixed_value(own, spread[j])
        for value in np.unique(suspects.value[mine]):
            # A rest at some other fixed value, such as a fan's when it is off, excuses no hold at this one.
            away = np.abs(own.value - value) / spread[j]
            counts, same = own.count[~fixed | (away < NEAR_VALUE)], own.count[away <= SAME_VALUE]
            habit = 1.5 * counts[HABIT_RUNS] if counts[HABIT_RUNS:].sum() > HABIT_SHARE * readings[j] else 0
            rest[mine & (suspects.value == value)] = max(
                habit, 2 * same[HABIT_RUNS - 1] if len(same) >= HABIT_RUNS else 0
            )
    return rest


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


def _outlasts_its_level(suspects: Runs, history: History, form: str) -> Bools:
    """Where a column can stand still, as a standby load does, its few visits understate for how long."""
    usual, rest, creep = _usual_quiet(suspects, history, form)
    dead = is_dead(suspects.count, usual, rest)
    still = (usual > 1 / (1 - REPEATS)) & (creep < CREEP) & (form != "line")
    for i in np.flatnonzero(dead & still & ~is_dead(suspects.count // STILL_MARGIN, usual)):
        part = history.between(suspects.first[i], suspects.last[i])
        dead[i] = should_have_moved(suspects.column[i], part, history)
    return dead


def _usual_quiet(suspects: Runs, history: History, form: str) -> tuple[Floats, Floats, Floats]:
    """For each suspect: how long its column usually stays as quiet at that level, how long it may rest
    there, and its smaller steps there.
    """
    usual, (rest, creep) = np.ones(len(suspects.column)), np.zeros((2, len(suspects.column)))
    for j in np.unique(suspects.column).tolist():
        z, own = history.trace(j), np.flatnonzero(suspects.column == j)
        parts = [history.between(suspects.first[i], suspects.last[i]) for i in own]
        movement = np.abs(
            np.diff(z, 2, prepend=np.nan, append=np.nan) if form == "line" else np.diff(z, prepend=np.nan)
        )
        others = history.observed[:, j] & (np.diff(history.rows, prepend=-2) == 1)
        for part in parts:
            others[part] = False
        for i, part in zip(own, parts, strict=True):
            if part.stop - part.start > 2:
                away = np.abs(z - np.median(z[part]))
                # That it rests at its floor, as a solar plant does by night, excuses no hold above that.
                floor = (z == z.min()) & (away > NEAR_VALUE)
                alike = movement[others & (away < SAME_LEVEL) & ~floor]
                quiet = (alike <= np.quantile(movement[part][1:-1], 0.9) + 1e-9).sum()
                usual[i] = _mean_run(len(alike), quiet)
                creep[i] = np.quantile(alike[alike > 0], 0.25) if alike.any() else 0
                if form != "line":
                    usual[i] = max(usual[i], _stay(z, part, others))
                    rest[i] = _dwell(z, part, others)
                if form == "flicker":
                    usual[i] = max(usual[i], _memory(z[part][history.observed[part, j]]))
    return usual * (2 if form == "line" else 1), rest, creep


def _mean_run(steps: int, quiet: int) -> float:
    """Near 1 where the steps are too few to tell."""
    return (steps + 5) / (steps - quiet + 5)


def _stay(z: Floats, hold: slice, others: Bools) -> float:
    """How long the column keeps to a hold's own values on its other visits. Some digits are stickier."""
    low, high = np.quantile(z[hold], [0.05, 0.95])
    inside = (z >= low) & (z <= high)
    visits = others[1:] & others[:-1] & inside[:-1]
    return _mean_run(visits.sum(), (visits & inside[1:]).sum())


def _dwell(z: Floats, hold: slice, others: Bools) -> float:
    """How long a controlled column often sits at a hold's level, now wavering and now quite still."""
    there = others & (np.abs(z - np.median(z[hold])) <= SAME_VALUE)
    visits = np.sort(lengths(spans_of(np.flatnonzero(there))))
    if len(visits) < HABIT_RUNS or np.mean(np.diff(z, prepend=np.nan)[there] == 0) < REPEATS:
        return 0.0
    return 1.5 * float(visits[-HABIT_RUNS])


def _memory(z: Floats) -> float:
    """About the readings to each independent one. A flicker has no course, and a smooth plateau has."""
    z = z[len(z) // 10 : len(z) - len(z) // 10]  # its ends may have gone on into living readings
    steps = np.diff(z)
    return float(MEMORY * z.var() / np.mean(steps**2)) if steps.any() else 1.0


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


def _frozen_logger(frozen: Runs, smooth: Bools, history: History) -> Iterator[Event]:
    """Where every column repeats itself at once, for far longer than whole rows do by chance, none rests.

    A plant that is off shows the same values each time, and a frozen logger new ones.
    """
    most = WHOLE_LOGGER * smooth.sum()
    if smooth.sum() < LOGGER_COLUMNS or len(frozen.column) < most:
        return
    starts, stops = (np.bincount(rows, minlength=history.length) for rows in (frozen.first, frozen.last))
    spans = spans_of(np.flatnonzero(np.cumsum(starts - stops) >= most)) + np.array([0, 1])
    if not len(spans):
        return
    # Where rows repeat by chance, many miss it by one column. Quiet times come in runs, hence the square.
    moved = np.count_nonzero(np.diff(history.Z[:, smooth], axis=0), axis=1)
    by_chance = min((moved == 0).sum(), NEAR_MISSES * (moved == 1).sum())
    spans = spans[is_dead(lengths(spans), _mean_run(len(moved), by_chance) ** 2)].tolist()
    parts = [frozen.where((frozen.first <= first) & (frozen.last >= last)) for first, last in spans]
    values = [np.sort(part.value).tobytes() for part in parts]
    for (first, last), part, own in zip(spans, parts, values, strict=True):
        # A column that rests for far longer would have repeated itself anyway.
        resting = (part.count > REST_MARGIN * (last - first + 1)).sum()
        together = len(part.count) - resting >= WHOLE_LOGGER * (smooth.sum() - resting)
        if together and values.count(own) < HABIT_RUNS:
            for j, value in zip(part.column.tolist(), part.value.tolist(), strict=True):
                yield Event("stuck", j, first, last, value, "frozen")


def _with_their_instrument(frozen: Runs, dead: list[Event], instrument: Ints) -> Bools:
    """The deviation of a dead vane is dead too, though 0 is where it rests in a calm."""
    along = np.zeros(len(frozen.column), bool)
    for event in (event for event in dead if event.certain):
        shared = np.minimum(frozen.last, event.last) - np.maximum(frozen.first, event.first) + 1
        longer = np.maximum(frozen.last - frozen.first + 1, event.rows)
        along |= (instrument[frozen.column] == instrument[event.column]) & (shared >= TOGETHER * longer)
    return along
