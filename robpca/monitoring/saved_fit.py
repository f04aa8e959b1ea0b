"""From the pipeline's results to the model that `robpca fit` saves."""

from __future__ import annotations

import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from robpca import pipeline
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.subject import Subject
from robpca.diagnosis.tags import read_tags
from robpca.errors import InputError
from robpca.execution.chunks import Chunked
from robpca.execution.sampling import Sample
from robpca.execution.timeline import Timeline
from robpca.faults.instruments import instruments_of
from robpca.io.table import Table
from robpca.job import Job
from robpca.models.fitted_pca import FittedPCA
from robpca.models.saved.model import Saved, all_columns, baseline_of, constants_of, live_columns
from robpca.models.saved.period import Period
from robpca.models.saved.tables import matched, positions_in
from robpca.models.tags import Tag, limits_of
from robpca.monitoring.baseline_fit import check_options, learn_baseline, reference_of
from robpca.monitoring.profile_fit import Reference
from robpca.monitoring.stream import statistics_of
from robpca.numerics.arrays import Floats, extremes
from robpca.wording import count

LEAST_ADDED_ROWS = 50  # so that each held-out block has ten
SPARSE = 0.5  # share of gaps from which a whole batch may well be blank
_ESTIMATORS = {"robust": "RobustPCA", "pcp": "PursuitPCA"}


def fit_saved(
    subject: Subject, settings: Settings, reference: Reference, projection: FittedPCA, **options: Any
) -> tuple[Saved, str]:
    """The model of a table, and why it cannot monitor, if it cannot. The `options` go to `learn_baseline`."""
    check_options(**options)
    components = projection.components
    try:
        baselines, refusal = [learn_baseline(reference, components, **options)], ""
    except InputError as error:
        baselines, refusal = [], str(error)
    parameters = {
        "n_components": len(components),
        "scale": settings.scale,
        "random_state": settings.random_state,
    }
    estimator = _ESTIMATORS.get(settings.method, "StandardPCA")
    columns, sentinels = list(subject.table.columns), subject.fitted.selection.sentinels
    model = Saved(
        estimator,
        parameters,
        columns,
        projection,
        baselines,
        sentinels,
        [asdict(tag) for tag in subject.tags.values()],
        [Period.of_table(subject.table)],
    )
    return _with_constants_of(model, subject.table), refusal


def with_period(
    model: Saved, source: Chunked, seconds: Floats | None, period: Period, seed: int = 0
) -> Saved:
    """The model with these rows of its live columns as normal too. `seconds` are their time stamps."""
    first, names = baseline_of(model), live_columns(model)
    if source.rows < LEAST_ADDED_ROWS:
        raise InputError(
            f"the period has {count(source.rows, 'row')}, too few to learn from. "
            f"Give at least {LEAST_ADDED_ROWS}, and better 150."
        )
    stated = {tag["name"]: Tag(**tag) for tag in model.tags}
    job = Job(source, Timeline.of(source.rows, seconds), [stated.get(n, Tag(n)) for n in names], seed)
    sample = Sample.of(source, len(names), seed)
    baseline = learn_baseline(
        reference_of(job, pipeline.run(job, sample)),
        model.projection.components,
        alpha=first.alpha,
        lags=first.lags,
        smoothing=first.smoothing,
        window=first.loadings.window if first.loadings else None,
        first=first,
    )
    periods = model.periods or [Period(None, len(first.held_out_alarms))]  # version 1 recorded none
    model = replace(model, baselines=[*model.baselines, baseline], periods=[*periods, period])
    alarms = statistics_of(source, model).alarm
    if alarms.sum() > baseline.allowed_alarms(len(alarms)):
        warnings.warn(
            f"{count(alarms.sum(), 'row')} of the period were set aside as faults, and still raise alarms. "
            "If they are normal, add them as a period of their own.",
            stacklevel=3,
        )
    return model


def with_table(model: Saved, table: Table, seed: int = 0) -> Saved:
    """The model with this table as a further period of normal running."""
    own, seconds = matched(table, model), table.clock.seconds if table.clock else None
    codes = {(column, code) for column, code in (*model.sentinels, *own.selection.sentinels)}
    model = _with_constants_of(replace(model, sentinels=sorted(codes)), table)
    return with_period(model, own, seconds, Period.of_table(table), seed)


def _with_constants_of(model: Saved, table: Table) -> Saved:
    found = positions_in(table, model)
    own = [(np.nan, np.nan, 0) if j is None else (table.low[j], table.high[j], table.gaps[j]) for j in found]
    *ends, gaps = np.transpose(own)
    return with_constants(model, np.array(ends), gaps / table.rows)


def with_constants(model: Saved, readings: Floats, blank: Floats) -> Saved:
    """The model with these values of its constant columns as normal too. `readings` has all the columns.

    One that is mostly `blank`, as a column of remarks or flags is, is no constant and is held to nothing.
    """
    known = constants_of(model)
    sparse = (blank > SPARSE) | np.isnan(known[0])
    return replace(model, constants=np.where(sparse, np.nan, extremes(np.vstack([known, readings]))))


def with_tags(model: Saved, source: Any) -> Saved:
    """The model with a tags file in place of the one that it kept, if one is given."""
    if source is None:
        return model
    tags = read_tags(source, all_columns(model))
    live = [tags.get(name, Tag(name)) for name in live_columns(model)]
    limits, instrument = limits_of(live), np.unique(instruments_of(live), return_inverse=True)[1]
    baselines = [replace(own, valid_range=limits, instrument=instrument) for own in model.baselines]
    return replace(model, baselines=baselines, tags=[asdict(tag) for tag in tags.values()])
