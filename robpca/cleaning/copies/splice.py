"""Change cells in delimited text, and no other character."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter

from robpca.io.formats.delimited import lines_in
from robpca.io.formats.separators import QUOTED, fields_of, split_lines
from robpca.io.writers.delimited import LONE_BLANK, SPACED_BLANK

_SPACED_FIELD = re.compile(rf"[ \t]*(?:{QUOTED}[^ \t]*|[^ \t]+)")  # with the spaces that lead it

Edit = tuple[int, int, str]  # a row, a column, and the new text


def records_of(text: str, sep: str, rows: int) -> list[str]:
    """The text of each of these `rows`."""
    records = text.splitlines(keepends=True)
    if len(records) != rows:  # some cell holds a line break
        lines = lines_in(text)
        starts = [*split_lines(lines, sep)[1], len(lines)]
        records = ["".join(lines[start:end]) for start, end in pairwise(starts)]
    return records


def spliced(text: str, sep: str, rows: int, edits: Iterable[Edit]) -> str:
    """`text` has this many `rows`, and the edits come in their order."""
    records = records_of(text, sep, rows)
    edited = _between_spaces if sep == " " else partial(_between_separators, sep)
    for row, own in groupby(edits, itemgetter(0)):
        records[row] = edited(records[row], own)
    return "".join(records)


def _between_separators(sep: str, record: str, edits: Iterable[Edit]) -> str:
    body = record.rstrip("\r\n")
    fields = fields_of(body, sep)
    # Some programs quote only words, and then a number that replaces one needs no quotes.
    all_quoted = '"' in fields[-1] and all('"' in field for field in fields)
    for _, column, new in edits:
        if column >= len(fields):
            fields += [""] * (column + 1 - len(fields))
        text, old = f'"{new}"' if all_quoted or sep in new else new, fields[column]
        fields[column] = text if old == old.strip() else _in_place_of(old, text)
    return (sep.join(fields) or LONE_BLANK) + record[len(body) :]


def _between_spaces(record: str, edits: Iterable[Edit]) -> str:
    body = record.rstrip(" \t\r\n")
    fields = _SPACED_FIELD.findall(body)
    for _, column, new in edits:
        fields += [f" {SPACED_BLANK}"] * (column + 1 - len(fields))
        fields[column] = _in_place_of(fields[column], new or SPACED_BLANK)
    return "".join(fields) + record[len(body) :]


def _in_place_of(old: str, new: str) -> str:
    """With the padding of the old text."""
    text = old.strip()
    return old.replace(text, new, 1) if text else old + new
