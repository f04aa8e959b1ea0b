"""Names that take more than one line of a header."""

from __future__ import annotations

import re
from collections import Counter
from itertools import accumulate

from robpca.io.layout.body import lines_around
from robpca.io.layout.head import Head
from robpca.io.values.stamps import TIME_NAME


def full_names(head: Head, header: int, first: int) -> list[str]:
    """Where the names repeat, they are joined with the line that tells those columns apart."""
    names = head.text(header)
    lines = [row for row in lines_around(head, header) if row < first and row != header]
    for row in (row for row in lines if row > header):  # the time may be named on a line of its own
        named = head.like(TIME_NAME)[row] & head.words[row]
        pairs = zip(names, _cells(head, row, len(names)), named, strict=False)
        names = [name or (cell if is_time else "") for name, cell, is_time in pairs]
    if not _repeats(names):
        return names
    worded = (row for row in lines if head.words[row].any())
    joins = (_joined(names, _cells(head, row, len(names)), row < header) for row in worded)
    return min([names, *joins], key=_repeats)


def _cells(head: Head, row: int, width: int) -> list[str]:
    return [*head.text(row), *[""] * width][:width]


def _repeats(names: list[str]) -> int:
    return sum(map(bool, names)) - len(set(names) - {""})


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _joined(names: list[str], others: list[str], above: bool) -> list[str]:
    """A heading above spans the blanks to its right. Groups go into every name, and remarks where needed."""
    if above:
        others = list(accumulate(others, _or_left))
    uses, groups = Counter(names), bool(_repeats(others))
    return [
        " ".join([other, name] if above else [name, other]).strip()
        if name
        and not re.match(rf"{re.escape(other)}(\W|$)", name)
        and (uses[name] > 1 or (groups and column))
        else name
        for column, (name, other) in enumerate(zip(names, others, strict=True))
    ]
