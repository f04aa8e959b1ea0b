"""How one tag is logged: on a schedule, or when it changes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robpca.durations import DAY, HOUR, MINUTE, WEEK
from robpca.io.columns.matching import Names
from robpca.io.options import ReadOptions
from robpca.io.shapes.series import TIME, VALUE
from robpca.numerics.arrays import Floats

# The steps that people choose for a logger, in seconds.
ROUND_STEPS = np.r_[1, 2, 5, 10, 15, 20, 30, np.array([1, 2, 5, 10, 15, 20, 30]) * float(MINUTE)]
ROUND_STEPS = np.r_[ROUND_STEPS, np.array([1, 2, 3, 4, 6, 8, 12]) * HOUR, DAY, WEEK]
ON_TIME = 0.55  # share of the waits; of random ones a third are within half of the median
LOCKED = 0.6  # length of the mean phase; stamps that are spread over half of each step give 0.64
FEW_WAITS = 8  # so few may be alike by chance, and must be equal
MANY_WAITS = 20  # enough to know what is usual
JUDGED = 5000  # readings: enough to show a phase or a poll, and quick
LONGEST_POLL = 360  # scans, as of an hourly poll among scans every 10 s
LEAST_POLLS, ANSWERED = 8, 0.98  # with fewer, or a lower share that have a reading, a beat may be chance
EXPECTED_REPEATS = 4  # where so many are expected and none is seen, repeats are not logged


@dataclass(frozen=True)
class Sampling:
    count: int  # of stamps
    pace: float  # the usual wait; infinite with one reading
    scheduled: bool  # its waits are mostly alike
    on_change: bool  # its values show that repeats are left out

    @classmethod
    def of(cls, readings: Floats, in_seconds: bool) -> Sampling:
        stamps = distinct(readings[:, TIME])
        waits = np.diff(stamps)
        if not len(waits):
            return cls(len(stamps), np.inf, False, False)
        pace = float(np.quantile(waits, 0.5, method="lower"))
        off, step = np.abs(waits / pace - 1), round_step(pace, in_seconds)
        if len(waits) < FEW_WAITS:
            scheduled = len(waits) > 1 and bool((off < 0.1).all())
        elif not (scheduled := is_steady(waits)) and np.mean(off < 0.5) >= ON_TIME:
            scheduled = abs(step / pace - 1) < 0.2 and phase(stamps, step)[1] >= LOCKED
            pace = step if scheduled else pace
        if not scheduled:  # changes come in bursts, so the median would be too short
            pace = float(np.minimum(waits, np.quantile(waits, 0.95)).mean())
        skips, values = bool(np.mean(off >= 0.5) > 0.02), readings[:, VALUE]
        on_change = _never_repeats(values, np.diff(values), skips) or (
            skips and any(_never_repeats(values, own, skips) for own in _unforced_steps(readings[:JUDGED]))
        )
        return cls(len(stamps), pace, scheduled, on_change)


def is_steady(waits: Floats, share: float = ON_TIME) -> bool:
    """Whether so many are within about a tenth of the usual one, as the lengths of months are."""
    usual = np.quantile(waits, 0.5, method="lower")
    return bool(np.mean(np.abs(waits - usual) <= 0.11 * usual) >= share)


def distinct(ordered: Floats) -> Floats:
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])


def round_step(pace: float, in_seconds: bool) -> float:
    """The nearest that a person would choose."""
    steps = ROUND_STEPS
    if not (in_seconds and steps[0] <= pace <= 2 * steps[-1]):
        unit = DAY if in_seconds and pace > DAY else 1.0
        steps = unit * 10.0 ** np.floor(np.log10(pace / unit)) * np.array([1, 2, 5, 10])
    return float(steps[np.abs(np.log(steps / pace)).argmin()])


def phase(stamps: Floats, step: float) -> tuple[float, float]:
    """Where in the step the stamps fall, from -step/2 to step/2, and how closely, from 0 to 1."""
    mean = np.exp(2j * np.pi * (stamps[:: len(stamps) // JUDGED + 1] % step) / step).mean()
    return float(np.angle(mean) / (2 * np.pi) * step), float(abs(mean))


def _unforced_steps(readings: Floats) -> Iterator[Floats]:
    """The steps that must be changes, for each way in which readings may be forced: after the longest
    wait, and also on the beat of a poll that never fails.
    """
    seconds, steps = readings[:, TIME], np.diff(readings[:, VALUE])
    if not (waits := np.diff(seconds)).any():
        return
    scan, longest = np.quantile(waits[waits > 0], [0.1, 0.99], method="higher")
    timely, beat = waits < 0.95 * longest, seconds % longest == 0
    yield steps[timely & ~(beat[1:] | beat[:-1])]
    scans = np.round((seconds - seconds[0]) / scan).astype(int)
    for every in range(2, min(LONGEST_POLL, scans[-1] // LEAST_POLLS) + 1):
        answers = np.bincount(distinct(scans).astype(int) % every)
        if answers.max() >= ANSWERED * (scans[-1] // every):
            beat = scans % every == answers.argmax()
            yield steps[~(beat[1:] | beat[:-1])]


def _never_repeats(values: Floats, steps: Floats, skips: bool) -> bool:
    """A setting returns to its levels, and a measurement has a least step: its last digit or a dead band."""
    steps = steps[np.isfinite(steps)]
    if len(steps) < 3 or np.mean(steps == 0) > 0.01:
        return False
    if len(np.unique(values[:200])) <= min(0.75 * len(values), FEW_WAITS):
        return True
    if not skips or (steps >= 0).all() or (steps <= 0).all():  # a meter's steps are never small either
        return False
    sizes = np.abs(steps[steps != 0])
    # Of normal steps, this share would be under half of the least one.
    expected = len(sizes) * 0.27 * sizes.min() / np.median(sizes)
    return bool(expected > EXPECTED_REPEATS * (1 + (steps == 0).sum()))


def held_among(names: Sequence[str], options: ReadOptions) -> set[str] | None:
    """The tags that the caller says are logged on change. A model's need not all be in every batch."""
    known = [*options.keep, *names, "none"]
    told = {known[i] for i in Names(known).locate(options.held, "--held")}
    return told & set(names) if told else None
