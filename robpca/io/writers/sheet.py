"""A workbook, a row at a time. Text is always text: never a formula, a link or markup."""

from __future__ import annotations

import math
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from python_calamine import CellError

from robpca.errors import InputError
from robpca.io.scratch import blamed_on_scratch
from robpca.io.values.cells import spelling

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384  # Excel's limits
WHOLE_LIMIT = 10**15  # a spreadsheet shows 15 digits, and saves no more of a number that is edited
FIRST_DAY = date(1900, 3, 1).toordinal()  # spreadsheets disagree about the days before it
_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float needs up to 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def refuse_size(rows: int, columns: int, path: Path) -> None:
    if rows > SHEET_ROWS or columns > SHEET_COLUMNS:
        raise InputError("the table does not fit on a sheet. Write .csv or .parquet.", str(path))


@contextmanager
def open_sheet(stream: IO[bytes], path: Path, title: str = "") -> Iterator[Sheet]:
    import xlsxwriter

    with ExitStack() as stack:
        # XlsxWriter tidies up only after a success, so all that it writes goes into a folder of ours.
        with blamed_on_scratch():
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            packed = Path(folder, "book")
            book = xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
            sheet = Sheet(book, path, title)
        stack.callback(sheet.release)
        yield sheet
        with blamed_on_scratch():
            _close(book)
        with packed.open("rb") as whole:
            shutil.copyfileobj(whole, stream)


def _close(book: Any) -> None:
    from xlsxwriter.exceptions import FileCreateError

    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


class Sheet:
    def __init__(self, book: Any, path: Path, title: str) -> None:
        self._formats = {kind: book.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        self._book, self._path = book, path
        self.begin(title)

    def begin(self, title: str) -> None:
        """Go on to a new sheet."""
        # Other kinds of workbook allow names that xlsx does not.
        self._sheet = self._book.add_worksheet(title if re.fullmatch(r"[^][:*?/\\']{1,31}", title) else None)
        self._line = 0
        self.spelt_out: set[int] = set()  # the columns with a value that a sheet can hold only as text

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        with blamed_on_scratch():
            for row in rows:
                refuse_size(self._line + 1, len(row), self._path)
                for place, cell in enumerate(row):
                    self._write(place, cell)
                self._line += 1

    def release(self) -> None:
        """Close the file of rows, which XlsxWriter leaves open unless the workbook is finished."""
        for sheet in self._book.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()

    def _write(self, place: int, cell: Any) -> None:
        sheet, line = self._sheet, self._line
        if isinstance(cell, float) and not math.isinf(cell):
            if not math.isnan(cell):
                sheet.write_number(line, place, _Exact(cell))
        elif cell is None or isinstance(cell, str):
            self._write_text(place, cell or "")
        elif isinstance(cell, bool):
            sheet.write_boolean(line, place, cell)
        elif isinstance(cell, int | Decimal) and _fits_a_number(cell):
            sheet.write_number(line, place, _Exact(cell))
        elif isinstance(cell, date | time | timedelta) and fits_a_date(cell):
            shown = next(form for kind, form in self._formats.items() if isinstance(cell, kind))
            sheet.write_datetime(line, place, cell, shown)
        elif isinstance(cell, CellError) and cell.value in _ERRORS:
            sheet.write_error(line, place, cell.value)
        else:
            self.spelt_out.add(place)
            self._write_text(place, spelling(cell) or "")

    def _write_text(self, place: int, text: str) -> None:
        if text.startswith("<r>"):  # XlsxWriter would take it for its own rich text, and not escape it
            cut_short = self._sheet.write_rich_string(self._line, place, "<", "r", text[2:])
        else:
            cut_short = text and self._sheet.write_string(self._line, place, text)
        if cut_short:
            message = "a cell's text is too long for a sheet. Write .csv or .parquet."
            raise InputError(message, str(self._path))


def _fits_a_number(cell: int | Decimal) -> bool:
    return -WHOLE_LIMIT < cell < WHOLE_LIMIT and (isinstance(cell, int) or Decimal(repr(float(cell))) == cell)


def fits_a_date(cell: date | time | timedelta) -> bool:
    """A sheet counts milliseconds, and knows no zones."""
    if isinstance(cell, timedelta):
        return not cell % timedelta(milliseconds=1)
    if isinstance(cell, date) and cell.toordinal() < FIRST_DAY:
        return False
    if not isinstance(cell, datetime | time):
        return True
    return not (cell.tzinfo or cell.microsecond % 1000 or getattr(cell, "nanosecond", 0))
