"""A code for each cell: what was wrong with it, and what became of it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.cleaning.plan import IDENTIFIER, REASONS, UNFITTED, WORDY, Plan
from robpca.io.table import Table
from robpca.numerics.arrays import Ints, blocks

_SHORT = {UNFITTED: "gap", WORDY: "gap", IDENTIFIER: "identifier"}
_NAMES = (*REASONS, "identifier")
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
    """With all the input's columns, in its order. The one that names the rows still does."""
    naming = table.time_column or (table.row_labels.name if table.row_labels else "")
    naming, words = naming if naming in table.header else naming.split(" + ")[0], pa.array(CODES)
    for rows in blocks(table.rows, len(table.header)):
        codes = codes_in(plan, rows, len(table.columns))
        columns = {name: words.take(own) for name, own in zip(table.columns, codes.T, strict=True)}
        columns[naming] = pa.array(table.row_names(np.arange(rows.start, rows.stop)))
        unchecked = pa.repeat(UNCHECKED, len(codes))
        yield pa.table([columns.get(name, unchecked) for name in table.header], list(table.header))
