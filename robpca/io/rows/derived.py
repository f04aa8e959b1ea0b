"""A table made from another's rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from robpca.io.store import Spool
from robpca.io.table import Selection, Table, TextColumn
from robpca.numerics.arrays import Floats, Ints, extremes


def with_values(table: Table, chunks: Iterable[Floats], codes: tuple[tuple[int, float], ...] = ()) -> Table:
    """The table with these values, in which the `codes` are still to be read as gaps."""
    width = len(table.columns)
    spool, selection = Spool(width, table.store.origins), Selection(np.arange(width), codes)
    rows, gaps, ends = 0, np.zeros(width, int), np.full((2, width), np.nan)
    for chunk in filter(len, chunks):
        spool.append(np.ascontiguousarray(chunk))
        chunk = selection(chunk)
        rows, gaps = rows + len(chunk), gaps + np.isnan(chunk).sum(axis=0)
        ends = np.array(extremes(np.vstack([ends, *extremes(chunk)])))
    return replace(table, rows=rows, low=ends[0], high=ends[1], gaps=gaps, store=spool, selection=selection)


def named_as(table: Table, rows: Ints) -> Table:
    """With the times, labels and numbers of these rows. Its values are still those of all of them."""

    def side(column: TextColumn | None) -> TextColumn | None:
        return column and replace(column, cells=column.cells.take(rows))

    if clock := table.clock:
        run = np.searchsorted(clock.restarts, rows, "right")
        clock = replace(clock, seconds=clock.seconds[rows], restarts=np.flatnonzero(np.diff(run)) + 1)
    return replace(
        table,
        clock=clock,
        row_labels=side(table.row_labels),
        label=side(table.label),
        segments=side(table.segments),
        held={name: int((rows < first).sum()) for name, first in table.held.items()},
        rows_read=table.rows_read or table.rows,
        source_rows=table.numbers(rows) - 1,
    )
