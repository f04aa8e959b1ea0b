"""Learn a `Profile` from a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.execution.chunks import Chunked
from robpca.execution.sampling import LEAST_SAMPLE_ROWS, stretches
from robpca.execution.timeline import Timeline
from robpca.faults.holds import Holds
from robpca.models.baseline.profile import SHORTEST, Course, Profile, signals_of, steps_of, stretches_of
from robpca.models.kinds import Kinds
from robpca.models.normal.judgement import CLEAR, Judgement
from robpca.models.normal.model import Normal
from robpca.models.tags import Tag
from robpca.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    extremes,
    mean_and_deviation,
    quantiles,
    spread_sample,
    zero_gaps,
)
from robpca.numerics.gaussian import Gaussian
from robpca.numerics.moments import RunningSums

SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_STRETCHES = 20_000, 1_000_000, 12  # bound the time of a profile
FOLDS, FIT_ROWS = 12, 3000  # a fold is about as long as a batch; more rows change no relation
RIDGE = 0.01  # of a column's variance: no relation is trusted to be closer
LOOSE = 100.0  # the same, for an angle or a burst, which no linear relation describes
HELD = 0.25  # the same, for a state, which the process may have yet to follow
EVEN_COUNT = 0.05  # of its mean step: a meter that counts evenly must not be held to its rounding
LEAST_STRETCHES = 4  # of a length, for their extremes to say anything of it
HIGH_BLANK, TIMES_BLANK = 0.9, 3.0  # a quantile; at most times the mean, since one outage is no habit
MOST_RESTS = 40  # for each column and form


@dataclass(frozen=True)
class Stretches:
    """All the rows of a table, or of a long one some long stretches."""

    rows: Ints
    values: Floats
    follows: Bools

    @classmethod
    def of(cls, source: Chunked, timeline: Timeline, width: int) -> Stretches:
        size = int(np.clip(SAMPLE_CELLS // width, LEAST_SAMPLE_ROWS, SAMPLE_ROWS))
        rows = stretches(source.rows, size, 0, SAMPLE_STRETCHES)
        return cls(rows, source.take(rows), timeline.follows(rows))


@dataclass(frozen=True)
class Reference:
    """A baseline's table and its model of normal. The monitor, the gate and its rehearsal share the work."""

    source: Chunked  # with gaps for its sensor faults
    usual: Chunked  # the same for the gate, which keeps those that may be a season that has begun
    timeline: Timeline
    model: Normal
    tags: Sequence[Tag]

    def judged(self, rows: Ints) -> Judgement:
        """Of rows in order."""
        return self._whole if len(rows) == self.source.rows else self._inspect(rows)

    @cached_property
    def sampled(self) -> BaselineRows:
        return BaselineRows.of(self)

    @cached_property
    def _whole(self) -> Judgement:
        return self._inspect(np.arange(self.source.rows))

    def _inspect(self, rows: Ints) -> Judgement:
        return self.model.inspect(self.source.take(rows), self.timeline.follows(rows))


