"""A mixture of Student t clouds, and what it expects of each cell given the trusted cells of its row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import special

from robpca.numerics.arrays import Bools, Floats, Ints, blocks, row_sums

FREEDOM = 20.0  # light enough that a rare state earns a cloud, heavy enough that a spike cannot bend one


@dataclass(frozen=True)
class Conditionals:
    """Each cell as the other trusted cells of its row see it."""

    expected: Floats  # (n, p)
    deviation: Floats  # (n, p) of the value around `expected`
    surprisal: Floats  # (n, p) minus the log density of the value

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> Conditionals:
        return cls(*np.empty((3, *shape)))

    def put(self, rows: Ints, other: Conditionals) -> None:
        for name, values in vars(other).items():
            getattr(self, name)[rows] = values


@dataclass(frozen=True)
class Placement:
    """The likeliest cloud of each row."""

    cloud: Ints
    distance: Floats  # squared Mahalanobis, from that cloud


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

    def condition(self, Z: Floats, trusted: Bools) -> tuple[Conditionals, Placement]:
        """Exact under the mixture: each cell is held against the clouds that the rest of its row picks."""
        cells, rows = Conditionals.blank(Z.shape), Placement(np.zeros(len(Z), int), np.zeros(len(Z)))
        lacking = row_sums(~trusted).astype(int)
        for count in np.unique(lacking).tolist():
            alike = np.flatnonzero(lacking == count)
            for part in blocks(len(alike), 4 * self.means.size * (1 + count // 4)):
                at = alike[part]
                found = self._condition(Z[at], trusted[at], count)
                for whole, values in zip((*vars(cells).values(), *vars(rows).values()), found, strict=True):
                    whole[at] = values
        return cells, rows

    def _condition(self, Z: Floats, trusted: Bools, lacking: int) -> tuple[Floats | Ints, ...]:
        """For rows that each lack as many cells. Inside, arrays are (cloud, row, column)."""
        n, known = len(Z), Z.shape[1] - lacking
        offset, log_peak = (Z - self.means[:, None]) * trusted, self._log_peaks[:, None]
        variance = 1 / np.einsum("kii->ki", self.precisions)[:, None]
        pull = offset @ self.precisions
        if lacking:
            # The value that brings a row nearest is the conditional mean, and leaves the marginal distance.
            at = slice(None), np.arange(n)[:, None], np.nonzero(~trusted)[1].reshape(n, lacking)
            inverse, variance, log_determinant = self._without(at[2])
            offset[at] = -np.einsum("knij,knj->kni", inverse, pull[at])
            pull, log_peak = offset @ self.precisions, log_peak - log_determinant / 2
        distance = np.maximum(np.einsum("knj,knj->kn", offset, pull), 0)
        density = log_peak + _log_kernel(distance, known)

        residual = pull * variance
        rest = np.maximum(distance[..., None] - residual * pull, 0)
        without = (np.log(variance) / 2 + log_peak[..., None]) + _log_kernel(rest, known - 1)
        if lacking:
            residual[at] = (Z - self.means[:, None])[at] - offset[at]
            without[at] = density[..., None]
        share, log_without = softmax(without)
        freedom = FREEDOM + known - trusted
        rest += FREEDOM
        rest *= variance  # the squared scale of each cloud's conditional t, times its degrees of freedom
        surprisal = log_without - softmax(density)[1][:, None]
        if lacking:
            kernel = np.log(rest[at]) + (FREEDOM + known + 1) * np.log1p(residual[at] ** 2 / rest[at])
            surprisal[at[1:]] = log_without[at[1:]] - softmax(density[..., None] - kernel / 2)[1]
            surprisal[at[1:]] -= np.log(FREEDOM) / 2
        surprisal += (
            np.log(FREEDOM) / 2 + special.betaln((FREEDOM + known - np.arange(2)) / 2, 0.5)[1 * trusted]
        )

        mean = np.einsum("knj,knj->nj", share, residual)
        residual -= mean
        spread = np.einsum("knj,knj->nj", share, rest) / freedom
        spread += np.einsum("knj,knj,knj->nj", share, residual, residual)
        cloud = density.argmax(axis=0)
        return Z - mean, np.sqrt(spread), surprisal, cloud, distance[cloud, np.arange(n)]

    def _without(self, columns: Ints) -> tuple[Floats, Floats, Floats]:
        """For each cloud and each row's lacking `columns`: their conditional covariance, every column's
        conditional variance, and the log determinant of their precision. Rows of one pattern share the work.
        """
        patterns, which = np.unique(columns, axis=0, return_inverse=True)
        block = self.precisions[:, patterns[:, :, None], patterns[:, None, :]]
        inverse, across = np.linalg.inv(block), self.precisions[:, patterns]
        precision = np.einsum("kii->ki", self.precisions)[:, None] - (inverse @ across * across).sum(axis=2)
        precision[:, np.arange(len(patterns))[:, None], patterns] = 1 / np.einsum("knii->kni", inverse)
        return inverse[:, which], 1 / precision[:, which], np.linalg.slogdet(block)[1][:, which]


def _log_kernel(distance: Floats, dimensions: int) -> Floats:
    kernel = np.log1p(distance / FREEDOM)
    kernel *= -(FREEDOM + dimensions) / 2
    return kernel


def softmax(logs: Floats) -> tuple[Floats, Floats]:
    """Shares along the first axis, and the log of the total."""
    top = logs.max(axis=0)
    share = np.exp(np.maximum(logs - top, -60.0))  # denormal numbers are slow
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
