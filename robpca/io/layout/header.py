"""Which of the first rows holds the names, and where the data begin.

The later half of the rows with numbers is taken to be data. It shows which columns are numeric and how full
a row is, and the rows above are judged against that.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from robpca.io.layout.head import Head
from robpca.io.values.stamps import DATE, TIME_NAME
from robpca.io.values.units import RULE, UNIT, mostly_units
from robpca.numerics.arrays import Bools, Floats

NO_HEADER = -1
MOST_DETAIL_LINES = 5  # that look like data, above the names
MOST_HEADER_LINES = 20
MARKER = r"([#%!*]|~\w+)$"  # before names that are written as a comment, as NumPy and gnuplot do
FUNCTION_WORDS = r"\b(the|of|by|to|from|for|and|are|is|was|were|with|der|die|das|und|les?|des|van)\b"


class _Body:
    """What the rows that are surely data have in common."""

    def __init__(self, head: Head) -> None:
        with_data = np.flatnonzero(head.data.any(axis=1))
        rows = with_data[len(with_data) // 2 :]
        shares = head.data[rows].mean(axis=0)
        self.start = int(rows[0])
        self.numeric = shares > (0.5 if shares.max() > 0.5 else 0)
        self.plain = self.numeric & np.isfinite(head.values[rows]).any(axis=0)  # numbers, not times
        self.width = int(np.flatnonzero(head.filled[rows].mean(axis=0) >= min(shares.max(), 0.1))[-1]) + 1
        self.length = int(np.median(head.lengths[rows]))
        self.usual_count = float(np.median(head.data[rows][:, self.numeric].sum(axis=1)))
        self.times = (self.numeric & ~self.plain).nonzero()[0][:1]  # the first column of stamps, if any
        self.stamped = (head.data & np.isnan(head.values))[:, self.times].sum(axis=1) > 0


def find_header(head: Head, spaced: bool) -> int:
    if not head.data.any():
        return int(head.filled.any(axis=1).argmax())
    body = _Body(head)
    first = _first_full_row(head, body)
    covering = head.filled[:first, body.numeric].mean(axis=1) > 0.5
    worded = np.flatnonzero(covering & head.words[:first, body.numeric].any(axis=1)).tolist()
    named = [row for row in worded if not _is_preamble(head, body, row, first, spaced)]
    named = [row for row in named if not body.stamped[row]] or named
    if (lines := _header_lines(head, body, named)) and head.filled[lines].sum(axis=1).max() >= body.width / 2:
        return _best_names(head, body, lines, first)
    dates_as_names = (head.data[first] & np.isnan(head.values[first]))[body.plain].any()
    if head.words[first, body.numeric].any() or dates_as_names:
        return first
    if _names_are_numbers(head.values[first:, body.numeric]):
        return first
    if not named and first and _names_are_status_words(head, first - 1) and first - 1 not in worded:
        return first - 1
    return max(named, default=NO_HEADER)


def _header_lines(head: Head, body: _Body, named: list[int]) -> list[int]:
    """The last lines of words. A blank line may part the names from their units."""
    lines = [row for row in named if row in lines_around(head, named[-1])]
    above = named[: -len(lines)]
    complete = above and head.filled[above[-1], : body.width].all() and body.width > 1
    if complete and all(_are_units(head, row) for row in lines):
        return _header_lines(head, body, above)
    return lines


def _are_units(head: Head, row: int) -> bool:
    """A letter such as T or V is as likely a name."""
    return mostly_units(head.text(row)) and bool((head.like(UNIT) & head.like(r"\PL|.."))[row].any())


def lines_around(head: Head, row: int) -> range:
    """The lines that no blank one parts from this one."""
    blank = np.flatnonzero(~head.filled.any(axis=1))
    return range(blank[blank < row].max(initial=-1) + 1, blank[blank > row].min(initial=len(head.filled)))


def is_prose(cells: Sequence[str]) -> bool:
    line = " ".join(cells).strip()
    ends_a_sentence = line.endswith(").") or (
        len(line.split()) > 3 and re.search(r"([a-z]{4}|\))[.:]$", line)
    )
    return bool(ends_a_sentence) or len(set(re.findall(FUNCTION_WORDS, line))) > 1


def first_data_row(head: Head, header: int) -> int:
    below = slice(header + 1, None)
    numeric = head.data[below].sum(axis=0) >= np.maximum(head.words[below].sum(axis=0), 1)
    values, words = head.data[:, numeric].sum(axis=1), head.words[:, numeric].sum(axis=1)
    gaps = (head.gaps & ~head.like(RULE))[:, numeric].sum(axis=1)
    if header == NO_HEADER:
        as_long = (head.lengths == np.median(head.lengths)) & (values > 0)
        starts = (words == 0) & (as_long | (values + gaps >= numeric.sum() / 2))
    else:
        dated = head.like(DATE)[:, numeric].any(axis=1)
        has_units = (head.like(UNIT) & head.words).any(axis=1)  # a unit can be "1"
        starts = dated | (values + gaps > words) | ((values > 0) & ~has_units)
        starts[: _end_of_details(head, header)] = False
    return header + 1 + int(starts[below].argmax() if starts[below].any() else 0)


def _end_of_details(head: Head, header: int) -> int:
    """Serial numbers and spans may stand under the names. Where rows have stamps, those show the data."""
    if not head.data.any():
        return 0
    body = _Body(head)
    stamped = np.flatnonzero(body.stamped[header + 1 :][:MOST_HEADER_LINES])
    lines = np.arange(header + 1, header + 1 + (stamped[0] if len(stamped) else 0))
    keyed = (head.words & head.like(r"\pL"))[lines][:, body.times].any(axis=1)
    return int(lines[keyed | ~(head.data | head.gaps)[lines].any(axis=1)].max(initial=-1)) + 1


def _first_full_row(head: Head, body: _Body) -> int:
    """The first row with about as many numbers as the data have, passing over details of the export."""
    keyed = head.words[:, body.numeric].any(axis=1) | head.like(":$")[:, 0]
    full = head.data[:, body.numeric].sum(axis=1) > body.usual_count / 2
    overlong = keyed & head.data[:, max(body.width, body.length) + 1 :].any(axis=1)
    rows = np.flatnonzero(full & ~overlong if (full & ~overlong).any() else full)
    unlike = (keyed | bool(len(body.times))) & ~body.stamped
    for names in reversed(_lines_of_names(head, body)):
        above = rows[rows < names]
        alike = above[~unlike[above]]
        set_off = 0 < len(alike) <= MOST_DETAIL_LINES and alike[-1] not in lines_around(head, names)
        if len(above) < len(rows) and (set_off or not len(alike)):
            return int(rows[len(above)])
    return int(rows[0])


def _lines_of_names(head: Head, body: _Body) -> list[int]:
    """Those above the body that have different words over most of its numbers. One may recur."""
    words = head.words[: body.start, body.numeric]
    found: dict[tuple[str, ...], int] = {}
    for row in np.flatnonzero((words.mean(axis=1) > 0.5) & ~body.stamped[: body.start]).tolist():
        cells = head.text(row)
        if len(set(cells) - {""}) > 1 or words.shape[1] == 1:
            found.setdefault(tuple(cells), row)
    return list(found.values())


def _is_preamble(head: Head, body: _Body, row: int, first: int, spaced: bool) -> bool:
    """Whether a line of words is a sentence, or one of several of any length, and so holds no names."""
    cells, under = head.text(row), [own for own in range(row + 1, first) if head.filled[own].any()]
    misfit = len(cells) - bool(spaced and re.match(MARKER, cells[0])) != body.length
    cut_up = any(cell.count("(") != cell.count(")") or (misfit and cell.count(" ") > 2) for cell in cells)
    if is_prose(cells) and (spaced or cut_up):
        return True
    if spaced and ("=" in cells or (abs(len(cells) - body.length) > 1 and head.data[row].sum() > 1)):
        return True
    if spaced and len(cells) > body.length + 1:
        return cells[0].startswith(("#", "*", "%")) or first not in lines_around(head, row)
    ragged = len({len(cells), body.length, *head.lengths[under].tolist()}) > 3
    return misfit and ragged and bool(head.data[row].any())


def _best_names(head: Head, body: _Body, rows: list[int], first: int) -> int:
    """Of the lines of a header, the one that tells most columns apart."""
    units = head.like(UNIT) & head.like(r"\PL|..")
    over_times = head.like(TIME_NAME)[:, body.times].sum(axis=1) > 0

    def merit(row: int) -> tuple[float, bool, int]:
        cells = head.text(row)[: body.width]
        distinct = len(set(cells) - {""}) - head.data[row].sum() - units[row, : body.width].sum() / 2
        too_long = head.lengths[row] > max(head.lengths[first], body.width) + 1
        # Of equals, names come before descriptions, but after comments and "key, value" lines.
        names_last = body.width <= 2 or head.text(rows[0])[0].startswith("#")
        return distinct - too_long, over_times[row], row if names_last else -row

    rows = [row for row in rows if row == rows[0] or not _are_units(head, row)]
    # Names that are followed by numbers of their own head a small table of details.
    mixed = (head.words.sum(axis=1) > 1) & (
        head.data.sum(axis=1) >= np.maximum(head.filled.sum(axis=1) / 3, 2)
    )
    details = max((row for row in range(rows[0], rows[-1]) if mixed[row]), default=-1)
    return max((row for row in rows if row > details), key=merit)


def _names_are_status_words(head: Head, row: int) -> bool:
    """Names differ, as in "Error, Fault". A row of failed readings repeats itself."""
    cells = head.text(row)
    return not head.data[row].any() and len(set(cells) - {""}) == len(cells) == head.lengths[row + 1]


def _names_are_numbers(rows: Floats) -> bool:
    """Whether the first row holds wavelengths, years or 0, 1, 2: numbers that run as no other row's do."""
    rows = rows[:, np.isfinite(rows[0])]
    names, below = rows[0], rows[1:][np.isfinite(rows[1:]).any(axis=1)]
    if len(below) and (repeats := (below == names).all(axis=1)).mean() < 0.3:
        below = below[~repeats]  # files joined end to end
    steps = np.diff(names)
    if not (len(steps) and len(below) and ((steps > 0).all() or (steps < 0).all())):
        return False
    low, high = np.nanmin(below), np.nanmax(below)
    # Among small whole numbers, such as ratings, an even row comes up by chance.
    by_chance = low <= names.min() and names.max() <= high < low + 100 and not (below % 1 > 0).any()
    if names.tolist() == list(range(len(names))):  # as pandas names the columns of an array
        return not (np.diff(below, axis=1) == 1).all(axis=1).any()
    long_enough = len(names) >= (3 if steps[0] == 1 else 4)
    if long_enough and _evenly_spaced(names[None])[0] and not by_chance:
        return bool(_evenly_spaced(below).mean() < 0.1)
    far_outside = (names > 2 * high - low) | (names < 2 * low - high)
    return len(names) >= 3 and bool(far_outside.mean() > 0.5)


def _evenly_spaced(rows: Floats) -> Bools:
    steps = np.diff(rows, axis=1)
    return np.isclose(steps, steps[:, :1], rtol=0.02, atol=0).all(axis=1) & (steps[:, 0] != 0)
