"""The source of a copy, read again a block at a time, each with the changes that fall in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.cleaning.copies.columns import (
    Column,
    MixedColumn,
    Reading,
    SpeltColumn,
    TypedColumn,
    column_of,
    written_over,
)
from robpca.cleaning.copies.splice import records_of
from robpca.io.blocks import Part, open_blocks
from robpca.io.formats.clutter import COMMENT
from robpca.io.formats.grid import Block, Grid
from robpca.io.formats.typed import as_frame
from robpca.io.layout.decimals import mark_in
from robpca.io.options import ReadOptions
from robpca.io.origin import Extent
from robpca.io.values.cells import all_text, in_one_piece, spelt
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.groups import positions_by_value
from robpca.wording import listing

TITLES = "the titles and units above the data"

# For some of the table's rows, which lie in this file: the text to put in place of whole columns.
Overlay = Callable[[Part, slice], Mapping[int, pa.Array]]


@dataclass(frozen=True)
class Changes:
    """New values for cells, in row order. Rows count the rows of data."""

    row: Ints
    column: Ints
    value: Floats  # NaN for a blank

    @classmethod
    def none(cls) -> Changes:
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0))

    def among(self, first: int, rows: int) -> Changes:
        """Those in these rows, counted from the first of them."""
        part = slice(*np.searchsorted(self.row, [first, first + rows]))
        return Changes(self.row[part] - first, self.column[part], self.value[part])


@dataclass(frozen=True)
class Piece:
    """A block of the source. Its columns are in the order of the first file's."""

    part: Part
    block: Block
    data: Ints  # its rows of data, as against blanks, remarks and totals
    readings: Sequence[Reading]  # of each column
    changes: Changes  # by its own rows and columns
    overlay: Mapping[int, pa.Array]  # by column, for its rows of data

    def columns(self) -> list[Column]:
        """With the changes made, and the partition's columns last."""
        columns = [self._saved(position) for position in range(self.block.width)]
        for position, own in positions_by_value(self.changes.column):
            columns[position] = columns[position].replaced(self.changes.row[own], self.changes.value[own])
        for position, text in self.overlay.items():
            columns[position] = written_over(columns[position], self.data, text)
        return columns

    def old_and_new(self) -> tuple[pa.Array, Floats]:
        """What the changed cells said, and the new values as their columns' types hold them."""
        texts, places, new = [pa.array([], pa.string())], [np.zeros(0, int)], self.changes.value.copy()
        for position, own in positions_by_value(self.changes.column):
            saved = self._saved(position)
            new[own], column = saved.held(new[own]), saved.take(self.changes.row[own])
            texts.append(spelt(column.text(column.reading.decimal)))
            places.append(own)
        return pa.concat_arrays(texts).take(np.argsort(np.concatenate(places))), new

    @cached_property
    def asides(self) -> Ints:
        """Its other rows."""
        return np.setdiff1d(np.arange(len(self.block.cells)), self.data, assume_unique=True)

    def remarks(self) -> Mapping[int, Sequence[str]]:
        """The rows whose cells belong to no column, as they were saved."""
        if self.part.grid.dialect is None or not len(self.asides):
            return {}
        columns = self.block.cells.take(self.asides).select(np.argsort(self.part.order).tolist()).columns
        rows = zip(
            self.asides.tolist(), *(column.fill_null("").to_pylist() for column in columns), strict=True
        )
        records = records_of(self.block.saved, self.part.grid.dialect.sep, len(self.block.cells))
        blank = {line: [""] for line in self.asides.tolist() if not records[line].strip("\r\n")}
        long = {**self.block.long_rows, **blank}
        return {
            line: long.get(line, row)
            for line, *row in rows
            if line in long or re.match(COMMENT, row[0].lstrip(), re.IGNORECASE)
        }

    def overhangs(self) -> Mapping[int, Sequence[str]]:
        """The cells that rows of data have past the last column."""
        long, width = self.block.long_rows, self.block.width
        return {line: long[line][width:] for line in long.keys() - set(self.asides.tolist())}

    def _saved(self, position: int) -> Column:
        saved, own, reading = self.block.saved, self.part.order[position], self.readings[position]
        if position >= self.block.width - self.block.keys:
            is_data = np.isin(np.arange(len(self.block.cells)), self.data)
            return SpeltColumn(
                pc.if_else(is_data, self.block.cells[position].combine_chunks(), None), Reading()
            )
        if isinstance(saved, str):
            return SpeltColumn(in_one_piece(self.block.cells[position]), reading)
        if isinstance(saved, pa.Table):
            return TypedColumn(in_one_piece(saved[own]), reading)
        if isinstance(saved, pd.DataFrame):
            return column_of(self._frame.iloc[:, own], reading)
        return MixedColumn.of_sheet([row[own] for row in saved], reading)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return as_frame(self.block.saved)[0]


