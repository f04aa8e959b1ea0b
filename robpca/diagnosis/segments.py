"""A model for each segment of a table, each with its own k."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from robpca.diagnosis.interpretation import DOMINANT
from robpca.diagnosis.settings import Settings
from robpca.errors import InputError
from robpca.execution.chunks import InMemory, Sample
from robpca.io.table import Table
from robpca.models.methods import fit_method
from robpca.numerics.arrays import Floats, extremes, spread_sample, varies
from robpca.numerics.choice import choose_count, held_out_errors
from robpca.numerics.components import subspace_angle

MOST_SEGMENTS, LEAST_ROWS = 50, 10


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


def fit_segments(table: Table, most_rows: int, settings: Settings) -> Segments | None:
    """Each segment is fitted on at most `most_rows` of its rows."""
    if (column := table.segments) is None:
        return None
    encoded = column.cells.combine_chunks().dictionary_encode()
    if len(encoded.dictionary) > MOST_SEGMENTS:
        raise InputError(
            f"--by {column.name} makes {len(encoded.dictionary):,} segments, "
            f"and the limit is {MOST_SEGMENTS}. "
            "Name a column with fewer distinct values."
        )
    segments = tuple(
        _each(table, most_rows, settings, encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
    )
    angles = [
        [subspace_angle(a.loadings, b.loadings) if a.count and b.count else np.nan for b in segments]
        for a in segments
    ]
    return Segments(column.name, segments, np.array(angles).round(4))


def _each(
    table: Table, most_rows: int, settings: Settings, names: list[str], codes: np.ndarray
) -> Iterator[Segment]:
    columns = table.columns
    for code, name in enumerate(names):
        rows = np.flatnonzero(codes == code)
        X = table.take(rows[spread_sample(len(rows), most_rows, settings.random_state)])
        mean, high = extremes(X)
        live = varies(mean, high)
        if len(rows) < LEAST_ROWS or not live.any():
            yield Segment(name, len(rows), 0, np.zeros(0), np.zeros((0, len(columns))), (), mean * np.nan)
            continue
        source = InMemory(X[:, live])
        sample = Sample.of(source, int(live.sum()), settings.random_state)
        fit = fit_method(settings.method, source, sample, settings.scale, settings.random_state)
        held_out = partial(held_out_errors, fit.components, fit.cleaned)
        k, _ = choose_count(fit.components, held_out, settings.n_components, settings.max_error)
        loadings = np.zeros((k, len(columns)))
        loadings[:, live], mean[live] = fit.components.axes[:k], fit.components.mean
        size = np.abs(loadings[0])
        dominant = tuple(columns[j] for j in np.argsort(-size) if size[j] > DOMINANT * size.max())
        yield Segment(name, len(rows), k, fit.components.ratios[:k], loadings, dominant, mean)
