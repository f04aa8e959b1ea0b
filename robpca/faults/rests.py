"""Holds that the process explains: a valve fully open, a river at freezing point, a fan that is off."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.faults.holds import (
    FLICKER_RANGE,
    HABIT_RUNS,
    LEAST_HISS,
    REST_MARGIN,
    SAME_LEVEL,
    SAME_VALUE,
    at_a_fixed_value,
)
from robpca.faults.regression import TINY
from robpca.numerics.arrays import Bools, Floats, quantiles, some_rows
from robpca.numerics.runs import LEAST_RUN, Runs

Verdict = Literal["alive", "doubtful", "dead"]

AT_THE_END = 0.02  # share of the column's range
NEAR_THE_END = 0.2  # share of its other readings: one among those nearest to an end has come by degrees
ENDS, PAST_THE_END = 0.002, 0.03  # shares of the readings: left out of the range; that may lie past a rest
FASTEST = 0.99  # quantile of its movements: the most that a healthy column makes
LONGEST = 0.9  # share of the history; the rest must show what predicts the column
BESIDE = 8  # rows on each side of a hold
LEAP = 2.0  # times that: a step that no running down of the process makes
RARE = 0.05  # share of a column's other rows
CORRELATED_ROWS = 10_000  # enough to rank the columns by their correlation with another
ENOUGH_ROWS = 2000  # to show how the plant usually stands and moves
SUDDEN = 3.0  # times the range of a flicker, that the readings beside it move
VISITS = 4  # to a limit, that show it to be one
FREE = 2 / 3  # of its usual share of rows off the limit, that a saturated column may have
STEPPED = 4.0  # times its usual travel, by which another column steps at the edge of a hold
OFTEN_HELD = 0.25  # share of its other rows that a setting, such as a damper's, spends in holds
ALWAYS_HELD = 0.8  # the same, for a tag that is no running measurement at all
LASTING = 1 / 3  # share of the history: a night so long has no other to make it a habit
BRIEF = 20  # rows: so near the least length of a hold that a pause in the process may make one
FAITHFUL = 0.9  # the correlation with its prediction of a reading that is alive, however faint
EXPECTED_MOVE, TIMES_USUAL = 0.5, 3.0  # deviations by which a prediction moves; times the usual residual
STIRRED = 0.25  # deviations by which the closest column moves, if the plant is not idle
MOVED, FOLLOWS = 1.5, 0.6  # deviations of another column; the correlation that makes it a witness


def without_rests(holds: list[Event], certain: list[Event], every: Runs, history: History) -> list[Event]:
    """A column comes to rest by degrees, or the plant moves with it. A dead one stops short, alone.

    `every` has all the table's holds, healthy or not. What may be either is left in doubt.
    """

    def dead(hold: Event, rests: bool) -> bool:
        return not rests or _should_have_left(hold, history)

    # Nothing rests on a slope, and the history cannot excuse a hold that it has no row of.
    level = [e for e in holds if e.form != "line" and len(history.rows[history.between(e.first, e.last)])]
    left = [hold for hold in level if dead(hold, _by_degrees(hold, history) and not _final(hold, history))]
    known = [*certain, *set(holds).difference(level), *left]
    verdicts = {hold: _verdict(hold, history, _witnesses(hold, known, history), every) for hold in left}
    rests = [hold for hold in level if verdicts.get(hold, "alive") == "alive"]
    rests += [hold for hold in left if not dead(hold, any(_repeats(hold, rest) for rest in rests))]
    doubts = [hold for hold in left if verdicts[hold] == "doubtful"]
    return [
        replace(hold, certain=not any(hold == doubt or _repeats(hold, doubt) for doubt in doubts))
        for hold in holds
        if hold not in rests
    ]


def _final(hold: Event, history: History) -> bool:
    """However it came there, a column that has kept a rare level for the last third may be dead."""
    ended = history.observed[history.between(hold.last + 1, history.length), hold.column].any()
    return not ended and hold.rows > LASTING * history.length and _at_a_rare_level(hold, history)


def _repeats(hold: Event, rest: Event) -> bool:
    """A shorter hold at the value of a rest is no more of a fault."""
    return (hold.column, hold.size) == (rest.column, rest.size) and hold.rows < rest.rows


def _witnesses(hold: Event, holds: list[Event], history: History) -> Bools:
    """The other, living instruments. One that has just died, or come back to life, has stepped too."""
    held = [e.column for e in holds if e.first <= hold.last + BESIDE and e.last >= hold.first - BESIDE]
    return ~np.isin(history.instrument, history.instrument[[hold.column, *held]])


def _verdict(hold: Event, history: History, witness: Bools, every: Runs) -> Verdict:
    """The column's other holds are heard first, then the plant, then the readings around the hold."""
    z, part = history.trace(hold.column), history.between(hold.first, hold.last)
    level, others, spread = np.median(z[part]), np.delete(z, part), history.spread[hold.column]
    if not len(others):
        return "dead"
    own = every.where((every.column == hold.column) & ((every.last < hold.first) | (every.first > hold.last)))
    elsewhere, at_an_end = history.length - hold.rows, _distances_from_an_end(z, part) is not None
    # A set point, a laboratory value or a compressed tag only ever goes from one new value to the next.
    new = own.count[~at_a_fixed_value(own, spread)]
    if new.sum() > ALWAYS_HELD * elsewhere and hold.rows < REST_MARGIN * new.max():
        return "alive"

    shift, stepped, agrees = _plant_during(history, hold.column, part)
    shifted = witness & (np.abs(shift) > MOVED)
    switched = (shifted & stepped[0]).any()
    if at_an_end and (switched or (witness & agrees).any()) and not _should_have_left(hold, history):
        # Seasons agree by chance. Only a step in the plant accounts for a leap.
        return "doubtful" if _leaps(hold, history) and not (witness & stepped[0]).any() else "alive"
    same = own.count[np.abs(own.value - hold.size) <= SAME_VALUE * spread]
    if at_an_end and (switched or (len(same) >= HABIT_RUNS and hold.rows < REST_MARGIN * same.max())):
        return "doubtful"  # a turbine that is stopped in a good wind, or a spare pump
    if should_have_moved(hold.column, part, history):
        return "alive" if _follows_faintly(hold.column, part, history) else "dead"

    if hold.rows < BRIEF or np.median(np.abs(others - level)) < SAME_VALUE:
        return "doubtful"  # a pause, or a pump that is mostly off
    away = [np.median(np.abs(side - level)) for side in _sides(hold, history)]
    if len(away) == 2 and max(away) < SAME_VALUE:
        return "doubtful"  # it goes on from where it was, as after a dead band
    if min(away) < SAME_LEVEL or (np.abs(others - level) < SAME_LEVEL).sum() >= LEAST_RUN:
        return "dead"
    # It leapt to a level at which it was never seen alive. That may be a setting, or the plant's only night.
    if others.min() < level < others.max() and own.count.sum() > OFTEN_HELD * elsewhere:
        return "alive" if (witness & stepped).any() else "doubtful"
    return "doubtful" if at_an_end and hold.rows > LASTING * history.length and shifted.any() else "dead"


