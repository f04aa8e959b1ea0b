"""The stages, in order: sample, fit, scan, faults, components.

Each is a function from the results before it to a frozen result. `RobustPCA`, `Monitor`, `diagnose`,
`outliers` and `clean` all run them, and so agree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from robpca.execution.chunks import Chunked, Masked, merge
from robpca.execution.runtime import blas_threads_for, one_blas_thread, report
from robpca.execution.sampling import Sample
from robpca.execution.timeline import Timeline
from robpca.faults.departures import find_departures
from robpca.faults.edges import rows_at_edges
from robpca.faults.events import Faults, no_stretches
from robpca.faults.excerpt import even_rows
from robpca.faults.groups import are_independent_groups, group_attributes
from robpca.faults.history import History
from robpca.faults.holds import Holds
from robpca.faults.stuck import find_stuck
from robpca.faults.trend import find_trends
from robpca.models.constraints import Constraints
from robpca.models.factor_analysis.model import Inspection
from robpca.models.judgement import Judgement
from robpca.models.normal import Normal
from robpca.models.normal_fit import fit_normal
from robpca.models.pca_methods import Fit, robust_fit
from robpca.models.scan import Verdicts, judge_chunk
from robpca.models.tags import Tag
from robpca.numerics.arrays import Floats, Ints
from robpca.survey import Census, CensusTaker, Survey, Surveyor

R = TypeVar("R")
TAUGHT = 0.01  # faults in a larger share of the rows have taught the model, and it learns again without them
CLOSER_LOOKS = 2  # at the holds of a long table: the rows that are added may show new ones
KEPT_CELLS = 4_000_000  # of the chunks' scatters; a table with more is scanned again in full


@dataclass(frozen=True)
class Job:
    """Rows whose columns all vary, and what else is known of them."""

    source: Chunked
    timeline: Timeline
    tags: Sequence[Tag]  # one for each column
    seed: int = 0
    chunk_rows: int | None = None
    censored: Ints = field(default_factory=no_stretches)  # (m, 3): column, first row, last row

    def without(self, faults: Faults) -> Job:
        """With gaps for the stretches in which a sensor was certainly wrong."""
        stretches = faults.certain.stretches
        return replace(self, source=Masked(self.source, stretches)) if len(stretches) else self

    def judge(self, model: Normal, summarise: Callable[[int, Judgement], R]) -> R:
        """The merged summaries of every chunk."""
        return merge(summary for _, summary in self.scan(model, summarise))

    def scan(
        self, model: Normal, summarise: Callable[[int, Judgement], R], spans: Ints | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Each chunk's first row and summary. That is None if `spans` of rows do not bear on it."""
        first, work = 0, partial(_summarise, self.timeline, model, summarise, spans)
        for rows, summary in self.source.map(work, self.chunk_rows, model.margin):
            report("Scanning", first + rows, self.source.rows)
            yield first, summary
            first += rows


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
    surveyor = Surveyor(model.scale.spread, sample.rows, _excerpt_rows(job, model), census, scored)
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


def _excerpt_rows(job: Job, model: Normal) -> Ints:
    """The rows in which sensor faults are sought: all, or else even stretches and those at sudden changes."""
    rows = even_rows(job.source.rows, len(job.tags), job.seed)
    if len(rows) == job.source.rows or not model.in_order:
        return rows
    return np.union1d(rows, rows_at_edges(job.source, model.kinds, model.scale, len(rows) // 4))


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


@one_blas_thread()
def find_faults(job: Job, model: Normal, survey: Survey, looks: int = CLOSER_LOOKS) -> Faults:
    stamped, excerpt = job.timeline.direction, survey.excerpt
    direction = int(model.in_order) if stamped is None else stamped
    # A run means nothing where stamps show the rows to be shuffled. Without stamps, it still tells.
    if stamped == 0 or not (direction or len(survey.repeats.joined()[0].count)):
        return Faults(0)
    if stamped is None and job.source.rows < len(job.tags):  # samples, such as spectra, and no history
        return Faults(direction)
    history = History.of(excerpt, model, survey.verdicts, job.tags, job.source.take)
    holds = Holds.of(survey.repeats, excerpt.rows, excerpt.values, history.spread)
    held = np.array([tag.held for tag in job.tags])
    if stamped is None:
        held |= group_attributes(history, holds.longest().max(axis=0) > 0)
        direction *= not are_independent_groups(history)
    holds = holds.without(held)
    events = find_stuck(holds, history, survey.verdicts.row_flags, job.tags)
    if looks and len(more := excerpt.lacks(events, job.source.rows)):
        judged = model.inspect(job.source.take(more), job.timeline.follows(more))
        return find_faults(job, model, replace(survey, excerpt=excerpt.with_more(more, judged)), looks - 1)
    if not direction:
        return Faults(0, tuple(events))
    departures = find_departures(history, events, direction)
    events += [event for event in departures if not (event.code == "stuck" and held[event.column])]
    trends = find_trends(history, model.unexplained, events, direction)
    return Faults(direction, tuple(events), tuple(trends))


def _summarise(
    timeline: Timeline,
    model: Normal,
    summarise: Callable[[int, Judgement], R],
    spans: Ints | None,
    first: int,
    X: Floats,
) -> tuple[int, R | None]:
    rows, start = len(X) - 2 * model.margin, first - model.margin
    if spans is not None and not ((spans[:, 1] >= start) & (spans[:, 0] < start + len(X))).any():
        return rows, None
    return rows, summarise(first, judge_chunk(timeline, model, first, X))
