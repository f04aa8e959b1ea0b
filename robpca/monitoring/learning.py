"""Learn a `Watch` from a baseline: set its own faults aside, fit, and set limits on blocks left out."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from robpca.errors import InputError
from robpca.execution.chunks import SAMPLE_CELLS, SAMPLE_ROWS
from robpca.faults.holds import Holds
from robpca.models.loading_limits import LoadingLimits
from robpca.models.normal import Normal
from robpca.models.watch import Habits, Watch, distances, lagged, smoothed, t2_and_q
from robpca.monitoring.limits import alarm_limit, check_baseline, held_out_limit
from robpca.numerics.arrays import Bools, Floats, Ints, mean_and_deviation, row_sums, spread_sample
from robpca.numerics.components import Components, principal_components
from robpca.numerics.gaussian import Gaussian
from robpca.numerics.scatter import Scatter
from robpca.pipeline import Job, Results

FOLDS = 5
STRETCHES = 10  # a long baseline is sampled, and each column's wander measured, in this many runs of rows
STEP_VARIANCE = 0.25  # added to a set point or a flag, whose every change would otherwise be an alarm
HELD_ROWS = 5  # a column of few levels that rests this long on average is a set point or a flag
MOSTLY = 0.6  # where this share of the rows is flawless, the others are not needed
HABIT = 0.2  # share of flagged cells
MOST_LAGS, LEAST_WINDOW = 50, 10


def check_options(alpha: float, lags: int, smoothing: float, window: int | None) -> None:
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha is {alpha}. Give a share between 0 and 0.5, such as 0.01.")
    if not (isinstance(lags, Integral) and 0 <= lags <= MOST_LAGS):
        raise InputError(f"lags is {lags}. Give a whole number from 0 to {MOST_LAGS}.")
    if not 0 < smoothing <= 1:
        raise InputError(f"smoothing is {smoothing}. Give the newest row's weight, above 0 and at most 1.")
    if window is not None and not (isinstance(window, Integral) and window >= LEAST_WINDOW):
        raise InputError(f"window is {window}. Give a whole number of rows from {LEAST_WINDOW}.")


@dataclass(frozen=True)
class _Training:
    """The baseline's usable rows, each followed by its lags."""

    sound: Floats  # NaN for gaps and bad cells
    repaired: Floats
    trusted: Bools  # the rows to fit on
    scale: Floats  # of each column
    extra: Floats  # variance to add to each scaled column

    @classmethod
    def of(cls, sound: Floats, repaired: Floats, model: Normal, stepped: Bools) -> _Training:
        p = len(stepped)
        complete = row_sums(np.isnan(sound)) == 0
        trusted = complete if complete.mean() >= MOSTLY else np.ones(len(sound), bool)
        scale = mean_and_deviation(repaired[:, :p])[1]
        # A repaired cell lacks its noise, which would make the rest look tighter than it is.
        noise = model.unexplained * (model.scale.spread / scale) ** 2
        lost = np.isnan(sound[trusted, :p]).mean(axis=0) * noise
        return cls(sound, repaired, trusted, scale, STEP_VARIANCE * stepped + lost)

    def fit(self, rows: Bools) -> tuple[Gaussian, Gaussian | None]:
        """The distribution of a row with its lags, and of the lags alone."""
        p, trusted = len(self.scale), rows & self.trusted
        X = self.repaired[trusted if trusted.sum() >= rows.sum() / 3 else rows]
        scale, extra = np.resize(self.scale, X.shape[1]), np.resize(self.extra, X.shape[1])
        past = Gaussian.of(X[:, p:], scale[p:], extra[p:]) if X.shape[1] > p else None
        return Gaussian.of(X, scale, extra), past

    def held_out(self, block: Ints, components: Components) -> tuple[Floats, ...]:
        """The distance, misses, T² and Q of these rows, by a fit on all the others."""
        p, others = len(self.scale), np.ones(len(self.sound), bool)
        others[block] = False
        scaled = bool((components.scale != 1).any())
        own = principal_components(Scatter.of(self.repaired[others, :p]), scaled).top(len(components))
        return *distances(*self.fit(others), self.sound[block]), *t2_and_q(own, self.sound[block, :p])


