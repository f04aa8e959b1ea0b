"""How the gate does on the baseline itself: each part, against a profile of the others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.analysis import Analysis
from robpca.execution.chunks import InMemory
from robpca.execution.runtime import one_blas_thread, report
from robpca.faults.batch import Batch
from robpca.faults.breaks import all_breaks
from robpca.faults.holds import Holds
from robpca.faults.profiling import FIT_ROWS, BaselineRows
from robpca.models.profile import SHORTEST

MOST_PARTS, LEAST_PARTS = 10, 3
WORK = 1e8  # parts, times the work of fitting one Gaussian


@dataclass(frozen=True)
class Rehearsal:
    parts: int
    failed: int
    columns: tuple[str, ...]  # that they failed for


@one_blas_thread()
def rehearse(analysis: Analysis) -> Rehearsal | None:
    """None if the baseline is too short to cut."""
    report("Trying the gate")
    job, results = analysis.job, analysis.results
    baseline = BaselineRows.of(job.without(results.faults).source, job.timeline, results.model)
    numbers, (n, p) = baseline.sample.rows, baseline.sample.values.shape
    affordable = max(int(WORK / (min(n, FIT_ROWS) * p * min(n, p))), LEAST_PARTS)
    if (
        parts := min(MOST_PARTS, affordable, int((~baseline.outlying).sum()) // (2 * SHORTEST))
    ) < LEAST_PARTS:
        return None
    failures = []
    for i in range(parts):
        part = slice(i * n // parts, (i + 1) * n // parts)
        profile, X = baseline.profile(part), job.source.take(numbers[part])
        batch, holds = (
            Batch.of(profile, X, baseline.sample.follows[part]),
            Holds.read(InMemory(X), profile.scale),
        )
        failures.append(
            [j for found in all_breaks(batch, np.arange(len(X)), holds, len(X)) for j in found.columns]
        )
    columns = dict.fromkeys(analysis.fitted.columns[j] for own in failures for j in own)
    return Rehearsal(parts, sum(map(bool, failures)), tuple(columns))
