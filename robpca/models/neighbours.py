"""Fill gaps from the nearest rows, by scikit-learn's definition of distance between rows with gaps.

A squared distance over shared columns is one inner product, so a float32 matrix product gives each row
a short list of neighbours. The list is then ranked exactly. Where rounding could have kept a true
neighbour off it, or it has too few rows with the needed column, that cell is searched again in float64.
In a wide row with many such cells, a longer list is tried first.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from robpca.execution.runtime import ordered_map
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, mean_and_deviation, row_sums, zero_gaps

GROUP = 16  # the nearest rows lie in the groups with the least minima, which are quick to find
# Where the list falls short for so many cells of a row, a longer one costs less than their searches.
MANY_SHORT, LONGER = 10, 4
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
        Z, pool = (X[needy] - self.mean) / self.unit, (self.values - self.mean) / self.unit
        row, column = np.nonzero(wanted[needy])
        # Long enough for nearly every cell, given how many rows lack a typical needed column.
        share = max(float(np.median(have.mean(axis=0)[column])), 0.25)
        length = int((neighbours + 3 * (neighbours * (1 - share)) ** 0.5) / share) + 3
        values, again = np.empty(len(row)), np.arange(len(row))
        while True:
            rows, place = np.unique(row[again], return_inverse=True)
            near, distance, sure = _nearest(Z[rows], pool, length, np.float32)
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
            near, distance, _ = _nearest(Z[row_again], pool, neighbours + 2, np.float64, lacking)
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


def _nearest(
    Z: Floats, pool: Floats, length: int, dtype: DTypeLike, lacking: Ints | None = None
) -> tuple[Ints, Floats, Floats]:
    """For each row: its nearest donors in order, their exact mean squared distances, and the distance
    under which the list is surely complete. With `lacking`, only donors that have that row's column."""
    p, plain = Z.shape[1], zero_gaps(pool)
    padded = np.zeros((-(-len(pool) // GROUP) * GROUP, 3 * p), dtype)
    with np.errstate(over="ignore"):
        padded[: len(pool), :p], padded[: len(pool), p : 2 * p] = ~np.isnan(pool), plain
        padded[:, 2 * p :] = padded[:, p : 2 * p] ** 2
    parts = blocks(
        len(Z), max(min(len(pool), SEARCH_CELLS // LEAST_BLOCK_ROWS), length * p // 8), SEARCH_CELLS
    )
    found = ordered_map(partial(_search, Z, pool, padded.T, length, lacking), parts)
    near, distance, sure = map(np.concatenate, zip(*found, strict=True))
    return near, distance, sure


def _search(
    Z: Floats, pool: Floats, padded: Floats, length: int, lacking: Ints | None, rows: slice
) -> tuple[Ints, Floats, Floats]:
    Z = Z[rows]
    n, p = Z.shape
    near: Ints
    if length >= len(pool):
        near, sure = np.tile(np.arange(len(pool)), (n, 1)), np.full(n, np.inf)
    else:
        observed, plain = ~np.isnan(Z), zero_gaps(Z)
        with np.errstate(all="ignore"):  # rows that share no column give NaN, which sorts last
            rough = np.hstack([plain**2, -2 * plain, observed], dtype=padded.dtype) @ padded
            rough /= observed.astype(padded.dtype) @ padded[:p]
            if lacking is not None:
                rough[padded[lacking[rows]] == 0] = np.inf
        near = _smallest(rough, length)
        # A rounding error scales with the terms, and those of a near donor are about the row's own.
        worst = np.fmin(np.take_along_axis(rough, near, axis=1).max(axis=1), np.finfo(padded.dtype).max)
        sure = worst - 8 * np.finfo(padded.dtype).eps * (4 * (plain**2).max(axis=1) + np.abs(worst))
    real = near < len(pool)
    near = near * real
    difference = pool[near]
    difference -= Z[:, None]
    apart = np.isnan(difference)
    difference[apart] = 0.0
    shared = (p - np.count_nonzero(apart, axis=2)) * real
    squares = np.einsum("ijk,ijk->ij", difference, difference)
    distance = np.divide(squares, shared, out=np.full(near.shape, np.inf), where=shared > 0)
    order = np.lexsort((near, distance))
    return np.take_along_axis(near, order, axis=1), np.take_along_axis(distance, order, axis=1), sure


def _smallest(D: Floats, count: int) -> Ints:
    """Positions of the `count` least entries of each row, in no order."""
    groups = D.shape[1] // GROUP
    if groups <= 2 * count:
        return np.argpartition(D, count - 1, axis=1)[:, :count]
    top = np.finfo(D.dtype).max  # NumPy partitions much faster with no NaN
    least = np.fmin.reduce(D.reshape(len(D), GROUP, groups), axis=1)
    best = np.argpartition(np.fmin(least, top), count - 1, axis=1)[:, :count]
    members = (best[:, :, None] + groups * np.arange(GROUP)).reshape(len(D), -1)
    within = np.argpartition(np.fmin(np.take_along_axis(D, members, axis=1), top), count - 1, axis=1)
    return np.take_along_axis(members, within[:, :count], axis=1)