def learn_watch(
    job: Job,
    results: Results,
    components: Components,
    *,
    alpha: float = 0.01,
    lags: int = 0,
    smoothing: float = 1.0,
    window: int | None = None,
) -> Watch:
    """The baseline's own faults are left out, lest they be learnt as usual. `components` give T² and Q."""
    job, model = job.without(results.faults), results.model
    check_options(alpha, lags, smoothing, window)
    p = len(components.mean)
    if components.rows - 1 <= len(components) < p:
        raise InputError(
            f"{len(components)} components of {components.rows:.0f} rows leave no residual to monitor. "
            "Give more rows, or fewer components."
        )
    sound, repaired = _usable_rows(job, model, lags)
    check_baseline(repaired[:, :p], lags, smoothing)
    holds = Holds.read(job.source, model.scale.spread)
    blank, mean_run, longest = (
        1 - holds.readings / job.source.rows,
        holds.readings / np.maximum(holds.runs, 1),
        holds.longest(),
    )
    stepped = model.kinds.are("state", "burst") & (mean_run >= HELD_ROWS)
    training = _Training.of(sound, repaired, model, stepped)

    # Neighbouring rows are not independent, so the blocks that are left out are contiguous.
    folds = [training.held_out(block, components) for block in np.array_split(np.arange(len(sound)), FOLDS)]
    distance, miss, t2, q = map(np.concatenate, zip(*folds, strict=True))
    usual = float(distance.mean())
    statistic = smoothed(distance, smoothing, usual)
    limit = alarm_limit(statistic, repaired[:, :p], alpha, smoothing)

    stretches = np.array_split(miss, STRETCHES)
    wander = np.abs([stretch.mean(axis=0) for stretch in stretches]).max(axis=0)
    joint, past = training.fit(np.ones(len(sound), bool))
    return Watch(
        lags=lags,
        smoothing=smoothing,
        alpha=alpha,
        joint=joint,
        past=past,
        usual=usual,
        limit=limit,
        t2_limit=held_out_limit(t2, alpha),
        q_limit=held_out_limit(q, alpha),
        held_out_alarms=statistic > limit,
        habits=Habits(blank, mean_run, longest[0], wander, len(stretches[0]), stepped, longest[1:]),
        loadings=LoadingLimits.of(sound[:, :p], window),
        valid_range=model.kinds.limits,
    )


def _usable_rows(job: Job, model: Normal, lags: int) -> tuple[Floats, Floats]:
    """Lagged rows with no outlying row in them: with NaN for bad cells, and repaired."""
    source = job.source
    size = min(SAMPLE_ROWS, max(SAMPLE_CELLS // len(model.scale.centre), 500))
    length = source.rows if source.rows <= size else size // STRETCHES
    starts = [0] if source.rows <= size else length * spread_sample(source.rows // length, STRETCHES, 0)
    lags, sound, repaired = min(lags, length), [], []
    for start in starts:
        rows = np.arange(start, start + length)
        seen = model.inspect(source.take(rows), job.timeline.follows(rows))
        bad = seen.cell_flags & ~_habitual(seen.cell_flags)
        # A row with one bad cell is often part of an event that has moved its other cells a little too.
        spotless = seen.kept & ~bad.any(axis=1)
        usable = spotless if spotless.mean() >= MOSTLY else seen.kept
        whole = lagged(usable[:, None], lags).all(axis=1)
        sound.append(lagged(np.where(bad, np.nan, seen.values), lags)[whole])
        repaired.append(lagged(np.where(bad | ~seen.seen, seen.repaired, seen.values), lags)[whole])
    return np.vstack(sound), np.vstack(repaired)


def _habitual(flags: Bools) -> Bools:
    """Columns that are often flagged all through, as one that dithers between two levels may be.

    They will go on like that, so to set those cells aside would make an alarm of every such reading.
    """
    stretches = np.array_split(flags, min(STRETCHES, len(flags)))
    return np.median([stretch.mean(axis=0) for stretch in stretches], axis=0) > HABIT
