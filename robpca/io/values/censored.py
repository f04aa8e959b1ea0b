"""Readings past what an instrument can measure, such as <0.05 and >100."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.values.numbers import matches, parse_numbers
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.spans import spans_of

BELOW, BOUND = r"^(<|≤)", r"^([<>]=?|≤|≥) *"
MOST_TEXTS = 10  # kept as examples for a finding


@dataclass(frozen=True)
class Censored:
    """Of one column."""

    row: Ints = field(default_factory=lambda: np.zeros(0, int))  # sorted
    limit: Floats = field(default_factory=lambda: np.zeros(0))
    below: Bools = field(default_factory=lambda: np.zeros(0, bool))
    texts: tuple[str, ...] = ()  # the first few that differ

    @classmethod
    def of(cls, row: Ints, limit: Floats, text: pa.Array) -> Censored:
        return cls(row, limit, matches(text, BELOW), tuple(pc.unique(text)[:MOST_TEXTS].to_pylist()))

    def followed_by(self, later: Censored, rows: int) -> Censored:
        """`later` counts from the end of these `rows`."""
        texts = tuple(dict.fromkeys(self.texts + later.texts))[:MOST_TEXTS]
        limit, below = np.r_[self.limit, later.limit], np.r_[self.below, later.below]
        return Censored(np.r_[self.row, later.row + rows], limit, below, texts)

    def among(self, rows: Ints) -> Censored:
        """Those in these sorted rows, counted among them."""
        kept = np.isin(self.row, rows)
        return Censored(np.searchsorted(rows, self.row[kept]), self.limit[kept], self.below[kept], self.texts)

    def nearest(self, expected: Floats) -> Floats:
        """The possible values. Under a positive limit, a straight line must not lead to zero or below."""
        least = np.where(self.limit > 0, self.limit / 2, -np.inf)
        under = np.fmax(np.fmin(expected, self.limit), least)
        return np.where(self.below, under, np.fmax(expected, self.limit))


def limits_in(words: pa.Array, decimal: str) -> Floats:
    """The limit of each censored reading. NaN for other words."""
    values, bounded = np.full(len(words), np.nan), matches(words, BOUND)
    if bounded.any():
        values[bounded] = parse_numbers(pc.replace_substring_regex(words.filter(bounded), BOUND, ""), decimal)
    return np.where(np.isinf(values), np.nan, values)


def stretches_of(censored: Mapping[int, Censored]) -> Ints:
    """(m, 3): the column, first row and last row of each run."""
    runs = (np.insert(spans_of(own.row), 0, column, axis=1) for column, own in censored.items())
    return np.vstack([np.zeros((0, 3), int), *runs])
