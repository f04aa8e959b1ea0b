"""Learn a `Baseline` from normal running: set its faults aside, fit, and set limits on held-out blocks."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral

import numpy as np

from robpca.errors import InputError
from robpca.execution.runtime import one_blas_thread
from robpca.execution.sampling import LEAST_SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_ROWS
from robpca.faults.instruments import numbered_instruments
from robpca.job import Job
from robpca.models.baseline.loading_limits import LoadingLimits
from robpca.models.baseline.model import Baseline, lagged, t2_and_q
from robpca.models.baseline.signals import COUNTER_ROWS
from robpca.monitoring.envelope_fit import MOSTLY, EnvelopeFit
from robpca.monitoring.limits import LONG_ROWS, Limits, check_baseline, distance_limit, held_out_limit
from robpca.monitoring.profile_fit import Reference, moved_to
from robpca.numerics.arrays import Bools, Floats, Ints, spread_sample
from robpca.numerics.components import Components, principal_components
from robpca.numerics.scatter import Scatter
from robpca.pipeline import Results

FOLDS = 5  # each costs a fit, and with fewer the fits are much worse than the final one
STRETCHES = 10  # a long baseline is sampled in this many runs of rows
HELD_ROWS = 5  # a column of few levels that rests this long on average is a set point or a flag
EVENT_REACH, EVENT_SHARE = 10, 0.6  # rows on each side; the share of them that puts a row inside an event
HABIT = 0.2  # share of a column's cells: flagged so often all through, they are how it behaves
LASTING = 0.98  # of the baseline: an event that ends later is still going on
MOST_LAGS = 50  # the joined row is so many times as wide
LEAST_WINDOW = 10  # fewer rows have no three components to speak of


def check_options(
    alpha: float = 0.01, lags: int = 0, smoothing: float = 1.0, window: int | None = None
) -> None:
    if not 0 < alpha < 0.5:
        raise InputError(f"alpha is {alpha}. Give a share between 0 and 0.5, such as 0.01.")
    if not (isinstance(lags, Integral) and 0 <= lags <= MOST_LAGS):
        raise InputError(f"lags is {lags}. Give a whole number from 0 to {MOST_LAGS}.")
    if not 0 < smoothing <= 1:
        raise InputError(f"smoothing is {smoothing}. Give the newest row's weight, above 0 and at most 1.")
    if window is not None and not (isinstance(window, Integral) and window >= LEAST_WINDOW):
        raise InputError(f"window is {window}. Give a whole number of rows from {LEAST_WINDOW}.")


def reference_of(job: Job, results: Results) -> Reference:
    """The baseline's own faults are left out, lest they be learnt as usual."""
    faults, last = results.faults, job.source.rows - 1
    # A season bends a relation as a drift or a gain does. If it lasts to the end, the next batch is in it.
    past = tuple(e for e in faults.events if not (e.code in ("drift", "gain") and e.last >= LASTING * last))
    sound, usual = (job.without(own).source for own in (faults, replace(faults, events=past)))
    return Reference(sound, usual, job.timeline, results.model, job.tags)


