"""A mixture of Student t clouds, and how far rows are from each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from robpca.execution.caching import cached_property
from robpca.numerics.arrays import Floats, Ints, blocks

FREEDOM = 20.0  # light enough that a rare state earns a cloud, heavy enough that a spike cannot bend one
TERM_CELLS = 1 << 20  # in one product; with smaller ones, threads wait for each other
LEAST_LOG_SHARE = -60.0  # a smaller share counts for nothing, and its products are denormal and slow


@dataclass(frozen=True)
class Placement:
    """The likeliest cloud of each row."""

    cloud: Ints
    distance: Floats  # squared Mahalanobis, from that cloud

    @classmethod
    def of(cls, log_density: Floats, distance: Floats) -> Placement:
        """From (K, n) arrays."""
        cloud = log_density.argmax(axis=0)
        return cls(cloud, distance.take(cloud * len(cloud) + np.arange(len(cloud))))

    @classmethod
    def blank(cls, rows: int) -> Placement:
        return cls(np.zeros(rows, int), np.zeros(rows))

    def put(self, rows: Ints | slice, other: Placement) -> None:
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
    def variances(self) -> Floats:
        """(K, p): of each cell, given all the others of its row."""
        return 1 / np.einsum("kii->ki", self.precisions)

    @cached_property
    def log_peaks(self) -> Floats:
        """(K,): each cloud's weighted density at its mean, up to a constant."""
        return np.log(self.weights) - np.linalg.slogdet(self.covariances)[1] / 2

    @cached_property
    def forms(self) -> Floats:
        """(K, p + 1, p + 1): the squared distances, as quadratic forms in a row that ends in a 1."""
        p = self.means.shape[1]
        centring = np.dstack([np.broadcast_to(np.eye(p), self.covariances.shape), -self.means])
        return centring.mT @ self.precisions @ centring

    @cached_property
    def _coefficients(self) -> Floats:
        """(K, terms): times a row's `quadratic_terms`, they give its squared distances."""
        first, second, count = term_pairs(self.means.shape[1])
        return self.forms[:, first, second] * count

    def log_densities(self, terms: Floats) -> tuple[Floats, Floats]:
        """(K, n) of complete rows, up to a constant, and their squared distances."""
        distance = np.maximum(self._coefficients @ terms, 0)
        return self.log_peaks[:, None] + log_kernel(distance, self.means.shape[1]), distance

    def place(self, Z: Floats) -> Placement:
        """Of complete rows."""
        cloud = self.likeliest(Z)
        order, ordered, _ = self.within(cloud, Z)
        distance = np.empty(len(Z))
        distance[order] = ordered
        return Placement(cloud, distance)

    def likeliest(self, Z: Floats) -> Ints:
        """The cloud of each complete row. A power of the density is itself a quadratic form.

        Single precision takes half the time, and can err only between clouds that are all but equally likely.
        """
        coefficients, p = self._coefficients.copy(), Z.shape[1]
        coefficients[:, p] += FREEDOM  # of the term that is 1
        coefficients *= np.exp(2 * (self.log_peaks.max() - self.log_peaks) / (FREEDOM + p))[:, None]
        cloud, coefficients = np.empty(len(Z), int), coefficients.astype(np.float32)
        for part in blocks(len(Z), coefficients.shape[1], TERM_CELLS):
            cloud[part] = (quadratic_terms(Z[part], np.float32).T @ coefficients.T).argmin(axis=1)
        return cloud

    def within(self, cloud: Ints, Z: Floats) -> tuple[Ints, Floats, Floats]:
        """The order of complete rows by their `cloud`. In that order, the squared distance of each from its
        own, and half the gradient of that, (n, p).
        """
        order = np.argsort(cloud.astype(np.uint16), kind="stable")  # short integers sort in one pass
        offset, gradient, counts = Z.take(order, axis=0), np.empty(Z.shape), np.bincount(cloud)
        offset -= self.means[: len(counts)].repeat(counts, axis=0)
        for precision, (first, last) in zip(self.precisions, pairwise([0, *counts.cumsum()]), strict=False):
            np.matmul(offset[first:last], precision, out=gradient[first:last])
        return order, np.einsum("ij,ij->i", offset, gradient), gradient


def log_kernel(distance: Floats, dimensions: Ints | int) -> Floats:
    """How a t's log density falls with the squared distance."""
    kernel = distance * (1 / FREEDOM)
    np.log1p(kernel, out=kernel)
    kernel *= -(FREEDOM + dimensions) / 2
    return kernel


def softmax(logs: Floats) -> tuple[Floats, Floats]:
    """Shares along the first axis, and the log of the total."""
    top = logs.max(axis=0)
    share = logs - top
    np.exp(np.maximum(share, LEAST_LOG_SHARE, out=share), out=share)
    total = share.sum(axis=0)
    share /= total
    return share, top + np.log(total)


def quadratic_terms(Z: Floats, dtype: type = float) -> Floats:
    """(terms, n): the product of each two columns, with a 1 for a last column.

    With them, the distances to every cloud are one matrix product, and so are the moments of every cloud.
    The columns stand in a ring, and each meets those up to half way round, which takes a single product.
    """
    (n, p), reach = Z.shape, (Z.shape[1] + 1) // 2
    ring = np.empty((p + 1 + reach, n), dtype)
    ring[:p], ring[p] = Z.T, 1.0
    ring[p + 1 :] = ring[:reach]
    turned = np.ndarray((reach + 1, (p + 1) * n), dtype, buffer=ring, strides=ring.strides)
    return (turned * turned[0]).reshape((reach + 1) * (p + 1), n)


@cache
def term_pairs(columns: int) -> tuple[Ints, Ints, Ints]:
    """The two columns of each of the `quadratic_terms`, and how many entries of a form it stands for."""
    ring = columns + 1
    turn, first = np.divmod(np.arange((ring // 2 + 1) * ring), ring)
    return first, (first + turn) % ring, np.where(2 * turn % ring, 2, 1)
