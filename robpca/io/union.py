"""Files of one export whose columns differ, as when a tag was added or dropped between months."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from robpca.io.columns.name_hints import is_value
from robpca.io.columns.roles import SAMPLE_ROWS, guess_roles
from robpca.io.formats.grid import Column, Grid
from robpca.io.formats.parts import United, open_parts
from robpca.io.formats.sources import named_in, parts_of
from robpca.io.options import ReadOptions


@dataclass(frozen=True)
class _Header:
    time: set[str]
    others: dict[str, Column]
    repeated: set[str]  # names that only their places tell apart

    def goes_on_in(self, later: _Header) -> bool:
        ours, theirs = self.others.keys(), later.others.keys()
        shared = ours & theirs
        return (
            bool(self.time)
            and self.time == later.time
            and 2 * len(shared) >= max(len(ours), len(theirs))
            and not (ours ^ theirs) & (self.repeated | later.repeated)
            # In long form, values under a new name would be lost.
            and any(map(is_value, shared)) == any(map(is_value, ours | theirs))
        )


def united(source: Any, options: ReadOptions) -> United | None:
    """The files with the columns of them all, if those differ but the time and most others are shared."""
    headers = list(_headers(source, options)) if parts_of(source)[1:] else []
    if not headers[1:] or not all(earlier.goes_on_in(later) for earlier, later in pairwise(headers)):
        return None
    columns = dict(chain.from_iterable(header.others.items() for header in headers))
    partial = {name: own for name, own in columns.items() if any(name not in h.others for h in headers)}
    return United(named_in(source), partial)


def _headers(source: Any, options: ReadOptions) -> Iterator[_Header]:
    """Of the first file, and of each whose columns are not those of the one before."""
    with open_parts(source, options) as (first, others):
        yield from _header_of(first, options)
        names = set(first.names)
        for opening in others:
            with opening as grid:
                if names != (names := set(grid.names)):
                    yield from _header_of(grid, options)


def _header_of(grid: Grid, options: ReadOptions) -> Iterator[_Header]:
    """A file with no rows has none."""
    if (load := next(grid.loaders, None)) is None or not len(cells := load().cells):
        return
    time = guess_roles(grid, cells, ReadOptions(time=options.time, day_first=options.day_first)).time
    names, layout, sample = grid.names, grid.layout, cells.take(list(range(min(len(cells), SAMPLE_ROWS))))
    others = {
        name: Column(layout.units[i], layout.decimals[i], sample[i])
        for i, name in enumerate(names)
        if i not in time and name not in grid.keys
    }
    repeated = {name for name, given in zip(names, layout.names, strict=True) if given and name != given}
    if not any(layout.names):
        repeated = set(names)
    yield _Header({names[i] for i in time}, others, repeated)
