"""From the pipeline's results to a baseline, and to the model that `robpca fit` saves."""

from __future__ import annotations

from typing import Any

from robpca.diagnosis.settings import Settings
from robpca.diagnosis.subject import Subject
from robpca.errors import InputError
from robpca.execution.chunks import Chunked, Masked
from robpca.models.projection import Projection
from robpca.models.saved import Saved
from robpca.models.watch import Watch
from robpca.monitoring.learning import check_options, learn_watch
from robpca.numerics.components import Components
from robpca.pipeline import Results

_ESTIMATORS = {"robust": "RobustPCA", "pcp": "PursuitPCA"}


def learn_baseline(source: Chunked, results: Results, components: Components, **watching: Any) -> Watch:
    """Frozen and drifting stretches are left out, or the monitor would learn that they are usual."""
    model = results.robust.model
    assert model is not None
    return learn_watch(Masked(source, results.faults.stretches), model, components, **watching)


def fit_saved(
    subject: Subject, settings: Settings, results: Results, projection: Projection, **watching: Any
) -> tuple[Saved, str]:
    """The model of a table, and why it cannot monitor, if it cannot. `watching` goes to `learn_watch`."""
    check_options(**watching)
    components = projection.components
    try:
        watch, refusal = learn_baseline(subject.fitted, results, components, **watching), ""
    except InputError as error:
        watch, refusal = None, str(error)
    parameters = {
        "n_components": len(components),
        "scale": settings.scale,
        "random_state": settings.random_state,
    }
    estimator = _ESTIMATORS.get(settings.method, "StandardPCA")
    columns, sentinels = list(subject.table.columns), subject.fitted.selection.sentinels
    return Saved(estimator, parameters, columns, projection, watch, sentinels), refusal
