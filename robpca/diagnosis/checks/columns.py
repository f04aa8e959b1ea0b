"""Checks of whole columns: empty, constant, or a repeat of others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from robpca.diagnosis.findings import Finding
from robpca.diagnosis.relations import CORRELATED
from robpca.wording import listing

if TYPE_CHECKING:
    from robpca.diagnosis.analysis import Analysis


def empty_column(analysis: Analysis) -> Iterator[Finding]:
    if names := analysis.rank.empty_columns:
        message = f"{listing(names)} {'have' if len(names) > 1 else 'has'} no value at all."
        advice = "Check the tag name and the export, or leave it out with --exclude."
        yield Finding("empty_column", "error", names, (), len(names), message, advice)


def constant_column(analysis: Analysis) -> Iterator[Finding]:
    if names := analysis.rank.constant_columns:
        table = analysis.table
        level = dict(zip(table.columns, table.low.tolist(), strict=True))
        message = (
            f"{listing([f'{name} (always {level[name]:.10g})' for name in names])} "
            f"never change{'s' * (len(names) == 1)}."
        )
        advice = "Left out of the components. If it should vary, the sensor is dead; if not, --exclude it."
        yield Finding("constant_column", "warning", names, (), len(names), message, advice)


def dependent_columns(analysis: Analysis) -> Iterator[Finding]:
    for relation in analysis.rank.relations:
        message = f"{relation.equation}, {'exactly' if relation.exact else 'to the recorded digits'}."
        advice = f"Drop {relation.drop}: it adds no information, and counts the same signal twice."
        yield Finding(
            "dependent_columns", "warning", relation.columns, (), len(relation.columns), message, advice
        )


def correlated_columns(analysis: Analysis) -> Iterator[Finding]:
    spelt_out = {frozenset(relation.columns) for relation in analysis.rank.relations}
    for names in sorted(analysis.rank.correlated_groups, key=len, reverse=True):
        if frozenset(names) not in spelt_out:
            message = f"{listing(names)} are nearly one signal (|r| > {CORRELATED})."
            advice = "They cross-check each other, but together they weigh more in the components."
            yield Finding("correlated_columns", "info", names, (), len(names), message, advice)
