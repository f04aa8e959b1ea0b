"""Rows among the data that are not data: blanks, comments, repeated headers, totals and footers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from robpca.core.arrays import Bools, Floats, Ints
from robpca.tables.grid import Block
from robpca.tables.numbers import STATUS, is_missing, matches, tidy

TOTAL = (
    r"^((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|somme|mean|mittelwert|averages?|avg|median|min(imum)?"
    r"|max(imum)?|count|std\.? ?(dev)?|stdev|合计|总计)( ?[:(].*)?$"
)
COMMENT = r"^(#( |#|$|[a-z]{5})|//|```)"
FOOTER_ROWS = 12


def find_clutter(
    block: Block, values: Floats, timed: Bools | None, lead_words: Ints, preamble: Sequence[Sequence[str]]
) -> dict[str, Ints]:
    """Rows to leave out, by reason. `lead_words` are the rows whose first cell is a word among numbers."""
    cells, n = block.cells, len(values)
    numbers = np.isfinite(values).sum(axis=1)
    misplaced = np.zeros(n, bool) if timed is None else ~timed
    misplaced[lead_words] = True
    tail = np.zeros(n, bool)
    tail[np.flatnonzero(numbers)[-FOOTER_ROWS:]] = block.last
    leads = tidy(cells[0].combine_chunks())
    headers = [row for row in preamble if row and len(row) >= cells.num_columns - 1]
    echoes = (
        np.isin(leads.to_numpy(zero_copy_only=False), [row[0].strip() for row in headers])
        if _numeric(headers)
        else False
    )
    rows = np.flatnonzero(misplaced | tail | (numbers == 0) | echoes)
    if not len(rows):
        return {}

    text = tidy(pa.concat_arrays([column.combine_chunks() for column in cells.take(rows).columns]))

    def by_row(mask: Bools) -> Bools:
        return mask.reshape(-1, len(rows)).T

    filled = by_row(matches(text, "."))
    gaps = filled & by_row(is_missing(text) | matches(text, STATUS))
    dated = np.zeros(len(rows), bool) if timed is None else timed[rows]
    sparse = filled.sum(axis=1) <= max(cells.num_columns / 2, 1)
    totals = by_row(matches(text, TOTAL))
    for row, column in np.argwhere(totals & ~misplaced[rows, None]):
        # In a text column, "Average" is a total only at the end, and only if no other row says so.
        same = cells[int(column)].to_pylist().count(cells[int(column)][int(rows[row])].as_py())
        totals[row, column] = (
            tail[rows[row]] and same == 1 and totals[row:][tail[rows[row:]]].any(axis=1).all()
        )
    after_data = rows > np.flatnonzero((numbers > 0) & ~misplaced)[-1:].max(initial=-1)
    worded = filled[:, 0] & ~gaps[:, 0] & misplaced[rows]
    repeats = np.zeros(len(rows), bool)
    grid = by_row(text.to_numpy(zero_copy_only=False))
    for header in headers:
        shared = min(len(header), cells.num_columns)
        repeats |= (grid[:, :shared] == np.array([cell.strip() for cell in header[:shared]], object)).all(
            axis=1
        )

    remarks = (numbers[rows] == 0) & sparse & ~gaps.any(axis=1)
    remarks |= matches(leads.take(rows), COMMENT) & ~gaps[:, 0]
    remarks |= (
        worded & after_data & block.last & (sparse | (numbers[rows] == 0) | matches(leads.take(rows), ":$"))
    )
    reasons = {
        "empty": ~filled.any(axis=1),
        "repeated header": repeats,
        "totals": totals.any(axis=1),
        "remark": remarks,
    }
    found, taken = {}, dated
    for reason, mask in reasons.items():
        if (mask & ~taken).any():
            found[reason] = rows[mask & ~taken]
        taken = taken | mask
    return found


def _numeric(headers: Sequence[Sequence[str]]) -> bool:
    """A header of wavelengths, repeated, looks like data until its text is compared."""
    return any(row[-1].strip()[:1].isdigit() for row in headers)
