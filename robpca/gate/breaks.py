"""What a batch does that no process could, held against a baseline's profile.

Each column that is named is set aside before the next is judged, so that its neighbours are not blamed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse, islice

import numpy as np

from robpca.faults.habits import is_dead
from robpca.faults.holds import HABIT_RUNS, REST_MARGIN, SAME_LEVEL, SAME_VALUE, Holds
from robpca.gate.batch import Batch
from robpca.gate.mix_ups import MOSTLY, STRANGE, has_slipped, partner_of
from robpca.models.baseline.profile import FORMS, SHORTEST, Profile, stretches_of
from robpca.numerics.arrays import SQUARE_SAFE, Bools, Floats, Ints, extremes, quantiles, varies, zero_gaps
from robpca.numerics.gaussian import FARTHEST
from robpca.numerics.moments import RunningSums
from robpca.numerics.runs import LEAST_RUN

# Shares of the batch that a hold must fill. A healthy column flickers or runs straight more often than it
# repeats one value, so those need longer.
LEAST_HOLD = {"frozen": 0.05, "flicker": 0.25, "line": 0.1}
LONG_HOLD = 0.4  # from here on, only a rest at the same level excuses it
PLAINLY, LEAST_PLAIN_HOLD = 10, 0.02  # times as long as a dead sensor's hold; the share that then suffices

STILL, RESTLESS = 4.0, 4.0  # times less and more than the column ever moved
# Readings in random order have a roughness of 1.1, and a column with under half of that is smooth.
SHUFFLED, SMOOTH = 0.85, 0.42
ROUGHER = 1.4  # times a column's greatest roughness in the baseline

# In widths of the baseline's range, outside it.
OUT, FAR = 0.05, 1.5  # worth a look; a fault in itself
PLAINLY_OUT = 0.5  # enough to tell which of two columns is off
MIRRORED = 0.6  # a fault for a column that has also changed its sign in every row
MIRRORED_DEVIATIONS = 6.0  # the same, from the mean, where a few peaks have made the range wide

SUSPECT_EXCESS = 0.5  # share of its limit from which a residual is worth a look
SUSPECT_RESIDUAL = 3.0  # studentised: worth a look even in a column that is loosely related
STEADY = 8.0  # times its scatter, in the baseline and in the batch, for a residual to be an offset
CLOSELY = 10.0  # the precision of a column of which the others explain nine tenths
LEAST_OTHERS = 5  # columns: fewer could agree by chance once two are left out
RIVAL = 0.9  # share of the largest studentised residual at which the data cannot tell two columns apart
MOST_BREAKS, MOST_SUSPECTS = 20, 3  # each costs a pass over the rows

# Between these a column moves as ever: times the predicted movement, or times its least and greatest step.
USUAL_GAIN, USUAL_STEP = (1 / 3, 1.5), (1 / 1.5, 1.2)
SAME_SIZE = (0.7, 1.4)  # a ratio of levels that is no change of units
SAME_STORY = 30.0  # times by which the ratios of the levels and of the spreads may differ
FOLLOWS = 0.8  # the correlation with its prediction from which a column plainly still follows the others
SWINGS = 2.0  # its own deviations: a column that is off by less has a wrong spread more than a wrong level

PARTS = 8  # of a batch, for a fault that lasts only a while
PART_RESIDUAL = 1.0  # deviations beyond its wander: there are many parts, so it takes more to be sure
FAR_RESIDUAL = 2.0  # deviations that suffice in a part that is twice as far out as a fault


@dataclass(frozen=True)
class Break:
    """Rows count from 0, and both ends are included."""

    form: str  # one of FORMS, "still", "noisy", "shuffled", "offset", "astray", "factor", "gain", "swapped"
    columns: tuple[int, ...]
    first: int
    last: int
    size: float = np.nan  # the value that is held, the error, or the ratio to what was expected


def all_breaks(batch: Batch, numbers: Ints, holds: Holds, rows: int) -> list[Break]:
    """`batch` has the rows with these `numbers`, of a table of so many `rows`, which the `holds` are of."""
    stopped = batch.stopped

    def in_a_shutdown(hold: Break) -> bool:
        during = stopped[(numbers >= hold.first) & (numbers <= hold.last)]
        return bool(during.sum() > len(during) / 2)

    dead = list(filterfalse(in_a_shutdown, _dead_columns(holds, batch.profile, rows)))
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
        runs = runs.where(runs.count >= rows * np.where(plain, LEAST_PLAIN_HOLD, LEAST_HOLD[FORMS[form]]))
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
    stepped = profile.kinds.are("state", "burst", "counter")[j]
    alike = (shape == FORMS.index("line")) == (form == "line")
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
    """Columns that are too still, shuffled or noisy."""
    if len(batch.S) < SHORTEST:
        return
    profile, last, at = batch.profile, len(batch.S) - 1, batch.profile.at(len(batch.S))
    step, spread, roughness = batch.whole.step[0], batch.whole.spread[0], batch.whole.roughness[0]
    (least, most), moving = profile.steps[:, at], profile.kinds.are("continuous", "angle")
    with np.errstate(divide="ignore", invalid="ignore"):
        lively, still = step / most, np.fmin(step / least, spread / profile.least_spread[at])
    # A storm makes most columns lively, and leaves them as smooth as ever.
    storm = max(float(quantiles(lively[moving, None], 0.5)[0]), 1) if moving.sum() > 2 else 1
    rougher = roughness > ROUGHER * profile.roughness[at]
    limit = np.select([rougher | np.isnan(roughness), roughness > SMOOTH], [RESTLESS, 2 * RESTLESS], np.inf)
    shuffled = rougher & (roughness > SHUFFLED) & (moving | profile.kinds.are("state", "burst"))
    stilled = moving & (still < 1 / STILL) & ~_may_rest(batch, still > 0)
    for j in np.flatnonzero(stilled | shuffled | (moving & (lively > storm * limit))).tolist():
        if stilled[j]:
            yield Break("still", (j,), 0, last, still[j])
        else:
            yield (
                Break("shuffled", (j,), 0, last) if shuffled[j] else Break("noisy", (j,), 0, last, lively[j])
            )


def _may_rest(batch: Batch, alive: Bools) -> Bools:
    """Columns that rested about so long at this level, or are `alive` at an end or on a drawn line."""
    profile, level, rows = batch.profile, quantiles(batch.S, 0.5), len(batch.S)
    at_end = np.abs(profile.ends - level).min(axis=0) <= SAME_LEVEL * profile.scale
    on_a_line = rows < REST_MARGIN * profile.compressed_rows
    return (alive & (at_end | on_a_line)) | (rows < REST_MARGIN * profile.longest_rest(level))


def _out_of_place(batch: Batch) -> list[Break]:
    """The column, or the pair, whose level is most clearly wrong."""
    outside, last = zero_gaps(quantiles(batch.outside, 0.5)), len(batch.S) - 1
    far, residual = _far_out(batch, outside), batch.studentised
    doubtful = (batch.excess > SUSPECT_EXCESS) | (residual > SUSPECT_RESIDUAL)
    doubtful |= (outside > OUT) & batch.profile.related
    suspects = np.lexsort((-residual, -outside * far))
    for j in suspects[(far | doubtful)[suspects]][:MOST_SUSPECTS].tolist():
        if (partner := partner_of(batch, j)) is not None:
            return [Break("swapped", (j, partner), 0, last)]
        plain = far[j] or _stands_out(batch, j, outside[j] > OUT)
        if not (plain or (outside[j] > OUT and has_slipped(batch, j))):
            continue
        found = _sized(batch, j, batch.expected([j, *np.flatnonzero(far).tolist()])[:, 0])
        if found.form in ("factor", "gain"):
            return [found]
        if not (plain or _mirrored(batch)[j]):
            continue  # a decimal point that slips changes the steps too
        # Readings in another order are far from what is expected too, but keep to their range.
        if outside[j] < 0 and (shuffled := Break("shuffled", (j,), 0, last)) in _odd_movement(batch):
            return [shuffled]
        rivals = np.flatnonzero((residual > RIVAL * residual[j]) & (outside[j] < PLAINLY_OUT))
        return [replace(found, columns=(j, *(i for i in rivals[:MOST_SUSPECTS].tolist() if i != j)))]
    return []


def _far_out(batch: Batch, outside: Floats) -> Bools:
    """The columns whose range alone tells against them. `outside` is how far past it they typically are."""
    profile, kinds = batch.profile, batch.profile.kinds
    # A column that wandered all through the baseline has not shown its range yet.
    far = outside > FAR + zero_gaps(profile.wander[-1]) * ~kinds.are("angle")
    remote = (outside > OUT) & (np.abs(quantiles(batch.Z, 0.5)) > MIRRORED_DEVIATIONS)
    far |= (remote | (outside > MIRRORED)) & _mirrored(batch)
    # Columns that left their range together have moved with the plant, and so predict each other.
    residual, size = (zero_gaps(quantiles(np.abs(own), 0.75)) for own in (batch.residual, batch.Z))
    alone = residual > size.clip(max=FARTHEST / 10) / MOSTLY
    return far & alone & ~(kinds.are("burst") & (quantiles(batch.S, 0.5) > profile.ends[1]))


def _mirrored(batch: Batch) -> Bools:
    """The columns that kept to one side of zero in the baseline, and are its mirror image now."""
    (low, high), (least, middle, most) = batch.profile.ends, quantiles(-batch.S, [0, 0.5, 1])
    margin = SAME_LEVEL * batch.profile.scale
    one_sided = ((low > -margin) & (least > -margin)) | ((high < margin) & (most < margin))
    return one_sided & (low < middle) & (middle < high) & ~batch.profile.kinds.are("state")


def _stands_out(batch: Batch, j: int, out_of_range: bool) -> bool:
    """Where a plant has changed, residuals swing with it. A single large and steady one is a sensor's,
    if the prediction is within the baseline's range, and either is a close one or the column is not.
    """
    if batch.excess[j] <= 1:
        return False
    (low, high), close = batch.profile.ends[:, j], batch.profile.joint.diagonal[j] > CLOSELY
    trusted = (close or out_of_range) and low <= np.median(
        batch.expected([j])[~np.isnan(batch.S[:, j])]
    ) <= high
    steady = trusted and batch.steadiness[j] > STEADY > batch.without([j]).steadiness.max()
    return bool(steady or batch.excess[j] > _strangeness(batch, j))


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
        rest = rest.without([int(rest.studentised.argmax())])
        strange = min(strange, 2 * STRANGE * rest.excess[rest.judged].max())
    return max(strange, 1.0)


def _sized(batch: Batch, j: int, expected: Floats) -> Break:
    """An offset, unless the column's movement bears out a factor or a gain, or it is off to both sides."""
    profile, observed, last = batch.profile, ~np.isnan(batch.S[:, j]), len(batch.S) - 1
    actual, expected = batch.S[observed, j].clip(-SQUARE_SAFE, SQUARE_SAFE), expected[observed]
    level, usual, error = (float(np.median(own)) for own in (actual, expected, actual - expected))
    step, (least, most) = batch.whole.step[0, j], profile.steps[:, profile.at(len(batch.S)), j]
    gain = float(actual.std() / np.sqrt(expected.var() + profile.scale[j] ** 2 / profile.joint.diagonal[j]))
    livelier = gain > USUAL_GAIN[1] and not step < most * USUAL_STEP[1]
    calmer = gain < USUAL_GAIN[0] and not step > least * USUAL_STEP[0] and varies(*extremes(actual))
    covariance = np.mean((actual - actual.mean()) * (expected - expected.mean()))
    follows = covariance > FOLLOWS * actual.std() * expected.std()
    if not (livelier or calmer) and abs(level + usual) < abs(usual) / 2 and not follows:
        return Break("factor", (j,), 0, last, -1)
    # Where the levels tell the same story as the spreads, they tell it more precisely.
    ratio = level / usual if usual else 1.0
    agree = gain / SAME_STORY < ratio < gain * SAME_STORY and (livelier if ratio > 1 else calmer)
    if agree and not SAME_SIZE[0] < ratio < SAME_SIZE[1]:
        return Break("factor", (j,), 0, last, ratio)
    if (livelier or calmer) and (follows or abs(error) < SWINGS * actual.std()):
        return Break("gain", (j,), 0, last, gain)
    if abs(error) < (size := float(np.median(np.abs(actual - expected)))) / 2:
        return Break("astray", (j,), 0, last, size)
    return Break("offset", (j,), 0, last, error)


