"""Array types, and statistics of columns that have gaps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]

MAD_TO_SD = 1.4826  # of a Gaussian
TINY = 1e-300  # keeps a divisor from zero, and changes no other
SQUARE_SAFE = 1e140  # up to this, and down to its inverse, sums of squares keep their digits
LONG_ROW, FOLD = 64, 32  # cells, from which a loop along a row is quick; so many short rows make a long one
PACKED_ROW = 1000  # flags, past which they are quickest to count as bits
BLOCK_CELLS = 1 << 18  # large enough to hide Python's overhead, small enough to stay in cache


def blocks(rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices that cut `rows` rows into blocks of about `cells` cells."""
    step = max(1, cells // max(width, 1))
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def quantiles(X: Floats, levels: ArrayLike) -> Floats:
    """`np.nanquantile` down the columns from one sort, many times faster. An empty column gives NaN."""
    return sorted_quantiles(np.sort(X, axis=0), levels)


def sorted_quantiles(ordered: Floats, levels: ArrayLike) -> Floats:
    """Of columns that are sorted already."""
    gaps = np.isnan(ordered).sum(axis=0) if np.isnan(ordered[-1]).any() else np.zeros(ordered.shape[1], int)
    last = np.maximum(len(ordered) - gaps - 1, 0)
    position = np.multiply.outer(levels, last)
    below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
    columns = np.arange(len(last))
    low, high = ordered[below, columns], ordered[above, columns]
    return low + (position - below) * (high - low)


def extremes(X: Floats) -> tuple[Floats, Floats]:
    """Least and greatest value of each column; NaN for an empty one."""
    if X.ndim == 2 and X.flags.c_contiguous and 0 < X.shape[1] < LONG_ROW < len(X) // FOLD:
        folded = len(X) // FOLD * FOLD  # rows are set side by side, since NumPy is slow along short ones
        ends = (own.reshape(FOLD, -1) for own in extremes(X[:folded].reshape(-1, FOLD * X.shape[1])))
        X = np.vstack([*ends, X[folded:]])
    return np.fmin.reduce(X, initial=np.nan), np.fmax.reduce(X, initial=np.nan)


def varies(low: Floats, high: Floats) -> Bools:
    """Whether a range is more than the rounding error of a float."""
    return high - low > 4 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high))


def norms(X: Floats) -> Floats:
    """Length of each column, without overflow for values such as 1e200."""
    with np.errstate(over="ignore"):
        length = np.sqrt(np.einsum("ij,ij->j", X, X))
    if len(unsafe := np.flatnonzero(~((length > SQUARE_SAFE**-1) & (length < SQUARE_SAFE)))):
        length[unsafe] = np.hypot.reduce(X[:, unsafe], initial=0.0)
    return length


def zero_gaps(X: Floats) -> Floats:
    return np.where(np.isnan(X), 0.0, X)


def mean_and_deviation(X: Floats) -> tuple[Floats, Floats]:
    """Mean and population deviation of the cells that are there. With no spread the deviation is 1."""
    mean, deviation = np.empty((2, X.shape[1]))
    for part in blocks(X.shape[1], len(X), max(BLOCK_CELLS, LONG_ROW * len(X))):
        gaps = np.isnan(X[:, part])
        count, Z = np.maximum(len(X) - gaps.sum(axis=0), 1), np.where(gaps, 0.0, X[:, part])
        mean[part] = Z.sum(axis=0) / count
        np.subtract(Z, mean[part], out=Z, where=~gaps)
        deviation[part] = norms(Z) / np.sqrt(count)
    return mean, np.where(varies(*extremes(X)), deviation, 1.0)


def median_and_spread(X: Floats) -> tuple[Floats, Floats]:
    """Median, and the MAD in units of a standard deviation."""
    median, distances = median_and_distances(X)
    return median, spread_of(median, distances)


def median_and_distances(X: Floats) -> tuple[Floats, Floats]:
    """Of each column. The distances from the median are sorted."""
    ordered = np.array(X, float, order="F")  # columns that lie in one piece sort fastest
    ordered.sort(axis=0)
    median = zero_gaps(sorted_quantiles(ordered, 0.5))
    np.abs(np.subtract(ordered, median, out=ordered), out=ordered).sort(axis=0)
    return median, ordered


