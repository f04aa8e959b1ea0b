"""One pass over a source, which stores each reading under what its row says it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.execution.runtime import report
from robpca.io.assemble import clock_of
from robpca.io.blocks import Part, open_blocks
from robpca.io.clock import Clock
from robpca.io.columns.name_hints import is_value
from robpca.io.columns.roles import time_cells
from robpca.io.formats.grid import Block, Grid
from robpca.io.layout.decimals import mark_in
from robpca.io.options import ReadOptions
from robpca.io.origin import Extent
from robpca.io.parse import Parser
from robpca.io.rows.where import Condition, holds_in_cells
from robpca.io.shapes.series import CELL, TIME, VALUE, WORD, ReadingStore
from robpca.io.values.cells import as_text, is_numeric
from robpca.io.values.censored import BOUND
from robpca.io.values.numbers import is_missing, matches, parse_numbers, tidy
from robpca.io.values.times import Spelling, read_times
from robpca.numerics.arrays import Bools, Floats, Ints

MOST_KEYS = 300_000  # with more, the columns that describe the rows are free text
Loaded = Iterable[tuple[Part, Block]]


class TooVaried(Exception):
    """The rows are of too many sorts to be readings of tags."""


@dataclass(frozen=True)
class TimeGroup:
    """Positions of the columns that share one time."""

    time: tuple[int, ...]
    values: tuple[int, ...]
    descriptors: tuple[int, ...]  # which may say whose reading it is, in what unit, and how good
    written_once: tuple[int, ...] = ()  # on the first row of each group, as in a report for people
    signs: tuple[int, ...] = ()  # which say that the value is a limit


class Key(NamedTuple):
    """What readings are stored under. A tag has several, if its unit or its quality varies."""

    group: int  # counted over all the sources
    column: int
    described: tuple[str, ...]  # the text of the group's descriptors
    chosen: bool  # by --where


class Summary(NamedTuple):
    """Of the readings of one key."""

    numbers: int
    low: float
    high: float


class _Sorted(NamedTuple):
    """The readings of one value column of a block."""

    readings: Floats
    keys: list[Key]
    counts: Ints
    words: list[str]


@dataclass
class Collector:
    """What has been collected from one source or several."""

    parser: Parser  # of the first
    options: ReadOptions
    groups: list[tuple[Grid, TimeGroup]] = field(default_factory=list)
    extents: list[Extent] = field(default_factory=list)
    untimed: int = 0  # numbers with no time
    cut: bool = False

    def __post_init__(self) -> None:
        self.store = ReadingStore[Key](len(self.parser.roles.spellings))
        self.notes: list[str] = []

    def collect(
        self,
        source: Any,
        options: ReadOptions,
        parser: Parser,
        groups: Sequence[TimeGroup],
        where: Condition | None = None,
        in_turn: Callable[[Loaded], Loaded] | None = None,
    ) -> None:
        """`in_turn` completes each block by those before it."""
        spellings, rows, unused = self.parser.roles.spellings, 0, []
        before = sum(extent.lines * extent.width for extent in self.extents)
        work = partial(_read, dict(enumerate(groups, len(self.groups))), spellings, where)
        first_step: Callable[..., Any] = loaded if in_turn else work
        with open_blocks(source, options, first_step, parser) as (grid, _, blocks):
            if in_turn:
                blocks = (work(part, partial(replace, block)) for part, block in in_turn(blocks))
            self.groups += [(replace(grid, loaders=iter(())), group) for group in groups]
            for columns, asides, untimed, length, cut in blocks:
                for readings, keys, counts, words in columns:
                    readings[:, CELL] += before + rows * len(grid.layout.names)
                    numbers = np.r_[self.store.numbers_of(words), -1]
                    readings[:, WORD] = numbers[readings[:, WORD].astype(int)]
                    self.store.add(readings, keys, counts)
                if len(self.store.keys) > MOST_KEYS:
                    raise TooVaried
                unused.append(asides + rows)
                self.untimed, self.cut = self.untimed + untimed, self.cut or cut
                report("Reading", rows := rows + length)
        measured, width = frozenset(i for group in groups for i in group.values), len(grid.layout.names)
        self.extents.append(Extent(rows, width, measured, parser, np.concatenate(unused), options.sheet))

    def summary(self, key: int) -> Summary:
        values = self.store.load([key])[:, VALUE]
        return Summary(int(np.isfinite(values).sum()), np.fmin.reduce(values), np.fmax.reduce(values))

    @cached_property
    def keys(self) -> list[Key]:
        """By number, once all have been collected."""
        return list(self.store.keys)

    def settle_times(self) -> Clock:
        """Choose among the spellings of the dates, by the longest series, whose clock this gives."""
        longest, roles = int(self.store.counts.argmax()), self.parser.roles
        grid, group = self.groups[self.keys[longest].group]
        times = list(self.store.load([longest])[:, TIME:].T)
        clock, self._read_clock, notes = clock_of(
            grid.names, replace(roles, time=group.time), times, self.options
        )
        self.notes += notes
        return clock

    def load(self, keys: Sequence[int]) -> Floats:
        """The readings of these keys, oldest first."""
        readings = self.store.load(keys)
        readings[:, TIME] = self._read_clock(list(readings[:, TIME:].T)).seconds
        seconds = readings[:, TIME]
        if np.isnan(seconds[:1]).any() or not (seconds[1:] >= seconds[:-1]).all():
            readings = readings[np.argsort(seconds, kind="stable")[: np.isfinite(seconds).sum()]]
        return readings[:, : TIME + 1]


def _read(
    groups: dict[int, TimeGroup],
    spellings: Sequence[Spelling],
    where: Condition | None,
    part: Part,
    load: Callable[[], Block],
) -> tuple[list[_Sorted], Ints, int, int, bool]:
    block, parser = load(), part.parser
    cells, columns, untimed = block.cells, [], 0
    used = np.zeros(len(cells), bool)
    for number, group in groups.items() if len(cells) else ():
        times = np.column_stack(read_times(spellings, time_cells(cells, group.time)))
        timed = np.isfinite(times).any(axis=1)
        chosen = holds_in_cells(where, cells, parser.decimals) if where else np.ones(len(cells), bool)
        rows, sorts, counts = _sorted_rows(cells, group.descriptors, chosen, np.flatnonzero(timed))
        valued = [i for i in group.values if group.signs and is_value(part.grid.names[part.order[i]])]
        signed = with_signs(cells, group.signs, valued)
        for column in group.values:
            values, word, words = _values(signed[column], parser, column)
            used |= timed | np.isfinite(values)
            untimed += int((np.isfinite(values) & ~timed).sum())
            readings = np.empty((len(rows), TIME + len(spellings)))
            readings[:, VALUE], readings[:, WORD], readings[:, TIME:] = values[rows], word[rows], times[rows]
            readings[:, CELL] = rows * len(part.order) + column
            columns.append(_Sorted(readings, [Key(number, column, *own) for own in sorts], counts, words))
    return columns, np.flatnonzero(~used), untimed, len(cells), block.cut


def groups_of(columns: Sequence[pa.Array], rows: int) -> Ints:
    """For each row the number of what it says in these columns, counted as they first come."""
    group = np.zeros(rows, int)
    for column in columns:
        coded = column.dictionary_encode()
        group = group * len(coded.dictionary) + coded.indices.to_numpy()
        group = pa.array(group).dictionary_encode().indices.to_numpy().astype(int)
    return group


def filled_down(cells: pa.Table, columns: Sequence[int], values: Sequence[int]) -> pa.Table:
    """With each blank of these columns as the cell above it, unless the row has no value either."""
    used = np.any([cells[i].is_valid().to_numpy() for i in values if columns], axis=0)
    for i in columns:
        written = pc.if_else(matches(tidy(as_text(cells[i])), "."), cells[i], None)
        cells = cells.set_column(i, cells.field(i), pc.if_else(used, pc.fill_null_forward(written), written))
    return cells


def with_signs(cells: pa.Table, signs: Sequence[int], values: Sequence[int]) -> pa.Table:
    """With a < or a > from a column of its own in front of the value."""
    for sign, i in product(signs, values):
        said, text = tidy(as_text(cells[sign])), as_text(cells[i])
        signed = pc.if_else(matches(said, f"{BOUND}$"), pc.binary_join_element_wise(said, text, ""), text)
        cells = cells.set_column(i, cells.column_names[i], signed)
    return cells


def filled_blocks(group: TimeGroup, blocks: Loaded) -> Loaded:
    """A block goes on from the last row of the one before."""
    above: list[pa.Table] = []
    for part, block in blocks:
        cells = filled_down(pa.concat_tables([*above, block.cells]), group.written_once, group.values)
        yield part, replace(block, cells=cells[sum(map(len, above)) :])
        above = [cells.filter(cells[group.written_once[0]].is_valid())[-1:]]


def loaded(part: Part, load: Callable[[], Block]) -> tuple[Part, Block]:
    return part, load()


def _sorted_rows(
    cells: pa.Table, descriptors: Sequence[int], chosen: Bools, rows: Ints
) -> tuple[Ints, list[tuple[tuple[str, ...], bool]], Ints]:
    """The rows, sorted by what they say and whether they are chosen; each such sort, and its rows' number."""
    texts, chosen = [tidy(as_text(cells[i])).take(rows) for i in descriptors], chosen[rows]
    group = groups_of(texts if chosen.all() else [*texts, pa.array(chosen)], len(rows))
    order, counts = np.argsort(group, kind="stable"), np.bincount(group)
    first = order[np.cumsum(counts) - counts]
    said = zip(*(text.take(first).to_pylist() for text in texts), chosen[first].tolist(), strict=True)
    return rows[order], [(own[:-1], own[-1]) for own in said], counts


def _values(cells: pa.ChunkedArray, parser: Parser, position: int) -> tuple[Floats, Ints, list[str]]:
    """The numbers; for each cell the number of its word, or -1; and the words."""
    word = np.full(len(cells), -1)
    if is_numeric(cells.type):
        return cells.cast(pa.float64(), safe=False).to_numpy(), word, []
    text = as_text(cells)
    values = parse_numbers(text, mark_in(text) if parser.decimals_open else parser.decimals[position])
    odd = np.flatnonzero(np.isnan(values))
    odd = odd[~is_missing(text.take(odd), parser.missing_words)]
    coded = pc.dictionary_encode(tidy(text.take(odd)))
    word[odd] = coded.indices.to_numpy()
    return values, word, coded.dictionary.to_pylist()
