"""The steps of series, and their moments over any stretch of rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.numerics.arrays import Bools, Floats, Ints, zero_gaps


def row_steps(X: Floats, follows: Bools) -> Floats:
    """Each row less the one before it; NaN where it does not follow that one."""
    return np.where(follows[:, None], np.diff(X, axis=0, prepend=np.nan), np.nan)


class RunningSums:
    """Of the series in the columns of `X`, which has NaN for gaps. Row i holds the sum of the first i."""

    def __init__(self, X: Floats) -> None:
        self.rows, self._known = len(X), zero_gaps(X)
        self.count, self.total = _running(~np.isnan(X)), _running(self._known)

    @cached_property
    def squares(self) -> Floats:
        return _running(self._known**2)

    def between(self, start: Ints | int, stop: Ints | int) -> Moments:
        """The ends broadcast against the series."""
        return Moments(self, np.asarray(start), np.asarray(stop))

    def since(self, start: Ints | int) -> Moments:
        return self.between(start, self.rows)


@dataclass(frozen=True)
class Moments:
    """Of each series in some stretches. NaN where there are too few readings."""

    sums: RunningSums
    start: Ints
    stop: Ints

    @cached_property
    def count(self) -> Floats:
        return self._of(self.sums.count)

    @cached_property
    def mean(self) -> Floats:
        return self._of(self.sums.total) / np.where(self.count > 0, self.count, np.nan)

    def variance(self, ddof: int) -> Floats:
        squares = np.maximum(self._of(self.sums.squares) - self.count * self.mean**2, 0)
        return squares / np.where(self.count > ddof, self.count - ddof, np.nan)

    def _of(self, running: Floats) -> Floats:
        def at(rows: Ints) -> Floats:
            if rows.shape[-1:] == (1,):  # the same for every series, and whole rows are quicker to take
                return running[rows[..., 0]]
            return running[rows, np.arange(running.shape[1])]

        return at(self.stop) - at(self.start)


def _running(terms: Floats | Bools) -> Floats:
    sums = np.zeros((len(terms) + 1, terms.shape[1]))
    sums[1:] = terms
    return np.cumsum(sums, axis=0, out=sums)
