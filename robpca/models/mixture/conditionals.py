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


def marginals(mixture: Mixture, Z: Floats, trusted: Bools) -> Iterator[tuple[Ints, Marginals]]:
    """Blocks of rows, and which they are."""
    p = Z.shape[1]
    lacking = (p - row_sums(trusted)).astype(np.uint16)  # short integers sort in one pass
    order = np.argsort(lacking, kind="stable")
    size = mixture.means.size * np.cumsum(np.maximum(lacking[order], 1), dtype=int)
    ends = np.searchsorted(size, np.arange(0, size.max(initial=0), MARGINAL_CELLS), "right").tolist()
    for first, last in pairwise(sorted({*ends, len(Z)})):
        rows = order[first:last]
        yield rows, Marginals(mixture, Z.take(rows, axis=0), trusted.take(rows, axis=0))


class Marginals:
    """The trusted cells of some rows under each cloud. The rows that lack fewest cells must come first.

    Each row is first taken with 0 in its gaps. The values that then bring it nearest to a cloud are the
    conditional means, and what is left of its distance is the marginal one.
    """

    def __init__(self, mixture: Mixture, Z: Floats, trusted: Bools) -> None:
        (n, p), K = Z.shape, len(mixture)
        self.mixture, self.trusted = mixture, trusted
        self.gaps = row, column = np.divmod(np.flatnonzero(~trusted), p)
        lacking = np.bincount(row, minlength=n)
        self.known = p - lacking
        self.points = np.ones((p + 1, n))  # the last of each is the 1 of the quadratic forms
        self.points[:p], self.points[column, row] = Z.T, 0.0
        self._at_zero = (mixture.forms.reshape(-1, p + 1) @ self.points).reshape(K, p + 1, n)
        distance = np.einsum("kjn,jn->kn", self._at_zero, self.points)

        self.fills = np.empty((K, len(row)))  # the conditional means of the gaps
        self.pattern = np.zeros(n, int)  # the same for rows that lack the same columns
        variances = [mixture.variances[..., None]]
        log_determinants: list[Floats] = [np.zeros((K, 1))]
        for first, last in pairwise(np.unique(np.searchsorted(lacking, np.arange(1, p + 2))).tolist()):
            cells = slice(*np.searchsorted(row, [first, last]))
            columns = column[cells].reshape(last - first, -1)
            patterns, own = _patterns(columns)
            covariance, variance, log_determinant = _without(mixture.precisions, patterns)
            gradient = _at(self._at_zero, columns.T, np.arange(first, last))
            means = -np.einsum("ijkn,kjn->kin", covariance.take(own, -1), gradient)
            distance[:, first:last] += np.einsum("kin,kin->kn", means, gradient)
            self.fills[:, cells] = means.mT.reshape(K, -1)
            self.pattern[first:last] = own + sum(part.shape[1] for part in log_determinants)
            variances.append(variance)
            log_determinants.append(log_determinant)
        self.distance = np.maximum(distance, 0)  # (K, n) squared Mahalanobis
        self.variances = np.dstack(variances)  # (K, p, patterns) of each cell given the other trusted ones
        self.log_peaks = mixture.log_peaks[:, None] - np.hstack(log_determinants) / 2  # (K, patterns)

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
        (row, column), gradient = self.gaps, self._at_zero[:, :-1]
        if len(row):  # in place, since nothing else needs it at zero any more
            filled = np.tile(self.points[:, row[0] :], (len(gradient), 1, 1))
            filled[:, column, row - row[0]] = self.fills
            np.matmul(self.mixture.forms[:, :-1], filled, out=gradient[..., row[0] :])
            gradient[:, column, row] = -self.fills / _at(self.variances, column, self.pattern[row])
        return gradient

    def in_likeliest(self) -> tuple[Floats, Floats, Ints]:
        """Under each row's likeliest cloud: its values with the gaps filled, a table of variances, and
        which line of that has those of its cells.
        """
        cloud, row, filled = self.placement.cloud, self.gaps[0], self.points[:-1].T.copy()
        filled[self.gaps] = self.fills[cloud[row], np.arange(len(row))]
        return (
            filled,
            self.variances.mT.reshape(-1, filled.shape[1]),
            cloud * self.variances.shape[-1] + self.pattern,
        )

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
            self.points[column, row],
            trusted,
            given,
            self._gradient[:, column, row],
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
            self.points[:-1],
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
