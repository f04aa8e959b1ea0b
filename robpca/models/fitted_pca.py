"""A fitted PCA of any method: what is needed to score new rows, and nothing else."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robpca.models.constraints import Constraints
from robpca.models.factor_analysis.model import FactorModel
from robpca.models.normal.model import Normal
from robpca.numerics.arrays import Bools, Floats, norms, zero_gaps
from robpca.numerics.components import Components

FALSE_FLAGS = 0.001  # at most this share of Gaussian rows passes the limit of each distance
ROUNDING = 1e-12  # of the variance: what is left off components that leave nothing


def _far_out(components: Components, within: Floats, off: Floats) -> Bools:
    """For a PCA with no model of outliers. Q's limit is for the worst case: a residual in one direction."""
    from scipy.special import chdtri  # slow to import

    total = components.column_variances.sum()
    left = max(total - components.variances.sum(), ROUNDING * total)
    limits = np.sqrt([chdtri(len(components), FALSE_FLAGS), left * chdtri(1, FALSE_FLAGS)])
    return (within > limits[0]) | (off > limits[1])


def split_rows(model: FactorModel, X: Floats) -> tuple[Floats, Floats, Bools]:
    """The low-rank part, the sparse part and the row flags."""
    judged = model.inspect(X)
    return judged.expected, np.where(judged.cell_flags, X - judged.expected, 0.0), judged.row_flags


@dataclass(frozen=True)
class FittedPCA:
    """Methods take and give all the columns. Inside, only those that vary take part."""

    live: Bools
    level: Floats  # of the columns that do not vary; NaN for an empty one
    components: Components
    model: Normal | FactorModel | None = None  # repairs rows before they are scored
    constraints: Constraints | None = None  # on the values that `repair` gives

    def widened(self, values: NDArray, rest: Floats | float) -> NDArray:
        """`values` of the live columns among all the columns, with `rest` for the others."""
        if self.live.all():
            return values
        whole = np.empty((*values.shape[:-1], len(self.live)), values.dtype)
        whole[...] = rest
        whole[..., self.live] = values
        return whole

    def narrowed(self, X: Floats) -> Floats:
        return np.ascontiguousarray(X if self.live.all() else X[:, self.live])

    def scores(self, X: Floats) -> Floats:
        X = self.narrowed(X)
        if self.model is not None:
            X = np.where(np.isnan(X).all(axis=1, keepdims=True), np.nan, self.model.repaired(X))
        return self.components.scores(X)

    def rebuild(self, scores: Floats) -> Floats:
        return self.widened(self.components.rebuild(scores), self.level)

    def reconstruct(self, X: Floats) -> Floats:
        return self.rebuild(self.scores(X))

    def distances(self, X: Floats) -> Floats:
        """(n, 3): the score distance, the orthogonal distance and the row flag."""
        components, scores = self.components, self.scores(X)
        residual = components.residuals(self.narrowed(X), scores)
        within, off = norms((scores / np.sqrt(components.variances)).T), norms(residual.T)
        off[np.isnan(within)] = np.nan
        flags = _far_out(components, within, off) if self.model is None else self.flags(X)[:, -1]
        return np.column_stack([within, off, flags])

    def sound(self, X: Floats) -> Floats:
        """Rows of the live columns without those that are outlying, and with gaps for bad cells."""
        if self.model is None:
            return X
        judged = self.model.inspect(X)
        return np.where(judged.cell_flags, np.nan, X)[~judged.row_flags]

    def flags(self, X: Floats) -> Bools:
        """(n, p + 1): the cell flags, then the row flag."""
        assert self.model is not None
        judged = self.model.inspect(self.narrowed(X))
        return np.column_stack([self.widened(judged.cell_flags, False), judged.row_flags])

    def repair(self, X: Floats) -> Floats:
        """Each row on its own."""
        assert self.model is not None
        values = self.narrowed(X)
        repaired = self.model.repaired(values)
        if isinstance(self.model, Normal) and self.constraints:
            repaired = self.model.conformed(repaired, repaired != values, self.constraints)
        return self.among(X, repaired)

    def among(self, X: Floats, repaired: Floats) -> Floats:
        """The `repaired` live columns, and the others of `X` with their level in any gaps."""
        return self.widened(repaired, np.where(np.isnan(X), self.level, X))

    def split(self, X: Floats) -> Floats:
        """(n, 2p + 1): the low-rank part, the sparse part, then the row flag."""
        assert isinstance(self.model, FactorModel)
        low_rank, sparse, rows = split_rows(self.model, self.narrowed(X))
        return np.column_stack([self.widened(low_rank, self.level), self.widened(sparse, 0.0), rows])

    @property
    def mean(self) -> Floats:
        return self.widened(self.components.mean, zero_gaps(self.level))
