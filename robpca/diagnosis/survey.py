"""The one scan of a diagnosis: everything that the checks need to know of every row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robpca.models.factor_analysis.model import Inspection, RobustModel
from robpca.models.methods import Cleaned
from robpca.models.scan import Verdicts
from robpca.numerics.arrays import Floats, Ints, row_hashes, row_sums
from robpca.numerics.runs import Repeats
from robpca.numerics.scatter import Scatter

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
    filled: Floats | None  # the whole table as standard PCA fills it; for a long one, the model fills
    bin_rows: int
    any_gaps: bool

    def __call__(self, first: int, X: Floats) -> Survey:
        seen = self.model.inspect(X)
        gaps = ~seen.seen
        if self.filled is not None:
            whole = self.filled[first : first + len(X)]
        else:
            at, values = seen.replacements
            whole, blank = X.copy(), gaps.take(at)
            whole.put(at[blank], values[blank])
        return Survey(
            verdicts=Verdicts.of(seen, first, self.sample_rows),
            standard=Cleaned.of(whole, ~seen.empty, first, self.sample_rows),
            complete=Scatter.of(X[row_sums(gaps) == 0] if self.any_gaps else X[:0]),
            gaps=np.packbits(gaps, axis=1),
            hashes=row_hashes(X),
            repeats=Repeats.of(first, X),
            history=BinSums.of(seen, first, self.bin_rows),
        )
