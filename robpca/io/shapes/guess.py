"""Which shape a source has. The reader of a shape is loaded only when a source looks like it."""

from __future__ import annotations

from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.columns.name_hints import is_quality, is_value
from robpca.io.shapes.collect import TimeGroup
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.sample_form import form_of
from robpca.io.shapes.side_by_side_form import pairs_in, sheets_in
from robpca.io.shapes.stacked_form import is_crowded, is_forced, shows_at_once, stacked_group, titled_group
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
            from robpca.io.shapes.transposed import read_transposed

            return read_transposed(source, preview)
        if options.shape == "wide" or (not options.shape and (options.time or "").lower() == "none"):
            return None
        return self._samples() or self._side_by_side() or self._titled() or self._stacked_at_sight()

    def _samples(self) -> Table | None:
        if not (form := form_of(self.preview)):
            return None
        from robpca.io.shapes.samples import read_samples

        return read_samples(self.source, self.preview, form)

    def _side_by_side(self) -> Table | None:
        source, preview, options = self.source, self.preview, self.preview.options
        if is_forced(preview):
            return None
        pairs = pairs_in(preview) if options.shape == "pairs" or not (options.shape or options.time) else []
        if not (sheets := [] if pairs else sheets_in(source, preview)) and not pairs:
            return None
        from robpca.io.shapes.side_by_side import read_pairs, read_sheets

        return read_pairs(source, preview, pairs) if pairs else read_sheets(source, options, sheets)

    def _titled(self) -> Table | None:
        if not (group := titled_group(self.preview)):
            return None
        from robpca.io.shapes.titled import read_titled

        return read_titled(self.source, self.preview, group)

    def _stacked_at_sight(self) -> Table | None:
        if (group := stacked_group(self.preview)) and shows_at_once(self.preview, group):
            return self._stacked(group)
        self._untried = group
        return None

    def _stacked(self, group: TimeGroup) -> Table | None:
        from robpca.io.shapes.stacked import read_stacked

        return read_stacked(self.source, self.preview, group)

    def on_reflection(self, wide: Table) -> Table:
        group, clock = self._untried, wide.clock
        if group and clock and is_crowded(clock.seconds) and (table := self._stacked(group)):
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
