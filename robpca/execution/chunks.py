"""Scan and merge: the one shape in which small tables, big files and Dask are all processed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from math import ceil
from typing import Any, Protocol, TypeVar

import numpy as np

from robpca.execution.runtime import ordered_map
from robpca.numerics.arrays import Floats, Ints, blocks

R = TypeVar("R")
CHUNK_CELLS = 1 << 19  # threads that make many short NumPy calls spend their time waiting for each other
MANY_CHUNKS = 16  # from so many, they are twice as long, since there are still enough for every core
# Each chunk of a very wide table leaves a summary of every column, so it should have more than a few rows.
WIDE_CHUNK_ROWS, WIDE_CHUNK_CELLS = 128, 1 << 21
FAIRLY_WIDE = 1500  # columns; up to here a chunk with twice as many rows takes under 40 MB


class Chunked(Protocol):
    """Rows of measurements, wherever they are."""

    @property
    def rows(self) -> int: ...

    def take(self, rows: Ints) -> Floats: ...

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        """`function(first row, chunk)` for each chunk, in order.

        The chunk comes with `margin` more rows before and after it, which are NaN past the table's ends.
        """


def chunks_of(
    read: Callable[[int, int], Floats], rows: int, width: int, chunk_rows: int | None, margin: int
) -> Iterator[tuple[int, Floats]]:
    """Each chunk's first row, and its values with their margins. `read` gives the rows of a range."""
    for part in blocks(rows, 1, chunk_rows or _equal_chunk_rows(rows, width, margin)):
        start, stop = max(part.start - margin, 0), min(part.stop + margin, rows)
        yield part.start, padded(read(start, stop), margin - part.start + start, margin - stop + part.stop)


def _equal_chunk_rows(rows: int, width: int, margin: int) -> int:
    """One chunk, or an even number of equal ones, so that the last does not run by itself."""
    usual = rows_per_chunk(width)
    most = max(usual * (2 if rows > MANY_CHUNKS * usual else 1), 4 * margin)
    return ceil(rows / (2 * ceil(rows / most / 2))) if rows > most else most


def padded(X: Floats, before: int, after: int) -> Floats:
    return np.pad(X, [(before, after), (0, 0)], constant_values=np.nan) if before or after else X


def map_chunks(function: Callable[[int, Floats], R], chunks: Iterable[tuple[int, Floats]]) -> Iterator[R]:
    return ordered_map(partial(_unpacked, function), chunks)


def _unpacked(function: Callable[[int, Floats], R], chunk: tuple[int, Floats]) -> R:
    return function(chunk[0], np.ascontiguousarray(chunk[1]))


@dataclass(frozen=True)
class InMemory:
    values: Floats

    @property
    def rows(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> Floats:
        return self.values[rows]

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        X = self.values
        return map_chunks(
            function, chunks_of(lambda start, stop: X[start:stop], len(X), X.shape[1], chunk_rows, margin)
        )


@dataclass(frozen=True)
class Masked:
    """Another source's rows, with some stretches of some columns made gaps."""

    source: Chunked
    stretches: Ints  # (m, 3): column, first row, last row

    @property
    def rows(self) -> int:
        return self.source.rows

    def take(self, rows: Ints) -> Floats:
        return _masked(self.stretches, rows, self.source.take(rows))

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        return self.source.map(partial(_on_masked, function, self.stretches, margin), chunk_rows, margin)


def _masked(stretches: Ints, rows: Ints, X: Floats) -> Floats:
    X = X.copy()
    starts, stops = np.searchsorted(rows, stretches[:, 1]), np.searchsorted(rows, stretches[:, 2], "right")
    for i in np.flatnonzero(stops > starts).tolist():
        X[starts[i] : stops[i], stretches[i, 0]] = np.nan
    return X


def _on_masked(
    function: Callable[[int, Floats], R], stretches: Ints, margin: int, first: int, X: Floats
) -> R:
    return function(first, _masked(stretches, np.arange(len(X)) + first - margin, X))


def rows_per_chunk(width: int, tile: int = 1) -> int:
    """A chunk with fewer rows than columns does not compress, so a fairly wide table gets tall chunks.

    It holds whole tiles of so many rows.
    """
    wide = min(WIDE_CHUNK_ROWS, WIDE_CHUNK_CELLS // width)
    rows = max(CHUNK_CELLS // width, 2 * width if width <= FAIRLY_WIDE else wide)
    return tile * max(rows // tile, 1)


def merge(summaries: Iterable[R]) -> R:
    """One summary from those of successive chunks: arrays are joined end to end, anything else is added."""
    total = None
    for summary in summaries:
        total = _absorb(total, summary)
    return _finish(total)


class _Joined:
    """Arrays end to end in one growing buffer. Joining them at the end would hold everything twice."""

    def __init__(self, like: np.ndarray) -> None:
        self.dtype, self.shape, self.rows, self.data = like.dtype, like.shape[1:], 0, bytearray()

    def append(self, part: np.ndarray) -> _Joined:
        self.data += part.astype(self.dtype, casting="safe", copy=False).tobytes()
        self.rows += len(part)
        return self

    def array(self) -> np.ndarray:
        return np.frombuffer(self.data, self.dtype).reshape(self.rows, *self.shape)


def _absorb(total: Any, part: Any) -> Any:
    if isinstance(part, np.ndarray):
        return (total or _Joined(part)).append(part)
    if is_dataclass(part) and not hasattr(part, "__add__"):
        parts = {f.name: _absorb(total and total[1][f.name], getattr(part, f.name)) for f in fields(part)}
        return type(part), parts
    return part if total is None else total + part


def _finish(total: Any) -> Any:
    if isinstance(total, _Joined):
        return total.array()
    if isinstance(total, tuple):
        return total[0](**{name: _finish(value) for name, value in total[1].items()})
    return total
