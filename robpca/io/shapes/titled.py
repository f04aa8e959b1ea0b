"""One tag after another, each in a block of times and values under a title of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.io.columns.roles import time_cells
from robpca.io.shapes.collect import Collector, Loaded, TimeGroup
from robpca.io.shapes.key_columns import grouped
from robpca.io.shapes.naming import SeriesMaker
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.series import TIME
from robpca.io.shapes.stacked_form import RETRACED, title_in
from robpca.io.table import Table
from robpca.io.values.cells import as_text
from robpca.io.values.times import read_times
from robpca.wording import count


def read_titled(source: Any, preview: Preview, group: TimeGroup) -> Table | None:
    """None unless every block has a title, and they go over the same times."""
    options, title = preview.options, group.descriptors[-1]
    collector = Collector(preview.parser, options)
    collector.collect(source, options, preview.parser, [group], in_turn=partial(_with_titles, preview))
    every = range(len(collector.keys))
    titled = grouped(every, lambda key: collector.keys[key].described[-1])
    if len(titled) < 2 or "" in titled:
        return None
    clock, maker = collector.settle_times(), SeriesMaker(collector, every, [title], True)
    series = [own for name, keys in titled.items() for own in maker.series(name, keys)]
    ends = np.array([own.load()[[0, -1], TIME] for own in series])
    if np.ptp(ends) * RETRACED > np.diff(ends).sum():  # they follow each other, as parts of one series
        return None
    collector.notes += [
        f"{count(len(titled), 'tag')}, each in a block under its title (--shape)",
        *maker.notes(),
    ]
    return pivot(collector, clock, [series], options, "long")


def _with_titles(preview: Preview, blocks: Loaded) -> Loaded:
    number, title, above = -1, "", list[Sequence[str]]()
    for part, block in blocks:
        if part.number != number:
            number, above = part.number, list(part.grid.preamble or ())
        cells = block.cells
        times = read_times(preview.roles.spellings, time_cells(cells, preview.roles.time))
        timed = np.isfinite(times).sum(axis=0) > 0
        titles: list[str] = []
        for run in np.split(np.arange(len(cells)), np.flatnonzero(np.diff(timed)) + 1):
            if not timed[run].any():
                above += zip(
                    *(as_text(c.take(run)).fill_null("").to_pylist() for c in cells.columns), strict=True
                )
            elif above:
                title, above = title_in(above, preview.names) or title, []
            titles += [title] * len(run)
        yield part, replace(block, cells=cells.append_column("title", pa.array(titles, pa.string())))
