"""A bounded number of a table's rows, in stretches, so that they keep their neighbours in time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from robpca.execution.chunks import Chunked, merge, rows_per_chunk
from robpca.numerics.arrays import Bools, Floats, Ints, some_rows, spread_sample

SAMPLE_ROWS, SAMPLE_CELLS, LEAST_SAMPLE_ROWS = 10_000, 2_000_000, 500  # bound the time of the fit
STRETCHES = 250  # many enough to meet every season, and long enough to show steps in time
LEAST_STRETCHES = 25  # that should meet each column; one or two would make all its other readings look odd


@dataclass(frozen=True)
class Sample:
    rows: Ints  # positions in the table, sorted
    values: Floats
    whole: bool  # it is the whole table

    @classmethod
    def of(cls, source: Chunked, width: int, seed: int) -> Sample:
        rows = sample_rows(source.rows, width, seed)
        values = source.take(rows)
        if len(rows) < source.rows and len(more := _of_scarce_columns(source, values, seed)):
            values = source.take(rows := np.union1d(rows, more))
        return cls(rows, values, len(rows) == source.rows)


def sample_rows(rows: int, width: int, seed: int) -> Ints:
    return stretches(rows, min(SAMPLE_ROWS, max(SAMPLE_CELLS // width, LEAST_SAMPLE_ROWS)), seed)


def stretches(rows: int, size: int, seed: int, count: int = STRETCHES) -> Ints:
    """All the rows, or `size` of them in contiguous stretches."""
    if rows <= size:
        return np.arange(rows)
    length = size // count
    return _rows_of(spread_sample(rows // length, count, seed), length)


def sampled_in(sample: Ints, first: int, count: int) -> Ints:
    """The sample's rows that fall in a chunk, as positions in that chunk."""
    return sample[slice(*np.searchsorted(sample, [first, first + count]))] - first


def _of_scarce_columns(source: Chunked, even: Floats, seed: int) -> Ints:
    """Up to half as many stretches again, for the columns that `even` ones seldom meet, as a new tag's."""
    length, width = len(even) // STRETCHES, even.shape[1]
    scarce = np.flatnonzero(_has_readings(slice(None), length, 0, even).sum(axis=0) < LEAST_STRETCHES)
    if not len(scarce):
        return scarce
    met = merge(source.map(partial(_has_readings, scarce, length), rows_per_chunk(width, length)))
    chosen = np.concatenate([some_rows(np.flatnonzero(own), LEAST_STRETCHES, seed) for own in met.T])
    rows = _rows_of(some_rows(np.unique(chosen), STRETCHES // 2, seed), length)
    return rows[rows < source.rows]


def _has_readings(columns: Ints | slice, length: int, _: int, X: Floats) -> Bools:
    """(stretches, columns), for each stretch of this length."""
    return np.logical_or.reduceat(~np.isnan(X[:, columns]), np.arange(0, len(X), length))


def _rows_of(places: Ints, length: int) -> Ints:
    return (length * places[:, None] + np.arange(length)).ravel()
