"""A table cut into days, or other parts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from robpca.errors import InputError
from robpca.io.rows.derived import named_as, with_values
from robpca.io.rows.every import start_of
from robpca.io.table import Table
from robpca.models.profile import SHORTEST
from robpca.numerics.arrays import Ints

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "rows": 0}
MOST_PARTS = 10_000


def parse_split(text: str) -> tuple[int, int]:
    """A number, and the seconds in its unit, or 0 for rows."""
    found = re.fullmatch(rf"([1-9]\d{{0,8}}) ?({'|'.join(_SECONDS)})", str(text).strip().lower())
    if not found:
        raise InputError(f"--split is {text!r}. Give a length such as 1d, 8h, 30min, 1w or 500rows.")
    return int(found[1]), _SECONDS[found[2]]


def parts_of(table: Table, length: tuple[int, int]) -> Iterator[Table]:
    """Each part that has rows, in time order. Days start at midnight, and weeks on Monday."""
    number, unit = length
    if not unit:
        key = np.arange(table.rows, dtype=float) // number
    elif table.clock and table.clock.kind != "number":
        seconds = pd.Series(table.clock.seconds).ffill().bfill().to_numpy()
        key = start_of(seconds, number * unit)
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
        start = min(filter(None, table.row_names(rows[[0, -1]])), default="") if unit else ""
        first, last = table.numbers(rows[[0, -1]])
        yield _part(table, rows, f"{table.name} {start or f'rows {first}-{last}'}")


def _part(table: Table, rows: Ints, name: str) -> Table:
    """These rows under their own numbers, with blanks for codes and words."""
    censored = {
        j: replace(own, row=np.flatnonzero(np.isin(rows, own.row))) for j, own in table.censored.items()
    }
    return replace(
        with_values(named_as(table, rows), [table.take(rows)]),
        name=name,
        notes=(),
        words=(),
        sentinels=(),
        censored={j: own for j, own in censored.items() if len(own.row)},
        cut=table.cut and bool(rows[-1] == table.rows - 1),
    )
