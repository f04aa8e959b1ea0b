"""What a mixture expects of each cell, given the trusted cells of its row.

Rows come last in the arrays that have a cloud axis, since NumPy is quickest along a long last one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import lgamma

import numpy as np

from robpca.execution.caching import cached_property
from robpca.models.mixture.clouds import FREEDOM, Mixture, Placement, log_kernel, softmax
from robpca.numerics.arrays import Bools, Floats, Ints, invert, row_sums

MARGINAL_CELLS = 1 << 20  # in a block of (cloud, column, row); larger ones leave the cache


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


def condition(mixture: Mixture, Z: Floats, trusted: Bools, wanted: Bools | None = None) -> Conditionals:
    """Exact under the mixture: each cell is held against the clouds that the rest of its row picks.

    Only the `wanted` cells are worked out, by default all. The others are NaN.
    """
    cells, p = Conditionals(*np.full((3, *Z.shape), np.nan)), Z.shape[1]
    for rows, block in marginals(mixture, Z, trusted):
        at = np.arange(len(rows) * p) if wanted is None else np.flatnonzero(wanted[rows])
        row, column = np.divmod(at, p)
        at = rows[row] * p + column
        cells.put(at, block.conditionals(row, column, Z.take(at)))
    return cells


def marginals(
    mixture: Mixture, Z: Floats, trusted: Bools, rows_only: bool = False
) -> Iterator[tuple[Ints, Marginals]]:
    """Blocks of rows. They can be much longer where nothing is asked of each trusted cell."""
    p = Z.shape[1]
    lacking = (p - row_sums(trusted)).astype(int)
    order = np.argsort(lacking.astype(np.uint16), kind="stable")  # short integers sort in one pass
    lacking = lacking[order]
    size = len(mixture) * np.cumsum((1 if rows_only else p) + p * lacking)
    ends = np.searchsorted(size, np.arange(0, size.max(initial=0), MARGINAL_CELLS), "right").tolist()
    for first, last in pairwise(sorted({*ends, len(Z)})):
        rows = order[first:last]
        yield (
            rows,
            Marginals.of(mixture, Z.take(rows, axis=0), trusted.take(rows, axis=0), lacking[first:last]),
        )


@dataclass(frozen=True)
class Marginals:
    """The trusted cells of some rows under each cloud. The rows that lack fewest cells come first."""

    mixture: Mixture
    points: Floats  # (n, p + 1) with 0 for a cell that is not trusted, and a last column of 1s
    trusted: Bools
    known: Ints  # (n,) trusted cells in each row
    gaps: tuple[Ints, Ints]  # the rows and columns of the others
    fills: Floats  # (K, gaps) their conditional means
    distance: Floats  # (K, n) squared Mahalanobis
    pattern: Ints  # (n,) the same for rows that lack the same columns
    variances: Floats  # (K, p, patterns) of each cell given the other trusted ones
    log_peaks: Floats  # (K, patterns)

    @classmethod
    def of(cls, mixture: Mixture, Z: Floats, trusted: Bools, lacking: Ints) -> Marginals:
        (n, p), K = Z.shape, len(mixture)
        row, column = gaps = np.divmod(np.flatnonzero(~trusted), p)
        points = np.empty((n, p + 1))
        points[:, :p], points[:, p] = Z, 1.0
        points[gaps] = 0.0
        distance, pattern = mixture.distances(points[:, :p]), np.zeros(n, int)
        fills = (mixture.forms.swapaxes(0, 1)[column] @ points[row, :, None])[..., 0].T.copy()
        variances, log_peaks = [1 / np.einsum("kii->ki", mixture.precisions)[..., None]], [np.zeros((K, 1))]
        for first, last in pairwise(np.searchsorted(lacking, np.arange(1, lacking[-1] + 2)).tolist()):
            if first == last:
                continue
            # The value that brings a row nearest is the conditional mean, and leaves the marginal distance.
            cells = slice(*np.searchsorted(row, [first, last]))
            patterns, own = _patterns(column[cells].reshape(last - first, -1))
            covariance, variance, log_determinant = _without(mixture.precisions, patterns)
            gradient = fills[:, cells].reshape(K, last - first, -1).transpose(2, 0, 1).copy()
            means = -np.einsum("ijkn,jkn->ikn", covariance.take(own, -1), gradient)
            distance[:, first:last] += np.einsum("ikn,ikn->kn", means, gradient)
            fills[:, cells] = means.transpose(1, 2, 0).reshape(K, -1)
            pattern[first:last] = own + sum(part.shape[1] for part in log_peaks)
            variances.append(variance)
            log_peaks.append(-log_determinant / 2)
        tables = np.dstack(variances), np.hstack(log_peaks) + mixture.log_peaks[:, None]
        return cls(
            mixture, points, trusted, p - lacking, gaps, fills, np.maximum(distance, 0), pattern, *tables
        )

    def _of_rows(self, table: Floats) -> Floats:
        """From a last axis of patterns to one of rows, where one stands for all if they are complete."""
        return table if table.shape[-1] == 1 else table.take(self.pattern, -1)

    @cached_property
    def _log_density(self) -> Floats:
        density = log_kernel(self.distance, self.known)
        density += self._of_rows(self.log_peaks)
        return density

    @cached_property
    def placement(self) -> Placement:
        return Placement.of(self._log_density, self.distance)

    @cached_property
    def _gradient(self) -> Floats:
        """(K, p, n): a cell's residual over its conditional variance. One that is not trusted reads 0."""
        (n, p), (row, column), forms = self.trusted.shape, self.gaps, self.mixture.forms[:, :-1]
        gradient, complete = np.empty((len(forms), p, n)), row[0] if len(row) else n
        np.matmul(
            forms.reshape(-1, p + 1), self.points[:complete].T, out=gradient.reshape(-1, n)[:, :complete]
        )
        if len(row):
            filled = np.tile(self.points[complete:].T.copy(), (len(forms), 1, 1))
            filled[:, column, row - complete] = self.fills
            np.matmul(forms, filled, out=gradient[..., complete:])
            gradient[:, column, row] = -self.fills / _at(self.variances, column, self.pattern[row])
        return gradient

    def strays(self, z: float, residual: float) -> Ints:
        """The row of each trusted cell that passes both of these in that row's likeliest cloud."""
        cloud, (row, _), p = self.placement.cloud, self.gaps, self.trusted.shape[1]
        filled = self.points.copy()
        filled[self.gaps] = self.fills[cloud[row], np.arange(len(row))]
        order = np.argsort(cloud.astype(np.uint16), kind="stable")
        filled, gradient = filled.take(order, axis=0), np.empty(self.trusted.shape)
        edges = np.searchsorted(cloud[order], np.arange(len(self.mixture) + 1))
        for form, (first, last) in zip(self.mixture.forms, pairwise(edges.tolist()), strict=True):
            np.matmul(filled[first:last], form[:, :-1], out=gradient[first:last])
        least = np.maximum(z / np.sqrt(self.variances), residual / self.variances).mT.reshape(-1, p)
        least = least.take((cloud * self.variances.shape[-1] + self.pattern)[order], axis=0)
        return order[np.flatnonzero(np.abs(gradient, out=gradient) > least) // p]

    def surprisal_bound(self) -> Floats:
        """(n, p): no trusted cell's surprisal is higher. It costs a fraction of the exact one.

        The density of the row without a cell is at most the best cloud's, times the number of clouds.
        """
        freedom, rest = FREEDOM + self.known - 1, np.square(self._gradient)
        rest *= self._of_rows(self.variances)
        np.subtract(FREEDOM + self.distance[:, None], rest, out=rest)
        rest *= np.exp(-2 / freedom * self._of_rows(self.log_peaks))[:, None] / FREEDOM
        least = np.maximum(rest.min(axis=0), np.finfo(float).tiny)
        widest = self._of_rows(np.log(self.variances.max(axis=0) * FREEDOM))
        whole = softmax(self._log_density)[1] - np.log(len(rest)) - self._log_constant(self.known - 1)
        return ((widest - freedom * np.log(least)) / 2 - whole).T

    def of_gaps(self) -> Conditionals:
        """The `conditionals` of the `gaps`, at far less cost, if they have no values to be surprised by."""
        row, column = self.gaps
        variances = (FREEDOM + self.distance.take(row, -1)) / (FREEDOM + self.known[row])
        variances *= _at(self.variances, column, self.pattern[row])
        share = softmax(self._log_density.take(row, -1))[0]
        return Conditionals(*_mixed(share, self.fills, variances), np.zeros(len(row)))

    def conditionals(self, row: Ints, column: Ints, values: Floats) -> Conditionals:
        """Under each cloud a cell is a t, which counts by the density of the row's other trusted cells."""
        trusted, pattern = self.trusted[row, column], self.pattern[row]
        given = self.known[row] - trusted
        expected, width, without = _under_each(
            self.points[row, column],
            trusted,
            given,
            _at(self._gradient, column, row),
            _at(self.variances, column, pattern),
            self.distance.take(row, -1),
            self.log_peaks.take(pattern, -1),
        )
        (share, log_without), freedom = softmax(without), FREEDOM + given
        kernel = np.log(width) + (freedom + 1) * np.log1p((values - expected) ** 2 / width)
        surprisal = log_without - softmax(without - kernel / 2)[1] + self._log_constant(given)
        return Conditionals(*_mixed(share, expected, width / freedom), surprisal)

    def moments(self) -> tuple[Floats, Floats]:
        """(n, p): the `expected` and `deviation` of every cell, in a third of the time."""
        trusted = self.trusted.T.copy()
        given = self.known - trusted
        expected, width, without = _under_each(
            self.points.T[:-1].copy(),
            trusted,
            given,
            self._gradient,
            self._of_rows(self.variances),
            self.distance[:, None],
            self._of_rows(self.log_peaks)[:, None],
        )
        mean, deviation = _mixed(softmax(without)[0], expected, width / (FREEDOM + given))
        return mean.T, deviation.T

    def _log_constant(self, given: Ints) -> Floats:
        """Of the t that a cell follows, given so many others."""
        return _log_betas(self.trusted.shape[1])[given]


@cache
def _log_betas(columns: int) -> Floats:
    halves = (FREEDOM + np.arange(columns + 1)) / 2
    return np.array([lgamma(half) + lgamma(0.5) - lgamma(half + 0.5) for half in halves])


def _patterns(columns: Ints) -> tuple[Ints, Ints]:
    """Of each row's lacking columns, (n, count): the distinct ones, and which is each row's."""
    order = np.lexsort(columns.T.astype(np.uint16))
    ordered, new = columns[order], np.ones(len(order), bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    pattern = np.empty_like(order)
    pattern[order] = np.cumsum(new) - 1
    return ordered[new], pattern


def _without(precisions: Floats, patterns: Ints) -> tuple[Floats, Floats, Floats]:
    """For each cloud and each pattern of lacking columns: their conditional covariance, every column's
    conditional variance, and the log determinant of their precision.
    """
    K, p, _ = precisions.shape
    block = precisions.reshape(K, -1).take(patterns.T[:, None] * p + patterns.T, -1)
    inverse, log_determinant = invert(block.transpose(1, 2, 0, 3).copy())
    across = precisions.take(patterns.T, -1)
    explained = np.einsum("kpim,kpim->kpm", np.einsum("ijkm,kpjm->kpim", inverse, across), across)
    precision = np.einsum("kii->ki", precisions)[..., None] - explained
    precision[:, patterns, np.arange(len(patterns))[:, None]] = 1 / np.einsum("iikm->kmi", inverse)
    return inverse, 1 / precision, log_determinant


def _under_each(
    values: Floats,
    trusted: Bools,
    given: Ints,
    gradient: Floats,
    variance: Floats,
    distance: Floats,
    log_peak: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The t's location, its squared scale times its freedom, and the log density of the other cells."""
    residual = gradient * variance
    rest = np.maximum(distance - gradient * residual * trusted.astype(float), 0)
    without = log_peak + np.log(variance) * (trusted / 2) + log_kernel(rest, given)
    return values - residual, (FREEDOM + rest) * variance, without


def _mixed(share: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation over the clouds."""
    mean = np.einsum("k...,k...->...", share, means)
    return mean, np.sqrt(np.einsum("k...,k...->...", share, variances + (means - mean) ** 2))


def _at(values: Floats, column: Ints, row: Ints) -> Floats:
    """(cloud, cell) of a (cloud, column, row) array."""
    return values.reshape(len(values), -1).take(column * values.shape[-1] + row, axis=1)
