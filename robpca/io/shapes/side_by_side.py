"""Tags that each have a time column of their own: side by side, on a sheet each, or in a file each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robpca.errors import InputError
from robpca.io.columns.name_hints import is_tag, is_value
from robpca.io.formats.sources import parts_of
from robpca.io.options import ReadOptions
from robpca.io.shapes.collect import Collector, TimeGroup
from robpca.io.shapes.key_columns import grouped
from robpca.io.shapes.naming import SeriesMaker
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.preview import Preview, given_name
from robpca.io.shapes.series import Series
from robpca.io.shapes.side_by_side_form import only_group
from robpca.io.table import Table
from robpca.io.values.stamps import TIME_NAME
from robpca.wording import count, listing


def read_pairs(source: Any, preview: Preview, groups: Sequence[TimeGroup]) -> Table:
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


def read_sheets(source: Any, options: ReadOptions, parts: Sequence[tuple[Any, Preview]]) -> Table:
    collector, sheets = Collector(parts[0][1].parser, options), len(parts_of(source)) == 1
    for part, preview in parts:
        collector.collect(part, preview.options, preview.parser, [only_group(preview)])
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
    maker, series = SeriesMaker(collector, range(len(keys)), (), True), list[Series]()
    for (number, column), name in given.items():
        own, group = columns.get((number, column)), collector.groups[number][1]
        if own is None:
            continue
        names = collector.groups[number][0].names
        tagging = [place for place, i in enumerate(group.descriptors) if is_tag(names[i])][:1]
        said = {keys[k].described[place] for k in own for place in tagging} - {""}
        title, *others = said or [titles[number]]
        if others:
            raise InputError(f"{names[column]!r} has readings of several tags. Give --shape long.")
        name = name if telling else f"{title} {name}" if group.values[1:] else title
        taken = sum(earlier.name == name for earlier in series)
        series += maker.series(f"{name}_{number + 1}" if taken else name, own)
    collector.notes += [note, *maker.notes()]
    return pivot(collector, clock, [series], collector.options, shape)
