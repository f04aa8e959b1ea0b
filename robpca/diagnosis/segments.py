"""A model for each segment of a table, each with its own k."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from robpca import pipeline
from robpca.diagnosis.interpretation import dominant_columns
from robpca.diagnosis.modes import mode_name
from robpca.diagnosis.settings import Settings
from robpca.errors import InputError
from robpca.execution.chunks import InMemory
from robpca.execution.sampling import Sample, sample_rows
from robpca.execution.timeline import Timeline
from robpca.io.options import BY_MODE
from robpca.io.table import TextColumn
from robpca.job import Job
from robpca.models.pca_methods import fit_method
from robpca.numerics.arrays import Floats, Ints, extremes, varies
from robpca.numerics.choice import choose_count, held_out_errors
from robpca.numerics.components import subspace_angle
from robpca.pipeline import Results

MOST_SEGMENTS = 50  # since each is a fit of its own
LEAST_ROWS = 10  # the components of fewer are chance


@dataclass(frozen=True)
class Segment:
    name: str
    rows: int
    count: int  # of components; 0 if the segment is too short, or nothing in it varies
    explained_variance_ratio: Floats
    loadings: Floats  # over the whole table's fitted columns
    dominant: tuple[str, ...]  # in its first component
    mean: Floats


@dataclass(frozen=True)
class Segments:
    column: str
    segments: tuple[Segment, ...]
    angles_degrees: Floats  # between each two, over the components of the one with fewer


def segments_by_column(job: Job, column: TextColumn, settings: Settings) -> Segments:
    encoded = column.cells.combine_chunks().dictionary_encode()
    if len(encoded.dictionary) > MOST_SEGMENTS:
        raise InputError(
            f"--by {column.name} makes {len(encoded.dictionary):,} segments, "
            f"and the limit is {MOST_SEGMENTS}. "
            "Name a column with fewer distinct values."
        )
    return _segments(job, column.name, encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), settings)


def segments_by_mode(job: Job, results: Results, settings: Settings) -> Segments:
    mode = results.verdicts.mode
    names = [mode_name(number) for number in range(mode.max() + 1)]
    return _segments(job.without(results.faults), BY_MODE, names, mode, settings)


def _segments(job: Job, column: str, names: list[str], codes: Ints, settings: Settings) -> Segments:
    segments = tuple(
        _segment(job, name, np.flatnonzero(codes == code), settings) for code, name in enumerate(names)
    )
    angles = [
        [subspace_angle(a.loadings, b.loadings) if a.count and b.count else np.nan for b in segments]
        for a in segments
    ]
    return Segments(column, segments, np.array(angles).round(4))


def _segment(job: Job, name: str, rows: Ints, settings: Settings) -> Segment:
    """A long one is fitted on a sample of its rows."""
    columns = [tag.name for tag in job.tags]
    some = rows[sample_rows(len(rows), len(columns), job.seed)]
    X = job.source.take(some)
    mean, high = extremes(X)
    live = varies(mean, high)
    if len(rows) < LEAST_ROWS or not live.any():
        return Segment(name, len(rows), 0, np.zeros(0), np.zeros((0, len(columns))), (), mean * np.nan)
    source = InMemory(X[:, live])
    sample = Sample.of(source, int(live.sum()), job.seed)
    if settings.method == "robust":
        timeline = Timeline(len(X), job.timeline.direction, np.flatnonzero(~job.timeline.follows(some)))
        own = Job(source, timeline, list(compress(job.tags, live)), job.seed)
        fit = pipeline.run(own, sample, settings.scale).robust
    else:
        fit = fit_method(settings.method, source, sample, settings.scale, job.seed)
    held_out = partial(held_out_errors, fit.components, fit.cleaned)
    k, _ = choose_count(fit.components, held_out, settings.n_components, settings.max_error)
    loadings = np.zeros((k, len(columns)))
    loadings[:, live], mean[live] = fit.components.axes[:k], fit.components.mean
    dominant = tuple(columns[j] for j in dominant_columns(loadings[0]))
    return Segment(name, len(rows), k, fit.components.ratios[:k], loadings, dominant, mean)
