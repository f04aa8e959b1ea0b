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
from robpca.io.columns.name_hints import is_an_end, is_quality, is_tag, is_value, words_of
from robpca.io.columns.roles import as_text, is_numeric
from robpca.io.formats.sources import open_grid, parts_of
from robpca.io.options import ReadOptions
from robpca.io.shapes.collect import Collector, TimeGroup
from robpca.io.shapes.key_columns import grouped
from robpca.io.shapes.naming import SeriesMaker
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.preview import LOOKED_AT, Preview, given_name
from robpca.io.shapes.series import Series
from robpca.io.table import Table
from robpca.io.values.numbers import is_missing, tidy
from robpca.io.values.stamps import TIME_NAME, holds_clocks, holds_dates, is_time_name
from robpca.wording import count, listing

WIDEST_GROUP = 6  # columns: a tag, a time, a value, a unit, a quality and a blank
OVERLAP = 0.5  # of the shorter of two sheets' times


def pairs_in(preview: Preview) -> list[TimeGroup]:
    """A group for each time column, if there is one beside each tag."""
    forced, names, width = preview.options.shape == "pairs", preview.names, len(preview.names)
    if not forced and sum(_is_time(preview, i) for i in range(min(width, 2 * WIDEST_GROUP))) < 2:
        return []
    found = [i for i in range(width) if _is_time(preview, i)]
    if forced and len(found) < 2:
        found = list(range(0, width - 1, 2))
    times = [(i, i + 1) if _is_clock_of(preview, i, found) else (i,) for i in found]
    times = [time for time in times if not _is_clock_of(preview, time[0] - 1, found)]
    if len(times) < 2 and not forced:
        return []
    spacings = np.diff([time[0] for time in times]).tolist()
    # What the last group lacks after its time, each has before it. An index may stand before them all.
    lead = min(times[0][0], max(0, min(spacings, default=0) - (width - times[-1][0]))) if times else 0
    starts = [0, *(time[0] - lead for time in times[1:])][: len(times)]
    named = replace(preview, options=replace(preview.options, columns=(), exclude=()))
    groups = [
        named.time_group(t, range(a, b)) for t, (a, b) in zip(times, pairwise([*starts, width]), strict=True)
    ]
    groups = [_with_readings(preview, group) for group in groups]
    if forced:
        return [group for group in groups if group.values]
    if not all(group.values and len(preview.text(group.time[-1]).unique()) > 1 for group in groups):
        return []
    even, first = len(set(spacings)) == 1 and times[0][0] < spacings[0], preview.cells[times[0][-1]]
    if even and _named_over_times(preview, groups):
        return groups
    if all(preview.cells[time[-1]].equals(first) for time in times) and (
        len(preview.cells) < LOOKED_AT or not even
    ):
        return []  # the rows are paired already
    if len({_besides(names, preview.given, group) for group in groups} - {""}) <= 1:
        return groups
    if even:
        _refuse_if_unclear(preview, groups)
    return []


