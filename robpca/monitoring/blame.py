"""The columns that make a row an alarm, and what they should have read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robpca.faults.instruments import channels
from robpca.models.baseline import Baseline
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.contributions import group_contribution

MOST_BLAMED = 5  # columns: with more, the process has moved
LEAST_RESIDUAL = 3.0  # deviations, for a further column to be blamed


def blame(baseline: Baseline, windows: Floats, residual: Floats) -> Ints:
    """The columns of each row, worst first, padded with -1."""
    blamed = _one_by_one(baseline, windows, residual)
    # Channels that fail together vouch for each other, and would outvote the good sensors beside them.
    rows, instrument = np.flatnonzero(blamed[:, 1] >= 0), baseline.instrument
    if len(rows) and instrument is not None and channels(instrument):
        own = _likeliest_instrument(baseline, instrument, residual[rows])
        outvoted = ~(blamed[rows, :, None] == own[:, None]).any(axis=2) & (blamed[rows] >= 0)
        cleared = outvoted.any(axis=1) & ~_judged_without(baseline, windows[rows], own)[0]
        blamed[rows[cleared]] = own[cleared]
    return blamed


def _one_by_one(baseline: Baseline, windows: Floats, residual: Floats) -> Ints:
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
        still, residual, gross = _judged_without(baseline, windows[rows], blamed[rows])
        rows, residual, gross = rows[still], residual[still], gross[still]
    return blamed


def _judged_without(baseline: Baseline, windows: Floats, columns: Ints) -> tuple[Bools, Floats, Ints]:
    """Which rows are still unusual, their residuals, and any column that is far from every mode."""
    rest = _without(windows, columns, windows.shape[1] // (baseline.memory + 1))
    (distance, residual), gross = baseline.envelope.measure(rest), baseline.envelope.gross(rest)
    # A sensor's limit is on its smoothed residual, which single rows pass by chance.
    over_limit = (baseline.sensor_ratios(residual).max(axis=1) > 1) & (baseline.smoothing == 1)
    still = ((distance > baseline.limit) | over_limit) & (np.abs(residual).max(axis=1) > LEAST_RESIDUAL)
    return still | (gross >= 0), residual, gross


def _likeliest_instrument(baseline: Baseline, instrument: Ints, residual: Floats) -> Ints:
    """For each row, the channels of the one that adds most to its distance, padded with -1."""
    envelope, groups = baseline.envelope, [own[:MOST_BLAMED] for own in channels(instrument)]
    signals = (np.flatnonzero(np.isin(envelope.column, own)) for own in groups)
    added = [group_contribution(envelope.joint, own, residual[:, own]) for own in signals]
    padded = np.array([np.pad(own, (0, MOST_BLAMED - len(own)), constant_values=-1) for own in groups])
    return padded[np.argmax(added, axis=0)]


def expected_of(
    baselines: Sequence[Baseline], windows: Floats, period: Ints, columns: Ints, constants: Floats
) -> Floats:
    """What the rest of each window says, in its `period`, of its `columns`, which are padded with -1.

    Those after the window's own are `constants`, whose ranges are given.
    """
    p = windows.shape[1] // (baselines[0].memory + 1)
    hidden, expected = (
        _without(windows, np.minimum(columns, p), p),
        np.empty((len(windows), p + constants.shape[1])),
    )
    expected[:, p:] = constants.mean(axis=0)
    for k in np.unique(period).tolist():
        own = period == k
        expected[own, :p] = baselines[k].envelope.expected(windows[own], hidden[own])
    return picked(expected, columns)


def picked(X: Floats, columns: Ints) -> Floats:
    return np.where(columns < 0, np.nan, np.take_along_axis(X, columns, axis=1))


def _without(windows: Floats, columns: Ints, p: int) -> Floats:
    hidden = np.zeros((len(windows), p + 1), bool)  # the padding falls in the last
    np.put_along_axis(hidden, columns, True, axis=1)
    return np.where(np.tile(hidden[:, :p], windows.shape[1] // p), np.nan, windows)
