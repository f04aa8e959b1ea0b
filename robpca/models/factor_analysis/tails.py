"""How large a good cell's residual may be: a limit for each side of each column, learnt from its own.

A side's residuals are a mixture. Good ones are Gaussian or, where the data insist, Student t, which is how
a skewed or heavy-tailed column stays quiet. Bad ones have sizes that all columns share. The limit is
where a residual becomes more likely bad than good. Everything works on histograms, so it costs next to
nothing.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from robpca.models.factor_analysis.factors import Factors
from robpca.numerics.arrays import TINY, Bools, Floats, Ints, blocks, row_sums

# Bins of |z|: one for the core, then geometric steps.
CORE, STEP, BINS = 0.5, 0.15, 44
# Their edges, and the logs of their centres.
EDGES = np.concatenate([[0.0], CORE * np.exp(STEP * np.arange(BINS - 1)), [np.inf]])
LOG_CENTRES = np.log(CORE) + STEP * (np.arange(BINS) - 0.5)
NEVER_BAD = int(np.searchsorted(LOG_CENTRES, np.log(2.0)))  # the bins that hold 95% of Gaussian cells

# The shapes that good residuals may have, as (degrees of freedom, scale). The first is the default.
SHAPES = np.array(
    [(np.inf, 1.0), (np.inf, 0.6), (np.inf, 0.8), (np.inf, 1.25)]
    + [(freedom, scale) for freedom in (8.0, 4.0, 2.5) for scale in (0.35, 0.5, 0.65, 0.8, 1.0, 1.3, 1.7)]
)
EVIDENCE = 4.0  # log-likelihood that any other shape must gain over the default
SHORT_SIDE = 150  # cells; with fewer, a Student t of 3 degrees of freedom often fails to gain that much
OWN_RATES = np.array([0.002, 0.02, 0.1, 0.35])  # bad cells of one side alone, tried with each shape
FIRST_RATE = 0.02  # of bad cells, half of it shared by all columns
EM_STEPS, SHAPE_STEPS = 6, (2, 4)  # the rates settle in two steps, before and after each choice of shapes
DISCOUNT = 0.5  # where a heavy tail and many faults explain a side equally well, it is a tail
POOLED_CELLS = 1000  # how many cells' worth of belief that a side has the table's rate of bad cells
MAX_RATE = 0.3  # of bad cells; more would pass for the column's own spread
OVERSIGHT_COST = 2.5  # a bad cell let through harms a fit more than a good one set aside
LEAST_LIMIT = 2.7  # on a z that 0.7% of Gaussian cells pass, however dirty the table
# Noise measured on a few rows is often far too low. Over the degrees of freedom, this is about the size
# that Student's t reaches once in 10,000 cells.
SHORT_LIMIT = 65.0
PEAK_RATIO = 0.4  # the density of a bad residual over that of a good one at its peak
LESSER_TO_MEAN = 1.3  # by chance the lesser side of a column has fewer bad cells than its mean
MOST_TRUST, VAGUE_CELLS = 0.9, 20  # in the bad sizes that were seen; so many cells' worth of doubt about them
BAD_SCALE = 3.0  # before any is seen, a bad cell is off by a Cauchy draw of this many column spreads


@dataclass(frozen=True)
class Tails:
    """Each array is (2, p): the lower side, then the upper."""

    limit: Floats  # |z| past which a cell is bad
    freedom: Floats  # the t distribution of good residuals
    scale: Floats
    rate: float  # share of bad cells in the table

    @cached_property
    def plain_limit(self) -> float:
        """The limit of a Gaussian residual about as wide as its column."""
        return max(float(np.sqrt(-2 * np.log(PEAK_RATIO * OVERSIGHT_COST * self.rate))), LEAST_LIMIT)

    @cached_property
    def lowest(self) -> float:
        return min(self.plain_limit, float(self.limit.min()))

    @classmethod
    def plain(cls, columns: int, limit: float) -> Tails:
        ones = np.ones((2, columns))
        return cls(limit * ones, 1e6 * ones, ones, 0.05)

    def chance(self, z: Floats, column: Ints) -> Floats:
        """The probability that a good cell is off by as much as each `z`, on either side."""
        side = (z > 0).astype(int)
        return 2 * special.stdtr(self.freedom[side, column], -np.abs(z) / self.scale[side, column])


def learn_tails(z: Floats, use: Bools, factors: Factors, readings: Floats | Ints) -> Tails:
    """Fit the mixture to the studentised residuals `z` of `factors`.

    Each column's noise was measured on so many `readings`.
    """
    p, deviation = z.shape[1], np.sqrt(factors.residual_variance)
    sides = [_histograms(z[:, part], use[:, part]) for part in blocks(p, len(z))]
    counts = np.hstack(sides, dtype=np.float32).reshape(-1, BINS)
    total = row_sums(counts) + 1e-9
    freedom = np.tile(readings, 2) - factors.rank - 1
    shape_freedom, good = _good_masses(max(float(freedom.mean().round()), 3.0))

    # Columns with about the same deviation see bad sizes in the same bins, and share the work.
    steps, group = np.unique(np.tile(np.round(np.log(deviation) / STEP), 2), return_inverse=True)
    log_size = LOG_CENTRES + STEP * steps[:, None]
    vague = np.diff(np.arctan(EDGES * np.exp(STEP * steps[:, None]) / BAD_SCALE), axis=1) * (2 / np.pi)
    at = np.flatnonzero(counts > 0)  # in a short table most bins are empty
    side = at // BINS
    place = at - side * BINS
    filled, shared_bin = counts.take(at), group.take(side) * BINS + place

    sizes, shape = vague, np.zeros(2 * p, int)
    shared, rate, as_good = FIRST_RATE / 2, np.full(2 * p, FIRST_RATE), good[0].take(place)
    for step in range(EM_STEPS):
        if step in SHAPE_STEPS:
            shape = _best_shapes(counts, group, good, sizes, shared)
            as_good = good.take(shape.take(side) * BINS + place)
        as_bad = (rate / (1 - rate)).take(side) * sizes.take(shared_bin)
        bad_counts = filled * as_bad / (as_bad + as_good)
        found = np.bincount(side, bad_counts, 2 * p)
        pooled = min((found.sum() + 0.5) / (total.sum() + 10), MAX_RATE)
        # Faults strike both sides of most columns; skew shows on one side only.
        lesser = np.sort(np.minimum(*(found / total).reshape(2, p)))
        shared = min(LESSER_TO_MEAN * (lesser[p // 2] + lesser[(p - 1) // 2]) / 2, pooled)
        rate = np.clip((found + POOLED_CELLS * pooled) / (total + POOLED_CELLS), shared, 2 * MAX_RATE)
        sizes = _bad_sizes(
            np.bincount(shared_bin, bad_counts, sizes.size).astype(float).reshape(sizes.shape),
            log_size,
            vague,
        )

    heavy, rate = np.isfinite(SHAPES[shape, :1]), rate[:, None]
    weight = OVERSIGHT_COST * shared + np.where(heavy, DISCOUNT, OVERSIGHT_COST) * (rate - shared)
    odds = np.log(sizes)[group] - np.log(good)[shape] + np.log(weight / (1 - rate))
    limit = np.maximum(_crossing(odds), np.maximum(LEAST_LIMIT, SHORT_LIMIT / np.maximum(freedom, 1)))
    limit, degrees, scale = (own.reshape(2, p) for own in (limit, shape_freedom[shape], SHAPES[shape, 1]))
    return Tails(limit, degrees, scale, float(pooled))


@lru_cache(maxsize=8)  # a fit asks for the same again and again
def _good_masses(most_freedom: float) -> tuple[Floats, Floats]:
    """The degrees of freedom of each shape, and its mass in each bin."""
    freedom = np.minimum(SHAPES[:, 0], most_freedom)
    return freedom, np.diff(-2 * special.stdtr(freedom[:, None], -EDGES / SHAPES[:, 1:]), axis=1) + TINY


def _histograms(z: Floats, use: Bools) -> Ints:
    """(2, p, BINS) counts of |z|: the lower sides of all columns, then the upper sides."""
    p = z.shape[1]
    bins = np.log(np.maximum(np.abs(z, dtype=np.float32), CORE / 2))
    bins *= 1 / STEP
    bins += 1 - math.log(CORE) / STEP
    at = np.multiply(z > 0, p * BINS, dtype=np.int32)
    at += bins.clip(0, BINS - 1, out=bins).astype(np.int32)
    at += np.arange(0, p * BINS, BINS, dtype=np.int32)
    return np.bincount(at[use], minlength=2 * p * BINS).reshape(2, p, BINS)


def _best_shapes(counts: Floats, group: Ints, good: Floats, sizes: Floats, shared: float) -> Ints:
    own = OWN_RATES[:, None, None]
    of_good, of_bad = (1 - own) * (1 - shared) * good, (shared + DISCOUNT * own) * sizes[:, None, None]
    logs = np.log(np.add(of_good, of_bad, dtype=np.float32)).reshape(len(sizes), -1, BINS)
    order = np.argsort(group, kind="stable")
    ends, counts = np.cumsum(np.bincount(group)).tolist(), counts[order]
    fit = np.hstack([own @ counts[a:b].T for own, a, b in zip(logs, [0, *ends], ends, strict=False)])
    fit = fit.reshape(len(OWN_RATES), len(good), -1).max(axis=0)
    # A short column cannot show its own heavy tail, but many such columns together do.
    common = fit.sum(axis=1).argmax()
    short = counts.sum() < SHORT_SIDE * len(counts)
    fit[common if short and np.isfinite(SHAPES[common, 0]) else 0] += EVIDENCE
    best = np.empty_like(order)
    best[order] = fit.argmax(axis=0)
    return best


def _bad_sizes(bad_counts: Floats, log_size: Floats, vague: Floats) -> Floats:
    """Mass of bad residuals in each bin: log-normal around those seen, and vague while they are few."""
    count = bad_counts.sum()
    large = bad_counts * (log_size > 0)  # a residual under one column spread may well be a heavy tail
    found = large.sum()
    centre = ((large * log_size).sum() + np.log(BAD_SCALE)) / (found + 1)
    width = np.sqrt(((large * (log_size - centre) ** 2).sum() + 2.0) / (found + 2))
    learnt = np.exp(-0.5 * ((log_size - centre) / width) ** 2) * (STEP / (width * np.sqrt(2 * np.pi)))
    trust = MOST_TRUST * found / (count + VAGUE_CELLS)
    return trust * learnt + (1 - trust) * vague


def _crossing(odds: Floats) -> Floats:
    """The |z| at which the log odds of being bad first turn positive, past the core."""
    odds[:, :NEVER_BAD] = np.minimum(odds[:, :NEVER_BAD], -1e-9)
    odds[:, -1] = np.maximum(odds[:, -1], 1e-9)
    after = (odds > 0).argmax(axis=1)
    sides = np.arange(len(odds))
    below, above = odds[sides, after - 1], odds[sides, after]
    return np.exp(LOG_CENTRES[after] - STEP * above / (above - below))
