"""The names, the units and the decimal marks of a sheet or a text file, from its first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robpca.errors import InputError
from robpca.io.layout.body import NO_HEADER, first_data_row
from robpca.io.layout.decimals import find_decimals
from robpca.io.layout.head import Head
from robpca.io.layout.header import MARKER, find_header, is_prose
from robpca.io.layout.multiline_names import full_names
from robpca.io.options import ReadOptions
from robpca.io.values.units import is_unit, units_among
from robpca.numerics.arrays import Bools, Ints
from robpca.wording import count

HEAD_ROWS, HEAD_CELLS = 500, 40_000  # enough for the longest preambles, and quick to search


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]  # "" where a column has none
    units: tuple[str, ...]
    decimals: tuple[str, ...]
    first: int  # the first data row
    notes: tuple[str, ...]
    index: tuple[int, ...] = ()  # the columns that are a DataFrame's index
    decimals_open: bool = False  # the first rows hold only whole numbers, so later ones decide


def find_layout(rows: Sequence[Sequence[str]], sep: str, options: ReadOptions) -> Layout:
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError("the file is empty. Check the export that wrote it.")
    head = Head(rows)
    header = find_header(head, sep == " ") if options.header is None else _given_header(head, options.header)
    first = first_data_row(head, header)
    between = [head.text(row) for row in range(header + 1, first) if header >= 0 and head.filled[row].any()]
    guessed = options.header is None and sep != " " and header != NO_HEADER
    names = full_names(head, header, first) if guessed else head.text(max(header, 0))
    units = units_among([row for row in between if row != head.text(header)])
    joined = guessed and names[1:] != head.text(header)[1:]
    if joined and not any(len(unit) > 1 and is_unit(unit) for unit in units):
        units = []  # a line such as "T, P, T" has gone into the names
    names, units, width = _columns(head, header, first, names, units, sep)
    if width == 1:
        _refuse_rows_in_one_cell(head)
    if sep == "," and options.header is None:
        _refuse_split_numbers(head, header, first, len(names))

    decimals, guesses = ([options.decimal], []) if options.decimal else find_decimals(head, first, sep)
    notes = (*_notes(head, header, first, len(between), any(units)), *guesses)
    marked = (head.like("[.,]") & np.isfinite(head.values))[first:].any()

    def fit(cells: Sequence[str], spare: str = "") -> tuple[str, ...]:
        return (*cells, *[spare] * width)[:width]

    undecided = sep != "," and not (marked or options.decimal)
    return Layout(fit(names), fit(units), fit(decimals, decimals[0]), first, notes, decimals_open=undecided)


def _given_header(head: Head, line: int) -> int:
    lines = len(head.filled)
    if line > lines or (line and not head.filled[line - 1].any()):
        raise InputError(f"--header is {line}, but that line is empty, or past line {lines}. Check it.")
    return line - 1


def _columns(
    head: Head, header: int, first: int, names: list[str], units: list[str], sep: str
) -> tuple[list[str], list[str], int]:
    """The names and the units, each over the column that it belongs to, and the number of columns."""
    data_rows = first + np.flatnonzero(head.data[first:].any(axis=1))
    width = Counter(head.lengths[data_rows].tolist()).most_common(1)[0][0] if len(data_rows) else 1
    if header == NO_HEADER:
        return [], [], max(width, _extent(head.data[data_rows].sum(axis=0) > 0))
    if len(data_rows) and sep == " ":
        names, units = _spaced_names(names, width, header), units[1:] if units[:1] == ["#"] else units
    if len(data_rows) and _starts_unnamed(head, data_rows, width, lacking := width - len(names)):
        names, units = [*[""] * lacking, *names], [*[""] * lacking, *units]
    return names, units, max(width, _extent(np.array(names, object) != ""))


def _extent(filled: Bools) -> int:
    """The number of columns up to the last one that is filled."""
    return int(np.flatnonzero(filled).max(initial=-1)) + 1


def _refuse_split_numbers(head: Head, header: int, first: int, names: int) -> None:
    """Decimal commas or thousands marks between commas, unquoted, show as more numbers than names."""
    row = header
    under_words = header == NO_HEADER and first > 0 and head.words[first - 1].sum() > 1
    if under_words and not is_prose(head.text(first - 1)) and not head.like(r"\.")[first:].any():
        row, names = first - 1, int(head.lengths[first - 1])  # too few names to have passed for a header
    if names > 1 and first < len(head.data) and head.data[first:, names:].any(axis=1).mean() > 0.5:
        raise InputError(
            f"line {row + 1} has {names} names, but the rows under it have more numbers. If numbers hold "
            f"commas, export them quoted or with semicolons. If not, give --header {row + 1} or --header 0."
        )


def _refuse_rows_in_one_cell(head: Head) -> None:
    """A spreadsheet that expects another separator opens a CSV so, and saves it so."""
    whole_rows = head.like(r"([,;\t]\s*-?\d[^,;\t]*){2}") & np.isnan(head.values)
    if whole_rows.sum() > max(len(whole_rows) / 2, 2) and not head.like("\n").any():  # an open quote
        raise InputError(
            "each row is one cell, with the separators inside it. Give --sep, or split the cells in a "
            "spreadsheet with Text to Columns."
        )


def _spaced_names(names: list[str], width: int, header: int) -> list[str]:
    if len(names) > width and re.match(MARKER, names[0]):
        names = names[1:]
    if len(names) > width:
        raise InputError(
            f"line {header + 1} has {len(names)} names for {width} columns, so some names hold spaces. "
            "Quote them, or give --header 0 to do without."
        )
    return names


def _starts_unnamed(head: Head, data_rows: Ints, width: int, lacking: int) -> bool:
    """R and pandas write no name above their row names, and a space splits a time stamp in two."""
    both = lacking == 2 and head.stamps[data_rows, 1:3].all()
    if not ((lacking == 1 or both) and head.filled[data_rows, width - 1].any()):
        return False
    keys = head.values[data_rows, 0]
    return bool(np.isnan(keys).all() or ((keys == keys.round()).all() and len(set(keys)) == len(keys)))


def _notes(head: Head, header: int, first: int, between: int, has_units: bool) -> Iterator[str]:
    if header == NO_HEADER:
        yield "no header: the columns are numbered (--header)"
    elif head.data[header].sum() > head.words[header].sum():
        yield f"the numbers on line {header + 1} read as names (--header)"
    if titles := head.filled[: first if header == NO_HEADER else header].any(axis=1).sum():
        yield f"skipped {count(titles, 'line')} above the table (--header)"
    if between:
        yield f"{count(between, 'line')} under the header read as {'units' if has_units else 'remarks'}"
