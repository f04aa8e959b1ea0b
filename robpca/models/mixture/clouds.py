"""A mixture of Student t clouds, and what it expects of each cell given the trusted cells of its row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from robpca.execution.caching import cached_property
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, invert
from robpca.numerics.gaussian import alike_in_gaps

FREEDOM = 20.0  # light enough that a rare state earns a cloud, heavy enough that a spike cannot bend one
MARGINAL_CELLS = 1 << 19  # in a block of (cloud, column, row); larger ones leave the cache


@dataclass(frozen=True)
class Conditionals:
    """Some cells, each as the other trusted cells of its row see it."""

    expected: Floats
    deviation: Floats  # of the value around `expected`
    surprisal: Floats  # minus the log density of the value

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> Conditionals:
        return cls(*np.empty((3, *shape)))

    def put(self, at: Ints, other: Conditionals) -> None:
        """At flat positions."""
        for name, values in vars(other).items():
            getattr(self, name).put(at, values)


@dataclass(frozen=True)
class Placement:
    """The likeliest cloud of each row."""

    cloud: Ints
    distance: Floats  # squared Mahalanobis, from that cloud

    @classmethod
    def blank(cls, rows: int) -> Placement:
        return cls(np.zeros(rows, int), np.zeros(rows))

    def put(self, rows: Ints, other: Placement) -> None:
        self.cloud[rows], self.distance[rows] = other.cloud, other.distance


@dataclass(frozen=True)
class Mixture:
    weights: Floats  # (K,)
    means: Floats  # (K, p)
    covariances: Floats  # (K, p, p)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def precisions(self) -> Floats:
        return np.linalg.inv(self.covariances)

    @cached_property
    def _log_peaks(self) -> Floats:
        return np.log(self.weights) - np.linalg.slogdet(self.covariances)[1] / 2

    @cached_property
    def _forms(self) -> Floats:
        """(K, p + 1, p + 1): the squared distances, as quadratic forms in a row that ends in a 1."""
        p = self.means.shape[1]
        centring = np.dstack([np.broadcast_to(np.eye(p), self.covariances.shape), -self.means])
        return centring.mT @ self.precisions @ centring

    @cached_property
    def _quadratic_forms(self) -> Floats:
        """(K, terms): times a row's `quadratic_terms`, they give its squared distances."""
        pull = (self.precisions @ self.means[..., None])[..., 0]
        first, second = upper_triangle(self.means.shape[1])
        inner = self.precisions[:, first, second] * np.where(first == second, 1, 2)
        return np.column_stack([inner, -2 * pull, (pull * self.means).sum(axis=1)])

    def log_densities(self, terms: Floats) -> tuple[Floats, Floats]:
        """(K, n) of complete rows, up to a constant, and their squared distances."""
        distance = np.maximum(self._quadratic_forms @ terms, 0)
        return self._log_peaks[:, None] + _log_kernel(distance, self.means.shape[1]), distance

    def place(self, Z: Floats) -> Placement:
        """Of complete rows."""
        cloud, distance = np.zeros(len(Z), int), np.zeros(len(Z))
        for part in blocks(len(Z), self._quadratic_forms.shape[1] + 2 * len(self)):
            density, distances = self.log_densities(quadratic_terms(Z[part]))
            cloud[part] = best = density.argmax(axis=0)
            distance[part] = distances[best, np.arange(len(best))]
        return Placement(cloud, distance)

    def condition(
        self, Z: Floats, trusted: Bools, wanted: Bools | None = None
    ) -> tuple[Conditionals, Placement]:
        """Exact under the mixture: each cell is held against the clouds that the rest of its row picks.

        Only the `wanted` cells are worked out, by default all. The others are NaN.
        """
        cells = Conditionals(*np.full((3, *Z.shape), np.nan))
        placement = Placement.blank(len(Z))
        for rows, marginals in self.marginals(Z, trusted):
            row, column = np.nonzero(np.ones_like(trusted[rows]) if wanted is None else wanted[rows])
            cells.put(rows[row] * Z.shape[1] + column, marginals.conditionals(row, column))
            placement.put(rows, marginals.placement)
        return cells, placement

    def marginals(self, Z: Floats, trusted: Bools) -> Iterator[tuple[Ints, Marginals]]:
        """Blocks of rows that each lack as many cells."""
        p = Z.shape[1]
        for rows, columns in alike_in_gaps(
            ~trusted, lambda count: self.means.size * (1 + count**2 // p), MARGINAL_CELLS
        ):
            yield rows, self._marginals(Z.take(rows, axis=0), trusted.take(rows, axis=0), columns.T)

    def _marginals(self, Z: Floats, trusted: Bools, columns: Ints) -> Marginals:
        """`columns` are those that each row lacks, (count, n)."""
        (n, p), lacking = Z.shape, len(columns)
        points = np.ones((p + 1, n))
        points[:p] = (Z * trusted if lacking else Z).T
        pull = (self._forms.reshape(-1, p + 1) @ points).reshape(len(self), p + 1, n)
        if not lacking:
            distance = np.maximum(np.einsum("kjn,jn->kn", pull, points), 0)
            variances, alike = 1 / np.einsum("kii->ki", self.precisions)[..., None], np.zeros(n, int)
            return Marginals(Z, trusted, p, pull, distance, alike, variances, self._log_peaks[:, None])
        # The value that brings a row nearest is the conditional mean, and leaves the marginal distance.
        at = slice(None), columns, np.arange(n)
        patterns, pattern = _patterns(columns)
        inverse, variances, log_determinant = self._without(patterns)
        inverse, points = inverse.take(pattern, -1), np.tile(points, (len(self), 1, 1))
        points[at] = means = -np.einsum("ijkn,kjn->kin", inverse, pull[at])
        np.matmul(self._forms, points, out=pull)
        distance = np.maximum(np.einsum("kjn,kjn->kn", pull, points), 0)
        pull[at] = -means / np.einsum("iikn->kin", inverse)
        log_peak = (self._log_peaks[:, None] - log_determinant / 2).take(pattern, -1)
        return Marginals(Z, trusted, p - lacking, pull, distance, pattern, variances, log_peak)

    def _without(self, patterns: Ints) -> tuple[Floats, Floats, Floats]:
        """For each cloud and each pattern of lacking columns: their conditional covariance, every column's
        conditional variance, and the log determinant of their precision.
        """
        p = self.means.shape[1]
        block = self.precisions.reshape(len(self), -1).take(patterns.T[:, None] * p + patterns.T, -1)
        inverse, log_determinant = invert(block.transpose(1, 2, 0, 3).copy())
        across = self.precisions.take(patterns.T, -1)
        explained = np.einsum("kpim,kpim->kpm", np.einsum("ijkm,kpjm->kpim", inverse, across), across)
        precision = np.einsum("kii->ki", self.precisions)[..., None] - explained
        precision[:, patterns, np.arange(len(patterns))[:, None]] = 1 / np.einsum("iikm->kmi", inverse)
        return inverse, 1 / precision, log_determinant


def _patterns(columns: Ints) -> tuple[Ints, Ints]:
    """Of each row's lacking columns, (count, n): the distinct ones, and which is each row's."""
    order = np.lexsort(columns)
    new = np.diff(columns[:, order], prepend=-1).any(axis=0)
    pattern = np.empty_like(order)
    pattern[order] = np.cumsum(new) - 1
    return columns[:, order[new]].T, pattern


@dataclass(frozen=True)
class Marginals:
    """The trusted cells of some rows under each cloud.

    Rows come last in the arrays that have a cloud axis: NumPy is quickest along a long last one.
    """

    Z: Floats  # (n, p)
    trusted: Bools
    known: int  # trusted cells in each row
    # (K, p + 1, n) a cell's residual over its conditional variance, as if it read 0 where it is not trusted
    pull: Floats
    distance: Floats  # (K, n) squared Mahalanobis
    pattern: Ints  # (n,) the same for rows that lack the same columns
    variances: Floats  # (K, p, patterns) of each cell given the other trusted ones
    log_peak: Floats  # (K, n), or (K, 1) for complete rows

    @cached_property
    def _log_density(self) -> Floats:
        return self.log_peak + _log_kernel(self.distance, self.known)

    @cached_property
    def placement(self) -> Placement:
        cloud = self._log_density.argmax(axis=0)
        return Placement(cloud, self.distance[cloud, np.arange(len(cloud))])

    @property
    def _variance(self) -> Floats:
        """(K, p, n), where one row stands for all if they are alike."""
        return self.variances if self.variances.shape[-1] == 1 else self.variances.take(self.pattern, -1)

    def strays(self, z: float, residual: float) -> Bools:
        """(n, p): the trusted cells that pass both of these in their row's likeliest cloud."""
        cloud = self.placement.cloud
        least = np.maximum(z / np.sqrt(self.variances), residual / self.variances)[cloud, :, self.pattern]
        return (np.abs(self.pull[cloud, :-1, np.arange(len(cloud))]) > least) & self.trusted

    def surprisal_bound(self) -> Floats:
        """(n, p): no trusted cell's surprisal is higher. It costs a fraction of the exact one.

        The density of the row without a cell is at most the best cloud's, times the number of clouds.
        """
        freedom, rest = FREEDOM + self.known - 1, np.square(self.pull[:, :-1])
        rest *= self._variance
        np.subtract(FREEDOM + self.distance[:, None], rest, out=rest)
        rest *= np.exp(-2 / freedom * self.log_peak)[:, None] / FREEDOM
        least = np.maximum(rest.min(axis=0), np.finfo(float).tiny)
        widest = np.log(self.variances.max(axis=0) * FREEDOM).take(self.pattern, -1)
        whole = softmax(self._log_density)[1] - np.log(len(rest)) - special.betaln(freedom / 2, 0.5)
        return ((widest - freedom * np.log(least)) / 2 - whole).T

    def conditionals(self, row: Ints, column: Ints) -> Conditionals:
        """Under each cloud a cell is a t, which counts by the density of the row's other trusted cells."""
        values, trusted = self.Z[row, column], self.trusted[row, column]
        pull, variance = _at(self.pull, column, row), _at(self.variances, column, self.pattern[row])
        distance, log_peak = self.distance.take(row, -1), self.log_peak.take(row, -1, mode="clip")
        expected, width, without = self._under_each(values, trusted, pull, variance, distance, log_peak)
        (share, log_without), freedom = softmax(without), FREEDOM + self.known - trusted
        kernel = np.log(width) + (freedom + 1) * np.log1p((values - expected) ** 2 / width)
        constant = special.betaln((FREEDOM + self.known - np.arange(2)) / 2, 0.5)[1 * trusted]
        surprisal = log_without - softmax(without - kernel / 2)[1] + constant
        return Conditionals(*_mixed(share, expected, width / freedom), surprisal)

    def moments(self) -> tuple[Floats, Floats]:
        """(n, p): the `expected` and `deviation` of every cell, in a third of the time."""
        values, trusted = self.Z.T.copy(), self.trusted.T.copy()
        expected, width, without = self._under_each(
            values, trusted, self.pull[:, :-1], self._variance, self.distance[:, None], self.log_peak[:, None]
        )
        mean, deviation = _mixed(softmax(without)[0], expected, width / (FREEDOM + self.known - trusted))
        return mean.T, deviation.T

    def _under_each(
        self,
        values: Floats,
        trusted: Bools,
        pull: Floats,
        variance: Floats,
        distance: Floats,
        log_peak: Floats,
    ) -> tuple[Floats, Floats, Floats]:
        """The t's location, its squared scale times its freedom, and the log density of the other cells."""
        residual = pull * variance
        rest = np.maximum(distance - pull * residual * trusted.astype(float), 0)
        without = log_peak + np.log(variance) * (trusted / 2) + _log_kernel(rest, self.known - trusted)
        return values * trusted - residual, (FREEDOM + rest) * variance, without


def _mixed(share: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation over the clouds."""
    mean = np.einsum("k...,k...->...", share, means)
    return mean, np.sqrt(np.einsum("k...,k...->...", share, variances + (means - mean) ** 2))


def _at(values: Floats, column: Ints, row: Ints) -> Floats:
    """(cloud, cell) of a (cloud, column, row) array."""
    return values.reshape(len(values), -1).take(column * values.shape[-1] + row, axis=1)


def _log_kernel(distance: Floats, dimensions: Ints | int) -> Floats:
    kernel = np.log1p(distance / FREEDOM)
    kernel *= -(FREEDOM + dimensions) / 2
    return kernel


def softmax(logs: Floats) -> tuple[Floats, Floats]:
    """Shares along the first axis, and the log of the total."""
    top = logs.max(axis=0)
    share = logs - top
    np.exp(np.maximum(share, -60.0, out=share), out=share)  # denormal numbers are slow
    total = share.sum(axis=0)
    share /= total
    return share, top + np.log(total)


@cache
def upper_triangle(columns: int) -> tuple[Ints, ...]:
    return np.triu_indices(columns)


def quadratic_terms(Z: Floats) -> Floats:
    """(terms, n): the products of each two columns, the columns, and 1.

    With them, the distances to every cloud are one matrix product, and so are the moments of every cloud.
    """
    p = Z.shape[1]
    terms = np.empty((p * (p + 3) // 2 + 1, len(Z)))
    columns = terms[-p - 1 : -1]
    columns[:], terms[-1], first = Z.T, 1.0, 0
    for j in range(p):
        np.multiply(columns[j], columns[j:], out=terms[first : first + p - j])
        first += p - j
    return terms
