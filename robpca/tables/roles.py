"""What each column is for, as far as its name and first rows tell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.tables.grid import Grid
from robpca.tables.numbers import is_missing, matches, parse_numbers, tidy
from robpca.tables.options import ReadOptions
from robpca.tables.times import CLOCK, DATE, TIME_NAME, Spelling, joined, spellings
from robpca.wording import listing

SAMPLE_ROWS = 300
MOST_STATUS_WORDS = 8  # a column with more distinct words than this, and few numbers, is text
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


@dataclass(frozen=True)
class Roles:
    """Positions of columns."""

    candidates: tuple[int, ...]  # parsed as numbers; the whole file decides which are measurements
    time: tuple[int, ...]  # one column, or the date and the time of day
    spellings: tuple[Spelling, ...]
    row_label: int | None
    label: int | None
    segment: int | None
    ignored: dict[int, str]


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def as_text(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pa.array(["…"] * len(column), pa.string())
    return column.cast(pa.string()).combine_chunks()


def all_text(columns: Sequence[pa.ChunkedArray]) -> pa.Array:
    """The cells of several columns, one column after the other."""
    text = pa.string()
    return pa.concat_arrays(
        [part for c in columns for part in (c.chunks if c.type == text else [as_text(c)])]
    )


def locate(wanted: Sequence[str], names: Sequence[str], option: str) -> list[int]:
    """Positions of named columns. Letter case is forgiven, and commas may join several names."""
    exact, folded = (
        {name: i for i, name in enumerate(names)},
        {name.casefold(): i for i, name in enumerate(names)},
    )
    found = []
    for entry in map(str, wanted):
        for name in [entry] if entry.strip().casefold() in folded else entry.split(","):
            position = exact.get(name, folded.get(name.strip().casefold()))
            if position is None:
                near = get_close_matches(name, names[:2000], 1)
                hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {listing(names, 8)}."
                raise InputError(f"{option} names {name!r}, but there is no such column. {hint}")
            found.append(position)
    return found


def guess_roles(grid: Grid, cells: pa.Table, options: ReadOptions) -> Roles:
    names, sample = grid.names, cells.slice(0, SAMPLE_ROWS)
    label = locate([options.label], names, "--label")[0] if options.label else None
    chosen = set(locate(options.columns, names, "--columns"))
    ignored = dict.fromkeys(locate(options.exclude, names, "--exclude"), "excluded")
    segment = locate([options.by], names, "--by")[0] if options.by else None
    ignored |= {i: role for i, role in ((segment, "segments"), (label, "label")) if i is not None}

    kept = set(options.keep)
    wordy = {
        i: text for i, text in _wordy_columns(sample).items() if i not in ignored and names[i] not in kept
    }
    dates = [i for i, text in wordy.items() if matches(text, DATE).mean() > 0.5]
    dates = [i for i in dates if not matches(wordy[i], r"^\d\d?\.00\.").any()]  # 18.00.00 is a time of day
    clocks = [i for i, text in wordy.items() if matches(text, CLOCK).mean() > 0.5]
    if options.time is None:
        free = [i for i in range(len(names)) if i not in chosen and i not in ignored and names[i] not in kept]
        time = _guess_time(grid, sample, dates, clocks, wordy, free)
    else:
        time = [] if options.time.lower() == "none" else locate([options.time], names, "--time")
    readings = _spellings(grid, sample, time, options)
    time = time if readings else []

    row_label = None
    for i, text in wordy.items():
        distinct = pc.count_distinct(text).as_py()
        if i in time or i in chosen:
            continue
        if i in dates or i in clocks:
            ignored[i] = "dates or times"
        elif distinct > MOST_STATUS_WORDS:
            row_label = i if row_label is None and distinct == len(text) else row_label
            ignored[i] = "row labels" if row_label == i else "text"
    for i in range(len(names)):
        if chosen and i not in chosen and i not in time:
            ignored.setdefault(i, "not chosen")
    candidates = tuple(i for i in range(len(names)) if i not in ignored and i not in time)
    return Roles(candidates, tuple(time), tuple(readings), row_label, label, segment, ignored)


def _wordy_columns(sample: pa.Table) -> dict[int, pa.Array]:
    """The filled cells of each column in which next to none is a number."""
    texts = {i: as_text(column) for i, column in enumerate(sample.columns) if not is_numeric(column.type)}
    if not texts:
        return {}
    numbers = np.isfinite(parse_numbers(pa.concat_arrays(list(texts.values())), ".")).reshape(len(texts), -1)
    few = (
        i for i, share in zip(texts, numbers.sum(axis=1) / max(len(sample), 1), strict=True) if share < 0.05
    )
    filled = {i: tidy(texts[i]).filter(~is_missing(texts[i])) for i in few}
    return {
        i: text for i, text in filled.items() if np.isnan(parse_numbers(text, ".")).sum() > 0.9 * len(text)
    }


def _guess_time(
    grid: Grid,
    sample: pa.Table,
    dates: list[int],
    clocks: list[int],
    wordy: dict[int, pa.Array],
    free: list[int],
) -> list[int]:
    names = grid.names
    named = [i for i in free if re.search(TIME_NAME, names[i], re.IGNORECASE)]
    if dates:
        date = min(dates, key=lambda i: (i not in named, -pc.count_distinct(wordy[i]).as_py(), i))
        beside = sorted((i for i in clocks if i != date), key=lambda i: (i not in named, abs(i - date - 0.4)))
        timed = (
            matches(wordy[date], r" 0?([1-9]|\d\d:[1-9]|\d\d:0[1-9])|T\d").any()
            and matches(wordy[date], ":").any()
        )
        return [date] if timed else [date, *beside[:1]]
    folded = {names[i].lower(): i for i in free}
    parts = [folded.get(part) for part in DATE_PARTS] + [None]
    if parts.index(None) >= 3:
        return [part for part in parts[: parts.index(None)] if part is not None]
    if clocks:
        return clocks[:1]
    for i in named:
        values = parse_numbers(as_text(sample[i]), grid.layout.decimals[i])
        steps = np.diff(values[np.isfinite(values)])
        if len(steps) > 1 and max((steps > 0).mean(), (steps < 0).mean()) > 0.9:
            return [i]
    return []


def time_cells(cells: pa.Table, time: Sequence[int]) -> list[pa.Array]:
    if len(time) == 1:
        return [cells[time[0]].combine_chunks()]
    date, *rest = (as_text(cells[i]) for i in time)
    return [pc.replace_substring_regex(date, r" 00:00:00(\.0*)?$", ""), *rest]


def _spellings(grid: Grid, sample: pa.Table, time: list[int], options: ReadOptions) -> list[Spelling]:
    if not time:
        return []
    columns = time_cells(sample, time)
    found = spellings(columns, grid.layout.decimals[time[0]]) if columns[0].null_count < len(sample) else []
    if options.day_first is not None:
        found = [spelling for spelling in found if spelling.day_first in (None, options.day_first)]
    found = [spelling for spelling in found if np.isfinite(spelling.read(columns)).any()]
    if not found and (options.time or options.day_first is not None):
        raise InputError(
            f"column {grid.names[time[0]]!r} holds {joined(columns)[0].as_py()!r}, which is no time in the "
            "form asked for. Check --time and --day-first, or give --time none."
        )
    return found
