"""Where a table's numbers are kept between passes."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from robpca.execution.chunks import Chunked, chunks_of, map_chunks
from robpca.io.scratch import append
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import spans_of

R = TypeVar("R")
IN_MEMORY_BYTES = 16_000_000  # a growing buffer is copied again and again, so past this a file is quicker
NEARLY_ALL = 4  # times the rows wanted: a range no longer than that is quicker to read at once


class Store(Chunked, Protocol):
    @property
    def origins(self) -> Sequence[Path]:
        """The files that the numbers were read from."""


class Spool:
    """Rows of float64 in memory while they are few, and in a temporary file once they are many.

    Reading them back takes a tenth of the time that parsing them again would.
    """

    def __init__(self, width: int, origins: Sequence[Path] = ()) -> None:
        self.width, self.origins, self.rows = width, origins, 0
        self.file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self._position = threading.Lock()  # the file has one, and threads share it

    def __reduce__(self) -> tuple[Any, ...]:
        """A temporary file cannot be pickled, so its rows go in its place."""
        return Spool, (self.width, self.origins), (self.between(0, self.rows),)

    def __setstate__(self, state: tuple[Floats]) -> None:
        self.append(*state)

    def append(self, values: Floats) -> None:
        append(self.file, values.ravel().data)
        self.rows += values.size // self.width

    def between(self, start: int, stop: int) -> Floats:
        chunk = np.empty((stop - start, self.width))
        with self._position:
            self.file.seek(start * self.width * 8)
            self.file.readinto(chunk.ravel().data)
        return chunk

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        return map_chunks(function, chunks_of(self.between, self.rows, self.width, chunk_rows, margin))

    def take(self, rows: Ints) -> Floats:
        if not len(rows):
            return np.empty((0, self.width))
        if rows[-1] - rows[0] < NEARLY_ALL * len(rows):
            block = self.between(rows[0], rows[-1] + 1)
            return block if len(block) == len(rows) else block[rows - rows[0]]
        return np.vstack([self.between(first, last + 1) for first, last in spans_of(rows).tolist()])
