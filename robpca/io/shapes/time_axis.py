"""One time axis for tags with stamps of their own, and the reading that each has at each row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.errors import InputError
from robpca.io.shapes.sampling import FEW_WAITS, LOCKED, Sampling, distinct, phase, round_step
from robpca.io.shapes.series import TIME, VALUE, Series
from robpca.numerics.arrays import Bools, Floats, Ints, zero_gaps

PLAIN, SAMPLED, HELD = "plain", "sampled", "held"
LEAST_FILLED = 0.15  # share of the cells. The rows go at the fastest pace that leaves the table so full
SAME_PACE = 1.25
STRAYS = 0.1  # share of a tag's readings that may lie outside the rows, as its opening value does
WITNESSES, SHARED = 10, 0.6  # tags; the share of their stamps that the first must have, for samples
UNPAIRED = 0.1  # share of the stamps
LONGEST_SILENCE = 100  # steps in which no tag changes; a longer one is a hole in the axis
OUTAGE, LEAST_WAITS = 20, 20  # times a held tag's long wait; the waits that it takes to know that
LIMITS, RETURNS = (0, 100), 5  # values that a tag may rest at; visits that make any other a sampling
LEAP = 5  # times a tag's large step: one that comes back so far away was not steady meanwhile
MOST_CELLS, CELLS_A_READING = 50_000_000, 200


@dataclass(frozen=True)
class Policy:
    """What the caller has settled."""

    timed: bool  # or time is in a unit of its own
    step: float | None = None
    held: Collection[str] | None = None
    least_filled: float = LEAST_FILLED


@dataclass(frozen=True)
class Axis:
    stamps: Floats  # distinct and sorted
    step: float
    exact: bool  # they are the tags' own stamps
    even: bool  # most are one step apart
    origin: float | None = None  # of a lattice, round which each tag may have a phase of its own


@dataclass(frozen=True)
class Alignment:
    axis: Axis
    modes: list[str]  # for each series
    samplings: list[Sampling]
    stamp: Ints  # of each row, in the axis
    turn: Ints  # from 0: a stamp that most tags have twice, as when clocks go back, has two rows

    @classmethod
    def of(cls, series: Sequence[Series], policy: Policy) -> Alignment:
        samplings = [
            Sampling(0, np.inf, False, False) if own.text else Sampling.of(own.load(), policy.timed)
            for own in series
        ]
        axis = _widened(_axis(series, samplings, policy), series, samplings)
        refuse_size(
            len(axis.stamps) * len(series), sum(own.count for own in samplings), "Give a longer --step."
        )
        modes, present, repeats = [], np.zeros(len(axis.stamps), int), Counter[tuple[int, int]]()
        for own, sampling in zip(series, samplings, strict=True):
            seconds = own.load()[:, TIME]
            modes.append(mode := HELD if own.text else _mode(own.name, seconds, sampling, axis, policy))
            if mode == PLAIN and not _is_faster(sampling, axis.step):
                stamp = _nearest(seconds, sampling, axis)[0]
                turn, there = _turns(stamp), stamp >= 0
                present[stamp[there]] += 1
                again = there & (turn > 0)
                repeats.update(zip(stamp[again].tolist(), turn[again].tolist(), strict=True))
        depth = np.ones(len(present), int)
        np.add.at(depth, [at for (at, _), tags in repeats.items() if tags > present[at] / 2], 1)
        unpaired = {at for (at, _), tags in repeats.items() if depth[at] > 1 and tags < present[at]}
        if axis.exact and len(unpaired) > max(UNPAIRED * len(depth), LEAST_WAITS):
            raise InputError(
                "its tags have several readings at one stamp, in different numbers, so it is unclear which "
                "belong together. Add the column that tells them apart to --series, or give --shape wide."
            )
        stamp = np.repeat(np.arange(len(depth)), depth)
        turn = _turns(stamp)
        order = np.lexsort((stamp, turn, np.cumsum(np.diff(depth, prepend=0) != 0)[stamp]))
        return cls(axis, modes, samplings, stamp[order], turn[order])

    @property
    def seconds(self) -> Floats:
        return self.axis.stamps[self.stamp]

    def readings_at_rows(self, number: int, readings: Floats) -> Ints:
        """Which of a series' readings each row takes; -1 for none."""
        if self.modes[number] == HELD:
            return _standing(readings, self.axis, bool(self.samplings[number].count))[self.stamp]
        stamp, distance = _nearest(readings[:, TIME], self.samplings[number], self.axis)
        depth = np.bincount(self.stamp)
        turn = np.minimum(_turns(stamp), depth[stamp] - 1)
        # Of several for one row the nearest is written last, and of those that are equally near the latest.
        order = np.argsort(-distance, kind="stable")
        order, first = order[stamp[order] >= 0], np.cumsum(depth) - depth
        taken = np.full(len(self.stamp), -1)
        taken[first[stamp[order]] + turn[order]] = order
        return taken[first[self.stamp] + self.turn]


def refuse_size(cells: int, readings: int, remedy: str) -> None:
    if cells > max(MOST_CELLS, CELLS_A_READING * readings):
        raise InputError(f"{readings:,} readings would make a table of {cells:,} cells. {remedy}")


