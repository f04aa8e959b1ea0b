"""Readings past what an instrument can measure, such as <0.05 and >100."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.values.numbers import matches, parse_numbers
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import spans_of

BELOW, BOUND = r"^(<|≤)", r"^([<>]=?|≤|≥) *"
MOST_TEXTS = 10


@dataclass(frozen=True)
class Censored:
    """Of one column."""

    row: Ints = field(default_factory=lambda: np.zeros(0, int))
    texts: tuple[str, ...] = ()  # the first few that differ

    @classmethod
    def of(cls, row: Ints, text: pa.Array) -> Censored:
        return cls(row, tuple(pc.unique(text)[:MOST_TEXTS].to_pylist()))

    def followed_by(self, later: Censored, rows: int) -> Censored:
        """`later` counts from the end of these `rows`."""
        texts = tuple(dict.fromkeys(self.texts + later.texts))[:MOST_TEXTS]
        return Censored(np.concatenate([self.row, later.row + rows]), texts)


def entered(words: pa.Array, decimal: str) -> Floats:
    """Half of a positive limit that a reading is below, and any other limit itself. NaN for other words."""
    values, bounded = np.full(len(words), np.nan), matches(words, BOUND)
    if bounded.any():
        bounds = words.filter(bounded)
        limits = parse_numbers(pc.replace_substring_regex(bounds, BOUND, ""), decimal)
        values[bounded] = limits / np.where(matches(bounds, BELOW) & (limits > 0), 2, 1)
    return np.where(np.isinf(values), np.nan, values)


def stretches_of(censored: Mapping[int, Censored]) -> Ints:
    """(m, 3): the column, first row and last row of each run."""
    runs = (np.insert(spans_of(own.row), 0, column, axis=1) for column, own in censored.items())
    return np.vstack([np.zeros((0, 3), int), *runs])
