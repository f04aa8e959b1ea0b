"""Change cells in delimited text, and no other character."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from robpca.io.formats.delimited import lines_in
from robpca.io.formats.separators import QUOTED, fields_of, split_lines
from robpca.io.writers.delimited import LONE_BLANK, SPACED_BLANK
from robpca.numerics.arrays import Ints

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


def spliced(text: str, sep: str, shape: tuple[int, int], row: Ints, column: Ints, new: Sequence[str]) -> str:
    """`text` has so many rows and columns, and the cells to change come in its order."""
    if (ends := _ends_of_cells(text, sep, shape)) is not None:
        cell = row * shape[1] + column
        return _between(text, sep, (ends[cell] + 1).tolist(), ends[cell + 1].tolist(), new)
    records = records_of(text, sep, shape[0])
    edited = _between_spaces if sep == " " else partial(_between_separators, sep)
    for number, own in groupby(zip(row.tolist(), column.tolist(), new, strict=True), itemgetter(0)):
        records[number] = edited(records[number], own)
    return "".join(records)


def _ends_of_cells(text: str, sep: str, shape: tuple[int, int]) -> Ints | None:
    """Where each ends, after a -1, if the rows are all whole and none needs parsing. Most blocks are so."""
    rows, width = shape
    if sep == " " or width == 1 or '"' in text or not text.isascii():
        return None
    codes = np.frombuffer(text.encode(), np.uint8)
    ends = np.flatnonzero((codes == ord(sep)) | (codes == ord("\n")))
    breaks = np.flatnonzero(codes[ends] == ord("\n"))
    whole = len(ends) == rows * width and np.array_equal(breaks, np.arange(width - 1, len(ends), width))
    return np.r_[-1, ends] if whole else None


def _between(text: str, sep: str, starts: list[int], stops: list[int], new: Sequence[str]) -> str:
    pieces, done = list[str](), 0
    for start, stop, own in zip(starts, stops, new, strict=True):
        old = text[start:stop].rstrip("\r")
        pieces += text[done:start], _in_place_of(old, f'"{own}"' if sep in own else own)
        done = start + len(old)
    return "".join([*pieces, text[done:]])


def _between_separators(sep: str, record: str, edits: Iterable[Edit]) -> str:
    body = record.rstrip("\r\n")
    fields = fields_of(body, sep)
    # Some programs quote only words, and then a number that replaces one needs no quotes.
    all_quoted = '"' in fields[-1] and all('"' in field for field in fields)
    for _, column, new in edits:
        if column >= len(fields):
            fields += [""] * (column + 1 - len(fields))
        fields[column] = _in_place_of(fields[column], f'"{new}"' if all_quoted or sep in new else new)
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
