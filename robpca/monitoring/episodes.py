"""Alarms gathered into episodes, each with the columns that left and how far."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robpca.monitoring.blame import MOST_BLAMED
from robpca.monitoring.stream import RowStatistics
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import lengths, spans_of, union

BRIDGE = 3  # quiet rows that never end an episode
LEAST_BLAME = 0.25  # of the votes of the episode's worst column: fewer are chance
LASTING, LOOSELY = 20, 1.25  # a column with so many alarms, among so many times that, is named in any case
LATER_VOTE = 0.1  # less for each turn, so that among equals the column that is blamed first leads
ASTRAY = 0.3  # share of a lull in which a column is still the suspect, for its fault to be going on
BRIEF = 0.5  # of the shorter run of alarms beside it: the rest of a lull that is no longer ends nothing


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


def episodes_of(statistics: RowStatistics, limit: float) -> list[Episode]:
    if not len(rows := np.flatnonzero(statistics.alarm)):
        return []
    spans = _spans(statistics, rows)
    starts = np.searchsorted(rows, spans[:, 0])
    alarms = np.diff(starts, append=len(rows))
    peaks = np.fmax.reduceat(statistics.statistic[rows], starts) / limit
    departures: list[list[Departure]] = [[] for _ in spans]
    for episode, departure in _departures(statistics, rows, np.arange(len(spans)).repeat(alarms)):
        departures[episode].append(departure)
    return list(map(Episode, *spans.T.tolist(), alarms.tolist(), peaks.tolist(), map(tuple, departures)))


def _spans(statistics: RowStatistics, rows: Ints) -> Ints:
    """Runs of alarms, joined where one column's fault goes on between them."""
    runs, leading = spans_of(rows, BRIDGE), statistics.blamed[rows, 0]
    faults = (
        _lasting(rows[leading == j], np.flatnonzero(statistics.suspect == j))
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


def _departures(statistics: RowStatistics, rows: Ints, episodes: Ints) -> Iterator[tuple[int, Departure]]:
    """The columns of each episode, worst first. `episodes` has the number of each of the alarmed `rows`."""
    blamed = statistics.blamed[rows]
    alarm, turn = np.nonzero(blamed >= 0)
    # One group for each column of each episode, with its alarms in order.
    width = int(blamed.max()) + 1
    key = episodes[alarm] * width + blamed[alarm, turn]
    order = np.argsort(key, kind="stable")
    alarm, turn = alarm[order], turn[order]
    key, first, group, size = np.unique(
        key[order], return_index=True, return_inverse=True, return_counts=True
    )
    episode, column = np.divmod(key, width)

    votes, lasts = np.bincount(group, 1 - LATER_VOTE * turn), np.zeros(len(key), bool)
    opens, closes = slice(1 - LASTING), slice(LASTING - 1, None)  # each run of so many of a group's alarms
    dense = (group[opens] == group[closes]) & (alarm[closes] - alarm[opens] < LOOSELY * LASTING)
    lasts[group[closes][dense]] = True
    worst = np.lexsort((-votes, episode))
    top = np.searchsorted(episode, episode[worst])
    named = (votes[worst] >= LEAST_BLAME * votes[worst[top]]) | lasts[worst]
    worst = worst[named & (np.arange(len(worst)) - top < MOST_BLAMED)]

    measured, expected = statistics.measured[alarm, turn], statistics.expected[alarm, turn]
    typical = np.lexsort((measured - expected, group))[(first + size // 2)[worst]]
    fields = (
        column[worst],
        rows[alarm[first[worst]]],
        rows[alarm[typical]],
        measured[typical],
        expected[typical],
    )
    return zip(episode[worst].tolist(), map(Departure, *(own.tolist() for own in fields)), strict=True)
