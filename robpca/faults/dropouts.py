"""Sensors that keep dropping to zero, which their many holds would otherwise pass off as a habit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.runs import Runs
from robpca.numerics.spans import spans_of

LEAST_DROPS = 3
FALL = 1.0  # deviations of the living readings that the usual drop falls in one step
UNTROUBLED = 1 / 3  # share of the history that must pass without a long drop
RESPONSE, RESPONSE_ROWS = 0.25, 3  # deviations by which another column follows, within so many rows
BEYOND_CHANCE = 4.0  # standard errors


def find_dropouts(frozen: Runs, history: History) -> Iterator[Event]:
    """Unlike these, equipment that is switched off is so all through a history, or others respond."""
    holds, zero = frozen.where(frozen.value == 0), history.zero
    for j in np.flatnonzero(np.bincount(holds.column) >= LEAST_DROPS).tolist():
        own, z, living = holds.where(holds.column == j), history.Z[:, j], history.seen[:, j] & ~zero[:, j]
        calm = np.r_[own.first, history.length] - np.r_[0, own.last]
        falls = np.flatnonzero(living[:-1] & zero[1:, j])
        if min(calm.max() / history.length, living.mean()) < UNTROUBLED or not len(falls):
            continue
        if np.median(np.abs(z[falls] - z[falls + 1])) > FALL * z[living].std() and not _responds(
            history.Z, zero, falls
        ):
            for first, last in history.rows[spans_of(np.flatnonzero(zero[:, j]))].tolist():
                yield Event("stuck", j, first, last, 0.0, "frozen")


def _responds(Z: Floats, zero: Bools, falls: Ints) -> bool:
    """Whether a column that does not itself drop to zero moves when this one falls, or none is left to."""
    before, after = np.maximum(falls - 1, 0), np.minimum(falls + RESPONSE_ROWS, len(Z) - 1)
    living = zero[falls + 1].mean(axis=0) < 0.5
    by_chance = (Z[RESPONSE_ROWS + 1 :] - Z[: -RESPONSE_ROWS - 1]).std(axis=0) / np.sqrt(len(falls))
    moved = np.abs(np.median(Z[after] - Z[before], axis=0)) > np.maximum(RESPONSE, BEYOND_CHANCE * by_chance)
    return not living.any() or bool(moved[living].any())
