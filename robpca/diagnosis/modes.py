"""The modes of a table, in words."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from string import ascii_uppercase

import numpy as np

from robpca.io.table import Table
from robpca.models.normal.modes import visits
from robpca.numerics.arrays import Floats, quantiles, zero_gaps
from robpca.pipeline import Results
from robpca.wording import amount, count, listing, percent

MOST_NAMED = 3  # columns, which fit on a line
LEAST_SHIFT = 0.5  # deviations, for a column to set a mode apart
# A column's level is given for each mode that it separates at least this well, against the best separated.
AS_CLEAR = 0.4
RANGE = [0.1, 0.5, 0.9]  # quantiles: a mode's low, middle and high values


@dataclass(frozen=True)
class Mode:
    name: str
    rows: int
    share: float  # of the rows that were kept
    visits: int | None  # None in a table with no order
    columns: tuple[str, ...]  # that set it apart, the clearest first
    levels: tuple[str, ...]  # of each of those, here and in the other modes
    summary: str

    def __str__(self) -> str:
        times = f" in {count(self.visits, 'visit')}" if self.visits else ""
        return f"{self.name}, {percent(self.share)}{times}: {self.summary}."


def mode_name(number: int) -> str:
    return ascii_uppercase[number]


def describe_modes(table: Table, results: Results) -> tuple[Mode, ...]:
    """Largest first. A steady plant has one."""
    verdicts, X = results.verdicts, results.robust.cleaned
    kept, sampled = verdicts.kept, verdicts.mode[results.sample.rows][results.robust.kept]
    counts, modes = np.bincount(verdicts.mode[kept]), []
    ranges = {
        int(number): quantiles(X[sampled == number], RANGE)
        for number in np.unique(sampled)
        if len(counts) > 1
    }
    for number, rows in enumerate(counts.tolist()):
        own = np.flatnonzero(kept & (verdicts.mode == number))
        times = visits(own) if results.faults.direction else None
        apart = _set_apart(table, ranges, number, results.model.scale.spread)
        levels = tuple(apart.values())
        summary = "the only mode" if len(counts) == 1 else ", ".join(levels) or "relations of its own"
        modes.append(Mode(mode_name(number), rows, rows / counts.sum(), times, tuple(apart), levels, summary))
    return tuple(modes)


def _set_apart(table: Table, ranges: dict[int, Floats], number: int, spread: Floats) -> dict[str, str]:
    """The columns that best tell a mode from each of the others, with their levels here and there.

    `ranges` are the low, middle and high values of the modes that the sample holds.
    """
    others = [other for other in ranges if other != number and other >= 0]
    if number not in ranges or not others:
        return {}
    (low, level, high), (lows, levels, highs) = ranges[number], np.stack([ranges[i] for i in others], axis=1)
    shift = zero_gaps(np.abs(level - levels))
    separation = np.where(shift > LEAST_SHIFT * spread, shift / (high - low + highs - lows + spread), 0.0)
    told: dict[str, str] = {}
    left = np.ones(len(others), bool)  # the modes that no column has told it from yet
    while len(told) < MOST_NAMED and separation.any():
        wanted = separation * left[:, None] if separation[left].any() else separation
        j = int(wanted.sum(axis=0).argmax())
        above, clearest = levels[:, j] > level[j], wanted[:, j].argmax()
        apart = (separation[:, j] >= AS_CLEAR * separation[clearest, j]) & (above == above[clearest])
        step, ends = shift[apart, j].min(), (levels[apart, j].min(), levels[apart, j].max())
        there = " to ".join(dict.fromkeys(amount(end, step=step) for end in ends))
        names = listing([mode_name(other) for other in compress(others, apart)], len(others))
        there = f"otherwise {there}" if apart.all() else f"{there} in {names}"
        told[table.columns[j]] = f"{table.columns[j]} {amount(level[j], table.units[j], step=step)} ({there})"
        left &= ~apart
        separation[:, j] = 0.0
    return told
