"""One time axis for tags with stamps of their own: those stamps if the tags share them, or else a grid."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.io.shapes.sampling import FEW_WAITS, LOCKED, MANY_WAITS, Sampling, distinct, phase, round_step
from robpca.io.shapes.series import TIME, Series
from robpca.numerics.arrays import Bools, Floats, Ints

LEAST_FILLED = 0.15  # share of the cells. The rows go at the fastest pace that leaves the table so full
SAME_PACE = 1.25  # ratio of two paces; the round steps that people choose differ by a third or more
STRAYS = 0.1  # share of a tag's readings that may lie outside the rows, as its opening value does
COMPARED_TAGS = 10  # enough to show whether uneven stamps are shared
SHARED = 0.6  # share of a tag's uneven stamps that are near the first tag's; by chance it is a fifth
LONGEST_SILENCE = 100  # steps in which no tag changes; a longer one is an outage, and gets no rows


@dataclass(frozen=True)
class AxisOptions:
    in_seconds: bool  # or time is in a unit of its own
    step: float | None = None
    held: Collection[str] | None = None  # None: to be guessed
    least_filled: float = LEAST_FILLED


@dataclass(frozen=True)
class Axis:
    stamps: Floats  # distinct and sorted
    step: float
    exact: bool  # they are the tags' own stamps
    even: bool  # most are one step apart
    origin: float | None = None  # of a grid, round which each tag may have a phase of its own

    @classmethod
    def of(cls, series: Sequence[Series], samplings: Sequence[Sampling], options: AxisOptions) -> Axis:
        axis = _of_leading_tags(series, samplings, options)
        for own, sampling in zip(series, samplings, strict=True):
            if axis.even and sampling.count:
                axis = _extended(axis, distinct(own.load()[:, TIME]))
        return axis

    def nearest(self, seconds: Floats, sampling: Sampling) -> tuple[Ints, Floats]:
        """The stamp of each reading, or -1 if none is within half a step; and how far it is."""
        seconds = seconds - _lag(seconds, sampling, self)
        stamp = _nearest_in(seconds, self.stamps)
        distance = np.abs(seconds - self.stamps[stamp])
        return np.where(distance <= self.step / 2, stamp, -1), distance


def is_faster(sampling: Sampling, step: float) -> bool:
    return sampling.pace * (SAME_PACE if sampling.scheduled else 2) < step


def offsets_from(stamps: Floats, seconds: Floats) -> Floats:
    """How long after the nearest of `stamps` each time is."""
    return seconds - stamps[_nearest_in(seconds, stamps)]


def snapped(seconds: Floats, offsets: Floats, step: float) -> Floats:
    """Changes that are all about at rows were seen by their scans, so a late one is not the next row's."""
    near = np.abs(offsets) <= step / 4
    return seconds - offsets * near if len(near) > FEW_WAITS and near.mean() > 0.9 else seconds


def repeat_numbers(ordered: Floats | Ints) -> Ints:
    """How many equal entries come straight before each."""
    places = np.arange(len(ordered))
    return places - np.maximum.accumulate(np.where(np.diff(ordered, prepend=-np.inf) != 0, places, 0))


