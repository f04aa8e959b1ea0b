"""A finding, how severe it is, and how it says where."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import numpy as np

from robpca.io.table import Table
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import MOST_SPANS, longest_of
from robpca.wording import count, listing

Span = tuple[int, int]
SEVERITIES = ("info", "warning", "error")


class NamedRows(Protocol):
    """A table, as far as people's names for its rows go."""

    @property
    def row_names(self) -> Callable[[Ints], list[str]]: ...

    @property
    def numbers(self) -> Callable[[Ints], Ints]: ...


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
    return tuple(sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity)))


def verdict_of(findings: Iterable[Finding]) -> str:
    found = {finding.severity for finding in findings}
    return "error" if "error" in found else "warning" if "warning" in found else "ok"


def alike(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Runs of one severity and code."""
    return [list(group) for _, group in groupby(findings, lambda finding: (finding.severity, finding.code))]


def grouped(findings: Iterable[Finding], most: int = 2) -> list[Finding]:
    """For people: more than `most` findings of one kind become one, led by the first."""
    shown = []
    for same in alike(findings):
        first, *rest = same
        if len(same) <= most:
            shown += same
            continue
        columns = tuple(dict.fromkeys(name for finding in same for name in finding.columns))
        others = columns[len(first.columns) :]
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
    return tuple(map(tuple, (longest_of(spans, MOST_SPANS) + 1).tolist()))


def place(table: Table, spans: Ints) -> str:
    """Where, in words: the longest spans, with their time stamps or labels."""
    longest = longest_of(spans, 3)
    texts = [
        str(first) if first == last else f"{first}-{last}" for first, last in table.numbers(longest).tolist()
    ]
    if len(spans) > 3:
        texts.append(count(len(spans) - 3, "more place"))
    text = f"{'row' if len(spans) == 1 and spans[0, 0] == spans[0, 1] else 'rows'} {listing(texts)}"
    if len(spans) > 1 and not table.clock:  # samples have nothing to do with those between them
        names = [span_name(table, span) for span in longest]
        more = " and others" * (len(spans) > 3)
        return f"{text} ({', '.join(names)}{more})" if any(names) else text
    if len(spans) >= MOST_SPANS:  # a tally keeps no more, so the last is not known
        return f"{text} (the first at {row_name(table, spans[0, 0])})"
    name = span_name(table, spans.take([0, -1])) if len(spans) else ""
    return f"{text} ({'within ' * (len(spans) > 1)}{name})" if name else text


def spans_in(table: Table, spans: Sequence[Span]) -> Ints:
    """A finding's spans as (m, 2) positions in the table, from 0."""
    return table.rows_numbered(np.array(spans, int).reshape(-1, 2))


def row_name(table: NamedRows, row: int) -> str:
    """Its time stamp or label, or else its number."""
    at = np.array([row])
    return table.row_names(at)[0] or f"row {table.numbers(at)[0]}"


def span_name(table: Table, span: Ints) -> str:
    """By the time stamps or labels of its ends, which count from 0. Empty if the table has neither."""
    names = list(dict.fromkeys(table.row_names(span)))
    return " to ".join(name or "unknown" for name in names) if any(names) else ""
