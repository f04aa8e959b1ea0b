"""A second regime: rows that are off in the same way, such as a shutdown.

In a narrow table such a row looks like a good one with two or three spikes. What gives it away is
that many rows have the same ones.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from robpca.models.factor_analysis.cells import LEAST_ROWS, Cells, cost, first_trust, judge_cells
from robpca.models.factor_analysis.factors import Factors
from robpca.models.factor_analysis.rows import LEAST_BAD_SHARE, Rows
from robpca.models.factor_analysis.tails import Tails
from robpca.numerics.arrays import Bools, Floats, quantiles, row_sums, spread_sample, zero_gaps

LEAST_SHARE = 0.02  # of the rows
MOST_COMPARED = 200  # rows, since each is compared with every other
AGREEMENT = 0.7  # cosine between two rows' patterns of high and low cells
# Column spreads: a cell past one is part of a pattern, and weighs no more past the other.
FAR_OUT, CAP = 3.0, 4.0
MOST_OF = 0.6  # share of a group's rows that are off in a column, for that to be the group's
NEARLY = 0.8  # of the bad cells that make a row wrong as a whole, since gaps hide some
ROUNDS = 3  # of a row's search; one that belongs there has few bad cells
STOPS, NEAR = (0.5, 0.625, 0.75, 1.0), 0.125  # on the way to a regime, where the rows this near are counted
VALLEY = 0.05  # chance of so few rows at one stop, were it as full as the last
BEYOND_CHANCE = 5  # times the rows that spikes alone would give one pattern


@dataclass(frozen=True)
class Regime:
    shift: Floats  # from the majority's mean
    share: float


def find_regime(
    Z: Floats, observed: Bools, cells: Cells, rows: Rows, factors: Factors, rate: float, n: int
) -> Regime | None:
    """The largest group of suspect rows with one pattern, if it is larger than chance would make it.

    `Z` has at least the suspects among the `n` rows of the fit.
    """
    p = Z.shape[1]
    suspects = np.flatnonzero(rows.far | (rows.bad_cells >= max(2, LEAST_BAD_SHARE * p)))
    if len(suspects) < LEAST_ROWS:
        return None
    some = suspects[spread_sample(len(suspects), MOST_COMPARED, 0)]
    off = observed[some] & (~cells.trusted[some] | (np.abs(Z[some]) > FAR_OUT))
    pattern = np.sign(np.where(cells.trusted[some], Z[some], cells.z[some])) * off
    pattern /= np.sqrt(np.maximum(row_sums(off), 1))[:, None]
    agree = pattern @ pattern.T > AGREEMENT
    group = agree[agree.sum(axis=1).argmax()]
    size = group.sum() * len(suspects) / len(some)
    shared = (off[group].sum(axis=0) > MOST_OF * group.sum()).sum()
    if (
        shared < max(2, NEARLY * LEAST_BAD_SHARE * p)
        or size < max(LEAST_ROWS, LEAST_SHARE * n) + BEYOND_CHANCE * n * rate**shared
    ):
        return None
    return Regime(shift_of(Z[some[group]], observed[some[group]], factors), size / n)


def shift_of(Z: Floats, observed: Bools, factors: Factors) -> Floats:
    """From the model's mean to the median of the rows `Z`."""
    return zero_gaps(quantiles(np.where(observed, Z, np.nan), 0.5) - factors.mean)


def is_a_tail(Z: Floats, factors: Factors, regime: Regime) -> bool:
    """Whether the rows only thin out towards the regime, with no valley on the way."""
    way = (Z - factors.mean) @ regime.shift / (regime.shift @ regime.shift)
    *before, there = (np.count_nonzero(np.abs(way - stop) < NEAR) for stop in STOPS)
    return bool(special.bdtr(min(before), min(before) + there, 1 / 2) > VALLEY)


def in_regime(
    Z: Floats,
    observed: Bools,
    cells: Cells,
    among: Bools,
    factors: Factors,
    tails: Tails,
    regime: Regime | None,
) -> Bools:
    """Those `among` the rows that the model explains better once it is moved to the regime."""
    found = np.zeros(len(Z), bool)
    if regime is None or not among.any():
        return found
    heading = np.clip(regime.shift, -CAP, CAP)
    near = np.flatnonzero(among)
    near = near[np.clip(Z[near], -CAP, CAP) @ heading > observed[near] @ heading**2 / 2]  # past halfway there
    if not len(near):
        return found
    moved = (Z[near] - regime.shift) * observed[near]
    there = judge_cells(
        moved, observed[near], first_trust(moved, observed[near]), factors, tails, rounds=ROUNDS
    )
    gain = cost(cells.of(near), observed[near], factors, tails.rate) - cost(
        there, observed[near], factors, tails.rate
    )
    found[near] = gain > -2 * np.log(regime.share)
    return found
