"""The faults of a table. Rows count from 0, and both ends of a stretch are included."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.runs import Runs


@dataclass(frozen=True)
class Departure:
    """A drift or a trend."""

    column: int
    first: int
    last: int
    size: float  # at its end, in the column's units


@dataclass(frozen=True)
class Faults:
    direction: int  # 1 if the rows run forward in time, -1 if backward, 0 if they show no order
    stuck: Runs
    drifts: tuple[Departure, ...] = ()
    trends: tuple[Departure, ...] = ()

    @cached_property
    def stretches(self) -> Ints:
        """(m, 3): the column, first row and last row of each frozen run and each drift."""
        frozen = np.column_stack([self.stuck.column, self.stuck.first, self.stuck.last])
        return np.vstack([frozen, *((drift.column, drift.first, drift.last) for drift in self.drifts)])

    def explains(self, column: int, rows: Ints) -> Bools:
        """Which of a column's rows lie in a frozen run or a drift."""
        explained = np.zeros(len(rows), bool)
        for _, first, last in self.stretches[self.stretches[:, 0] == column]:
            explained |= (rows >= first) & (rows <= last)
        return explained
