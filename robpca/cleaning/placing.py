"""From the cells of a table to those of its source, which may have another shape, or more rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike

import numpy as np

from robpca.cleaning.copies.original import Changes
from robpca.cleaning.plan import Marked, Plan
from robpca.io.origin import Extent, Origin
from robpca.io.table import Table
from robpca.io.write import kind_of
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.wording import count, listing

NO_CELL = "gap or held value that the input has no cell for"


@dataclass(frozen=True)
class Placing:
    table: Table
    origin: Origin
    positions: Ints  # of the measurements, in the table's header

    @classmethod
    def of(cls, table: Table) -> Placing:
        place, width = {name: i for i, name in enumerate(table.header)}, len(table.header)
        positions = np.array([place[name] for name in table.columns])
        extent = Extent(table.rows_read or table.rows, width, frozenset(positions.tolist()))
        return cls(table, table.origin or Origin("wide", [extent], partial(_in_rows, width)), positions)

    @property
    def is_plain(self) -> bool:
        return self.table.origin is None and self.table.source_rows is None

    def fits(self, path: str | PathLike[str] | None) -> bool:
        """Whether this file can hold the source in its own shape."""
        extents = self.origin.extents
        is_book = path is not None and kind_of(path) == "xlsx" and all(own.sheet for own in extents)
        return not self.table.is_computed and (len(extents) == 1 or is_book)

    def places(self, row: Ints, column: Ints) -> tuple[Ints, Ints, Ints]:
        return self.origin.places(self.table.numbers(row.astype(int)) - 1, self.positions[column])

    def changes(self, plan: Plan, values: Floats) -> tuple[list[Changes], Ints]:
        """Those of each extent, and which of the plan's they are, one extent after the other."""
        number, row, column = self.places(plan.row, plan.column)
        order = np.lexsort((column, row, number))
        order = order[number[order] >= 0]
        parts = np.split(order, np.searchsorted(number[order], np.arange(1, len(self.origin.extents))))
        return [Changes(row[own], column[own], values[own]) for own in parts], order

    def notes(self) -> Iterator[str]:
        """Of a copy in the source's own shape."""
        table = self.table
        if table.origin:
            yield f"The copy has the input's shape ({table.origin.shape}), and the log counts its rows."
        if table.rows_read or (table.origin and table.origin.chosen_by):
            yield "Only the chosen rows were cleaned. The others are copied as they are."
        if table.origin and table.origin.shape != "transposed" and any("(--good)" in n for n in table.notes):
            yield "Quality columns stay as they were, also beside a new value. --good any reads those values."

    def instead(self) -> str:
        """What a copy that does not fit lacks, and what it has."""
        table, extents = self.table, self.origin.extents
        wrote = f"the copy is the table as it was read, {count(table.rows, 'row')} with a column for each tag"
        if options := [f"--{name}" for name in ("every", "preprocess") if name in table.recipe]:
            return f"the input's own values, titles and other columns: {wrote}, after {listing(options)}"
        parts = count(len(extents), "sheet" if extents[0].sheet else "file")
        return f"the {parts} with their own stamps: {wrote}"


def _in_rows(width: int, rows: Ints, columns: Ints) -> Ints:
    return rows * width + columns


def only(plan: Plan, placed: Bools) -> Plan:
    """The plan without the changes that have no cell to go in."""
    rows, columns = plan.row[~placed], plan.column[~placed]
    left = (Marked(NO_CELL, j, rows[columns == j], True) for j in np.unique(columns).tolist())
    arrays = {
        name: getattr(plan, name)[placed] for name in ("row", "column", "reason", "fills", "amid_fault")
    }
    return replace(plan, kept=(*plan.kept, *left), **arrays)
