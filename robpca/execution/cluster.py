"""All that touches Dask, which is an extra and is imported on first use.

Dask runs the usual functions on the usual chunks: those of a collection where its partitions are, and those
of a file on the cluster that `on_cluster` names.
"""

from __future__ import annotations

import logging
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from robpca.errors import InputError
from robpca.execution.chunks import padded
from robpca.execution.runtime import one_blas_thread, running_on
from robpca.numerics.arrays import Floats, Ints, extremes, flags_at

R = TypeVar("R")
CONNECT_SECONDS = 10  # a cluster that is up answers well within this


def is_dask(source: Any) -> bool:
    return hasattr(source, "__dask_graph__")


def partitions(collection: Any) -> list[Any]:
    """One delayed piece for each block of whole rows."""
    if hasattr(collection, "rechunk"):
        return list(collection.rechunk({1: -1}).to_delayed().ravel())
    return collection.to_delayed()


def delayed(function: Callable[..., Any]) -> Any:
    """As an opaque value, the function and any model in it are sent once and never searched for tasks."""
    import dask

    return dask.delayed(function, traverse=False)


def computed(tasks: Iterable[Any]) -> tuple[Any, ...]:
    import dask

    with one_blas_thread():  # as for chunks in memory, or the last digits would differ
        return dask.compute(*tasks)


@dataclass(frozen=True)
class DaskRows:
    """A `Chunked` that holds no numbers: each pass computes the pieces where Dask puts them."""

    pieces: Sequence[Any]  # delayed arrays
    starts: Sequence[int]  # the first row of each, and then the number of rows
    origins = ()  # as a table's store, it comes from no files

    @classmethod
    def of(cls, collection: Any, convert: Callable[[Any], Floats]) -> DaskRows:
        pieces = list(map(delayed(convert), partitions(collection)))
        return cls.counted(pieces, computed(map(delayed(len), pieces)))

    @classmethod
    def counted(cls, pieces: Sequence[Any], counts: Iterable[int]) -> DaskRows:
        return cls(pieces, list(accumulate(counts, initial=0)))

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def take(self, rows: Ints) -> Floats:
        wanted = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        parts = zip(self.pieces, wanted, self.starts, strict=False)
        return np.vstack(computed(piece[some - first] for piece, some, first in parts if len(some)))

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        work, chunks = delayed(function), self._chunks(chunk_rows)
        return iter(computed(work(a, self._between(a - margin, b + margin)) for a, b in chunks))

    def lazy_map(self, function: Callable[[int, Floats], Floats], width: int) -> Any:
        """`map` as a Dask array."""
        work = delayed(function)
        return self._joined([work(a, self._between(a, b)) for a, b in self._chunks()], width, float)

    def lazy_flags(self, row: Ints, column: Ints, width: int) -> Any:
        """A Dask array that is true at these cells, whose rows are sorted."""
        parts = ((a, b, slice(*np.searchsorted(row, [a, b]))) for a, b in self._chunks())
        flags = [delayed(flags_at)(row[own] - a, column[own], (b - a, width)) for a, b, own in parts]
        return self._joined(flags, width, bool)

    def _chunks(self, chunk_rows: int | None = None) -> Iterator[tuple[int, int]]:
        """The first row of each and the one past it. By default they are the pieces that have rows."""
        return pairwise(
            [*range(0, self.rows, chunk_rows), self.rows] if chunk_rows else sorted({*self.starts})
        )

    def _between(self, start: int, stop: int) -> Any:
        """These rows, which may come from several pieces, and are NaN past the table's ends."""
        starts = self.starts
        near = range(
            max(bisect_right(starts, start) - 1, 0), min(bisect_left(starts, stop), len(self.pieces))
        )
        parts = [self.pieces[i][max(start - starts[i], 0) : stop - starts[i]] for i in near]
        return delayed(padded)(delayed(np.vstack)(parts), max(-start, 0), max(stop - self.rows, 0))

    def _joined(self, tasks: Sequence[Any], width: int, dtype: type) -> Any:
        import dask.array

        parts = zip(tasks, self._chunks(), strict=True)
        return dask.array.concatenate(
            [dask.array.from_delayed(t, (b - a, width), dtype) for t, (a, b) in parts]
        )


def column_range(collection: Any) -> tuple[Floats, Floats]:
    return extremes(np.vstack(computed(map(delayed(_ends), partitions(collection)))))


def _ends(piece: Any) -> Floats:
    return np.array(extremes(np.asarray(piece, float)))


def lazily(function: Callable[[Any], np.ndarray], collection: Any, width: int, dtype: Any) -> Any:
    """A Dask array of `function` applied to each block of rows. Nothing is computed."""
    rows = (collection.to_dask_array() if hasattr(collection, "columns") else collection).rechunk({1: -1})
    return rows.map_blocks(function, chunks=(rows.chunks[0], (width,)), meta=np.empty((0, width), dtype))


@contextmanager
def on_cluster(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """In this block, chunks go to `workers` new processes on loopback, or to the cluster at `scheduler`."""
    if (workers is None) == (scheduler is None) or (workers is not None and workers < 1):
        raise InputError("give either --workers, from 1, or --scheduler.")
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError(
            "a cluster needs Dask. Install robpca with its extra: pip install '.[dask]'."
        ) from None

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # A chunk travels with its task, so that a lost one runs again.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            local = {
                "threads_per_worker": 1,
                "host": "127.0.0.1",
                "dashboard_address": "127.0.0.1:0",
                "silence_logs": logging.CRITICAL,
            }
            address = scheduler or stack.enter_context(LocalCluster(n_workers=workers, **local))
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask worker answers ({error}). Check --scheduler.") from None
        with running_on(client.get_executor(pure=False), 2 * sum(client.nthreads().values())):
            yield
