"""The kind of each column, which decides how it is judged and filled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.execution.runtime import by_columns
from robpca.models.tags import Tag, limits_of
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.dials import TURN, counts_on, ends_with_the_dial, is_angle, may_be_angle, passes_north
from robpca.numerics.levels import MOST_HELD_LEVELS, NEXT_STEP, TIED, held_levels

KINDS = ("continuous", "state", "angle", "counter", "burst", "sampled")
LEAST_READINGS = 20  # fewer show no habit
AT_REST, SHOWER_ROWS = 0.75, 6  # a burst's share of rows at its floor; the usual length of one that is brief
OFTEN_AT_REST = 0.35  # the least such share
ISOLATED = 0.1  # share of a sampled column's readings that may follow another
OFTEN_BLANK = 1 / 3  # share of the rows; by chance, as large a share of the blanks would follow another
FEWEST = 3  # readings that can show a spacing, or sizes of peak that are more than a state's levels
# Of peaks: times as far above their median as below it that the outer deciles lie; and the ratio of those.
SKEWED, VERY_SKEWED, VARIED = 1.5, 2.5, 3.0
ONE_REST = 0.97  # share of the readings at the floor that one run holds, if the sensor has died there
BULK = (0.02, 0.98)  # quantiles between which no spike lies
SECTORS = 12  # of a dial, among which the rarest bearing is sought


@dataclass(frozen=True)
class Kinds:
    kind: Ints  # positions in KINDS
    levels: Floats  # (MOST_HELD_LEVELS, p), padded with NaN: a state's values, or a burst's floor
    resolution: Floats  # the step between a coarse column's readings; 0 for a fine one
    least_angle: Floats  # 0 or -180
    bearing: Floats  # of an angle: opposite the one that it shows least
    direction: Floats  # of a counter: 1 if it goes up from row to row, -1 if down
    limits: Floats | None = None  # (2, p) as the tags file states them, with NaN for none

    @classmethod
    def continuous(cls, columns: int) -> Kinds:
        return cls(
            np.zeros(columns, int), np.full((MOST_HELD_LEVELS, columns), np.nan), *np.zeros((4, columns))
        )

    @property
    def names(self) -> list[str]:
        return [KINDS[kind] for kind in self.kind]

    def are(self, *kinds: str) -> Bools:
        return np.array([kind in kinds for kind in KINDS])[self.kind]

    @cached_property
    def smooth(self) -> Bools:
        """The columns whose level says something of the plant's state."""
        return self.are("continuous")

    def is_habit(self, values: Floats, column: Ints) -> Bools:
        """Readings that are no fault however far out: a state at one of its values, a burst's peak."""
        habit = self.are("burst")[column] & (values >= self.levels[0, column])
        state = np.flatnonzero(self.are("state")[column])
        off = np.abs(values[state] - self.nearest_possible(values[state], column[state]))
        habit[state] = off <= self.resolution[column[state]] / 4
        return habit

    def testable(self, X: Floats) -> Bools:
        """The cells that their row alone can show to be bad. A counter needs its neighbours in time."""
        testable = ~np.isnan(X) & ~self.are("counter")
        for j in np.flatnonzero(self.are("state", "burst")):
            low, high, step = np.nanmin(self.levels[:, j]), np.nanmax(self.levels[:, j]), self.resolution[j]
            below, above = (NEXT_STEP * step,) * 2 if self.are("state")[j] else (0.0, np.inf)
            testable[:, j] &= (X[:, j] < low - below) | (X[:, j] > high + above)
        return testable

    def out_of_range(self, X: Floats) -> Ints:
        """Flat positions."""
        return (
            np.zeros(0, int)
            if self.limits is None
            else np.flatnonzero((self.limits[0] > X) | (self.limits[1] < X))
        )

    def off_the_dial(self, values: Floats, column: int | Ints) -> Bools:
        """Angles that no vane can give."""
        return np.abs(values - self.least_angle[column] - TURN / 2) > TURN / 2 + 1

    def difference(self, values: Floats, others: Floats, column: Ints) -> Floats:
        """Of two angles on the dial, the short way round."""
        on_dial = self.are("angle")[column] & ~self.off_the_dial(values, column)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(on_dial, wrapped(values - others, TURN), values - others)

    def unwound(self, X: Floats) -> Floats:
        """With each angle within half a turn of its bearing, so that a linear model sees few jumps."""
        angles = np.flatnonzero(self.are("angle")).tolist()
        X = X.copy() if angles else X
        for j in angles:
            turned = X[:, j] - TURN * np.round((X[:, j] - self.bearing[j]) / TURN)
            X[:, j] = np.where(self.off_the_dial(X[:, j], j), X[:, j], turned)
        return X

    def nearest_possible(self, values: Floats, column: Ints) -> Floats:
        """A state takes one of its values, an angle stays on the dial, and a burst above its floor."""
        values = np.where(self.are("burst")[column], np.fmax(values, self.levels[0, column]), values)
        angle, state = (np.flatnonzero(self.are(kind)[column]) for kind in ("angle", "state"))
        least = self.least_angle[column[angle]]
        values[angle] = (values[angle] - least) % TURN + least
        levels = self.levels[:, column[state]]
        nearest = np.nan_to_num(np.abs(levels - values[state]), nan=np.inf).argmin(axis=0)
        values[state] = levels[nearest, np.arange(len(state))]
        if self.limits is not None:
            values = np.fmin(np.fmax(values, self.limits[0, column]), self.limits[1, column])
        return values


