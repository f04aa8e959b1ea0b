"""Positions gathered by their value."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.numerics.arrays import Ints


def positions_by_value(values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each of these small whole numbers that occurs, least first, with its rising positions."""
    counts = np.bincount(values)
    order = np.argsort(values.astype(np.min_scalar_type(len(counts))), kind="stable")  # by radix, if small
    ends = np.cumsum(counts).tolist()
    for value in np.flatnonzero(counts).tolist():
        yield value, order[ends[value] - counts[value] : ends[value]]