def _axis(series: Sequence[Series], samplings: list[Sampling], policy: Policy) -> Axis:
    def stamps(number: int) -> Floats:
        return distinct(series[number].load()[:, TIME])

    everyone = [i for i, sampling in enumerate(samplings) if sampling.count]
    pace = policy.step or _pace(samplings, policy.least_filled)
    core = [i for i in everyone if not _is_faster(samplings[i], pace)]
    core.sort(
        key=lambda i: (
            not (samplings[i].scheduled and samplings[i].pace <= SAME_PACE * pace),
            -samplings[i].count,
        )
    )

    def lattice(among: Sequence[int], step: float, origin: float) -> Axis:
        return _lattice(map(stamps, among), [samplings[i] for i in among], step, origin, policy.held != set())

    if policy.step:
        origin = _origin(stamps(core[0]), pace) if core and samplings[core[0]].scheduled else 0.0
        return lattice(everyone, pace, origin)
    lead, rows = samplings[core[0]], stamps(core[0])
    even, exact = lead.scheduled, True
    reach = pace / 2 if even else pace / 10
    if not even and core[1:] and np.isfinite(pace):
        witnesses = core[1 :: len(core) // WITNESSES + 1]
        shares = [np.mean(np.abs(_to_nearest(stamps(i), rows)) < reach) for i in witnesses]
        shared = np.quantile(shares, 0.25) > SHARED
        if not shared or all(samplings[i].on_change for i in core[:2]):
            step, origin = _tick([stamps(i) for i in core[:5]], pace) or (round_step(pace, policy.timed), 0.0)
            return lattice(everyone, step, origin)
    for i in core[1:]:
        own = stamps(i)
        apart = _to_nearest(own, rows)
        if samplings[i].scheduled or not even or np.mean(apart == 0) > 0.5:
            new = _new_stamps(own, apart, reach if np.isfinite(reach) else 0.0)
            exact &= not apart[~new].any()
            rows = np.sort(np.r_[rows, own[new]]) if new.any() else rows
    step = round_step(pace, policy.timed) if even else pace
    if even and (not exact or lead.on_change) and phase(stamps(core[0]), step)[1] >= LOCKED:
        return lattice(core, step, _origin(stamps(core[0]), step))
    return Axis(rows, pace, exact, even)


def _widened(axis: Axis, series: Sequence[Series], samplings: Sequence[Sampling]) -> Axis:
    """With rows for a tag that goes on where those that made the axis are silent."""
    for own in (own for own, sampling in zip(series, samplings, strict=True) if axis.even and sampling.count):
        seconds = distinct(own.load()[:, TIME])
        apart = _to_nearest(seconds, axis.stamps)
        far = np.abs(apart) > 0.99 * axis.step
        if far.sum() > max(STRAYS * len(seconds), LEAST_WAITS):
            rows = seconds[far] - apart[far] + axis.step * np.ceil((apart[far] / axis.step).round(4))
            rows = np.union1d(axis.stamps, rows.round(6))
            axis = replace(axis, stamps=rows[np.diff(rows, prepend=-np.inf) > axis.step / 4], exact=False)
    return axis


def _pace(samplings: Sequence[Sampling], least_filled: float) -> float:
    """A setting that seldom changes has no say."""
    most = max(sampling.count for sampling in samplings)
    paces = np.sort([h.pace for h in samplings if h.count and (h.scheduled or h.count >= most / 10)])
    paces = paces[np.isfinite(paces)]
    slower = np.cumsum(1 / paces[::-1])[::-1]
    filled = (np.arange(len(paces)) + paces * slower) / max(len(paces), 1)
    return float(paces[np.argmax(filled >= least_filled)]) if len(paces) else np.inf


def _is_faster(sampling: Sampling, step: float) -> bool:
    return sampling.pace * (SAME_PACE if sampling.scheduled else 2) < step


def _tick(stamps: Sequence[Floats], pace: float) -> tuple[float, float] | None:
    """The step and the origin of a scan that only logs changes, if the stamps show one."""
    every = np.unique(np.concatenate(stamps))
    tick = float(np.diff(every).min().round(6))
    on_it = tick >= pace / 10 and phase(every, tick)[1] > 0.999
    return (tick, float(every[0])) if on_it else None


def _origin(stamps: Floats, step: float) -> float:
    """A round time, if the stamps are near one."""
    centre = phase(stamps, step)[0]
    off = (stamps - centre + step / 2) % step - step / 2 + centre
    low, high = np.quantile(off, [0.02, 0.98])
    if low - step / 10 <= 0 <= high + step / 10:
        return 0.0
    return (
        float(stamps[np.abs(off - low).argmin()]) if high - low < step / 1000 else step * round(low / step, 1)
    )


def _lattice(
    stamps: Iterator[Floats], samplings: Sequence[Sampling], step: float, origin: float, holds: bool
) -> Axis:
    """The steps in which any tag has a reading, and the short silences of tags that only log changes."""
    axis, slots = Axis(np.zeros(0), step, False, True, origin), np.zeros(0)
    steady = [h.scheduled and not h.on_change and h.pace <= SAME_PACE * step for h in samplings]
    for own, sampling in zip(stamps, samplings, strict=True):
        if sampling.scheduled and not sampling.on_change:
            slots = np.union1d(slots, np.round((own - _lag(own, sampling, axis) - origin) / step))
        elif not any(steady):
            at = _scanned(own, (own - origin + step / 2) % step - step / 2, step)
            slots = np.union1d(slots, np.ceil(((at - origin) / step).round(4)))
    if holds and not any(steady):
        waits = np.diff(slots, append=slots[-1] + 1).astype(int)
        waits[waits > LONGEST_SILENCE] = 1
        slots = np.repeat(slots, waits)
        slots += _turns(slots)
    return replace(axis, stamps=(origin + slots * step).round(6))


def _scanned(seconds: Floats, apart: Floats, step: float) -> Floats:
    """Changes that are all about at rows were seen by their scans, so a late one is not the next row's."""
    near = np.abs(apart) <= step / 4
    return seconds - apart * near if len(near) > FEW_WAITS and near.mean() > 0.9 else seconds


def _lag(seconds: Floats, sampling: Sampling, axis: Axis) -> float:
    """How long after its row a tag is read, as a rule. One that is read halfway is late, and not early."""
    if axis.origin is None or not sampling.scheduled or _is_faster(sampling, axis.step):
        return 0.0
    lag, closeness = phase(seconds - axis.origin, axis.step)
    return 0.0 if closeness < LOCKED else lag + axis.step * (lag < -axis.step / 4)


def _to_nearest(seconds: Floats, stamps: Floats) -> Floats:
    return seconds - stamps[_nearest_in(seconds, stamps)]


def _nearest_in(seconds: Floats, stamps: Floats) -> Ints:
    return np.searchsorted((stamps[1:] + stamps[:-1]) / 2, seconds)


def _new_stamps(own: Floats, apart: Floats, reach: float) -> Bools:
    """Those that are far from every row, or whose row has a nearer one."""
    order = np.lexsort((np.abs(apart), own - apart))
    new = np.abs(apart) > reach
    new[order[1:]] |= np.diff((own - apart)[order]) == 0
    return new


def _nearest(seconds: Floats, sampling: Sampling, axis: Axis) -> tuple[Ints, Floats]:
    """The stamp of each reading, or -1 if none is near; and how far it is."""
    seconds = seconds - _lag(seconds, sampling, axis)
    stamp = _nearest_in(seconds, axis.stamps)
    distance = np.abs(seconds - axis.stamps[stamp])
    return np.where(distance <= axis.step / 2, stamp, -1), distance


def _turns(ordered: Floats | Ints) -> Ints:
    """How many equal entries come straight before each."""
    places = np.arange(len(ordered))
    return places - np.maximum.accumulate(np.where(np.diff(ordered, prepend=-np.inf) != 0, places, 0))


def _mode(name: str, seconds: Floats, sampling: Sampling, axis: Axis, policy: Policy) -> str:
    slower = sampling.pace > SAME_PACE * axis.step
    if policy.held is not None and name in policy.held:
        return HELD
    if not axis.even:
        return PLAIN
    on_rows = np.mean(_to_nearest(seconds, axis.stamps) == 0) > 0.9
    sparse = sampling.count < len(axis.stamps)
    if policy.held is None and (sparse or not on_rows):
        # A tag that is read with the others, and often, has lost some readings.
        with_gaps = on_rows and sampling.count >= 0.3 * len(axis.stamps)
        if sampling.on_change or not (sampling.scheduled or with_gaps):
            return HELD
        return SAMPLED if sampling.scheduled and slower else PLAIN
    return SAMPLED if slower and sparse and (sampling.scheduled or not on_rows) else PLAIN


def _standing(readings: Floats, axis: Axis, may_lapse: bool) -> Ints:
    """The last reading at or before each stamp. It lapses after a silence far longer than any other,
    unless the tag goes on from that value, or rests at an end of its range that is a limit or a sampling.
    """
    seconds, values = readings[:, TIME], readings[:, VALUE]
    seconds = _scanned(seconds, _to_nearest(seconds, axis.stamps), axis.step)
    latest = np.searchsorted(seconds, axis.stamps + axis.step * 1e-4, "right") - 1
    if not may_lapse:
        return latest.clip(0)
    if len(waits := np.diff(distinct(seconds))) >= LEAST_WAITS:
        long = max(float(np.quantile(waits, 0.95, method="lower")), axis.step)
        ends = [values == end for end in (np.fmin.reduce(values), np.fmax.reduce(values))]
        rests = np.any([at & (np.isin(values, LIMITS) | (at.sum() > RETURNS)) for at in ends], axis=0)
        steps = zero_gaps(np.abs(np.diff(values)))
        goes_on = np.r_[steps <= LEAP * np.quantile(steps, 0.95), False]
        lapses = (np.diff(seconds, append=axis.stamps[-1]) > OUTAGE * long) & ~rests & ~goes_on
        latest[lapses[latest] & (axis.stamps - seconds[latest] > long)] = -1
    return latest