@dataclass(frozen=True)
class BaselineRows:
    """A baseline's sample as signals, with what a profile is learnt from."""

    sample: Stretches
    outlying: Bools  # of its rows
    signals: Floats  # with NaN for bad cells
    completed: Floats  # the same, with no gaps
    residuals: Floats  # of the rows that are not outlying, each by a fit on other stretches
    mean: Floats
    scale: Floats
    holds: Holds  # of all the rows
    timeline: Timeline
    kinds: Kinds

    @classmethod
    def of(cls, reference: Reference) -> BaselineRows:
        source, timeline, model = reference.usual, reference.timeline, reference.model
        sample, kinds = Stretches.of(source, timeline, len(model.scale.spread)), model.kinds
        judged = reference.judged(sample.rows)
        # A cell that is merely doubtful may be a habit, which the gate will see again.
        sound, kept = sample.values.copy(), np.flatnonzero(~judged.row_flags)
        sound.put(judged.bad.at[judged.bad.grade >= CLEAR], np.nan)
        S = signals_of(sound, sample.follows, kinds)
        mean, scale = mean_and_deviation(S[kept])
        scale = np.where(kinds.are("counter"), np.maximum(scale, EVEN_COUNT * np.abs(mean)), scale)
        completed, residual = np.full((2, *S.shape), np.nan)
        completed[kept] = _completed(S[kept], mean, scale, kinds)
        for fold in np.array_split(np.arange(len(kept)), min(FOLDS, len(kept))):
            joint = _fitted(completed, np.delete(kept, fold), scale, kinds)
            residual[kept[fold]] = joint.residuals(S[kept[fold]])
        holds = Holds.read(source, model.scale.spread)
        return cls(sample, judged.row_flags, S, completed, residual, mean, scale, holds, timeline, kinds)

    @cached_property
    def _course(self) -> Course:
        """Of the rows that are not outlying."""
        kept = ~self.outlying
        S, follows = self.signals[kept], (self.sample.follows & np.roll(kept, 1))[kept]
        steps = steps_of(S, follows, self.kinds, self.scale)
        return Course((S - self.mean) / self.scale, self.residuals[kept], steps)

    @cached_property
    def _gaps(self) -> RunningSums:
        return RunningSums(1.0 * np.isnan(self.sample.values))

    def profile(self, left_out: slice = slice(0, 0)) -> Profile:
        """Of all the rows but a part of the sample."""
        rest, holds = np.ones(len(self.outlying), bool), self.holds
        rest[left_out] = False
        if not rest.all():
            first, last = self.sample.rows[left_out][[0, -1]]
            frozen, flicker, line = (
                own.where((own.last < first) | (own.first > last)) for own in holds.forms
            )
            holds = replace(holds, forms=(frozen, flicker, line))
        kept, idle = np.flatnonzero(rest & ~self.outlying), self.signals[rest & self.outlying]
        doublings = max(int(np.log2(len(kept) / (LEAST_STRETCHES * SHORTEST))), 0)
        lengths = (SHORTEST * 2 ** np.arange(doublings + 1)).tolist()
        found = [
            self._course.behaviour(*_stretches_among(rest[~self.outlying], length)) for length in lengths
        ]
        blank = 1 - holds.readings / self.timeline.rows
        shares = (self._gaps.between(*_stretches_among(rest, length)).mean for length in lengths)
        return Profile(
            kinds=self.kinds,
            joint=_fitted(self.completed, kept, self.scale, self.kinds),
            ends=np.array(extremes(self.signals[kept])),
            lengths=np.array(lengths),
            wander=np.array([extremes(np.abs(own.residual))[1] for own in found]),
            steps=np.stack([extremes(own.step) for own in found], axis=1),
            least_spread=np.array([extremes(own.spread)[0] for own in found]),
            roughness=np.array([extremes(own.roughness)[1] for own in found]),
            blank=blank,
            mean_run=holds.readings / np.maximum(holds.runs, 1),
            rests=_rests(holds),
            idle=np.array(extremes(idle)) if len(idle) >= SHORTEST else None,
            pace=self.timeline.pace,
            high_blank=np.minimum([quantiles(own, HIGH_BLANK) for own in shares], TIMES_BLANK * blank),
        )


def _stretches_among(rest: Bools, length: int) -> tuple[Ints, Ints]:
    """The starts and stops, each (m, 1), of the stretches that hold no other rows than the `rest`."""
    start, stop = stretches_of(len(rest), min(length, len(rest)))
    others = np.r_[0, np.cumsum(~rest)]
    clear = (others[start] == others[stop])[:, 0]
    return start[clear], stop[clear]


def _fitted(X: Floats, rows: Ints, scale: Floats, kinds: Kinds) -> Gaussian:
    """To enough of these rows."""
    extra = RIDGE + LOOSE * kinds.are("angle", "burst", "sampled") + HELD * kinds.are("state")
    return Gaussian.of(X[rows[spread_sample(len(rows), FIT_ROWS, 0)]], scale, extra)


def _completed(S: Floats, mean: Floats, scale: Floats, kinds: Kinds) -> Floats:
    """With its gaps filled from the rest of their rows, in two rounds."""
    filled = np.where(np.isnan(S), zero_gaps(mean), S)
    for _ in range(2 * bool(np.isnan(S).any())):
        filled = _fitted(filled, np.arange(len(S)), scale, kinds).expected(S)
    return filled


def _rests(holds: Holds) -> Floats:
    rests = np.vstack(
        [
            np.column_stack([0 * runs.count + form, runs.column, runs.count, runs.value])
            for form, runs in enumerate(holds.forms)
        ]
    )
    rests = rests[np.lexsort((-rests[:, 2], rests[:, 1], rests[:, 0]))]
    group = rests[:, 0] * len(holds.readings) + rests[:, 1]
    return rests[np.arange(len(rests)) - np.searchsorted(group, group) < MOST_RESTS]


def moved_to(first: Profile, own: Profile) -> Profile:
    """A short period shows where the plant now is, and the first one how it behaves."""
    shift = np.where(own.blank < 1, own.joint.mean - first.joint.mean, 0)
    low, high = np.stack([first.ends + shift, own.ends], axis=1)
    return replace(
        first,
        joint=replace(first.joint, mean=first.joint.mean + shift),
        ends=np.array([np.fmin(*low), np.fmax(*high)]),
        blank=np.maximum(first.blank, own.blank),
        mean_run=np.maximum(first.mean_run, own.mean_run),
        rests=np.vstack([first.rests, own.rests]),
        steps=np.where(own.mean_run > 2 * first.mean_run, first.steps * [[[0]], [[1]]], first.steps),
        least_spread=first.least_spread * (own.mean_run <= 2 * first.mean_run),
    )
