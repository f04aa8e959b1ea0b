"""The leading axes of many altered copies of one table at once, without making the copies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Floats, blocks, leading_vectors, outer, unit_rows

ALL_AXES = 40  # up to this many columns a refit is exact; past it, it refines the leading axes
SWEEPS = 2  # of subspace iteration, which starts from the table's own axes
ROUNDING = 100  # times the precision: a smaller share of a column's squares is no variance


@dataclass(frozen=True)
class Refits:
    """Each result has the shape of `start` as its last two axes."""

    start: Floats  # the table's own leading axes, as rows
    scale: bool  # each copy's columns are scaled anew

    @property
    def exact(self) -> bool:
        return self.start.shape[1] <= ALL_AXES

    def of_resampled(self, Z: Floats, counts: Floats) -> Floats:
        """One for each row of `counts`, which says how often each row of `Z` is drawn."""
        shares = counts / counts.sum(axis=1, keepdims=True)
        mean, squares = shares @ Z, shares @ (Z * Z)
        variances = squares - mean**2
        variances *= variances > ROUNDING * np.finfo(Z.dtype).eps * squares
        if self.exact:
            n, p = Z.shape
            moments = sum(shares[:, rows] @ outer(Z[rows]) for rows in blocks(n, p * p))
            return self._solved((moments - outer(mean)).reshape(-1, p, p), variances)
        root = np.sqrt(shares)[:, None]

        def centred(rows: Floats) -> Floats:
            return rows - root * (rows * root).sum(axis=-1, keepdims=True)

        return self._refined(
            lambda axes: centred(_times(axes, Z.T) * root),
            lambda scores: _times(centred(scores) * root, Z),
            variances,
        )

    def of_noisy(self, signal: Floats, noise: Floats, levels: Floats) -> Floats:
        """(draws, levels, ...) of the centred tables `signal + level * noise[draw]`."""
        level = levels[:, None, None]
        if self.exact:
            noisy = signal + level * noise[:, None]
            products = noisy.mT @ noisy
            return self._solved(products, np.einsum("...ii->...i", products))
        pairs = (signal, signal), (signal, noise), (noise, noise)
        own, both, added = (np.einsum("...ij,...ij->...j", *pair)[..., None, :] for pair in pairs)
        return self._refined(
            lambda axes: _times(axes, signal.T) + level * _times(axes, noise.mT),
            lambda scores: _times(scores, signal) + _times(level * scores, noise),
            own + level[:, 0] * (2 * both + level[:, 0] * added),
        )

    def _weights(self, variances: Floats) -> Floats:
        """(..., 1, p) to multiply the columns by."""
        weights = np.where(variances > 0, variances if self.scale else np.ones_like(variances), np.inf)
        return 1 / np.sqrt(weights[..., None, :])

    def _solved(self, covariances: Floats, variances: Floats) -> Floats:
        weights = self._weights(variances)
        return leading_vectors(covariances * weights * weights.mT, len(self.start))[1]

    def _refined(
        self,
        scores_on: Callable[[Floats], Floats],
        loadings_on: Callable[[Floats], Floats],
        variances: Floats,
    ) -> Floats:
        """The functions multiply rows by each table's transpose, and by each table."""
        weights, axes = self._weights(variances), self.start
        for _ in range(SWEEPS):
            axes = loadings_on(np.linalg.qr(scores_on(axes * weights).mT)[0].mT)
            axes *= weights
        return unit_rows(leading_vectors(axes @ axes.mT, len(self.start))[1] @ axes)


def _times(rows: Floats, A: Floats) -> Floats:
    """`rows @ A` in one product for each matrix in `A`, so that it is read once for all the copies."""
    return (rows.reshape(*A.shape[:-2], -1, rows.shape[-1]) @ A).reshape(*rows.shape[:-1], -1)
