"""The checks. Each takes an `Analysis` and yields findings; a new one needs a function and a line below."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from robpca.diagnosis.checks import cells, columns, components, rows, sensors
from robpca.diagnosis.findings import Finding, ranked

if TYPE_CHECKING:
    from robpca.diagnosis.analysis import Analysis

# Among findings of one severity, this is the order in which they are shown: causes before effects.
CHECKS: tuple[Callable[[Analysis], Iterator[Finding]], ...] = (
    rows.outlying_rows,
    sensors.stuck,
    sensors.drift,
    columns.empty_column,
    cells.spikes,
    cells.sentinel,
    cells.non_numeric,
    cells.missing,
    rows.duplicate_rows,
    sensors.time_order,
    sensors.time_gap,
    components.distorted_components,
    columns.dependent_columns,
    columns.constant_column,
    sensors.trend,
    components.pseudo_dominance,
    columns.correlated_columns,
    components.unstable_loadings,
    components.poorly_explained,
)


def run_checks(analysis: Analysis) -> tuple[Finding, ...]:
    return ranked(finding for check in CHECKS for finding in check(analysis))
