"""Alarms gathered into episodes, each with the columns that left and how far."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.monitoring.blame import MOST_BLAMED
from robpca.monitoring.stream import Readings
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import lengths, spans_of, union

BRIDGE = 3  # quiet rows that never end an episode
LEAST_BLAME = 0.25  # of the episode's worst column
LASTING = 20  # rows: a column that is blamed in about so many on end is named in any case
ASTRAY, BRIEF = 0.3, 0.5  # shares: of a lull's rows, and of the shorter span beside it


@dataclass(frozen=True)
class Departure:
    column: int
    first: int  # the row in which it left, from 0
    typical: int  # the row in which it is off by its median
    measured: float
    expected: float


@dataclass(frozen=True)
class Episode:
    first: int  # rows from 0
    last: int
    alarms: int
    peak: float  # times the limit
    departures: tuple[Departure, ...]  # worst first


def episodes_of(readings: Readings, limit: float) -> list[Episode]:
    rows, episodes = np.flatnonzero(readings.alarm), []
    for first, last in _spans(readings, rows).tolist():
        own = slice(*np.searchsorted(rows, [first, last + 1]))
        blamed, measured, expected = (
            readings.blamed[rows[own]],
            readings.measured[own],
            readings.expected[own],
        )
        departures = tuple(_departure(j, rows[own], blamed, measured, expected) for j in _named(blamed))
        peak = float(np.nanmax(readings.statistic[first : last + 1]) / limit)
        episodes.append(Episode(first, last, len(blamed), peak, departures))
    return episodes


def _spans(readings: Readings, rows: Ints) -> Ints:
    """Runs of alarms, joined where one column's fault goes on between them."""
    runs, leading = spans_of(rows, BRIDGE), readings.blamed[rows, 0]
    faults = (
        _lasting(rows[leading == j], np.flatnonzero(readings.suspect == j))
        for j in np.unique(leading[leading >= 0]).tolist()
    )
    return union([runs, *faults])


def _lasting(alarms: Ints, suspected: Ints) -> Ints:
    """Spans of one column's alarms. A lull ends none if the column stays suspect, or if it is brief."""
    spans = spans_of(alarms, BRIDGE)
    while len(spans) > 1:
        ends, starts = spans[:-1, 1] + 1, spans[1:, 0]
        lull, astray = starts - ends, np.searchsorted(suspected, starts) - np.searchsorted(suspected, ends)
        beside = np.minimum(lengths(spans[:-1]), lengths(spans[1:]))
        parted = (astray < ASTRAY * lull) & (lull - astray > BRIEF * beside)
        if parted.all():
            break
        spans = np.column_stack([spans[np.r_[True, parted], 0], spans[np.r_[parted, True], 1]])
    return spans


def _named(blamed: Ints) -> list[int]:
    """The columns of an episode, worst first."""
    row, turn = np.nonzero(blamed >= 0)
    column = blamed[row, turn]
    votes = np.bincount(column, 1 - 0.1 * turn)  # among equals, the one named first leads

    def lasts(rows: Ints) -> bool:
        return len(rows) >= LASTING and bool(
            (rows[LASTING - 1 :] - rows[: 1 - LASTING] < 1.25 * LASTING).any()
        )

    worst = np.argsort(-votes, kind="stable")[:MOST_BLAMED].tolist()
    return [j for j in worst if votes[j] >= LEAST_BLAME * votes.max() or lasts(row[column == j])]


def _departure(j: int, rows: Ints, blamed: Ints, measured: Floats, expected: Floats) -> Departure:
    at = np.nonzero(blamed == j)
    rows, measured, expected = rows[at[0]], measured[at], expected[at]
    typical = np.argsort(measured - expected, kind="stable")[len(rows) // 2]
    return Departure(j, int(rows[0]), int(rows[typical]), float(measured[typical]), float(expected[typical]))