def infer_kinds(X: Floats, follows: Bools | None, tags: Sequence[Tag]) -> Kinds:
    """As the tags say, or from the values, with names and units as hints.

    `follows` marks the rows that come straight after the one before, and is None for a table with no order.
    """
    kinds, observed = replace(Kinds.continuous(X.shape[1]), limits=limits_of(tags)), ~np.isnan(X)
    stated = np.array([bool(tag.kind) for tag in tags])
    readings, (low, high, ties) = observed.sum(axis=0), by_columns(_ends_and_ties, X)
    tied = ties > TIED * readings
    dial = may_be_angle(low, high)
    steps = np.zeros((0, X.shape[1])) if follows is None else np.diff(X, axis=0)[follows[1:]]
    up, down = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    counts = counts_on(up, down)
    sampled = _sampled(observed, follows is not None)

    telling = (tied | dial | counts) & (readings >= LEAST_READINGS)
    for j in np.flatnonzero((telling | sampled | stated) & (readings > 0)).tolist():
        values, tag = np.sort(X[:, j])[: readings[j]], tags[j]
        levels = held_levels(X[observed[:, j], j]) if tied[j] else None
        if tag.kind or sampled[j]:
            kind = tag.kind or "sampled"
        elif dial[j] and _goes_round(values, low[j], high[j], X[:, j], follows, f"{tag.name} {tag.unit}"):
            kind = "angle"
        elif tied[j] and _is_burst(values, X[:, j], follows is not None):
            kind = "burst"
        else:
            kind = "state" if levels is not None else "counter" if counts[j] else "continuous"
        if kind == "state":
            levels = _commonest(values, MOST_HELD_LEVELS) if levels is None else levels
            kinds.levels[: len(levels), j], values = levels, levels.repeat(2)
        elif kind == "burst":
            kinds.levels[0, j] = _commonest(values, 1)[0]
        elif kind == "angle":
            kinds.least_angle[j], kinds.bearing[j] = -TURN / 2 * (low[j] < -1), _opposite_the_rarest(values)
        elif kind == "counter":
            kinds.direction[j] = np.sign(up[j] - down[j])
        kinds.kind[j] = KINDS.index(kind)
        kinds.resolution[j] = _resolution(values) if tied[j] or kind == "state" else 0.0
    return kinds


def _ends_and_ties(X: Floats) -> Floats:
    """Of each column: where all but its outermost readings begin and end, and how many repeat another."""
    ordered, readings = np.sort(X.T), (~np.isnan(X)).sum(axis=0)
    ends = (ordered[np.arange(len(ordered)), (share * readings).astype(int)] for share in BULK)
    return np.array([*ends, (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1)])


