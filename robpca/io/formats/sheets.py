"""The cells of a sheet, as they were saved and as the text that a spreadsheet shows."""

from __future__ import annotations

from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from python_calamine import CalamineSheet, MergedCellsNotSupported

from robpca.io.formats.books import LONGEST_BLANK
from robpca.io.options import refuse_width
from robpca.io.values.cells import spelling

DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}  # of Excel's two calendars


def sheet_cells(sheet: CalamineSheet) -> tuple[list[list[Any]], list[list[str]]]:
    """The rows from A1, as saved and as text. The sheet must have been loaded with its merged cells."""
    refuse_width(sheet.width)
    saved, numbers = _rows(sheet)
    width = _table_width(saved)
    rows = [list(map(cell_text, row[:width])) for row in saved]
    for column in range(width):
        _show_hours_past_midnight([row[column] for row in saved], rows, column)
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if top in numbers and column < width:
                for row in rows[numbers[top] + 1 : numbers[top] + bottom - top + 1]:
                    row[column] = rows[numbers[top]][column]
    return saved, rows


def _rows(sheet: CalamineSheet) -> tuple[list[list[Any]], dict[int, int]]:
    """Without the blank rows that lead to a stray cell; and where each filled row of the sheet now is."""
    if sheet.start is None:
        return [], {}
    margin, blank = [""] * sheet.start[1], [""] * sheet.width
    rows: list[list[Any]] = []
    numbers, last = {}, -1
    row: Any
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True)):
        if row != blank:
            rows += [margin + blank] * (number - last - 1 if number - last <= LONGEST_BLANK else 1)
            numbers[number], last = len(rows), number
            rows.append(margin + row)
    return rows, numbers


def _table_width(rows: list[list[Any]]) -> int:
    filled: set[int] = set()
    for row in rows:
        if len(filled) == len(row):
            break
        if len(row) - row.count("") > sum(row[column] != "" for column in filled):  # it fills another column
            filled.update(column for column, cell in enumerate(row) if cell != "")
    width = 0
    for column in sorted(filled):
        width = column + 1 if column - width <= LONGEST_BLANK or not width else width
    return width


def _show_hours_past_midnight(cells: list[Any], rows: list[list[str]], column: int) -> None:
    """Among times of day, one of 24 hours or more is stored as a date in the calendar's first days."""
    if time not in set(map(type, cells)):
        return
    for cell, row in zip(cells, rows, strict=True):
        if isinstance(cell, date) and cell.year in DAY_ZERO:
            stamp = datetime.fromisoformat(str(cell))
            hours = (stamp - DAY_ZERO[cell.year]).days * 24 + stamp.hour
            row[column] = f"{hours}{str(stamp.time())[2:]}"


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # 1.234 could be taken for a thousand and more, if other cells are text with decimal commas.
        return text + "0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text
    return cell if isinstance(cell, str) else spelling(cell) or ""
