"""The one scan: everything that later stages and checks need to know of every row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robpca.faults.history import BinSums
from robpca.models.factor_analysis.model import RobustModel
from robpca.models.methods import Cleaned
from robpca.models.scan import Verdicts
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, row_hashes, row_sums
from robpca.numerics.runs import Repeats
from robpca.numerics.scatter import Scatter


@dataclass(frozen=True)
class Survey:
    verdicts: Verdicts
    standard: Cleaned  # every row, with gaps filled
    complete: Scatter  # the rows with no gap; empty unless asked for
    gaps: NDArray[np.uint8]  # one bit a cell
    hashes: NDArray[np.uint64]
    repeats: Repeats
    history: BinSums
    ends: Floats  # each chunk's lowest and highest values

    def gaps_in(self, column: int) -> Bools:
        return (self.gaps[:, column // 8] & (128 >> column % 8)) > 0


@dataclass(frozen=True)
class Surveyor:
    """The function that is mapped over the chunks."""

    model: RobustModel
    sample_rows: Ints
    filled: Floats | None  # the whole table as standard PCA fills it; for a long one, the model fills
    bin_rows: int
    complete_rows: bool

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
            complete=Scatter.of(X[row_sums(gaps) == 0] if self.complete_rows else X[:0]),
            gaps=np.packbits(gaps, axis=1),
            hashes=row_hashes(X),
            repeats=Repeats.of(first, X),
            history=BinSums.of(seen, first, self.bin_rows),
            ends=np.array(extremes(X)),
        )
