"""How the gate does on the baseline itself: each part, against a profile of the others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.execution.chunks import InMemory
from robpca.execution.runtime import one_blas_thread, report
from robpca.faults.holds import Holds
from robpca.gate.batch import Batch
from robpca.gate.breaks import all_breaks
from robpca.io.table import Table
from robpca.models.baseline.profile import SHORTEST
from robpca.monitoring.profile_fit import FIT_ROWS, Reference

MOST_PARTS, LEAST_PARTS = 10, 3  # enough for a rate in tenths; fewer leave too little to learn from
WORK = 1e8  # parts, times the work of fitting one Gaussian


@dataclass(frozen=True)
class Rehearsal:
    parts: int
    failed: int
    columns: tuple[str, ...]  # that they failed for


@one_blas_thread()
def rehearse(reference: Reference, table: Table) -> Rehearsal | None:
    """`table` has the live columns, faults and all. None if the baseline is too short to cut."""
    report("Trying the gate")
    baseline = reference.sampled
    numbers, (n, p) = baseline.sample.rows, baseline.sample.values.shape
    affordable = max(int(WORK / (min(n, FIT_ROWS) * p * min(n, p))), LEAST_PARTS)
    parts = min(MOST_PARTS, affordable, int((~baseline.outlying).sum()) // (2 * SHORTEST))
    if parts < LEAST_PARTS:
        return None
    failures = []
    for i in range(parts):
        part = slice(i * n // parts, (i + 1) * n // parts)
        profile, X = baseline.profile(part), table.take(numbers[part])
        batch = Batch.of(profile, X, baseline.sample.follows[part])
        breaks = all_breaks(batch, np.arange(len(X)), Holds.read(InMemory(X), profile.scale), len(X))
        failures.append([j for found in breaks for j in found.columns])
    columns = dict.fromkeys(table.columns[j] for own in failures for j in own)
    return Rehearsal(parts, sum(map(bool, failures)), tuple(columns))
