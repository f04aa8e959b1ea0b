"""Which shape a source has."""

from __future__ import annotations

from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.columns.names import is_quality, is_value
from robpca.io.shapes.beside import pairs_in, read_pairs, read_sheets, sheets_in
from robpca.io.shapes.gather import Strand
from robpca.io.shapes.peek import Peek
from robpca.io.shapes.sample_form import form_of
from robpca.io.shapes.samples import read_samples
from robpca.io.shapes.stacked import is_crowded, is_forced, read_stacked, shows_at_once, strand_of
from robpca.io.shapes.titled import read_titled
from robpca.io.shapes.transposed import read_transposed
from robpca.io.table import Table

LEAPS = 0.1  # share of the steps that cross half of the period; of shuffled rows a quarter do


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
        if (form := form_of(peek)) and (table := read_samples(source, peek, form)):
            return table
        if options.shape != "sheets" and not is_forced(peek):
            pairs = pairs_in(peek) if options.shape or options.time is None else []
            if pairs or options.shape == "pairs":
                return read_pairs(source, peek, pairs)
        if not is_forced(peek) and (parts := sheets_in(source, peek)):
            return read_sheets(source, options, parts)
        if table := read_titled(source, peek):
            return table
        if (strand := strand_of(peek)) and shows_at_once(peek, strand):
            return read_stacked(source, peek, strand)
        self._untried = strand
        return None

    def on_reflection(self, wide: Table) -> Table:
        strand, clock = self._untried, wide.clock
        if (
            strand
            and clock
            and is_crowded(clock.seconds)
            and (table := read_stacked(self.source, self.peek, strand))
        ):
            return table
        if self.peek.options.shape is None and _is_one_tag_after_another(wide):
            raise InputError(
                f"{wide.columns[0]!r} goes over the same times again, and no column says whose readings they "
                "are. Add a column of tags, or save each tag as a file in one folder. Or give --shape wide."
            )
        return wide


def _is_one_tag_after_another(wide: Table) -> bool:
    """As when each tag has a header of its own and no title."""
    if wide.columns[1:] or not is_value(wide.columns[0]) or not (clock := wide.clock):
        return False
    if clock.kind != "date" or not all(is_quality(own.column) for own in wide.ignored):
        return False
    seconds = clock.seconds[~np.isnan(clock.seconds)]
    leaps = np.abs(np.diff(seconds)) > np.ptp(seconds) / 2
    return bool(0 < leaps.sum() < LEAPS * len(seconds) and 2 * len(np.unique(seconds)) <= len(seconds))
