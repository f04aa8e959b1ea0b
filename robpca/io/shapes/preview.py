"""What the first rows of a source show of its columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.blocks import open_blocks
from robpca.io.columns.counters import COUNTER_NAME
from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import (
    is_asset,
    is_batch,
    is_id,
    is_numbered,
    is_quality,
    is_sample,
    is_tag,
    is_test,
    is_time_beside_values,
    is_value,
)
from robpca.io.columns.roles import Roles, guess_roles, time_cells
from robpca.io.formats.grid import Block, Grid
from robpca.io.options import ReadOptions
from robpca.io.parse import Parser
from robpca.io.rows.time_options import is_zoned
from robpca.io.shapes.collect import TimeGroup, loaded
from robpca.io.values.cells import as_text, is_numeric, is_opaque
from robpca.io.values.censored import BOUND
from robpca.io.values.numbers import is_missing, matches, parse_numbers, says_no_value, tidy
from robpca.io.values.stamps import is_time_name
from robpca.io.values.times import read_times
from robpca.numerics.arrays import Floats

LOOKED_AT = 5000  # rows: several turns of a thousand tags
GLANCE = 50  # rows, which show that most columns hold numbers
WRITTEN_ONCE = 0.6  # share of the rows; in groups of two it is a half
NARROW = 3  # columns; in no more, whole numbers under any name may be the tags


def given_name(name: str) -> str:
    """Empty for a column that has none, also once pandas has read it."""
    return re.sub(r"^Unnamed: \d+$", "", name)


def _has_fractions(numbers: Floats) -> bool:
    return bool((numbers > np.floor(numbers)).any())


@dataclass(frozen=True)
class Preview:
    grid: Grid
    cells: pa.Table
    options: ReadOptions

    @classmethod
    def of(cls, grid: Grid, options: ReadOptions) -> tuple[Preview, Grid]:
        """Also the grid, with its first block put back."""
        block = next((load() for load in grid.loaders), None)
        if block is None:
            return cls(grid, pa.table({}), options), grid
        loaders: Iterator[Callable[[], Block]] = chain([partial(replace, block)], grid.loaders)
        return cls(grid, block.cells[:LOOKED_AT], options), replace(grid, loaders=loaders)

    @cached_property
    def names(self) -> list[str]:
        return self.grid.names

    @cached_property
    def given(self) -> list[str]:
        return list(map(given_name, self.grid.layout.names))

    @cached_property
    def _known(self) -> Names:
        return Names(self.names)

    def has(self, name: str) -> bool:
        return name in self._known

    def parted(self, entries: Iterable[str]) -> tuple[list[str], list[str]]:
        """The names among these that the source has, and the others, which may be tags."""
        names = list(map(str, entries))
        ours = [name for name in names if all(map(self.has, self._known.split(name)))]
        return ours, [name for name in names if name not in ours]

    def find(self, entries: Iterable[str], option: str) -> list[int]:
        return self._known.locate(entries, option)

    @cached_property
    def sides(self) -> list[int]:
        """The columns of --by and --label, unless those are tags."""
        return self.find(
            (name for name in (self.options.by, self.options.label) if name and self.has(name)), "--by"
        )

    @cached_property
    def roles(self) -> Roles:
        """Only the time is of use. Numbers that stand still while the tags take turns are one too."""
        options = self.options
        plain = ReadOptions(time=options.time, day_first=options.day_first)
        roles = guess_roles(self.grid, self.cells, plain)
        named = [name for name in self.names if is_time_name(name) or name == "t"]
        if not named and any(map(is_value, self.names)):
            named = list(filter(is_time_beside_values, self.names))
        if roles.time or options.time or not named:
            return roles
        try:
            return guess_roles(self.grid, self.cells, replace(plain, time=named[0]))
        except InputError:
            return roles

    @cached_property
    def parser(self) -> Parser:
        return Parser.of(self.grid, self.roles, self.options)

    @cached_property
    def seconds(self) -> Floats:
        return read_times(self.roles.spellings, time_cells(self.cells, self.roles.time))[0]

    def is_zoned(self) -> bool:
        return any(is_zoned(next(filter(None, self.text(i).to_pylist()), "")) for i in self.roles.time)

    def text(self, column: int) -> pa.Array:
        return tidy(as_text(self.cells[column]))

    def numbers(self, column: int, rows: int = LOOKED_AT) -> Floats:
        if is_numeric((cells := self.cells[column][:rows]).type):
            return cells.cast(pa.float64(), safe=False).to_numpy()
        return parse_numbers(as_text(cells), self.grid.layout.decimals[column])

    def is_text(self, column: int) -> bool:
        if np.isfinite(self.numbers(column, GLANCE)).mean() > 0.5:
            return False
        words = (~says_no_value(self.text(column))).sum()
        return bool(words > 2 * np.isfinite(self.numbers(column)).sum())

    def holds_names(self, column: int) -> bool:
        """Text, or numbers that its name calls codes."""
        return self.is_text(column) or is_numbered(self.names[column])

    def measures(self, column: int) -> bool:
        """Whether it has fractions and is no time. Whole numbers may be codes, counts or nanoseconds."""
        return _has_fractions(self.numbers(column)) and not is_time_name(self.names[column])

    def time_group(self, time: tuple[int, ...], among: Iterable[int]) -> TimeGroup:
        """Which of these columns hold values, and which describe them. Whole numbers may do either."""
        options, values, descriptors = self.options, [], []
        told, valued = self.find(options.series, "--series"), self.find(options.value, "--value")
        chosen, excluded = (
            self.find(self.parted(o)[0], "--columns") for o in (options.columns, options.exclude)
        )
        for i in among:
            name, reason = self.names[i], self.roles.ignored.get(i)
            if i in told or i in self.sides:
                descriptors.append(i)
            elif i in valued:
                values.append(i)
            elif not (
                i in time or i in excluded or reason == "dates or times" or is_opaque(self.cells[i].type)
            ):
                text = self.is_text(i)
                is_index = i == 0 and not self.given[0] and any(self.given)
                numbered = is_index or re.search(COUNTER_NAME, self.given[i], re.IGNORECASE)
                if (is_value(name) or not (text or numbered)) and not valued and (i in chosen or not chosen):
                    values.append(i)
                if not is_value(name) and self._describes(i, text):
                    descriptors.append(i)
        return TimeGroup(time, tuple(values), tuple(descriptors))

    def written_once(self, among: Iterable[int]) -> tuple[int, ...]:
        """The times, tags, assets and samples that stand only on the first row of each group."""
        names, found = self.names, []
        for i in among:
            if i in self.roles.time or any(test(names[i]) for test in (is_tag, is_asset, is_sample, is_test)):
                written = matches(self.text(i), ".")
                found += [i] * bool(written[0] and written.mean() <= WRITTEN_ONCE)
        return tuple(found)

    def signs(self, among: Iterable[int]) -> tuple[int, ...]:
        """The columns that hold the < of a censored reading."""
        return tuple(i for i in among if self.is_text(i) and matches(self.text(i), f"{BOUND}$").any())

    @property
    def is_whole(self) -> bool:
        return len(self.cells) < LOOKED_AT

    def all_cells(self, source: Any) -> pa.Table:
        """In memory. It takes no role of any column."""
        with open_blocks(source, self.options, loaded, self.parser) as (_, _, blocks):
            parts = [block.cells.rename_columns(self.names) for _, block in blocks]
        if len({own.schema for own in parts}) > 1:  # files of several formats
            parts = [pa.table(list(map(as_text, own.columns)), self.names) for own in parts]
        return pa.concat_tables(parts)

    def may_describe(self, column: int) -> bool:
        """A glance that spares most tables the closer look."""
        if self._is_named(column) or len(self.names) <= NARROW:
            return True
        kind = self.cells[column].type
        if is_numeric(kind) or pa.types.is_temporal(kind) or is_opaque(kind):
            return False
        first = next(filter(None, as_text(self.cells[column][:20]).to_pylist()), "")
        return not re.fullmatch(r"[-+\d\s.,:/eTZ]*", first)

    def _is_named(self, column: int) -> bool:
        return any(test(self.names[column]) for test in (is_tag, is_asset, is_id, is_quality, is_batch))

    def _describes(self, column: int, text: bool) -> bool:
        name, named = self.names[column], self._is_named(column)
        if not (text or named or len(self.names) <= NARROW):
            return False
        numbers = self.numbers(column)
        if not text and (_has_fractions(numbers) or not (named or np.isfinite(numbers).all())):
            return False
        cells = self.text(column)
        distinct = pc.count_distinct(cells.filter(~is_missing(cells))).as_py()
        return distinct <= max(len(cells) / 2, 1) or (text and is_tag(name))
