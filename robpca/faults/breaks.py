"""What a batch does that no process could, held against a baseline's profile.

Each column that is named is set aside before the next is judged, so that its neighbours are not blamed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from robpca.faults.batch import Batch
from robpca.faults.holds import Holds
from robpca.faults.mix_ups import MOSTLY, STRANGE, has_slipped, partner_of
from robpca.faults.stuck import HABIT_RUNS, REST_MARGIN, SAME_LEVEL, SAME_VALUE, is_dead
from robpca.models.profile import (
    FORMS,
    SHORTEST,
    Profile,
    stretches_of,
)
from robpca.numerics.arrays import Bools, Ints, quantiles, varies, zero_gaps
from robpca.numerics.gaussian import FARTHEST
from robpca.numerics.moments import RunningSums
from robpca.numerics.runs import LEAST_RUN

LEAST_HOLD, LONG_HOLD = (0.05, 0.25, 0.1), 0.4  # shares of the batch: for each form; that is long
PLAINLY, LEAST_PLAIN_HOLD = 10, 0.02  # times as long as a dead sensor's hold; the share that then suffices

STILL, RESTLESS = 4.0, 4.0  # times less and more than the column ever moved
ROUGH, ROUGHER = 0.85, 1.4  # the least roughness of a shuffled column; times its greatest in the baseline

# In widths of the baseline's range, outside it.
OUT, FAR = 0.05, 1.5  # worth a look; a fault in itself
PLAINLY_OUT = 0.5  # enough to tell which of two columns is off
MIRRORED = 0.6  # a fault for a column that has also changed its sign in every row
MIRRORED_DEVIATIONS = 6.0  # the same, from the mean, where a few peaks have made the range wide
SUSPECT = 0.5  # share of its limit from which a residual is worth a look
STEADY = 8.0  # times its scatter, in the baseline and in the batch, for a residual to be an offset
SUSPECT_BLAME = 3.0  # a studentised residual that is worth a look, even in a column that is loosely related
LEAST_OTHERS = 5  # columns: fewer could agree by chance once two are left out
RIVAL = 0.9  # share of the blame at which the data cannot tell two columns apart
MOST_BREAKS, MOST_SUSPECTS = 20, 3  # each costs a pass over the rows

# Between these a column moves as ever: times the predicted movement, or times its least and greatest step.
USUAL_GAIN, USUAL_STEP = (1 / 3, 1.5), (1 / 1.5, 1.2)
SAME_SIZE = (0.7, 1.4)  # a ratio of levels that is no change of units
SAME_STORY = 30.0  # times by which the ratios of the levels and of the spreads may differ

PARTS = 8  # of a batch, for a fault that lasts only a while
PART_RESIDUAL = 1.0  # deviations beyond its wander: there are many parts, so it takes more to be sure
FAR_RESIDUAL = 2.0  # deviations that suffice in a part that is twice as far out as a fault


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
    swaps = list(islice(_swapped_for_dead(running, dead), 1))
    dead = [own for own in dead if not any(own.columns[0] in swap.columns for swap in swaps)]
    others = [*swaps, *_other_breaks(running.without([j for own in (*dead, *swaps) for j in own.columns]))]
    return [
        *dead,
        *(replace(own, first=int(numbers[own.first]), last=int(numbers[own.last])) for own in others),
    ]


def _swapped_for_dead(batch: Batch, dead: list[Break]) -> Iterator[Break]:
    """A column that often rests looks dead in the place of another."""
    for (j,) in (own.columns for own in dead[:MOST_SUSPECTS]):
        if (i := partner_of(batch, j, dead=True)) is not None:
            yield Break("swapped", (j, i), 0, len(batch.S) - 1)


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
    # A historian's line is a flicker or one value where it is level.
    least = max(LEAST_RUN * (form == "line"), profile.compressed_rows)
    return bool(is_dead(count, profile.mean_run[j], lasted[near if long else alike].max(initial=least)))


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
    level = quantiles(batch.S, 0.5)
    at_end = np.abs(profile.ends - level).min(axis=0) <= SAME_LEVEL * profile.scale
    drawn = (still > 0) & (len(batch.S) < REST_MARGIN * profile.compressed_rows)
    may_rest = drawn | (at_end & (still > 0)) | (REST_MARGIN * profile.longest_rest(level) > len(batch.S))
    for j in np.flatnonzero(moving | (shuffled & profile.kinds.are("state", "burst"))).tolist():
        if moving[j] and still[j] < 1 / STILL and not may_rest[j]:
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
        > zero_gaps(quantiles(np.abs(batch.Z), 0.75)).clip(max=FARTHEST / 10) / MOSTLY
    )
    peak = batch.profile.kinds.are("burst") & (quantiles(batch.S, 0.5) > batch.profile.ends[1])
    remote = (outside > MIRRORED) | (
        (outside > OUT) & (np.abs(quantiles(batch.Z, 0.5)) > MIRRORED_DEVIATIONS)
    )
    far = ((outside > FAR) | (remote & _mirrored(batch))) & alone & ~peak
    blame = batch.blame
    doubtful = (batch.excess > SUSPECT) | ((outside > OUT) & batch.profile.related) | (blame > SUSPECT_BLAME)
    suspects = np.lexsort((-blame, -outside * far))
    suspects = suspects[(far | doubtful)[suspects]].tolist()
    for j in suspects[:MOST_SUSPECTS]:
        if (partner := partner_of(batch, j)) is not None:
            return [Break("swapped", (j, partner), 0, last)]
        if (plain := far[j] or _stands_out(batch, j)) or (outside[j] > OUT and has_slipped(batch, j)):
            found = _sized(batch, j)
            if found.form == "offset" and not (plain or _mirrored(batch)[j]):
                continue  # a decimal point that slips changes the steps too
            # Readings in another order are far from what is expected too, but keep to their range.
            shuffled = Break("shuffled", (j,), 0, last)
            if found.form == "offset" and outside[j] < 0 and shuffled in _odd_movement(batch):
                return [shuffled]
            rivals = np.flatnonzero(
                (blame > RIVAL * blame[j]) & (found.form == "offset" and outside[j] < PLAINLY_OUT)
            )
            return [replace(found, columns=(j, *(i for i in rivals[:MOST_SUSPECTS].tolist() if i != j)))]
    return []


def _mirrored(batch: Batch) -> Bools:
    """The columns that kept to one side of zero in the baseline, and are its mirror image now."""
    (low, high), (least, middle, most) = batch.profile.ends, quantiles(-batch.S, [0, 0.5, 1])
    margin = SAME_LEVEL * batch.profile.scale
    one_sided = ((low > -margin) & (least > -margin)) | ((high < margin) & (most < margin))
    return one_sided & (low < middle) & (middle < high)


def _stands_out(batch: Batch, j: int) -> bool:
    """Where a plant has changed, residuals swing with it. A single large and steady one is a sensor's."""
    steady = batch.steadiness[j] > STEADY > batch.without([j]).steadiness.max()
    return bool(batch.excess[j] > (1 if steady else _strangeness(batch, j)))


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