def should_have_moved(column: int, part: slice, history: History) -> bool:
    """Whether the columns that otherwise predict this one went on moving while it held."""
    if not _can_predict(part, history):
        return False
    residual, least = _residuals(column, part, history)
    return bool(residual.std() > least)


def _can_predict(part: slice, history: History) -> bool:
    return history.blocks is not None and 0 < part.stop - part.start <= LONGEST * len(history.Z)


def _residuals(column: int, part: slice, history: History) -> tuple[Floats, float]:
    """A column's residuals in a hold, and how far they must move to show that it should have."""
    assert history.blocks is not None
    (residual,) = history.blocks.without(part).residuals(history.Z, np.array([column]))
    return residual[part], max(EXPECTED_MOVE, TIMES_USUAL * np.delete(residual, part).std())


def _follows_faintly(column: int, part: slice, history: History) -> bool:
    """A reading in too large a unit looks like a flicker, but still moves as the others predict."""
    z = history.Z[part, column]
    own, expected = (x - x.mean() for x in (z, z - _residuals(column, part, history)[0]))
    return bool(
        own.std() > TINY and own @ expected > FAITHFUL * np.linalg.norm(own) * np.linalg.norm(expected)
    )


def _should_have_left(hold: Event, history: History) -> bool:
    """While a column is at its limit, the others predict it there or past it, and not back inside."""
    Z, part = history.Z, history.between(hold.first, hold.last)
    if not _can_predict(part, history):
        return False
    z = history.trace(hold.column)
    # No sensor dies at the very limit by chance, unless that is a zero which it seldom reads.
    if not (z.min() < np.median(z[part]) < z.max() or (hold.size == 0 and _at_a_rare_level(hold, history))):
        return False
    # A line through the running plant says little of an idle one, so the closest column must have moved.
    some = some_rows(Z, CORRELATED_ROWS)
    correlation = np.abs((some - some.mean(axis=0)).T @ some_rows(z, len(some))) / (some.std(axis=0) + TINY)
    correlation[hold.column] = 0
    if np.ptp(Z[part, correlation.argmax()]) < STIRRED:
        return False
    residual, least = _residuals(hold.column, part, history)
    inward = residual * np.sign(z[part].mean() - z.mean())
    return bool(np.quantile(inward, 0.9) - max(inward.min(), 0) > least)


def _at_a_rare_level(hold: Event, history: History) -> bool:
    z, part = history.trace(hold.column), history.between(hold.first, hold.last)
    there = np.abs(np.delete(z, part) - np.median(z[part])) <= SAME_VALUE
    return hold.rows >= LEAST_HISS and there.sum() < RARE * len(there)


