"""A code for each cell: what was wrong with it, and what became of it."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.cleaning.plan import IDENTIFIER, REASONS, UNFITTED, WORDY, Plan
from robpca.io.read import Part
from robpca.io.table import Table
from robpca.numerics.arrays import Ints

_SHORT = {UNFITTED: "gap", WORDY: "gap", IDENTIFIER: "identifier"}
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


def flag_overlay(table: Table, plan: Plan, part: Part, rows: slice) -> dict[int, pa.Array]:
    """The codes for every column of the source but those that name the rows."""
    roles, codes, words = part.parser.roles, codes_in(plan, rows, len(table.columns)), pa.array(CODES)
    naming = {*roles.time, roles.row_label, *map(part.order.index, part.grid.layout.index)}
    unchecked = dict.fromkeys(set(range(len(table.header))) - naming, pa.repeat(UNCHECKED, len(codes)))
    measured = zip(table.selection.positions, codes.T, strict=True)
    return unchecked | {roles.candidates[j]: words.take(own) for j, own in measured}
