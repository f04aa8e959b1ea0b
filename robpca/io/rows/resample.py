"""`--every`: a row for each length of time. It has the mean, except where a mean is no reading."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from robpca.durations import DAY, WEEK
from robpca.errors import InputError
from robpca.execution.chunks import rows_per_chunk
from robpca.execution.sampling import sample_rows
from robpca.io.columns.matching import Names
from robpca.io.options import ReadOptions
from robpca.io.rows.derived import named_as, with_values
from robpca.io.rows.time_options import length_of
from robpca.io.table import Table
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, zero_gaps
from robpca.numerics.dials import TURN, counts_on, is_angle, may_be_angle
from robpca.numerics.levels import held_levels
from robpca.wording import count, listing

KINDS = ("continuous", "angle", "state", "counter")
SIGNED = "signed angle"  # from -180
MONDAY = 4 * DAY  # the first, in seconds from 1970
LEAST_READINGS = 20  # fewer do not show a kind
AT_LEVELS = 0.99  # share of a state's readings; the rest are caught on their way between levels


def resampled(table: Table, options: ReadOptions) -> Table:
    if options.every is None:
        return table
    if not (clock := table.clock):
        raise InputError("--every needs a time column, and the table has none. Name one with --time.")
    length = length_of(options.every, clock, "--every")
    starts = start_of(clock.seconds, length)
    runs = np.searchsorted(clock.restarts, np.arange(table.rows), "right")
    if table.segments and len(clock.restarts):
        runs = pd.factorize(table.segments.cells.to_pandas())[0]
    order = np.lexsort((starts, runs))
    order = order[~np.isnan(starts[order])]
    new = (np.diff(starts[order], prepend=-np.inf) != 0) | (np.diff(runs[order], prepend=-1) != 0)
    group, first = np.cumsum(new) - 1, order[new]
    kinds = _kinds(table, order, options.kinds or {}, options.keep)
    means = Means(list(kinds.values()))
    parts = blocks(len(order), 1, rows_per_chunk(len(table.columns)))
    chunks = means.of((table.take(order[part]), group[part]) for part in parts)
    made = with_values(named_as(table, first), chunks)
    restarts = np.flatnonzero(np.diff(runs[first])) + 1
    return replace(
        made,
        clock=replace(clock, seconds=starts[first], restarts=restarts),
        words=(),
        sentinels=(),
        censored={},
        sampled=frozenset(
            n for n, gaps in zip(made.columns, made.gaps, strict=True) if gaps and n in made.sampled
        ),
        notes=(*table.notes, *_notes(table, made.rows, clock.duration(length), kinds)),
        recipe={**table.recipe, "every": length, "kinds": kinds},
    )


def start_of(seconds: Floats, length: float) -> Floats:
    """Of the lengths of time that these fall in. Days start at midnight, and weeks on Monday."""
    origin = MONDAY * (length % WEEK == 0)
    return origin + length * np.floor(((seconds - origin) / length).round(6))


@dataclass
class Means:
    """Of groups of rows that arrive in order, in pieces of any size."""

    kinds: Sequence[str]
    _open: tuple[float, Floats] | None = None  # the last group so far, with its sums

    def of(self, pieces: Iterable[tuple[Floats, Ints]]) -> Iterator[Floats]:
        for X, groups in pieces:
            yield self.push(X, groups)
        yield self.close()

    def push(self, X: Floats, groups: Floats | Ints) -> Floats:
        """The rows of the groups that are now whole."""
        circular = self._are("angle", SIGNED)
        sums = np.stack([~np.isnan(X), zero_gaps(X), np.zeros_like(X), X], axis=1)  # count, sum, sine, last
        angles = np.radians(X[:, circular])
        sums[:, 1, circular], sums[:, 2, circular] = zero_gaps(np.cos(angles)), zero_gaps(np.sin(angles))
        if self._open:
            groups, sums = np.r_[self._open[0], groups], np.concatenate([self._open[1][None], sums])
        starts = np.flatnonzero(np.diff(groups, prepend=np.nan) != 0)
        latest = np.maximum.reduceat(np.where(sums[:, 0] > 0, np.arange(len(sums))[:, None], 0), starts)
        total = np.add.reduceat(sums, starts)
        total[:, 3] = np.take_along_axis(sums[:, 3], latest, axis=0)
        self._open = groups[-1], total[-1]
        return self._finished(total[:-1])

    def close(self) -> Floats:
        if self._open is None:
            return np.zeros((0, len(self.kinds)))
        return self._finished(self._open[1][None])

    def _are(self, *kinds: str) -> Bools:
        return np.isin(self.kinds, kinds)

    def _finished(self, sums: Floats) -> Floats:
        counts, total, sine, last = sums.transpose(1, 0, 2)
        X = np.where(self._are("state", "counter"), last, total / np.maximum(counts, 1))
        angle = np.degrees(np.arctan2(sine, total)).round(9)
        X = np.where(self._are("angle"), angle % TURN, np.where(self._are(SIGNED), angle, X))
        return np.where(counts > 0, X, np.nan)


def _kinds(table: Table, order: Ints, stated: Mapping[str, str], of_model: Sequence[str]) -> dict[str, str]:
    if unknown := set(stated.values()) - {*KINDS, SIGNED}:
        raise InputError(f"--kinds has {min(unknown)!r}. Give any of {', '.join(KINDS)}.")
    Names(table.columns).locate((name for name in stated if name not in of_model), "--kinds")
    places = sample_rows(len(order), len(table.columns), 0)
    X, follows = table.take(order[places]), np.diff(places) == 1
    told = dict(zip(table.find(list(stated)), stated.values(), strict=True))
    kinds = {}
    for j, name in enumerate(table.columns):
        kind = told.get(j) or (
            "state" if name in table.identifiers else _kind(X[:, j], follows, f"{name} {table.units[j]}")
        )
        kinds[name] = SIGNED if kind == "angle" and table.low[j] < -1 else kind
    return kinds


def _kind(column: Floats, follows: Bools, name: str) -> str:
    values, steps = column[~np.isnan(column)], np.diff(column)[follows]
    if len(values) < LEAST_READINGS:
        return "continuous"
    low, high = np.quantile(values, [0.02, 0.98], method="lower")
    if may_be_angle(low, high) and is_angle(low, high, steps, name):
        return "angle"
    # Rain rests at 0 too, but its mean is the rate at which it falls.
    if 1 < len(np.unique(values)) < len(values) / 2 and (levels := held_levels(values)) is not None:
        return "state" if np.isin(values, levels).mean() > AT_LEVELS else "continuous"
    return "counter" if counts_on((steps > 0).sum(), (steps < 0).sum()) else "continuous"


def _notes(table: Table, rows: int, length: str, kinds: Mapping[str, str]) -> Iterator[str]:
    yield f"{count(table.rows, 'row')} became {rows:,}, each the mean of {length} from its stamp (--every)"
    for how, own in (("the mean direction", ("angle", SIGNED)), ("the last reading", ("state", "counter"))):
        if names := [name for name, kind in kinds.items() if kind in own]:
            yield f"{how} stands for the mean of {listing(names)} (--kinds)"
    if unread := sum(own.tally.count for own in (*table.words, *table.sentinels)):
        yield f"the means leave out {count(unread, 'word or code', 'words and codes')} for no reading"
