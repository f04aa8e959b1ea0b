"""Where in a table something is, in words: row numbers, with their time stamps or labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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

    @property
    def row_names(self) -> Callable[[Ints], list[str]]: ...

    @property
    def numbers(self) -> Callable[[Ints], Ints]: ...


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
    names = list(dict.fromkeys(table.row_names(span)))
    return " to ".join(name or "unknown" for name in names) if any(names) else ""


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
