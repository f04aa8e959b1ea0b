"""Where the cells of a table lie in its source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from robpca.io.parse import Parser
from robpca.numerics.arrays import Ints


@dataclass(frozen=True)
class Extent:
    """A source as it was read, or one of several sheets. Its lines count from the first under the header."""

    lines: int
    width: int
    measured: frozenset[int]  # the columns that hold readings
    parser: Parser | None = None  # None for a wide table: its own parser tells which lines are rows
    asides: Ints = field(default_factory=lambda: np.zeros(0, int))  # the lines that hold no data
    sheet: str | int | None = None

    @property
    def rows(self) -> int:
        return self.lines - len(self.asides)


@dataclass(frozen=True)
class Origin:
    shape: str
    extents: Sequence[Extent]
    # From rows of the table and positions in its header to cells of the source, which are counted line by
    # line through all the extents; -1 where it has no such cell.
    cells: Callable[[Ints, Ints], Ints]
    chosen_by: frozenset[str] = frozenset()  # its columns that chose rows before the pivot

    def places(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints, Ints]:
        """The extent, or -1; the row of data in it; and the column."""
        cells = self.cells(rows, columns)
        starts = np.cumsum([0, *(extent.lines * extent.width for extent in self.extents)])
        number, row, column = np.searchsorted(starts, cells, "right") - 1, cells.copy(), cells.copy()
        for i, extent in enumerate(self.extents):
            own = number == i
            line, column[own] = np.divmod(cells[own] - starts[i], extent.width)
            row[own] = line - np.searchsorted(extent.asides, line)
        return number, row, column
