"""What every format comes down to: named columns, and blocks of cells that load on demand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from robpca.io.layout.search import Layout


@dataclass(frozen=True)
class Dialect:
    sep: str = ","
    encoding: str = "utf-8"
    newline: str = "\n"


@dataclass(frozen=True)
class Block:
    cells: pa.Table  # text, or typed where the format has types
    last: bool = False  # holds the end of a file, where footers are
    short_rows: int = 0
    cut: bool = False  # it ends in the middle of a row
    # For a copy: the text, the sheet's rows, the Arrow table or the DataFrame that the cells were made from.
    saved: Any = None
    long_rows: Mapping[int, Sequence[str]] = field(default_factory=dict)  # remarks wider than the table
    keys: int = 0  # its last columns come from the names of folders, and are not in `saved`

    @property
    def width(self) -> int:
        return self.cells.num_columns


class Column(NamedTuple):
    """As one file has it."""

    unit: str
    decimal: str
    head: pa.ChunkedArray  # its first cells


@dataclass(frozen=True)
class Grid:
    layout: Layout
    loaders: Iterator[Callable[[], Block]]  # picklable, so that any worker can do the parsing
    # Text and sheets have more than data in them: rows above it, and perhaps blanks and totals among it.
    preamble: Sequence[Sequence[str]] | None = None
    notes: Sequence[str] = ()
    dialect: Dialect | None = None  # of a text file
    above: Any = None  # the preamble as it was saved: its text, or the sheet's rows
    sheets: Sequence[str] = ()  # of a workbook; this one comes first
    keys: Sequence[str] = ()  # the last of the names, which folders such as `site=north/` give
    absent: Mapping[str, Column] = field(default_factory=dict)  # blank here, and as another file has them

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for every column."""
        taken, uses = set(self.layout.names), Counter[str]()
        names = []
        for number, given in enumerate(self.layout.names, 1):
            uses[given] += 1
            name = given
            if not given or uses[given] > 1:
                name = f"{given}_{uses[given]}" if given else f"column_{number}"
                while name in taken:
                    name += "_"
                taken.add(name)
            names.append(name)
        return names


def text_cells(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    """Rows of any length as `width` text columns, with null for a blank."""
    padded = [[*row, *[""] * (width - len(row))][:width] for row in rows]
    columns = zip(*padded, strict=True) if rows else [()] * width
    return pa.table([pa.array([cell or None for cell in c], pa.string()) for c in columns], numbered(width))


def numbered(width: int) -> list[str]:
    return [str(i) for i in range(width)]
