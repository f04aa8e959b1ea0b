"""Where the names, the units and the data are in the first rows of a sheet or a text file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from robpca.core.arrays import Bools, Floats
from robpca.errors import InputError
from robpca.tables.numbers import STATUS, decimal_evidence, is_missing, matches, parse_numbers, tidy
from robpca.tables.options import ReadOptions, refuse_width
from robpca.tables.times import CLOCK, DATE
from robpca.wording import count

HEAD_ROWS, HEAD_CELLS = 500, 40_000  # how much is searched for the layout
UNIT = (
    r"^([(\[].*[)\]]|.*[°%µ²³].*|\w{1,7}/[\w^*/]{1,7}|deg ?\w*|units?|[kmμu]?(m|g|s|v|a|w|pa|l|hz|bar|j|n|wh)"
    r"|c|k|f|h|t|-|min|sec|barg|psig?|rpm|pp[mb]|ph|volts?|mpa|hpa|ts|rn)$"
)


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]  # "" where a column has none
    units: tuple[str, ...]
    decimals: tuple[str, ...]
    first: int  # the first data row
    notes: tuple[str, ...]


class Head:
    """The first rows as a rectangle of cells, with what each cell looks like."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = rows
        self.width = max(map(len, rows))
        refuse_width(self.width)
        self.cells = tidy(
            pa.array([cell for row in rows for cell in [*row, *[""] * (self.width - len(row))]])
        )
        self.filled = self.like(".")

    def like(self, pattern: str) -> Bools:
        return matches(self.cells, pattern).reshape(-1, self.width)

    def text(self, row: int) -> list[str]:
        return self.cells[row * self.width : (row + 1) * self.width].to_pylist()

    @cached_property
    def values(self) -> Floats:
        return parse_numbers(self.cells, ".").reshape(-1, self.width)

    @cached_property
    def data(self) -> Bools:
        """Cells that hold a number or a time."""
        return np.isfinite(self.values) | self.like(f"{DATE}|{CLOCK}")

    @cached_property
    def gap(self) -> Bools:
        """Cells that say there is no value."""
        return self.filled & (is_missing(self.cells).reshape(-1, self.width) | self.like(STATUS))


def find_layout(rows: Sequence[Sequence[str]], sep: str, options: ReadOptions) -> Layout:
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError("the file is empty. Check the export that wrote it.")
    head = Head(rows)
    header = _find_header(head) if options.header is None else options.header - 1
    if header >= len(rows):
        raise InputError(f"--header is {options.header}, but the search for names ends at line {len(rows)}.")
    first = _first_data_row(head, header)
    under = [row for row in range(header + 1, first) if header >= 0 and head.filled[row].any()]

    used = [row for row in range(first, len(rows)) if head.data[row].any()]
    width = Counter(len(rows[row]) for row in used).most_common(1)[0][0] if used else 1
    names = head.text(header)[: len(rows[header])] if header >= 0 else []
    units = head.text(under[0]) if under and _is_units(head, under[0], surely=False) else []
    if used and len(names) == width - 1 and _starts_unnamed(head, used, width):
        names, units = ["", *names], ["", *units]
    elif used and sep == " " and len(names) > width:
        raise InputError(
            f"line {header + 1} has {len(names)} names for {width} columns, so some names hold spaces. "
            "Quote them, or give --header 0 to do without."
        )
    width = max(width, len(names), *(np.flatnonzero(head.data[used].any(axis=0))[-1:] + 1) * (header < 0))

    notes = ["no header: the columns are numbered (--header)"] * (header < 0)
    if titles := head.filled[: header if header >= 0 else first].any(axis=1).sum():
        notes.append(f"skipped {count(titles, 'line')} above the table (--header)")
    if under:
        notes.append(
            f"{count(len(under), 'line')} under the header read as {'units' if units else 'remarks'}"
        )
    decimals = _decimals(head, first, sep, options.decimal)
    if "," in decimals and not options.decimal:
        notes.append("decimal comma (--decimal)")

    def fit(cells: Sequence[str], spare: str = "") -> tuple[str, ...]:
        return (*cells, *[spare] * width)[:width]

    units = [unit[1:-1] if unit[:1] + unit[-1:] in ("[]", "()") else unit.strip("-") for unit in units]
    return Layout(fit(names), fit(units), fit(decimals, decimals[0]), first, tuple(notes))


