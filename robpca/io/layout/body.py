"""Where the data begin.

The later half of the rows with numbers is taken to be data. It shows which columns are numeric and how full
a row is, and the rows above are judged against that.
"""

from __future__ import annotations

import numpy as np

from robpca.io.layout.head import Head
from robpca.io.values.stamps import DATE
from robpca.io.values.units import RULE, UNIT

NO_HEADER = -1  # the row before the first, so that the data start at 0
MOST_DETAIL_LINES = 5  # that look like data, above the names; more are the data themselves
MOST_HEADER_LINES = 20  # under the names, such as units, ranges and serial numbers


class Body:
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


def lines_around(head: Head, row: int) -> range:
    """The lines that no blank one parts from this one."""
    blank = np.flatnonzero(~head.filled.any(axis=1))
    return range(blank[blank < row].max(initial=-1) + 1, blank[blank > row].min(initial=len(head.filled)))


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
    body = Body(head)
    stamped = np.flatnonzero(body.stamped[header + 1 :][:MOST_HEADER_LINES])
    lines = np.arange(header + 1, header + 1 + (stamped[0] if len(stamped) else 0))
    keyed = (head.words & head.like("[a-z]"))[lines][:, body.times].any(axis=1)
    return int(lines[keyed | ~(head.data | head.gaps)[lines].any(axis=1)].max(initial=-1)) + 1


def first_full_row(head: Head, body: Body) -> int:
    """The first row with about as many numbers as the data have, passing over details of the export."""
    keyed = head.words[:, body.numeric].any(axis=1) | head.like(":$")[:, 0]
    keyed |= head.words[:, 0] & ~head.filled[body.start :, 0].any()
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


def _lines_of_names(head: Head, body: Body) -> list[int]:
    """Those above the body that have different words over most of its numbers. One may recur."""
    words = head.words[: body.start, body.numeric]
    found: dict[tuple[str, ...], int] = {}
    for row in np.flatnonzero((words.mean(axis=1) > 0.5) & ~body.stamped[: body.start]).tolist():
        cells = head.text(row)
        if len(set(cells) - {""}) > 1 or words.shape[1] == 1:
            found.setdefault(tuple(cells), row)
    return list(found.values())
