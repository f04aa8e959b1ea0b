"""The columns that make a row an alarm, and what they should have read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robpca.faults.instruments import channels
from robpca.models.baseline.envelope import Envelope
from robpca.models.baseline.model import Baseline
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.contributions import group_contribution
from robpca.numerics.groups import positions_by_value

MOST_BLAMED = 5  # columns: with more, the process has moved
LEAST_RESIDUAL = 3.0  # deviations, for a further column to be blamed


class _Rest(NamedTuple):
    """Rows without their blamed columns."""

    unusual: Bools
    distance: Floats
    residual: Floats
    gross: Ints  # a column that is far from every mode, or -1


def blame(baseline: Baseline, windows: Floats, residual: Floats) -> Ints:
    """The columns of each row, worst first, padded with -1.

    Sensors that fail alike vouch for each other, and outvote the good ones beside them. So they are tried
    together too, and are blamed instead if that leaves less of the row's distance unexplained.
    """
    blamed, distance = _one_by_one(baseline, windows, residual)
    rows = np.flatnonzero((blamed[:, 1] >= 0) | (distance > baseline.limit))
    cost, rivals = _cost(blamed, distance), _pulling_on(baseline.envelope, blamed[rows, 0], residual[rows])
    for count in range(MOST_BLAMED - 1, 1, -1):
        if not len(rows):
            break
        rivals[:, count:] = -1
        rest = _judged_without(baseline, windows[rows], rivals)
        own_cost = _cost(rivals, rest.distance)
        better = (own_cost < cost[rows]) & (rivals[:, 1] >= 0) & ~rest.unusual
        blamed[rows[better]], cost[rows[better]] = rivals[better], own_cost[better]
        rows, rivals = rows[~rest.unusual], rivals[~rest.unusual]  # fewer would not clear those either

    rows, instrument = np.flatnonzero(blamed[:, 1] >= 0), baseline.instrument
    if len(rows) and instrument is not None and channels(instrument):
        own = _likeliest_instrument(baseline, instrument, residual[rows])
        outvoted = ~(blamed[rows, :, None] == own[:, None]).any(axis=2) & (blamed[rows] >= 0)
        cleared = outvoted.any(axis=1) & ~_judged_without(baseline, windows[rows], own).unusual
        blamed[rows[cleared]] = own[cleared]
    return blamed


def _cost(blamed: Ints, distance: Floats) -> Floats:
    """Of an explanation: the squared distance that it leaves, and a price for each column that it blames."""
    return distance + LEAST_RESIDUAL**2 * (blamed >= 0).sum(axis=1)


def _pulling_on(envelope: Envelope, column: Ints, residual: Floats) -> Ints:
    """For each row, the other columns that do most to put its `column` in the wrong, padded with -1."""
    joint, q, row = envelope.joint, envelope.width, np.arange(len(column))
    partial = (joint.axes[:, column].T * joint.weights) @ joint.axes[:, :q] / np.sqrt(joint.diagonal[:q])
    pull = partial * residual * residual[row, column, None]
    by_column = np.zeros((len(row), q + MOST_BLAMED))  # spare columns pad a narrow table
    np.add.at(by_column.T, envelope.column, pull.T)  # an angle has two signals
    by_column[row, column] = 0
    most = np.argsort(-by_column, axis=1)[:, :MOST_BLAMED]
    return np.where(by_column[row[:, None], most] > 0, most, -1)


def _one_by_one(baseline: Baseline, windows: Floats, residual: Floats) -> tuple[Ints, Floats]:
    """Take out the column whose absence helps most, until the row looks usual. Also the distance then left.

    Shares of a residual would smear one bad sensor over its neighbours. Once it is out, they are clean.
    """
    blamed, distance = np.full((len(windows), MOST_BLAMED), -1), np.zeros(len(windows))
    rows, gross = np.arange(len(windows)), baseline.envelope.gross(windows)
    for turn in range(min(MOST_BLAMED, _columns_in(baseline, windows))):
        if not len(rows):
            break
        worst = baseline.envelope.column[np.abs(residual).argmax(axis=1)]
        blamed[rows, turn] = np.where(gross < 0, worst, gross)
        rest = _judged_without(baseline, windows[rows], blamed[rows])
        distance[rows] = rest.distance
        rows, residual, gross = rows[rest.unusual], rest.residual[rest.unusual], rest.gross[rest.unusual]
    return blamed, distance


def _judged_without(baseline: Baseline, windows: Floats, columns: Ints) -> _Rest:
    rest = _without(baseline, windows, columns)
    (distance, residual), gross = baseline.envelope.measure(rest), baseline.envelope.gross(rest)
    # A sensor's limit is on its smoothed residual, which single rows pass by chance.
    over_limit = (baseline.sensor_ratios(residual).max(axis=1) > 1) & (baseline.smoothing == 1)
    unusual = ((distance > baseline.limit) | over_limit) & (np.abs(residual).max(axis=1) > LEAST_RESIDUAL)
    return _Rest(unusual | (gross >= 0), distance, residual, gross)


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

    Those after the window's own are `constants`, whose ranges are given. Where the whole process has moved,
    the rest says nothing, and the baseline's mean stands for what was expected.
    """
    p, moved = _columns_in(baselines[0], windows), columns[:, MOST_BLAMED - 1 :].max(axis=1, initial=-1) >= 0
    hidden = _without(baselines[0], windows, np.minimum(columns, p))
    expected = np.empty((len(windows), p + constants.shape[1]))
    expected[:, p:] = constants.mean(axis=0)
    for k, own in positions_by_value(period):
        expected[own, :p] = baselines[k].envelope.expected(windows[own], hidden[own], moved[own])
    return picked(expected, columns)


def picked(X: Floats, columns: Ints) -> Floats:
    return np.where(columns < 0, np.nan, np.take_along_axis(X, columns, axis=1))


def _columns_in(baseline: Baseline, windows: Floats) -> int:
    return windows.shape[1] // (baseline.memory + 1)


def _without(baseline: Baseline, windows: Floats, columns: Ints) -> Floats:
    hidden = np.zeros((len(windows), _columns_in(baseline, windows) + 1), bool)  # padding falls in the last
    np.put_along_axis(hidden, columns, True, axis=1)
    return np.where(np.tile(hidden[:, :-1], baseline.memory + 1), np.nan, windows)
