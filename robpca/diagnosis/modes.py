"""The modes of a table, in words."""

from __future__ import annotations

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from robpca.io.table import Table
from robpca.models.modes import visits
from robpca.numerics.arrays import Bools, Floats, quantiles, zero_gaps
from robpca.pipeline import Results
from robpca.wording import amount, count, percent

MOST_NAMED = 3
LEAST_SHIFT = 0.5  # deviations, for a column to set a mode apart


@dataclass(frozen=True)
class Mode:
    name: str
    rows: int
    share: float  # of the rows that were kept
    visits: int | None  # None in a table with no order
    columns: tuple[str, ...]  # that set it apart, the clearest first
    summary: str

    def __str__(self) -> str:
        comes = f" in {count(self.visits, 'visit')}" if self.visits else ""
        return f"{self.name}, {percent(self.share)}{comes}: {self.summary}."


def mode_name(number: int) -> str:
    return ascii_uppercase[number]


def describe_modes(table: Table, results: Results) -> tuple[Mode, ...]:
    """Largest first. A steady plant has one."""
    verdicts, X = results.verdicts, results.robust.cleaned
    kept, sampled = verdicts.kept, verdicts.mode[results.sample.rows][results.robust.kept]
    counts, modes = np.bincount(verdicts.mode[kept]), []
    for number, rows in enumerate(counts.tolist()):
        own = np.flatnonzero(kept & (verdicts.mode == number))
        comes = visits(own) if results.faults.direction else None
        apart = _set_apart(table, X, sampled == number, results.model.scale.spread)
        summary = "the only mode" if len(counts) == 1 else ", ".join(apart.values()) or "relations of its own"
        modes.append(Mode(mode_name(number), rows, rows / counts.sum(), comes, tuple(apart), summary))
    return tuple(modes)


def _set_apart(table: Table, X: Floats, own: Bools, spread: Floats) -> dict[str, str]:
    """The columns whose level is most clearly another, each with its level here and elsewhere."""
    if own.all() or not own.any():
        return {}
    low, level, high = quantiles(X[own], [0.1, 0.5, 0.9])
    other_low, other, other_high = quantiles(X[~own], [0.1, 0.5, 0.9])
    shift = zero_gaps(np.abs(level - other))
    clearness = shift / (high - low + other_high - other_low + spread)
    named = [j for j in np.argsort(-clearness, kind="stable") if shift[j] > LEAST_SHIFT * spread[j]]
    return {
        table.columns[j]: f"{table.columns[j]} {amount(level[j], table.units[j], step=shift[j])} "
        f"(otherwise {amount(other[j], step=shift[j])})"
        for j in named[:MOST_NAMED]
    }
