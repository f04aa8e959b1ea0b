"""A finding, how severe it is, and how it says where."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from robpca.io.table import Table
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import MOST_SPANS, lengths
from robpca.wording import count, listing

Span = tuple[int, int]
SEVERITIES = ("info", "warning", "error")


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    columns: tuple[str, ...]
    rows: tuple[Span, ...]  # inclusive, counted from 1, at most 1,000
    count: int  # of cells or rows; of columns where it is about whole columns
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
    return tuple(sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity)))


def verdict_of(findings: Iterable[Finding]) -> str:
    worst = max((finding.severity for finding in findings), key=SEVERITIES.index, default="info")
    return "ok" if worst == "info" else worst


def grouped(findings: Iterable[Finding], most: int = 2) -> list[Finding]:
    """For people: more than `most` findings of one kind become one, led by the first."""
    shown = []
    for _, group in groupby(findings, lambda finding: (finding.severity, finding.code)):
        first, *rest = same = list(group)
        if len(same) <= most:
            shown += same
            continue
        columns = tuple(dict.fromkeys(name for finding in same for name in finding.columns))
        others = [name for name in columns if name not in first.columns]
        total = sum(finding.count for finding in same)
        more = f"{len(rest):,} more like it" + (f", in {listing(others)}" if others else "")
        if first.code in ("spikes", "sentinel", "non_numeric", "missing"):
            more += f": {count(total, 'cell')} in all"
        shown.append(
            Finding(
                first.code,
                first.severity,
                columns,
                first.rows,
                total,
                f"{first.message} {more}.",
                first.advice,
            )
        )
    return shown


def numbered(spans: Ints) -> tuple[Span, ...]:
    """Spans as findings give them. Of too many, the longest stay."""
    if len(spans) > MOST_SPANS:
        spans = spans[np.sort(np.argsort(-lengths(spans), kind="stable")[:MOST_SPANS])]
    return tuple(map(tuple, (spans + 1).tolist()))


def place(table: Table, spans: Ints) -> str:
    """Where, in words: the longest spans, with time stamps or labels if there is just one."""
    longest = spans[np.sort(np.argsort(-lengths(spans), kind="stable")[:3])]
    texts = [
        str(first + 1) if first == last else f"{first + 1}-{last + 1}" for first, last in longest.tolist()
    ]
    if len(spans) > 3:
        texts.append(count(len(spans) - 3, "more place"))
    text = f"{'row' if lengths(spans).sum() == 1 else 'rows'} {listing(texts)}"
    names = list(dict.fromkeys(table.row_names(spans[0]))) if len(spans) == 1 else []
    return f"{text} ({' to '.join(name or 'unknown' for name in names)})" if any(names) else text
