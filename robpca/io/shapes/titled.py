"""One tag after another, each in a block of times and values under a title of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.io.columns.name_hints import is_quality, is_tag, is_unit_column, is_value
from robpca.io.columns.roles import as_text, time_cells
from robpca.io.shapes.collect import Collector, Loaded, TimeGroup
from robpca.io.shapes.key_columns import grouped
from robpca.io.shapes.naming import SeriesMaker
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.series import TIME
from robpca.io.shapes.stacked import RETRACED
from robpca.io.table import Table
from robpca.io.values.times import read_times
from robpca.wording import count

WIDEST = 4  # columns: a time, a value, a unit and a quality


def read_titled(source: Any, preview: Preview) -> Table | None:
    """None unless every block has a title, and they go over the same times."""
    options, title = preview.options, len(preview.names)  # the titles go into a column after the last
    values = tuple(i for i, name in enumerate(preview.names[:WIDEST]) if is_value(name))
    if (
        title > WIDEST
        or len(values) != 1
        or options.shape
        or not _title(preview.grid.preamble or (), preview.names)
    ):
        return None
    qualities = [i for i, name in enumerate(preview.names) if is_quality(name) or is_unit_column(name)]
    if not preview.roles.time or len({*preview.roles.time, *values, *qualities}) < title:
        return None
    group = TimeGroup(preview.roles.time, values, (*qualities, title))
    collector = Collector(preview.parser, options)
    collector.collect(source, options, preview.parser, [group], in_turn=partial(_with_titles, preview))
    keys = collector.keys
    titled = grouped(range(len(keys)), lambda key: keys[key].described[-1])
    if len(titled) < 2 or "" in titled:
        return None
    clock, tags = collector.settle_times(), SeriesMaker(collector, range(len(keys)), [title], True)
    series = [own for name, group in titled.items() for own in tags.series(name, group)]
    ends = np.array([own.load()[[0, -1], TIME] for own in series])
    if np.ptp(ends) * RETRACED > np.diff(ends).sum():  # they follow each other, as parts of one series
        return None
    collector.notes += [
        f"{count(len(titled), 'tag')}, each in a block under its title (--shape)",
        *tags.notes(),
    ]
    return pivot(collector, clock, [series], options, "long")


def _with_titles(preview: Preview, blocks: Loaded) -> Loaded:
    number, title, above = -1, "", list[Sequence[str]]()
    for part, block in blocks:
        if part.number != number:
            number, above = part.number, list(part.grid.preamble or ())
        cells = block.cells
        timed: Any = np.isfinite(
            read_times(preview.roles.spellings, time_cells(cells, preview.roles.time))
        ).any(axis=0)
        titles: list[str] = []
        for run in np.split(np.arange(len(cells)), np.flatnonzero(np.diff(timed)) + 1):
            if not timed[run].any():
                above += zip(
                    *(as_text(c.take(run)).fill_null("").to_pylist() for c in cells.columns), strict=True
                )
            elif above:
                title, above = _title(above, preview.names) or title, []
            titles += [title] * len(run)
        yield part, replace(block, cells=cells.append_column("title", pa.array(titles, pa.string())))


def _title(rows: Sequence[Sequence[str]], names: Sequence[str]) -> str:
    """What a line such as "Tag: TI1" names, or else the last line that is no header."""
    lines = [
        ": ".join(filter(None, map(str.strip, row))) for row in rows if list(row[1:2]) != list(names[1:2])
    ]
    pairs = [re.split(r" *[:=]+ *", line, maxsplit=1) for line in lines]
    named = [pair[1] for pair in pairs if pair[1:] and is_tag(pair[0])]
    return next(filter(None, reversed(named or lines)), "")
