"""The new value of each planned cell, and how far to trust it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.cleaning.plan import Plan
from robpca.diagnosis.analysis import Analysis
from robpca.filling.filler import METHODS
from robpca.filling.tiles import Cells, Filling
from robpca.filling.trial import Trial
from robpca.models.balances import rounding_noise
from robpca.numerics.arrays import Floats, Ints
from robpca.pipeline import Results

FILLS = ("auto", *METHODS, "blank")
FINEST = 1e-6  # of a column's deviation: more digits would only look precise
ROUND_UP = 1.05  # rounding to two digits takes off at most this much
EXACT_POWERS = 22  # of ten, that a float holds; past them, rounding would add error


@dataclass(frozen=True)
class NewValues:
    value: Floats  # NaN for a blank
    uncertainty: Floats  # half the width of the 95% interval
    method: Ints  # positions in FILLS
    trial_errors: dict[str, float]


def new_values(analysis: Analysis, results: Results, plan: Plan, fill: str) -> NewValues:
    value, uncertainty = np.full((2, len(plan.row)), np.nan)
    method, errors = np.full(len(value), FILLS.index("blank")), {}
    row, column = plan.row.astype(int), (np.cumsum(analysis.live) - 1)[plan.column]
    job = analysis.job
    tried = (
        [name for name in METHODS if results.model.in_order or name != "linear"] if fill == "auto" else [fill]
    )
    # A true value amid readings that stay wrong would be a spike, so a gap there joins its neighbours.
    amid = plan.fills & plan.amid_fault
    for own, source, methods in (
        (amid, job.source, ["linear"]),
        (plan.fills & ~amid, job.without(results.faults).source, tried),
    ):
        if own.any():
            cells = _cells(analysis, results, row[own], column[own])
            filling = Filling(
                source, job.timeline, results.model, results.constraints, cells, methods, job.seed
            )
            trial = filling.tried(results.verdicts.row_flags)
            value[own], uncertainty[own] = _as_written(filling, trial, _steps(results))
            method[own], errors = trial.choice[column[own]] + FILLS.index(METHODS[0]), trial.errors
    return NewValues(value, uncertainty, method, errors if fill == "auto" else {})


def _cells(analysis: Analysis, results: Results, row: Ints, column: Ints) -> Cells:
    width, bad, clock = len(analysis.job.tags), results.verdicts.cells, analysis.table.clock
    seconds = clock.seconds if clock and clock.kind != "number" else None
    return Cells(row * width + column, bad.row.astype(int) * width + bad.column, width, seconds)


def _as_written(filling: Filling, trial: Trial, steps: Floats) -> tuple[Floats, Floats]:
    """The values with no more digits than their columns, and their uncertainties with two."""
    fills = filling.filled(trial.choice, trial.filler)
    column = filling.cells.wanted % len(steps)
    value = _adding_up(filling, _rounded(fills.value, steps[column]), steps)
    value = filling.model.kinds.nearest_possible(value, column)
    reach = fills.error_scale * trial.reach[column] + steps[column] / 2
    return value + 0.0, _rounded(reach * ROUND_UP, reach / 10)  # never -0


def _adding_up(filling: Filling, value: Floats, steps: Floats) -> Floats:
    """Where several rounded fills share a relation, the largest takes up what the rounding lost."""
    cells, constraints = filling.cells, filling.constraints
    row, column = np.divmod(cells.wanted, cells.width)
    rows = np.flatnonzero(np.bincount(row[np.any(constraints.weights, axis=0)[column]]) > 1)
    if not len(rows):
        return value
    X, wanted, own = cells.blanked(filling.source.take(rows), rows), cells.wanted_in(rows), np.isin(row, rows)
    X[wanted], free = value[own], wanted & filling.model.kinds.smooth
    for weights, total in zip(constraints.weights, constraints.totals, strict=True):
        terms = np.flatnonzero(weights)
        excess, size = X[:, terms] @ weights[terms] - total, np.abs(X[:, terms] * weights[terms])
        at = np.flatnonzero(free[:, terms].any(axis=1) & ~np.isnan(excess))
        j = terms[np.where(free[:, terms], size, -1)[at].argmax(axis=1)]
        lost = excess[at] / weights[j]
        X[at, j] = _rounded(X[at, j] - lost * (np.abs(lost) < len(terms) * steps[j]), steps[j])
        free[:, terms] = False
    value[own] = X[wanted]
    return value


def _steps(results: Results) -> Floats:
    """The place of each column's last digit. One in a relation keeps all its digits, so that it holds."""
    finest = FINEST * results.model.scale.spread * ~results.constraints.weights.any(axis=0)
    return np.maximum(rounding_noise(results.sound_sample) * np.sqrt(12), finest)


def _rounded(values: Floats, step: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        digits, values = -np.floor(np.log10(step) + 0.01), values.copy()
    for places in np.unique(digits[np.abs(digits) < EXACT_POWERS]):
        values[digits == places] = values[digits == places].round(int(places))
    return values
