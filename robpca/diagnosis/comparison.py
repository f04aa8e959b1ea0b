"""The components of several methods side by side, and what makes standard PCA differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robpca.core.arrays import Floats, spread_sample
from robpca.core.components import Components, match_axes, subspace_angle, tied_groups
from robpca.core.spans import lengths, spans_of
from robpca.diagnosis.examination import Examination
from robpca.findings import Span, numbered, place
from robpca.wording import amount, count

MOST_CAUSES = 5
LEAST_CAUSE = 0.001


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


def compare_methods(exam: Examination, methods: Sequence[str] = ()) -> Comparison:
    """Standard PCA and any further `methods`, against the chosen one (or the robust, if that is standard)."""
    main = "robust" if exam.settings.method == "standard" else exam.settings.method
    names = list(dict.fromkeys([main, "standard", *methods]))
    fits = {name: exam.fit(name).components for name in names}
    k = min(exam.k, *map(len, fits.values()))
    reference = fits[main]
    robust, standard, *others = (_beside(name, fits[name], reference.axes[:k]) for name in names)
    groups = tied_groups(reference.variances, reference.rows)
    causes = sorted(_causes(exam, fits["standard"]), key=lambda cause: -cause.share)
    return Comparison(
        count=k,
        reason=exam.choice[1],
        columns=exam.fitted.columns,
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
    # Outliers can make components of their own, which push the true ones down the list.
    partners, aligned = match_axes(reference, components.axes[: k + 2])
    angles = np.degrees(2 * np.arcsin(np.linalg.norm(reference - aligned, axis=1) / 2))
    matches = tuple(
        Match(int(i) + 1, float(a), row) for i, a, row in zip(partners, angles, aligned, strict=True)
    )
    angle = subspace_angle(reference, top.axes)
    return MethodComponents(method, top.variances, top.ratios, top.axes, int(top.rows), angle, matches)


def _causes(exam: Examination, standard: Components) -> Iterator[Cause]:
    """Stretches of outlying rows and columns with bad cells, each with the variance that it adds."""
    table, verdicts, robust = exam.fitted, exam.survey.verdicts, exam.robust.components
    total = standard.column_variances.sum() * (standard.rows - 1)
    usual = (robust.column_variances * (robust.scale / standard.scale) ** 2).sum()
    outlying = np.flatnonzero(verdicts.row_flags)
    spans = spans_of(outlying)
    long = spans[lengths(spans) >= 5]
    long = long[np.argsort(-lengths(long), kind="stable")[:MOST_CAUSES]]
    groups = [np.arange(first, last + 1) for first, last in long]
    for rows in [
        *groups,
        np.setdiff1d(outlying, np.concatenate([outlying[:0], *groups]), assume_unique=True),
    ]:
        if len(rows):
            away = (table.take(rows[spread_sample(len(rows), 300, 0)]) - robust.mean) / standard.scale
            added = (np.nansum(away**2) / len(away) - usual) * len(rows) * (1 - len(outlying) / standard.rows)
            message = f"{count(len(rows), 'outlying row')}: {place(table, spans_of(rows))}"
            yield Cause("rows", (), numbered(spans_of(rows)), len(rows), min(added / total, 1.0), message)

    cells, spread = verdicts.cells, exam.model.scaling.spread
    added = (
        np.bincount(cells.column, cells.miss.astype(float) ** 2, len(spread)) * (spread / standard.scale) ** 2
    )
    for column in np.argsort(-added)[:MOST_CAUSES]:
        if len(own := cells.where(cells.column == column)):
            worst, name = np.abs(own.miss).argmax(), table.columns[column]
            size = amount(own.miss[worst] * spread[column], table.units[column], signed=True)
            where = place(table, spans_of(own.row[[worst]].astype(int)))
            message = f"{count(len(own), 'bad cell')} in {name}, the largest {size} at {where}"
            hit = numbered(spans_of(own.row.astype(int)))
            yield Cause("cells", (name,), hit, len(own), min(added[column] / total, 1.0), message)
