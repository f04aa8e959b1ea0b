"""Which of the first rows holds the names, and where the data begin.

The later half of the rows with numbers is taken to be data. It shows which columns are numeric and how full
a row is, and the rows above are judged against that.
"""

from __future__ import annotations

import numpy as np

from robpca.io.layout.head import Head
from robpca.io.values.stamps import DATE
from robpca.io.values.units import RULE, UNIT, mostly_units
from robpca.numerics.arrays import Bools, Floats

NO_HEADER = -1
NARROW = 4  # columns; in no more than these, a line such as "Exported:,2024-03-01" can pass for data
MOST_DETAIL_LINES = 5


class _Body:
    """What the rows that are surely data have in common."""

    def __init__(self, head: Head) -> None:
        with_data = np.flatnonzero(head.data.any(axis=1))
        rows = with_data[len(with_data) // 2 :]
        shares = head.data[rows].mean(axis=0)
        self.start = int(rows[0])
        self.numeric = shares > (0.5 if shares.max() > 0.5 else 0)
        self.plain = self.numeric & np.isfinite(head.values[rows]).any(axis=0)  # numbers, not times
        self.width = int(np.flatnonzero(head.filled[rows].any(axis=0))[-1]) + 1
        self.usual_count = float(np.median(head.data[rows][:, self.numeric].sum(axis=1)))


def find_header(head: Head) -> int:
    if not head.data.any():
        return int(head.filled.any(axis=1).argmax())
    body = _Body(head)
    first = _first_full_row(head, body)
    covering = head.filled[:first, body.numeric].mean(axis=1) > 0.5
    named = np.flatnonzero(covering & head.words[:first, body.numeric].any(axis=1)).tolist()
    if named and head.filled[named[-1]].sum() >= body.width / 2:
        return _best_names(head, body, _last_run(named), first)
    dates_as_names = (head.data[first] & np.isnan(head.values[first]))[body.plain].any()
    if head.words[first, body.numeric].any() or dates_as_names:
        return first
    if _names_are_numbers(head.values[first:, body.numeric]):
        return first
    if not named and first and _names_are_status_words(head, first - 1):
        return first - 1
    return max(named, default=NO_HEADER)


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
    return header + 1 + int(starts[below].argmax() if starts[below].any() else 0)


def _first_full_row(head: Head, body: _Body) -> int:
    """The first row with about as many numbers as the data have, passing over details of the export."""
    full = np.flatnonzero(head.data[:, body.numeric].sum(axis=1) > body.usual_count / 2)
    all_words = np.flatnonzero(head.words[: body.start, body.numeric].all(axis=1)).tolist()
    if body.width > NARROW or not all_words:
        return int(full[0])
    names = next(row for row in all_words if head.text(row) == head.text(all_words[-1]))  # they may recur
    above = full[full < names]
    keyed = head.words[above][:, body.numeric].any(axis=1) | head.like(":$")[above, 0]
    set_off = len(above) and not head.filled[above[-1] : names].any(axis=1).all()
    are_details = len(above) <= MOST_DETAIL_LINES and (keyed.all() or set_off)
    return int(full[len(above) if are_details else 0])


def _last_run(rows: list[int]) -> list[int]:
    """The last of the rows, and those that lead up to it without a break."""
    return [row for i, row in enumerate(rows) if rows[-1] - row == len(rows) - 1 - i]


def _best_names(head: Head, body: _Body, rows: list[int], first: int) -> int:
    """Of adjacent rows of words, the one that tells most columns apart."""

    def merit(row: int) -> tuple[int, int]:
        distinct = len(set(head.text(row)[: body.width]) - {""}) - int(head.data[row].sum())
        fits = bool(head.lengths[row] <= max(head.lengths[first], body.width) + 1)
        # Of equals, names come before descriptions, but after comments and "key, value" lines.
        names_last = body.width <= 2 or head.text(rows[0])[0].startswith("#")
        return distinct * fits, row if names_last else -row

    return max((row for row in rows if row == rows[0] or not mostly_units(head.text(row))), key=merit)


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
