"""How long a hold must last to be dead, given how long its column rests when it is healthy."""

from __future__ import annotations

import numpy as np

from robpca.faults.history import History
from robpca.faults.holds import HABIT_RUNS, REST_MARGIN, SAME_LEVEL, SAME_VALUE, at_a_fixed_value
from robpca.faults.regression import TINY
from robpca.faults.rests import should_have_moved
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.runs import LEAST_RUN, Runs
from robpca.numerics.spans import lengths, spans_of

TAIL_POWER = 1.25  # a coarse, slow column now and then rests far longer than its mean run
HABIT_SHARE = 0.02  # of the readings, that holds must cover to be a habit
# The longest rests are left out, as they may be faults. These factors make up for that.
LONGEST_OF_ALL, LONGEST_AT_A_VALUE = 1.5, 2.0
NEAR_VALUE = 0.1  # deviations from a fixed value, within which its rests excuse a hold
PRIOR_STEPS = 5  # moving steps that are added to those seen, so that a few repeats make no habit
QUIET_STEPS = 0.9  # quantile of a hold's own steps: no larger one is as quiet
OWN_VALUES = 0.05  # share of a hold's readings, at each end of their range, that may be strays
MEMORY = 1.5  # times the variance over the mean squared step; noise gives 0.75, which leaves room for chance
REPEATS = 0.1  # share of its steps at a level that are 0, if a living column can stand quite still there
CREEP = 0.07  # deviations: the lower quartile of the steps of a column that is all but at rest
STILL_MARGIN = 2  # times as long must a hold last where it is both, unless other columns belie it


def is_dead(count: Ints | int, mean_run: Floats | float, longest_rest: Floats | Ints | float = 0) -> Bools:
    """The one rule: a hold far longer than the column's usual run, and than any rest that is its habit."""
    return count >= np.maximum(LEAST_RUN * mean_run**TAIL_POWER, REST_MARGIN * longest_rest)


def mean_run(steps: int, quiet: int) -> float:
    """Of a column with so many steps, of which so many are quiet."""
    return (steps + PRIOR_STEPS) / (steps - quiet + PRIOR_STEPS)


def longest_rest(suspects: Runs, holds: Runs, readings: Ints, spread: Floats) -> Floats:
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
            shorter = own.count[~fixed | (away < NEAR_VALUE)][HABIT_RUNS:]
            same = own.count[away <= SAME_VALUE][HABIT_RUNS - 1 :]
            rest[mine & (suspects.value == value)] = max(
                LONGEST_OF_ALL * shorter[0] if shorter.sum() > HABIT_SHARE * readings[j] else 0,
                LONGEST_AT_A_VALUE * same[0] if len(same) else 0,
            )
    return rest


def outlasts_its_level(suspects: Runs, history: History, form: str) -> Bools:
    """A column may be far quieter at one level than at others, as a standby load is."""
    dead = np.ones(len(suspects.column), bool)
    for j in np.unique(suspects.column).tolist():
        z, own = history.trace(j), np.flatnonzero(suspects.column == j)
        parts = [history.between(suspects.first[i], suspects.last[i]) for i in own]
        steps = np.diff(z, 2, prepend=np.nan, append=np.nan) if form == "line" else np.diff(z, prepend=np.nan)
        living = history.observed[:, j] & (np.diff(history.rows, prepend=-2) == 1)
        for part in parts:
            living[part] = False
        for i, part in zip(own, parts, strict=True):
            usual, rest, creeps = _usual_quiet(z, np.abs(steps), part, living, form)
            if form == "flicker":
                usual = max(usual, _memory(z[part][history.observed[part, j]]))
            dead[i] = is_dead(suspects.count[i], usual, rest)
            # Where it can stand still, its few visits understate for how long.
            still = creeps and usual > 1 / (1 - REPEATS)
            if dead[i] and still and not is_dead(suspects.count[i] // STILL_MARGIN, usual):
                dead[i] = should_have_moved(j, part, history)
    return dead


def _usual_quiet(
    z: Floats, steps: Floats, hold: slice, living: Bools, form: str
) -> tuple[float, float, bool]:
    """At a hold's level: how long the column usually stays as quiet, how long it may rest, and whether it
    only creeps there.
    """
    if hold.stop - hold.start <= 2:  # the history has too little of it
        return 1.0 + (form == "line"), 0.0, False
    away = np.abs(z - np.median(z[hold]))
    # That it rests at its floor, as a solar plant does by night, excuses no hold above that.
    floor = (z == z.min()) & (away > NEAR_VALUE)
    alike = steps[living & (away < SAME_LEVEL) & ~floor]
    usual = mean_run(len(alike), (alike <= np.quantile(steps[hold][1:-1], QUIET_STEPS) + TINY).sum())
    if form == "line":  # a smooth course is straight for a while by chance
        return 2 * usual, 0.0, False
    creeps = not alike.any() or np.quantile(alike[alike > 0], 0.25) < CREEP
    return max(usual, _stay(z, hold, living)), _dwell(living & (away <= SAME_VALUE), steps), bool(creeps)


def _stay(z: Floats, hold: slice, living: Bools) -> float:
    """How long the column keeps to a hold's own values on its other visits. Some digits are stickier."""
    low, high = np.quantile(z[hold], [OWN_VALUES, 1 - OWN_VALUES])
    inside = (z >= low) & (z <= high)
    visits = living[1:] & living[:-1] & inside[:-1]
    return mean_run(visits.sum(), (visits & inside[1:]).sum())


def _dwell(there: Bools, steps: Floats) -> float:
    """How long a controlled column often sits at a level, now wavering and now quite still."""
    visits = np.sort(lengths(spans_of(np.flatnonzero(there))))
    if len(visits) < HABIT_RUNS or np.mean(steps[there] == 0) < REPEATS:
        return 0.0
    return LONGEST_OF_ALL * float(visits[-HABIT_RUNS])


def _memory(z: Floats) -> float:
    """About the readings to each independent one. A flicker has no course, and a smooth plateau has."""
    z = z[len(z) // 10 : len(z) - len(z) // 10]  # its ends may have gone on into living readings
    steps = np.diff(z)
    return float(MEMORY * z.var() / np.mean(steps**2)) if steps.any() else 1.0
