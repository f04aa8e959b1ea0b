"""Stretches in which a column says nothing new: one value, a flickering last digit, or a straight line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.chunks import Chunked, merge
from robpca.faults.excerpt import even_rows
from robpca.faults.history import History
from robpca.faults.regression import tiled
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, quantiles, some_rows, zero_gaps
from robpca.numerics.runs import LEAST_RUN, Repeats, Runs

FLICKER_VALUES, FLICKER_RANGE = 3, 0.02  # at most so many values, within this share of the column's deviation
SAME_VALUE = 0.02  # deviations within which two holds are at one value
FIXED = 0.25  # share of a column's held rows that a fixed value, such as "off", has
SAME_LEVEL = 0.25  # deviations within which a column is taken to move as it does at a hold's level
REST_MARGIN = 2.0  # times the longest rest that is the column's habit, for a hold to be dead
HABIT_RUNS = 3  # so many holds make a habit; one or two may all be faults
LARGE_STEP = 0.8  # quantile: more values than that are a flicker too if they all lie within one such step
OFTEN, WAVERING = 5, 0.2  # visits to one digit; share of all visits that are brief
SUSPECT_RUN = 5  # times the mean run: a longer one may be a fault, and says nothing of the usual
SINGLE_PRECISION = 1e-7  # of a reading: a historian's line is no straighter
TILE, SHORT_TILE, SHORT_TABLE = 8, 4, 2000  # rows: a short table has short faults, and a long one many tiles
LEAST_HISS = 60  # readings, to show that they are noise
WHITE = 1.5  # their mean squared step over their variance, which is 2 for white noise
LIVING = 0.9  # quantile of a column's sizes that is still a living reading
NEARBY = 64  # rows that nearly always hold the end of a flicker
LEAST_CLIMB = 10  # digits, for a line to be told from a level


@dataclass(frozen=True)
class Holds:
    """Every long hold of a table, healthy or not."""

    forms: tuple[Runs, Runs, Runs]  # repeats of one value, flickers and lines
    readings: Ints  # in each column
    runs: Ints  # of one repeated value, however short

    @classmethod
    def of(cls, repeats: Repeats, rows: Ints, X: Floats, spread: Floats) -> Holds:
        """The repeats are those of every row. The rest are sought in `X`, the table at `rows`."""
        frozen, readings, runs = repeats.joined()
        return cls(
            (frozen, _with_hiss(flickers(rows, X, spread), rows, X, spread), lines(rows, X)), readings, runs
        )

    @classmethod
    def read(cls, source: Chunked, spread: Floats) -> Holds:
        rows = even_rows(source.rows, len(spread), 0)
        return cls.of(merge(source.map(Repeats.of)), rows, source.take(rows), spread)

    def without(self, held: Bools) -> Holds:
        """With no hold in these columns, whose repeats are no readings."""
        frozen, flicker, line = (runs.where(~held[runs.column]) for runs in self.forms)
        return replace(self, forms=(frozen, flicker, line))

    @property
    def mean_run(self) -> Floats:
        """Of one repeated value, without the longest few, which are the suspects."""
        frozen, p = self.forms[0], len(self.runs)
        overall = self.readings / np.maximum(self.runs, 1)
        long = frozen.where(frozen.count > SUSPECT_RUN * overall[frozen.column])
        runs = np.maximum(self.runs - np.bincount(long.column, minlength=p), 1)
        return np.maximum((self.readings - np.bincount(long.column, long.count, p)) / runs, 1)

    def longest(self) -> Ints:
        """(3, p), of each form."""
        longest = np.zeros((len(self.forms), len(self.readings)), int)
        for own, runs in zip(longest, self.forms, strict=True):
            np.maximum.at(own, runs.column, runs.count)
        return longest


def at_a_fixed_value(holds: Runs, spread: float) -> Bools:
    """Which of one column's holds are at a value that it keeps coming back to."""
    value = np.unique(np.round(holds.value / (SAME_VALUE * spread)), return_inverse=True)[1]
    rows = np.bincount(value, holds.count)
    return ((np.bincount(value) >= HABIT_RUNS) & (rows > FIXED * holds.count.sum()))[value]


def last_digit(X: Floats) -> Floats:
    """The least step between two readings of each column."""
    steps = np.diff(np.sort(np.ascontiguousarray(X.T)))
    return np.where(steps > 0, steps, np.inf).min(axis=1, initial=np.inf)