def _find_header(head: Head) -> int:
    """The row of the names, or -1."""
    counts = head.data.sum(axis=1)
    if not counts.any():
        return int(head.filled.any(axis=1).argmax())
    later = np.flatnonzero(counts)[np.count_nonzero(counts) // 2 :]
    columns = head.data[later].mean(axis=0) > 0.5
    columns = columns if columns.any() else head.data[later].sum(axis=0) > 0
    reach = int(np.flatnonzero(head.filled[later].any(axis=0))[-1]) + 1
    words = (head.filled & ~head.data & ~head.gap)[:, columns].sum(axis=1)
    values = head.data[:, columns].sum(axis=1)
    solid = values > np.median(values[later]) / 2
    # A line such as "Exported:,2024-03-01" can pass for data in a narrow table, so look under the last
    # header.
    all_words = np.flatnonzero(words[: later[0]] == columns.sum())
    top = all_words[-1] if len(all_words) and solid[: all_words[-1]].sum() <= 5 and reach <= 4 else 0
    first = int(top + solid[top:].argmax())

    named = [row for row in range(first) if words[row] and head.filled[row, columns].mean() > 0.5]
    if not named or head.filled[named[-1]].sum() < reach / 2:
        return first if _is_numeric_header(head, first, columns) else max(named, default=-1)
    run = [named.pop()]
    while named and named[-1] == run[0] - 1:
        run.insert(0, named.pop())
    run = [row for row in run if row == run[0] or not _is_units(head, row, surely=True)]

    def merit(row: int) -> tuple[int, int]:
        distinct = len(set(head.text(row)[:reach]) - {""}) - int(head.data[row].sum())
        fits = len(head.rows[row]) <= max(len(head.rows[first]), reach) + 1
        # Of equals, names come before descriptions; in a narrow table, after "key, value" lines.
        return distinct * fits, -row if reach > 3 else row

    return max(run, key=merit)


def _is_units(head: Head, row: int, surely: bool) -> bool:
    share = matches(pa.array(head.text(row)), UNIT).sum() / head.filled[row].sum()
    return bool(share >= 0.5 if surely else share > 0 or max(map(len, head.text(row))) <= 8)


def _is_numeric_header(head: Head, row: int, columns: Bools) -> bool:
    """Wavelengths, years or 0, 1, 2: numbers that climb as no row under them does."""
    if (head.filled & ~head.data & ~head.gap)[row, columns].any():
        return True
    numeric = np.isfinite(head.values[row]) & columns
    names, below = head.values[row, numeric], head.values[row + 1 :, numeric]
    below = below[np.isfinite(below).any(axis=1)]
    steps = np.diff(names)
    if not (len(steps) and len(below) and ((steps > 0).all() or (steps < 0).all())):
        return False
    if np.allclose(steps, steps[0], rtol=0.02) and (
        len(names) >= 4 or names.tolist() == [*range(len(names))]
    ):
        return not np.isclose(np.diff(below, axis=1), steps, rtol=0.02).all(axis=1).any()
    low, high = np.nanmin(below), np.nanmax(below)
    return len(names) >= 3 and bool(np.mean((names > 2 * high - low) | (names < 2 * low - high)) > 0.5)


def _first_data_row(head: Head, header: int) -> int:
    data, words = head.data | head.gap, head.filled & ~head.data & ~head.gap
    usual = head.data[header + 1 :].sum(axis=0) >= np.maximum(words[header + 1 :].sum(axis=0), 1)
    if header >= 0:
        starts = data[:, usual].sum(axis=1) > words[:, usual].sum(axis=1)
        starts |= head.like(DATE)[:, usual].any(axis=1) | (
            head.data[:, usual].any(axis=1) & ~head.like(UNIT).any(axis=1)
        )
    else:
        starts = (data[:, usual].sum(axis=1) >= usual.sum() / 2) & ~words[:, usual].any(axis=1)
    starts[: header + 1] = False
    return int(starts.argmax()) if starts.any() else header + 1


def _starts_unnamed(head: Head, used: list[int], width: int) -> bool:
    """R writes no name above its row names, and a space splits a time stamp in two."""
    if not head.filled[used, width - 1].any():
        return False
    first = head.values[used, 0]
    return bool(np.isnan(first).all() or ((first == first.round()).all() and len(set(first)) == len(first)))


def _decimals(head: Head, first: int, sep: str, given: str | None) -> list[str]:
    """Each column's decimal mark: by its own cells if they prove one, otherwise by the whole file's."""
    if given:
        return [given] * head.width
    point, comma = (a.reshape(-1, head.width)[first:] for a in decimal_evidence(head.cells))
    lead = (comma & ~point).sum(axis=0) - (point & ~comma).sum(axis=0)
    unclear = point & comma & head.like("[.,]")[first:]
    usual = "," if lead.sum() > 0 else "."
    if not lead.any() and sep != "," and unclear.any():
        row, column = np.argwhere(unclear)[0]
        cell = head.text(first + row)[column]
        if (head.like(r"^-?\d{3}$")[first:].any(axis=0) & unclear.any(axis=0)).any():
            raise InputError(
                f"{cell!r} on line {first + row + 1} has either three decimals or a thousands mark. "
                "Give --decimal '.' or --decimal ','."
            )
        usual = "," if "," in cell else "."
    return [usual if votes == 0 else ",."[int(votes < 0)] for votes in lead]
