"""Tables of samples that are listed by group. With no time stamps, they can pass for a history."""

from __future__ import annotations

import numpy as np

from robpca.faults.history import History
from robpca.faults.regression import BLOCKS, TINY, block_means
from robpca.numerics.arrays import Bools, Floats

MEMORY = 1.0  # median squared change between blocks, over that of independent rows, for which it is 0.45
BORDER, BORDER_COLUMNS = 4.0, 3  # standard errors by which so many columns change between two groups
REPEATS = 0.1  # share of the steps
LEAP = 0.2  # deviations
IRREGULAR = 2.0  # times as long as its short runs that its long ones are; an analyser keeps to a cycle


def are_independent_groups(history: History) -> bool:
    """Whether the rows are alike only by their group: independent within it, with a jump at its border."""
    Z = history.Z[:, history.kinds.smooth]
    width = len(Z) // BLOCKS
    if width < 2 or Z.shape[1] < BORDER_COLUMNS:
        return False
    error = np.sqrt(np.mean(np.diff(Z, axis=0) ** 2, axis=0) / width) + TINY
    means = block_means(Z, width) / error
    memory = np.median(np.diff(means, axis=0) ** 2, axis=0)
    jumps = np.abs(means[2:] - means[:-2]) > BORDER  # across the block in which a border falls
    return bool(np.quantile(memory, 0.75) < MEMORY and jumps.sum(axis=1).max() >= BORDER_COLUMNS)


def group_attributes(history: History, columns: Bools) -> Bools:
    """Of these columns, those that say something of a row's group, as a town's tax rate or a recipe does."""
    found = np.zeros(len(columns), bool)
    for j in np.flatnonzero(columns).tolist():
        found[j] = _leaps_between_runs(history.Z[history.observed[:, j], j])
    return found


def _leaps_between_runs(z: Floats) -> bool:
    """It repeats itself at many values, for irregular lengths. Unlike a coarse sensor, it skips digits."""
    _, rank, times = np.unique(z, return_inverse=True, return_counts=True)
    changes = np.flatnonzero(np.diff(rank))
    repeats = np.delete(rank[1:], changes)
    if len(changes) < BLOCKS or (repeats != times.argmax()).sum() < REPEATS * (len(z) - times.max()):
        return False
    short, long = np.quantile(np.diff(changes), [0.05, 0.97])
    return bool(
        long > IRREGULAR * short
        and np.median(np.abs(np.diff(z)[changes])) > LEAP
        and np.median(np.abs(np.diff(rank)[changes])) > 1
    )
