"""Columns that go round, as a wind vane does, or only one way, as a meter does."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from robpca.numerics.arrays import Floats

TURN = 360.0  # degrees
MOST_OF_IT, ALL_OF_IT = 0.5, 0.95  # of a turn: what readings span where their steps tell too, and where not
CONTRARY = 0.04  # share of a counter's steps that may be resets or spikes
LEAST_STEPS = 20  # fewer show no habit
ENDS = np.array([0.004, 0.02, 0.98, 0.996])  # quantiles: nearly all the readings, and their bulk
BEARING = re.compile(r"(?<![a-z])(wd|wdir|dir|deg)(?![a-z]| ?[cf]\b)|direction|azimuth|heading|bearing|°\W*$")


def counts_on(up: Any, down: Any) -> Any:
    """From the numbers of steps each way, of one column or of several."""
    return (np.minimum(up, down) <= CONTRARY * (up + down)) & (up + down >= LEAST_STEPS)


def may_be_angle(low: Any, high: Any) -> Any:
    return (low >= -TURN / 2) & (high <= TURN) & (high - low <= TURN) & (high - low > TURN / 18)


def is_angle(low: float, high: float, steps: Floats, name: str) -> bool:
    """On a dial, a step of nearly a whole turn is a small one, and so commoner than half a turn."""
    if low < -1 and high > TURN / 2:
        return False
    if high - low > MOST_OF_IT * TURN:
        size = np.abs(steps) / TURN
        whole, half = ((size > 5 / 6) & (size <= 1)).sum(), (np.abs(size - 0.5) < 1 / 12).sum()
        if whole >= max(3, half):
            return True
    return bool(high - low > TURN / 4 and BEARING.search(name.casefold()))


def ends_with_the_dial(ordered: Floats) -> bool:
    """With no order only the ends tell: readings fill a whole turn and stop there, where a tail goes on."""
    least, low, high, most = np.interp(ENDS * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    start = -TURN / 2 * (low < -1)
    return bool(high - low > ALL_OF_IT * TURN and least >= start - 1 and most <= start + TURN + 1)