def _sized(batch: Batch, j: int) -> Break:
    profile, observed, last = batch.profile, ~np.isnan(batch.S[:, j]), len(batch.S) - 1
    actual, expected = batch.S[observed, j].clip(-1e150, 1e150), batch.expected(j)[observed]
    level, usual = float(np.median(actual)), float(np.median(expected))
    step, (least, most) = batch.whole.step[0, j], profile.steps[:, profile.at(len(batch.S)), j]
    gain = float(actual.std() / np.sqrt(expected.var() + profile.scale[j] ** 2 / profile.joint.diagonal[j]))
    moves_as_ever = (
        USUAL_GAIN[0] < gain < USUAL_GAIN[1] or least * USUAL_STEP[0] < step < most * USUAL_STEP[1]
    )
    if moves_as_ever and abs(level + usual) < abs(usual) / 2:
        return Break("factor", (j,), 0, last, -1)
    if moves_as_ever or not varies(actual.min(), actual.max()):
        return Break("offset", (j,), 0, last, float(np.median(actual - expected)))
    # Where the levels tell the same story as the spreads, they tell it more precisely.
    ratio = level / usual if usual else 1.0
    agree = gain / SAME_STORY < abs(ratio) < gain * SAME_STORY and (abs(ratio) - 1) * (gain - 1) > 0
    if agree and not SAME_SIZE[0] < ratio < SAME_SIZE[1]:
        return Break("factor", (j,), 0, last, ratio)
    return Break("gain", (j,), 0, last, gain)


def _off_for_a_while(batch: Batch) -> list[Break]:
    """A column whose level is wrong in a part of the rows."""
    n, profile = len(batch.S), batch.profile
    if n < 2 * SHORTEST:
        return []
    length = max(n // PARTS, SHORTEST)
    first, residual = stretches_of(n, length), zero_gaps(batch.course.behaviour(length).residual)
    far = (
        RunningSums(1.0 * (batch.outside > 2 * FAR)).between(first[:, None], first[:, None] + length).mean
        > 0.5
    )
    excess = np.abs(residual) / batch.allowed(length, PART_RESIDUAL) * profile.related
    excess = np.where(far & profile.related & (np.abs(residual) > FAR_RESIDUAL), np.inf, excess)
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
