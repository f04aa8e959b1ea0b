"""Readings sorted by tag in a temporary file, so that only one tag at a time need be in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.io.store import Spool
from robpca.numerics.arrays import Floats, Ints

# The fields of a reading. After them comes its time in each spelling, until one is chosen.
VALUE, WORD, CELL, TIME = range(4)
BLANK = (np.nan, -1, -1)  # no value, no word and no cell


@dataclass(frozen=True)
class Series:
    name: str
    unit: str
    load: Callable[[], Floats]  # a row for each reading, oldest first
    text: bool = False  # it only describes the rows that the others make


class ReadingStore:
    """A word is kept as its number in `words`, and a cell of the source as row * width + column."""

    def __init__(self, spellings: int) -> None:
        self.keys: dict[Hashable, int] = {}
        self.words: dict[str, int] = {}
        self._spool, self._rows = Spool(TIME + spellings), 0
        self._runs: list[Ints] = [np.zeros((0, 3), int)]  # key, start, stop

    def add(self, readings: Floats, keys: Sequence[Hashable], counts: Ints) -> None:
        """`readings` has so many of each key in turn."""
        numbers = [self.keys.setdefault(key, len(self.keys)) for key in keys]
        stops = self._rows + np.cumsum(counts)
        self._runs.append(np.column_stack([numbers, stops - counts, stops]).astype(int))
        self._spool.append(readings)
        self._rows += len(readings)

    def numbers_of(self, words: Sequence[str]) -> Ints:
        return np.array([self.words.setdefault(word, len(self.words)) for word in words], int)

    @cached_property
    def _index(self) -> Ints:
        runs = np.vstack(self._runs)
        return np.ascontiguousarray(runs[np.argsort(runs[:, 0], kind="stable")].T)

    @cached_property
    def counts(self) -> Ints:
        key, start, stop = self._index
        return np.bincount(key, stop - start).astype(int)

    def load(self, keys: Sequence[int]) -> Floats:
        """The readings of these keys, in the order of the source."""
        key, start, stop = self._index
        runs = (i for own in keys for i in range(*np.searchsorted(key, [own, own + 1])))
        readings = np.vstack([self._spool.between(start[i], stop[i]) for i in runs])
        return readings[np.argsort(readings[:, CELL], kind="stable")] if len(keys) > 1 else readings
