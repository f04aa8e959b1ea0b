"""Tags that each have a time column of their own: side by side, on a sheet each, or in a file each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.columns.names import is_an_end, is_quality, is_tag, is_value, words_of
from robpca.io.columns.roles import as_text, is_numeric
from robpca.io.formats.sources import open_grid, parts_of
from robpca.io.options import ReadOptions
from robpca.io.rows.where import parse_where
from robpca.io.shapes.gather import Harvest, Strand
from robpca.io.shapes.keys import grouped
from robpca.io.shapes.peek import LOOKED_AT, Peek, given_name
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.series import Series
from robpca.io.shapes.tags import Tags
from robpca.io.table import Table
from robpca.io.values.numbers import is_missing, tidy
from robpca.io.values.stamps import TIME_NAME, holds_clocks, holds_dates, is_time_name
from robpca.wording import count, listing

WIDEST_GROUP = 6  # columns: a tag, a time, a value, a unit, a quality and a blank
OVERLAP = 0.5  # of the shorter of two sheets' times


def pairs_in(peek: Peek) -> list[Strand]:
    """A strand for each time column, if there is one beside each tag."""
    forced, names, width = peek.options.shape == "pairs", peek.names, len(peek.names)
    if not forced and sum(_is_time(peek, i) for i in range(min(width, 2 * WIDEST_GROUP))) < 2:
        return []
    found = [i for i in range(width) if _is_time(peek, i)]
    if forced and len(found) < 2:
        found = list(range(0, width - 1, 2))
    times = [(i, i + 1) if _is_clock_of(peek, i, found) else (i,) for i in found]
    times = [time for time in times if not _is_clock_of(peek, time[0] - 1, found)]
    if len(times) < 2 and not forced:
        return []
    spacings = np.diff([time[0] for time in times]).tolist()
    # What the last group lacks after its time, each has before it. An index may stand before them all.
    lead = min(times[0][0], max(0, min(spacings, default=0) - (width - times[-1][0]))) if times else 0
    starts = [0, *(time[0] - lead for time in times[1:])][: len(times)]
    named = replace(peek, options=replace(peek.options, columns=(), exclude=()))
    strands = [
        named.strand(t, range(a, b)) for t, (a, b) in zip(times, pairwise([*starts, width]), strict=True)
    ]
    strands = [_with_readings(peek, strand) for strand in strands]
    if forced:
        return [strand for strand in strands if strand.values]
    if not all(strand.values and len(peek.text(strand.time[-1]).unique()) > 1 for strand in strands):
        return []
    even, first = len(set(spacings)) == 1 and times[0][0] < spacings[0], peek.cells[times[0][-1]]
    if even and _named_over_times(peek, strands):
        return strands
    if all(peek.cells[time[-1]].equals(first) for time in times) and (
        len(peek.cells) < LOOKED_AT or not even
    ):
        return []  # the rows are paired already
    if len({_besides(names, peek.given, strand) for strand in strands} - {""}) <= 1:
        return strands
    if even:
        _refuse_if_unclear(peek, strands)
    return []


def _is_time(peek: Peek, column: int) -> bool:
    cells = peek.cells[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return True
    first = pa.array([], pa.string()) if is_numeric(cells.type) else tidy(as_text(cells.drop_null()[:20]))
    first = first.filter(~is_missing(first))
    if len(first) and (holds_dates(first) or holds_clocks(first)):
        return True
    if not is_time_name(peek.names[column]):
        return False
    numbers = peek.numbers(column)
    steps = np.diff(numbers[np.isfinite(numbers)])
    return len(steps) > 2 and bool((steps > 0).all())


def _is_clock_of(peek: Peek, date: int, times: Sequence[int]) -> bool:
    """Whether the next column has the time of day for this one."""
    return date in times and date + 1 in times and holds_clocks(peek.text(date + 1)[:3])


def _with_readings(peek: Peek, strand: Strand) -> Strand:
    names = peek.given
    values = [i for i in strand.values if not (i in strand.descriptors and is_quality(names[i]))]
    return replace(strand, values=tuple(i for i in values if names[i] or np.isfinite(peek.numbers(i)).any()))


def _besides(names: Sequence[str], given: Sequence[str], strand: Strand) -> str:
    """What the name of a time column says, apart from its number and the name of its tag."""
    words = set(words_of(given[strand.time[0]]).split()) - set(words_of(names[strand.values[0]]).split())
    return re.sub(r"\d", "", "".join(sorted(words)))


def _named_over_times(peek: Peek, strands: Sequence[Strand]) -> bool:
    """Whether the tags' names stand over the times, and the values have none that differ."""
    values = [peek.given[strand.values[0]] for strand in strands]
    return len(set(map(words_of, values))) == 1 and (not values[0] or is_value(values[0]))


