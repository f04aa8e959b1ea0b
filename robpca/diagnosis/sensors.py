"""The state of each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.findings import Finding, Span, verdict_of
from robpca.diagnosis.subject import Subject
from robpca.io.table import Table
from robpca.models.kinds import Kinds
from robpca.models.tags import Tag

# These name columns without saying that anything is wrong with their instruments.
OF_THE_TABLE = ("outlying_rows", "modes", "dependent_columns", "correlated_columns", "poorly_explained")
# These ask for someone to go to an instrument.
OF_AN_INSTRUMENT = ("stuck", "drift", "offset", "gain", "noise", "out_of_range", "empty_column")


@dataclass(frozen=True)
class Sensor:
    column: str
    kind: str
    status: str  # "ok", "warning" or "error"
    available: float  # share of the rows with a reading
    findings: tuple[str, ...]  # the codes of those about it, worst first


@dataclass(frozen=True)
class Attention:
    """An instrument that someone should look at."""

    finding: Finding
    when: str


def kinds_of(subject: Subject, kinds: Kinds) -> list[str]:
    """Of all the columns. One that never changes is a state."""
    table = subject.table
    kind = np.where(np.isnan(table.low), "continuous", "state").astype(object)
    kind[subject.live] = kinds.names
    return [subject.tags.get(name, Tag()).kind or own for name, own in zip(table.columns, kind, strict=True)]


def describe_sensors(subject: Subject, kinds: Kinds, findings: Sequence[Finding]) -> tuple[Sensor, ...]:
    """In the table's order."""
    table, about = subject.table, defaultdict(list)
    for finding in findings:
        for name in finding.columns if finding.code not in OF_THE_TABLE else ():
            about[name].append(finding)
    codes = {name: tuple(dict.fromkeys(finding.code for finding in own)) for name, own in about.items()}
    return tuple(
        Sensor(name, kind, verdict_of(about[name]), 1 - gaps / table.rows, codes.get(name, ()))
        for name, kind, gaps in zip(table.columns, kinds_of(subject, kinds), table.gaps.tolist(), strict=True)
    )


def needing_attention(table: Table, findings: Sequence[Finding], direction: int) -> list[Attention]:
    """Worst first. `direction` is -1 if the table has its newest row first."""
    return [
        Attention(f, _when(table, f.rows, direction or 1)) for f in findings if f.code in OF_AN_INSTRUMENT
    ]


def _when(table: Table, spans: Sequence[Span], direction: int) -> str:
    if not spans:
        return "throughout"
    ends = np.array([spans[0][0], spans[-1][1]])[::direction]
    first, last = (
        name or f"row {row}" for name, row in zip(table.row_names(ends - 1), ends.tolist(), strict=True)
    )
    if len(spans) > 1:
        return f"{len(spans):,} times from {first} to {last}"
    if ends[1] == (table.rows if direction > 0 else 1):
        return f"since {first}"
    return f"at {first}" if first == last else f"{first} to {last}"
