"""Which of its readings each tag has at each row of a time axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.errors import InputError
from robpca.io.shapes.repeated_stamps import Placed, StampRows
from robpca.io.shapes.sampling import MANY_WAITS, Sampling, distinct
from robpca.io.shapes.series import CELL, TIME, UNCHOSEN, VALUE, WORD, Series
from robpca.io.shapes.time_axis import SAME_PACE, Axis, AxisOptions, is_faster, offsets_from, snapped
from robpca.numerics.arrays import Floats, Ints, zero_gaps

PLAIN, SAMPLED, HELD = "plain", "sampled", "held"  # a tag is read at every row, less often, or on change
OFTEN = 0.3  # share of the rows: a tag that is read with the others so often has lost the rest
SLOW = 0.6  # share of the rows of its coarse stamps: a tag with fewer has half the pace, or less
OUTAGE = 20  # times a held tag's long wait, which chance does not give
LIMITS = (0, 100)  # at which a flow or a valve may rest for any time
RETURNS = 5  # to another end of a tag's range, for that to be such a limit too
LEAP = 5  # times a tag's large step: one that comes back so far away was not steady meanwhile
MOST_CELLS, CELLS_A_READING = 50_000_000, 200  # a larger and emptier table comes of a wrong step


@dataclass(frozen=True)
class Alignment:
    axis: Axis
    modes: list[str]  # for each series
    samplings: list[Sampling]
    rows: StampRows
    chosen: Ints | slice  # those of the rows that --where leaves
    in_step: bool = False  # every series has one reading at each row

    @classmethod
    def of(cls, series: Sequence[Series], options: AxisOptions) -> Alignment:
        """Where all the tags have the same stamps, two stand for the rest, which may be thousands."""
        if series[2:] and not (options.held or options.step or any(s.text or s.thinned for s in series)):
            seconds = series[0].load()[:, TIME]
            if all(np.array_equal(own.load()[:, TIME], seconds) for own in series[1:]):
                pair = cls._of_each(series[:2], options)
                if pair.axis.exact and np.array_equal(pair.axis.stamps, seconds):
                    return replace(pair, modes=[PLAIN] * len(series), in_step=True)
        return cls._of_each(series, options)

    @classmethod
    def _of_each(cls, series: Sequence[Series], options: AxisOptions) -> Alignment:
        """Readings that --where leaves out have their say in the axis, or a few would show a longer step."""
        samplings = [
            Sampling(0, np.inf, False, False) if own.text else Sampling.of(own.load(), options.in_seconds)
            for own in series
        ]
        axis, readings = Axis.of(series, samplings, options), sum(own.count for own in samplings)
        refuse_size(len(axis.stamps) * len(series), readings, "Give a longer --step.")
        modes = [_mode(own, sampling, axis, options) for own, sampling in zip(series, samplings, strict=True)]

        def placed() -> Iterator[Placed]:
            for i, sampling in enumerate(samplings):
                if modes[i] == PLAIN and not is_faster(sampling, axis.step):
                    own = series[i].load()
                    yield i, axis.nearest(own[:, TIME], sampling)[0], own[:, CELL].copy()

        rows = StampRows.of(axis, placed)
        refuse_size(len(rows.stamp) * len(series), readings, "Check --time, or give --shape wide.")
        slow = SLOW * len(rows.stamp) / len(axis.stamps)
        for i, repeats in rows.repeats.items():
            modes[i] = SAMPLED if len(repeats) < slow * samplings[i].count else PLAIN
        whole = cls(axis, modes, samplings, rows, slice(None))
        return replace(whole, chosen=whole._chosen_rows(series)) if any(s.thinned for s in series) else whole

    @property
    def seconds(self) -> Floats:
        return self.axis.stamps[self.rows.stamp[self.chosen]]

    def readings_at_rows(self, number: int, readings: Floats) -> Ints:
        """Which of a series' readings each row takes; -1 for none."""
        if self.in_step:
            return np.arange(len(readings))
        taken = self._taken(number, readings)[self.chosen]
        return np.where(readings[taken, WORD] == UNCHOSEN, -1, taken)

    def _taken(self, number: int, readings: Floats) -> Ints:
        sampling = self.samplings[number]
        if self.modes[number] == HELD:
            return _last_readings(readings, self.axis, bool(sampling.count))[self.rows.stamp]
        stamp, distance = self.axis.nearest(readings[:, TIME], sampling)
        return self.rows.readings(number, stamp, np.where(readings[:, WORD] == UNCHOSEN, np.inf, distance))

    def _chosen_rows(self, series: Sequence[Series]) -> Ints:
        """Those that get a chosen reading, and those after one of them that get no reading at all."""
        new, wanted = np.zeros((2, len(self.rows.stamp)), bool)
        for i in (i for i, own in enumerate(series) if not own.text):
            taken = self._taken(i, readings := series[i].load())
            arrives = (taken >= 0) & (np.diff(taken, prepend=-1) != 0)
            new |= arrives
            wanted |= arrives & (readings[taken, WORD] != UNCHOSEN)
        return np.flatnonzero(wanted[np.maximum.accumulate(np.where(new, np.arange(len(new)), 0))])


def refuse_size(cells: int, readings: int, remedy: str) -> None:
    if cells > max(MOST_CELLS, CELLS_A_READING * readings):
        raise InputError(f"{readings:,} readings would make a table of {cells:,} cells. {remedy}")


def _mode(series: Series, sampling: Sampling, axis: Axis, options: AxisOptions) -> str:
    if series.text or series.name in (options.held or ()):
        return HELD
    if not axis.even:
        return PLAIN
    on_rows = np.mean(offsets_from(axis.stamps, series.load()[:, TIME]) == 0) > 0.9
    slower, sparse = sampling.pace > SAME_PACE * axis.step, sampling.count < len(axis.stamps)
    if options.held is None and (sparse or not on_rows):
        with_gaps = on_rows and sampling.count >= OFTEN * len(axis.stamps)
        if sampling.on_change or not (sampling.scheduled or with_gaps):
            return HELD
        return SAMPLED if sampling.scheduled and slower else PLAIN
    return SAMPLED if slower and sparse and (sampling.scheduled or not on_rows) else PLAIN


def _last_readings(readings: Floats, axis: Axis, may_lapse: bool) -> Ints:
    """The last reading at or before each stamp.

    It lapses after a silence far longer than any other, unless the tag goes on from about that value, or
    rests at a limit.
    """
    seconds, values = readings[:, TIME], readings[:, VALUE]
    seconds = snapped(seconds, offsets_from(axis.stamps, seconds), axis.step)
    latest = np.searchsorted(seconds, axis.stamps + axis.step * 1e-4, "right") - 1
    if not may_lapse:
        return latest.clip(0)
    if len(waits := np.diff(distinct(seconds))) >= MANY_WAITS:
        long = max(float(np.quantile(waits, 0.95, method="lower")), axis.step)
        ends = [values == end for end in (np.fmin.reduce(values), np.fmax.reduce(values))]
        rests = np.any([at & (np.isin(values, LIMITS) | (at.sum() > RETURNS)) for at in ends], axis=0)
        steps = zero_gaps(np.abs(np.diff(values)))
        goes_on = np.r_[steps <= LEAP * np.quantile(steps, 0.95), False]
        lapses = (np.diff(seconds, append=axis.stamps[-1]) > OUTAGE * long) & ~rests & ~goes_on
        latest[lapses[latest] & (axis.stamps - seconds[latest] > long)] = -1
    return latest
