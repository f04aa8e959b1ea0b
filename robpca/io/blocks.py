"""The blocks of every file of a source, worked on all cores, and the table that they make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from robpca.errors import InputError
from robpca.execution.cluster import DaskRows, computed, delayed, is_dask, partitions
from robpca.execution.runtime import ordered_map, report
from robpca.io.assemble import Gathered, assemble
from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import is_batch
from robpca.io.columns.ranges import with_ranges
from robpca.io.formats.grid import Block, Grid
from robpca.io.formats.parts import Opening, open_parts
from robpca.io.formats.typed import as_frame, frame_cells, open_frame
from robpca.io.options import ReadOptions
from robpca.io.parse import Parsed, Parser, begin
from robpca.io.rows.where import parse_where
from robpca.io.store import Spool
from robpca.io.table import Table
from robpca.io.union import united
from robpca.io.values.cells import as_text
from robpca.io.values.numbers import tidy
from robpca.wording import listing

GUESSED_ROWS = 1000  # of a Dask table: enough to tell the roles of its columns


@dataclass(frozen=True)
class Part:
    """One file of a table, as any worker may need to know it."""

    number: int  # from 0
    grid: Grid  # without its loaders
    parser: Parser
    order: Sequence[int]  # where it has each of the first file's columns


R = TypeVar("R")
Work = Callable[[Part, Callable[[], Block]], R]


@contextmanager
def open_source(source: Any, options: ReadOptions) -> Iterator[tuple[Grid, Iterable[Opening]]]:
    """The first file's grid, and the later files. A Dask table is computed here, a partition at a time."""
    if is_dask(source):
        grids = (open_frame(piece.compute(), options) for piece in partitions(source))
        first = next(grids)
        yield replace(first, loaders=chain(first.loaders, chain.from_iterable(g.loaders for g in grids))), ()
    else:
        with open_parts(source, options) as opened:
            yield opened


@contextmanager
def open_blocks(
    source: Any, options: ReadOptions, work: Work[R], parser: Parser | None = None
) -> Iterator[tuple[Grid, Parser, Iterator[R]]]:
    """The first file's grid and parser, and `work(part, loader)` for every block of every file."""
    with open_source(source, options) as (grid, others):
        # A copy reads its source again, and must not begin with fewer columns than the table has.
        if (parser is None or len(parser.decimals) > len(grid.names)) and (files := united(source, options)):
            raise _differing(list(files.columns))
        if parser is None:
            parser, grid = begun(grid, options)
        yield grid, parser, _worked(grid, others, parser, work)


def begun(grid: Grid, options: ReadOptions) -> tuple[Parser, Grid]:
    parser, loaders = begin(grid, with_ranges(options, grid.names))
    return parser, replace(grid, loaders=loaders)


def _worked(grid: Grid, others: Iterable[Opening], parser: Parser, work: Work[R]) -> Iterator[R]:
    later = (_work_like(n, other, grid, parser, work) for n, other in enumerate(others, 1))
    part = Part(0, replace(grid, loaders=iter(())), parser, range(len(grid.names)))
    return chain(ordered_map(partial(work, part), grid.loaders), chain.from_iterable(later))


def table_of_grid(name: str, grid: Grid, options: ReadOptions, others: Iterable[Opening] = ()) -> Table:
    parser, grid = begun(grid, options)
    spool, work = Spool(len(parser.roles.candidates)), partial(_parse, sides_of(grid, parser, options))
    gathered = Gathered(_stored(_worked(grid, others, parser, work), spool))
    return assemble(name, grid, parser.roles, gathered, spool, options)


def table_of_collection(name: str, collection: Any, options: ReadOptions) -> Table:
    """The partitions of a Dask array or DataFrame are its blocks, and their numbers stay where they are."""
    pieces = partitions(collection)
    head: Any = next((rows for piece in pieces if len(rows := piece[:GUESSED_ROWS].compute())), [])
    parser, grid = begun(open_frame(head, options), options)
    parsed = list(map(delayed(partial(_parse_partition, sides_of(grid, parser, options), parser)), pieces))
    summaries = computed(map(delayed(_without_values), parsed))
    store = DaskRows.counted([block.values for block in parsed], (block.census.rows for block in summaries))
    return assemble(name, grid, parser.roles, Gathered(summaries), store, options)


def sides_of(grid: Grid, parser: Parser, options: ReadOptions) -> list[int]:
    """The columns whose text is kept: those that rows are chosen by, and one that names batches."""
    names, time = grid.names, parser.roles.time
    named = [own.column for own in parse_where(options.where).comparisons()]
    batches = [i for i, name in enumerate(names) if time and is_batch(name)]
    return [*Names(names).locate(named, "--where"), *batches[:1]]


def parse_with(sides: Sequence[int], parser: Parser, load: Callable[[], Block]) -> Parsed:
    block = load()
    parsed = parser(lambda: block)
    texts = {i: tidy(as_text(block.cells[i])).filter(parsed.is_data) for i in sides}
    return replace(parsed, texts=parsed.texts | texts)


def _parse(sides: Sequence[int], part: Part, load: Callable[[], Block]) -> Parsed:
    return parse_with(sides, part.parser, load)


def _parse_partition(sides: Sequence[int], parser: Parser, partition: Any) -> Parsed:
    return parse_with(sides, parser, partial(Block, frame_cells(as_frame(partition)[0])))


def _without_values(parsed: Parsed) -> Parsed:
    return replace(parsed, values=parsed.values[:0].copy())


def _stored(blocks: Iterator[Parsed], spool: Spool) -> Iterator[Parsed]:
    rows = 0
    for block in blocks:
        spool.append(block.values)
        report("Reading", rows := rows + len(block.values))
        yield block


def _work_like(number: int, opening: Opening, first: Grid, parser: Parser, work: Work[R]) -> Iterator[R]:
    """Parse a later file of a set. It has a layout of its own, and its columns are matched by name."""
    with opening as grid:
        if differing := sorted(set(grid.names) ^ set(first.names)):
            raise _differing(differing)
        position = {name: i for i, name in enumerate(grid.names)}
        order = [position[name] for name in first.names]
        decimals = [grid.layout.decimals[i] for i in order]
        preamble = grid.preamble and [_in_order(row, order) for row in grid.preamble]
        own = replace(parser, decimals=decimals, decimals_open=grid.layout.decimals_open, preamble=preamble)
        part = Part(number, replace(grid, loaders=iter(())), own, order)
        yield from ordered_map(
            partial(work, part), (partial(_reordered, load, order) for load in grid.loaders)
        )


def _differing(names: Sequence[str]) -> InputError:
    return InputError(
        f"the files' columns differ in {listing(names)}. Files are read as one if they share their time and "
        "most columns, and cleaned as one only if they share all. Give them one at a time."
    )


def _in_order(row: Sequence[str], order: list[int]) -> Sequence[str]:
    return [row[i] for i in order] if len(row) == len(order) else row


def _reordered(load: Callable[[], Block], order: list[int]) -> Block:
    block = load()
    return replace(block, cells=block.cells.select(order))
