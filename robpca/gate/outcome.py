"""What the gate found, rule by rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from robpca.diagnosis.findings import Finding, verdict_of
from robpca.documents import document
from robpca.io.table import TableSummary
from robpca.numerics.arrays import Floats, Ints
from robpca.wording import listing


@dataclass(frozen=True)
class Trace:
    """What a plot of a faulty column needs."""

    column: str
    rows: Ints  # from 0
    measured: Floats
    expected: Floats | None  # by the other columns
    ends: Floats  # of the baseline's range


@dataclass(frozen=True)
class Fault:
    """One way in which a table departs from its baseline."""

    code: str
    columns: tuple[str, ...]
    message: str
    trace: Trace | None = None


@dataclass(frozen=True)
class Outcome:
    rule: str
    value: float
    limit: float
    passed: bool
    columns: tuple[str, ...] = ()
    message: str = ""


@dataclass(frozen=True, repr=False)
class GateResult:
    """True if the table passed, so `assert robpca.check(path)` is a test."""

    table: TableSummary
    rules: tuple[Outcome, ...]
    findings: tuple[Finding, ...]  # without the ignored ones
    faults: tuple[Fault, ...] = field(default=(), compare=False)  # behind the baseline's rules that failed

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.rules)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def novel(self) -> bool:
        """Whether the plant is somewhere that its baseline was not."""
        return any(finding.code == "novel" for finding in self.findings)

    @property
    def failures(self) -> list[str]:
        return [
            f"{o.rule}: {o.message or f'{o.value:g}, limit {o.limit:g}'}" for o in self.rules if not o.passed
        ]

    @property
    def reason(self) -> str:
        """In one line: why it failed, or else the columns in which it is novel."""
        failed = (o for o in self.rules if not o.passed)
        lines = [
            line.rstrip(".")
            for outcome, failure in zip(failed, self.failures, strict=True)
            for line in (outcome.message if outcome.rule.startswith("findings") else failure).splitlines()
        ]
        novel = (
            f"novel: {listing(f.columns) or 'no one column'}" for f in self.findings if f.code == "novel"
        )
        return "; ".join(lines or novel)

    def __repr__(self) -> str:
        verdict = f"{self.table.name} {'passed' if self.passed else 'failed'}"
        return f"<{'; '.join([verdict, *self.failures])}>"

    def to_dict(self) -> dict[str, Any]:
        parts = {"table": self.table, "rules": self.rules, "findings": self.findings}
        return document(passed=self.passed, verdict=verdict_of(self.findings), **parts)


def combined(results: Mapping[str, GateResult | str], several: bool = False) -> dict[str, Any]:
    """The document of one file, or of several. A string is the reason why a file could not be checked."""
    each = [
        document(passed=False, file=file, error=r) if isinstance(r, str) else r.to_dict()
        for file, r in results.items()
    ]
    if len(each) == 1 and not several:
        return each[0]
    return document(passed=all(one["passed"] for one in each), files=each)
