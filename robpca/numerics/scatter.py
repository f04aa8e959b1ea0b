"""Means and co-variation of any number of rows, in a form that merges and never squares the data."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.numerics.arrays import SQUARE_SAFE, Floats, norms

SAFE_CONDITION = 1e6  # of a Gram matrix whose factor still has nine correct digits


@dataclass(frozen=True)
class Scatter:
    """`root.T @ root + diag(hidden**2)` is the sum of the centred rows' outer products.

    `root` has at most about as many rows as the smaller side of the table, so a wide table never makes
    a p x p matrix. `hidden` is the variation that filled cells lack.
    """

    count: float
    mean: Floats
    root: Floats
    hidden: Floats

    @classmethod
    def of(cls, X: Floats, hidden: Floats | None = None) -> Scatter:
        n, p = X.shape
        hidden = np.zeros(p) if hidden is None else hidden
        if not n:
            return cls(0, np.zeros(p), np.zeros((0, p)), hidden)
        root = X[1:] - X[0]  # exact for a constant column, and keeps the digits under a large offset
        shift = np.ones(n - 1) @ root / n
        # Householder's reflection centres n rows into n - 1, so the root of a wide table has full rank.
        root -= shift * (n**0.5 / (n**0.5 + 1))
        return cls(n, X[0] + shift, compress(root), hidden)

    @classmethod
    def weighted(cls, X: Floats, weights: Floats) -> Scatter:
        shift = weights @ (X - X[0]) / weights.sum()
        root = compress((X - X[0] - shift) * np.sqrt(weights)[:, None])
        return cls(float(weights.sum()), X[0] + shift, root, np.zeros(X.shape[1]))

    def __add__(self, other: Scatter) -> Scatter:
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        shift = other.mean - self.mean
        between = shift * np.sqrt(self.count * other.count / count)
        return Scatter(
            count,
            self.mean + shift * (other.count / count),
            compress(np.vstack([self.root, other.root, between])),
            np.hypot(self.hidden, other.hidden),
        )

    @cached_property
    def lengths(self) -> Floats:
        """Of the centred columns."""
        return norms(self.root)

    @property
    def deviation(self) -> Floats:
        """The population standard deviation of each column."""
        return np.hypot(self.lengths, self.hidden) / np.sqrt(self.count)

    def faded(self, weight: float) -> Scatter:
        """The same rows, each counting for `weight` of what it did."""
        return Scatter(self.count * weight, self.mean, self.root * weight**0.5, self.hidden * weight**0.5)


def compress(A: Floats) -> Floats:
    """The R of a QR factorisation. Cholesky is ten times faster, where it loses no digits that matter."""
    if len(A) <= A.shape[1]:
        return A
    with np.errstate(all="ignore"):
        gram = np.dot(A.T, A)  # unlike `@`, it lets other threads run even where the result is small
        length = np.sqrt(np.diag(gram))
    if np.all((length > SQUARE_SAFE**-1) & (length < SQUARE_SAFE)):
        gram /= np.outer(length, length)
        with suppress(np.linalg.LinAlgError):
            # This fails unless every eigenvalue is above the shift, which bounds the condition number.
            np.linalg.cholesky(gram - np.abs(gram).sum(axis=0).max() / SAFE_CONDITION * np.eye(len(gram)))
            return np.linalg.cholesky(gram).T * length
    return np.asarray(np.linalg.qr(A, mode="r"))
