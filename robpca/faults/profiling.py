"""Learn a `Profile` from a baseline."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.chunks import Chunked, stretches
from robpca.execution.timeline import Timeline
from robpca.faults.holds import Holds
from robpca.models.judgement import CLEAR
from robpca.models.kinds import Kinds
from robpca.models.normal import Normal
from robpca.models.profile import SHORTEST, Course, Profile, misses, signals_of, steps_of
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, mean_and_deviation, spread_sample, zero_gaps
from robpca.numerics.gaussian import Gaussian

SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_STRETCHES = 20_000, 1_000_000, 12
FOLDS, FIT_ROWS = 12, 3000
RIDGE = 0.01  # of a column's variance: no relation is trusted to be closer
LOOSE = 100.0  # the same, for an angle or a burst, which no linear relation describes
HELD = 0.25  # the same, for a state, which the process may have yet to follow
MOST_RESTS = 40  # for each column and form


@dataclass(frozen=True)
class Stretches:
    """All the rows of a table, or of a long one some long stretches."""

    rows: Ints
    values: Floats
    follows: Bools

    @classmethod
    def of(cls, source: Chunked, timeline: Timeline, width: int) -> Stretches:
        size = int(np.clip(SAMPLE_CELLS // width, 500, SAMPLE_ROWS))
        rows = stretches(source.rows, size, 0, SAMPLE_STRETCHES)
        return cls(rows, source.take(rows), timeline.follows(rows))


@dataclass(frozen=True)
class Baseline:
    sample: Stretches  # with NaN for bad cells
    outlying: Bools  # of its rows
    holds: Holds  # of all the rows
    timeline: Timeline
    kinds: Kinds

    @classmethod
    def of(cls, source: Chunked, timeline: Timeline, model: Normal) -> Baseline:
        sample = Stretches.of(source, timeline, len(model.scale.spread))
        judged = model.inspect(sample.values, sample.follows)
        # A cell that is merely doubtful may be a habit, which the gate will see again.
        sound = sample.values.copy()
        sound.put(judged.bad.at[judged.bad.grade >= CLEAR], np.nan)
        holds = Holds.read(source, model.scale.spread)
        return cls(replace(sample, values=sound), judged.row_flags, holds, timeline, model.kinds)

    def without(self, part: slice) -> Baseline:
        """Without this part of the sample."""
        (first, *_, last), rest = self.sample.rows[part], np.delete(np.arange(len(self.outlying)), part)
        rows = self.sample.rows[rest]
        frozen, flicker, line = (
            runs.where((runs.last < first) | (runs.first > last)) for runs in self.holds.forms
        )
        sample = Stretches(rows, self.sample.values[rest], self.timeline.follows(rows))
        return replace(
            self,
            sample=sample,
            outlying=self.outlying[rest],
            holds=replace(self.holds, forms=(frozen, flicker, line)),
        )


def learn_profile(baseline: Baseline) -> Profile:
    sample, outlying, holds, kinds = baseline.sample, baseline.outlying, baseline.holds, baseline.kinds
    every = signals_of(sample.values, sample.follows, kinds)
    S, follows = every[~outlying], (sample.follows & ~np.roll(outlying, 1))[~outlying]
    mean, scale = mean_and_deviation(S)
    # A meter that counts evenly must not be held to its rounding.
    scale = np.where(kinds.are("counter"), np.maximum(scale, 0.05 * np.abs(mean)), scale)
    extra = RIDGE + LOOSE * kinds.are("angle", "burst", "sampled") + HELD * kinds.are("state")
    complete = _completed(S, mean, scale, extra)

    def fit(rows: Floats) -> Gaussian:
        return Gaussian.of(rows[spread_sample(len(rows), FIT_ROWS, 0)], scale, extra)

    folds = np.array_split(np.arange(len(S)), min(FOLDS, len(S)))
    miss = np.vstack([misses(fit(np.delete(complete, fold, axis=0)), S[fold]) for fold in folds])
    lengths = SHORTEST * 2 ** np.arange(max(int(np.log2(len(S) / (4 * SHORTEST))), 0) + 1)
    course = Course((S - mean) / scale, miss, steps_of(S, follows, kinds, scale))
    found = [course.behaviour(min(length, len(S))) for length in lengths.tolist()]
    return Profile(
        kinds=kinds,
        joint=fit(complete),
        ends=np.array(extremes(S)),
        lengths=lengths,
        wander=np.array([extremes(np.abs(own.miss))[1] for own in found]),
        steps=np.stack([extremes(own.step) for own in found], axis=1),
        least_spread=np.array([extremes(own.spread)[0] for own in found]),
        roughness=np.array([extremes(np.where(own.spread > 0.1, own.roughness, np.nan))[1] for own in found]),
        blank=1 - holds.readings / baseline.timeline.rows,
        mean_run=holds.readings / np.maximum(holds.runs, 1),
        rests=_rests(holds),
        idle=np.array(extremes(every[outlying])) if outlying.sum() >= SHORTEST else None,
        pace=baseline.timeline.pace,
    )


def _completed(S: Floats, mean: Floats, scale: Floats, extra: Floats) -> Floats:
    """With its gaps filled from the rest of their rows, in two rounds."""
    filled = np.where(np.isnan(S), zero_gaps(mean), S)
    for _ in range(2 * bool(np.isnan(S).any())):
        filled = Gaussian.of(filled[spread_sample(len(S), FIT_ROWS, 0)], scale, extra).expected(S)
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
