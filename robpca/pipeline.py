"""The stages, in order: sample, fit, scan, faults, components.

Each is a function from the results before it to a frozen result. `RobustPCA`, `Monitor`, `diagnose`,
`outliers` and `clean` all run them, and so agree.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from robpca.execution.chunks import merge
from robpca.execution.runtime import blas_threads_for, report
from robpca.execution.sampling import Sample
from robpca.fault_search import excerpt_rows, find_faults
from robpca.faults.events import Faults
from robpca.job import Job
from robpca.models.constraints import Constraints
from robpca.models.factor_analysis.model import Inspection
from robpca.models.normal.fit import fit_normal
from robpca.models.normal.model import Normal
from robpca.models.normal.scan import Verdicts
from robpca.models.pca_methods import Fit, robust_fit
from robpca.numerics.arrays import Floats
from robpca.survey import Census, CensusTaker, Survey, Surveyor

TAUGHT = 0.01  # faults in a larger share of the rows have taught the model, and it learns again without them
KEPT_CELLS = 4_000_000  # of the chunks' scatters; a table with more is scanned again in full


@dataclass(frozen=True)
class Results:
    sample: Sample
    model: Normal
    verdicts: Verdicts
    faults: Faults
    scale: bool  # of the components
    _census: Census | None

    @property
    def census(self) -> Census:
        assert self._census is not None, "none was asked for"
        return self._census

    @cached_property
    def robust(self) -> Fit:
        return robust_fit(self.model, self.verdicts, self.sample, self.scale)

    @cached_property
    def sound_sample(self) -> Floats:
        """The sample's kept rows, with NaN for bad cells."""
        values = self.sample.values
        return np.where(values == self.robust.sample, values, np.nan)[self.robust.kept]

    @cached_property
    def constraints(self) -> Constraints:
        with blas_threads_for(self.sample.values.shape[1]):
            return Constraints.of(*map(self.model.kinds.unwound, (self.sound_sample, self.robust.cleaned)))


def run(
    job: Job, sample: Sample, scale: bool = True, census: CensusTaker | None = None, scored: bool = False
) -> Results:
    model, known = _fit(job, sample)
    surveyor = Surveyor(model.scale.spread, sample.rows, excerpt_rows(job, model), census, scored)
    survey, by_chunk = _survey(job, model, surveyor, known if sample.whole and not job.chunk_rows else None)
    del known
    faults = find_faults(job, model, survey).excusing(job.censored)
    verdicts, taken = survey.verdicts, survey.census
    del survey
    if faults.certain.events:
        del verdicts
        sound = job.without(faults)
        if sum(event.rows for event in faults.certain.events) > TAUGHT * job.source.rows:
            model, by_chunk = fit(sound, replace(sample, values=sound.source.take(sample.rows))), {}
        summarise = partial(Verdicts.of, model.scale.spread, sample.rows, scored=scored)
        again = sound.scan(model, summarise, faults.certain.stretches[:, 1:] if by_chunk else None)
        verdicts = merge(new or by_chunk.pop(first) for first, new in again)
    report("Diagnosing")
    return Results(sample, model, verdicts.renumbered(), faults, scale, taken)


def _survey(
    job: Job, model: Normal, surveyor: Surveyor, known: Inspection | None
) -> tuple[Survey, dict[int, Verdicts]]:
    """Also each chunk's verdicts by its first row, so that a brief fault needs no whole second scan.

    A table whose every row is `known` from the fit is one chunk, and is not inspected again.
    """
    if known:
        report("Scanning", job.source.rows, job.source.rows)
        with blas_threads_for(len(job.tags)):
            follows = job.timeline.follows(surveyor.sample_rows)
            return surveyor(0, model.inspect(known.values, follows, known)), {}
    by_chunk: dict[int, Verdicts] = {}

    def surveys() -> Iterator[Survey]:
        cells = 0
        for first, survey in job.scan(model, surveyor):
            by_chunk[first], cells = survey.verdicts, cells + survey.verdicts.scatter.root.size
            if cells > KEPT_CELLS:
                by_chunk.clear()
            yield survey

    return merge(surveys()), by_chunk


def fit(job: Job, sample: Sample) -> Normal:
    return _fit(job, sample)[0]


def _fit(job: Job, sample: Sample) -> tuple[Normal, Inspection | None]:
    report("Fitting")
    return fit_normal(sample.values, job.timeline.follows(sample.rows), job.tags, job.seed)
