"""A table as a few hundred means over stretches of time, in which slow faults show."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.faults.spikes import SUSTAINED_CELLS, excursions
from robpca.models.factor_analysis.model import Inspection
from robpca.models.scan import Verdicts
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.runs import Runs
from robpca.numerics.spans import within

MOST_BINS, LEAST_BIN_ROWS = 480, 4


def bin_rows(rows: int) -> int:
    """How many rows are averaged into one point of the table's history."""
    return max(LEAST_BIN_ROWS, -(-rows // MOST_BINS))


@dataclass(frozen=True)
class BinSums:
    """Sums of the kept, repaired rows by stretch of time. A bin on a chunk border appears twice."""

    bin: Ints
    count: Floats
    total: Floats  # (bins, p), in the model's units

    @classmethod
    def of(cls, seen: Inspection, first: int, width: int) -> BinSums:
        bins, counts = np.unique((first + np.flatnonzero(seen.kept)) // width, return_counts=True)
        parts = np.split(seen.sound, np.cumsum(counts))[:-1]
        sums = np.array([np.ones(len(part)) @ part for part in parts]).reshape(
            len(bins), seen.values.shape[1]
        )
        scaling = seen.model.scaling
        return cls(bins, counts.astype(float), (sums - np.outer(counts, scaling.centre)) / scaling.spread)


@dataclass(frozen=True)
class History:
    means: Floats  # (bins, p) in the model's units, in time order
    spread: Floats  # one of the model's units, in the table's
    rows: int  # of the table
    direction: int  # -1 if the table runs backward in time

    def rows_of(self, first_bin: int, last_bin: int) -> tuple[int, int]:
        width, bins = bin_rows(self.rows), len(self.means)
        if self.direction < 0:
            first_bin, last_bin = bins - 1 - last_bin, bins - 1 - first_bin
        # The table's last bin may be too short to have been judged.
        return first_bin * width, self.rows - 1 if last_bin >= bins - 2 else (last_bin + 1) * width - 1


def history_of(sums: BinSums, verdicts: Verdicts, stuck: Runs, spread: Floats, direction: int) -> History:
    """Spikes and frozen runs stay out; excursions are put back."""
    rows = len(verdicts.row_flags)
    width = bin_rows(rows)
    bins = -(-rows // width)
    total, count = np.zeros((bins, len(spread))), np.bincount(sums.bin, sums.count, bins)
    np.add.at(total, sums.bin, sums.total)
    for column, own in verdicts.cells_by_column():
        if len(own) < SUSTAINED_CELLS:
            continue
        own = own.where(within(own.row, excursions(own.row.astype(int), rows)))
        total[:, column] += np.bincount(own.row // width, own.miss, bins)
    means = total / np.where(count >= width / 2, count, np.nan)[:, None]
    for j, first, last in zip(stuck.column, stuck.first, stuck.last, strict=True):
        means[first // width : last // width + 1, j] = np.nan
    return History(means[::direction], spread, rows, direction)
