"""Mahalanobis distance of rows with gaps, and each column's part in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.numerics.arrays import Floats, blocks, row_sums
from robpca.numerics.components import singular_axes
from robpca.numerics.scatter import compress

LEAST_VARIANCE = 1e-8  # of a direction, where each column has 1
FARTHEST = 1e6


@dataclass(frozen=True)
class Gaussian:
    """Its precision is `rest * I + axes.T @ diag(weights) @ axes`, so a wide table needs no p x p matrix."""

    mean: Floats
    scale: Floats
    axes: Floats
    weights: Floats
    rest: float

    @classmethod
    def of(cls, X: Floats, scale: Floats, extra: Floats) -> Gaussian:
        """Fit complete rows. `extra` is variance to add to each scaled column.

        Every direction counts, since a small fault shows where the healthy variance is least. With too few
        rows to measure them all, the lesser ones share one variance.
        """
        n, p = X.shape
        mean = X.mean(axis=0)
        root, some = compress((X - mean) / scale) / np.sqrt(n - 1), np.flatnonzero(extra)
        if 2 * p <= n:
            singular, axes = singular_axes(np.vstack([root, np.diag(np.sqrt(extra))[some]]))
            return cls(mean, scale, axes, 1 / np.maximum(singular**2, LEAST_VARIANCE), 0.0)
        singular, axes = singular_axes(root)
        rank = min(n // 4, 100)
        noise = max(((singular[rank:] ** 2).sum() + extra.sum()) / (p - rank), LEAST_VARIANCE)
        return cls(
            mean, scale, axes[:rank], 1 / np.maximum(singular[:rank] ** 2, noise) - 1 / noise, 1 / noise
        )

    @cached_property
    def diagonal(self) -> Floats:
        """Of the precision."""
        return self.rest + self.weights @ self.axes**2

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        """Random departures from the mean."""
        Z, across = rng.normal(size=(rows, len(self.mean))), self.rest**-0.5 if self.rest else 0.0
        along = (self.weights + self.rest) ** -0.5 - across
        return ((Z @ self.axes.T * along) @ self.axes + across * Z) * self.scale

    def marginal(self, p: int) -> Gaussian:
        """Of the first `p` columns."""
        if p == len(self.mean):
            return self
        covariance = np.linalg.inv(self._pull(np.eye(len(self.mean))))[:p, :p]
        variances, axes = np.linalg.eigh(covariance)
        return Gaussian(self.mean[:p], self.scale[:p], axes.T, 1 / np.maximum(variances, LEAST_VARIANCE), 0.0)

    def _pull(self, Z: Floats) -> Floats:
        pull = (Z @ self.axes.T * self.weights) @ self.axes
        return pull + self.rest * Z if self.rest else pull

    def measure(self, X: Floats) -> tuple[Floats, Floats]:
        """The squared distance of the cells that are there, and each cell's studentised residual."""
        Z, pull = self._completed(X)
        return np.einsum("ij,ij->i", Z, pull), np.where(np.isnan(X), 0.0, pull / np.sqrt(self.diagonal))

    def expected(self, X: Floats) -> Floats:
        """`X` with its gaps filled."""
        return self._completed(X)[0] * self.scale + self.mean

    def _completed(self, X: Floats) -> tuple[Floats, Floats]:
        gaps = np.isnan(X)
        with np.errstate(over="ignore"):
            Z = np.clip((X - self.mean) / self.scale, -FARTHEST, FARTHEST)
        Z[gaps] = 0.0
        pull, lacking = self._pull(Z), row_sums(gaps).astype(int)
        # A gap takes the value that brings its row nearest, which is the same as leaving it out.
        for count in np.unique(lacking[lacking > 0]).tolist():
            alike = np.flatnonzero(lacking == count)
            for part in blocks(len(alike), count * max(len(self.axes), count)):
                rows = alike[part]
                at = rows[:, None], np.nonzero(gaps[rows])[1].reshape(-1, count)
                own = self.axes.T[at[1]]
                inner = (own * self.weights) @ own.transpose(0, 2, 1) + self.rest * np.eye(count)
                Z[at] = -np.linalg.solve(inner, pull[at][..., None])[..., 0]
            pull[alike] = self._pull(Z[alike])
        return Z, pull