def _is_time(preview: Preview, column: int) -> bool:
    cells = preview.cells[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return True
    first = pa.array([], pa.string()) if is_numeric(cells.type) else tidy(as_text(cells.drop_null()[:20]))
    first = first.filter(~is_missing(first))
    if len(first) and (holds_dates(first) or holds_clocks(first)):
        return True
    if not is_time_name(preview.names[column]):
        return False
    numbers = preview.numbers(column)
    steps = np.diff(numbers[np.isfinite(numbers)])
    return len(steps) > 2 and bool((steps > 0).all())


def _is_clock_of(preview: Preview, date: int, times: Sequence[int]) -> bool:
    """Whether the next column has the time of day for this one."""
    return date in times and date + 1 in times and holds_clocks(preview.text(date + 1)[:3])


def _with_readings(preview: Preview, group: TimeGroup) -> TimeGroup:
    names = preview.given
    values = [i for i in group.values if not (i in group.descriptors and is_quality(names[i]))]
    return replace(
        group, values=tuple(i for i in values if names[i] or np.isfinite(preview.numbers(i)).any())
    )


def _besides(names: Sequence[str], given: Sequence[str], group: TimeGroup) -> str:
    """What the name of a time column says, apart from its number and the name of its tag."""
    words = set(words_of(given[group.time[0]]).split()) - set(words_of(names[group.values[0]]).split())
    return re.sub(r"\d", "", "".join(sorted(words)))


def _named_over_times(preview: Preview, groups: Sequence[TimeGroup]) -> bool:
    """Whether the tags' names stand over the times, and the values have none that differ."""
    values = [preview.given[group.values[0]] for group in groups]
    return len(set(map(words_of, values))) == 1 and (not values[0] or is_value(values[0]))


def _refuse_if_unclear(preview: Preview, groups: Sequence[TimeGroup]) -> None:
    """Times that are named in other ways may be the stages of an order, or the ends of an interval."""
    names = [preview.names[group.time[0]] for group in groups]
    timed = all(map(is_time_name, names)) and not any(map(is_an_end, names))
    lengths = {int((~is_missing(preview.text(group.time[0]))).sum()) for group in groups}
    if timed and all(len(group.values) == 1 for group in groups) and len(lengths) > 1:
        raise InputError(
            f"{listing(names)} each hold times, in different numbers of rows. If each is the time of the "
            "column beside it, give --shape pairs, and if the rows belong together, --shape wide."
        )


def read_pairs(source: Any, preview: Preview, groups: Sequence[TimeGroup]) -> Table:
    if not groups:
        raise InputError("no column of times has values beside it. Check --shape and --header.")
    first = replace(preview, options=replace(preview.options, time=preview.names[groups[0].time[0]]))
    collector = Collector((preview if groups[0].time[1:] else first).parser, preview.options)
    collector.collect(source, preview.options, collector.parser, groups)
    names, titles = preview.grid.layout.names, []
    for number, group in enumerate(groups, 1):
        timed = re.sub(rf"(?i)\W*({TIME_NAME}).*", "", names[group.time[0]].replace("_", " "))
        above = [row for row in preview.grid.preamble or () if list(row[: len(names)]) != list(names)]
        over = (row[i].strip() for row in above for i in (*group.time, *group.values) if i < len(row))
        titles.append(timed or next(filter(None, over), f"tag {number}"))
    note = f"{count(len(groups), 'time column')}, each for the values beside it (--shape)"
    return _table(collector, titles, note, "pairs")


def sheets_in(source: Any, preview: Preview) -> list[tuple[Any, Preview]]:
    """The sheets or the files, if each is of one tag and they cover the same times."""
    options, forced, parts = preview.options, preview.options.shape == "sheets", parts_of(source)
    several = len(parts) > 1 or (len(preview.grid.sheets) > 1 and options.sheet is None)
    if not forced and not (several and not preview.grid.keys and len(preview.names) <= WIDEST_GROUP):
        return []
    if not forced and _time_group(preview).values[1:]:
        return []
    found: list[tuple[Any, Preview]] = []
    for part, own in _previews(parts, preview, options):
        group = _time_group(own)
        if not forced and group.values and (group.values[1:] or _names_tags(own, group)):
            return []
        if group.values:
            found.append((part, own))
            if not forced and len(found) == 2 and not _overlap(found[0][1], own):
                return []
    if forced and not found:
        raise InputError("no sheet or file has a column of times and one of values. Check --shape.")
    return found if forced or found[1:] else []


def _previews(parts: Sequence[Any], first: Preview, options: ReadOptions) -> Iterator[tuple[Any, Preview]]:
    for part in parts:
        for sheet in first.grid.sheets if len(parts) == 1 and first.grid.sheets else [options.sheet]:
            own = replace(options, sheet=sheet, columns=(), exclude=())
            try:
                with open_grid(part, own) as grid:
                    preview = Preview.of(grid, own)[0]
            except InputError:
                if len(parts) > 1:
                    raise
                continue  # an empty sheet
            if len(preview.cells):
                yield part, preview


def _time_group(preview: Preview) -> TimeGroup:
    time = preview.roles.time
    return _with_readings(preview, preview.time_group(time, range(len(preview.names)) if time else ()))


def _names_tags(preview: Preview, group: TimeGroup) -> bool:
    """Whether it is in long form itself. Files that each name their one tag are so together."""
    tags = [i for i in group.descriptors if is_tag(preview.names[i]) and preview.holds_names(i)]
    if any(len(preview.text(i).unique()) > 1 or not preview.grid.sheets for i in tags):
        return True
    return len(np.unique(preview.seconds)) <= len(preview.seconds) / 2


def _overlap(first: Preview, second: Preview) -> bool:
    """Parts of one series follow each other, and a copy of it has the same values."""
    ends = np.array([[np.fmin.reduce(p.seconds), np.fmax.reduce(p.seconds)] for p in (first, second)])
    values = [preview.numbers(_time_group(preview).values[0]) for preview in (first, second)]
    _, a, b = np.intersect1d(first.seconds, second.seconds, return_indices=True)
    if len(a) and np.mean(values[0][a] == values[1][b]) > 0.9 and len(np.unique(values[0][a])) > 2:
        return False
    return bool(ends[:, 1].min() - ends[:, 0].max() >= OVERLAP * np.diff(ends).min())


def read_sheets(source: Any, options: ReadOptions, parts: Sequence[tuple[Any, Preview]]) -> Table:
    collector, sheets = Collector(parts[0][1].parser, options), len(parts_of(source)) == 1
    for part, preview in parts:
        collector.collect(part, preview.options, preview.parser, [_time_group(preview)])
    titles = [str(preview.options.sheet) if sheets else _stem(part) for part, preview in parts]
    noun, options_named = ("sheet", "--shape, --sheet") if sheets else ("file", "--shape")
    note = f"{count(len(parts), noun)} read side by side, each with its own times ({options_named})"
    table = _table(collector, titles, note, "sheets")
    others = [name for name in parts[0][1].grid.sheets if name not in titles] * sheets
    notes = [own for own in table.notes if not own.startswith("sheet ")]
    return replace(table, notes=(*notes, *[f"left out the sheet {listing(others)}"] * bool(others)))


def _stem(path: Any) -> str:
    return Path(Path(path).name.removesuffix(".gz")).stem


def _table(collector: Collector, titles: Sequence[str], note: str, shape: str) -> Table:
    """A tag has its column's name if that tells it apart, or else the title of its group."""
    if not collector.store.keys:
        raise InputError("no row has a readable time. Check --day-first, or give --shape wide.")
    clock, keys = collector.settle_times(), collector.keys
    columns = grouped(range(len(keys)), lambda key: keys[key][:2])
    given = {
        (n, i): given_name(grid.layout.names[i])
        for n, (grid, s) in enumerate(collector.groups)
        for i in s.values
    }
    bare = [re.sub(r"\.\d+$", "", name) for name in given.values()]  # pandas numbers repeated names
    if all(is_value(name) and " " in name for name in bare):  # the tag's name stood over Time and Value
        given = {place: name.rpartition(" ")[0] for place, name in zip(given, bare, strict=True)}
        bare = list(given.values())
    telling = all(bare) and len(set(bare)) == len(bare) and not (len(bare) == 1 and is_value(bare[0]))
    tags, series = SeriesMaker(collector, range(len(keys)), (), True), list[Series]()
    for (number, column), name in given.items():
        own, group = columns.get((number, column)), collector.groups[number][1]
        if own is None:
            continue
        names = collector.groups[number][0].names
        tagging = [place for place, i in enumerate(group.descriptors) if is_tag(names[i])][:1]
        title, *others = {keys[k].described[place] for k in own for place in tagging} - {""} or [
            titles[number]
        ]
        if others:
            raise InputError(f"{names[column]!r} has readings of several tags. Give --shape long.")
        name = name if telling else f"{title} {name}" if group.values[1:] else title
        taken = sum(earlier.name == name for earlier in series)
        series += tags.series(f"{name}_{number + 1}" if taken else name, own)
    collector.notes += [note, *tags.notes()]
    return pivot(collector, clock, [series], collector.options, shape)
