"""A finding, how severe it is, and how findings are ordered and grouped."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from robpca.diagnosis.codes import LOSSES
from robpca.diagnosis.places import Span
from robpca.wording import count, listing

SEVERITIES = ("info", "warning", "error")


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with a table, or worth knowing. docs/findings.md lists the codes.

    Attributes
    ----------
    code : str
    severity : "info", "warning" or "error"
    columns : tuple of str
    rows : tuple of (first, last)
        Inclusive, counted from 1, and at most 1,000.
    count : int
        Of cells or rows; of columns where it is about whole columns.
    message, advice : str

    Examples
    --------
    >>> from robpca import datasets, diagnose
    >>> finding = diagnose(datasets.reactor().frame).findings[0]
    >>> finding.code, finding.columns, finding.rows
    ('spikes', ('P_out',), ((34, 34), (88, 88)))
    """

    code: str
    severity: str
    columns: tuple[str, ...]
    rows: tuple[Span, ...]
    count: int
    message: str
    advice: str


@dataclass(frozen=True)
class Shares:
    """Where a share of bad cells or rows becomes a warning and an error."""

    warning: float = 0.01
    error: float = 0.05
    column_error: float = 0.20

    def severity(self, of_table: float, of_column: float = 0.0, least: str = "info") -> str:
        if of_table >= self.error or of_column >= self.column_error:
            return "error"
        return "warning" if of_table >= self.warning else least


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Worst first, and otherwise in the order given."""
    return tuple(sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity)))


def verdict_of(findings: Iterable[Finding]) -> str:
    found = {finding.severity for finding in findings}
    return "error" if "error" in found else "warning" if "warning" in found else "ok"


def alike(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Runs of one severity and code."""
    return [list(group) for _, group in groupby(findings, lambda finding: (finding.severity, finding.code))]


def grouped(findings: Iterable[Finding], most: int = 2) -> list[Finding]:
    """For people: more than `most` findings of one kind become one, led by the first."""
    return [shown for same in alike(findings) for shown in (same if len(same) <= most else [_as_one(same)])]


def _as_one(same: list[Finding]) -> Finding:
    first, total = same[0], sum(finding.count for finding in same)
    columns = tuple(dict.fromkeys(name for finding in same for name in finding.columns))
    more = f"{len(same) - 1:,} more like it"
    if others := columns[len(first.columns) :]:
        more += f", in {listing(others, rest='other columns')}"
    if first.code in LOSSES:
        more += f": {count(total, 'cell')} in all"
    return replace(first, columns=columns, count=total, message=f"{first.message} {more}.")
