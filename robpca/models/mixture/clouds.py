"""A mixture of Student t clouds, and what it expects of each cell given the trusted cells of its row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import special

from robpca.numerics.arrays import Bools, Floats, Ints, blocks, invert, row_sums

FREEDOM = 20.0  # light enough that a rare state earns a cloud, heavy enough that a spike cannot bend one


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

    def residuals(self, Z: Floats, cloud: Ints) -> tuple[Floats, Floats]:
        """Each cell's residual and its z, if the complete rows are of these clouds. A cheap first look."""
        residual, diagonal = np.empty_like(Z), np.einsum("kii->ki", self.precisions)
        for k in range(len(self)):
            rows = np.flatnonzero(cloud == k)
            residual[rows] = (Z[rows] - self.means[k]) @ (self.precisions[k] / diagonal[k])
        return residual, residual * np.sqrt(diagonal)[cloud]

    def condition(
        self, Z: Floats, trusted: Bools, wanted: Bools | None = None
    ) -> tuple[Conditionals, Placement]:
        """Exact under the mixture: each cell is held against the clouds that the rest of its row picks.

        Only the `wanted` cells are worked out, by default all. The others are NaN.
        """
        cells = Conditionals(*np.full((3, *Z.shape), np.nan))
        placement = Placement(np.zeros(len(Z), int), np.zeros(len(Z)))
        for rows, marginals in self.marginals(Z, trusted):
            row, column = np.nonzero(np.ones_like(trusted[rows]) if wanted is None else wanted[rows])
            cells.put(rows[row] * Z.shape[1] + column, marginals.conditionals(row, column))
            placement.put(rows, marginals.placement)
        return cells, placement

    def marginals(self, Z: Floats, trusted: Bools) -> Iterator[tuple[Ints, Marginals]]:
        """Blocks of rows that each lack as many cells."""
        lacking = row_sums(~trusted).astype(int)
        for count in np.flatnonzero(np.bincount(lacking)).tolist():
            alike = np.flatnonzero(lacking == count)
            for part in blocks(len(alike), self.means.size * (1 + count**2 // Z.shape[1])):
                rows = alike[part]
                yield rows, self._marginals(Z[rows].T.copy(), trusted[rows].T.copy(), count)

    def _marginals(self, Z: Floats, trusted: Bools, lacking: int) -> Marginals:
        n, log_peak = Z.shape[1], self._log_peaks[:, None]
        offset = Z * trusted - self.means[..., None]
        variance = 1 / np.einsum("kii->ki", self.precisions)[..., None]
        if lacking:
            # The value that brings a row nearest is the conditional mean, and leaves the marginal distance.
            columns = np.nonzero(~trusted.T)[1].reshape(n, lacking).T
            at = slice(None), columns, np.arange(n)
            inverse, variance, log_determinant = self._without(columns)
            offset[at] -= np.einsum("ijkn,kjn->kin", inverse, (self.precisions @ offset)[at])
            log_peak = log_peak - log_determinant / 2
        pull = self.precisions @ offset
        distance = np.maximum(np.einsum("kjn,kjn->kn", offset, pull), 0)
        return Marginals(self.means, Z, trusted, len(Z) - lacking, offset, pull, variance, distance, log_peak)

    def _without(self, columns: Ints) -> tuple[Floats, Floats, Floats]:
        """For each cloud and each row's lacking `columns`: their conditional covariance, every column's
        conditional variance, and the log determinant of their precision. Rows of one pattern share the work.
        """
        order = np.lexsort(columns)
        new = np.diff(columns[:, order], prepend=-1).any(axis=0)
        patterns, which = columns[:, order[new]].T, np.empty_like(order)
        which[order] = np.cumsum(new) - 1
        block = self.precisions[:, patterns[:, :, None], patterns[:, None, :]]
        inverse, log_determinant = invert(block.transpose(2, 3, 0, 1).copy())
        across = self.precisions[:, patterns]
        explained = np.einsum("kmij,kmij->kjm", inverse.transpose(2, 3, 0, 1).copy() @ across, across)
        precision = np.einsum("kii->ki", self.precisions)[..., None] - explained
        precision[:, patterns, np.arange(len(patterns))[:, None]] = 1 / np.einsum("iikm->kmi", inverse)
        return inverse.take(which, -1), (1 / precision).take(which, -1), log_determinant.take(which, -1)


@dataclass(frozen=True)
class Marginals:
    """The trusted cells of some rows under each cloud.

    Arrays are (cloud, column, row), or lack one of those axes: NumPy is quickest along a long last one.
    """

    means: Floats
    Z: Floats
    trusted: Bools
    known: int  # trusted cells in each row
    offset: Floats  # from the cloud's mean, with the other cells at their conditional means
    pull: Floats  # the precision times that
    variance: Floats  # of each cell given the other trusted ones; one row stands for all that are complete
    distance: Floats  # squared Mahalanobis
    log_peak: Floats

    @cached_property
    def _log_density(self) -> Floats:
        return self.log_peak + _log_kernel(self.distance, self.known)

    @cached_property
    def placement(self) -> Placement:
        cloud = self._log_density.argmax(axis=0)
        return Placement(cloud, self.distance[cloud, np.arange(len(cloud))])

    def surprisal_bound(self) -> Floats:
        """(row, column): no trusted cell's surprisal is higher. It costs a fraction of the exact one.

        The density of the row without a cell is at most the best cloud's, times the number of clouds.
        """
        freedom = FREEDOM + self.known - 1
        rest = self.pull * self.pull
        rest *= self.variance
        np.subtract(FREEDOM + self.distance[:, None], rest, out=rest)
        rest *= np.exp(-2 / freedom * self.log_peak)[:, None] / FREEDOM
        least = np.maximum(rest.min(axis=0), np.finfo(float).tiny)
        without = np.log(self.variance.max(axis=0) * FREEDOM) / 2 - freedom / 2 * np.log(least)
        whole = self._log_density.max(axis=0) - np.log(len(rest)) - special.betaln(freedom / 2, 0.5)
        return (without - whole).T

    def conditionals(self, row: Ints, column: Ints) -> Conditionals:
        """Under each cloud a cell is a t, which counts by the density of the row's other trusted cells."""
        values, trusted = self.Z[column, row], self.trusted[column, row]
        offset, pull, variance = (_at(own, row, column) for own in (self.offset, self.pull, self.variance))
        log_peak = np.broadcast_to(self.log_peak, self.distance.shape)[:, row]
        centre = self.means[:, column] + offset
        expected, width, without = self._under_each(
            centre, pull, variance, trusted, self.distance[:, row], log_peak
        )
        (share, log_without), freedom = softmax(without), FREEDOM + self.known - trusted
        kernel = np.log(width) + (freedom + 1) * np.log1p((values - expected) ** 2 / width)
        constant = special.betaln((FREEDOM + self.known - np.arange(2)) / 2, 0.5)[1 * trusted]
        surprisal = log_without - softmax(without - kernel / 2)[1] + constant
        return Conditionals(*_mixed(share, expected, width / freedom), surprisal)

    def moments(self) -> tuple[Floats, Floats]:
        """(row, column): the `expected` and `deviation` of every cell, in a third of the time."""
        centre, distance, log_peak = (
            self.means[..., None] + self.offset,
            self.distance[:, None],
            self.log_peak[:, None],
        )
        expected, width, without = self._under_each(
            centre, self.pull, self.variance, self.trusted, distance, log_peak
        )
        mean, deviation = _mixed(softmax(without)[0], expected, width / (FREEDOM + self.known - self.trusted))
        return mean.T, deviation.T

    def _under_each(
        self,
        centre: Floats,
        pull: Floats,
        variance: Floats,
        trusted: Bools,
        distance: Floats,
        log_peak: Floats,
    ) -> tuple[Floats, Floats, Floats]:
        """The t's location, its squared scale times its freedom, and the log density of the other cells."""
        residual = pull * trusted * variance
        rest = np.maximum(distance - pull * residual, 0)
        without = log_peak + np.log(variance) * (trusted / 2) + _log_kernel(rest, self.known - trusted)
        return centre - residual, (FREEDOM + rest) * variance, without


def _mixed(share: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation over the clouds."""
    mean = np.einsum("k...,k...->...", share, means)
    return mean, np.sqrt(np.einsum("k...,k...->...", share, variances + (means - mean) ** 2))


def _at(values: Floats, row: Ints, column: Ints) -> Floats:
    """(cloud, cell) of a (cloud, column, row) array, which may have one row for all."""
    clouds, _, rows = values.shape
    return values.reshape(clouds, -1).take(column * rows + row % rows, axis=1)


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