def between_digits(frozen: Runs, history: History) -> Bools:
    """Holds at a value that a coarse column has only once, between two adjacent digits that it often has."""
    between = np.zeros(len(frozen.column), bool)
    for j in np.unique(frozen.column).tolist():
        observed = history.observed[:, j] & ~history.bad[:, j]
        z, own = history.Z[observed, j], np.flatnonzero(frozen.column == j)
        arrivals = np.flatnonzero(np.diff(z, prepend=np.nan) != 0)
        # A rounded measurement wavers as it passes from one digit to the next. A setting does not.
        if len(arrivals) < LEAST_RUN or np.mean(np.diff(arrivals) <= 2) < WAVERING:
            continue
        visited = z[arrivals]
        (levels, visits), digit = np.unique(visited, return_counts=True), np.median(np.abs(np.diff(visited)))
        adjacent = np.abs((levels[2:] - levels[:-2]) / digit - 1) < 0.25
        odd = levels[1:-1][adjacent & (visits[1:-1] == 1) & (np.minimum(visits[2:], visits[:-2]) >= OFTEN)]
        start, stop = np.searchsorted(history.rows[observed], [frozen.first[own], frozen.last[own] + 1])
        between[own] = (stop > start) & np.isin(z[stop - 1], odd)
    return between


