"""Rows from a pipe, as soon as each is whole. A model's names show when enough has come to start."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from io import BufferedIOBase
from itertools import chain, groupby
from itertools import count as counted
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.durations import DAY
from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.columns.roles import all_text, guess_roles, time_cells
from robpca.io.formats.clutter import COMMENT
from robpca.io.formats.delimited import guess_encoding, load_text, open_delimited
from robpca.io.formats.grid import Block, Grid
from robpca.io.formats.separators import split_lines
from robpca.io.formats.sources import blamed_on
from robpca.io.layout.body import MOST_HEADER_LINES
from robpca.io.layout.head import Head
from robpca.io.layout.search import HEAD_ROWS
from robpca.io.options import MAX_LINE, ReadOptions
from robpca.io.parse import Parser
from robpca.io.rows.choice import in_period
from robpca.io.rows.time_options import is_zoned
from robpca.io.rows.where import holds_in_cells, parse_where
from robpca.io.shapes.piped_readings import RowBuilder, Stacking
from robpca.io.shapes.preview import Preview
from robpca.io.values.censored import Censored
from robpca.io.values.numbers import decimal_evidence, matches
from robpca.io.values.stamps import is_time_name
from robpca.io.values.times import Spelling, joined, likeliest
from robpca.io.values.units import RULE
from robpca.numerics.arrays import Bools, Floats
from robpca.wording import count, listing

READ_BYTES = 1 << 18  # at most, so that a fast writer gets its answers in batches
LATE = "its time is unreadable, or before that of the last row. Send the readings in time order"


@dataclass(frozen=True)
class Batch:
    values: Floats
    times: list[str | None]  # as they were written
    clock: Clock | None
    wanted: Bools  # by --from, --to and --where
    censored: Mapping[int, Censored] = field(default_factory=dict)


@dataclass(frozen=True)
class BadLine:
    line: int  # from 1
    problem: str


@dataclass(frozen=True)
class _Start:
    """The lines that have arrived, read as a file would be."""

    grid: Grid
    sep: str
    skipped: int  # lines above the first row
    row: Head | None  # the first
    positions: tuple[int, ...]  # of the wanted columns that it has
    lacking: list[str]
    stacking: Stacking | None = None  # if its lines are readings of tags; the positions are then the values'

    @classmethod
    def of(cls, lines: list[str], wanted: Sequence[str], options: ReadOptions) -> _Start:
        sound = ["" if _flaw(line) else line for line in lines]
        text = io.BytesIO("".join(f"{line}\n" for line in sound).encode())
        grid = open_delimited(text, replace(options, encoding="utf-8", decimal="."))
        assert grid.dialect is not None
        sep, skipped, known = grid.dialect.sep, grid.above.count("\n"), Names(grid.names)
        cells = next((_cells(line, sep) for line in sound[skipped:] if line.strip()), None)
        positions = tuple(i for i in map(known.find, wanted) if i is not None)
        lacking, row = [name for name in wanted if name not in known], Head([cells]) if cells else None
        if not positions and (stacking := Stacking.of(grid.names, cells or [], wanted, options)):
            return cls(grid, sep, skipped, row, stacking.values, [], stacking)
        return cls(grid, sep, skipped, row, positions, lacking)

    @property
    def width(self) -> int:
        return len(self.grid.layout.names)

    def has_begun(self, timed: bool) -> bool:
        """Units, and limits such as "Low,0,0", pass for the first row until a better one comes."""
        if (row := self.row) is None or not (row.data.any() or not (row.words | row.like(RULE)).any()):
            return False
        times = [i for i, name in enumerate(self.grid.names[: row.width]) if is_time_name(name)]
        has_time = row.stamps.any() or row.data[0, times].any()
        return bool(has_time or not row.words[0, 0] or not (timed or times))

    def problem(self, least: int, numbered: tuple[str, int]) -> str | None:
        """Why a line is no row of at least `least` cells; "" if it is blank, a remark or of the header."""
        line, number = numbered
        if number <= self.skipped:
            return _flaw(line) if re.match(r"\W*\d", line) else ""
        if not line.strip(" ") or re.match(COMMENT, line.lstrip(), re.IGNORECASE):
            return ""
        if flaw := _flaw(line):
            return flaw
        if (
            self.stacking and "\N{REPLACEMENT CHARACTER}" in line
        ):  # its tag would pass for one that is not wanted
            return "it is in another encoding than the first lines. Give --encoding"
        cells = line.split(self.sep) if self.sep != " " and '"' not in line else _cells(line, self.sep)
        if len(cells) < (self.width if self.sep == " " else least) or "".join(cells[self.width :]).strip():
            return f"it has {count(len(cells), 'cell')} where the table has {self.width}"
        return None


class _Calendar:
    """Dates that fit both orders of day and month are times of day, until another day settles the order."""

    def __init__(self) -> None:
        self.first: list[Floats] = []  # the first day's stamps, in each spelling
        self.settled: int | None = None

    def clock(self, name: str, times: Sequence[Floats], spellings: Sequence[Spelling]) -> Clock:
        best = self.settled
        if best is None:
            earlier = self.first or [np.zeros(0)] * len(times)
            self.first = [np.r_[a[-HEAD_ROWS:], b] for a, b in zip(earlier, times, strict=True)]
            one_day = spellings[1:] and not spellings[-1].dated and not np.ptp(self.first[0] // DAY)
            best = self.settled = None if one_day else likeliest(self.first, spellings)
        best = -1 if best is None else best
        return Clock.of(name, times[best], spellings[best])


def _cells(line: str, sep: str) -> list[str]:
    return split_lines([line], sep)[0][0]


def _flaw(line: str) -> str:
    """What would spoil the lines after it too."""
    if len(line) > MAX_LINE:
        return f"it is longer than the limit of {MAX_LINE:,} characters"
    if "\r" in line:
        return "it has a carriage return inside it"
    return "a quotation mark is never closed" * (line.count('"') % 2)


def read_piped(
    stream: BufferedIOBase,
    names: Sequence[str],
    options: ReadOptions,
    sparse: Collection[str] = (),
    step: float = 0.0,
    optional: Sequence[str] = (),
) -> Iterator[Batch | BadLine]:
    """Batches of the named columns, each with its time stamps as they were written, and the lines between
    them that are no rows. A line may end before columns that are `sparse`, or not named. Long lines
    make a row for each `step` of time. The `optional` columns come last, and are gaps if they are absent.
    """
    with blamed_on("standard input"):
        start, arrivals = _await_rows(stream, names, options, step > 0)
        stacking, columns = start.stacking, start.grid.names
        needed = [i + 1 for i, name in zip(start.positions, names, strict=False) if name not in sparse]
        builder = stacking and RowBuilder(stacking, columns, names, optional, options, step)
        found = [*start.positions, *(() if stacking else map(Names(columns).find, optional))]
        places = [j for j, position in enumerate(found) if position is not None]
        start = replace(start, positions=tuple(position for position in found if position is not None))
        where = parse_where(options.where).located(columns)
        runs = _runs(arrivals, start, max(needed, default=1))
        parser, clock, decimal, calendar = None, None, options.decimal, _Calendar()
        timed = builder or options.every or options.start is not None or options.end is not None
        for run in runs:
            if isinstance(run, BadLine):
                yield run
                continue
            line, lines = run
            block = load_text("\n".join(lines) + "\n", start.sep, start.width, line)
            parser = parser or _parser(start, block, options)
            decimal = decimal or _decimal_mark(block.cells, start)
            decimals = [decimal or "."] * start.width
            parsed = replace(parser, decimals=decimals)(partial(replace, block))
            if not len(cells := block.cells.filter(parsed.is_data)):
                continue
            times: list[Any] = [None] * len(cells)
            if time := parser.roles.time:
                times = joined(time_cells(cells, time)).to_pylist()
            if time and timed:
                clock = calendar.clock(columns[time[0]], parsed.times, parser.roles.spellings)
            wanted = holds_in_cells(where, cells, decimals) if where else np.ones(len(cells), bool)
            if clock:
                wanted &= in_period(clock, options, partial(is_zoned, times[0]))
            elif timed:
                raise InputError("its first row has no time, which these options need. Give --time.")
            values = np.full((len(cells), len(found)), np.nan)
            values[:, places] = parsed.values
            censored = {places[j]: own for j, own in parsed.census.censored.items()}
            batch = Batch(values, times, clock, wanted, censored)
            yield from _gathered(builder, batch, cells, line) if builder else [batch]
        if builder and clock:
            yield from _batches(list(builder.close()), clock)
        if parser is None:
            raise InputError("there are no rows of numbers. Check what writes to the pipe.")


def _gathered(builder: RowBuilder, lines: Batch, cells: pa.Table, first: int) -> Iterator[Batch | BadLine]:
    assert lines.clock is not None
    places = np.flatnonzero(lines.wanted)
    times = [lines.times[i] or "" for i in places]
    found = builder.push(cells.take(places), lines.values[places], lines.clock.seconds[places], times)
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


def _arrivals(pieces: Iterable[bytes], encoding: str) -> Iterator[list[str]]:
    """Whatever whole lines there are, without waiting for more. Of an endless one, just too much is kept."""
    try:
        decoder, held = codecs.getincrementaldecoder(encoding)(errors="replace"), ""
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    ended = False
    for data in pieces:
        *lines, held = (held + decoder.decode(data)).replace("\r\n", "\n").split("\n")
        ended |= bool(lines)
        if len(held) > MAX_LINE and not ended:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters. Is this a table?")
        held = held[: MAX_LINE + 1]
        if lines or (held.strip() and not data):  # no data are the end of the stream
            yield [line.rstrip("\r") for line in lines or [held]]


def _await_rows(
    stream: BufferedIOBase, names: Sequence[str], options: ReadOptions, timed: bool
) -> tuple[_Start, Iterator[list[str]]]:
    """The start of the table, as soon as it has the names and a row; and all its lines, as they arrive."""
    pieces, seen = chain(iter(partial(stream.read1, READ_BYTES), b""), [b""]), list[bytes]()
    lacking, refusal = list(names), None
    for data in pieces:
        seen.append(data)
        if data and b"\n" not in data and sum(map(len, seen)) <= MAX_LINE:
            continue
        encoding = options.encoding or guess_encoding(b"".join(seen))
        lines = list(chain.from_iterable(_arrivals(seen, encoding)))
        last = not data or len(lines) > HEAD_ROWS
        try:
            start, refusal = _Start.of(lines, names, options), None
        except InputError as error:  # more lines may yet show a table
            refusal = error if any(lines) else None
        else:
            begun = start.has_begun(timed) or len(lines) > start.skipped + MOST_HEADER_LINES
            if not start.lacking and (begun or last):
                return start, _arrivals(chain(seen, pieces), encoding)
            lacking = start.lacking
            last |= begun and len(lacking) <= len(names) / 2  # that was the header
        if last:
            break
    raise refusal or InputError(
        f"no header line names {listing(lacking)}, which the model needs. "
        "Send the header first, or give --sep, --encoding, --header, or --series and --value."
    )


def _runs(
    arrivals: Iterator[list[str]], start: _Start, least: int
) -> Iterator[tuple[int, list[str]] | BadLine]:
    """Runs of lines that can be cut into cells, each with the number of its first, and the bad lines."""
    numbers = counted(1)
    for lines in arrivals:
        for problem, run in groupby(zip(lines, numbers, strict=False), partial(start.problem, least)):
            texts, places = zip(*run, strict=True)
            if problem is None:
                yield places[0], list(texts)
            elif problem:
                yield from (BadLine(number, problem) for number in places)


def _parser(start: _Start, first: Block, options: ReadOptions) -> Parser:
    """For the wanted columns, in their order. Codes such as -9999 are left for the caller to judge."""
    wanted = [start.grid.names[i] for i in start.positions]
    roles = guess_roles(start.grid, first.cells, replace(options, columns=wanted, keep=wanted))
    if start.stacking and not roles.time:  # numbers that stand still while the tags take turns
        roles = Preview(start.grid, first.cells, options).roles
    roles = replace(roles, candidates=start.positions, row_label=None)
    return replace(Parser.of(start.grid, roles, options), codes=())


def _decimal_mark(cells: pa.Table, start: _Start) -> str | None:
    """None until a number shows one. A program that writes 1,234 or 1.234 seldom means thousands."""
    if start.sep == ",":
        return "."
    text = all_text([cells[i] for i in start.positions])
    point, comma = decimal_evidence(text)
    points, commas = (point & matches(text, r"\.")).sum(), (comma & matches(text, ",")).sum()
    return None if points == commas else "." if points > commas else ","
