"""Opening a workbook, where calamine would refuse it or spend memory on nothing."""

from __future__ import annotations

import io
import re
import zipfile
from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook

LONGEST_BLANK = 1000  # rows or columns; whatever lies past more than these is a stray, and no part of a table
ROW_BYTES, HEAD_BYTES = 20, 4096  # of a sheet's XML: no filled row takes fewer; its dimension stands in these
LAST_ROW = re.compile(rb'dimension ref="[A-Z\d]+:[A-Z]+(\d+)"')
ROW = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
REFERENCE = re.compile(rb'<(?:\w+:)?(?:row|c|mergeCell) [^>]*?\b(?:r|ref)="([A-Z\d:]+)"')


def open_book(stream: IO[bytes]) -> CalamineWorkbook:
    """Calamine keeps every blank between a table and a stray cell, so those rows are closed up first.

    It also refuses a zip whose directory and entries differ in details, which spreadsheets do not.
    """
    if not zipfile.is_zipfile(stream):
        stream.seek(0)
        return CalamineWorkbook.from_filelike(stream)
    with zipfile.ZipFile(stream) as old:
        hollow = {entry for entry in old.infolist() if _is_hollow(old, entry)}
        if not hollow:
            with suppress(CalamineError):
                stream.seek(0)
                return CalamineWorkbook.from_filelike(stream)
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
            for entry in old.infolist():
                new.writestr(
                    entry.filename, _closed_up(old.read(entry)) if entry in hollow else old.read(entry)
                )
    packed.seek(0)
    return CalamineWorkbook.from_filelike(packed)


def _is_hollow(book: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    """Whether it is a sheet that claims far more rows than it can hold."""
    if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry.filename):
        return False
    with book.open(entry) as xml:
        last = LAST_ROW.search(xml.read(HEAD_BYTES))
    return last is not None and int(last[1]) > entry.file_size / ROW_BYTES + LONGEST_BLANK


def _closed_up(xml: bytes) -> bytes:
    """With one blank row for each long run of them."""
    rows = sorted({0, *map(int, ROW.findall(xml))})
    cuts = (after - before - 2 if after - before > LONGEST_BLANK else 0 for before, after in pairwise(rows))
    removed = [0, *accumulate(cuts)]

    def renumbered(digits: re.Match[bytes]) -> bytes:
        return b"%d" % (int(digits[0]) - removed[bisect_right(rows, int(digits[0])) - 1])

    def moved(tag: re.Match[bytes]) -> bytes:
        return xml[tag.start() : tag.start(1)] + re.sub(rb"\d+", renumbered, tag[1]) + b'"'

    return REFERENCE.sub(moved, xml)
