"""Sets of rows as inclusive (first, last) spans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from robpca.numerics.arrays import Bools, Ints

MOST_SPANS = 1000  # that are kept of a set, which bounds memory and the JSON
MOST_COMPARED = 10  # groups before it that a set is held against: one of about its size is among those


def spans_of(rows: Ints, bridge: int = 0) -> Ints:
    """(m, 2) spans of sorted rows. Holes of up to `bridge` rows do not end a span."""
    return _joined(np.asarray(rows), np.asarray(rows), bridge)


def join(spans: Ints, bridge: int = 0) -> Ints:
    """Merge sorted spans that touch."""
    return _joined(spans[:, 0], spans[:, 1], bridge)


def _joined(first: Ints, last: Ints, bridge: int) -> Ints:
    if not len(first):
        return np.zeros((0, 2), int)
    breaks = np.empty(len(first) + 1, bool)
    breaks[0], breaks[1:-1], breaks[-1] = True, first[1:] - last[:-1] > 1 + bridge, True
    return np.array([first[breaks[:-1]], last[breaks[1:]]]).T


def union(sets: Sequence[Ints]) -> Ints:
    spans = np.concatenate(sets)
    spans = spans[spans[:, 0].argsort(kind="stable")]
    spans[:, 1] = np.maximum.accumulate(spans[:, 1])
    return join(spans)


def coinciding(sets: Sequence[Ints], share: float = 0.8) -> list[list[int]]:
    """Groups of the sets of spans, largest first, that have this share of their rows in common."""
    groups: list[list[int]] = []
    for i, spans in enumerate(sets):
        for group in groups[-MOST_COMPARED:]:
            either = lengths(union([spans, sets[group[0]]])).sum()
            if either and lengths(spans).sum() + lengths(sets[group[0]]).sum() - either >= share * either:
                group.append(i)
                break
        else:
            groups.append([i])
    return groups


def lengths(spans: Ints) -> Ints:
    return spans[:, 1] - spans[:, 0] + 1


def longest_of(spans: Ints, most: int) -> Ints:
    """In their order."""
    return spans if len(spans) <= most else spans[np.sort(np.argsort(-lengths(spans), kind="stable")[:most])]


def within(rows: Ints, spans: Ints) -> Bools:
    """Which of `rows` lie in one of the sorted spans."""
    edges = (spans + np.array([0, 1])).ravel()
    return np.searchsorted(edges, rows, side="right") % 2 == 1


@dataclass(frozen=True)
class Tally:
    """How many rows, and where the first of them are. Tallies of neighbouring chunks add."""

    count: int = 0
    spans: Ints = field(default_factory=lambda: np.zeros((0, 2), int))

    @classmethod
    def of(cls, rows: Ints) -> Tally:
        return cls(len(rows), spans_of(rows)[:MOST_SPANS])

    def shifted(self, rows: int) -> Tally:
        return Tally(self.count, self.spans + rows)

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.count + other.count, union([self.spans, other.spans])[:MOST_SPANS])
