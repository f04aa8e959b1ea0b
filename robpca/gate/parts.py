"""A table cut into days, or other parts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from robpca.errors import InputError
from robpca.io.rows.derived import named_as, with_values
from robpca.io.rows.resample import start_of
from robpca.io.rows.time_options import length_of
from robpca.io.table import Table
from robpca.models.baseline.profile import SHORTEST
from robpca.numerics.arrays import Ints

MOST_PARTS = 10_000  # each is checked on its own, so more would take many minutes


def parts_of(table: Table, split: str) -> Iterator[Table]:
    """Each part that has rows, in time order. Days start at midnight, and weeks on Monday."""
    if by_rows := re.fullmatch(r"([1-9]\d{0,8}) ?rows", str(split).strip().lower()):
        key = np.arange(table.rows, dtype=float) // int(by_rows[1])
    elif table.clock:
        seconds = pd.Series(table.clock.seconds).ffill().bfill().to_numpy()
        key = start_of(seconds, length_of(str(split), table.clock, "--split"))
    else:
        raise InputError("it has no dates or times to split by. Give --time, or a length such as 500rows.")
    order = np.argsort(key, kind="stable")
    cuts = np.flatnonzero(np.diff(key[order])) + 1
    if len(cuts) >= MOST_PARTS:
        raise InputError(
            f"--split gives {len(cuts) + 1:,} parts, past the limit of {MOST_PARTS:,}. Give a longer one."
        )
    # An export often has a row or two of the next day, which is no batch.
    sliver = min(SHORTEST, table.rows / (len(cuts) + 1) / 2)
    for rows in np.split(order, cuts[(cuts >= sliver) & (cuts <= table.rows - sliver)]):
        rows = np.sort(rows)
        start = "" if by_rows else table.row_names(rows[[seconds[rows].argmin()]])[0]
        first, last = table.numbers(rows[[0, -1]])
        yield _part(table, rows, f"{table.name} {start or f'rows {first}-{last}'}")


def _part(table: Table, rows: Ints, name: str) -> Table:
    """These rows under their own numbers, with blanks for codes and words."""
    censored = {j: own.among(rows) for j, own in table.censored.items()}
    return replace(
        with_values(named_as(table, rows), [table.take(rows)]),
        name=name,
        notes=(),
        words=(),
        sentinels=(),
        censored={j: own for j, own in censored.items() if len(own.row)},
        cut=table.cut and bool(rows[-1] == table.rows - 1),
    )
