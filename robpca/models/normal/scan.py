"""What the model of normal makes of a chunk, in a form that merges with the next chunk's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from robpca.execution.sampling import sampled_in
from robpca.execution.timeline import Timeline
from robpca.models.normal.judgement import Judgement
from robpca.models.normal.model import Normal
from robpca.models.normal.modes import MOST_MODES, OUTLYING
from robpca.numerics.arrays import Bools, Floats, Ints, rows_at
from robpca.numerics.scatter import Scatter

CLEAR_MAJORITY = 0.6  # share of the rows; with fewer kept, it is in doubt which group is normal


def judge_chunk(timeline: Timeline, model: Normal, first: int, X: Floats) -> Judgement:
    """Of a chunk that comes with the model's margins, so that its size changes no verdict."""
    margin, count = model.margin, len(X) - 2 * model.margin
    rows = np.arange(max(first - margin, 0), min(first + count + margin, timeline.rows))
    before = first - int(rows[0])
    judgement = model.inspect(X[margin - before :][: len(rows)], timeline.follows(rows))
    return judgement.within(slice(before, before + count)) if len(rows) > count else judgement


@dataclass(frozen=True)
class BadCells:
    """Flagged cells in row order."""

    row: Ints
    column: Ints
    residual: Floats  # value minus expected, in deviations of the column
    chance: Floats  # that a good cell looks as bad
    grade: Ints  # DOUBTFUL, CLEAR or OUT_OF_RANGE

    def __len__(self) -> int:
        return len(self.row)

    def where(self, mask: Bools | Ints | slice) -> BadCells:
        return BadCells(
            self.row[mask], self.column[mask], self.residual[mask], self.chance[mask], self.grade[mask]
        )


@dataclass(frozen=True)
class Scores:
    """What a list of outliers shows beside the verdicts."""

    outlyingness: Floats  # of each row
    value: Floats  # of each bad cell
    expected: Floats
    z: Floats

    @classmethod
    def of(cls, judged: Judgement) -> Scores:
        return cls(judged.outlyingness, judged.values.take(judged.bad.at), judged.bad.expected, judged.z)


@dataclass(frozen=True)
class Verdicts:
    scatter: Scatter  # of the kept rows, repaired
    cells: BadCells
    mode: Ints  # of each row, or OUTLYING
    empty: Bools
    repaired_sample: Floats
    scores: Scores | None  # only on request, since they take several times the memory

    @classmethod
    def of(
        cls, spread: Floats, sample_rows: Ints, first: int, judged: Judgement, scored: bool = False
    ) -> Verdicts:
        bad, (row, column) = judged.bad, np.divmod(judged.bad.at, len(spread))
        with np.errstate(over="ignore"):
            residual = np.clip(judged.residual / spread[column], -1e30, 1e30)
        place = (row + first).astype(np.uint32), column.astype(np.int32)
        cells = BadCells(
            *place, residual.astype(np.float32), bad.chance.astype(np.float32), bad.grade.astype(np.int8)
        )
        sample = rows_at(judged.repaired, sampled_in(sample_rows, first, len(judged.values)))
        scores = Scores.of(judged) if scored else None
        return cls(judged.scatter, cells, judged.mode.astype(np.int8), judged.empty, sample, scores)

    def renumbered(self) -> Verdicts:
        """With the modes numbered by their size in the whole table, which its sample may not tell."""
        counts = np.bincount(self.mode[self.kept], minlength=MOST_MODES)
        number = np.r_[np.argsort(np.argsort(-counts, kind="stable")), OUTLYING].astype(np.int8)
        return replace(self, mode=np.where(self.empty & ~self.row_flags, np.int8(0), number[self.mode]))

    def cells_by_column(self) -> Iterator[tuple[int, BadCells]]:
        """The bad cells of unflagged rows."""
        order = np.argsort(self.cells.column, kind="stable")
        cells = self.cells.where(order[self.mode[self.cells.row[order]] != OUTLYING])
        edges = np.flatnonzero(np.diff(cells.column, prepend=-1, append=-1)).tolist()
        return ((int(cells.column[a]), cells.where(slice(a, b))) for a, b in pairwise(edges))

    @property
    def row_flags(self) -> Bools:
        return self.mode == OUTLYING

    @property
    def kept(self) -> Bools:
        return ~(self.row_flags | self.empty)

    @property
    def has_majority(self) -> bool:
        return bool(self.scatter.count >= CLEAR_MAJORITY * (~self.empty).sum())
