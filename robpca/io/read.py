"""`read_table`: open the source, guess once, parse every block on all cores, and assemble."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from robpca.errors import InputError
from robpca.execution.runtime import ordered_map, report
from robpca.io.assemble import Gathered, assemble
from robpca.io.formats.grid import Block, Grid
from robpca.io.formats.parts import Opening, open_parts
from robpca.io.formats.sources import blamed_on, is_path, name_of, parts_of
from robpca.io.keywords import keywords
from robpca.io.options import ReadOptions
from robpca.io.parse import Parsed, Parser, begin
from robpca.io.store import Spool
from robpca.io.table import Table
from robpca.wording import listing


@dataclass(frozen=True)
class Part:
    """One file of a table, as any worker may need to know it."""

    number: int  # from 0
    grid: Grid  # without its loaders
    parser: Parser
    order: Sequence[int]  # where it has each of the first file's columns


R = TypeVar("R")
Work = Callable[[Part, Callable[[], Block]], R]


@keywords(ReadOptions)
def read_table(source: Any, **options: Any) -> Table:
    """Read a table of measurements as it was saved, and say what was guessed.

    Parameters
    ----------
    source : path, file, DataFrame or array
        A path (delimited text, also compressed; xlsx, xls, ods; Parquet, Feather, npy), a folder or list
        of files with the same columns, "-" for standard input, an open file, a DataFrame or an array,
        also from Dask.

    Returns
    -------
    Table

    Examples
    --------
    >>> import io
    >>> table = read_table(io.StringIO("Plant 7\\n\\nT;p\\n20,5;1,2\\n21,5;-9999\\n22,0;1,3\\n"))
    >>> table.columns, table.values[1].tolist()
    (('T', 'p'), [21.5, nan])
    """
    if isinstance(source, Table):
        if options:
            raise InputError(f"the table is already read, so {listing(list(options))} cannot apply to it.")
        return source
    settings = ReadOptions(**options)
    if is_dask(source):
        from robpca.io.distributed import read_collection

        return read_collection(source, settings)

    with open_blocks(source, settings, _parse) as (grid, parser, blocks):
        origins = [Path(part).absolute() for part in parts_of(source) if is_path(part)]
        spool = Spool(len(parser.roles.candidates), origins)
        gathered = Gathered(_stored(blocks, spool))
    with blamed_on(name_of(source)):
        return assemble(name_of(source), grid, parser.roles, gathered, spool, settings)


@contextmanager
def open_blocks(
    source: Any, options: ReadOptions, work: Work[R]
) -> Iterator[tuple[Grid, Parser, Iterator[R]]]:
    """The first file's grid and parser, and `work(part, loader)` for every block of every file."""
    with open_parts(source, options) as (grid, others):
        parser, loaders = begin(grid, options)
        later = (_work_like(n, other, grid, parser, work) for n, other in enumerate(others, 1))
        part = Part(0, replace(grid, loaders=iter(())), parser, range(len(grid.names)))
        results = chain(ordered_map(partial(work, part), loaders), chain.from_iterable(later))
        yield grid, parser, results


def is_dask(source: Any) -> bool:
    return hasattr(source, "__dask_graph__")


def _parse(part: Part, load: Callable[[], Block]) -> Parsed:
    return part.parser(load)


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
            raise InputError(
                f"its columns differ from the first file's in {listing(differing)}. Read it alone."
            )
        position = {name: i for i, name in enumerate(grid.names)}
        order = [position[name] for name in first.names]
        decimals = [grid.layout.decimals[i] for i in order]
        preamble = grid.preamble and [_in_order(row, order) for row in grid.preamble]
        own = replace(parser, decimals=decimals, decimals_open=grid.layout.decimals_open, preamble=preamble)
        part = Part(number, replace(grid, loaders=iter(())), own, order)
        yield from ordered_map(
            partial(work, part), (partial(_reordered, load, order) for load in grid.loaders)
        )


def _in_order(row: Sequence[str], order: list[int]) -> Sequence[str]:
    return [row[i] for i in order] if len(row) == len(order) else row


def _reordered(load: Callable[[], Block], order: list[int]) -> Block:
    block = load()
    return replace(block, cells=block.cells.select(order))
