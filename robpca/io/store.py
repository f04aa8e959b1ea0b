"""Where a table's numbers are kept between passes."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from robpca.execution.chunks import rows_per_chunk
from robpca.execution.runtime import ordered_map
from robpca.numerics.arrays import Floats, Ints, blocks

R = TypeVar("R")
IN_MEMORY_BYTES = 64_000_000


class Store(Protocol):
    def map(
        self, function: Callable[[int, Floats], R], rows: int, chunk_rows: int | None = None
    ) -> Iterator[R]:
        """`function(first row, chunk)` for each chunk of the first `rows` rows, in order."""

    def take(self, rows: Ints) -> Floats:
        """The given rows, which are sorted."""


class Spool:
    """Rows of float64 in memory while they are few, and in a temporary file once they are many.

    Reading them back takes a tenth of the time that parsing them again would.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def append(self, values: Floats) -> None:
        self.file.write(values.ravel().data)

    def _read(self, first: int, count: int) -> Floats:
        chunk = np.empty((count, self.width))
        self.file.seek(first * self.width * 8)
        self.file.readinto(chunk.ravel().data)
        return chunk

    def map(
        self, function: Callable[[int, Floats], R], rows: int, chunk_rows: int | None = None
    ) -> Iterator[R]:
        step = chunk_rows or rows_per_chunk(self.width)
        chunks = (
            (part.start, self._read(part.start, part.stop - part.start)) for part in blocks(rows, 1, step)
        )
        return ordered_map(partial(_unpacked, function), chunks)

    def take(self, rows: Ints) -> Floats:
        if not len(rows):
            return np.empty((0, self.width))
        if (extent := rows[-1] - rows[0] + 1) <= 4 * len(rows):
            return self._read(rows[0], extent)[rows - rows[0]]
        return np.vstack([self._read(row, 1) for row in rows.tolist()])


def _unpacked(function: Callable[[int, Floats], R], chunk: tuple[int, Floats]) -> R:
    return function(*chunk)
