"""The lines of a pipe as they arrive. A model's names show when enough have come to find the layout."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from itertools import chain, groupby
from itertools import count as counted

from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.formats.clutter import COMMENT
from robpca.io.formats.delimited import guess_encoding, open_delimited
from robpca.io.formats.grid import Grid
from robpca.io.formats.separators import split_lines
from robpca.io.layout.body import MOST_HEADER_LINES
from robpca.io.layout.head import Head
from robpca.io.layout.search import HEAD_ROWS
from robpca.io.options import MAX_LINE, ReadOptions
from robpca.io.shapes.piped_readings import Stacking
from robpca.io.values.stamps import is_time_name
from robpca.io.values.units import RULE
from robpca.wording import count, listing

READ_BYTES = 1 << 18  # at most, so that a fast writer gets its answers in batches


@dataclass(frozen=True)
class BadLine:
    line: int  # from 1
    problem: str


@dataclass(frozen=True)
class Start:
    """The lines that have arrived, read as a file would be."""

    grid: Grid
    sep: str
    skipped: int  # lines above the first row
    row: Head | None  # the first
    positions: tuple[int, ...]  # of the wanted columns that it has
    lacking: list[str]
    stacking: Stacking | None = None  # if its lines are readings of tags; the positions are then the values'

    @classmethod
    def of(cls, lines: list[str], wanted: Sequence[str], options: ReadOptions) -> Start:
        sound = ["" if _flaw(line) else line for line in lines]
        text = io.BytesIO("".join(f"{line}\n" for line in sound).encode())
        grid = open_delimited(text, replace(options, encoding="utf-8", decimal="."))
        assert grid.dialect is not None
        sep, skipped, known = grid.dialect.sep, grid.above.count("\n"), Names(grid.names)
        cells = next((_cells(line, sep) for line in sound[skipped:] if line.strip()), None)
        found, row = known.find_each(wanted), Head([cells]) if cells else None
        positions = tuple(i for i in found if i is not None)
        lacking = [name for name, i in zip(wanted, found, strict=True) if i is None]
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
        if self.stacking and "\N{REPLACEMENT CHARACTER}" in line:  # its tag would pass for an unwanted one
            return "it is in another encoding than the first lines. Give --encoding"
        cells = line.split(self.sep) if self.sep != " " and '"' not in line else _cells(line, self.sep)
        if len(cells) < (self.width if self.sep == " " else least) or "".join(cells[self.width :]).strip():
            return f"it has {count(len(cells), 'cell')} where the table has {self.width}"
        return None


def _cells(line: str, sep: str) -> list[str]:
    return split_lines([line], sep)[0][0]


def _flaw(line: str) -> str:
    """What would spoil the lines after it too."""
    if len(line) > MAX_LINE:
        return f"it is longer than the limit of {MAX_LINE:,} characters"
    if "\r" in line:
        return "it has a carriage return inside it"
    return "a quotation mark is never closed" * (line.count('"') % 2)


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


def await_rows(
    stream: BufferedIOBase, names: Sequence[str], options: ReadOptions, timed: bool
) -> tuple[Start, Iterator[list[str]]]:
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
            start, refusal = Start.of(lines, names, options), None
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


def runs_of_rows(
    arrivals: Iterator[list[str]], start: Start, least: int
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
