"""Holds that the process explains: a valve fully open, a river at freezing point, a fan that is off."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.faults.holds import FLICKER_RANGE
from robpca.faults.regression import BLOCKS, WIDEST, Blocks
from robpca.numerics.arrays import Bools, Floats

AT_THE_END, NEAR_THE_END = 0.02, 0.2  # shares of the column's range, and of its other readings
PAST_THE_END = 0.03  # share of the readings that may lie past an end
LONGEST = 0.9  # share of the history; the rest must show what predicts the column
BESIDE = 8  # rows on each side of a hold
SUDDEN = 3.0  # times the range of a flicker, that the readings beside it move
VISITS = 4  # to a limit, that show it to be one
FREE = 2 / 3  # of its usual share of rows off the limit, that a saturated column may have
STEPPED = 4.0  # times its usual travel
STIRRED = 0.25  # deviations
MOVED, FOLLOWS = 1.5, 0.6  # deviations of another column; the correlation that makes it a witness


def without_rests(
    holds: list[Event], certain: list[Event], history: History, blocks: Callable[[], Blocks]
) -> list[Event]:
    """A column comes to rest by degrees, or the plant moves with it. A dead one stops short, alone."""

    def dead(hold: Event, rests: bool) -> bool:
        return hold.form == "line" or not rests or _should_have_left(hold, history, blocks)

    holds = [hold for hold in holds if dead(hold, _by_degrees(hold, history))]
    return [hold for hold in holds if dead(hold, _plant_moved(hold, history, holds + certain))]


def _should_have_left(hold: Event, history: History, blocks: Callable[[], Blocks]) -> bool:
    """While a column is at its limit, the others predict it there or past it, and not back inside."""
    Z, part = history.Z, history.between(hold.first, hold.last)
    if Z.shape[1] > min(WIDEST, len(Z) / BLOCKS) or part.stop - part.start > LONGEST * len(Z):
        return False
    z = history.trace(hold.column)
    if not z.min() < np.median(z[part]) < z.max():  # the very limit, at which no sensor dies by chance
        return False
    # A line through the running plant says little of an idle one, so the closest column must have moved.
    correlation = np.abs((Z - Z.mean(axis=0)).T @ z) / (Z.std(axis=0) + 1e-9)
    correlation[hold.column] = 0
    if np.ptp(Z[part, correlation.argmax()]) < STIRRED:
        return False
    residual, least = blocks().during(Z, hold.column, part)
    inward = residual * np.sign(z[part].mean() - z.mean())
    return bool(np.quantile(inward, 0.9) - max(inward.min(), 0) > least)


def _by_degrees(hold: Event, history: History) -> bool:
    z, part = history.trace(hold.column), history.between(hold.first, hold.last)
    if part.start == part.stop:
        return False
    sides = [
        side
        for side in (z[max(part.start - BESIDE, 0) : part.start], z[part.stop : part.stop + BESIDE])
        if len(side)
    ]
    level = np.median(z[part])
    flicker = np.ptp(np.r_[level, z[part][np.abs(z[part] - level) <= FLICKER_RANGE]])
    if hold.form == "flicker" and any(np.abs(side - level).max() < SUDDEN * flicker for side in sides):
        return True
    if saturates(hold, history):
        return True
    distance = _distances_from_an_end(z, part)
    if distance is None:
        return False
    near = max(np.quantile(distance, NEAR_THE_END), 2.5 * AT_THE_END * distance.max())
    travel = np.quantile(_travel(np.delete(z, part)), 0.99)
    return all(abs(np.median(side) - level) <= min(near, travel) for side in sides)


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
    return bool(steps.max() <= 2 * np.quantile(np.abs(np.diff(z[z != level])), 0.99))


def _travel(Z: Floats) -> Floats:
    """How far the readings move in a few rows."""
    rows = min(BESIDE, len(Z) // 2)
    return np.abs(Z[rows:] - Z[: len(Z) - rows])


def _distances_from_an_end(z: Floats, part: slice) -> Floats | None:
    """Of the column's other readings from a hold, if that is at an end of their range."""
    level, others = np.median(z[part]), np.delete(z, part)
    if not len(others):
        return None
    low, high = np.quantile(others, [0.002, 0.998])
    margin = AT_THE_END * (high - low)
    if min(np.mean(others < level - margin / 10), np.mean(others > level + margin / 10)) > PAST_THE_END:
        return None
    distance = np.abs(np.clip(others, low, high) - level)
    distance = distance[distance > margin / 4]
    return distance if len(distance) and not low + margin < level < high - margin else None


def _plant_moved(hold: Event, history: History, holds: list[Event]) -> bool:
    """Whether a living column stepped when this one went to its limit, or stood where it would then stand."""
    Z, part = history.Z, history.between(hold.first, hold.last)
    if part.start == part.stop or _distances_from_an_end(history.trace(hold.column), part) is None:
        return False
    rest = np.delete(Z, part, axis=0)
    centre, deviation = rest.mean(axis=0), rest.std(axis=0) + 1e-9
    rest, shift = (rest - centre) / deviation, (np.median(Z[part], axis=0) - centre) / deviation
    edge = part.start or part.stop
    step = np.median(Z[edge : edge + BESIDE], axis=0) - np.median(Z[max(edge - BESIDE, 0) : edge], axis=0)
    correlation = rest[:, hold.column] @ rest / len(rest)
    stepped = np.minimum(np.abs(shift), 2 * np.abs(step) / deviation) > MOVED
    stepped &= np.abs(step) > STEPPED * np.median(_travel(Z), axis=0)
    agrees = (np.abs(correlation) > FOLLOWS) & (
        shift * correlation * np.sign(shift[hold.column]) > abs(shift[hold.column]) / 2
    )
    witness: Bools = stepped | agrees
    # One that has just died, or come back to life, has stepped too.
    held = [e.column for e in holds if e.first <= hold.last + BESIDE and e.last >= hold.first - BESIDE]
    witness[held] = False
    return bool(witness.any())
