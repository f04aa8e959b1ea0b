"""Which shape a source has."""

from __future__ import annotations

from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.columns.name_hints import is_quality, is_value
from robpca.io.shapes.collect import TimeGroup
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.sample_form import form_of
from robpca.io.shapes.samples import read_samples
from robpca.io.shapes.side_by_side import pairs_in, read_pairs, read_sheets, sheets_in
from robpca.io.shapes.stacked import is_crowded, is_forced, read_stacked, shows_at_once, time_group_of
from robpca.io.shapes.titled import read_titled
from robpca.io.shapes.transposed import read_transposed
from robpca.io.table import Table

LEAPS = 0.1  # share of the steps that cross half of the period; of shuffled rows a quarter do


class Guess:
    """The first rows show most shapes. One asset after another may show only in the whole file's stamps."""

    def __init__(self, source: Any, preview: Preview) -> None:
        self.source, self.preview = source, preview
        self._untried: TimeGroup | None = None

    def at_sight(self) -> Table | None:
        """None if it is to be read as a wide table."""
        source, preview, options = self.source, self.preview, self.preview.options
        if not len(preview.cells):
            return None
        if options.transpose:
            return read_transposed(source, preview)
        if options.shape == "wide" or (
            options.shape is None and str(options.time).lower() == "none" and options.time
        ):
            return None
        if (form := form_of(preview)) and (table := read_samples(source, preview, form)):
            return table
        if options.shape != "sheets" and not is_forced(preview):
            pairs = pairs_in(preview) if options.shape or options.time is None else []
            if pairs or options.shape == "pairs":
                return read_pairs(source, preview, pairs)
        if not is_forced(preview) and (parts := sheets_in(source, preview)):
            return read_sheets(source, options, parts)
        if table := read_titled(source, preview):
            return table
        if (group := time_group_of(preview)) and shows_at_once(preview, group):
            return read_stacked(source, preview, group)
        self._untried = group
        return None

    def on_reflection(self, wide: Table) -> Table:
        group, clock = self._untried, wide.clock
        if (
            group
            and clock
            and is_crowded(clock.seconds)
            and (table := read_stacked(self.source, self.preview, group))
        ):
            return table
        if self.preview.options.shape is None and _is_one_tag_after_another(wide):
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
