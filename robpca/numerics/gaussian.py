"""The Gaussian conditional: what a row's other cells say of its gaps, and of each cell in turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from robpca.numerics.arrays import BLOCK_CELLS, Bools, Floats, Ints, blocks, leading_axes, row_sums

LEAST_VARIANCE = 1e-8  # of a direction, where each column has 1
FARTHEST = 1e6  # deviations; keeps squares finite
MOST_AXES = 100  # of a table with too few rows for its columns
MANY_GAPS = 40  # in a row: from here on, one Cholesky solve a row is quicker than a stack of LU solves


def alike_in_gaps(
    gaps: Bools, width: Callable[[int], int], cells: int = BLOCK_CELLS
) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of rows that each lack as many columns, and those columns: their conditionals make one stack.

    `width` gives the cells of memory that a row with so many gaps takes.
    """
    lacking = row_sums(gaps).astype(int)
    for count in np.flatnonzero(np.bincount(lacking)).tolist():
        alike = np.flatnonzero(lacking == count)
        for part in blocks(len(alike), width(count), cells):
            rows = alike[part]
            columns = np.flatnonzero(gaps[rows]) % gaps.shape[1] if count else rows[:0]
            yield rows, columns.reshape(len(rows), count)


@dataclass(frozen=True)
class Gaussian:
    """Its precision is `rest * I + axes.T @ diag(weights) @ axes`, so a wide table needs no p x p matrix.

    With a `rest` the axes are orthonormal. Without one they are any square matrix that whitens.
    """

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
        Z = (X - mean) / scale / np.sqrt(n - 1)
        if 2 * p <= n:
            covariance = Z.T @ Z
            floor = LEAST_VARIANCE * np.maximum(np.diag(covariance), 1)
            root = np.linalg.cholesky(covariance + np.diag(extra + floor))
            return cls(mean, scale, np.linalg.inv(root), np.ones(p), 0.0)
        variances, axes = leading_axes(Z, rank := min(n // 4, MOST_AXES))
        noise = max((variances[rank:].sum() + extra.sum()) / (p - rank), LEAST_VARIANCE)
        return cls.of_axes(mean, scale, axes, variances[:rank], noise)

    @classmethod
    def of_axes(cls, mean: Floats, scale: Floats, axes: Floats, variances: Floats, noise: float) -> Gaussian:
        """With these variances along orthonormal axes, and `noise` in every other direction."""
        return cls(mean, scale, axes, 1 / np.maximum(variances, noise) - 1 / noise, 1 / noise)

    @cached_property
    def diagonal(self) -> Floats:
        """Of the precision."""
        return self.rest + self.weights @ self.axes**2

    @cached_property
    def precision(self) -> Floats:
        return (self.axes.T * self.weights) @ self.axes + self.rest * np.eye(len(self.mean))

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        """Random departures from the mean."""
        Z, along = rng.normal(size=(rows, len(self.mean))), (self.weights + self.rest) ** -0.5
        if not self.rest:
            return np.linalg.solve(self.axes, (Z * along).T).T * self.scale
        across = self.rest**-0.5
        return ((Z @ self.axes.T * (along - across)) @ self.axes + across * Z) * self.scale

    def marginal(self, p: int) -> Gaussian:
        """Of the first `p` columns."""
        if p == len(self.mean):
            return self
        covariance = np.linalg.inv(self.precision)[:p, :p]
        variances, axes = np.linalg.eigh(covariance)
        return Gaussian(self.mean[:p], self.scale[:p], axes.T, 1 / np.maximum(variances, LEAST_VARIANCE), 0.0)

    def _pull(self, Z: Floats) -> Floats:
        if not self.rest:
            return Z @ self.precision
        return (Z @ self.axes.T * self.weights) @ self.axes + self.rest * Z

    def measure(self, X: Floats) -> tuple[Floats, Floats]:
        """The squared distance of the cells that are there, and each cell's studentised residual."""
        Z, pull = self._completed(X)
        return np.einsum("ij,ij->i", Z, pull), np.where(np.isnan(X), 0.0, pull / np.sqrt(self.diagonal))

    def residuals(self, X: Floats) -> Floats:
        """How far each cell is from what the rest of its row predicts, in units of `scale`. NaN for a gap."""
        return np.where(np.isnan(X), np.nan, self.measure(X)[1] / np.sqrt(self.diagonal))

    def expected(self, X: Floats) -> Floats:
        """`X` with its gaps filled."""
        return self._completed(X)[0] * self.scale + self.mean

    def _completed(self, X: Floats) -> tuple[Floats, Floats]:
        gaps = np.isnan(X)
        with np.errstate(over="ignore"):
            Z = np.clip((X - self.mean) / self.scale, -FARTHEST, FARTHEST)
        Z[gaps] = 0.0
        pull, needy = self._pull(Z), row_sums(gaps) > 0
        # A gap takes the value that brings its row nearest, which is the same as leaving it out.
        if len(absent := np.flatnonzero(gaps.all(axis=0) & needy.any())):
            # The rows that lack only what every row lacks share one solve.
            shared = np.ix_(row_sums(gaps) == len(absent), absent)
            Z[shared], gaps[shared] = -self._solved(absent[None], pull[shared].T[None])[0].T, False
        for rows, columns in alike_in_gaps(
            gaps, lambda count: count * (len(self.axes) if self.rest else count)
        ):
            if columns.size:
                at = rows[:, None], columns
                Z[at] = -self._solved(columns, pull[at][..., None])[..., 0]
        pull[needy] = self._pull(Z[needy])
        return Z, pull

    def _solved(self, columns: Ints, pull: Floats) -> Floats:
        """For each row, the inverse of the precision among its `columns`, times its `pull`."""
        count = columns.shape[1]
        if not self.rest:
            P = self.precision
            if count < MANY_GAPS:
                return np.linalg.solve(P[columns[:, :, None], columns[:, None]], pull)
            inners, solve = (P[own].take(own, axis=1).T for own in columns), scipy.linalg.lapack.dposv
            return np.array(
                [solve(A, b, lower=True, overwrite_a=True)[1] for A, b in zip(inners, pull, strict=True)]
            )
        U = self.axes.T[columns]
        weighted = (U * self.weights).mT
        if count <= len(self.axes):
            return np.linalg.solve(U @ weighted + self.rest * np.eye(count), pull)
        inner = weighted @ U + self.rest * np.eye(len(self.axes))  # by Woodbury's identity
        return (pull - U @ np.linalg.solve(inner, weighted @ pull)) / self.rest