def flickers(rows: Ints, X: Floats, spread: Floats) -> Runs:
    """Runs among a few close values. `X` is the table at `rows`; a run counts its rows, less gaps."""
    tile = TILE if len(X) > SHORT_TABLE else SHORT_TILE
    if len(X) < LEAST_RUN:
        return _as_runs([])
    tiles = tiled(X, tile)
    low, high = np.fmin.reduce(tiles, axis=1).T, np.fmax.reduce(tiles, axis=1).T
    # A tile goes on from the last if the range of one holds that of the other, or both are quiet.
    width, joint = high - low, np.fmax(high[:, 1:], high[:, :-1]) - np.fmin(low[:, 1:], low[:, :-1])
    steps = np.abs(np.diff(tiles[:, :2], axis=1))[:, 0]
    quiet = np.fmin(FLICKER_RANGE * spread, zero_gaps(quantiles(steps, LARGE_STEP)) / 2)
    alike = joint <= np.maximum(np.maximum(width[:, 1:], width[:, :-1]), quiet[:, None])
    alike &= joint <= FLICKER_RANGE * spread[:, None]
    column, first, last = _runs_of(alike)
    varied = np.c_[np.zeros(len(width)), np.cumsum(width > 0, axis=1)]
    moves = varied[column, last + 2] > varied[column, first]
    found: list[tuple[int, int, int, float]] = []
    gaps: list[int] = []
    for j, start, stop in np.c_[column, tile * first, tile * (last + 2)][moves].tolist():
        x = X[:, j]
        if found and found[-1][0] == j and found[-1][2] >= rows[start]:
            continue
        values = sorted({value for value in x[start:stop].tolist() if not math.isnan(value)})
        inner = x[start + tile : stop - tile]
        if len(inner) >= LEAST_HISS and np.fmin.reduce(inner) == np.fmax.reduce(inner):
            continue  # frozen, with a near reading at its end
        if len(values) <= FLICKER_VALUES or values[-1] - values[0] <= 2 * quiet[j]:
            start, stop = start - _leading(x[:start][::-1], values), stop + _leading(x[stop:], values)
            found.append((j, rows[start], rows[stop - 1], values[len(values) // 2]))
            gaps.append(int(np.isnan(x[start:stop]).sum()))
    runs = _as_runs(found)
    runs = replace(runs, count=runs.count - np.array(gaps, int))
    return runs.where(runs.count >= LEAST_RUN)


def _with_hiss(flicker: Runs, rows: Ints, X: Floats, spread: Floats) -> Runs:
    """Also the long runs of faint white noise about zero, which is what an open input reads.

    Its values are as many as any living sensor's, and for a slow one its steps are as large.
    """
    size = np.abs(X)
    # Where most of a column is hiss, so is its spread.
    faint = FLICKER_RANGE * np.fmax(spread, quantiles(some_rows(size, SHORT_TABLE), LIVING) / 2)
    column, first, last = _runs_of(~(size > faint).T)
    found, counts = [], []
    for j, start, end in np.c_[column, first, last][last - first >= LEAST_HISS].tolist():
        read = start + np.flatnonzero(~np.isnan(X[start : end + 1, j]))
        if len(read) >= LEAST_HISS and _is_white(X[read, j]):
            found.append((j, rows[read[0]], rows[read[-1]], 0.0))
            counts.append(end - start + 1 - len(read))
    if not found:
        return flicker
    hiss = _as_runs(found)
    hiss = replace(hiss, count=hiss.count - np.array(counts))
    both = hiss.plus(flicker.where(~hiss.cover(flicker)))
    return both.where(np.lexsort((both.first, both.column)))


def _is_white(x: Floats) -> bool:
    """One value with a few blips is a repeat, and no noise."""
    steps = np.diff(x)
    return bool(np.mean(steps**2) > WHITE * x.var() and np.median(np.abs(steps)) > 0)


def _leading(x: Floats, values: Floats | Sequence[float]) -> int:
    """How many readings come before the first that is none of these sorted, close values."""
    for near in (x[:NEARBY], x):
        if (other := (near < values[0]) | (near > values[-1])).any():
            return int(other.argmax())
    return len(x)


def lines(rows: Ints, X: Floats) -> Runs:
    """Runs that keep to a slope within their rounding, as a historian draws across an outage."""
    digit = np.maximum(last_digit(X), SINGLE_PRECISION * np.fmax(*np.abs(extremes(X))))
    step = np.diff(rows)[:, None]
    bend = np.abs(np.diff(np.diff(X, axis=0) / step, axis=0))
    straight = (bend <= 1.01 * digit).T  # a hundredth more, for the rounding of floats
    column, first, last = _runs_of(straight)
    last = last + 2
    climbs = (last - first >= LEAST_RUN - 1) & (
        np.abs(X[last, column] - X[first, column]) > LEAST_CLIMB * digit[column]
    )
    found = []
    for j, start, end in np.c_[column, first, last][climbs].tolist():
        # Its ends may have gone on into readings that happen to be smooth.
        t, x = rows[start : end + 1], X[start : end + 1, j]
        inner = slice(len(t) // 5, len(t) - len(t) // 5)
        time, reading = t - t[inner].mean(), x - x[inner].mean()
        slope = time[inner] @ reading[inner] / (time[inner] @ time[inner])
        off = np.abs(reading - slope * time) > digit[j]
        # Any line joins two stretches of a sample, so only the climb from row to row counts.
        climb = abs(np.diff(x[inner])[np.diff(t[inner]) == 1].sum())
        if not off[inner].any() and climb > LEAST_CLIMB * digit[j]:
            found.append((j, t[~off][0], t[~off][-1], x[0]))
    return _as_runs(found)


def to_the_row(runs: Runs, history: History) -> Runs:
    """Flickers, with their ends moved out from the sample's rows to their own."""
    first, last, rows, read = runs.first.copy(), runs.last.copy(), history.rows, history.read
    for i, j in enumerate(runs.column.tolist()):
        start, end = np.searchsorted(rows, [first[i], last[i]])
        values = np.unique(read(rows[start : end + 1])[:, j])
        values = values[np.abs(values - runs.value[i]) <= FLICKER_RANGE * history.spread[j]]
        before = np.arange(rows[start - 1] if start else 0, first[i])
        after = np.arange(last[i] + 1, rows[end + 1] if end + 1 < len(rows) else history.length)
        x, y = (read(side)[:, j] if len(side) else np.zeros(0) for side in (before, after))
        first[i], last[i] = first[i] - _leading(x[::-1], values), last[i] + _leading(y, values)
    return replace(runs, first=first, last=last, count=last - first + 1)


def _runs_of(flags: Bools) -> tuple[Ints, Ints, Ints]:
    """In (column, position) flags: the column, first and last position of each run."""
    edges = np.flatnonzero(np.diff(flags, axis=1, prepend=False, append=False))
    column, position = np.divmod(edges, flags.shape[1] + 1)
    return column[::2], position[::2], position[1::2] - 1


def _as_runs(found: list[tuple[int, int, int, float]]) -> Runs:
    *places, value = np.reshape(found, (-1, 4)).T
    column, first, last = np.array(places, int)
    return Runs(column, first, last, last - first + 1, value)
