"""Which character separates the cells of a text, and lines cut by it."""

from __future__ import annotations

import csv
import re
import threading
from collections import Counter
from collections.abc import Sequence

import numpy as np

from robpca.io.layout.head import Head
from robpca.io.options import MAX_LINE

# Each with a head start. A tab, semicolon or bar is seldom there by accident; a comma or a space may be.
SEPARATORS = {"\t": 0.25, ";": 0.2, "|": 0.15, ",": 0.05, " ": 0.0}
SAMPLE_LINES, SAMPLE_CHARACTERS = 30, 2000  # enough to show a pattern, however wide the table
# No cell between spaces has this, unless it marks thousands. The space is then that of a stamp.
BETWEEN_COMMAS = re.compile(r",(?!\d{2,3},\d{3}\b)[^\s,]*,")
QUOTED = r'"(?:[^"]++|"")*+"'
_FIELD_LIMIT = threading.Lock()  # csv keeps one limit for the whole process


def split_lines(lines: Sequence[str], sep: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each starts."""
    if sep == " ":
        lines = [line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows, starts = [], [0]
    with _FIELD_LIMIT:
        earlier = csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        try:
            for row in reader:
                rows.append(row)
                starts.append(reader.line_num)
        finally:
            csv.field_size_limit(earlier)
    return rows, starts[:-1]


def fields_of(row: str, sep: str) -> list[str]:
    """Cut where `split_lines` cuts, but with their quotes and padding."""
    if '"' not in row:
        return row.split(sep)
    mark = re.escape(sep)
    return re.findall(f"{mark}( *{QUOTED}[^{mark}]*|[^{mark}]*)", sep + row)


def guess_separator(lines: Sequence[str]) -> str:
    """The separator under which the later lines share a width and most of their cells are data."""
    lines = [line for line in lines if line.strip()]
    middle = _middle_row(lines)
    sample = [line[:SAMPLE_CHARACTERS].rstrip("\n") + "\n" for line in lines[middle:][:SAMPLE_LINES]]
    commas = sum(bool(BETWEEN_COMMAS.search(line)) for line in sample) > len(sample) / 2
    text = "".join(sample).replace("\t", "\t ")  # spaces also stand for tabs
    present = [sep for sep in SEPARATORS if sep in text and not (sep == " " and commas)]
    alone = len(present) == 1 and present != [" "]  # its cells then need no closer look
    merits = {sep: _merit(sample, sep, alone) if sep in present else 0 for sep in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if merits[best] and not (best in ", " and _is_one_column(lines[: middle + SAMPLE_LINES], best)):
        return best
    return ";" if any("," in line for line in sample) else ","  # one that leaves the lines whole


def _middle_row(lines: Sequence[str]) -> int:
    """A line near the middle that does not begin inside a quoted cell."""
    start = quotes = 0
    for number, line in enumerate(lines[: len(lines) // 2], 1):
        quotes += line.count('"')
        start = number if quotes % 2 == 0 else start
    return start if start > len(lines) // 4 else len(lines) // 2  # a stray mark closes nothing


def _merit(sample: Sequence[str], sep: str, alone: bool) -> float:
    rows = split_lines(sample, sep)[0]
    divided = [row for row in rows if len(row) > 1]
    if not divided or len(divided) < len(rows) / 2:
        return 0.0
    if alone:
        return 1.0
    head = Head(divided)
    data = head.data & ~head.like(r"[\t;|]")  # the start of a row would pass for a date
    # The digits after a decimal comma would pass for data, beside one cell that holds all the others.
    hidden = sum(cell.count(";") + cell.count("\t") for row in divided for cell in row) if sep == "," else 0
    data_share = data.sum() / max(head.filled.sum() + hidden, 1)
    cut_short = max(map(len, sample)) > SAMPLE_CHARACTERS
    agreement = 1.0 if cut_short else max(Counter(map(len, divided)).values()) / len(rows)
    return (data_share + SEPARATORS[sep] * (1 if data.any() else 0.5)) * (2 + agreement)


def _is_one_column(lines: Sequence[str], sep: str) -> bool:
    """Whether most lines are one number each, such as 20,5, under a name that `sep` does not divide."""
    cells = [line[:SAMPLE_CHARACTERS] for line in lines]
    if all(sep in cell for cell in cells):
        return False
    numbers = Head([[cell] for cell in cells]).values[:, 0]
    is_number = np.isfinite(numbers)
    first = int(is_number.argmax())
    return first > 0 and is_number[first:].mean() > 0.5 and sep not in cells[first - 1]
