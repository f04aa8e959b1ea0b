"""From the pipeline's results to the model that `robpca fit` saves."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from robpca.diagnosis.settings import Settings
from robpca.diagnosis.subject import Subject
from robpca.diagnosis.tags import read_tags
from robpca.errors import InputError
from robpca.models.projection import Projection
from robpca.models.saved import Saved, all_columns, live_columns
from robpca.models.tags import Tag, limits_of
from robpca.monitoring.learning import check_options, learn_watch
from robpca.pipeline import Job, Results

_ESTIMATORS = {"robust": "RobustPCA", "pcp": "PursuitPCA"}


def fit_saved(
    subject: Subject, settings: Settings, job: Job, results: Results, projection: Projection, **watching: Any
) -> tuple[Saved, str]:
    """The model of a table, and why it cannot monitor, if it cannot. `watching` goes to `learn_watch`."""
    check_options(**watching)
    components = projection.components
    try:
        watch, refusal = learn_watch(job, results, components, **watching), ""
    except InputError as error:
        watch, refusal = None, str(error)
    parameters = {
        "n_components": len(components),
        "scale": settings.scale,
        "random_state": settings.random_state,
    }
    estimator = _ESTIMATORS.get(settings.method, "StandardPCA")
    columns, sentinels = list(subject.table.columns), subject.fitted.selection.sentinels
    return Saved(
        estimator,
        parameters,
        columns,
        projection,
        watch,
        sentinels,
        [asdict(tag) for tag in subject.tags.values()],
    ), refusal


def with_tags(model: Saved, source: Any) -> Saved:
    """The model with a tags file in place of the one that it kept, if one is given."""
    if source is None:
        return model
    tags = read_tags(source, all_columns(model))
    limits = limits_of([tags.get(name, Tag()) for name in live_columns(model)])
    watch = model.watch and replace(model.watch, valid_range=limits)
    return replace(model, watch=watch, tags=[asdict(tag) for tag in tags.values()])
