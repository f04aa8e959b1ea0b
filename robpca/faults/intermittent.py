"""Sensors that fail again and again, which their many holds would otherwise pass off as a habit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.faults.holds import at_a_fixed_value
from robpca.faults.instruments import TOGETHER
from robpca.faults.regression import TINY
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.runs import Runs
from robpca.numerics.spans import spans_of, union, within

LEAST_DROPS = 3  # fewer are judged one by one, as holds
FALL = 1.0  # deviations of the living readings that the usual drop falls in one step
UNTROUBLED = 1 / 3  # share of the history that must pass without a long drop
RARER = 0.25  # of its usual share of zeros, that a column may have in that time
RESPONSE, RESPONSE_ROWS = 0.25, 3  # deviations by which another column follows, within so many rows
BEYOND_CHANCE = 4.0  # standard errors
LIVING = 0.1  # share of its steps in which a running measurement moves; a laboratory value has fewer
ROUGH = 0.7  # share of its rows at which a measurement bends by more than its rounding
LEAST_CLIMB = 0.1  # deviations, of the average line: a flatter one is a quiet spell
STILL = 3.0  # times as slowly as elsewhere that a column moves when it is at rest
CATCH_UP, LEAP = 0.4, 3.0  # share of what it usually travels in as many rows; times its usual step


def find_dropouts(frozen: Runs, history: History, measured: Bools) -> Iterator[Event]:
    """The zeros of the columns that keep dropping, and of those that read 0 with them and seldom else."""
    holds, zero = frozen.where(measured[frozen.column] & (frozen.value == 0)), history.zero
    suspects = np.flatnonzero(np.bincount(holds.column) >= LEAST_DROPS).tolist()
    dropped = np.zeros(zero.shape, bool)
    for j in (j for j in suspects if _keeps_dropping(holds.where(holds.column == j), j, history)):
        down = zero[:, j]
        # A sensor that was failing already has no height to fall from.
        along = measured & (zero[down].mean(axis=0) >= TOGETHER) & (zero[~down].mean(axis=0) < 1 - TOGETHER)
        dropped[down] |= zero[down] & along
    for j in np.flatnonzero(dropped.any(axis=0)).tolist():
        for first, last in history.rows[spans_of(np.flatnonzero(dropped[:, j]))].tolist():
            yield Event("stuck", j, first, last, 0.0, "frozen")


def keeps_freezing(holds: Runs, history: History) -> Bools:
    """The holds of a running measurement that stops at any value, for no reason that the others show."""
    suspect = np.zeros(len(holds.column), bool)
    for j in np.flatnonzero(np.bincount(holds.column) >= LEAST_DROPS).tolist():
        own = np.flatnonzero(holds.column == j)
        own = own[~at_a_fixed_value(holds.where(own), history.spread[j])]
        suspect[own] = _catches_up(holds.where(own), history.trace(j), history.rows)
    suspects = holds.where(suspect)
    for j in np.unique(suspects.column).tolist():
        freezes = suspects.where(suspects.column == j)
        # Sensors on one link freeze together, and excuse each other of nothing.
        shared = np.bincount(suspects.column[np.isin(suspects.last, freezes.last)])
        others = np.delete(history.Z, np.flatnonzero(shared >= TOGETHER * len(freezes.last)), axis=1)
        suspect[holds.column == j] &= not _plant_pauses_too(freezes, others, history.rows)
    return suspect


def has_outages(lines: Runs, history: History) -> Bools:
    """The lines of a column that is rough everywhere else. A compressed or a smooth tag is often straight."""
    drawn = np.zeros(len(lines.column), bool)
    for j in np.unique(lines.column).tolist():
        own = lines.where(lines.column == j)
        steps = np.diff(history.trace(j))
        bend = np.abs(np.diff(steps))
        inside = within(history.rows[1:-1], union([np.c_[own.first + 1, own.last - 1]]))
        climb = np.abs(steps[1:][inside]).sum() / len(own.first)
        if climb > LEAST_CLIMB and inside.mean() < 1 - ROUGH:
            drawn[lines.column == j] = np.mean(bend[~inside] > bend[inside].max() + TINY) > ROUGH
    return drawn


def _catches_up(holds: Runs, z: Floats, rows: Ints) -> bool:
    """A setting leaps into its holds as well as out, and an output in manual goes on from where it was."""
    steps = np.abs(np.diff(z)) * (np.diff(rows) == 1)
    into, out = (steps[np.isin(rows[:-1], before)] for before in (holds.first - 1, holds.last))
    if min(len(into), len(out)) < LEAST_DROPS or np.mean(steps > 0) < LIVING:
        return False
    usual, length = steps[steps > 0].mean(), min(int(np.median(holds.count)), len(z) // 2)
    travel = np.abs(z[length:] - z[:-length]).mean()
    leap = np.quantile(out, 0.7)  # now and then the process is back where the sensor stopped
    return bool(np.median(into) < LEAP * usual and leap > min(CATCH_UP * travel, LEAP * usual))


def _plant_pauses_too(holds: Runs, others: Floats, rows: Ints) -> bool:
    """Whether another column is still in these holds, as the wind is when a vane stands, or leaps at their
    ends, as at the start of a batch.
    """
    steps, rows = np.abs(np.diff(others, axis=0)), rows[:-1]
    inside, ends = within(rows, np.c_[holds.first, holds.last - 1]), np.isin(rows, holds.last)
    usual = steps[~inside].mean(axis=0)
    moving = (steps[~inside] > 0).mean(axis=0) > LIVING
    still = moving & (steps[inside].mean(axis=0) < usual / STILL)
    leaps = np.median(steps[ends], axis=0) > np.maximum(2 * LEAP * usual, RESPONSE)
    return bool((still | leaps).any())


def _keeps_dropping(holds: Runs, column: int, history: History) -> bool:
    """Unlike such a sensor, equipment that is switched off is so all through a history, or others respond."""
    z, zero = history.Z[:, column], history.zero[:, column]
    living = history.observed[:, column] & ~zero
    calm = np.r_[holds.first, history.length] - np.r_[0, holds.last]
    falls = np.flatnonzero(living[:-1] & zero[1:])
    if min(calm.max() / history.length, living.mean()) < UNTROUBLED or not len(falls):
        return False
    # Short zeros in that time show the long ones to be more of the same, as a wind's calms are.
    longest = calm.argmax()
    quiet = history.between(
        np.r_[0, holds.last + 1][longest], np.r_[holds.first, history.length][longest] - 1
    )
    if zero[quiet].sum() > RARER * zero.mean() * (quiet.stop - quiet.start):
        return False
    steep = np.median(np.abs(z[falls] - z[falls + 1])) > FALL * z[living].std()
    return bool(steep) and not _responds(history.Z, history.zero, falls)


def _responds(Z: Floats, zero: Bools, falls: Ints) -> bool:
    """Whether a column that does not itself drop to zero moves when this one falls, or none is left to."""
    before, after = np.maximum(falls - 1, 0), np.minimum(falls + RESPONSE_ROWS, len(Z) - 1)
    living = zero[falls + 1].mean(axis=0) < 0.5
    by_chance = (Z[RESPONSE_ROWS + 1 :] - Z[: -RESPONSE_ROWS - 1]).std(axis=0) / np.sqrt(len(falls))
    moved = np.abs(np.median(Z[after] - Z[before], axis=0)) > np.maximum(RESPONSE, BEYOND_CHANCE * by_chance)
    return not living.any() or bool(moved[living].any())