class Original:
    """Some formats need two readings of it. What it tells of itself is there once a reading has begun."""

    first: Piece

    def __init__(
        self,
        source: Any,
        options: ReadOptions,
        extent: Extent,
        changes: Changes,
        overlay: Overlay | None = None,
        has_clutter: bool = True,
    ) -> None:
        self.source, self.options, self.extent, self.changes = source, options, extent, changes
        self.overlay, self.has_clutter = overlay, has_clutter
        self.changed: list[tuple[pa.Array, Floats]] = []  # the old and the new cells of each piece
        self.keys: list[str] = []  # the names of the partition's columns
        self._grids: dict[int, Grid] = {}

    @property
    def names(self) -> list[str]:
        """A distinct name for each column."""
        return self.first.part.grid.names

    def pieces(self) -> AbstractContextManager[Iterator[Piece]]:
        return closing(self._read())

    def _read(self) -> Generator[Piece]:
        """A generator, so that the reader does not take an error in writing for one in the source."""
        self.changed, rows, lines, extent = [], 0, 0, self.extent
        work = partial(_load, extent.measured, extent.parser is None, self.has_clutter)
        with open_blocks(self.source, self.options, work, extent.parser) as (grid, parser, blocks):
            self.keys = list(grid.keys)
            measured = extent.measured
            for part, block, data, decimals in blocks:
                data = data[~np.isin(data + lines, extent.asides)]
                data = data[: extent.rows - rows]  # a last row of sums looks like data
                own = self.changes.among(rows, len(data))
                piece = Piece(
                    part,
                    block,
                    data,
                    [Reading(mark, i in measured, parser.missing_words) for i, mark in enumerate(decimals)],
                    Changes(data[own.row], own.column, own.value),
                    self.overlay(part, slice(rows, rows + len(data))) if self.overlay else {},
                )
                if not self.changed:
                    self.first = piece
                self.changed.append(piece.old_and_new())
                self._grids[part.number] = part.grid
                rows, lines = rows + len(data), lines + len(block.cells)
                yield piece

    def head(self) -> Sequence[Sequence[Any]]:
        """The rows above the data, for a format that has rows."""
        grid, saved = self.first.part.grid, self.first.block.saved
        if self.keys:
            return [self.names]
        if isinstance(saved, pa.Table):  # the reader trims names, and has none for an unnamed index
            return [[read and name for read, name in zip(grid.layout.names, saved.column_names, strict=True)]]
        if grid.preamble is None:
            return [grid.layout.names]
        return grid.above if grid.sheets else grid.preamble

    def left_behind(self, copied: Collection[str] = ()) -> Iterator[str]:
        """What no format gets. `copied` are the other sheets that the copy has too."""
        first, *later = grids = self._grids.values()
        if others := list(
            dict.fromkeys(name for grid in grids for name in grid.sheets[1:] if name not in copied)
        ):
            yield f"the sheet{'s' * (len(others) > 1)} {listing(others, 8)}"
        if any(grid.sheets for grid in grids):
            yield "any formatting and formulas (their values stay)"
        if self.keys and has_titles(first):
            yield TITLES
        if any(map(has_titles, later)):
            yield f"{TITLES} of later files"
        saved = self.first.block.saved
        unread_index = isinstance(saved, pd.DataFrame) and saved.shape[1] == self.first.block.width
        if unread_index and not saved.index.equals(pd.RangeIndex(len(saved))):
            yield "the unnamed index of whole numbers"


def has_titles(grid: Grid) -> bool:
    """Whether anything but the names stands above the data."""
    return sum(bool("".join(row).strip()) for row in grid.preamble or ()) > any(grid.layout.names)


def _load(
    measured: Collection[int], is_wide: bool, has_clutter: bool, part: Part, load: Callable[[], Block]
) -> tuple[Part, Block, Ints, Sequence[str]]:
    """The block, its rows of data, and the decimal mark of each column."""
    block, parser = load(), part.parser
    decimals = parser.decimals
    if parser.decimals_open:
        numbers = parser.roles.candidates if is_wide else measured
        decimals = [mark_in(all_text([block.cells[i] for i in numbers]))] * block.width
    if parser.preamble is None or not (is_wide and has_clutter):
        return part, block, np.arange(len(block.cells)), decimals
    return part, block, np.flatnonzero(parser(lambda: block).is_data), decimals
