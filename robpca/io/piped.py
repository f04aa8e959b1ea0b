"""Rows from a pipe, as soon as each is whole. The names come from a model, so one line is enough to start."""

from __future__ import annotations

import codecs
import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from itertools import chain

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.columns.roles import all_text, guess_roles, time_cells
from robpca.io.formats.delimited import SEPARATORS, load_text
from robpca.io.formats.grid import Block, Grid
from robpca.io.formats.sources import blamed_on
from robpca.io.layout.search import HEAD_ROWS, Layout
from robpca.io.options import MAX_LINE, ReadOptions
from robpca.io.parse import Parser
from robpca.io.values.formulas import restored
from robpca.io.values.numbers import STATUS, decimal_evidence, is_missing, matches, tidy
from robpca.io.values.times import joined
from robpca.numerics.arrays import Floats
from robpca.wording import listing

READ_BYTES = 1 << 18
FIGURE = r"^\W*\d[^a-z]*([edt][^a-z]*)?([ap]m|z)?$"  # a number or a time stamp, but not a unit such as 1/min

Batch = tuple[Floats, list[str | None]]


@dataclass(frozen=True)
class _Header:
    """A line, read as the names of the columns."""

    sep: str
    grid: Grid
    positions: tuple[int, ...]  # of the wanted columns that it has
    lacking: list[str]

    @classmethod
    def of(cls, line: str, sep: str, wanted: Sequence[str], named: bool) -> _Header:
        cells = next(
            csv.reader([line.replace("\r", " ").strip(" ")], delimiter=sep, skipinitialspace=True), []
        )
        cells = list(map(restored, cells))
        names, width = tuple(cell.strip() if named else "" for cell in cells), len(cells)
        grid = Grid(Layout(names, ("",) * width, (".",) * width, 0, ()), iter(()), [cells] * named)
        exact = {name: i for i, name in enumerate(grid.names)}
        folded = {name.casefold(): i for name, i in exact.items()}
        found = {name: exact.get(name, folded.get(name.strip().casefold())) for name in wanted}
        positions = tuple(i for i in found.values() if i is not None)
        return cls(sep, grid, positions, [name for name, i in found.items() if i is None])


def read_piped(stream: BufferedIOBase, names: Sequence[str], options: ReadOptions) -> Iterator[Batch]:
    """Batches of the named columns, each with its time stamps as they were written."""
    with blamed_on("standard input"):
        arrivals = _arrivals(stream, options.encoding or "utf-8-sig")
        header, line, rest = _await_header(arrivals, names, options)
        blocks = _blocks(chain([rest] if rest else [], arrivals), header, line)
        first = next(filter(None, (_from_first_row(block) for block in blocks)), None)
        if first is None:
            raise InputError("there are no rows of numbers. Check what writes to the pipe.")
        parser, decimal = _parser(header, first, options), options.decimal
        for block in chain([first], blocks):
            decimal = decimal or _decimal_mark(block.cells, header)
            own = replace(parser, decimals=[decimal or "."] * block.cells.num_columns)
            parsed, time = own(partial(replace, block)), parser.roles.time
            if rows := len(parsed.values):
                stamps = joined(time_cells(block.cells.filter(parsed.is_data), time)) if time else None
                yield parsed.values.copy(), [None] * rows if stamps is None else stamps.to_pylist()


def _arrivals(stream: BufferedIOBase, encoding: str) -> Iterator[str]:
    """Whatever whole lines there are, without waiting for more."""
    try:
        decoder, held = codecs.getincrementaldecoder(encoding)(errors="replace"), ""
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    while data := stream.read1(READ_BYTES):
        whole, newline, held = (held + decoder.decode(data)).replace("\r\n", "\n").rpartition("\n")
        if len(held) > MAX_LINE:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters. Is this a table?")
        if newline:
            yield whole + newline
    if held.strip():
        yield held + "\n"


def _await_header(
    arrivals: Iterator[str], names: Sequence[str], options: ReadOptions
) -> tuple[_Header, int, str]:
    """The first line that names the columns, the number of the line after it, and the text from there."""
    named, lacking = options.header != 0, list(names)
    separators = [options.sep] if options.sep else list(SEPARATORS)
    for number, (line, after) in enumerate(_lines(arrivals), 1):
        readings = (_Header.of(line, sep, names, named) for sep in separators)
        header = min(readings, key=lambda reading: len(reading.lacking))
        if not header.lacking:
            return (header, number + 1, after) if named else (header, number, f"{line}\n{after}")
        lacking = min(lacking, header.lacking, key=len)
        if len(lacking) <= len(names) / 2 or number > HEAD_ROWS:  # that was the header, or none is coming
            break
    raise InputError(
        f"no header line names {listing(lacking)}, which the model needs. "
        "Send the header first, or give --sep, --encoding or --header 0."
    )


def _lines(arrivals: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each line, with the text that has already arrived after it."""
    for text in arrivals:
        while text:
            line, _, text = text.partition("\n")
            yield line, text


def _blocks(arrivals: Iterator[str], header: _Header, line: int) -> Iterator[Block]:
    for text in arrivals:
        yield load_text(text, header.sep, len(header.grid.layout.names), line)
        line += text.count("\n")


def _from_first_row(block: Block) -> Block | None:
    """Without the units and remarks under a header. A row of data has a number, a time, or only gaps."""
    text, shape = tidy(all_text(block.cells.columns)), (block.cells.num_columns, -1)
    figures = matches(text, FIGURE).reshape(shape).any(axis=0)
    only_gaps = (is_missing(text) | matches(text, STATUS)).reshape(shape).all(axis=0)
    rows = np.flatnonzero(figures | (only_gaps & matches(text, ".").reshape(shape).any(axis=0)))
    return replace(block, cells=block.cells.slice(rows[0])) if len(rows) else None


def _parser(header: _Header, first: Block, options: ReadOptions) -> Parser:
    """For the wanted columns, in their order. Codes such as -9999 are left for the caller to judge."""
    wanted = [header.grid.names[i] for i in header.positions]
    roles = guess_roles(header.grid, first.cells, replace(options, columns=wanted, keep=wanted))
    roles = replace(roles, candidates=header.positions, row_label=None)
    return replace(Parser.of(header.grid, roles, options), codes=())


def _decimal_mark(cells: pa.Table, header: _Header) -> str | None:
    """None until a number shows one. A program that writes 1,234 or 1.234 seldom means thousands."""
    if header.sep == ",":
        return "."
    text = all_text([cells[i] for i in header.positions])
    point, comma = decimal_evidence(text)
    points, commas = (point & matches(text, r"\.")).sum(), (comma & matches(text, ",")).sum()
    return None if points == commas else "." if points > commas else ","
