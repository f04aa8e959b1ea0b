"""What the gate found, rule by rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from robpca.diagnosis.findings import Finding, verdict_of
from robpca.documents import document
from robpca.io.table import TableSummary


@dataclass(frozen=True)
class Fault:
    """One way in which a table departs from its baseline."""

    code: str
    columns: tuple[str, ...]
    message: str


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

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.rules)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        failures = "".join(
            f"; {o.rule}: {o.message or f'{o.value:g}, limit {o.limit:g}'}"
            for o in self.rules
            if not o.passed
        )
        return f"<{self.table.name} {'passed' if self.passed else 'failed'}{failures}>"

    def to_dict(self) -> dict[str, Any]:
        return document(passed=self.passed, verdict=verdict_of(self.findings), **vars(self))


def combined(results: Mapping[str, GateResult | str]) -> dict[str, Any]:
    """The document of one file, or of several. A string is the reason why a file could not be checked."""
    each = [
        document(passed=False, file=file, error=r) if isinstance(r, str) else r.to_dict()
        for file, r in results.items()
    ]
    return each[0] if len(each) == 1 else document(passed=all(one["passed"] for one in each), files=each)
