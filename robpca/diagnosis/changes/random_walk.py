"""How far a series would go if it is a random walk, which strays further between two periods than within one.

A walk's variance grows with the lag at one rate, at every scale. Noise and cycles only add to the rate that a
scale shows, so the least of those bounds it. If a series keeps to a level, the rate falls with the scale.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from robpca.numerics.arrays import Floats, Ints, extremes, zero_gaps
from robpca.numerics.moments import RunningSums

SCALES = np.array([48, 24, 12, 6, 3])  # stretches to a period
MIDDLE_SCALE = 2  # the position of the longest of which a period has enough to measure it well
PAIRS = 100  # of neighbouring stretches at each scale, so that they overlap even at the finest
DOUBT = 0.02  # the chance that a scale's few independent stretches understate the rate by more than allowed
REACH = 3.3  # deviations, which one walk in 1,000 passes
JUMP = 5.0  # deviations of the step between neighbouring stretches: an onset is the best of many rows
WIDEST = 1.17  # times the rate and the rows: the variance that one stretch of a walk in 1,000 passes


@dataclass(frozen=True)
class RandomWalk:
    """Of each series."""

    rows: int  # that it was measured on
    length: int  # of a stretch at the finest scale
    steps: Floats  # (scales, series) the root mean square step from one stretch's mean to the next; or NaN
    rate: Floats  # the variance that it may gain with each row, beyond the period

    @classmethod
    def of(cls, sums: RunningSums, in_order: bool) -> RandomWalk:
        """Rows with no order go nowhere."""
        lengths = np.maximum(sums.rows // SCALES, 1)[:, None]
        squares = np.array([_mean_square_step(sums, length) for length in lengths[:, 0].tolist()])
        rates, freedom = squares * 3 * lengths / (2 * lengths**2 + 1), sums.rows / lengths - 1
        least = extremes(rates * freedom / special.chdtri(freedom, 1 - DOUBT))[0]
        # What the rate lost from the finest scale on, it goes on losing. `least` errs high, hence twice over.
        finest = rates[np.isnan(rates).argmin(axis=0), np.arange(rates.shape[1])]
        kept = np.minimum(least / np.maximum(finest, np.finfo(float).tiny), 1)
        return cls(sums.rows, int(lengths[0, 0]), np.sqrt(squares), zero_gaps(least * kept**2) * in_order)

    def reach(self, start: Ints, stop: Ints | int) -> Floats:
        """How far the mean of these later rows may lie from the period's."""
        return REACH * np.sqrt(self.rate * (self.rows / 3 + start + (stop - start) / 3))

    def widest(self, rows: Ints) -> Floats:
        """The deviation that so many rows may have."""
        return np.sqrt(WIDEST * self.rate * rows)


def _mean_square_step(sums: RunningSums, length: int) -> Floats:
    """Twice the Allan variance. NaN for a series that is too sparse for stretches so short."""
    middle = np.unique(np.linspace(length, sums.rows - length, PAIRS).astype(int))[:, None]
    steps = sums.between(middle, middle + length).mean - sums.between(middle - length, middle).mean
    return RunningSums(steps**2).since(0).mean
