"""Principal components of a `Scatter`, and how two sets of them compare."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from robpca.errors import InputError
from robpca.numerics.arrays import SQUARE_SAFE, Floats, Ints, blocks, leading_vectors, varies, zero_gaps
from robpca.numerics.gaussian import Gaussian
from robpca.numerics.scatter import SAFE_CONDITION, Scatter

RANK_TOLERANCE = 1e-12  # of the largest singular value
LEAST_NOISE = 1e-9  # of the largest variance, where the components leave none
# The ratio of two sample variances has a standard error of 2 / sqrt(n), so this is two of them. The bounds
# keep a long table from parting near equals, and a short one from tying everything.
TIE_ERRORS, TIE_MARGINS = 4.0, (0.05, 0.2)
PART_CELLS = 1 << 20  # scaled at a time: few enough to reuse memory, and enough for BLAS to share out


@dataclass(frozen=True)
class Components:
    mean: Floats  # (p,)
    scale: Floats  # (p,) the population deviation, or 1 without scaling
    axes: Floats  # (k, p) unit rows; each one's largest loading is positive
    variances: Floats  # (k,) divided by n - 1
    column_variances: Floats  # (p,) after scaling
    rows: float

    def __len__(self) -> int:
        return len(self.axes)

    @property
    def ratios(self) -> Floats:
        return self.variances / self.column_variances.sum()

    def top(self, k: int) -> Components:
        return replace(self, axes=self.axes[:k].copy(), variances=self.variances[:k])

    def standardise(self, X: Floats) -> Floats:
        Z = X - self.mean
        Z /= self.scale
        return Z

    def scores(self, X: Floats) -> Floats:
        """A gap counts as what the rest of its row predicts. A row with no value has no score."""
        if X.size > PART_CELLS and len(X) > 1:
            return np.vstack([self.scores(X[rows]) for rows in blocks(len(X), X.shape[1], PART_CELLS)])
        Z = self.standardise(X)
        gaps = np.isnan(Z)
        if gaps.any():
            needy = gaps.any(axis=1)
            Z[gaps] = self._gaussian.expected(Z[needy])[gaps[needy]]
            Z[gaps.all(axis=1)] = np.nan
        return Z @ self.axes.T

    @cached_property
    def _gaussian(self) -> Gaussian:
        """Of standardised rows, by probabilistic PCA."""
        (k, p), total = self.axes.shape, self.column_variances.sum()
        noise = max((total - self.variances.sum()) / max(p - k, 1), LEAST_NOISE * self.variances[0])
        unit = total / p
        return Gaussian.of_axes(
            np.zeros(p), np.full(p, unit**0.5), self.axes, self.variances / unit, noise / unit
        )

    def residuals(self, X: Floats, scores: Floats) -> Floats:
        """What the `scores` leave of each standardised cell; 0 for a gap."""
        with np.errstate(over="ignore", invalid="ignore"):
            return zero_gaps(self.standardise(X) - scores @ self.axes)

    def rebuild(self, scores: Floats) -> Floats:
        return scores @ self.axes * self.scale + self.mean

    def errors(self, k: int) -> Floats:
        """Root mean square error of each column rebuilt from the first `k` of these, in its own units."""
        left = np.einsum("k,kp,kp->p", self.variances[k:], self.axes[k:], self.axes[k:])
        return self.scale * np.sqrt(left * (self.rows - 1) / self.rows)

    def rebuild_errors(self) -> Floats:
        """The same over all cells. Entry i is for k = i + 1."""
        largest = self.scale.max()  # whose square may overflow
        each = self.variances * np.einsum("kp,kp,p->k", self.axes, self.axes, (self.scale / largest) ** 2)
        left = np.append(np.cumsum(each[:0:-1])[::-1], 0.0)
        return largest * np.sqrt(left * (self.rows - 1) / self.rows / len(self.scale))


def _column_weights(scatter: Scatter, scale: bool) -> tuple[Floats, Floats]:
    """What scaling multiplies each column by, which is 0 for a constant one; and the unit that it gets."""
    deviation = scatter.deviation
    live = varies(scatter.mean, scatter.mean + deviation)
    unit = np.where(live & scale, deviation, 1.0)
    if not scale and not SQUARE_SAFE**-1 < deviation.max() < SQUARE_SAFE:
        raise InputError(
            f"values of about {deviation.max():.0e} have no variance that a float holds. Scale them."
        )
    return live / unit, unit


def _left_vectors(root: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Singular values and left singular vectors of a wide `root * weights`, which is seldom made whole."""
    parts = (root[:, part] * weights[part] for part in blocks(len(weights), len(root), PART_CELLS))
    squares, left = leading_vectors(reduce(np.add, (part @ part.T for part in parts)), len(root))
    if squares[0] < SAFE_CONDITION * squares[-1]:
        return np.sqrt(squares), left
    return np.linalg.svd(np.linalg.qr((root * weights).T, mode="r"))[1:]


