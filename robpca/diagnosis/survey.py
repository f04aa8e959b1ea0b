"""The one scan of a diagnosis: everything that the checks need to know of every row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robpca.classic.neighbours import Donors
from robpca.core.arrays import Floats, Ints, row_hashes, row_sums
from robpca.core.runs import Repeats
from robpca.core.scatter import Scatter
from robpca.methods import Cleaned, filled
from robpca.robust.model import RobustModel
from robpca.robust.scan import Verdicts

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


@dataclass(frozen=True)
class Survey:
    verdicts: Verdicts
    standard: Cleaned  # every row, with gaps filled
    complete: Scatter  # the rows with no gap; left empty if that is all of them
    gaps: NDArray[np.uint8]  # one bit a cell
    hashes: NDArray[np.uint64]
    repeats: Repeats
    history: BinSums


@dataclass(frozen=True)
class Surveyor:
    """The function that is mapped over the chunks."""

    model: RobustModel
    sample_rows: Ints
    donors: Donors | None  # fill gaps for standard PCA; without them the model does
    bin_rows: int
    any_gaps: bool

    def __call__(self, first: int, X: Floats) -> Survey:
        seen = self.model.inspect(X)
        gaps = ~seen.seen
        whole = filled(self.donors, X)[0] if self.donors else np.where(gaps, seen.expected, X)

        bins = (first + np.flatnonzero(seen.kept)) // self.bin_rows
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        counts, scaling = np.diff(np.r_[starts, len(bins)]), self.model.scaling
        sums = np.add.reduceat(seen.repaired[seen.kept] - scaling.centre, starts) if len(bins) else X[:0]
        return Survey(
            verdicts=Verdicts.of(seen, first, self.sample_rows),
            standard=Cleaned.of(whole, ~seen.empty, first, self.sample_rows),
            complete=Scatter.of(X[row_sums(gaps) == 0] if self.any_gaps else X[:0]),
            gaps=np.packbits(gaps, axis=1),
            hashes=row_hashes(X),
            repeats=Repeats.of(first, X),
            history=BinSums(bins[starts], counts.astype(float), sums / scaling.spread),
        )
