"""Where in a table something is, in words: row numbers, with their time stamps or labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from robpca.io.table import Table
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import MOST_SPANS, longest_of
from robpca.wording import count, listing

Span = tuple[int, int]  # the first and the last row, counted from 1
MOST_NAMED = 3  # spans, which fit on a line


class NamedRows(Protocol):
    """A table, as far as people's names for its rows go."""

    def row_names(self, rows: Ints) -> list[str]: ...

    def numbers(self, rows: Ints) -> Ints: ...


def numbered(spans: Ints) -> tuple[Span, ...]:
    """Spans as findings give them. Of too many, the longest stay."""
    return tuple(map(tuple, (longest_of(spans, MOST_SPANS) + 1).tolist()))


def spans_in(table: Table, spans: Sequence[Span]) -> Ints:
    """A finding's spans as (m, 2) positions in the table, from 0."""
    return table.rows_numbered(np.array(spans, int).reshape(-1, 2))


def row_name(table: NamedRows, row: int) -> str:
    """Its time stamp or label, or else its number."""
    at = np.array([row])
    return table.row_names(at)[0] or f"row {table.numbers(at)[0]}"


def span_name(table: Table, span: Ints) -> str:
    """By the time stamps or labels of its ends, which count from 0. Empty if the table has neither."""
    return " to ".join(_end_names(table, span))


def place(table: Table, spans: Ints) -> str:
    """Where, in words: the longest spans, with their time stamps or labels."""
    longest, unnamed = longest_of(spans, MOST_NAMED), max(len(spans) - MOST_NAMED, 0)
    texts = [str(a) if a == b else f"{a}-{b}" for a, b in table.numbers(longest).tolist()]
    if unnamed:
        texts.append(count(unnamed, "more place"))
    one_row = len(spans) == 1 and spans[0, 0] == spans[0, 1]
    rows, names = f"{'row' if one_row else 'rows'} {listing(texts)}", ""
    if len(spans) == 1:
        names = span_name(table, spans[0])
    elif not table.clock:  # samples have nothing to do with those between them
        if any(samples := [span_name(table, span) for span in longest]):
            names = ", ".join(samples) + (" and others" if unnamed else "")
    elif len(spans) >= MOST_SPANS:  # a tally keeps no more, so the last is not known
        names = f"the first at {row_name(table, spans[0, 0])}"
    elif len(spans) and (ends := _end_names(table, spans.take([0, -1]))):
        names = f"between {listing(ends)}" if len(ends) > 1 else f"at {ends[0]}"
    return f"{rows} ({names})" if names else rows


def when(table: Table, spans: Sequence[Span], direction: int) -> str:
    """Of a finding's spans. `direction` is -1 if the newest row comes first, and 0 if there is no order."""
    ordered = spans_in(table, spans)[:: direction or 1, :: direction or 1]  # oldest first
    sizes = np.ptp(ordered, axis=1) + 1
    if not spans or sizes[0] == table.rows:
        return "throughout"
    if len(spans) >= MOST_SPANS:
        return f"in {MOST_SPANS:,} places or more"
    first, latest, last = (row_name(table, row) for row in (ordered[0, 0], *ordered[-1]))
    newest_row = table.rows - 1 if direction > 0 else 0
    if direction and ordered[-1, 1] == newest_row and sizes[-1] == sizes.max() > 1:
        earlier = "once" if len(spans) == 2 else f"{len(spans) - 1:,} times"
        return f"since {latest}" if len(spans) == 1 else f"since {latest}, and {earlier} before"
    if len(spans) == 1:
        return f"at {first}" if first == last else f"{first} to {last}"
    return f"{len(spans):,} times from {first} to {last}" if direction else f"in {len(spans):,} places"


def _end_names(table: Table, span: Ints) -> list[str]:
    names = list(dict.fromkeys(table.row_names(span)))
    return [name or "unknown" for name in names] if any(names) else []
