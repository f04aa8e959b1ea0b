"""Whether the level or the spread of each series changed by more than it wanders, and from which row.

The first period is the reference. Its stretches show how far a series goes with nothing changed, which for a
plant is far more than the standard error of independent rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from robpca.diagnosis.changes.random_walk import JUMP, RandomWalk
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, mean_and_deviation, varies, zero_gaps
from robpca.numerics.gaussian import FARTHEST
from robpca.numerics.moments import Moments, RunningSums

CHANCE = 0.005  # that one test lists any column of two tables of independent rows
PARTS, WINDOWS = 7, 48  # a stretch is at most one part of a period; so many overlap along it
SPREAD_PARTS = 4  # a deviation needs longer stretches than a mean
WANDERS, PERSISTENT = 3.5, 3.0  # deviations of the stretches' means; so many more if they are all the spread
LEAST_SHIFT = 0.5  # deviations: a smaller one is not worth a line, however sure
LEAST_RATIO, SLOW_RATIO = 1.5, 1.3  # past the widest or the calmest stretch; so much more if it is all slow
SETTLED = 2.0  # times the steps between the later stretches' means, for a shift to be a new level
ALONE = 3.0  # times as far out as the other rows, for a level that came and went
AS_EVER = 2.0  # deviations within which rows that have not changed keep, on average
SHORTEST, FEWEST_ROWS = 0.1, 10  # of the second period, that a change must have lasted
BRIEF = 0.5  # by this share the limits are wider for a change that has lasted no time
LATER = 20.0  # twice the log-likelihood that a later onset must gain
RAMP_GAIN = 0.25  # share of what the best step leaves unexplained, that a ramp must explain too
MOST_ONSETS = 2000  # that are tried: finer than a sample of a long period can tell
FINEST = 1e-3  # of a series' scale: the least deviation, so that a constant has one


@dataclass(frozen=True)
class Level:
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Floats) -> Level:
        mean, deviation = mean_and_deviation(values[:, None])
        return cls(float(mean[0]), float(deviation[0] * varies(*extremes(values))))

    def ratio_to(self, earlier: Level) -> float:
        return self.deviation / earlier.deviation if earlier.deviation else np.inf if self.deviation else 1.0


@dataclass(frozen=True)
class Evidence:
    """Of one sort of change in each series."""

    start: Ints  # the row of the second period from which it holds
    stop: Ints  # the row after its last
    strength: Floats  # its size over the most that wander explains: above 1 if it stands
    shift: Floats  # in those rows, in the series' units
    ratio: Floats  # of the deviations
    gradual: Bools

    def of(self, series: int) -> Evidence:
        return Evidence(*(values[series] for values in vars(self).values()))

    def where(self, chosen: Bools, otherwise: Evidence) -> Evidence:
        pairs = zip(vars(self).values(), vars(otherwise).values(), strict=True)
        return Evidence(*(np.where(chosen, *pair) for pair in pairs))

    @property
    def rows(self) -> slice:
        """Of one series."""
        return slice(int(self.start), int(self.stop))


class Contrast:
    """Series in two periods, in deviations from the first one's mean."""

    def __init__(
        self, before: Floats, after: Floats, in_order: bool, tests: int, adjoining: bool = False
    ) -> None:
        """The periods are `adjoining` if the second is known to begin where the first ends."""
        self.centre, self.scale = mean_and_deviation(before)
        self.still = ~varies(*extremes(before))
        self.scale[self.still] = mean_and_deviation(np.vstack([before, after])[:, self.still])[1]
        with np.errstate(over="ignore"):
            self.before, self.after = (
                RunningSums(np.clip((X - self.centre) / self.scale, -FARTHEST, FARTHEST))
                for X in (before, after)
            )
        self.usual, self.in_order, self.chance = self.before.since(0), in_order, CHANCE / (2 * tests)
        self.deviation, rows = _deviation(self.usual), len(after)
        self.shortest = min(max(int(SHORTEST * rows), FEWEST_ROWS), rows)
        last, self.end, self.adjoining = rows - self.shortest, np.full(len(self.scale), rows), adjoining
        self.starts = np.arange(0, last + 1, last // MOST_ONSETS + 1)[:, None]
        self.tails, self.walk = self.after.since(self.starts), RandomWalk.of(self.before, in_order)

    def level(self, allowance: Floats | float = 0.0) -> Evidence:
        """`allowance` is a shift, in the series' units, that is no surprise."""
        start, gradual = self._level_onset()
        lasting = self._shift(start, self.end, gradual, allowance)
        start, stop, stands_alone = self._excursion()
        passing = self._shift(start, stop, np.zeros_like(gradual), allowance)
        return passing.where(stands_alone & (passing.strength > 1), lasting)

    def _shift(self, start: Ints, stop: Ints, gradual: Bools, allowance: Floats | float) -> Evidence:
        now, usual = self.after.between(start, stop), self.usual
        slow = self._slow(np.minimum(stop - start, self.before.rows // PARTS))
        # What the series did earlier in the second period is wander too.
        head = _windows(self.after, stop - start, start).mean
        reached = zero_gaps(extremes(np.abs(head))[1]) * (start > stop - start) * ~gradual
        counts = np.maximum([usual.count, now.count], 1)
        error = np.sqrt(
            self.deviation**2 / counts[0] + np.fmax(self.deviation, _deviation(now)) ** 2 / counts[1]
        )
        by_chance = -special.stdtrit(np.maximum(counts.sum(axis=0) - 2, 1), self.chance) * error
        wander = slow * (WANDERS + PERSISTENT * self._persistence())
        limit = np.maximum.reduce([by_chance, wander, SETTLED * reached, LEAST_SHIFT * self.deviation])
        limit *= self._caution(stop - start)
        strength = np.abs(now.mean) * self.scale / (limit * self.scale + allowance)
        settled = np.abs(now.mean) > SETTLED * self._unrest(start, stop)
        walked = np.abs(now.mean) <= self.walk.reach(start, stop)
        jumped = self._jump(start) * np.sign(now.mean) > JUMP * self.walk.steps[0]
        return self._evidence(start, stop, strength * settled * (jumped | ~walked), gradual)

    def spread(self, allowance: Floats | float = 1.0) -> Evidence:
        """`allowance` is a ratio that is no surprise."""
        start = self._spread_onset()
        now, usual = self.after.since(start), self.usual
        length = np.minimum(self.after.rows - start, self.before.rows // SPREAD_PARTS)
        per_reading = self.before.rows // np.maximum(usual.count, 1).astype(int)
        stretches = _deviation(_windows(self.before, np.maximum(length, FEWEST_ROWS * per_reading)))
        calmest, widest = extremes(np.vstack([stretches, self.deviation]))
        margin = LEAST_RATIO + SLOW_RATIO * self._slow(np.array(self.before.rows // PARTS))
        margin *= self._caution(self.end - start)
        freedom = np.maximum([now.count, usual.count], 2) - 1
        least, most = self.deviation * np.sqrt(special.fdtri(*freedom, [[self.chance], [1 - self.chance]]))
        wider = _deviation(now) / np.maximum(widest * margin, most) / allowance
        wider *= _deviation(now) > self.walk.widest(self.end - start)
        calmer = np.minimum(calmest / margin, least) / _deviation(now)
        # A ratio has no bound as a column comes to rest, so a calmer one counts by its logarithm.
        strength = np.maximum(wider, 1 + np.log(calmer))
        return self._evidence(start, self.end, strength, np.zeros(len(start), bool))

    def swings(self, level: Evidence) -> Bools:
        """Whether the movement about the new level is more than the shift to it."""
        return np.abs(level.shift) < _deviation(self.after.between(level.start, level.stop)) * self.scale

    def strayed_before(self, level: Evidence) -> Bools:
        """Whether the series had long been restless when the new level began."""
        restless = _deviation(self.after.between(0, level.start)) > 2 * AS_EVER
        return restless & (level.start >= self.shortest) & ~level.gradual

    def _evidence(self, start: Ints, stop: Ints, strength: Floats, gradual: Bools) -> Evidence:
        now = self.after.between(start, stop)
        ratio = (deviation := _deviation(now)) * (deviation > FINEST) / self.deviation
        ratio[self.still] = np.where(ratio[self.still] > 0, np.inf, 1.0)
        return Evidence(start, stop, zero_gaps(strength), now.mean * self.scale, ratio, gradual)

    def _caution(self, length: Ints) -> Floats:
        """The shorter a stretch, the more of them there were to choose from."""
        return 1 + BRIEF * (1 - length / self.after.rows) ** 2

    def _slow(self, length: Ints) -> Floats:
        """The deviation of the means of stretches so long, beyond what independent rows would give."""
        stretches = _windows(self.before, length * np.ones(len(self.scale), int))
        excess = stretches.count * zero_gaps(stretches.mean) ** 2 - (stretches.count > 0)
        variance = excess.sum(axis=0) / np.maximum(stretches.count.sum(axis=0), 1)
        return np.sqrt(np.maximum(variance, 0)) * self.in_order

    def _persistence(self) -> Floats:
        """Near 1 for a series that walks, and so goes further between two periods than within one."""
        long, short = (self._slow(np.array(self.before.rows // parts)) for parts in (3, 4 * PARTS))
        return np.minimum(long / np.maximum(short, FINEST), 1)

    def _unrest(self, start: Ints, stop: Ints) -> Floats:
        """How far the mean moves from one stretch to the next, after the onset. A ramp has little."""
        edges = start + np.arange(PARTS + 1)[:, None] * (stop - start) // PARTS
        steps = np.diff(self.after.between(edges[:-1], edges[1:]).mean, axis=0)
        return np.sqrt(np.mean(zero_gaps(steps) ** 2, axis=0) / 2) * self.in_order

    def _jump(self, start: Ints) -> Floats:
        """From the short stretch before the onset to the one after it. NaN where the first is not known."""
        length = self.walk.length
        earlier = self.after.between(np.maximum(start - length, 0), start).mean
        if self.adjoining:
            earlier = np.where(start > 0, earlier, self.before.since(self.before.rows - length).mean)
        return self.after.between(start, np.minimum(start + length, self.end)).mean - earlier

    def _excursion(self) -> tuple[Ints, Ints, Bools]:
        """The rows around the furthest stretch that are over half as far, and whether the rest stays put."""
        after, windows = self.after, _windows(self.after, np.minimum(self.shortest, self.end))
        furthest = zero_gaps(np.abs(windows.mean)).argmax(axis=0), np.arange(len(self.scale))
        height, middle = zero_gaps(windows.mean[furthest]), windows.start[furthest] + self.shortest // 2
        gain = np.sign(height) * (after.total - after.count * height / 2)
        early = np.arange(len(gain))[:, None] <= middle
        start = np.where(early, gain, np.inf).argmin(axis=0)
        stop = np.where(early, -np.inf, gain).argmax(axis=0)
        inside, whole = after.between(start, stop), after.since(0)
        squares = [zero_gaps(own.count * (own.variance(ddof=0) + own.mean**2)) for own in (whole, inside)]
        usual = np.minimum(np.abs(inside.mean) / ALONE, AS_EVER)
        alone = squares[0] - squares[1] < usual**2 * (whole.count - inside.count)
        back = np.abs(after.since(stop).mean) < usual
        long_enough = np.minimum(stop - start, 2 * (self.end - stop)) >= self.shortest
        return start, stop, alone & back & long_enough & self.in_order

    def _level_onset(self) -> tuple[Ints, Bools]:
        """The start of the step or the ramp that explains most."""
        tails, starts = self.tails, self.starts
        step = zero_gaps(tails.count * tails.mean**2)
        # A ramp is the sum of the steps that start at each later row.
        count, total = (running[-1] - running[1:] for running in (self.after.count, self.after.total))
        height, width = _from_the_end(total), _from_the_end(2 * _from_the_end(count) - count)
        ramp = height[starts[:, 0]] ** 2 / np.maximum(width[starts[:, 0]], 1)
        left = np.maximum(self.after.squares[-1] - step.max(axis=0), 0)
        noise = np.maximum(left / np.maximum(tails.count[0], 1), FINEST**2)
        gradual = ramp.max(axis=0) - step.max(axis=0) > np.maximum(LATER * noise, RAMP_GAIN * left)
        return self._best(np.where(gradual, ramp, step) / noise), gradual & self.in_order

    def _spread_onset(self) -> Ints:
        ratio = (_deviation(self.tails) / self.deviation) ** 2
        return self._best(zero_gaps(self.tails.count * (ratio - 1 - np.log(ratio))))

    def _best(self, gain: Floats) -> Ints:
        return self.starts[gain.argmax(axis=0), 0] * (gain.max(axis=0) - gain[0] > LATER) * self.in_order


def _deviation(moments: Moments) -> Floats:
    return np.maximum(np.sqrt(moments.variance(ddof=1)), FINEST)


def _windows(sums: RunningSums, length: Ints, stop: Ints | None = None) -> Moments:
    """(WINDOWS, series), spread over the rows before `stop`."""
    rows = sums.rows if stop is None else stop
    length = np.minimum(np.maximum(length, 1), rows)
    starts = np.arange(WINDOWS)[:, None] * (rows - length) // (WINDOWS - 1)
    return sums.between(starts, starts + length)


def _from_the_end(terms: Floats) -> Floats:
    return np.cumsum(terms[::-1], axis=0)[::-1]
