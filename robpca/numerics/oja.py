"""Oja's rule: the leading components of a stream in O(k p) memory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Floats, blocks, varies
from robpca.numerics.components import Components, signs

STEP_ROWS = 16  # rows that share one SVD
RECENCY = 2.0  # early steps used a poor basis, so later rows count for more
MOST_RATE = 0.9  # a step of fewer rows than axes must leave something of the old basis


@dataclass(frozen=True)
class Oja:
    count: float
    mean: Floats
    variance: Floats  # of each column
    basis: Floats  # (k, p) orthonormal rows
    values: Floats  # (k,) the variance along each

    @classmethod
    def blank(cls, k: int, p: int, seed: int) -> Oja:
        basis = np.linalg.qr(np.random.default_rng(seed).normal(size=(p, min(k, p))))[0].T
        return cls(0.0, np.zeros(p), np.zeros(p), basis, np.full(len(basis), 1e-12))

    def unit(self, scale: bool) -> Floats:
        deviation = np.sqrt(self.variance)
        return np.where(varies(self.mean, self.mean + deviation) & scale, deviation, 1.0)

    def updated(self, X: Floats, scale: bool, retention: float) -> Oja:
        """`retention` is the weight that the past keeps at each row."""
        state = self
        for rows in blocks(len(X), 1, STEP_ROWS):
            state = state._step(X[rows], scale, retention)
        return state

    def _step(self, X: Floats, scale: bool, retention: float) -> Oja:
        count = self.count * retention ** len(X) + len(X)
        share, shift = len(X) / count, X.mean(axis=0) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * X.var(axis=0)
        moved = Oja(count, self.mean + share * shift, variance, self.basis, self.values)
        Z = (X - moved.mean) / moved.unit(scale)
        # w <- w + rate * (z . w) z. Each vector's rate is divided by its variance, so none needs tuning.
        lasting = 1 - retention ** len(X)  # the share in the long run, when the early steps are forgotten
        rate = min(lasting + RECENCY * (share - lasting), MOST_RATE)
        pushed = (1 - rate) * self.values[:, None] * self.basis + rate * (Z @ self.basis.T).T @ Z / len(X)
        _, values, basis = np.linalg.svd(pushed, full_matrices=False)
        return Oja(count, moved.mean, variance, basis, values)

    def components(self, scale: bool) -> Components:
        unit, bessel = self.unit(scale), self.count / max(self.count - 1, 1)
        columns = self.variance / unit**2 * bessel
        return Components(
            self.mean, unit, self.basis * signs(self.basis), self.values * bessel, columns, self.count
        )
