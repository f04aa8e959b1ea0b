"""Copy a table's cells as they were read, changing only those that are named."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from os import PathLike
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.core.arrays import Bools, Floats, Ints
from robpca.tables.grid import Block
from robpca.tables.numbers import parse_numbers
from robpca.tables.options import ReadOptions
from robpca.tables.parse import Parser
from robpca.tables.read import open_blocks
from robpca.tables.roles import as_text, is_numeric
from robpca.tables.table import Table
from robpca.tables.write import kind_of, write_tables


def rewrite(
    source: Any,
    options: ReadOptions,
    table: Table,
    cells: tuple[Ints, Ints, Floats],
    stream: IO[bytes],
    path: str | PathLike[str],
) -> pa.ChunkedArray:
    """Write `source` with the (row, column of `table`, value) `cells` replaced. Returns their old text."""
    kind, old = kind_of(path), []
    with open_blocks(source, options, _load) as (grid, parser, blocks):
        positions = np.array(parser.roles.candidates)[table.selection.positions]
        decimals = grid.layout.decimals
        measured = {*positions.tolist()}

        def tables() -> Iterator[pa.Table]:
            first = 0
            for block, is_data in blocks:
                lines = np.flatnonzero(is_data)[: table.rows - first]
                here = slice(*np.searchsorted(cells[0], [first, first + len(lines)]))
                row, column, value = cells[0][here], cells[1][here], cells[2][here]
                columns, texts, order = block.columns, [], np.argsort(column, kind="stable")
                for part in np.split(order, np.flatnonzero(np.diff(column[order])) + 1) if len(order) else ():
                    i, at = positions[column[part[0]]], lines[row[part] - first]
                    texts.append(as_text(columns[i].take(at)))
                    columns[i] = pa.chunked_array(
                        [_replaced(columns[i].combine_chunks(), at, value[part], decimals[i])]
                    )
                old.append(pa.chunked_array(texts, pa.string()).take(np.argsort(order)).combine_chunks())
                first += len(lines)
                if kind != "text":
                    columns = [
                        _as_numbers(c, decimals[i], kind) if i in measured else c
                        for i, c in enumerate(columns)
                    ]
                copy = pa.table(columns, grid.names)
                yield copy.take(lines) if kind == "parquet" else copy

        head = [grid.layout.names] if grid.preamble is None else grid.preamble
        write_tables(stream, path, tables(), head, grid.dialect, typed_text=grid.preamble is not None)
    return pa.chunked_array(old, pa.string())


def _load(parser: Parser, load: Callable[[], Block]) -> tuple[pa.Table, Bools]:
    block = load()
    plain = parser.preamble is None
    return block.cells, np.ones(len(block.cells), bool) if plain else parser(lambda: block).is_data


def _replaced(column: pa.Array, at: Ints, values: Floats, decimal: str) -> pa.Array:
    mask, new = np.zeros(len(column), bool), pa.array(values)
    mask[at] = True
    if is_numeric(column.type):
        new = new if pa.types.is_floating(column.type) else pc.round(new, getattr(column.type, "scale", 0))
        return pc.replace_with_mask(column, mask, new.cast(column.type, safe=False))
    return pc.replace_with_mask(
        column.cast(pa.string()), mask, pc.replace_substring(new.cast(pa.string()), ".", decimal)
    )


def _as_numbers(column: pa.ChunkedArray, decimal: str, kind: str) -> pa.Array:
    """A measurement column for a typed file. A sheet can keep words among numbers; Parquet cannot."""
    if is_numeric(column.type):
        return column
    text = as_text(column)
    numbers = pa.array(parse_numbers(text, decimal), from_pandas=True)
    return numbers if kind == "parquet" else pc.coalesce(numbers.cast(pa.string()), text)
