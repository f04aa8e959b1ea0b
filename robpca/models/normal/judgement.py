"""What the model of normal makes of some rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.execution.caching import cached_property
from robpca.models.kinds import Kinds
from robpca.models.normal.modes import OUTLYING
from robpca.models.normal.row_evidence import RowEvidence
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.scatter import Scatter

DOUBTFUL, CLEAR, OUT_OF_RANGE = range(3)  # grades of a bad cell


@dataclass(frozen=True)
class Imputed:
    """Gaps or bad cells with their conditional means, in row order."""

    at: Ints  # flat positions
    expected: Floats  # in the table's units
    deviation: Floats
    chance: Floats  # that a good cell looks as bad; 1 for a gap
    grade: Ints  # of a bad one

    def where(self, mask: Bools | Ints) -> Imputed:
        return Imputed(*(values[mask] for values in vars(self).values()))

    def put_in(self, X: Floats) -> Floats:
        """In place."""
        X.put(self.at, self.expected)
        return X

    def __or__(self, other: Imputed) -> Imputed:
        """Of a cell that is in both, the first account stands."""
        both = Imputed(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
        return both.where(np.unique(both.at, return_index=True)[1]) if len(other.at) else self


@dataclass(frozen=True)
class Judgement:
    values: Floats
    bad: Imputed
    gaps: Imputed
    mode: Ints  # of each row, or OUTLYING
    evidence: RowEvidence  # of these rows, with `offset` more before them
    kinds: Kinds
    offset: int = 0

    def within(self, rows: slice) -> Judgement:
        """Of these rows alone. The others served as their neighbours."""
        first, last = rows.start * self.values.shape[1], rows.stop * self.values.shape[1]
        parts = (cells.where((cells.at >= first) & (cells.at < last)) for cells in (self.bad, self.gaps))
        bad, gaps = (Imputed(**vars(part) | {"at": part.at - first}) for part in parts)
        return Judgement(self.values[rows], bad, gaps, self.mode[rows], self.evidence, self.kinds, rows.start)

    @cached_property
    def observed(self) -> Bools:
        return ~np.isnan(self.values)

    @cached_property
    def gaps_in_row(self) -> Ints:
        return np.bincount(self.gaps.at // self.values.shape[1], minlength=len(self.values))

    @cached_property
    def empty(self) -> Bools:
        """Rows with no value at all."""
        return self.gaps_in_row == self.values.shape[1]

    @property
    def row_flags(self) -> Bools:
        return self.mode == OUTLYING

    @cached_property
    def kept(self) -> Bools:
        """The rows that the components are made of."""
        return ~(self.row_flags | self.empty)

    @cached_property
    def cell_flags(self) -> Bools:
        flags = np.zeros(self.values.shape, bool)
        flags.put(self.bad.at, True)
        return flags

    @cached_property
    def residual(self) -> Floats:
        """Of each bad cell, in the table's units."""
        at = self.bad.at
        return self.kinds.difference(self.values.take(at), self.bad.expected, at % self.values.shape[1])

    @cached_property
    def z(self) -> Floats:
        """The residual of each bad cell, in its own deviations."""
        with np.errstate(over="ignore"):
            return np.clip(self.residual / self.bad.deviation, -1e30, 1e30)

    @cached_property
    def filled(self) -> Floats:
        """With expected values in the gaps."""
        return self.gaps.put_in(self.values.copy()) if len(self.gaps.at) else self.values

    @cached_property
    def repaired(self) -> Floats:
        return self.bad.put_in(self.filled.copy())

    @cached_property
    def sound(self) -> Floats:
        """The kept rows, repaired."""
        return self.repaired if self.kept.all() else self.repaired.compress(self.kept, axis=0)

    @property
    def outlyingness(self) -> Floats:
        """One score a row, higher for a more outlying one. NaN if it is empty."""
        return self.evidence.outlyingness[self.offset : self.offset + len(self.values)]

    @property
    def scatter(self) -> Scatter:
        """Of the kept rows."""
        width = self.values.shape[1]
        at, deviation = np.r_[self.gaps.at, self.bad.at], np.r_[self.gaps.deviation, self.bad.deviation]
        kept = self.kept[at // width]
        return self.evidence.scatter(self.sound, at[kept] + self.offset * width, deviation[kept])
