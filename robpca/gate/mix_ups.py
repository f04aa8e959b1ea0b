"""Slips that can be undone to see whether a batch then fits: swapped columns, a sign, a decimal point."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from robpca.gate.batch import FACTORS, Batch
from robpca.numerics.arrays import quantiles

NEAR = 0.25  # widths of the baseline's range, outside it: as good as back in place
MOST_PARTNERS = 20  # that are tried: each costs a pass over the rows
MOSTLY = 3.0  # a residual is mostly explained if it shrinks so many times
STRANGE = 8.0  # times the other columns' excess: in a changed plant one column must stand out this far
EXPLAINED = 0.75  # share of all that is strange in a batch, that a swap must explain
PAIR_DISTANCE = 14.0  # squared, that a swap must explain: two columns add it in one row of 1,000
PAIR_GAIN = 1.3  # times nearer to what the rest expects, that each of a pair must come by an exchange
PAIR_STEP = 2.0  # times beyond the steps of the baseline, that a column may move in its right place


def partner_of(batch: Batch, j: int, dead: bool = False) -> int | None:
    """The column with which this one has changed places. One that looks `dead` has that of a loose one."""
    some = batch.thinned
    order, strange = np.argsort(-batch.studentised)[:MOST_PARTNERS], some.distance - some.S.shape[1]
    least = -np.inf if dead else max(EXPLAINED * strange, PAIR_DISTANCE)  # loose columns add little distance
    for i in order[~(batch.profile.related[order] & dead)].tolist():
        mended = some.exchanged(i, j)
        if i == j or not _in_range(mended, [i, j]):
            continue
        # Among many columns that have moved, some two always fit better the other way round.
        explains = some.distance - mended.distance > least
        if explains and (_fits(some, mended, [i, j]) or _fits_as_a_pair(batch, mended, i, j)):
            return i
    return None


def has_slipped(batch: Batch, j: int) -> bool:
    """Whether the column is back in place with another sign or decimal point."""
    some = batch.thinned
    trials = (replace(some, S=some.S / np.where(np.arange(some.S.shape[1]) == j, own, 1)) for own in FACTORS)
    return any(_in_range(mended, [j]) and _fits(some, mended, [j]) for mended in trials)


def _fits(batch: Batch, mended: Batch, columns: list[int]) -> bool:
    """Whether these columns are plainly better off once `mended`."""
    before, after = (quantiles(np.abs(own.residual[:, columns]), 0.5) for own in (batch, mended))
    # In a plant that has changed, even the right signals are a little off.
    usual = mended.excess[columns] < np.maximum(batch.excess[columns] / STRANGE, 1)
    return bool((after < before / MOSTLY).all() and usual.all())


def _fits_as_a_pair(batch: Batch, mended: Batch, i: int, j: int) -> bool:
    """A column that the others hardly predict gains little by an exchange, so its steps must fit too."""
    some, pair = batch.thinned, [i, j]
    rest = some.without(pair)
    expected = some.expected(pair)
    before, after = (quantiles(np.abs(own.S[:, pair] - expected), 0.5) for own in (some, mended))
    gain = some.distance - rest.distance > MOSTLY * (mended.distance - rest.distance)
    if not (gain and (after < before / PAIR_GAIN).all()):
        return False
    step = batch.exchanged(i, j).whole.step[0]
    least, most = batch.profile.steps[:, batch.profile.at(len(batch.S))]
    return bool(((least / PAIR_STEP <= step) & (step <= most * PAIR_STEP))[pair].all())


def _in_range(batch: Batch, columns: list[int]) -> bool:
    return bool((quantiles(batch.outside[:, columns], 0.5) < NEAR).all())