def spread_of(median: Floats, distances: Floats) -> Floats:
    """The MAD of sorted `distances` in units of a standard deviation, but always positive.

    Ties shrink the MAD, to zero once half of a column is equal. There the spread comes from the
    cells that differ from the median.
    """
    third, half = sorted_quantiles(distances, [1 / 3, 0.5])
    spread = MAD_TO_SD * half
    if (tied := ~varies(median, median + third)).any():
        distances = distances[:, tied]
        differs = varies(median[tied], median[tied] + distances)
        share = differs.sum(axis=0) / np.maximum((~np.isnan(distances)).sum(axis=0), 1)
        spread[tied] = quantiles(np.where(differs, distances, np.nan), 0.5) * np.sqrt(share)
    return np.where(spread > 0, spread, 1.0)


def flags_at(row: Ints, column: Ints, shape: tuple[int, ...]) -> Bools:
    flags = np.zeros(shape, bool)
    flags[row, column] = True
    return flags


def row_sums(X: NDArray[Any]) -> Floats:
    """`X.sum(axis=1)` through BLAS, which is several times faster on short rows."""
    if X.dtype == bool and X.shape[1] > PACKED_ROW and X.flags.c_contiguous:
        return np.bitwise_count(np.packbits(X, axis=1)).sum(axis=1, dtype=float)
    if X.dtype == bool:  # counts are exact in float32, which is quicker to convert to
        with np.errstate(invalid="ignore"):  # BLAS now and then raises the flag on plain 0s and 1s
            return (X.astype(np.float32) @ np.ones(X.shape[1], np.float32)).astype(float)
    return X @ np.ones(X.shape[1])


def row_hashes(X: Floats) -> NDArray[np.uint64]:
    """A 64-bit hash of each row."""
    odd = 2 * np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) + 1
    hashes = np.empty(len(X), np.uint64)
    for rows in blocks(*X.shape):
        # Whole numbers differ only in their top bits, which multiplying would lose.
        hashes[rows] = X[rows].byteswap().view(np.uint64) @ odd
    return hashes


def spread_sample(rows: int, size: int, seed: int) -> Ints:
    """Sorted positions of `size` rows, one drawn from each equal stretch; all, if there are no more."""
    if rows <= size:
        return np.arange(rows)
    edges = np.arange(size + 1) * rows // size
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:])


def rows_at(X: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """`X[rows]` for rising positions, with no copy if they are all."""
    return X if len(rows) == len(X) else X[rows]


def some_rows(X: NDArray[Any], size: int, seed: int = 0) -> NDArray[Any]:
    return rows_at(X, spread_sample(len(X), size, seed))


def outer(A: Floats) -> Floats:
    """The outer product of each row with itself, flattened."""
    return (A[:, :, None] * A[:, None, :]).reshape(len(A), A.shape[1] ** 2)


def invert(M: Floats) -> tuple[Floats, Floats]:
    """Inverses and log determinants of a (k, k, ...) stack of positive definite matrices, in place.

    Gauss-Jordan steps across the whole stack beat a LAPACK call for each small matrix severalfold.
    """
    pivots = np.empty(M.shape[1:])
    for i in range(len(M)):
        pivots[i] = M[i, i]
        column = M[:, i].copy()
        M[:, i] = 0.0
        M[i, i] = 1.0
        row = M[i] / pivots[i]
        M -= column[:, None] * row
        M[i] = row
    return M, np.log(pivots).sum(axis=0)


def leading_axes(X: Floats, count: int) -> tuple[Floats, Floats]:
    """All squared singular values, and up to `count` right singular vectors as rows.

    Uses the smaller Gram matrix: fast and never p x p for a wide table, but only half the digits.
    """
    wide = len(X) < X.shape[1]
    values, vectors = leading_vectors(X @ X.T if wide else X.T @ X, count)
    return values, unit_rows(vectors @ X) if wide else vectors


def leading_vectors(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """All the eigenvalues, largest first, and up to `count` eigenvectors as rows. It may be a stack."""
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values[..., ::-1], 0.0), np.ascontiguousarray(vectors.mT[..., : -count - 1 : -1, :])


def unit_rows(A: Floats) -> Floats:
    return A / np.sqrt(np.maximum(np.vecdot(A, A), np.finfo(A.dtype).tiny))[..., None]
