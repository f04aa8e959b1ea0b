"""Columns that are channels of one instrument, such as a mean and its maximum, and faults that are one."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from robpca.faults.events import Event
from robpca.models.tags import Tag
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import coinciding, union

_WORDS = re.compile(r"[^\W_]+")
_CAPITAL = re.compile(r"(?<=[A-Za-z0-9])(?=[A-Z][a-z])")
STATISTICS = {"avg", "average", "mean", "max", "maximum", "std", "stdev", "stddev", "sd", "min", "minimum"}
COMPARED_ROWS = 1000  # enough to tell a copy of a column
TOGETHER, CHANNELS_TOGETHER = 0.8, 0.3  # share of their rows that two stretches of one cause have in common


def instruments_of(tags: Sequence[Tag]) -> list[str]:
    """As stated, or else what two names share once the word for a statistic is taken from one or both."""
    words = [_WORDS.findall(_CAPITAL.sub(" ", tag.name).casefold()) for tag in tags]
    stems = [" ".join(word for word in own if word not in STATISTICS) for own in words]
    summarised = {
        stem for stem, own in zip(stems, words, strict=True) if stem and STATISTICS.intersection(own)
    }
    return [
        tag.instrument or (stem if stem in summarised else tag.name or str(j))
        for j, (tag, stem) in enumerate(zip(tags, stems, strict=True))
    ]


def numbered_instruments(tags: Sequence[Tag], values: Floats) -> Ints:
    """The same number for the channels of one. A tag that was exported twice is one instrument too."""
    first: dict[bytes, int] = {}
    some = values[:: len(values) // COMPARED_ROWS + 1]
    original = [first.setdefault(column.tobytes(), j) for j, column in enumerate(some.T)]
    return np.unique(instruments_of(tags), return_inverse=True)[1][original]


def channels(instrument: Ints) -> list[Ints]:
    """The positions of each instrument that has several."""
    return [np.flatnonzero(instrument == number) for number in np.flatnonzero(np.bincount(instrument) > 1)]


def by_cause(events: Iterable[Event], instruments: Sequence[str]) -> list[list[Event]]:
    """Columns that fail over the same rows have one cause, as have all failures of the same columns."""
    dead: dict[int, list[Event]] = defaultdict(list)
    rest: list[Event] = []
    for event in events:
        (dead[event.column] if event.code == "stuck" else rest).append(event)
    columns, causes = sorted(dead.values(), key=lambda own: -_rows(own)), []
    for group in coinciding([spans_of_events(own) for own in columns], TOGETHER):
        if len(group) > 1:
            causes.append([event for i in group for event in columns[i]])
        else:
            rest += columns[group[0]]
    for cause in causes:  # a column with further failures of its own still shares these
        stretches = {(event.first, event.last): event for event in cause}.values()
        shared = {event for event in rest if any(_coincide(event, other, instruments) for other in stretches)}
        cause += [event for event in rest if event in shared]
        rest = [event for event in rest if event not in shared]
    return sorted([*causes, *_by_time(rest, instruments)], key=lambda cause: -_rows(cause))


def spans_of_events(events: Iterable[Event]) -> Ints:
    return union([np.array([(event.first, event.last) for event in events])])


def _rows(events: list[Event]) -> int:
    return sum(event.rows for event in events)


def _by_time(events: list[Event], instruments: Sequence[str]) -> Iterable[list[Event]]:
    groups: list[list[Event]] = []
    open_groups: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.first):
        open_groups = [group for group in open_groups if group[0].last >= event.first]
        group = next((group for group in open_groups if _coincide(group[0], event, instruments)), [])
        if not group:
            groups.append(group)
            open_groups.append(group)
        group.append(event)
    causes: dict[object, list[Event]] = defaultdict(list)
    for group in groups:
        causes[group[0].code, frozenset(event.column for event in group), group[0].rival] += group
    return causes.values()


def _coincide(a: Event, b: Event, instruments: Sequence[str]) -> bool:
    common = (min(a.last, b.last) - max(a.first, b.first) + 1) / (
        max(a.last, b.last) - min(a.first, b.first) + 1
    )
    if instruments[a.column] == instruments[b.column] and (a.code == "stuck") == (b.code == "stuck"):
        return common >= CHANNELS_TOGETHER
    if a.code == b.code == "stuck":
        return common >= TOGETHER
    return a.code == b.code and common == 1 and math.isclose(a.size, b.size, rel_tol=1e-3)  # copies