@one_blas_thread()
def learn_baseline(
    reference: Reference,
    components: Components,
    *,
    alpha: float = 0.01,
    lags: int = 0,
    smoothing: float = 1.0,
    window: int | None = None,
    first: Baseline | None = None,
) -> Baseline:
    """`components` give T² and Q.

    A period that is added to a model takes the kinds of its `first`, and borrows from its variation.
    """
    model = reference.model
    check_options(alpha, lags, smoothing, window)
    p = len(components.mean)
    if components.rows - 1 <= len(components) < p:
        raise InputError(
            f"{len(components)} components of {components.rows:.0f} rows leave no residual to monitor. "
            "Give more rows, or fewer components."
        )
    memory = first.memory if first else lags + COUNTER_ROWS * bool(model.kinds.direction.any())
    sound, repaired = _usable_rows(reference, memory)
    X = repaired[:, :p]
    check_baseline(X, lags, smoothing, alone=first is None)
    profile = reference.sampled.profile()
    stepped = model.kinds.are("state", "burst") & (profile.mean_run >= HELD_ROWS)
    fit = EnvelopeFit.of(sound, repaired, lags, model, stepped, first)

    # Neighbouring rows are not independent, so the blocks that are left out are contiguous.
    blocks = np.array_split(np.arange(len(sound)), FOLDS)
    t2, q = np.hstack([_held_out_t2_and_q(sound[:, :p], X, block, components) for block in blocks])
    envelope = fit.envelope()
    distance, residual = fit.held_out(blocks, envelope)
    if first and len(X) < LONG_ROWS:
        limits = Limits.of_borrower(distance, residual, alpha, smoothing)
        profile = moved_to(first.profile, profile)
    else:
        limits = Limits.of(distance, residual, X, alpha, smoothing, envelope.mixture is not None)
    return Baseline(
        lags=lags,
        smoothing=smoothing,
        alpha=alpha,
        envelope=envelope,
        usual=float(distance.mean()),
        limit=limits.row,
        t2_limit=distance_limit(t2, len(components), alpha),
        q_limit=held_out_limit(q, alpha),
        held_out_alarms=limits.alarms(distance, residual, smoothing),
        behaviour=profile,
        loadings=LoadingLimits.of(sound[:, :p], window, model.kinds.smooth),
        valid_range=model.kinds.limits,
        sensor_limits=limits.sensors,
        instrument=numbered_instruments(reference.tags, X),
    )


def _held_out_t2_and_q(
    sound: Floats, X: Floats, block: Ints, components: Components
) -> tuple[Floats, Floats]:
    """Of the `block`, by the components of all the other rows."""
    scaled = bool((components.scale != 1).any())
    own = principal_components(Scatter.of(np.delete(X, block, axis=0)), scaled).top(len(components))
    return t2_and_q(own, sound[block])


def _usable_rows(reference: Reference, lags: int) -> tuple[Floats, Floats]:
    """Lagged rows with no outlying row in them: with NaN for bad cells, and repaired."""
    source, model = reference.source, reference.model
    size = min(SAMPLE_ROWS, max(SAMPLE_CELLS // len(model.scale.centre), LEAST_SAMPLE_ROWS))
    length = source.rows if source.rows <= size else size // STRETCHES
    starts = [0] if source.rows <= size else length * spread_sample(source.rows // length, STRETCHES, 0)
    lags, sound, repaired = min(lags, length), [], []
    for start in starts:
        judged = reference.judged(np.arange(start, start + length))
        bad = judged.cell_flags & ~_habitual(judged.cell_flags)
        # A row with one bad cell is often part of an event that has moved its other cells a little too.
        spotless = judged.kept & ~bad.any(axis=1)
        usable = spotless if spotless.mean() >= MOSTLY else judged.kept
        usable = usable & ~_amid(~usable)
        whole = lagged(usable[:, None], lags).all(axis=1)
        sound.append(lagged(np.where(bad, np.nan, judged.values), lags)[whole])
        repaired.append(lagged(np.where(bad | ~judged.observed, judged.repaired, judged.values), lags)[whole])
    return np.vstack(sound), np.vstack(repaired)


def _amid(aside: Bools) -> Bools:
    """The rows among those that are set aside. A few that slip through would set the limits."""
    span = 2 * EVENT_REACH + 1
    return np.convolve(aside, np.ones(span))[EVENT_REACH:-EVENT_REACH] > EVENT_SHARE * span


def _habitual(flags: Bools) -> Bools:
    """Columns that are often flagged all through, as one that dithers between two levels may be.

    They will go on like that, so to set those cells aside would make an alarm of every such reading.
    """
    stretches = np.array_split(flags, min(STRETCHES, len(flags)))
    return np.median([stretch.mean(axis=0) for stretch in stretches], axis=0) > HABIT
