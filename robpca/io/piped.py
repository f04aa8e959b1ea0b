"""Rows from a pipe, as soon as each is whole. The names come from a model, so one line is enough to start."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from io import BufferedIOBase
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.columns.roles import all_text, guess_roles, time_cells
from robpca.io.formats.clutter import COMMENT
from robpca.io.formats.delimited import SEPARATORS, load_text
from robpca.io.formats.grid import Block, Grid
from robpca.io.formats.separators import split_lines
from robpca.io.formats.sources import blamed_on
from robpca.io.layout.search import HEAD_ROWS, Layout
from robpca.io.options import MAX_LINE, ReadOptions
from robpca.io.parse import Parser
from robpca.io.rows.choice import in_period
from robpca.io.rows.moments import is_zoned
from robpca.io.rows.where import holds_in_cells, parse_where
from robpca.io.shapes.peek import Peek
from robpca.io.shapes.stream import Gatherer, Stacking
from robpca.io.values.formulas import restored
from robpca.io.values.numbers import STATUS, decimal_evidence, is_missing, matches, tidy
from robpca.io.values.times import joined
from robpca.numerics.arrays import Bools, Floats
from robpca.wording import count, listing

READ_BYTES = 1 << 18
LATE = "its time is unreadable, or before that of the last row. Send the readings in time order"
FIGURE = r"^\W*\d[^a-z]*([edt][^a-z]*)?([ap]m|z)?$"  # a number or a time stamp, but not a unit such as 1/min


@dataclass(frozen=True)
class Batch:
    values: Floats
    times: list[str | None]  # as they were written
    clock: Clock | None
    wanted: Bools  # by --from, --to and --where


@dataclass(frozen=True)
class BadLine:
    line: int  # from 1
    problem: str


@dataclass(frozen=True)
class _Header:
    """A line, read as the names of the columns."""

    sep: str
    grid: Grid
    positions: tuple[int, ...]  # of the wanted columns that it has
    lacking: list[str]
    stacking: Stacking | None = None  # if its lines are readings of tags; the positions are then the values'

    @classmethod
    def of(cls, line: str, sep: str, wanted: Sequence[str], named: bool) -> _Header:
        rows, _ = split_lines([line.replace("\r", " ").strip(" ")], sep)
        cells = list(map(restored, rows[0]))
        names, width = tuple(cell.strip() if named else "" for cell in cells), len(cells)
        grid = Grid(Layout(names, ("",) * width, (".",) * width, 0, ()), iter(()), [cells] * named)
        found = dict(zip(wanted, map(Names(grid.names).find, wanted), strict=True))
        positions = tuple(i for i in found.values() if i is not None)
        return cls(sep, grid, positions, [name for name, i in found.items() if i is None])

    @cached_property
    def width(self) -> int:
        return len(self.grid.layout.names)

    def shown_long_by(self, below: _Header, options: ReadOptions) -> _Header | None:
        """As the header of long lines, if the line below it has one of the model's names and a reading."""
        if self.positions or len(below.positions) != 1 or self.width != below.width:
            return None
        stacking = Stacking.shown_by(self.grid.names, below.grid.layout.names, below.positions[0], options)
        return replace(self, positions=stacking.values, stacking=stacking) if stacking else None

    def cells(self, line: str) -> list[str]:
        return split_lines([line[:MAX_LINE].replace("\r", " ")], self.sep)[0][0]

    def is_row(self, line: str) -> bool:
        """A row of data has a number, a time, or only gaps."""
        text = tidy(pa.array(self.cells(line), pa.string()))
        only_gaps = (is_missing(text) | matches(text, STATUS)).all() and matches(text, ".").any()
        return bool(only_gaps or matches(text, FIGURE).any())

    def problem(self, line: str, least: int) -> str | None:
        """Why a line is no row of at least `least` cells; "" if it is blank or a remark."""
        if len(line) > MAX_LINE:
            return f"it is longer than the limit of {MAX_LINE:,} characters"
        if not line.strip(" ") or re.match(COMMENT, line.lstrip(), re.IGNORECASE):
            return ""
        if "\r" in line:
            return "it has a carriage return inside it"
        if line.count('"') % 2:
            return "a quotation mark is never closed"
        plain = self.sep != " " and '"' not in line
        cells = line.split(self.sep) if plain else self.cells(line)
        if len(cells) < (self.width if self.sep == " " else least) or "".join(cells[self.width :]).strip():
            return f"it has {count(len(cells), 'cell')} where the table has {self.width}"
        return None