def _of_leading_tags(series: Sequence[Series], samplings: Sequence[Sampling], options: AxisOptions) -> Axis:
    """Tags that are faster than the rows have no say. Of the others, the fullest scheduled one leads."""

    def stamps(number: int) -> Floats:
        return distinct(series[number].load()[:, TIME])

    def grid(among: Sequence[int], step: float, origin: float) -> Axis:
        return _grid(map(stamps, among), [samplings[i] for i in among], step, origin, options.held != set())

    def rank(number: int) -> tuple[bool, int]:
        own = samplings[number]
        return not (own.scheduled and own.pace <= SAME_PACE * pace), -own.count

    everyone = [i for i, sampling in enumerate(samplings) if sampling.count]
    pace = options.step or _pace(samplings, options.least_filled)
    core = sorted((i for i in everyone if not is_faster(samplings[i], pace)), key=rank)
    if options.step:
        origin = _origin(stamps(core[0]), pace) if core and samplings[core[0]].scheduled else 0.0
        return grid(everyone, pace, origin)
    lead, rows = samplings[core[0]], stamps(core[0])
    even, exact = lead.scheduled, True
    reach = pace / 2 if even else pace / 10
    if not even and core[1:] and np.isfinite(pace):
        compared = core[1 :: len(core) // COMPARED_TAGS + 1]
        shares = [np.mean(np.abs(offsets_from(rows, stamps(i))) < reach) for i in compared]
        if np.quantile(shares, 0.25) <= SHARED or all(samplings[i].on_change for i in core[:2]):
            scan = _scan_period([stamps(i) for i in core[:5]], pace)
            return grid(everyone, *(scan or (round_step(pace, options.in_seconds), 0.0)))
    for i in core[1:]:
        own = stamps(i)
        offsets = offsets_from(rows, own)
        if samplings[i].scheduled or not even or np.mean(offsets == 0) > 0.5:
            new = _new_stamps(own, offsets, reach if np.isfinite(reach) else 0.0)
            exact &= not offsets[~new].any()
            rows = np.sort(np.r_[rows, own[new]]) if new.any() else rows
    step = round_step(pace, options.in_seconds) if even else pace
    if even and (not exact or lead.on_change) and phase(stamps(core[0]), step)[1] >= LOCKED:
        return grid(core, step, _origin(stamps(core[0]), step))
    return Axis(rows, pace, exact, even)


def _extended(axis: Axis, seconds: Floats) -> Axis:
    """With rows for a tag that goes on where those that made the axis are silent."""
    offsets = offsets_from(axis.stamps, seconds)
    far = np.abs(offsets) > 0.99 * axis.step
    if far.sum() <= max(STRAYS * len(seconds), MANY_WAITS):
        return axis
    rows = seconds[far] - offsets[far] + axis.step * np.ceil((offsets[far] / axis.step).round(4))
    rows = np.union1d(axis.stamps, rows.round(6))
    return replace(axis, stamps=rows[np.diff(rows, prepend=-np.inf) > axis.step / 4], exact=False)


def _pace(samplings: Sequence[Sampling], least_filled: float) -> float:
    """The fastest that leaves the table full enough. A setting that seldom changes has no say."""
    most = max(own.count for own in samplings)
    paces = np.sort(
        [own.pace for own in samplings if own.count and (own.scheduled or own.count >= most / 10)]
    )
    paces = paces[np.isfinite(paces)]
    slower = np.cumsum(1 / paces[::-1])[::-1]
    filled = (np.arange(len(paces)) + paces * slower) / max(len(paces), 1)
    return float(paces[np.argmax(filled >= least_filled)]) if len(paces) else np.inf


def _scan_period(stamps: Sequence[Floats], pace: float) -> tuple[float, float] | None:
    """The step and the origin of a scan that only logs changes, if the stamps show one."""
    every = np.unique(np.concatenate(stamps))
    period = float(np.diff(every).min().round(6))
    on_it = period >= pace / 10 and phase(every, period)[1] > 0.999
    return (period, float(every[0])) if on_it else None


def _origin(stamps: Floats, step: float) -> float:
    """A round time, if the stamps are near one."""
    centre = phase(stamps, step)[0]
    offsets = (stamps - centre + step / 2) % step - step / 2 + centre
    low, high = np.quantile(offsets, [0.02, 0.98])
    if low - step / 10 <= 0 <= high + step / 10:
        return 0.0
    if high - low < step / 1000:
        return float(stamps[np.abs(offsets - low).argmin()])
    return step * round(low / step, 1)


def _grid(
    stamps: Iterator[Floats], samplings: Sequence[Sampling], step: float, origin: float, holds: bool
) -> Axis:
    """The steps in which any tag has a reading, and the short silences of tags that only log changes."""
    axis, slots = Axis(np.zeros(0), step, False, True, origin), np.zeros(0)
    steady = any(own.scheduled and not own.on_change and own.pace <= SAME_PACE * step for own in samplings)
    for own, sampling in zip(stamps, samplings, strict=True):
        if sampling.scheduled and not sampling.on_change:
            slots = np.union1d(slots, np.round((own - _lag(own, sampling, axis) - origin) / step))
        elif not steady:
            at = snapped(own, (own - origin + step / 2) % step - step / 2, step)
            slots = np.union1d(slots, np.ceil(((at - origin) / step).round(4)))
    if holds and not steady:
        waits = np.diff(slots, append=slots[-1] + 1).astype(int)
        waits[waits > LONGEST_SILENCE] = 1
        slots = np.repeat(slots, waits)
        slots += repeat_numbers(slots)
    return replace(axis, stamps=(origin + slots * step).round(6))


def _lag(seconds: Floats, sampling: Sampling, axis: Axis) -> float:
    """How long after its row a tag is read, as a rule. One that is read halfway is late, and not early."""
    if axis.origin is None or not sampling.scheduled or is_faster(sampling, axis.step):
        return 0.0
    lag, closeness = phase(seconds - axis.origin, axis.step)
    return 0.0 if closeness < LOCKED else lag + axis.step * (lag < -axis.step / 4)


def _nearest_in(seconds: Floats, stamps: Floats) -> Ints:
    return np.searchsorted((stamps[1:] + stamps[:-1]) / 2, seconds)


def _new_stamps(own: Floats, offsets: Floats, reach: float) -> Bools:
    """Those that are far from every row, or whose row has a nearer one."""
    order = np.lexsort((np.abs(offsets), own - offsets))
    new = np.abs(offsets) > reach
    new[order[1:]] |= np.diff((own - offsets)[order]) == 0
    return new
