"""What a robust model makes of a chunk, in a form that merges with the next chunk's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robpca.execution.chunks import sampled_in
from robpca.models.factor_analysis.model import Inspection, RobustModel
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.scatter import Scatter

CLEAR_MAJORITY = 0.6


@dataclass(frozen=True)
class BadCells:
    """Flagged cells in row order."""

    row: Ints
    column: Ints
    z: Floats  # the miss, in its own standard deviations
    miss: Floats  # value minus expected, in column spreads

    def __len__(self) -> int:
        return len(self.row)

    def where(self, mask: Bools | Ints) -> BadCells:
        return BadCells(self.row[mask], self.column[mask], self.z[mask], self.miss[mask])


@dataclass(frozen=True)
class Verdicts:
    scatter: Scatter  # of the kept rows, repaired
    cells: BadCells
    row_flags: Bools
    empty: Bools
    repaired_sample: Floats

    @classmethod
    def of(cls, seen: Inspection, first: int, sample_rows: Ints) -> Verdicts:
        row, column = np.divmod(np.flatnonzero(seen.cell_flags), seen.values.shape[1])
        with np.errstate(over="ignore"):
            miss = (seen.values[row, column] - seen.repaired[row, column]) / seen.model.scaling.spread[column]
        z, size = (np.clip(a, -1e30, 1e30).astype(np.float32) for a in (seen.cells.z[row, column], miss))
        cells = BadCells((row + first).astype(np.uint32), column.astype(np.int32), z, size)
        sample = seen.repaired[sampled_in(sample_rows, first, len(seen.values))]
        return cls(seen.scatter, cells, seen.row_flags, seen.empty, sample)

    def cells_by_column(self) -> Iterator[tuple[int, BadCells]]:
        """The bad cells of unflagged rows. One column at a time, since a long table has millions."""
        cells = self.cells
        order = np.argsort(cells.column, kind="stable")
        for column, part in enumerate(np.split(order, np.cumsum(np.bincount(cells.column))[:-1])):
            if len(part := part[~self.row_flags[cells.row[part]]]):
                yield column, cells.where(part)

    @property
    def kept(self) -> Bools:
        return ~(self.row_flags | self.empty)

    @property
    def has_majority(self) -> bool:
        return bool(self.scatter.count >= CLEAR_MAJORITY * (~self.empty).sum())


def scan_chunk(model: RobustModel, sample_rows: Ints, first: int, X: Floats) -> Verdicts:
    return Verdicts.of(model.inspect(X), first, sample_rows)
