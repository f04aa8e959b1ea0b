"""A code for each cell: what was wrong with it, and what became of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.cleaning.copies.original import Overlay
from robpca.cleaning.placing import NO_CELL, Placing
from robpca.cleaning.plan import IDENTIFIER, REASONS, UNFITTED, WORDY, Plan
from robpca.io.blocks import Part
from robpca.io.table import Table
from robpca.numerics.arrays import Ints

_SHORT = {UNFITTED: "gap", WORDY: "gap", IDENTIFIER: "identifier", NO_CELL: "gap"}
_NAMES = (*REASONS, "identifier", "censored")
CODES = ("ok", *(f"{fate} {name}" for fate in ("left", "blanked", "filled") for name in _NAMES))
UNCHECKED = "unchecked"


def codes_in(plan: Plan, rows: slice, width: int) -> Ints:
    """Of the measurement columns in these rows, as positions in CODES."""
    codes, ends = np.zeros((rows.stop - rows.start, width), np.int8), [rows.start, rows.stop]
    for marked in plan.kept:
        own = marked.rows[slice(*np.searchsorted(marked.rows, ends))]
        codes[own - rows.start, marked.column] = 1 + _NAMES.index(_SHORT.get(marked.reason, marked.reason))
    part = slice(*np.searchsorted(plan.row, ends))
    fate = 1 + plan.fills[part]
    codes[plan.row[part] - rows.start, plan.column[part]] = 1 + fate * len(_NAMES) + plan.reason[part]
    return codes


def flag_frame(table: Table, plan: Plan) -> pd.DataFrame:
    codes = codes_in(plan, slice(0, table.rows), len(table.columns))
    columns = (pd.Categorical.from_codes(own, CODES).remove_unused_categories() for own in codes.T)
    return pd.DataFrame(dict(zip(table.columns, columns, strict=True)), table.index())


def flag_tables(table: Table, plan: Plan) -> Iterator[pa.Table]:
    """For a table that has no source of its own shape."""
    for rows in table.row_blocks():
        codes = codes_in(plan, slice(rows[0], rows[-1] + 1), len(table.columns))
        yield beside_names(table, rows, [pa.array(CODES).take(own) for own in codes.T])


def beside_names(table: Table, rows: Ints, columns: Sequence[pa.Array]) -> pa.Table:
    """These measurement columns, after those that name the rows."""
    texts = {own.name: own for own in (table.row_labels, table.segments, table.label) if own}
    lead = {name: own.cells.take(rows) for name, own in texts.items()}
    if table.clock:
        lead = {table.clock.name: pa.array(table.clock.stamps(rows), pa.string())} | lead
    return pa.table([*lead.values(), *columns], [*lead, *table.columns])


def flag_overlays(placing: Placing, plan: Plan) -> list[Overlay]:
    """For each extent of the source."""
    table, extents = placing.table, placing.origin.extents
    if placing.is_plain:
        return [
            partial(_overlay, placing, partial(codes_in, plan, width=len(table.columns)), placing.positions)
        ]
    measured = [np.array(sorted(extent.measured)) for extent in extents]
    laid = [np.full((e.rows, len(e.measured)), len(CODES), np.int8) for e in extents]
    for j, codes in enumerate(codes_in(plan, slice(0, table.rows), len(table.columns)).T):
        number, row, column = placing.places(np.arange(table.rows), np.full(table.rows, j))
        for i in np.unique(number[number >= 0]):
            own = number == i
            laid[i][row[own], np.searchsorted(measured[i], column[own])] = codes[own]
    return [partial(_overlay, placing, own.__getitem__, at) for own, at in zip(laid, measured, strict=True)]


def _overlay(
    placing: Placing, codes_of: Callable[[slice], Ints], positions: Ints, part: Part, rows: slice
) -> dict[int, pa.Array]:
    """The codes for every column of the source but those that name the rows, or a reshaped table's tags."""
    roles, codes, words = part.parser.roles, codes_of(rows), pa.array([*CODES, UNCHECKED])
    naming = {*roles.time, roles.row_label, *map(part.order.index, part.grid.layout.index)}
    others = set() if placing.table.origin else set(range(len(part.order))) - naming
    unchecked = dict.fromkeys(others, pa.repeat(UNCHECKED, len(codes)))
    return unchecked | {i: words.take(own) for i, own in zip(positions.tolist(), codes.T, strict=True)}
