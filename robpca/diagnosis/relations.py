"""Columns that repeat others: exact linear relations, and groups that are nearly one signal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robpca.execution.runtime import thread_map
from robpca.models.balances import LOOSEST, Balance
from robpca.numerics.arrays import Floats, Ints, blocks, norms
from robpca.wording import amount

CORRELATED = 0.98  # two such columns share 96% of their variance
EVERY_PAIR = 3000  # columns up to which each is compared with every other
# In a wider table a column is compared with its NEIGHBOURS in the table, and in ORDERS more orders, each by
# the signs of random PROJECTIONS. That finds over 99 in 100 pairs at the limit, and closer ones more surely.
NEIGHBOURS, ORDERS, PROJECTIONS = 128, 12, 24
WHOLE = 2e-3  # coefficients this close to whole numbers differ from them only by the rounding of readings


@dataclass(frozen=True)
class Relation:
    equation: str
    columns: tuple[str, ...]
    drop: str
    exact: bool  # to the precision of a float, not only to the recorded digits


def correlated_groups(root: Floats) -> list[Ints]:
    """Groups of columns that are joined by pairs with |r| over `CORRELATED`, from a scatter's root."""
    length = norms(root)
    unit = np.empty(root.shape[::-1], np.float32)
    for part in blocks(len(unit), len(root)):
        unit[part] = (root[:, part] / np.where(length[part] > 0, length[part], 1)).T

    def links(sets: Ints) -> tuple[Ints, Ints]:
        own, number = unit[sets], group[sets].astype(np.int32)
        close = np.abs(own @ own.mT) > CORRELATED
        close &= number[:, None] < number[..., None]
        which, first, second = np.unravel_index(np.flatnonzero(close), close.shape)
        return sets[which, first], sets[which, second]

    group: Ints = np.arange(len(unit))
    for sets in _compared(unit):
        parts = (sets[part] for part in blocks(len(sets), sets.shape[1] * max(sets.shape[1], len(root))))
        group = _joined(group, *np.hstack(thread_map(links, parts)))
    order = np.argsort(group, kind="stable")
    order = order[np.bincount(group)[group[order]] > 1]
    return np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(order) else []


def _compared(unit: Floats) -> Iterator[Ints]:
    """Arrays whose rows are sets of columns to compare, by locality-sensitive hashing."""
    p = len(unit)
    if p <= EVERY_PAIR:
        yield np.arange(p)[None]
        return
    sets = np.minimum(np.arange(0, p - 1, NEIGHBOURS - 1)[:, None] + np.arange(NEIGHBOURS), p - 1)
    yield sets
    directions = np.random.default_rng(0).standard_normal((ORDERS, PROJECTIONS, unit.shape[1]), np.float32)
    for signs in (directions.reshape(-1, unit.shape[1]) @ unit.T > 0).reshape(ORDERS, PROJECTIONS, p):
        yield np.lexsort(signs ^ signs[-1])[sets]  # a column and its negative get the same place


def _joined(group: Ints, first: Ints, second: Ints) -> Ints:
    """With the groups of each pair of columns made one. A group's number is its first column."""
    while (apart := group[first] != group[second]).any():
        first, second = group[first[apart]], group[second[apart]]
        np.minimum.at(group, np.maximum(first, second), np.minimum(first, second))
        while (group != (above := group[group])).any():
            group = above
    return group


def spell(balance: Balance, columns: Sequence[str]) -> Relation:
    """A sum is written as one: the column whose sign stands alone goes on the left, otherwise the last."""
    weights, mean, names = balance.weights, balance.mean, [columns[j] for j in balance.columns]
    signs = np.sign(weights)
    alone = [i for i in range(len(names)) if (signs == signs[i]).sum() == 1]
    left = alone[-1] if alone else len(names) - 1
    slopes = -weights / weights[left]
    terms = [(slope, names[i]) for i, slope in enumerate(slopes) if i != left]
    offset = -slopes @ mean
    whole = slopes.round()
    if np.allclose(slopes, whole, rtol=WHOLE):
        terms, offset = [(round(slope), name) for slope, name in terms], -whole @ mean
    if abs(offset) > LOOSEST * balance.deviation[left]:
        terms.append((offset, ""))
    text = ""
    for slope, name in terms:
        size = "" if name and abs(slope) == 1 else amount(abs(slope), step=abs(slope) / 100).replace(",", "")
        text += f" {'-' if slope < 0 else '+'} {' * '.join(filter(None, [size, name]))}"
    right = text[3:] if text.startswith(" +") else "-" + text[3:]
    return Relation(f"{names[left]} = {right}", tuple(names), names[left], balance.exact)
