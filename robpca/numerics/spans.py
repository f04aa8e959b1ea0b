"""Sets of rows as inclusive (first, last) spans."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from robpca.numerics.arrays import Bools, Ints

MOST_SPANS = 1000


def spans_of(rows: Ints, bridge: int = 0) -> Ints:
    """(m, 2) spans of sorted rows. Holes of up to `bridge` rows do not end a span."""
    return join(np.broadcast_to(np.reshape(rows, (-1, 1)), (len(rows), 2)), bridge)


def join(spans: Ints, bridge: int = 0) -> Ints:
    """Merge sorted spans that touch."""
    if not len(spans):
        return np.zeros((0, 2), int)
    breaks = np.ones(len(spans) + 1, bool)
    breaks[1:-1] = spans[1:, 0] - spans[:-1, 1] > 1 + bridge
    return np.array([spans[breaks[:-1], 0], spans[breaks[1:], 1]]).T


def lengths(spans: Ints) -> Ints:
    return spans[:, 1] - spans[:, 0] + 1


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
        spans = np.vstack([self.spans, other.spans])
        return Tally(self.count + other.count, join(spans[spans[:, 0].argsort(kind="stable")])[:MOST_SPANS])
