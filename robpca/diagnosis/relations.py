"""Columns that repeat others: exact linear relations, and groups that are nearly one signal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.models.relations import LOOSEST, Balance
from robpca.numerics.arrays import Floats, Ints, blocks, norms
from robpca.wording import amount

CORRELATED = 0.98


@dataclass(frozen=True)
class Relation:
    equation: str
    columns: tuple[str, ...]
    drop: str
    exact: bool  # to the precision of a float, not only to the recorded digits


def correlated_groups(root: Floats) -> list[Ints]:
    """Groups joined by |r| > 0.98, from a scatter's root, a block of columns at a time."""
    length = norms(root)
    unit = np.ascontiguousarray((root / np.where(length > 0, length, 1)).T, np.float32)
    group = np.arange(len(unit))
    for part in blocks(len(unit), len(unit), 1 << 23):
        close = np.abs(unit[part] @ unit[part.start :].T) > CORRELATED
        for i in np.flatnonzero(np.count_nonzero(close, axis=1) > 1):
            met = group[part.start :][close[i]]
            if (least := met.min()) != met.max():
                group[np.isin(group, met)] = least
    order = np.argsort(group, kind="stable")
    return [
        members for members in np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(members) > 1
    ]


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
    if np.allclose(slopes, whole, rtol=2e-3):
        terms, offset = [(round(slope), name) for slope, name in terms], -whole @ mean
    if abs(offset) > LOOSEST * balance.deviation[left]:
        terms.append((offset, ""))
    text = ""
    for slope, name in terms:
        size = "" if name and abs(slope) == 1 else amount(abs(slope), step=abs(slope) / 100).replace(",", "")
        text += f" {'-' if slope < 0 else '+'} {' * '.join(filter(None, [size, name]))}"
    right = text[3:] if text.startswith(" +") else "-" + text[3:]
    return Relation(f"{names[left]} = {right}", tuple(names), names[left], balance.exact)