def read_piped(
    stream: BufferedIOBase,
    names: Sequence[str],
    options: ReadOptions,
    sparse: Collection[str] = (),
    step: float = 0.0,
) -> Iterator[Batch | BadLine]:
    """Batches of the named columns, each with its time stamps as they were written, and the lines between
    them that are no rows. A line may end before columns that are `sparse`, or not named. Long lines
    make a row for each `step` of time.
    """
    with blamed_on("standard input"):
        arrivals = _arrivals(stream, options.encoding or "utf-8-sig")
        header, line, rest = _await_header(arrivals, names, options)
        stacking, columns = header.stacking, header.grid.names
        needed = [i + 1 for i, name in zip(header.positions, names, strict=False) if name not in sparse]
        gatherer = stacking and Gatherer(stacking, columns, names, options, step)
        where = parse_where(options.where).located(columns)
        runs = _runs(chain([rest] if rest else [], arrivals), header, max(needed, default=1), line)
        parser, clock, decimal = None, None, options.decimal
        for run in runs:
            if isinstance(run, BadLine):
                yield run
                continue
            line, lines = run
            block = load_text("\n".join(lines) + "\n", header.sep, header.width, line)
            parser = parser or _parser(header, block, options)
            decimal = decimal or _decimal_mark(block.cells, header)
            decimals = [decimal or "."] * header.width
            parsed = replace(parser, decimals=decimals)(partial(replace, block))
            if not len(cells := block.cells.filter(parsed.is_data)):
                continue
            times: list[Any] = [None] * len(cells)
            if time := parser.roles.time:
                times = joined(time_cells(cells, time)).to_pylist()
                clock = Clock.of(columns[time[0]], parsed.times[0], parser.roles.spellings[0])
            wanted = holds_in_cells(where, cells, decimals) if where else np.ones(len(cells), bool)
            if clock:
                wanted &= in_period(clock, options, partial(is_zoned, times[0]))
            elif gatherer or options.every or options.start is not None or options.end is not None:
                raise InputError("its first row has no time, which these options need. Give --time.")
            batch = Batch(parsed.values.copy(), times, clock, wanted)
            yield from _gathered(gatherer, batch, cells, line) if gatherer else [batch]
        if gatherer and clock:
            yield from _batches(list(gatherer.close()), clock)
        if parser is None:
            raise InputError("there are no rows of numbers. Check what writes to the pipe.")


def _gathered(gatherer: Gatherer, lines: Batch, cells: pa.Table, first: int) -> Iterator[Batch | BadLine]:
    assert lines.clock is not None
    places = np.flatnonzero(lines.wanted)
    times = [lines.times[i] or "" for i in places]
    found = gatherer.push(cells.take(places), lines.values[places], lines.clock.seconds[places], times)
    for are_late, run in groupby(found, lambda own: isinstance(own, int)):
        entries: list[Any] = list(run)
        if are_late:
            yield from (BadLine(first + int(places[i]), LATE) for i in entries)
        else:
            yield from _batches(entries, lines.clock)


def _batches(rows: Sequence[tuple[Floats, float, str]], clock: Clock) -> Iterator[Batch]:
    if rows:
        values, seconds, times = zip(*rows, strict=True)
        clock = replace(clock, seconds=np.array(seconds))
        yield Batch(np.array(values), list(times), clock, np.ones(len(rows), bool))


def _arrivals(stream: BufferedIOBase, encoding: str) -> Iterator[str]:
    """Whatever whole lines there are, without waiting for more. Of an endless one, just too much is kept."""
    try:
        decoder, held = codecs.getincrementaldecoder(encoding)(errors="replace"), ""
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    ended = False
    while data := stream.read1(READ_BYTES):
        whole, newline, held = (held + decoder.decode(data)).replace("\r\n", "\n").rpartition("\n")
        ended |= bool(newline)
        if len(held) > MAX_LINE and not ended:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters. Is this a table?")
        held = held[: MAX_LINE + 1]
        if newline:
            yield whole + newline
    if held.strip():
        yield held + "\n"


def _await_header(
    arrivals: Iterator[str], names: Sequence[str], options: ReadOptions
) -> tuple[_Header, int, str]:
    """The first line that names the columns, the number of the line after it, and the text from there."""
    named, lacking = options.header != 0, list(names)
    separators, above = [options.sep] if options.sep else list(SEPARATORS), list[_Header]()
    for number, (line, after) in enumerate(_lines(arrivals), 1):
        readings = [_Header.of(line, sep, names, named) for sep in separators]
        header = min(readings, key=lambda reading: len(reading.lacking))
        if not header.lacking:
            return (header, number + 1, after) if named else (header, number, f"{line}\n{after}")
        for own in readings if named and not header.positions else ():
            if stacking := Stacking.of(own.grid.names, names, options):
                return replace(own, positions=stacking.values, stacking=stacking), number + 1, after
        for own, row in zip(above, readings, strict=False):
            if shown := own.shown_long_by(row, options):
                return shown, number, f"{line}\n{after}"
        above = readings if named else []
        lacking = min(lacking, header.lacking, key=len)
        if len(lacking) <= len(names) / 2 or number > HEAD_ROWS:  # that was the header, or none is coming
            break
    raise InputError(
        f"no header line names {listing(lacking)}, which the model needs. "
        "Send the header first, or give --sep, --encoding, --header 0, or --series and --value."
    )


def _lines(arrivals: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each line, with the text that has already arrived after it."""
    for text in arrivals:
        while text:
            line, _, text = text.partition("\n")
            yield line, text


def _runs(
    arrivals: Iterator[str], header: _Header, least: int, first: int
) -> Iterator[tuple[int, list[str]] | BadLine]:
    """Runs of lines that can be cut into cells, each with the number of its first, and the bad lines."""
    begun = False
    for text in arrivals:
        lines, start = text.split("\n")[:-1], 0
        for i, line in enumerate(lines):
            # Units and remarks may stand under the header.
            begun = begun or header.is_row(line)
            if (problem := header.problem(line.rstrip("\r"), least) if begun else "") is None:
                continue
            if start < i:
                yield first + start, lines[start:i]
            if problem:
                yield BadLine(first + i, problem)
            start = i + 1
        if start < len(lines):
            yield first + start, lines[start:]
        first += len(lines)


def _parser(header: _Header, first: Block, options: ReadOptions) -> Parser:
    """For the wanted columns, in their order. Codes such as -9999 are left for the caller to judge."""
    wanted = [header.grid.names[i] for i in header.positions]
    roles = guess_roles(header.grid, first.cells, replace(options, columns=wanted, keep=wanted))
    if header.stacking and not roles.time:  # numbers that stand still while the tags take turns
        roles = Peek(header.grid, first.cells, options).roles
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