def wrapped(difference: Floats, turn: Floats | float) -> Floats:
    """The short way round. Where `turn` is 0 there is no other."""
    return difference - turn * np.round(difference / np.where(turn, turn, np.inf))


def _goes_round(
    ordered: Floats, low: float, high: float, column: Floats, follows: Bools | None, name: str
) -> bool:
    """`low` and `high` bound the bulk of the readings, which may lie on one side of north."""
    if passes_north(ordered):
        low, high = 0.0, TURN
    if follows is None:
        return is_angle(low, high, np.zeros(0), name) or ends_with_the_dial(ordered)
    # A spike that no vane can give could pass for a whole turn.
    column = np.where((column >= -TURN / 2 - 1) & (column <= TURN + 1), column, np.nan)
    return is_angle(low, high, np.diff(column)[follows[1:]], name)


def _opposite_the_rarest(angles: Floats) -> float:
    counts = np.histogram(angles % TURN, SECTORS, (0, TURN))[0]
    # Among empty sectors, the tie goes to the one whose further neighbours are empty too.
    around = 2 * counts + sum(np.roll(counts, way) + np.roll(counts, 3 * way) / 100 for way in (1, -1))
    return float((around.argmin() + 0.5) * TURN / SECTORS + TURN / 2)


def _commonest(values: Floats, most: int) -> Floats:
    distinct, counts = np.unique(values, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:most]])


def _sampled(observed: Bools, in_order: bool) -> Bools:
    """Readings that stand alone, or many blanks that do, in a table whose other columns are mostly there."""
    readings = observed.sum(axis=0)
    alone = (observed[1:] & observed[:-1]).sum(axis=0) <= ISOLATED * readings
    blanks = len(observed) - readings
    often = blanks > OFTEN_BLANK * len(observed)  # an analyser whose cycle is a little under two rows
    alone[often] |= (~observed[1:, often] & ~observed[:-1, often]).sum(axis=0) <= ISOLATED * blanks[often]
    alone &= (readings >= FEWEST) & (readings.max() > max(len(observed) / 2, LEAST_READINGS))
    for j in () if in_order else np.flatnonzero(alone):  # with no other sign of time, they must be regular
        spacing = np.diff(np.flatnonzero(observed[:, j]))
        alone[j] = np.mean(spacing == np.median(spacing)) > 0.5
    return alone


def _resolution(ordered: Floats) -> float:
    steps = np.diff(np.unique(ordered[1:][ordered[1:] == ordered[:-1]]))
    return float(np.median(steps)) if len(steps) else 0.0


def _is_burst(ordered: Floats, column: Floats, in_order: bool) -> bool:
    """It rests at a floor, and its peaks are of many sizes and mostly small, or else brief."""
    floor = ordered[int(OFTEN_AT_REST * len(ordered))]
    below, above = np.searchsorted(ordered, floor), np.searchsorted(ordered, floor, "right")
    peaks = ordered[above:] - floor
    mostly = above - below >= AT_REST * len(ordered)
    if (below and not mostly) or below > len(peaks) / 2 or len(np.unique(peaks)) < FEWEST:
        return False
    rests = np.diff(np.flatnonzero(np.diff(column == floor, prepend=False, append=False)))[::2]
    if in_order and rests.max() > ONE_REST * rests.sum():  # a sensor that died
        return False
    edges = np.flatnonzero(np.diff(column > floor, prepend=False, append=False))
    brief = in_order and np.median(edges[1::2] - edges[::2]) <= SHOWER_ROWS
    small, usual, large = np.quantile(peaks, [0.1, 0.5, 0.9])
    if mostly:
        return bool(large > small and (brief or large - usual > SKEWED * (usual - small)))
    # Daily rain in a wet climate. Sunlight is at its floor as often, but its peaks are long and mostly large.
    return (
        bool(brief and large > VARIED * small)
        if in_order
        else bool(large - usual > VERY_SKEWED * (usual - small))
    )
