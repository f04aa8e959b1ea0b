"""Rows among the data that are not data: blanks, comments, repeated headers, totals and footers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.formats.grid import Block
from robpca.io.layout.head import Head
from robpca.io.values.numbers import matches, says_no_value, tidy
from robpca.io.values.words import UNMEASURED
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums
from robpca.wording import listing

SUBTOTAL = r"^(grand|sub)?[- ]?total:?$"
TOTAL = (
    r"^((grand|sub)[- ]?)?(totals?|totale|sum|summe|gesamt|somme|mean|mittelwert|averages?|avg|median"
    r"|min(imum)?|max(imum)?|count|variance|(std?|standard)\.? ?(dev\w*\.?)|std|合计|总计)( ?[:(].*)?$"
)
COMMENT = r"^(#+ |#$|#[a-z]{5}|//|```)"
FOOTER_ROWS = 12  # room for a total, a mean and the other statistics that a report ends with
MOST_TRIED = 20  # rows of words in a block, as the names of a second table; each try is slow


def find_clutter(
    block: Block, values: Floats, timed: Bools | None, lead_words: Ints, preamble: Sequence[Sequence[str]]
) -> dict[str, Ints]:
    """Rows to leave out, by reason. A row with a time stamp stays, unless it is of a second table.

    `lead_words` are the rows whose first cell is a word among numbers.
    """
    block = replace(block, cells=block.cells.select(range(block.width - block.keys)))
    padded = ([*map(str.strip, row), *[""] * block.width][: block.width] for row in preamble)
    headers = [row for row in padded if any(row)]
    suspects = _Suspects(block, values, timed, lead_words, headers)
    if not len(suspects.rows):
        return {}
    repeats = suspects.repeat(headers)
    if len(second := _second_table(suspects, repeats, values, timed is not None)):
        end = int(second[0])
        above = replace(block, cells=block.cells.slice(0, end), keys=0)
        timed, lead_words = None if timed is None else timed[:end], lead_words[lead_words < end]
        return find_clutter(above, values[:end], timed, lead_words, preamble) | {"second-table": second}
    reasons = {
        "empty": ~suspects.filled.any(axis=1),
        "repeated header": repeats,
        "totals": suspects.totals(),
        "remark": suspects.remarks(),
    }
    found: dict[str, Ints] = {}
    left = np.ones(len(suspects.rows), bool)
    for reason, mask in reasons.items():
        if (mask & left).any():
            found[reason] = suspects.rows[mask & left]
        left &= ~mask
    return found


def _second_table(suspects: _Suspects, repeats: Bools, values: Floats, timed: bool) -> Ints:
    """The rows from other names on, if numbers stand right under those. A long second table is refused."""
    block, has_numbers = suspects.block, np.isfinite(values).sum(axis=1) > 0
    worded = suspects.numberless & ~repeats & (suspects.filled.sum(axis=1) > 1)
    breaks = suspects.rows[suspects.numberless & (suspects.filled.sum(axis=1) < 2)]  # blanks and titles
    rows = suspects.rows[
        worded & (np.isin(suspects.rows - 1, breaks) | timed) & (suspects.rows < len(values) - 1)
    ]
    for row in rows[has_numbers[rows + 1]][:MOST_TRIED].tolist():
        head = Head([[cell or "" for cell in own.values()] for own in block.cells.slice(row, 2).to_pylist()])
        names, words = [*filter(None, head.text(0))], (head.words & ~head.like(f"{UNMEASURED}|{COMMENT}"))[0]
        distinct = len(set(names)) == len(names) == words.sum()
        if distinct and has_numbers[:row].any() and words[1:][head.data[1, 1:]].all():
            renamed = row - 1 not in breaks and len(names) == block.width  # its rows may be the table's own
            if renamed or not block.last or has_numbers[row:].sum() > has_numbers[:row].sum():
                raise InputError(
                    f"a second table starts under the first, with {listing(names, 3)}. "
                    "Save each table as a file of its own."
                )
            return np.arange(row, len(values))
    return np.zeros(0, int)


class _Suspects:
    """The few rows of a block that could be clutter. Only their text is looked at, cell by cell."""

    def __init__(
        self, block: Block, values: Floats, timed: Bools | None, lead_words: Ints, headers: list[list[str]]
    ) -> None:
        numberless = row_sums(np.isfinite(values)) == 0
        misplaced = np.zeros(len(values), bool) if timed is None else ~timed
        misplaced[lead_words] = True
        at_end = np.zeros(len(values), bool)
        at_end[np.flatnonzero(~numberless)[-FOOTER_ROWS:]] = block.last
        suspect = misplaced | at_end | numberless
        if timed is None:
            leads = tidy(block.cells[0].combine_chunks())
            misplaced |= matches(leads, SUBTOTAL)
            # A header of wavelengths, repeated, looks like data until its text is compared.
            echoes = pc.is_in(leads, pa.array([row[0] for row in headers], pa.string()))
            suspect |= misplaced | echoes.to_numpy(zero_copy_only=False)
        self.rows = rows = np.flatnonzero(suspect if timed is None else ~timed)
        last_data_row = np.flatnonzero(~numberless & ~misplaced).max(initial=-1)
        self.block = block
        self.numberless, self.misplaced, self.at_end = numberless[rows], misplaced[rows], at_end[rows]
        self.below_data = (rows > last_data_row) & block.last

    @cached_property
    def cells(self) -> pa.Array:
        """One column after the other."""
        return tidy(
            pa.concat_arrays([part for c in self.block.cells.take(self.rows).columns for part in c.chunks])
        )

    @cached_property
    def filled(self) -> Bools:
        return self._like(".")

    def _by_row(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(-1, len(self.rows)).T

    def _like(self, pattern: str) -> Bools:
        return self._by_row(matches(self.cells, pattern))

    def repeat(self, headers: list[list[str]]) -> Bools:
        text = self._by_row(self.cells.to_numpy(zero_copy_only=False))
        worded = text[self.numberless & self.filled.any(axis=1)].tolist()
        repeats = np.zeros(len(self.rows), bool)
        for header in headers:
            is_names = len(set(header) - {""}) >= max(len(header) - 1, 2)
            if is_names and any(row not in headers and set(row) == set(header) for row in worded):
                raise InputError(
                    "the header comes again with its names in another order. "
                    "Save each part as a file, and name their folder."
                )
            repeats |= (text == np.array(header, object)).all(axis=1)
        return repeats

    def totals(self) -> Bools:
        """In a text column, "Average" is a total only among the last rows, and if no other row says so."""
        labelled = self._like(TOTAL)
        found = labelled.any(axis=1) & self.misplaced
        for row in np.flatnonzero(self.at_end & ~found)[::-1]:
            columns = (self.block.cells[int(j)] for j in np.flatnonzero(labelled[row]))
            if not any(pc.sum(pc.equal(c, c[int(self.rows[row])])).as_py() == 1 for c in columns):
                break
            found[row] = True
        return found

    def remarks(self) -> Bools:
        gaps = self.filled & self._by_row(says_no_value(self.cells))
        sparse = self.filled.sum(axis=1) <= max(self.block.width / 2, 1)
        led_by_word = self.filled[:, 0] & ~gaps[:, 0] & (self.misplaced | self.numberless)
        # A row label with no values beside it is a row of gaps.
        apart = (sparse & (self.misplaced | self.below_data)) | (self.misplaced & self.below_data)
        captions = self.numberless & ~gaps.any(axis=1) & apart
        comments = led_by_word & self._like(COMMENT)[:, 0]
        like_footer = sparse | self.numberless | self._like(":$")[:, 0]
        return captions | comments | (led_by_word & self.misplaced & self.below_data & like_footer)