def _off_for_a_while(batch: Batch) -> list[Break]:
    """A column whose level is wrong in a part of the rows."""
    n, profile = len(batch.S), batch.profile
    if n < 2 * SHORTEST:
        return []
    length = max(n // PARTS, SHORTEST)
    start, stop = stretches_of(n, length)
    residual = zero_gaps(batch.course.behaviour(start, stop).residual)
    far = RunningSums(1.0 * (batch.outside > 2 * FAR)).between(start, stop).mean > 0.5
    excess = np.abs(residual) / batch.allowed(length, PART_RESIDUAL) * profile.related
    excess = np.where(far & profile.related & (np.abs(residual) > FAR_RESIDUAL), np.inf, excess)
    if not (excess > 1).any():
        return []
    stretch = int(excess.max(axis=1).argmax())
    rows = slice(start[stretch, 0], stop[stretch, 0])
    part = replace(batch, S=batch.S[rows], follows=batch.follows[rows])
    j = int(part.studentised.argmax())
    if excess[stretch, j] <= _strangeness(part, j):
        return []
    size = float(quantiles(part.residual, 0.5)[j])
    off = np.flatnonzero(batch.residual[:, j] / size > 0.5)
    run = np.cumsum(np.diff(off, prepend=off[0]) > length / 4)
    off = off[run == run[min(np.searchsorted(off, rows.start + length // 2), len(off) - 1)]]
    return [Break("offset", (j,), int(off[0]), int(off[-1]), size * profile.scale[j])]
