"""The rows that the stages work on, and the scan of them by a model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from robpca.execution.chunks import Chunked, Masked, merge
from robpca.execution.runtime import report
from robpca.execution.timeline import Timeline
from robpca.faults.events import Faults, no_stretches
from robpca.models.normal.judgement import Judgement
from robpca.models.normal.model import Normal
from robpca.models.normal.scan import judge_chunk
from robpca.models.tags import Tag
from robpca.numerics.arrays import Floats, Ints

R = TypeVar("R")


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
