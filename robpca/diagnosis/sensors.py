"""The state of each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.codes import OF_THE_TABLE
from robpca.diagnosis.findings import Finding, verdict_of
from robpca.diagnosis.subject import Subject
from robpca.models.kinds import Kinds
from robpca.models.tags import Tag


@dataclass(frozen=True)
class Sensor:
    column: str
    kind: str
    status: str  # "ok", "warning" or "error"
    available: float  # share of the rows with a reading
    findings: tuple[str, ...]  # the codes of those about it, worst first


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
