"""Blanks that keep to a schedule, and so are by design."""

from __future__ import annotations

import numpy as np

from robpca.durations import DAY, HOUR
from robpca.numerics.arrays import Bools, Floats

LEAST_TURNS = 6  # a sensor that was replaced by another hands over once
MOST_COLUMNS = 64  # that are compared in pairs
LEAST_DAYS = 3  # fewer show no schedule
NEARLY_ALWAYS, MOST_BLANKS = 0.9, 0.7  # shares of an hour's rows; of the blanks, since dawn and dusk move


def take_turns(observed: Bools) -> Bools:
    """The columns that are read only while another is not, as a meter's day and night registers are."""
    turns = np.zeros(observed.shape[1], bool)
    read = observed[:, :MOST_COLUMNS].astype(float)
    apart = read.T @ read == 0
    for a, b in np.argwhere(np.triu(apart, 1)).tolist():
        handovers = np.count_nonzero(np.diff(observed[observed[:, a] | observed[:, b], a]))
        turns[[a, b]] |= handovers >= LEAST_TURNS
    # A register that is seldom read shows few turns of its own.
    turns[:MOST_COLUMNS] |= apart[turns[:MOST_COLUMNS]].any(axis=0)
    return turns


def come_daily(blank: Bools, seconds: Floats) -> bool:
    """Whether blanks come at the same hours each day, and not at others, as an inverter's do by night."""
    blank, seconds = blank[~np.isnan(seconds)], seconds[~np.isnan(seconds)]
    if not blank.any() or len(np.unique(seconds[~blank] // DAY)) < LEAST_DAYS:
        return False
    hour = (seconds % DAY // HOUR).astype(int)
    share = np.bincount(hour, blank) / np.maximum(np.bincount(hour), 1)
    return bool(
        np.mean(share[hour[blank]] >= NEARLY_ALWAYS) > MOST_BLANKS and share[hour].min() < 1 - MOST_BLANKS
    )
