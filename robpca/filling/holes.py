"""Cells with no reading, and the nearest readings of their columns before and after them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.execution.caching import cached_property
from robpca.numerics.arrays import Bools, Floats, Ints, zero_gaps


@dataclass(frozen=True)
class Edges:
    """A reading before and one after. Arrays have these two along their first axis."""

    row: Floats  # in the table; infinite if there is none
    value: Floats

    @classmethod
    def none(cls, width: int) -> Edges:
        return cls(np.array([[-np.inf], [np.inf]]).repeat(width, axis=1), np.full((2, width), np.nan))

    @classmethod
    def offered_by(cls, Z: Floats, rows: Ints) -> Edges:
        """What these rows offer to others: each column's last reading to later ones, its first to earlier."""
        observed, width = ~np.isnan(Z), Z.shape[1]
        at = np.array([len(Z) - 1 - observed[::-1].argmax(axis=0), observed.argmax(axis=0)])
        return cls(np.where(observed.any(axis=0), rows[at], cls.none(width).row), Z[at, np.arange(width)])

    def nearer(self, other: Edges) -> Edges:
        theirs = np.array([other.row[0] > self.row[0], other.row[1] < self.row[1]])
        return Edges(np.where(theirs, other.row, self.row), np.where(theirs, other.value, self.value))


@dataclass(frozen=True)
class Holes:
    """Of some rows, by column and then by row."""

    row: Ints
    column: Ints
    edge_row: Ints  # (2, m) among the same rows; -1 if the edge is not one of them
    edge: Floats  # (2, m) values
    away: Floats  # (2, m) rows to each edge; infinite if there is none
    parted: Bools  # (2, m) a hole in time or a restart lies between

    @classmethod
    def of(cls, Z: Floats, cells: Bools, rows: Ints, seams: Ints, outside: Edges) -> Holes:
        """The `cells` among the gaps of `Z`, which holds these `rows` of the table."""
        n, gaps = len(Z), np.flatnonzero(np.isnan(Z).T)
        (column, row), opens = np.divmod(gaps, n), np.diff(gaps, prepend=-2) > 1
        own = cells[row, column]
        column, row, run = column[own], row[own], np.cumsum(opens)[own] - 1
        edge_column, edge_row = np.divmod([gaps[opens][run] - 1, gaps[np.roll(opens, -1)][run] + 1], n)
        inside = edge_column == column
        where = np.where(inside, rows[edge_row], outside.row[:, column])
        parted = np.searchsorted(seams, where, "right") != np.searchsorted(seams, rows[row], "right")
        edge = np.where(inside, Z[edge_row, column], outside.value[:, column])
        return cls(row, column, np.where(inside, edge_row, -1), edge, np.abs(where - rows[row]), parted)

    @cached_property
    def _pull(self) -> Floats:
        return ~self.parted / self.away

    @cached_property
    def depth(self) -> Floats:
        """The distance at which two edges, one on each side, would say as much of a random walk."""
        with np.errstate(divide="ignore"):
            return 2 / self._pull.sum(axis=0)

    def between(self, values: Floats) -> Floats:
        """On the straight line between `values` at the edges that are not parted; NaN if both are."""
        return _weighted(values, self._pull)

    @cached_property
    def line(self) -> Floats:
        """Between the edges, parted or not."""
        return _weighted(self.edge, 1 / self.away)


def _weighted(values: Floats, weights: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return (zero_gaps(values) * weights).sum(axis=0) / weights.sum(axis=0)
