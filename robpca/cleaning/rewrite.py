"""Copy a table's cells as they were read, changing only those that are named."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.cleaning.plan import mostly_words
from robpca.io.columns.roles import as_text, is_numeric
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.options import ReadOptions
from robpca.io.parse import Parser
from robpca.io.read import open_blocks
from robpca.io.table import Table
from robpca.io.values.numbers import parse_numbers
from robpca.io.write import kind_of, write_tables
from robpca.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Changes:
    """New values for cells, in row order. Columns are the table's measurement columns."""

    row: Ints
    column: Ints
    value: Floats  # NaN for a blank

    def among(self, first: int, rows: int) -> Changes:
        """Those in these rows, counted from the first of them."""
        part = slice(*np.searchsorted(self.row, [first, first + rows]))
        return Changes(self.row[part] - first, self.column[part], self.value[part])


@dataclass(frozen=True)
class Copy:
    old: pa.ChunkedArray  # what each changed cell said
    not_kept: tuple[str, ...] = ()  # what the source has and the copy's format cannot hold


@dataclass(frozen=True)
class _Piece:
    """A block of the source."""

    cells: pa.Table
    lines: Ints  # its rows of data, as against blanks, remarks and totals
    parser: Parser


def rewrite(
    source: Any,
    options: ReadOptions,
    table: Table,
    changes: Changes,
    stream: IO[bytes],
    path: str | PathLike[str],
) -> Copy:
    """Write `source`, which was read as `table`, with the changes made."""
    kind, measured, old = kind_of(path), ~mostly_words(table), []

    def copies(pieces: Iterator[tuple[Grid, _Piece]]) -> Iterator[pa.Table]:
        first = 0
        for grid, piece in pieces:
            lines = piece.lines[: table.rows - first]  # a last row of sums looks like data
            positions = np.array(piece.parser.roles.candidates)[table.selection.positions]
            own = changes.among(first, len(lines))
            columns, texts = _changed(piece, lines[own.row], positions[own.column], own.value)
            old.append(texts)
            first += len(lines)
            copy = _for_format(kind, columns, positions[measured], piece, grid)
            yield copy.take(lines) if kind == "parquet" else copy

    with closing(_pieces(source, options)) as pieces:
        grid, _ = start = next(pieces)
        head = [grid.layout.names] if grid.preamble is None else grid.preamble
        all_copies = copies(chain([start], pieces))
        write_tables(stream, path, all_copies, head, grid.dialect, typed_text=grid.preamble is not None)
    return Copy(pa.chunked_array(old, pa.string()))


def _pieces(source: Any, options: ReadOptions) -> Generator[tuple[Grid, _Piece]]:
    """A generator, so that the reader does not take an error in writing for one in the source."""
    with open_blocks(source, options, _load) as (grid, _, pieces):
        yield from ((grid, piece) for piece in pieces)


def _load(parser: Parser, load: Callable[[], Block]) -> _Piece:
    block = load()
    if parser.preamble is None:
        return _Piece(block.cells, np.arange(len(block.cells)), parser)
    return _Piece(block.cells, np.flatnonzero(parser(lambda: block).is_data), parser)


def _changed(
    piece: _Piece, lines: Ints, positions: Ints, values: Floats
) -> tuple[list[pa.ChunkedArray], pa.Array]:
    """The piece's columns with these cells replaced, and what the cells said."""
    columns, old = piece.cells.columns, np.full(len(lines), None, object)
    for i in np.unique(positions).tolist():
        own = positions == i
        old[own] = as_text(columns[i].take(lines[own])).to_pylist()
        columns[i] = _replaced(columns[i], lines[own], values[own], piece.parser.decimals[i])
    return columns, pa.array(old, pa.string())


def _replaced(column: pa.ChunkedArray, at: Ints, values: Floats, decimal: str) -> pa.ChunkedArray:
    """The column keeps its type, so one of integers gets whole numbers."""
    mask, new, kind = np.zeros(len(column), bool), pa.array(values), column.type
    mask[at] = True
    if not is_numeric(kind):
        new, column = pc.replace_substring(new.cast(pa.string()), ".", decimal), column.cast(pa.string())
    elif not pa.types.is_floating(kind):
        new = pc.round(new, getattr(kind, "scale", 0))
    replaced = pc.replace_with_mask(column.combine_chunks(), mask, new.cast(column.type, safe=False))
    return pa.chunked_array([replaced]).cast(kind)


def _for_format(
    kind: str, columns: Sequence[pa.ChunkedArray], measured: Ints, piece: _Piece, grid: Grid
) -> pa.Table:
    """Typed formats get measurements as numbers. From Parquet to Parquet, the schema stays as it is."""
    schema, columns = piece.cells.schema, list(columns)
    if kind == "parquet" and {*schema.names} != {*numbered(len(columns))}:
        return pa.table(columns, schema=schema)
    for i in measured.tolist() if kind != "text" else ():
        if not is_numeric(columns[i].type):
            text = as_text(columns[i])
            numbers = pa.array(parse_numbers(text, piece.parser.decimals[i]), from_pandas=True)
            # A sheet can keep words among numbers. Parquet cannot.
            columns[i] = numbers if kind == "parquet" else pc.coalesce(numbers.cast(pa.string()), text)
    return pa.table(columns, grid.names)