def _is_wide(root: Floats) -> bool:
    """Whether it is quicker to decompose a square matrix of its rows."""
    return 2 * len(root) <= root.shape[1]


def _singular_axes(root: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Singular values and right singular vectors of `root * weights`, to full precision."""
    if not _is_wide(root):
        return np.linalg.svd(root * weights, full_matrices=False)[1:]
    singular, left = _left_vectors(root, weights)
    axes = left / np.where(singular > 0, singular, np.inf)[:, None] @ root
    axes *= weights
    return singular, axes


def singular_values(scatter: Scatter) -> Floats:
    """Of the centred table, with each column divided by its deviation."""
    root, weights = scatter.root, _column_weights(scatter, True)[0]
    return _left_vectors(root, weights)[0] if _is_wide(root) else np.linalg.svdvals(root * weights)


def _graded_axes(root: Floats) -> tuple[Floats, Floats]:
    """As `_singular_axes`, by Jacobi's method: slow, but exact however much the columns differ in size."""
    from scipy.linalg import lapack  # slow to import, and seldom needed

    tall = len(root) >= root.shape[1]
    # joba=2 pivots rows as well as columns, as a transposed root needs.
    singular, left, right, work, _, _ = lapack.dgejsv(root if tall else root.T, joba=2, jobr=0, jobp=0)
    return singular * work[0] / work[1], (right if tall else left).T


def _rank(singular: Floats) -> int:
    return int((singular > RANK_TOLERANCE * singular[0]).sum())


def principal_components(scatter: Scatter, scale: bool = True) -> Components:
    """Every component up to the numerical rank."""
    if scatter.count <= 1:
        raise InputError("there is only 1 sample (row) with values, and PCA needs at least 2.")
    root, (weights, unit) = scatter.root, _column_weights(scatter, scale)
    singular, axes = _singular_axes(root, weights)
    most = min(len(singular), max(int(np.ceil(scatter.count)) - 1, 1))
    rank = _rank(singular[:most])
    # Units must not decide the rank.
    if not scale and rank < most and (scaled_rank := _rank(singular_values(scatter)[:most])) > rank:
        rank, (singular, axes) = scaled_rank, _graded_axes(root * weights)
    if not rank:
        raise InputError("no column varies, so there are no components. Check the export.")
    axes, hidden = np.ascontiguousarray(axes[:rank]), (scatter.hidden / unit) ** 2
    variances = singular[:rank] ** 2 + np.einsum("kp,kp,p->k", axes, axes, hidden)
    order = np.argsort(-variances, kind="stable")
    moved = np.flatnonzero(order != np.arange(rank))
    axes[moved] = axes[order[moved]]
    axes *= signs(axes)
    columns = (scatter.lengths * weights) ** 2 + hidden
    freedom = scatter.count - 1
    return Components(
        scatter.mean,
        unit,
        axes,
        variances[order] / freedom,
        columns / freedom,
        scatter.count,
    )


def signs(axes: Floats) -> Floats:
    """(k, 1): the sign of each row's largest entry. Of equals, the first decides, not rounding."""
    top = np.maximum(axes.max(axis=1), -axes.min(axis=1))[:, None] - 1e-12
    largest = ((axes >= top) | (axes <= -top)).argmax(axis=1)
    return np.sign(axes[np.arange(len(axes)), largest])[:, None]


def subspace_angle(a: Floats, b: Floats) -> float:
    """The largest principal angle between two sets of orthonormal rows, in degrees."""
    a, b = sorted((a, b), key=len)
    rest = a - a @ b.T @ b
    return float(np.degrees(np.arcsin(np.sqrt(np.clip(np.linalg.eigvalsh(rest @ rest.T)[-1], 0, 1)))))


def match_axes(reference: Floats, other: Floats) -> tuple[Ints, Floats]:
    """For each reference row: which row of `other` is its partner, and that row with its sign aligned.

    The closest pair is matched first, then the closest of the rest. `other` has at least as many rows, and
    may be a stack of such arrays.
    """
    stack = other.reshape(-1, *other.shape[-2:])
    cosines, each = reference @ stack.mT, np.arange(len(stack))
    free, partners = np.abs(cosines), np.zeros(cosines.shape[:2], int)
    for _ in reference:
        own, partner = np.divmod(free.reshape(len(stack), -1).argmax(axis=1), stack.shape[1])
        partners[each, own], free[each, own], free[each, :, partner] = partner, -1, -1
    aligned = stack[each[:, None], partners]
    aligned[np.take_along_axis(cosines, partners[..., None], -1)[..., 0] < 0] *= -1
    return partners.reshape(*other.shape[:-2], -1), aligned.reshape(*other.shape[:-2], *reference.shape)


def tied_groups(variances: Floats, rows: float) -> Ints:
    """A group number for each component. Neighbours whose variances a sample cannot tell apart share one."""
    margin = np.clip(TIE_ERRORS / np.sqrt(rows), *TIE_MARGINS)
    return np.concatenate([[0], np.cumsum(variances[1:] < (1 - margin) * variances[:-1])])