def _by_degrees(hold: Event, history: History) -> bool:
    z, part = history.trace(hold.column), history.between(hold.first, hold.last)
    sides = _sides(hold, history)
    level = np.median(z[part])
    flicker = np.ptp(np.r_[level, z[part][np.abs(z[part] - level) <= FLICKER_RANGE]])
    if hold.form == "flicker" and any(np.abs(side - level).max() < SUDDEN * flicker for side in sides):
        return True
    if saturates(hold, history):
        return True
    distance = _distances_from_an_end(z, part)
    if distance is None or _leaps(hold, history):
        return False
    close = 2.5 * AT_THE_END * distance.max()
    travel = np.quantile(_travel(np.delete(z, part)), FASTEST)
    # A sensor may die at any reading, but none comes back to life by degrees.
    away = [abs(np.median(side) - level) for side in sides]
    if part.stop < len(z) and away[-1] <= min(close, travel):
        return True
    return bool(max(away) <= min(max(np.quantile(distance, NEAR_THE_END), close), travel))


def _sides(hold: Event, history: History) -> list[Floats]:
    """The readings just before a hold and just after it, the nearest first, where there are any."""
    z, part = history.Z[:, hold.column], history.between(hold.first, hold.last)
    read = history.observed[:, hold.column]
    sides = z[: part.start][read[: part.start]][::-1], z[part.stop :][read[part.stop :]]
    return [side[:BESIDE] for side in sides if len(side)]


def _leaps(hold: Event, history: History) -> bool:
    """Whether a hold is at a level that the column has nowhere else, by steps far larger than it makes."""
    z, part = history.trace(hold.column), history.between(hold.first, hold.last)
    level, others = np.median(z[part]), np.delete(z, part)[np.delete(history.observed[:, hold.column], part)]
    if len(others) < LEAST_RUN or (np.abs(others - level) <= SAME_VALUE).sum() >= LEAST_RUN:
        return False
    fastest = np.quantile(np.abs(np.diff(others)), FASTEST)
    return all(abs(side[0] - level) > LEAP * fastest for side in _sides(hold, history))


def saturates(event: Event, history: History) -> bool:
    """Whether a stretch is mostly at a limit that the column often meets, with no leap into or out of it."""
    z, part = history.trace(event.column), history.between(event.first, event.last)
    level = np.median(z[part])
    free = np.delete(z, part) != level
    if z.min() < level < z.max() or np.count_nonzero(np.diff(free)) < 2 * VISITS:
        return False
    if np.mean(z[part] != level) > FREE * free.mean():  # ordinary nights excuse no fault by day
        return False
    steps = np.abs(np.diff(z[max(part.start - 1, 0) : part.stop + 1]))
    return bool(steps.max() <= LEAP * np.quantile(np.abs(np.diff(z[z != level])), FASTEST))


def _travel(Z: Floats, stride: int = 1) -> Floats:
    """How far the readings move in a few rows."""
    rows = min(BESIDE, len(Z) // 2)
    return np.abs(Z[rows::stride] - Z[: len(Z) - rows : stride])


def _distances_from_an_end(z: Floats, part: slice) -> Floats | None:
    """Of the column's other readings from a hold, if that is at an end of their range."""
    level, others = np.median(z[part]), np.delete(z, part)
    if not len(others):
        return None
    low, high = np.quantile(others, [ENDS, 1 - ENDS])
    margin = AT_THE_END * (high - low)
    if min(np.mean(others < level - margin / 10), np.mean(others > level + margin / 10)) > PAST_THE_END:
        return None
    distance = np.abs(np.clip(others, low, high) - level)
    distance = distance[distance > margin / 4]
    return distance if len(distance) and not low + margin < level < high - margin else None


def _plant_during(history: History, column: int, part: slice) -> tuple[Floats, Bools, Bools]:
    """Each column's shift during a hold, in deviations; whether it stepped at each edge; and whether it stood
    where it would if the held column were right.
    """
    Z, stride = history.Z, len(history.Z) // ENOUGH_ROWS + 1
    rest = np.vstack([Z[: part.start : stride], Z[part.stop :: stride]])
    centre, deviation = rest.mean(axis=0), rest.std(axis=0) + TINY
    shift = (np.median(Z[part], axis=0) - centre) / deviation
    steps = [
        np.median(Z[edge : edge + BESIDE], axis=0) - np.median(Z[max(edge - BESIDE, 0) : edge], axis=0)
        for edge in (part.start, part.stop)
        if 0 < edge < len(Z)
    ]
    travel = quantiles(_travel(Z, stride), 0.5)
    stepped = np.abs(steps) > np.maximum(MOVED / 2 * deviation, STEPPED * travel)
    correlation = (rest[:, column] - centre[column]) @ rest / (len(rest) * deviation * deviation[column])
    along = shift * correlation * np.sign(shift[column]) > abs(shift[column]) / 2
    return shift, stepped, along & (np.abs(correlation) > FOLLOWS)
