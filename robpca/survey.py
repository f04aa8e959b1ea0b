"""The scan: everything that later stages and checks need to know of every row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robpca.execution.sampling import sampled_in
from robpca.faults.excerpt import Excerpt
from robpca.models.normal.judgement import Judgement
from robpca.models.normal.scan import Verdicts
from robpca.models.pca_methods import Cleaned
from robpca.numerics.arrays import Bools, Floats, Ints, row_hashes, rows_at
from robpca.numerics.runs import Repeats
from robpca.numerics.scatter import Scatter


@dataclass(frozen=True)
class Census:
    """The table as it stands, which a diagnosis compares with what passed."""

    standard: Cleaned  # every row, with gaps filled
    complete: Scatter  # the rows with no gap; empty if that is all of them
    gaps: NDArray[np.uint8]  # one bit a cell
    hashes: NDArray[np.uint64]

    def gaps_in(self, column: int) -> Bools:
        return (self.gaps[:, column // 8] & (128 >> column % 8)) > 0


@dataclass(frozen=True)
class CensusTaker:
    sample_rows: Ints
    filled: Floats | None  # the whole table as standard PCA fills it; for a long one, the model fills
    any_gaps: bool

    def __call__(self, first: int, judged: Judgement) -> Census:
        X, gaps = judged.values, ~judged.observed
        filled = judged.filled if self.filled is None else self.filled[first : first + len(X)]
        whole, here = (judged.gaps_in_row == 0) & self.any_gaps, sampled_in(self.sample_rows, first, len(X))
        complete = Scatter.of(X.compress(whole, axis=0))
        rest = Scatter.of(filled.compress(~whole & ~judged.empty, axis=0) if self.any_gaps else filled)
        return Census(
            standard=Cleaned(complete + rest, rows_at(filled, here), ~judged.empty[here]),
            complete=complete,
            gaps=np.packbits(gaps, axis=1),
            hashes=row_hashes(X),
        )


@dataclass(frozen=True)
class Survey:
    verdicts: Verdicts
    repeats: Repeats
    excerpt: Excerpt
    census: Census | None


@dataclass(frozen=True)
class Surveyor:
    """The function that is mapped over the judged chunks."""

    spread: Floats
    sample_rows: Ints
    excerpt_rows: Ints
    census: CensusTaker | None
    scored: bool = False

    def __call__(self, first: int, judged: Judgement) -> Survey:
        return Survey(
            repeats=Repeats.of(first, judged.values),  # first, while there is room for its copies
            verdicts=Verdicts.of(self.spread, self.sample_rows, first, judged, self.scored),
            excerpt=Excerpt.of(self.excerpt_rows, first, judged),
            census=self.census(first, judged) if self.census else None,
        )
