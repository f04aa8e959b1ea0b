"""The new value of each planned cell, and how far to trust it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.cleaning.plan import Plan
from robpca.diagnosis.analysis import Analysis
from robpca.filling.filler import METHODS
from robpca.filling.table import Cells, Filling
from robpca.io.table import Table
from robpca.models.relations import rounding_noise
from robpca.numerics.arrays import Floats, Ints

FILLS = ("auto", *METHODS, "blank")
FINEST = 1e-6  # of a column's deviation: more digits would only look precise


@dataclass(frozen=True)
class NewValues:
    value: Floats  # NaN for a blank
    uncertainty: Floats  # half the width of the 95% interval
    method: Ints  # positions in FILLS
    trial_errors: dict[str, float]


def new_values(analysis: Analysis, plan: Plan, fill: str) -> NewValues:
    value, uncertainty = np.full((2, len(plan.row)), np.nan)
    method = np.full(len(value), FILLS.index("blank"))
    if not plan.fills.any():
        return NewValues(value, uncertainty, method, {})
    row, column = plan.row[plan.fills].astype(int), (np.cumsum(analysis.live) - 1)[plan.column[plan.fills]]
    filling = _filling(analysis, row, column)
    timed = analysis.results.model.in_order
    trial = filling.tried(
        [name for name in METHODS if timed or name != "linear"] if fill == "auto" else [fill]
    )
    fills, step = filling.filled(trial.choice), _steps(analysis)[column]
    rounded = analysis.results.model.kinds.nearest_possible(_rounded(fills.value, step), column)
    value[plan.fills] = _within_bounds(analysis.fitted, row, column, rounded) + 0.0  # which turns -0 into 0
    reach = fills.doubt * trial.reach[column] + step / 2
    uncertainty[plan.fills] = _rounded(reach * 1.05, reach / 10)  # to two digits, and never down
    method[plan.fills] = trial.choice[column] + FILLS.index(METHODS[0])
    return NewValues(value, uncertainty, method, trial.errors if fill == "auto" else {})


def _filling(analysis: Analysis, row: Ints, column: Ints) -> Filling:
    results, job, clock = analysis.results, analysis.job, analysis.table.clock
    width, bad = len(job.tags), results.verdicts.cells
    seconds = clock.seconds if clock and clock.kind != "number" else None
    cells = Cells(row * width + column, bad.row.astype(int) * width + bad.column, width, seconds)
    source = job.without(results.faults).source
    return Filling(source, job.timeline, results.model, results.constraints, cells, job.seed)


def _steps(analysis: Analysis) -> Floats:
    """The place of each column's last digit. One in a relation keeps all its digits, so that it holds."""
    results = analysis.results
    finest = FINEST * results.model.scale.spread * ~results.constraints.weights.any(axis=0)
    return np.maximum(rounding_noise(results.sound_sample) * np.sqrt(12), finest)


def _rounded(values: Floats, step: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        digits, values = -np.floor(np.log10(step) + 0.01), values.copy()
    for places in np.unique(digits[np.abs(digits) < 22]):
        values[digits == places] = values[digits == places].round(int(places))
    return values


def _within_bounds(table: Table, row: Ints, column: Ints, values: Floats) -> Floats:
    """What replaces <0.05 is no more than 0.05."""
    for unread in table.words:
        own, words = np.flatnonzero(column == unread.column), unread.cells
        assert words is not None
        _, at, word = np.intersect1d(row[own], words.row, assume_unique=True, return_indices=True)
        low, high = words.bounds[word].T
        values[own[at]] = np.fmin(np.fmax(values[own[at]], low), high)
    return values
