"""Columns that go round, as a wind vane does, or only one way, as a meter does."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from robpca.numerics.arrays import Floats

TURN = 360.0  # degrees
MOST_OF_IT, ALL_OF_IT = 0.5, 0.95  # of a turn: what readings span where their steps tell too, and where not
NARROWEST = 20.0  # degrees that the bulk of an angle's readings span
SECTOR, LEAST_PASSES = 1 / 6, 3  # of a turn, in which steps are counted; steps past north that show a dial
SEAM = 2.0  # degrees between the nearest readings on the two sides of north, which no spike makes by chance
CONTRARY = 0.04  # share of a counter's steps that may be resets or spikes
LEAST_STEPS = 20  # fewer show no habit
ENDS = np.array([0.004, 0.02, 0.98, 0.996])  # quantiles: nearly all the readings, and their bulk
BEARING = re.compile(r"(?<![a-z])(wd|wdir|dir|deg)(?![a-z]| ?[cf]\b)|direction|azimuth|heading|bearing|°\W*$")


def counts_on(up: Any, down: Any) -> Any:
    """From the numbers of steps each way, of one column or of several."""
    return (np.minimum(up, down) <= CONTRARY * (up + down)) & (up + down >= LEAST_STEPS)


def may_be_angle(low: Any, high: Any) -> Any:
    return (low >= -TURN / 2) & (high <= TURN) & (high - low <= TURN) & (high - low > NARROWEST)


def is_angle(low: float, high: float, steps: Floats, name: str) -> bool:
    """On a dial, a step of nearly a whole turn is a small one, and so commoner than half a turn."""
    if low < -1 and high > TURN / 2:
        return False
    if high - low > MOST_OF_IT * TURN:
        size = np.abs(steps) / TURN
        whole, half = ((size > 1 - SECTOR) & (size <= 1)).sum(), (np.abs(size - 0.5) < SECTOR / 2).sum()
        if whole >= max(LEAST_PASSES, half):
            return True
    return bool(high - low > TURN / 4 and BEARING.search(name.casefold()))


def passes_north(ordered: Floats) -> bool:
    """Whether the sorted readings run up to one end of the dial and go on from the other, however few do."""
    near = np.searchsorted(ordered, [SECTOR * TURN / 2, (1 - SECTOR / 2) * TURN])
    meet = ordered[0] >= 0 and ordered[0] + TURN - SEAM < ordered[-1] <= TURN
    return bool(meet and min(near[0], len(ordered) - near[1]) >= LEAST_PASSES)


def ends_with_the_dial(ordered: Floats) -> bool:
    """With no order only the ends tell: readings fill a whole turn and stop there, where a tail goes on."""
    least, low, high, most = np.interp(ENDS * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    start = -TURN / 2 * (low < -1)
    return bool(high - low > ALL_OF_IT * TURN and least >= start - 1 and most <= start + TURN + 1)
