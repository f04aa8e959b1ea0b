"""Which flagged cells are so plainly wrong that `clean` may replace them unasked."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.io.table import Table
from robpca.models.normal.judgement import CLEAR, OUT_OF_RANGE
from robpca.models.normal.scan import BadCells
from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.spans import lengths, spans_of, union, within
from robpca.pipeline import Results

HABIT, LEAST_HABIT = 0.02, 10  # share of a column's cells; cells
APART = 3  # times the usual column's share, beyond those
LEAST_RUN, RUN_CHANCE = 3, 0.01  # rows; that scattered spikes make such a run
WILD = 100.0  # deviations; a real upset reaches some tens
TOGETHER = 2.0  # times as often as by chance


@dataclass(frozen=True)
class Doubts:
    habits: Bools  # columns that are flagged so often that it may be a mode of their own
    runs: Ints  # spans of flagged cells, which may be events
    shared: Ints  # rows in which several columns moved, which may be events too
    upsets: Ints  # those in which several moved as a process can, and so vouch for a wild one

    @classmethod
    def of(cls, table: Table, results: Results) -> Doubts:
        cells, width = results.verdicts.cells, len(table.columns)
        shared = _shared_rows(cells.where(~results.verdicts.row_flags[cells.row]), table.rows)
        tame = np.bincount(cells.row[np.abs(cells.residual) < WILD], minlength=table.rows)
        shares, model = np.bincount(cells.column, minlength=width) / table.rows, results.model
        habit = max(HABIT, LEAST_HABIT / table.rows) + APART * np.quantile(shares, 0.5, method="lower")
        # Time has been heard on runs where the rows are in order, and on habits where they are also many.
        runs = np.zeros((0, 2), int) if model.in_order else _runs_beyond_chance(cells, table)
        return cls((shares > habit) & (model.dynamics is None), runs, shared, shared[tame[shared] > 1])

    def clear(self, column: int, cells: BadCells) -> Bools:
        """Of one column's cells."""
        doubted = self.habits[column] | within(cells.row, self.runs) | np.isin(cells.row, self.upsets)
        doubted |= np.isin(cells.row, self.shared) & (np.abs(cells.residual) < WILD)
        return (cells.grade == OUT_OF_RANGE) | ((cells.grade == CLEAR) & ~doubted)


def _shared_rows(cells: BadCells, rows: int) -> Ints:
    """The rows with several flagged cells, if more cells have company than chance would give."""
    flagged, counts = np.unique(cells.row, return_counts=True)
    together = counts[counts > 1].sum() > TOGETHER * len(cells) * -np.expm1(-len(cells) / rows)
    return flagged[(counts > 1) & together]


def _runs_beyond_chance(bad: BadCells, table: Table) -> Ints:
    """Rows that seem to have no order have one where a column is flagged row after row: an event began."""
    cells, height = table.rows * len(table.columns), table.rows + 1  # a spare row parts the columns
    runs = spans_of(np.sort(bad.column.astype(int) * height + bad.row))
    expected = cells * (len(bad) / cells) ** lengths(runs)
    return union([runs[(lengths(runs) >= LEAST_RUN) & (expected < RUN_CHANCE)] % height])
