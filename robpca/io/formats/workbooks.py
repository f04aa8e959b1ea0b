"""Spreadsheets, through calamine. Cells become text, so that one layout search serves every format."""

from __future__ import annotations

from functools import partial
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from robpca.errors import InputError
from robpca.io.formats.books import open_book
from robpca.io.formats.grid import Block, Grid, text_cells
from robpca.io.formats.sheets import cell_text, sheet_cells
from robpca.io.layout.body import MOST_HEADER_LINES
from robpca.io.layout.search import HEAD_CELLS, HEAD_ROWS, find_layout
from robpca.io.options import ReadOptions
from robpca.wording import listing

LEAST_NUMBERS = 50  # on a sheet of data; a cover page has a few dates and versions


def open_workbook(stream: IO[bytes], options: ReadOptions) -> Grid:
    try:
        book = open_book(stream)
        sheet = _choose(book, options.sheet)
    except CalamineError as error:
        remedy = "Save it again, without a password."
        if "limit" in str(error):
            remedy = "Delete any stray cell far from the table: Ctrl+End leads to it."
        raise InputError(f"the workbook cannot be opened ({error}). {remedy}") from None
    saved, rows = sheet_cells(sheet)
    width = len(rows[0]) if rows else 1
    layout = find_layout(rows[: min(HEAD_ROWS, MOST_HEADER_LINES + HEAD_CELLS // width)], ",", options)
    others = [name for name in book.sheet_names if name != sheet.name]
    note = f"sheet {sheet.name!r}" + (f" of {len(others) + 1} (--sheet)" if others else "")
    head, body = slice(layout.first), slice(layout.first, None)
    block = partial(Block, text_cells(rows[body], len(layout.names)), True, saved=saved[body])
    return Grid(layout, iter([block]), rows[head], [note], above=saved[head], sheets=[sheet.name, *others])


def _choose(book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    names = book.sheet_names
    if wanted is None:
        return _first_table(book)
    if str(wanted) in names:
        return book.get_sheet_by_name(str(wanted), load_merged_cells=True)
    if str(wanted).isdigit() and 1 <= int(wanted) <= len(names):
        return book.get_sheet_by_index(int(wanted) - 1, load_merged_cells=True)
    raise InputError(f"there is no sheet {wanted!r}. Give --sheet one of {listing(names, 12)}.")


def _first_table(book: CalamineWorkbook) -> CalamineSheet:
    """The first visible sheet with a good many numbers, passing over cover pages; or the one with most."""
    best, most = None, -1
    for about in book.sheets_metadata if book.sheet_names[1:] else ():
        if not str(about.visible).endswith(".Visible") or not str(about.typ).endswith(".WorkSheet"):
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
        cells = (cell for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row if cell != "")
        numbers = sum(cell_text(cell).lstrip("-")[:1].isdigit() for cell in cells)
        if numbers >= LEAST_NUMBERS:
            return sheet
        if numbers > most:
            best, most = sheet, numbers
    return best or book.get_sheet_by_index(0, load_merged_cells=True)
