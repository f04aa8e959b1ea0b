"""The components of several methods side by side, and what makes standard PCA differ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robpca.diagnosis.places import Span, numbered, place
from robpca.faults.spikes import residuals_of
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.numerics.components import Components, match_axes, subspace_angle, tied_groups
from robpca.numerics.spans import lengths, longest_of, spans_of, within
from robpca.pipeline import Results
from robpca.wording import amount, count

MOST_CAUSES = 5  # to fit one screen
LEAST_CAUSE = 0.001  # share of the variance that is worth listing
LEAST_STRETCH = 5  # outlying rows that make a cause of their own

MEASURED_ROWS = 300  # of a stretch, which are enough for a mean square
SPARE_AXES = 2  # outliers can make components of their own, which push the true ones down the list


class Excess(NamedTuple):
    """What one fault adds to the sum of squares that standard PCA sees."""

    columns: tuple[str, ...]
    rows: Ints
    squares: float
    message: str


@dataclass(frozen=True)
class Match:
    """The partner of one of the reference's components."""

    component: int  # from 1
    angle_degrees: float
    loadings: Floats  # with the reference's sign


@dataclass(frozen=True)
class MethodComponents:
    method: str
    explained_variance: Floats
    explained_variance_ratio: Floats
    loadings: Floats  # (k, p) in the method's own order
    rows: int  # that it kept
    angle_degrees: float  # between its subspace and the reference's
    matches: tuple[Match, ...]  # in the reference's order


@dataclass(frozen=True)
class Cause:
    kind: str  # "rows" or "cells"
    columns: tuple[str, ...]
    rows: tuple[Span, ...]
    count: int
    share: float  # of the variance that standard PCA sees
    message: str


@dataclass(frozen=True)
class Comparison:
    count: int
    reason: str
    columns: tuple[str, ...]
    angle_degrees: float
    tied: bool  # the last component and the next have about the same variance, so the angle says little
    standard: MethodComponents
    robust: MethodComponents  # the reference: the chosen method's
    others: tuple[MethodComponents, ...]
    causes: tuple[Cause, ...]

    @property
    def methods(self) -> tuple[MethodComponents, ...]:
        """The reference first."""
        return (self.robust, self.standard, *self.others)


def compare_methods(
    table: Table, results: Results, fits: Mapping[str, Components], k: int, reason: str
) -> Comparison:
    """`fits` are by method: the reference, then standard PCA, then any others."""
    k = min(k, *map(len, fits.values()))
    reference = next(iter(fits.values()))
    robust, standard, *others = (_beside(name, fit, reference.axes[:k]) for name, fit in fits.items())
    groups = tied_groups(reference.variances, reference.rows)
    causes = sorted(_causes(table, results, fits["standard"]), key=lambda cause: -cause.share)
    return Comparison(
        count=k,
        reason=reason,
        columns=table.columns,
        angle_degrees=standard.angle_degrees,
        tied=bool(k < len(groups) and groups[k] == groups[k - 1]),
        standard=standard,
        robust=robust,
        others=tuple(others),
        causes=tuple(cause for cause in causes[:MOST_CAUSES] if cause.share >= LEAST_CAUSE),
    )


def _beside(method: str, components: Components, reference: Floats) -> MethodComponents:
    k = len(reference)
    top = components.top(k)
    partners, aligned = match_axes(reference, components.axes[: k + SPARE_AXES])
    angles = np.degrees(2 * np.arcsin(np.linalg.norm(reference - aligned, axis=1) / 2))
    matches = tuple(
        Match(int(i) + 1, float(a), row) for i, a, row in zip(partners, angles, aligned, strict=True)
    )
    angle = subspace_angle(reference, top.axes)
    return MethodComponents(method, top.variances, top.ratios, top.axes, int(top.rows), angle, matches)


def _causes(table: Table, results: Results, standard: Components) -> Iterator[Cause]:
    """Each fault, with its share of the variance that standard PCA sees."""
    total = standard.column_variances.sum() * (standard.rows - 1)
    for find in (_outlying_rows, _bad_cells, _faulty_sensors):
        for columns, rows, squares, message in find(table, results, standard):
            kind = "cells" if columns else "rows"
            spans = table.renumbered(numbered(spans_of(rows)))
            yield Cause(kind, columns, spans, len(rows), min(squares / total, 1.0), message)


def _outlying_rows(table: Table, results: Results, standard: Components) -> Iterator[Excess]:
    """The longest stretches one by one, then the rest together."""
    robust = results.robust.components
    usual = (robust.column_variances * (robust.scale / standard.scale) ** 2).sum()
    outlying = np.flatnonzero(results.verdicts.row_flags)
    spans = spans_of(outlying)
    longest = longest_of(spans, MOST_CAUSES)
    longest = longest[lengths(longest) >= LEAST_STRETCH]
    stretches = [np.arange(first, last + 1) for first, last in longest]
    for rows in filter(len, [*stretches, outlying[~within(outlying, longest)]]):
        Z = (table.take(rows[spread_sample(len(rows), MEASURED_ROWS, 0)]) - robust.mean) / standard.scale
        added = (np.nansum(Z**2) / len(Z) - usual) * len(rows) * (1 - len(outlying) / standard.rows)
        yield Excess((), rows, added, f"{count(len(rows), 'outlying row')}: {place(table, spans_of(rows))}")


def _bad_cells(table: Table, results: Results, standard: Components) -> Iterator[Excess]:
    cells, spread = results.verdicts.cells, results.model.scale.spread
    squares = np.bincount(cells.column, cells.residual.astype(float) ** 2, len(spread))
    added = squares * (spread / standard.scale) ** 2
    for j in np.argsort(-added)[:MOST_CAUSES]:
        own = cells.where(cells.column == j)
        if len(own := own.where(~results.faults.explains(j, own.row))):
            errors = residuals_of(own, results.model.scale, table.take)
            rows, worst, name = own.row.astype(int), np.abs(errors).argmax(), table.columns[j]
            size = amount(float(errors[worst]), table.units[j], signed=True)
            where = place(table, spans_of(rows[[worst]]))
            message = f"{count(len(own), 'bad cell')} in {name}, the largest {size} at {where}"
            yield Excess((name,), rows, added[j], message)


def _faulty_sensors(table: Table, results: Results, standard: Components) -> Iterator[Excess]:
    sample = results.sample
    for j in np.unique(results.faults.certain.stretches[:, 0]):
        faulty = results.faults.explains(j, sample.rows)
        residual = sample.values[faulty, j] - results.robust.sample[faulty, j]
        added = np.nansum((residual / standard.scale[j]) ** 2) * table.rows / len(sample.rows)
        rows, name = np.flatnonzero(results.faults.explains(j, np.arange(table.rows))), table.columns[j]
        yield Excess((name,), rows, added, f"{name}, a faulty sensor in {place(table, spans_of(rows))}")
