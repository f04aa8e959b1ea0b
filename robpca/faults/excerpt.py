"""The rows in which sensor faults are sought: all of a small table, and stretches of a long one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.execution.sampling import sampled_in, stretches
from robpca.faults.events import Event
from robpca.models.normal.judgement import Judgement
from robpca.numerics.arrays import Floats, Ints, rows_at

MOST_CELLS, MOST_ROWS, LEAST_ROWS = 1_000_000, 50_000, 1000  # bound the search's time and memory
AROUND = 40  # rows on each side of a hold's ends: enough to see whether it came by degrees
WITHIN, PLACES = 120, 8  # rows of its inside, and the stretches that they are spread in


def even_rows(rows: int, width: int, seed: int) -> Ints:
    return stretches(rows, int(np.clip(MOST_CELLS // width, LEAST_ROWS, MOST_ROWS)), seed)


@dataclass(frozen=True)
class Excerpt:
    """Some rows, in order. Those of successive chunks merge."""

    rows: Ints
    values: Floats
    repaired: Floats

    @classmethod
    def of(cls, rows: Ints, first: int, judged: Judgement) -> Excerpt:
        here = sampled_in(rows, first, len(judged.values))
        return cls(here + first, rows_at(judged.values, here), rows_at(judged.repaired, here))

    def with_more(self, rows: Ints, judged: Judgement) -> Excerpt:
        order = np.argsort(every := np.r_[self.rows, rows])
        values, repaired = np.r_[self.values, judged.values], np.r_[self.repaired, judged.repaired]
        return Excerpt(every[order], values[order], repaired[order])

    def lacks(self, holds: Sequence[Event], length: int) -> Ints:
        """The further rows that it takes to judge these holds, the longest first, up to half as many again.

        Only its surroundings show that a hold is a rest, and only its inside that it is one hold at all.
        """
        if len(self.rows) == length or not holds:
            return self.rows[:0]
        wanted, around = [], np.arange(-AROUND, AROUND)
        for first, last in sorted(
            {(e.first, e.last) for e in holds}, key=lambda ends: (ends[0] - ends[1], ends)
        ):
            wanted += [first + around, first + stretches(last - first, WITHIN, 0, PLACES), last + 1 + around]
        rows = np.concatenate(wanted).clip(0, length - 1)
        rows = rows[~np.isin(rows, self.rows)]
        rows, place = np.unique(rows, return_index=True)
        return np.sort(rows[np.argsort(place)[: len(self.rows) // 2]])
