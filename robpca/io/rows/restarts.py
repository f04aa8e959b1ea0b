"""Where a clock starts again by design."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from robpca.io.columns.name_hints import is_batch
from robpca.io.table import Table
from robpca.wording import count

START = 0.05  # share of a clock's range, from its lowest stamp, in which a new batch begins


def with_restarts(table: Table) -> Table:
    """At each new segment or batch. With no name for them, only time that is counted from a start does so."""
    if not (clock := table.clock) or table.origin or table.rows < 2:
        return table
    seconds, steps = clock.seconds, np.diff(clock.seconds)
    named = table.segments or next((side for name, side in table.sides.items() if is_batch(name)), None)
    if named:
        new = (steps <= 0) & pc.not_equal(named.cells[1:], named.cells[:-1]).to_numpy()
    elif clock.kind != "date" and np.mean(steps > 0) > 0.5:
        low, high = np.fmin.reduce(seconds), np.fmax.reduce(seconds)
        near = low + START * (high - low)
        new = (seconds[1:] <= near) & (seconds[:-1] > near)
    else:
        return table
    notes = [f"the clock starts again {count(new.sum(), 'time')}: batches, read end to end (--by, --shape)"]
    return replace(
        table,
        clock=replace(clock, restarts=np.flatnonzero(new) + 1),
        notes=(*table.notes, *notes * bool(new.any() and not table.segments)),
    )
