"""The tags file: read what a user says of each column, and write what was inferred for them to correct."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.errors import InputError
from robpca.faults.instruments import instruments_of
from robpca.io.columns.matching import Names
from robpca.io.formats.sources import open_grid
from robpca.io.options import ReadOptions
from robpca.io.table import Table
from robpca.io.values.cells import as_text
from robpca.io.values.numbers import parse_numbers
from robpca.models.kinds import KINDS
from robpca.models.tags import Tag
from robpca.wording import listing

YES = {"1", "1.0", "y", "yes", "true", "x", "controlled"}  # as people tick a cell of a spreadsheet
FIELDS = [field.name for field in fields(Tag) if field.name != "held"]  # which only the reader knows


def read_tags(source: Any, columns: Sequence[str]) -> dict[str, Tag]:
    """The tags of the `columns` that the list names, in any letter case. A model's pass as they are."""
    if isinstance(source, tuple) and all(isinstance(tag, Tag) for tag in source):
        return _matched(source, columns)
    with open_grid(source, ReadOptions(header=1)) as grid:
        names = [name.lower() for name in grid.names]
        if "name" not in names:
            raise InputError(
                f"a tag list needs a column 'name', and any of {listing(FIELDS[1:], len(FIELDS))}."
            )
        lines = [*(grid.preamble or [])[1:]]
        for load in grid.loaders:
            lines += zip(*(as_text(column).to_pylist() for column in load().cells.columns), strict=True)
        decimals = dict(zip(names, grid.layout.decimals, strict=True))
        entries = (
            {name: (cell or "").strip() for name, cell in zip(names, line, strict=False)} for line in lines
        )
        if not (tags := _matched([_tag(entry, decimals) for entry in entries], columns)):
            raise InputError(
                f"none of its names is a column of the table, such as {columns[0]!r}. Check --tags."
            )
        return tags


def _matched(tags: Sequence[Tag], columns: Sequence[str]) -> dict[str, Tag]:
    listed = Names(tag.name for tag in tags)
    return {name: replace(tags[i], name=name) for name in columns if (i := listed.find(name)) is not None}


def _tag(entry: dict[str, str], decimals: dict[str, str]) -> Tag:
    name, kind = entry.get("name", ""), entry.get("kind", "").lower()
    if kind and kind not in KINDS:
        raise InputError(f"the kind of {name} is {kind!r}. Give one of {', '.join(KINDS)}, or nothing.")
    low, high = (
        _limit(entry.get(side, ""), decimals.get(side, "."), f"the {side} of {name}")
        for side in ("min", "max")
    )
    if low is not None and high is not None and low > high:
        raise InputError(f"the min of {name}, {low:g}, is above its max, {high:g}. Exchange them.")
    description, unit, instrument = (entry.get(field, "") for field in ("description", "unit", "instrument"))
    return Tag(
        name, description, unit, entry.get("controlled", "").lower() in YES, kind, low, high, instrument
    )


def _limit(text: str, decimal: str, what: str) -> float | None:
    if not text:
        return None
    if np.isnan(number := parse_numbers(pa.array([text]), decimal)[0]):
        raise InputError(f"{what} is {text!r}. Give a number, or nothing.")
    return float(number) if np.isfinite(number) else None


def inferred_tags(table: Table, stated: dict[str, Tag], kinds: Sequence[str]) -> pd.DataFrame:
    """A row for each column. No limit is inferred: the range that was seen stands beside them, as a hint."""
    tags = [stated.get(name, Tag(name)) for name in table.columns]
    instruments = instruments_of(tags)
    shared = Counter(instruments)
    rows = (
        asdict(tag)
        | {
            "unit": unit,
            "kind": kind,
            "controlled": "yes" if tag.controlled else "",
            "instrument": tag.instrument or (own if shared[own] > 1 else ""),
        }
        for tag, unit, kind, own in zip(tags, table.units, kinds, instruments, strict=True)
    )
    frame = pd.DataFrame(rows, columns=FIELDS).astype({"min": float, "max": float})
    return frame.assign(lowest_seen=table.low, highest_seen=table.high)
