"""Which shape a source has."""

from __future__ import annotations

from typing import Any

from robpca.io.shapes.beside import pairs_in, read_pairs, read_sheets, sheets_in
from robpca.io.shapes.gather import Strand
from robpca.io.shapes.peek import Peek
from robpca.io.shapes.stacked import is_crowded, is_forced, read_stacked, shows_at_once, strand_of
from robpca.io.shapes.transposed import read_transposed
from robpca.io.table import Table


class Guess:
    """The first rows show most shapes. One asset after another may show only in the whole file's stamps."""

    def __init__(self, source: Any, peek: Peek) -> None:
        self.source, self.peek = source, peek
        self._untried: Strand | None = None

    def at_sight(self) -> Table | None:
        """None if it is to be read as a wide table."""
        source, peek, options = self.source, self.peek, self.peek.options
        if not len(peek.cells):
            return None
        if options.transpose:
            return read_transposed(source, peek)
        if options.shape == "wide" or (
            options.shape is None and str(options.time).lower() == "none" and options.time
        ):
            return None
        if options.shape != "sheets" and not is_forced(peek):
            pairs = pairs_in(peek) if options.shape or options.time is None else []
            if pairs or options.shape == "pairs":
                return read_pairs(source, peek, pairs)
        if not is_forced(peek) and (parts := sheets_in(source, peek)):
            return read_sheets(source, options, parts)
        if (strand := strand_of(peek)) and shows_at_once(peek, strand):
            return read_stacked(source, peek, strand)
        self._untried = strand
        return None

    def on_reflection(self, wide: Table) -> Table:
        if self._untried and wide.clock and is_crowded(wide.clock.seconds):
            return read_stacked(self.source, self.peek, self._untried) or wide
        return wide