def _refuse_if_unclear(peek: Peek, strands: Sequence[Strand]) -> None:
    """Times that are named in other ways may be the stages of an order, or the ends of an interval."""
    names = [peek.names[strand.time[0]] for strand in strands]
    timed = all(map(is_time_name, names)) and not any(map(is_an_end, names))
    lengths = {int((~is_missing(peek.text(strand.time[0]))).sum()) for strand in strands}
    if timed and all(len(strand.values) == 1 for strand in strands) and len(lengths) > 1:
        raise InputError(
            f"{listing(names)} each hold times, in different numbers of rows. If each is the time of the "
            "column beside it, give --shape pairs, and if the rows belong together, --shape wide."
        )


def read_pairs(source: Any, peek: Peek, strands: Sequence[Strand]) -> Table:
    if not strands:
        raise InputError("no column of times has values beside it. Check --shape and --header.")
    first = replace(peek, options=replace(peek.options, time=peek.names[strands[0].time[0]]))
    harvest = Harvest((peek if strands[0].time[1:] else first).parser, peek.options)
    harvest.gather(source, peek.options, harvest.parser, strands)
    names, titles = peek.grid.layout.names, []
    for number, strand in enumerate(strands, 1):
        timed = re.sub(rf"(?i)\W*({TIME_NAME}).*", "", names[strand.time[0]].replace("_", " "))
        above = [row for row in peek.grid.preamble or () if list(row[: len(names)]) != list(names)]
        over = (row[i].strip() for row in above for i in (*strand.time, *strand.values) if i < len(row))
        titles.append(timed or next(filter(None, over), f"tag {number}"))
    note = f"{count(len(strands), 'time column')}, each for the values beside it (--shape)"
    return _table(harvest, titles, note, "pairs")


def sheets_in(source: Any, peek: Peek) -> list[tuple[Any, Peek]]:
    """The sheets or the files, if each is of one tag and they cover the same times."""
    options, forced, parts = peek.options, peek.options.shape == "sheets", parts_of(source)
    several = len(parts) > 1 or (len(peek.grid.sheets) > 1 and options.sheet is None)
    if not forced and not (several and not peek.grid.keys and len(peek.names) <= WIDEST_GROUP):
        return []
    if not forced and _strand(peek).values[1:]:
        return []
    found: list[tuple[Any, Peek]] = []
    for part, own in _peeks(parts, peek, options):
        strand = _strand(own)
        if not forced and strand.values and (strand.values[1:] or _names_tags(own, strand)):
            return []
        if strand.values:
            found.append((part, own))
            if not forced and len(found) == 2 and not _overlap(found[0][1], own):
                return []
    if forced and not found:
        raise InputError("no sheet or file has a column of times and one of values. Check --shape.")
    return found if forced or found[1:] else []


def _peeks(parts: Sequence[Any], first: Peek, options: ReadOptions) -> Iterator[tuple[Any, Peek]]:
    for part in parts:
        for sheet in first.grid.sheets if len(parts) == 1 and first.grid.sheets else [options.sheet]:
            own = replace(options, sheet=sheet, columns=(), exclude=())
            try:
                with open_grid(part, own) as grid:
                    peek = Peek.of(grid, own)[0]
            except InputError:
                if len(parts) > 1:
                    raise
                continue  # an empty sheet
            if len(peek.cells):
                yield part, peek


def _strand(peek: Peek) -> Strand:
    time = peek.roles.time
    return _with_readings(peek, peek.strand(time, range(len(peek.names)) if time else ()))


