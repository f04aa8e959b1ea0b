"""Which of the rows above the data holds the names."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from robpca.io.layout.body import NO_HEADER, Body, first_full_row, lines_around
from robpca.io.layout.head import Head
from robpca.io.values.stamps import TIME_NAME
from robpca.io.values.units import UNIT, mostly_units
from robpca.numerics.arrays import Bools, Floats

MARKER = r"([#%!*]|~\w+)$"  # before names that are written as a comment, as NumPy and gnuplot do
LONG_AXIS = 12  # so many numbers rise by chance once in 500 million rows
FUNCTION_WORDS = r"\b(the|of|by|to|from|for|and|are|is|was|were|with|der|die|das|und|les?|des|van)\b"


def find_header(head: Head, spaced: bool) -> int:
    if not head.data.any():
        return int(head.filled.any(axis=1).argmax())
    body = Body(head)
    first = first_full_row(head, body)
    covering = head.filled[:first, body.numeric].mean(axis=1) > 0.5
    if body.plain.any():  # the times may have no name
        covering |= head.filled[:first, body.plain].all(axis=1)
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


def _header_lines(head: Head, body: Body, named: list[int]) -> list[int]:
    """The last lines of words. A blank line may part the names from their units."""
    lines = [row for row in named if row in lines_around(head, named[-1])]
    above = named[: -len(lines)]
    complete = above and head.filled[above[-1], : body.width].all() and body.width > 1
    if complete and all(_are_units(head, row) for row in lines):
        return _header_lines(head, body, above)
    return lines


def _are_units(head: Head, row: int) -> bool:
    return mostly_units(head.text(row)) and bool(_sure_units(head)[row].any())


def _sure_units(head: Head) -> Bools:
    """A letter such as T or V is as likely a name."""
    return head.like(UNIT) & head.like("[^a-z]|..")


def is_prose(cells: Sequence[str]) -> bool:
    line = " ".join(cells).strip()
    ends_a_sentence = re.search(r"\)\.$|( \S+){2} \S*([a-z]{4}|\))[.:]$", line)
    return bool(ends_a_sentence) or len(set(re.findall(FUNCTION_WORDS, line))) > 1


def _is_preamble(head: Head, body: Body, row: int, first: int, spaced: bool) -> bool:
    """Whether a line of words is a sentence, or one of several of any length, and so holds no names."""
    cells, under = head.text(row), [own for own in range(row + 1, first) if head.filled[own].any()]
    other_width = len(cells) - bool(spaced and re.match(MARKER, cells[0])) != body.length
    cut_up = any(
        cell.count("(") != cell.count(")") or (other_width and cell.count(" ") > 2) for cell in cells
    )
    if is_prose(cells) and (spaced or cut_up):
        return True
    if spaced and ("=" in cells or (abs(len(cells) - body.length) > 1 and head.data[row].sum() > 1)):
        return True
    if spaced and len(cells) > body.length + 1:
        return cells[0].startswith(("#", "*", "%")) or first not in lines_around(head, row)
    ragged = len({len(cells), body.length, *head.lengths[under].tolist()}) > 3
    return other_width and ragged and bool(head.data[row].any())


def _best_names(head: Head, body: Body, rows: list[int], first: int) -> int:
    """Of the lines of a header, the one that tells most columns apart."""
    units = _sure_units(head)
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
    many_numbers = head.data.sum(axis=1) >= np.maximum(head.filled.sum(axis=1) / 3, 2)
    mixed = many_numbers & (head.words.sum(axis=1) > 1)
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
    if len(names) >= LONG_AXIS and not (np.diff(below) * steps[0] >= 0).all(axis=1).any():
        return True
    far_outside = (names > 2 * high - low) | (names < 2 * low - high)
    return len(names) >= 3 and bool(far_outside.mean() > 0.5)


def _evenly_spaced(rows: Floats) -> Bools:
    steps = np.diff(rows, axis=1)
    return np.isclose(steps, steps[:, :1], rtol=0.02, atol=0).all(axis=1) & (steps[:, 0] != 0)
