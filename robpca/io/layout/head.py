"""A few rows of text as a rectangle of cells, with what each cell looks like."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.options import refuse_width
from robpca.io.values.numbers import matches, parse_numbers, says_no_value, tidy
from robpca.io.values.quantities import MAY_BE_QUANTITY, QUANTITY, split_quantities
from robpca.io.values.stamps import CLOCK, DATE
from robpca.numerics.arrays import Bools, Floats


class Head:
    """Each mask has a row for every row given. A filled cell is data, a gap or a word."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.lengths = np.array([len(row) for row in rows])
        self.width = int(self.lengths.max())
        refuse_width(self.width)
        padded = [cell for row in rows for cell in [*row, *[""] * (self.width - len(row))]]
        self.cells = tidy(pa.array(padded))
        self._masks: dict[str, Bools] = {}
        self.filled = self.like(".")

    def like(self, pattern: str) -> Bools:
        if pattern not in self._masks:
            self._masks[pattern] = matches(self.cells, pattern).reshape(-1, self.width)
        return self._masks[pattern]

    def text(self, row: int) -> list[str]:
        return self.cells[row * self.width :][: self.lengths[row]].to_pylist()

    @cached_property
    def bare(self) -> pa.Array:
        """The cells without their units, in the columns that have one in most rows."""
        most = max(self.filled.any(axis=1).sum() / 2, 1)
        if not (self.like(MAY_BE_QUANTITY).sum(axis=0) > most).any():
            return self.cells
        quantities = self.like(QUANTITY) & (self.like(QUANTITY).sum(axis=0) > most)
        return pc.if_else(quantities.ravel(), split_quantities(self.cells)[0], self.cells)

    @cached_property
    def values(self) -> Floats:
        return parse_numbers(self.bare, ".").reshape(-1, self.width)

    @property
    def stamps(self) -> Bools:
        return self.like(f"{DATE}|{CLOCK}")

    @cached_property
    def data(self) -> Bools:
        """Cells that hold a number or a time."""
        return np.isfinite(self.values) | self.stamps

    @cached_property
    def gaps(self) -> Bools:
        """Cells that say there is no value."""
        return self.filled & says_no_value(self.cells).reshape(-1, self.width)

    @cached_property
    def words(self) -> Bools:
        return self.filled & ~self.data & ~self.gaps
