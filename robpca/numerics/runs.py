"""Runs of one repeated value in a column, found chunk by chunk and joined across the borders."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Bools, Floats, Ints

LEAST_RUN = 15  # readings; a tag that changes at every row is frozen after this many


@dataclass(frozen=True)
class Runs:
    """One entry a run. Gaps neither end a run nor count towards it."""

    column: Ints
    first: Ints
    last: Ints
    count: Ints
    value: Floats

    def where(self, mask: Bools | Ints) -> Runs:
        return Runs(*(values[mask] for values in vars(self).values()))

    def plus(self, other: Runs) -> Runs:
        return Runs(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def cover(self, other: Runs) -> Bools:
        """Which of the `other` runs have their middle in one of these, which are in order."""
        stride = max(self.last.max(initial=0), other.last.max(initial=0)) + 2
        edges = (np.column_stack([self.first, self.last + 1]) + stride * self.column[:, None]).ravel()
        middle = (other.first + other.last) // 2 + stride * other.column
        return np.searchsorted(np.maximum.accumulate(edges), middle, "right") % 2 == 1


@dataclass(frozen=True)
class Repeats:
    """A chunk's long runs, and those at its borders, which the next chunk may lengthen."""

    runs: Runs
    opens: Bools  # the run is its column's first in the chunk
    totals: Ints  # (chunks, 2, p): readings, and runs of any length

    @classmethod
    def of(cls, first_row: int, X: Floats) -> Repeats:
        by_column = np.ascontiguousarray(X.T)
        observed = ~np.isnan(by_column)
        gaps = np.flatnonzero(~observed)
        values = by_column[observed] if len(gaps) else by_column.ravel()
        readings = len(X) - np.bincount(gaps // len(X), minlength=len(observed))
        ends = np.cumsum(readings)
        heads, tails = (ends - readings)[readings > 0], ends[readings > 0] - 1
        new = np.ones(len(values) + 1, bool)
        new[1:-1] = values[1:] != values[:-1]
        new[heads] = True
        # Most readings are a run by themselves, so only look where one repeats, and at the borders.
        wanted = ~(new[:-1] & new[1:])
        repeats = np.diff(np.searchsorted(np.flatnonzero(~new), np.r_[0, ends]))
        wanted[heads] = wanted[tails] = True
        start, stop = np.flatnonzero(wanted & new[:-1]), np.flatnonzero(wanted & new[1:])
        opens = np.isin(start, heads)
        keep = (stop - start + 1 >= LEAST_RUN) | opens | np.isin(stop, tails)
        start, stop, before = start[keep], stop[keep], gaps - np.arange(len(gaps))
        (column, first), (_, last) = (
            np.divmod(i + np.searchsorted(before, i, "right"), len(X)) for i in (start, stop)
        )
        runs = Runs(column, first + first_row, last + first_row, stop - start + 1, values[start])
        return cls(runs, opens[keep], np.array([[readings, readings - repeats]]))

    def joined(self) -> tuple[Runs, Ints, Ints]:
        """The long runs of the whole table, and each column's number of readings and of runs."""
        order = np.lexsort((self.runs.first, self.runs.column))
        runs, (readings, total) = self.runs.where(order), self.totals.sum(axis=0)
        goes_on = self.opens[order]
        goes_on[1:] &= (runs.column[1:] == runs.column[:-1]) & (runs.value[1:] == runs.value[:-1])
        goes_on[:1] = False
        starts = np.flatnonzero(~goes_on)
        if len(starts):
            total = total - np.bincount(runs.column[goes_on], minlength=len(total))
            last, count = np.maximum.reduceat(runs.last, starts), np.add.reduceat(runs.count, starts)
            runs = Runs(runs.column[starts], runs.first[starts], last, count, runs.value[starts])
        return runs.where(runs.count >= LEAST_RUN), readings, total
