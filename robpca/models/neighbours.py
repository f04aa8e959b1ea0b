"""Fill gaps from the nearest rows, by scikit-learn's definition of distance between rows with gaps.

A squared distance over shared columns is one inner product, so a float32 matrix product gives each row
a short list of neighbours. The list is then ranked exactly. Where rounding could have kept a true
neighbour off it, or it has too few rows with the needed column, that cell is searched again in float64.
In a wide row with many such cells, a longer list is tried first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from robpca.execution.runtime import ordered_map
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, mean_and_deviation, row_sums, zero_gaps

GROUP = 16  # the nearest rows lie in the groups with the least minima, which are quick to find
# Where the list falls short for so many cells of a row, a longer one costs less than their searches.
MANY_SHORT, LONGER = 10, 4
# A list is made no longer for a column that fewer rows have: its cells are searched again.
LEAST_COVERAGE = 0.25
ROUNDING = 8  # times the precision, for the error of a sum of products
SEARCH_CELLS, LEAST_BLOCK_ROWS = 1 << 20, 128  # distances at a time, in cache; fewer rows slow the product


@dataclass(frozen=True)
class Donors:
    """The rows that values are taken from."""

    values: Floats
    mean: Floats  # of each column: the fallback where no neighbour is usable
    unit: Floats  # what each column is divided by for distances

    @classmethod
    def of(cls, X: Floats, scale: bool) -> Donors:
        mean, deviation = mean_and_deviation(X)
        return cls(X, mean, deviation if scale else np.full_like(mean, deviation.max()))

    def fill(self, X: Floats, neighbours: int = 5, weighted: bool = False) -> tuple[Floats, int]:
        """A filled copy of `X`, and how many cells got the column mean. An empty column stays so."""
        filled = X.copy()
        have = ~np.isnan(self.values)
        wanted = np.isnan(X) & have.any(axis=0)
        needy = np.flatnonzero(row_sums(wanted))
        if not len(needy):
            return filled, 0
        Z, pool = (X[needy] - self.mean) / self.unit, _Pool.of((self.values - self.mean) / self.unit)
        row, column = np.nonzero(wanted[needy])
        # Long enough for nearly every cell, given how many rows lack a typical needed column.
        share = max(float(np.median(have.mean(axis=0)[column])), LEAST_COVERAGE)
        length = int((neighbours + 3 * (neighbours * (1 - share)) ** 0.5) / share) + 3
        values, again = np.empty(len(row)), np.arange(len(row))
        while True:
            rows, place = np.unique(row[again], return_inverse=True)
            near, distance, sure = pool.nearest(Z[rows], length, np.float32)
            short = np.empty(len(again), bool)
            for part in blocks(len(again), near.shape[1], SEARCH_CELLS):
                own, cells = place[part], again[part]
                given, apart = self.values.take(near[own] * X.shape[1] + column[cells, None]), distance[own]
                usable = ~np.isnan(given) & (apart < sure[own, None])
                values[cells] = _average(given, apart, usable, neighbours, weighted)
                short[part] = (row_sums(usable) < neighbours) & np.isfinite(sure[own])
            again = again[short]
            if len(again) <= MANY_SHORT * len(np.unique(row[again])) or length > X.shape[1]:
                break
            length *= LONGER
        if len(again):
            row_again, lacking = row[again], column[again]
            near, distance, _ = pool.nearest(Z[row_again], neighbours + 2, np.float64, lacking)
            usable = have[near, lacking[:, None]] & np.isfinite(distance)
            values[again] = _average(
                self.values[near, lacking[:, None]], distance, usable, neighbours, weighted
            )
        orphans = np.isnan(values)
        filled[needy[row], column] = np.where(orphans, self.mean[column], values)
        return filled, int(orphans.sum())


def _average(values: Floats, distance: Floats, usable: Bools, neighbours: int, weighted: bool) -> Floats:
    """The mean of the first usable values in each row; NaN if there is none."""
    weight = (usable & (usable.cumsum(axis=1) <= neighbours)).astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        if weighted:
            exact = weight * (distance == 0)
            weight = np.where(exact.any(axis=1, keepdims=True), exact, zero_gaps(weight / np.sqrt(distance)))
        return row_sums(weight * zero_gaps(values)) / row_sums(weight)


@dataclass(frozen=True)
class _Pool:
    """The donors, laid out so that a matrix product gives their rough distances."""

    values: Floats  # standardised
    order: Ints  # of the donors along `terms`: first the `complete` ones, and -1 for the padding
    complete: int
    terms: Floats  # (3 p, a multiple of GROUP): whether a cell is there, its value, and its square

    @classmethod
    def of(cls, values: Floats) -> _Pool:
        (n, p), gaps = values.shape, np.isnan(values)
        lacks = row_sums(gaps) > 0
        order = np.full(-(-n // GROUP) * GROUP, -1)
        order[:n] = np.argsort(lacks, kind="stable")
        terms, ordered = np.zeros((3 * p, len(order))), values[order[:n]].T
        terms[:p, :n], terms[p : 2 * p, :n] = ~np.isnan(ordered), zero_gaps(ordered)
        with np.errstate(over="ignore"):
            np.square(terms[p : 2 * p], out=terms[2 * p :])
        return cls(values, order, n - int(lacks.sum()), terms)

    def nearest(
        self, Z: Floats, length: int, dtype: DTypeLike, lacking: Ints | None = None
    ) -> tuple[Ints, Floats, Floats]:
        """For each row: its nearest donors in order, their exact mean squared distances, and the distance
        under which the list is surely complete. With `lacking`, only donors that have that row's column.
        """
        n, p = self.values.shape
        with np.errstate(over="ignore"):
            pool = replace(self, terms=self.terms.astype(dtype, copy=False))
        # Ranking a list takes about as much memory for each cell as eight rough distances do.
        parts = blocks(len(Z), max(min(n, SEARCH_CELLS // LEAST_BLOCK_ROWS), length * p // 8), SEARCH_CELLS)
        found = ordered_map(partial(pool._search, Z, length, lacking), parts)
        near, distance, sure = map(np.concatenate, zip(*found, strict=True))
        return near, distance, sure

    def _search(
        self, Z: Floats, length: int, lacking: Ints | None, rows: slice
    ) -> tuple[Ints, Floats, Floats]:
        Z, precision = Z[rows], np.finfo(self.terms.dtype)
        if length >= len(self.values):
            near, sure = np.tile(np.arange(len(self.values)), (len(Z), 1)), np.full(len(Z), np.inf)
            return *self._ranked(Z, near), sure
        rough = self._rough_distances(Z)
        if lacking is not None:
            rough[self.terms[lacking[rows]] == 0] = np.inf
        places = _smallest(rough, length)
        # A rounding error scales with the terms, and those of a near donor are about the row's own.
        worst = np.fmin(_taken(rough, places).max(axis=1), precision.max)
        sure = worst - ROUNDING * precision.eps * (4 * (zero_gaps(Z) ** 2).max(axis=1) + np.abs(worst))
        return *self._ranked(Z, self.order[places]), sure

    def _rough_distances(self, Z: Floats) -> Floats:
        """Mean squares over the shared columns. Rows that share none give NaN, which sorts last."""
        p, terms, observed, plain = Z.shape[1], self.terms, ~np.isnan(Z), zero_gaps(Z)
        rough, first = np.empty((len(Z), terms.shape[1]), terms.dtype), self.complete
        with np.errstate(all="ignore"):
            own = np.hstack([plain**2, -2 * plain, observed], dtype=terms.dtype)
            np.matmul(own, terms[:, first:], out=rough[:, first:])
            rough[:, first:] /= own[:, 2 * p :] @ terms[:p, first:]
            # A complete donor shares all the row's columns, which spares half of the arithmetic.
            own[:, p - 1] = row_sums(own[:, :p])
            own /= row_sums(observed)[:, None]
            np.matmul(own[:, p - 1 :], terms[p - 1 :, :first], out=rough[:, :first])
        return rough

    def _ranked(self, Z: Floats, near: Ints) -> tuple[Ints, Floats]:
        """Each row's donors in order of their exact distances, and those. Of equals, the earlier is first."""
        cells = self.values[near]
        cells -= Z[:, None]
        with np.errstate(over="ignore"):
            cells = np.square(cells, out=cells).reshape(near.size, -1)
            shared = row_sums(cells >= 0).reshape(near.shape) * (near >= 0)
            # `fmax` makes a gap 0 several times faster than a mask does.
            squares = np.einsum("ij->i", np.fmax(cells, 0.0, out=cells)).reshape(near.shape)
        distance = np.divide(squares, shared, out=np.full(near.shape, np.inf), where=shared > 0)
        order = np.lexsort((near, distance))
        return _taken(near.clip(0), order), _taken(distance, order)


def _taken(A: NDArray[Any], places: Ints) -> NDArray[Any]:
    """`np.take_along_axis` along the rows, with less overhead."""
    return A.take(places + A.shape[1] * np.arange(len(A))[:, None])


def _smallest(D: Floats, count: int) -> Ints:
    """Positions of the `count` least entries of each row, in no order."""
    groups = D.shape[1] // GROUP
    if groups <= 2 * count:
        return np.argpartition(D, count - 1, axis=1)[:, :count]
    top = np.finfo(D.dtype).max  # NumPy partitions much faster with no NaN
    least = np.fmin.reduce(D.reshape(len(D), GROUP, groups), axis=1)
    best = np.argpartition(np.fmin(least, top), count - 1, axis=1)[:, :count]
    members = (best[:, :, None] + groups * np.arange(GROUP)).reshape(len(D), -1)
    within = np.argpartition(np.fmin(_taken(D, members), top), count - 1, axis=1)
    return _taken(members, within[:, :count])
