"""Readings sorted by tag in a temporary file, so that only one tag at a time need be in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from robpca.io.store import Spool
from robpca.numerics.arrays import Floats, Ints

K = TypeVar("K", bound=Hashable)

# The fields of a reading. After them comes its time in each spelling, until one is chosen.
VALUE, WORD, CELL, TIME = range(4)
UNCHOSEN = -2  # in place of a word: --where leaves this reading out
SORTED_AT_ONCE = 250_000  # readings: few reads, and little memory
BLANK = (np.nan, -1, -1)  # no value, no word and no cell


@dataclass(frozen=True)
class Series:
    name: str
    unit: str
    load: Callable[[], Floats]  # a row for each reading, oldest first
    text: bool = False  # it only describes the rows that the others make
    thinned: bool = False  # some of its readings are unchosen


class ReadingStore(Generic[K]):
    """All are added before any is loaded. A word is its number in `words`; a cell, row * width + column."""

    def __init__(self, spellings: int) -> None:
        self.keys: dict[K, int] = {}
        self.words: dict[str, int] = {}
        self._spool = Spool(TIME + spellings)
        self._runs: list[Ints] = []  # the key, start and length of each run of readings

    def add(self, readings: Floats, keys: Sequence[K], counts: Ints) -> None:
        """`readings` has so many of each key in turn."""
        numbers = [self.keys.setdefault(key, len(self.keys)) for key in keys]
        starts = self._spool.rows + np.cumsum(counts) - counts
        self._runs.append(np.column_stack([numbers, starts, counts]).astype(int))
        self._spool.append(readings)

    def numbers_of(self, words: Sequence[str]) -> Ints:
        return np.array([self.words.setdefault(word, len(self.words)) for word in words], int)

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self._bounds)

    def load(self, keys: Sequence[int]) -> Floats:
        """The readings of these keys, in the order of the source."""
        bounds = self._bounds
        parts = [self._spool.between(bounds[key], bounds[key + 1]) for key in keys]
        if len(parts) == 1:
            return parts[0]
        readings = np.vstack(parts)
        return readings[np.argsort(readings[:, CELL], kind="stable")]

    @cached_property
    def _bounds(self) -> Ints:
        """Where each key starts, once its runs are put together. A key has a run in every block."""
        runs = np.vstack(self._runs)
        key, start, length = runs[np.argsort(runs[:, 0], kind="stable")].T
        scattered, self._spool = self._spool, Spool(self._spool.width)
        cuts = np.flatnonzero(np.diff(np.cumsum(length) // SORTED_AT_ONCE)) + 1
        for starts, lengths in zip(np.split(start, cuts), np.split(length, cuts), strict=True):
            rows = np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
            order, readings = np.argsort(rows, kind="stable"), np.empty((len(rows), scattered.width))
            readings[order] = scattered.take(rows[order])
            self._spool.append(readings)
        return np.r_[0, np.cumsum(np.bincount(key, length))].astype(int)
