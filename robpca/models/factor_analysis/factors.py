"""Factor analysis: z = mean + W t + e, with t ~ N(0, I) and a noise variance for each column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.execution.caching import cached_property
from robpca.numerics.arrays import TINY, Bools, Floats, invert, leading_axes, outer

NOISE_FLOOR = 1e-3  # of a column's variance: a residual under 3% of its spread is never a surprise
MAX_RANK = 24  # every row inverts a matrix of this size
RIDGE = 1e-2  # rows' worth of belief in zero loadings, for a column with fewer cells than factors
OWN_SHARE = 0.5  # of what single rows add to an eigenvalue, which is discounted; a true factor has some too
LEAST_STRENGTH = 1e-2  # of the noise variance; EM could not grow a factor that started at zero
MAX_STEPS = 40  # of EM, which usually settles in under ten
TOLERANCE = 0.03  # mean change of a log variance, under which it has settled
EDGE_MARGIN = 2.5  # the largest noise eigenvalue strays past the edge by about n^(-2/3) (Tracy-Widom)


@dataclass(frozen=True)
class Factors:
    mean: Floats  # (p,)
    loadings: Floats  # (p, k)
    noise: Floats  # (p,) variances
    rows: int  # how many rows it was learnt from

    @property
    def rank(self) -> int:
        return self.loadings.shape[1]

    @cached_property
    def white(self) -> Floats:
        """The loadings in units of each column's noise."""
        return self.loadings / np.sqrt(self.noise)[:, None]

    @cached_property
    def products(self) -> Floats:
        return outer(self.white)

    @cached_property
    def residual_variance(self) -> Floats:
        """The variance of each column's leave-one-out residual, when all the others predict it."""
        covariance = np.linalg.inv(self.white.T @ self.white + np.eye(self.rank))
        return self.noise / (1 - self.products @ covariance.ravel())

    def doubt(self, scores: Floats) -> Floats:
        """(n,) times a residual's variance, since the loadings are estimates too."""
        return 1 + np.minimum((1 + np.einsum("ij,ij->i", scores, scores)) / self.rows, 1)

    def change_from(self, before: Factors) -> float:
        """The mean change of a column's log variance."""
        return float(np.abs(np.log(self.residual_variance / before.residual_variance)).mean())

    @cached_property
    def most_leverage(self) -> float:
        """The largest pull that one cell has on its own fitted value."""
        return float(1 - (self.noise / self.residual_variance).min())


@dataclass(frozen=True)
class Posterior:
    """What the trusted cells of each row say about its scores, in units of each column's noise."""

    scores: Floats  # (n, k)
    covariance: Floats  # (n, k * k), of the scores
    residual: Floats  # (n, p)
    leverage: Floats  # (n, p) variance of each fitted value; for a trusted cell, its pull on that value
    log_determinant: Floats  # (n,) of the scores' precision


def infer(white: Floats, weight: Floats, factors: Factors) -> Posterior:
    """The E step, for rows that are centred and divided by the noise. `weight` is 1 for a trusted cell."""
    n, k, loadings, products = len(white), factors.rank, factors.white, factors.products
    precision = products.T @ weight.T
    precision[:: k + 1] += 1.0
    covariance, log_determinant = invert(precision.reshape(k, k, n))
    scores = np.einsum("ijn,jn->in", covariance, loadings.T @ (white * weight).T).T
    flat = covariance.reshape(k * k, n).T
    fitted = scores @ loadings.T
    return Posterior(scores, flat, np.subtract(white, fitted, out=fitted), flat @ products.T, log_determinant)


def regress(Z: Floats, trusted: Bools, scores: Floats, covariance: Floats | None = None) -> Factors:
    """The M step: regress the trusted cells of each column on the scores, which by default are certain."""
    n, k = scores.shape
    weight = trusted.astype(float)
    design = np.ones((k + 1, n))  # rows run along the last axis, where NumPy's loops are quick
    design[:k] = scores.T
    second = design[:, None] * design
    if covariance is not None:
        second[:k, :k] += covariance.T.reshape(k, k, n)
    gram = (weight.T @ second.reshape(-1, n).T).reshape(-1, k + 1, k + 1) + RIDGE * np.eye(k + 1)
    weighted = np.multiply(weight, Z, out=weight)
    target = weighted.T @ design.T
    coefficients = np.linalg.solve(gram, target[..., None])[..., 0]
    unexplained = np.einsum("ij,ij->j", weighted, Z) - (coefficients * target).sum(axis=1)
    freedom = gram[:, k, k] - k - 1
    # A column with too few cells to leave a residual keeps its whole spread as noise.
    noise = np.where(freedom >= 1, unexplained / np.maximum(freedom, 1), 1.0)

    # Whitening the scores again (parameter expansion) takes EM from hundreds of steps to about ten.
    moment = second.sum(axis=-1) / n
    centre = moment[:k, k]
    root = np.linalg.cholesky(moment[:k, :k] - np.outer(centre, centre))
    loadings = coefficients[:, :k]
    return Factors(coefficients[:, k] + loadings @ centre, loadings @ root, np.maximum(noise, NOISE_FLOOR), n)


def from_spectrum(Z: Floats, noise: Floats, least: float) -> Factors:
    """The factors of a complete table that stand above the Marchenko-Pastur edge of its noise."""
    n, p = Z.shape
    mean = Z.mean(axis=0)
    white = (Z - mean) / np.sqrt(noise * n)
    values, axes = leading_axes(white, most_factors(n, p))
    k, level = above_noise(values, white @ axes.T, np.vecdot(white, white), p, least)
    strength = np.sqrt(np.maximum(values[:k] - min(level, 1.0), LEAST_STRENGTH))
    return Factors(mean, axes[:k].T * strength * np.sqrt(noise)[:, None], noise, n)


def most_factors(n: int, p: int) -> int:
    """With under three columns to spare, the factors are not identified (Ledermann)."""
    return max(1, min(MAX_RANK, p // 2, p - 3, n // 5))


def above_noise(values: Floats, scores: Floats, squares: Floats, p: int, least: float) -> tuple[int, float]:
    """How many of a table's squared singular values pass the edge, and the noise that those leave.

    `scores` and `squares` are each row's leading coordinates and squared length. No noise is under `least`.
    """
    n = len(scores)
    most = most_factors(n, p)
    ranks = np.arange(1, most + 1)
    level = np.maximum((values.sum() - np.cumsum(values)[:most]) / np.maximum(p - ranks, 1), least)
    edge = (1 + EDGE_MARGIN * n ** (-2 / 3)) * level * (1 + np.sqrt((p - ranks) / n)) ** 2
    # In a wide table a row that is noisier than the rest passes the edge by itself. That is no factor.
    parts = scores[:, :most] ** 2
    left = squares[:, None] - parts @ np.tri(most, k=-1).T
    own = np.einsum("ij,ij->j", parts, left - left.mean(axis=0)) / np.maximum(values[:most], TINY)
    k = 1 + int(np.cumprod((values[:most] - OWN_SHARE * own)[1:] > edge[:-1]).sum())
    return k, float(level[k - 1])
