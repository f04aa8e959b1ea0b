"""Columns that creep, where no other column can say whether the sensor or the process does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from robpca.faults.events import Event
from robpca.faults.history import History
from robpca.faults.regression import block_means
from robpca.numerics.arrays import Floats

MOST_BINS, LEAST_BINS, LEAST_BIN_ROWS = 480, 12, 4  # of averaged rows; fewer bins show no wander
UNPREDICTED = 0.5  # share of a column's variance; with less, a drift would show against the others
TREND_ALPHA, LEAST_TREND = 1e-3, 1.0  # chance; deviations over the table, below which it misleads nobody


def find_trends(
    history: History, unexplained: Floats, faults: Sequence[Event], direction: int
) -> Iterator[Event]:
    """The slopes of the sound columns that the others do not predict, judged against their own wander."""
    alone = history.kinds.smooth & (unexplained > UNPREDICTED)
    alone[[fault.column for fault in faults]] = False
    columns = np.flatnonzero(alone)
    width = max(LEAST_BIN_ROWS, len(history.rows) // MOST_BINS)
    bins = len(history.rows) // width
    if bins < LEAST_BINS or not len(columns):
        return
    t = block_means(history.rows.astype(float), width)
    y = block_means(history.Z[:, columns], width)
    t, y = t - t.mean(), y - y.mean(axis=0)
    slope = t @ y / (t @ t)
    rest = y - np.outer(t, slope)
    squares = np.maximum((rest**2).sum(axis=0), 1e-300)
    # Neighbouring bins are alike, so they count for fewer. The estimate of how alike is biased low.
    serial = np.clip((rest[1:] * rest[:-1]).sum(axis=0) / squares + 4 / bins, 0, 0.999)
    freedom = bins * (1 - serial) / (1 + serial) - 2
    error = np.sqrt(squares / (t @ t) / np.maximum(freedom, 1e-9))
    chance, change = 2 * special.stdtr(np.maximum(freedom, 1), -np.abs(slope) / error), slope * (t[-1] - t[0])
    for i in np.flatnonzero((chance < TREND_ALPHA / np.sqrt(len(columns))) & (np.abs(change) >= LEAST_TREND)):
        size = direction * change[i] * history.spread[columns[i]]
        yield Event("trend", int(columns[i]), 0, history.length - 1, float(size))
