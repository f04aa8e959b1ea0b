"""The columns that make a row an alarm, and what they should have read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robpca.models.baseline import Baseline
from robpca.numerics.arrays import Floats, Ints

MOST_BLAMED = 5
LEAST_RESIDUAL = 3.0  # deviations, for a further column to be blamed


def blame(baseline: Baseline, windows: Floats, residual: Floats) -> Ints:
    """Take out the column whose absence helps most, until the row looks usual.

    Shares of a residual would smear one bad sensor over its neighbours. Once it is out, they are clean.
    """
    blamed, p = np.full((len(windows), MOST_BLAMED), -1), windows.shape[1] // (baseline.memory + 1)
    rows, gross = np.arange(len(windows)), baseline.envelope.gross(windows)
    for turn in range(min(MOST_BLAMED, p)):
        if not len(rows):
            break
        blamed[rows, turn] = np.where(
            gross < 0, baseline.envelope.column[np.abs(residual).argmax(axis=1)], gross
        )
        rest = _without(windows[rows], blamed[rows], p)
        (distance, residual), gross = baseline.envelope.measure(rest), baseline.envelope.gross(rest)
        # A sensor's limit is on its smoothed residual, which single rows pass by chance.
        over_limit = (baseline.sensor_ratios(residual).max(axis=1) > 1) & (baseline.smoothing == 1)
        still = ((distance > baseline.limit) | over_limit) & (np.abs(residual).max(axis=1) > LEAST_RESIDUAL)
        still |= gross >= 0
        rows, residual, gross = rows[still], residual[still], gross[still]
    return blamed


def expected_of(baselines: Sequence[Baseline], windows: Floats, period: Ints, columns: Ints) -> Floats:
    """What the rest of each window says, in its `period`, of its `columns`, which are padded with -1."""
    hidden = _without(windows, columns, windows.shape[1] // (baselines[0].memory + 1))
    expected = np.empty(columns.shape)
    for k in np.unique(period).tolist():
        own = period == k
        expected[own] = picked(baselines[k].envelope.expected(windows[own], hidden[own]), columns[own])
    return expected


def picked(X: Floats, columns: Ints) -> Floats:
    return np.where(columns < 0, np.nan, np.take_along_axis(X, columns, axis=1))


def _without(windows: Floats, columns: Ints, p: int) -> Floats:
    hidden = np.zeros((len(windows), p + 1), bool)  # the padding falls in the last
    np.put_along_axis(hidden, columns, True, axis=1)
    return np.where(np.tile(hidden[:, :p], windows.shape[1] // p), np.nan, windows)
