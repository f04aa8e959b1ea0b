"""Tags that are frozen, as against those that rest."""

from __future__ import annotations

import numpy as np

from robpca.numerics.arrays import Bools, Floats
from robpca.numerics.runs import Repeats, Runs, frozen_after


def find_stuck(repeats: Repeats, row_flags: Bools, sample: Floats, low: Floats, high: Floats) -> Runs:
    """`sample` is some of the rows. `low` and `high` are each column's range over all of them."""
    runs, readings, total = repeats.joined()
    column = runs.column
    # The usual run is judged without the longest few, which are the suspects.
    suspect = runs.count > 5 * (readings / np.maximum(total, 1))[column]
    usual = (readings - np.bincount(column, runs.count * suspect, len(total))) / np.maximum(
        total - np.bincount(column, suspect, len(total)), 1
    )
    frozen = (runs.count >= frozen_after(np.maximum(usual, 1))[column]) & (total[column] > 10)
    for i in np.flatnonzero(frozen):
        j, value = column[i], runs.value[i]
        rests = ((column == j) & (runs.value == value) & (runs.count >= runs.count[i] / 8)).sum() >= 3
        # A tag that often repeats itself and has many long runs, such as a totaliser, rests by nature.
        rests |= usual[j] > 1.3 and ((column == j) & (runs.count >= runs.count[i] / 5)).sum() > 4
        # A valve fully open or a dry rain gauge sits at the end of its range. A dead sensor jumps there.
        others = sample[:, j]
        others = others[(others != value) & ~np.isnan(others)]
        at_limit = value in (low[j], high[j]) and (
            len(np.unique(others)) < 6 or np.abs(others - value).min() <= 0.15 * np.ptp(others)
        )
        frozen[i] = not (rests or at_limit or row_flags[runs.first[i] : runs.last[i] + 1].mean() > 0.5)
    return runs.where(frozen)
