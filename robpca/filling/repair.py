"""Repair a history by a model that was fitted before: judge it, then fill its gaps and bad cells."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from robpca.execution.chunks import Chunked, merge
from robpca.execution.timeline import Timeline
from robpca.filling.tiles import Cells, Filling
from robpca.models.fitted_pca import FittedPCA
from robpca.models.normal.model import Normal
from robpca.models.normal.scan import judge_chunk
from robpca.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Repairs:
    at: Ints  # sorted flat positions among the live columns
    value: Floats

    def put(self, projection: FittedPCA, first: int, X: Floats) -> Floats:
        """Into a chunk of all the columns."""
        values = projection.narrowed(X).copy()
        start = first * values.shape[1]
        part = slice(*np.searchsorted(self.at, [start, start + values.size]))
        values.put(self.at[part] - start, self.value[part])
        return projection.among(X, values)


def repairs_in_order(
    source: Chunked, timeline: Timeline, seconds: Floats | None, projection: FittedPCA
) -> Repairs:
    """`source` has the live columns."""
    model, constraints, width = projection.model, projection.constraints, int(projection.live.sum())
    assert isinstance(model, Normal)
    assert constraints is not None
    lost = merge(source.map(partial(_lost, timeline, model), margin=model.margin))
    if not len(lost):
        return Repairs(lost, np.zeros(0))
    filling = Filling(source, timeline, model, constraints, Cells(lost, lost[:0], width, seconds))
    return Repairs(lost, filling.filled(np.zeros(width, int)).value)


def _lost(timeline: Timeline, model: Normal, first: int, X: Floats) -> Ints:
    judged = judge_chunk(timeline, model, first, X)
    return first * X.shape[1] + np.union1d(judged.bad.at, judged.gaps.at)