def _names_tags(peek: Peek, strand: Strand) -> bool:
    """Whether it is in long form itself. Files that each name their one tag are so together."""
    tags = [i for i in strand.descriptors if is_tag(peek.names[i]) and peek.holds_names(i)]
    if any(len(peek.text(i).unique()) > 1 or not peek.grid.sheets for i in tags):
        return True
    return len(np.unique(peek.seconds)) <= len(peek.seconds) / 2


def _overlap(first: Peek, second: Peek) -> bool:
    """Parts of one series follow each other, and a copy of it has the same values."""
    ends = np.array([[np.fmin.reduce(p.seconds), np.fmax.reduce(p.seconds)] for p in (first, second)])
    values = [peek.numbers(_strand(peek).values[0]) for peek in (first, second)]
    _, a, b = np.intersect1d(first.seconds, second.seconds, return_indices=True)
    if len(a) and np.mean(values[0][a] == values[1][b]) > 0.9 and len(np.unique(values[0][a])) > 2:
        return False
    return bool(ends[:, 1].min() - ends[:, 0].max() >= OVERLAP * np.diff(ends).min())


def read_sheets(source: Any, options: ReadOptions, parts: Sequence[tuple[Any, Peek]]) -> Table:
    harvest, sheets = Harvest(parts[0][1].parser, options), len(parts_of(source)) == 1
    for part, peek in parts:
        harvest.gather(part, peek.options, peek.parser, [_strand(peek)])
    titles = [str(peek.options.sheet) if sheets else _stem(part) for part, peek in parts]
    noun, options_named = ("sheet", "--shape, --sheet") if sheets else ("file", "--shape")
    note = f"{count(len(parts), noun)} read side by side, each with its own times ({options_named})"
    table = _table(harvest, titles, note, "sheets")
    others = [name for name in parts[0][1].grid.sheets if name not in titles] * sheets
    notes = [own for own in table.notes if not own.startswith("sheet ")]
    return replace(table, notes=(*notes, *[f"left out the sheet {listing(others)}"] * bool(others)))


def _stem(path: Any) -> str:
    return Path(Path(path).name.removesuffix(".gz")).stem


def _table(harvest: Harvest, titles: Sequence[str], note: str, shape: str) -> Table:
    """A tag has its column's name if that tells it apart, or else the title of its strand."""
    if not harvest.shelf.keys:
        raise InputError("no row has a readable time. Check --day-first, or give --shape wide.")
    clock, keys = harvest.settle_times(), harvest.keys
    columns = grouped(range(len(keys)), lambda key: keys[key][:2])
    given = {
        (n, i): given_name(grid.layout.names[i])
        for n, (grid, s) in enumerate(harvest.strands)
        for i in s.values
    }
    bare = [re.sub(r"\.\d+$", "", name) for name in given.values()]  # pandas numbers repeated names
    if all(is_value(name) and " " in name for name in bare):  # the tag's name stood over Time and Value
        given = {place: name.rpartition(" ")[0] for place, name in zip(given, bare, strict=True)}
        bare = list(given.values())
    telling = all(bare) and len(set(bare)) == len(bare) and not (len(bare) == 1 and is_value(bare[0]))
    tags, series = Tags(harvest, range(len(keys)), (), True), list[Series]()
    for (number, column), name in given.items():
        own, strand = columns.get((number, column)), harvest.strands[number][1]
        if own is None:
            continue
        names = harvest.strands[number][0].names
        tagging = [place for place, i in enumerate(strand.descriptors) if is_tag(names[i])][:1]
        title, *others = {keys[k].described[place] for k in own for place in tagging} - {""} or [
            titles[number]
        ]
        if others:
            raise InputError(f"{names[column]!r} has readings of several tags. Give --shape long.")
        name = name if telling else f"{title} {name}" if strand.values[1:] else title
        taken = sum(earlier.name == name for earlier in series)
        series += tags.series(f"{name}_{number + 1}" if taken else name, own)
    harvest.notes += [note, *tags.notes()]
    return pivot(harvest, clock, [series], harvest.options, shape, parse_where(harvest.options.where))
