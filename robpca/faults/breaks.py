"""What a batch does that no process could, held against a baseline's profile.

Each column that is named is set aside before the next is judged, so that its neighbours are not blamed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.faults.holds import Holds
from robpca.faults.stuck import HABIT_RUNS, SAME_LEVEL, SAME_VALUE, is_dead
from robpca.models.profile import (
    SHORTEST,
    Behaviour,
    Course,
    Profile,
    residuals,
    signals_of,
    steps_of,
    stretches_of,
)
from robpca.numerics.arrays import Bools, Floats, Ints, quantiles, row_sums, zero_gaps
from robpca.numerics.moments import RunningSums
from robpca.numerics.runs import LEAST_RUN

FORMS = ("frozen", "flicker", "line")
WANDERS = 2.5  # times its wander that a column may be off by
LEAST_RESIDUAL, PART_RESIDUAL = 0.5, 1.0  # deviations more: in all the rows, and in a part of them
STILL, RESTLESS = 4.0, 4.0  # times less and more than the column ever moved
ROUGH, ROUGHER = 0.85, 1.4  # the least roughness of a shuffled column; times its greatest in the baseline
STRANGE = 8.0  # times the other columns' excess: in a changed plant one column must stand out this far
LEAST_OTHERS = 5  # columns: fewer could agree by chance once two are left out
FAR = 1.5  # widths of the baseline's range, outside it
MIRRORED = 0.6  # the same, for a column that has also changed its sign in every row
FALLEN = 0.25  # the same, towards zero, for a column of a plant that has stopped
LEAST_FALLEN = 3  # columns: two may fail together
MOST = 0.75  # of the fallen columns, for a factor to explain the fall
RIVAL = 0.9  # share of the blame at which the data cannot tell two columns apart
LEAST_HOLD, LONG_HOLD = (0.05, 0.25, 0.1), 0.4  # shares of the batch: for each form; that is long
PLAINLY, LEAST_PLAIN_HOLD = 10, 0.02  # times as long as a dead sensor's hold; the share that then suffices
MOST_BREAKS, MOST_PARTNERS, TRIED_ROWS = 20, 20, 200
FACTORS = np.array([-1, 1e-6, 1e-3, 1e-2, 0.1, 10, 100, 1e3, 1e6])


@dataclass(frozen=True)
class Break:
    """Rows count from 0, and both ends are included."""

    form: str  # one of FORMS, "still", "noisy", "shuffled", "offset", "factor", "gain" or "swapped"
    columns: tuple[int, ...]
    first: int
    last: int
    size: float = np.nan  # the value that is held, the error, or the ratio to what was expected


def all_breaks(batch: Batch, numbers: Ints, holds: Holds, rows: int) -> list[Break]:
    """`batch` has the rows with these `numbers`, of a table of so many `rows`, which the `holds` are of."""
    stopped = batch.stopped
    dead = [
        own
        for own in _dead_columns(holds, batch.profile, rows)
        if not (during := stopped[(numbers >= own.first) & (numbers <= own.last)]).sum() > len(during) / 2
    ]
    running = replace(batch, S=np.where(stopped[:, None], np.nan, batch.S))
    others = _other_breaks(running.without([own.columns[0] for own in dead]))
    return [
        *dead,
        *(replace(own, first=int(numbers[own.first]), last=int(numbers[own.last])) for own in others),
    ]


def _dead_columns(holds: Holds, profile: Profile, rows: int) -> Iterator[Break]:
    """The longest hold of each column that the baseline's rests do not excuse."""
    found: dict[int, Break] = {}
    for form, runs in enumerate(holds.forms):
        plain = is_dead(runs.count // PLAINLY, profile.mean_run[runs.column])
        runs = runs.where(runs.count >= rows * np.where(plain, LEAST_PLAIN_HOLD, LEAST_HOLD[form]))
        for j, first, last, count, value in zip(
            *(part.tolist() for part in vars(runs).values()), strict=True
        ):
            value += 0.0  # never -0
            longest = found[j].last - found[j].first if j in found else 0
            if last - first > longest and _is_dead(
                profile, FORMS[form], j, value, count, count >= LONG_HOLD * rows
            ):
                found[j] = Break(FORMS[form], (j,), first, last, value)
    return (found[j] for j in sorted(found))


def _is_dead(profile: Profile, form: str, j: int, value: float, count: int, long: bool) -> bool:
    """Any rest excuses a short hold. A `long` one needs a rest at the same level."""
    (low, high), close = profile.ends[:, j], SAME_LEVEL * profile.scale[j]
    shape, _, lasted, level = profile.rests[profile.rests[:, 1] == j].T
    if profile.kinds.are("counter")[j] and form == "line":  # it counts evenly
        return False
    zeroed = value == 0 and form == "frozen" and (low > 2 * close or high < -2 * close)
    if zeroed and long and not (level == 0).any():
        return True
    stepped, alike = (
        profile.kinds.are("state", "burst", "counter")[j],
        (shape == FORMS.index("line")) == (form == "line"),
    )
    near = alike & (~(np.abs(level - value) > close) | stepped | (form == "line"))
    # What rests at an end of its range, as a shut valve does, may well rest there for longer.
    from_end = min(abs(value - low), abs(value - high))
    known = stepped or near.any() or from_end <= SAME_VALUE * profile.scale[j]
    if (stepped or from_end <= close) and (near.sum() >= HABIT_RUNS or (known and not long)):
        return False
    return bool(
        is_dead(
            count,
            profile.mean_run[j],
            lasted[near if long else alike].max(initial=LEAST_RUN * (form == "line")),
        )
    )


@dataclass(frozen=True)
class Batch:
    profile: Profile
    S: Floats  # its signals
    follows: Bools

    @classmethod
    def of(cls, profile: Profile, X: Floats, follows: Bools) -> Batch:
        """Rows that are like the baseline's shutdowns are not judged."""
        S = signals_of(X, follows, profile.kinds)
        return cls(profile, np.where(profile.is_idle(S)[:, None], np.nan, S), follows)

    def without(self, columns: tuple[int, ...] | list[int]) -> Batch:
        S = self.S.copy()
        S[:, columns] = np.nan
        return replace(self, S=S)

    @cached_property
    def thinned(self) -> Batch:
        """Enough rows to try an explanation on."""
        return replace(self, S=self.S[:: len(self.S) // TRIED_ROWS + 1])

    def expected(self, j: int) -> Floats:
        return self.profile.joint.expected(self.without([j]).S)[:, j]

    @cached_property
    def Z(self) -> Floats:
        with np.errstate(over="ignore"):
            return ((self.S - self.profile.joint.mean) / self.profile.scale).clip(-1e9, 1e9)

    @cached_property
    def residual(self) -> Floats:
        return residuals(self.profile.joint, self.S)

    @cached_property
    def steps(self) -> Floats:
        return steps_of(self.S, self.follows, self.profile.kinds, self.profile.scale)

    @cached_property
    def course(self) -> Course:
        return Course(self.Z, self.residual, self.steps)

    @cached_property
    def whole(self) -> Behaviour:
        return self.course.behaviour(len(self.S))

    @cached_property
    def outside(self) -> Floats:
        """How far each signal is past the baseline's range, in widths of that range."""
        low, high = self.profile.ends
        with np.errstate(over="ignore", invalid="ignore"):
            return np.fmax(low - self.S, self.S - high) / np.maximum(high - low, self.profile.scale)

    @cached_property
    def stopped(self) -> Bools:
        """The rows of a shutdown that the baseline lacks: most columns fall away together, and stay alive."""
        smooth = self.profile.kinds.smooth
        S, outside, (low, high) = self.S[:, smooth], self.outside[:, smooth], self.profile.ends[:, smooth]
        fallen = (outside > FALLEN) & ((np.abs(S) < np.fmin(abs(low), abs(high))) | (low > S))
        stopped = row_sums(fallen) >= max(smooth.sum() / 2, LEAST_FALLEN)
        if not stopped.any():
            return stopped
        alive = (self.steps[stopped][:, smooth] > 0).mean(axis=0) > 0.5
        level, down = quantiles(S[stopped], 0.5), fallen[stopped].mean(axis=0) > 0.5
        # One factor for them all is a change of units, and where as many rise, the columns are out of order.
        restored = level[down] / FACTORS[:, None]
        rescaled = row_sums((low[down] <= restored) & (restored <= high[down])).max() > MOST * down.sum()
        risen = (quantiles(outside[stopped], 0.5) > FALLEN) & ~down
        # A logger that is cut off reads noise about zero. A plant at rest still has a temperature.
        cut_off = not (np.abs(level) > 3 * quantiles(np.abs(S[stopped] - level), 0.5)).any()
        return stopped & (
            alive.mean() > 0.5 and risen.sum() <= (1 - MOST) * down.sum() and not (rescaled or cut_off)
        )

    @cached_property
    def excess(self) -> Floats:
        """Each column's typical residual, in times what its wander allows."""
        size = zero_gaps(quantiles(np.abs(self.residual), 0.5))
        typical = np.maximum(
            zero_gaps(np.abs(quantiles(self.residual, 0.5))), size - self.profile.joint.diagonal**-0.5
        )
        return typical / self.allowed(len(self.S), LEAST_RESIDUAL) * self.profile.related

    @cached_property
    def blame(self) -> Floats:
        """The column that explains the most has the largest studentised residual."""
        return zero_gaps(quantiles(np.abs(self.residual), 0.5)) * np.sqrt(self.profile.joint.diagonal)

    @property
    def judged(self) -> Bools:
        return self.profile.related & ~np.isnan(self.S).all(axis=0)

    def allowed(self, rows: int, least: float) -> Floats:
        wander = np.nan_to_num(self.profile.wander[self.profile.at(rows)], nan=np.inf)
        return WANDERS * wander + least + 3 * self.profile.joint.diagonal**-0.5 / np.sqrt(rows)


def _other_breaks(batch: Batch) -> Iterator[Break]:
    for _ in range(MOST_BREAKS):
        if not (found := _out_of_place(batch) or list(_odd_movement(batch)) or _off_for_a_while(batch)):
            return
        yield from found
        batch = batch.without([j for own in found for j in own.columns])


def _odd_movement(batch: Batch) -> Iterator[Break]:
    profile, last = batch.profile, len(batch.S) - 1
    if len(batch.S) < SHORTEST:
        return
    at, (step,), (spread,), (rough,) = (
        profile.at(len(batch.S)),
        batch.whole.step,
        batch.whole.spread,
        batch.whole.roughness,
    )
    (least, most), moving = profile.steps[:, at], profile.kinds.are("continuous", "angle")
    with np.errstate(divide="ignore", invalid="ignore"):
        lively, still = step / most, np.fmin(step / least, spread / profile.least_spread[at])
    storm = (
        max(float(quantiles(np.where(moving, lively, np.nan)[:, None], 0.5)[0]), 1) if moving.sum() > 2 else 1
    )
    rougher = rough > ROUGHER * profile.roughness[at]  # a storm is lively, but as smooth as ever
    shuffled = rougher & (rough > ROUGH)
    at_end = np.abs(profile.ends - quantiles(batch.S, 0.5)).min(axis=0) <= SAME_LEVEL * profile.scale
    for j in np.flatnonzero(moving).tolist():
        if still[j] < 1 / STILL and not (at_end[j] and still[j] > 0):
            yield Break("still", (j,), 0, last, still[j])
        elif shuffled[j]:
            yield Break("shuffled", (j,), 0, last)
        elif lively[j] > storm * (RESTLESS if rougher[j] or np.isnan(rough[j]) else 2 * RESTLESS):
            yield Break("noisy", (j,), 0, last, lively[j])


def _out_of_place(batch: Batch) -> list[Break]:
    """The column, or the pair, whose level is most clearly wrong."""
    outside, last = zero_gaps(quantiles(batch.outside, 0.5)), len(batch.S) - 1
    # Columns that left their range together have moved with the plant.
    alone = (
        zero_gaps(quantiles(np.abs(batch.residual), 0.75))
        > zero_gaps(quantiles(np.abs(batch.Z), 0.75)).clip(max=1e5) / 3
    )
    peak = batch.profile.kinds.are("burst") & (quantiles(batch.S, 0.5) > batch.profile.ends[1])
    far = ((outside > FAR) | ((outside > MIRRORED) & _mirrored(batch))) & alone & ~peak
    blame = batch.blame
    doubtful = (batch.excess > 0.5) | ((outside > 0.05) & batch.profile.related)
    suspects = np.lexsort((-blame, -outside * far))
    suspects = suspects[(far | doubtful)[suspects]][:MOST_PARTNERS].tolist()
    for j in suspects[:3]:
        if (partner := _partner(batch, j)) is not None:
            return [Break("swapped", (j, partner), 0, last)]
        if far[j] or batch.excess[j] > _strangeness(batch, j) or _slipped(batch, j, outside[j]):
            found = _sized(batch, j)
            # Readings in another order are far from what is expected too, but keep to their range.
            shuffled = Break("shuffled", (j,), 0, last)
            if found.form == "offset" and outside[j] < 0 and shuffled in _odd_movement(batch):
                return [shuffled]
            rivals = np.flatnonzero(
                (blame > RIVAL * blame[j]) & (found.form == "offset" and outside[j] < FAR / 3)
            )
            return [replace(found, columns=(j, *(i for i in rivals[:3].tolist() if i != j)))]
    return []


def _mirrored(batch: Batch) -> Bools:
    """The columns that kept to one side of zero in the baseline, and are its mirror image now."""
    (low, high), (least, middle, most) = batch.profile.ends, quantiles(-batch.S, [0, 0.5, 1])
    margin = SAME_LEVEL * batch.profile.scale
    one_sided = ((low > -margin) & (least > -margin)) | ((high < margin) & (most < margin))
    return one_sided & (low < middle) & (middle < high)


def _strangeness(batch: Batch, j: int) -> float:
    """Where the other columns disagree among themselves too, the plant has changed, and so has the limit.

    Unless one more column explains all that: two sensors may fail in one night.
    """
    rest = batch.without([j])
    others = rest.judged
    if not others.any():
        return np.inf
    strange = STRANGE * float(np.quantile(rest.excess[others], 0.75))
    if strange > 1 and others.sum() > LEAST_OTHERS:
        rest = rest.without([int(rest.blame.argmax())])
        strange = min(strange, 2 * STRANGE * rest.excess[rest.judged].max())
    return max(strange, 1.0)


def _fits(batch: Batch, S: Floats, columns: list[int]) -> bool:
    """Whether these columns would be plainly better off with these signals."""
    mended = replace(batch, S=S)
    before, after = (quantiles(np.abs(own.residual[:, columns]), 0.5) for own in (batch, mended))
    within = quantiles(mended.outside[:, columns], 0.5) < 0.25
    # In a plant that has changed, even the right signals are a little off.
    usual = mended.excess[columns] < np.maximum(batch.excess[columns] / STRANGE, 1)
    return bool(within.all() and (after < before / 3).all() and usual.all())


def _partner(batch: Batch, j: int) -> int | None:
    some = batch.thinned
    for i in np.argsort(-batch.blame)[:MOST_PARTNERS].tolist():
        S = some.S.copy()
        S[:, [i, j]] = S[:, [j, i]]
        if i != j and _fits(some, S, [i, j]):
            return i
    return None


def _slipped(batch: Batch, j: int, outside: float) -> bool:
    """Out of its range, and back in place with another sign or decimal point."""
    if outside <= 0.05:
        return False
    some = batch.thinned
    return any(
        _fits(some, some.S / np.where(np.arange(some.S.shape[1]) == j, factor, 1), [j]) for factor in FACTORS
    )


def _sized(batch: Batch, j: int) -> Break:
    profile, seen, last = batch.profile, ~np.isnan(batch.S[:, j]), len(batch.S) - 1
    actual, expected = batch.S[seen, j].clip(-1e150, 1e150), batch.expected(j)[seen]
    level, usual = float(np.median(actual)), float(np.median(expected))
    step, (least, most) = batch.whole.step[0, j], profile.steps[:, profile.at(len(batch.S)), j]
    gain = float(actual.std() / np.sqrt(expected.var() + profile.scale[j] ** 2 / profile.joint.diagonal[j]))
    moves_as_ever = 1 / 3 < gain < 1.5 or least / 1.5 < step < most * 1.2
    if moves_as_ever and abs(level + usual) < abs(usual) / 2:
        return Break("factor", (j,), 0, last, -1)
    if moves_as_ever or not gain:
        return Break("offset", (j,), 0, last, float(np.median(actual - expected)))
    # Where the levels tell the same story as the spreads, they tell it more precisely.
    ratio = level / usual if usual else 1.0
    if gain / 30 < abs(ratio) < gain * 30 and (abs(ratio) - 1) * (gain - 1) > 0 and not 0.7 < ratio < 1.4:
        return Break("factor", (j,), 0, last, ratio)
    return Break("gain", (j,), 0, last, gain)


def _off_for_a_while(batch: Batch) -> list[Break]:
    """The same in an eighth of the rows, where it takes more to be sure."""
    n, profile = len(batch.S), batch.profile
    if n < 2 * SHORTEST:
        return []
    length = max(n // 8, SHORTEST)
    first, residual = stretches_of(n, length), zero_gaps(batch.course.behaviour(length).residual)
    far = (
        RunningSums(1.0 * (batch.outside > 2 * FAR)).between(first[:, None], first[:, None] + length).mean
        > 0.5
    )
    excess = np.abs(residual) / batch.allowed(length, PART_RESIDUAL) * profile.related
    excess = np.where(far & profile.related & (np.abs(residual) > 2), np.inf, excess)
    if not (excess > 1).any():
        return []
    stretch = int(excess.max(axis=1).argmax())
    rows = slice(first[stretch], first[stretch] + length)
    part = replace(batch, S=batch.S[rows], follows=batch.follows[rows])
    j = int(part.blame.argmax())
    if excess[stretch, j] <= _strangeness(part, j):
        return []
    size = float(quantiles(part.residual, 0.5)[j])
    off = np.flatnonzero(batch.residual[:, j] / size > 0.5)
    run = np.cumsum(np.diff(off, prepend=off[0]) > length / 4)
    off = off[run == run[min(np.searchsorted(off, first[stretch] + length // 2), len(off) - 1)]]
    return [Break("offset", (j,), int(off[0]), int(off[-1]), size * profile.scale[j])]
