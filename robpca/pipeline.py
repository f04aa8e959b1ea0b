"""The stages, in order: sample, fit, scan, faults, components.

Each is a function from the results before it to a frozen result. Every column of a `source` must vary.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.execution.chunks import Chunked, Masked, Sample, merge
from robpca.execution.runtime import report
from robpca.faults.drift import find_drifts, find_trends
from robpca.faults.events import Faults
from robpca.faults.history import bin_rows, history_of
from robpca.faults.order import SERIAL_ROWS, direction_of_stamps, direction_of_values
from robpca.faults.stuck import find_stuck
from robpca.models.factor_analysis.fit import fit_model
from robpca.models.factor_analysis.model import RobustModel
from robpca.models.methods import Fit, fit_method, robust_fit, standard_cleaner
from robpca.numerics.arrays import Floats, extremes
from robpca.survey import Survey, Surveyor


@dataclass(frozen=True)
class Results:
    sample: Sample
    model: RobustModel
    survey: Survey
    faults: Faults
    robust: Fit

    @cached_property
    def sound_sample(self) -> Floats:
        """The sample's kept rows, with NaN for bad cells."""
        values = self.sample.values
        return np.where(values == self.robust.sample, values, np.nan)[self.robust.kept]


def run(source: Chunked, seconds: Floats | None = None, *, scale: bool = True, seed: int = 0) -> Results:
    """`seconds` are the rows' time stamps, with NaN where one is absent."""
    sample = draw_sample(source, seed)
    model = fit_normal(sample, seed)
    survey = scan(source, sample, model, seed)
    faults = find_faults(source, sample, model, survey, seconds)
    robust = fit_components(source, sample, model, survey, faults, scale, seed)
    return Results(sample, model, survey, faults, robust)


def draw_sample(source: Chunked, seed: int) -> Sample:
    return Sample.of(source, source.take(np.arange(1)).shape[1], seed)


def fit_normal(sample: Sample, seed: int) -> RobustModel:
    report("Fitting")
    return fit_model(sample.values, seed)


def scan(
    source: Chunked,
    sample: Sample,
    model: RobustModel,
    seed: int,
    *,
    complete_rows: bool = False,
    chunk_rows: int | None = None,
) -> Survey:
    """`complete_rows` also keeps the scatter of the rows with no gap, from which a rank is measured."""
    filled = standard_cleaner(source, sample, seed)(sample.values)[0] if sample.whole else None
    surveyor = Surveyor(model, sample.rows, filled, bin_rows(source.rows), complete_rows)

    def scanned() -> Iterator[Survey]:
        done = 0
        for part in source.map(surveyor, chunk_rows):
            report("Scanning", done := done + len(part.hashes), source.rows)
            yield part

    survey = merge(scanned())
    report("Diagnosing")
    return survey


def find_faults(
    source: Chunked, sample: Sample, model: RobustModel, survey: Survey, seconds: Floats | None
) -> Faults:
    scaling, verdicts = model.scaling, survey.verdicts
    if seconds is None:
        head = source.take(np.arange(min(SERIAL_ROWS, len(sample.rows))))
        direction = direction_of_values(scaling.apply(head)[0])
    else:
        direction = direction_of_stamps(seconds)
    stuck = find_stuck(survey.repeats, verdicts.row_flags, sample.values, *extremes(survey.ends))
    if not direction:  # a run means nothing where stamps show the rows to be shuffled
        return Faults(direction, stuck if seconds is None else stuck.where(np.zeros(0, int)))
    history = history_of(survey.history, verdicts, stuck, scaling.spread, direction)
    continuous = np.isnan(scaling.ordinary[0])
    drifts = tuple(find_drifts(history, continuous))
    trends = tuple(find_trends(history, continuous, model.factors.miss_variance, drifts))
    return Faults(direction, stuck, drifts, trends)


def fit_components(
    source: Chunked,
    sample: Sample,
    model: RobustModel,
    survey: Survey,
    faults: Faults,
    scale: bool,
    seed: int,
) -> Fit:
    """The model judges each row alone, so it lets frozen and drifting readings through. They go too."""
    if not len(faults.stretches):
        return robust_fit(model, survey.verdicts, sample, scale)
    masked = Masked(source, faults.stretches)
    return fit_method("robust", masked, draw_sample(masked, seed), scale, seed)
