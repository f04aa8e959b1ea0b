"""Dask arrays and DataFrames. Their partitions go through the same parser and the same scans."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar

import dask.array
import numpy as np

from robpca.execution.chunks import padded
from robpca.execution.runtime import one_blas_thread
from robpca.io.assemble import Gathered, assemble
from robpca.io.blocks import begun, parse_with, partitions, sides_of
from robpca.io.formats.grid import Block
from robpca.io.formats.typed import as_frame, frame_cells, open_frame
from robpca.io.options import ReadOptions
from robpca.io.parse import Parsed, Parser
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints, extremes, flags_at

R = TypeVar("R")


@dataclass(frozen=True)
class DaskStore:
    """Holds no numbers: each pass computes the partitions where Dask puts them."""

    pieces: Sequence[Any]  # delayed arrays
    counts: Sequence[int]
    origins = ()

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *self.counts]).tolist()

    def map(
        self, function: Callable[[int, Floats], R], rows: int, chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        with one_blas_thread():  # as for chunks in memory, or the last digits would differ
            return iter(dask.compute(*self.tasks(function, margin, chunk_rows)))

    def tasks(
        self, function: Callable[[int, Floats], Any], margin: int, chunk_rows: int | None = None
    ) -> list[Any]:
        """One for each piece that has rows, or for each chunk of so many."""
        # As an opaque value, the function and the model in it are sent once and never searched for tasks.
        shared, rows = dask.delayed(function, traverse=False), self._starts[-1]
        cuts = [*range(0, rows, chunk_rows), rows] if chunk_rows else sorted(set(self._starts))
        return [shared(first, self._between(first - margin, stop + margin)) for first, stop in pairwise(cuts)]

    def _between(self, start: int, stop: int) -> Any:
        """These rows, which may come from several pieces, and are NaN past the table's ends."""
        starts = self._starts
        near = range(
            max(bisect_right(starts, start) - 1, 0), min(bisect_left(starts, stop), len(self.pieces))
        )
        parts = [self.pieces[i][max(start - starts[i], 0) : stop - starts[i]] for i in near]
        return dask.delayed(padded)(dask.delayed(np.vstack)(parts), max(-start, 0), max(stop - starts[-1], 0))

    def take(self, rows: Ints) -> Floats:
        starts = self._starts
        wanted = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        parts = zip(self.pieces, wanted, starts, strict=False)
        return np.vstack(dask.compute(*(piece[some - first] for piece, some, first in parts if len(some))))


@dataclass(frozen=True)
class DaskRows:
    """A collection of plain numbers, as the estimators scan it."""

    store: DaskStore
    rows: int

    @classmethod
    def of(cls, collection: Any, convert: Callable[[Any], Floats]) -> DaskRows:
        pieces = [dask.delayed(convert)(piece) for piece in partitions(collection)]
        counts = dask.compute(*map(dask.delayed(len), pieces))
        return cls(DaskStore(pieces, counts), sum(counts))

    def take(self, rows: Ints) -> Floats:
        return self.store.take(rows)

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        return self.store.map(function, self.rows, chunk_rows, margin)


def column_range(collection: Any) -> tuple[Floats, Floats]:
    ends = dask.compute(*(dask.delayed(_ends)(piece) for piece in partitions(collection)))
    return extremes(np.vstack(ends))


def _ends(piece: Any) -> Floats:
    return np.array(extremes(np.asarray(piece, float)))


def lazily(function: Callable[[Any], np.ndarray], collection: Any, width: int, dtype: Any) -> Any:
    """A Dask array of `function` applied to each block of rows. Nothing is computed."""
    rows = (collection.to_dask_array() if hasattr(collection, "columns") else collection).rechunk({1: -1})
    return rows.map_blocks(function, chunks=(rows.chunks[0], (width,)), meta=np.empty((0, width), dtype))


def lazy_flags(source: DaskRows, row: Ints, column: Ints, width: int) -> Any:
    """A Dask array that is true at these cells, whose rows are sorted, in the blocks of `source`."""
    counts = source.store.counts
    starts = np.cumsum([0, *counts])
    cuts = np.searchsorted(row, starts)
    parts = zip(starts, counts, cuts, cuts[1:], strict=False)
    pieces = (
        (dask.delayed(flags_at)(row[a:b] - first, column[a:b], (count, width)), count)
        for first, count, a, b in parts
    )
    return _joined(pieces, width, bool)


def lazy_map(source: DaskRows, function: Callable[[int, Floats], Floats], width: int) -> Any:
    """`source.map` as a Dask array."""
    return _joined(
        zip(source.store.tasks(function, 0), filter(None, source.store.counts), strict=True),
        width,
        float,
    )


def _joined(pieces: Iterable[tuple[Any, int]], width: int, dtype: type) -> Any:
    return dask.array.concatenate(
        [dask.array.from_delayed(piece, (rows, width), dtype) for piece, rows in pieces]
    )


def read_collection(name: str, collection: Any, options: ReadOptions) -> Table:
    pieces = partitions(collection)
    head: Any = next((rows for piece in pieces if len(rows := piece[:1000].compute())), [])
    parser, grid = begun(open_frame(head, options), options)
    parse = dask.delayed(partial(_parse, sides_of(grid, parser, options), parser), traverse=False)
    parsed = [parse(piece) for piece in pieces]
    summaries = dask.compute(*map(dask.delayed(_without_values), parsed))
    store = DaskStore([block.values for block in parsed], [block.census.rows for block in summaries])
    return assemble(name, grid, parser.roles, Gathered(summaries), store, options)


def _parse(sides: Sequence[int], parser: Parser, partition: Any) -> Parsed:
    return parse_with(sides, parser, partial(Block, frame_cells(as_frame(partition)[0])))


def _without_values(parsed: Parsed) -> Parsed:
    return replace(parsed, values=parsed.values[:0].copy())
