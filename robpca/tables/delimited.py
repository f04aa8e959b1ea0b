"""Delimited text: find its dialect from the first lines, then cut it into blocks for pyarrow."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import IO

import chardet
import pyarrow as pa
from pyarrow import csv as arrow_csv

from robpca.errors import InputError
from robpca.tables.grid import Block, Dialect, Grid, numbered, text_cells
from robpca.tables.layout import HEAD_CELLS, HEAD_ROWS, Head, find_layout
from robpca.tables.options import MAX_LINE, ReadOptions, refuse_width

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "cp932"]
ENCODING_BYTES = 8_000_000
BLOCK_CHARACTERS = 4_000_000
LEAST_BLOCK_ROWS = 100  # a block costs something for each column, so a wide one must not be short
LONGEST_CELL_LINES = 50
# A tab, semicolon or bar is seldom there by accident. A comma or a space may be.
SEPARATORS = {"\t": 0.25, ";": 0.2, "|": 0.15, ",": 0.05, " ": 0.0}


def open_delimited(stream: IO[bytes], options: ReadOptions) -> Grid:
    encoding = options.encoding
    if encoding is None:
        start = stream.read(ENCODING_BYTES)
        stream.seek(0)
        encoding = chardet.detect(start, max_bytes=ENCODING_BYTES, include_encodings=ENCODINGS)["encoding"]
        if encoding is None:
            raise InputError("this is neither text nor a table format that robpca reads. Save it as CSV.")
        encoding = "utf-8" if encoding == "ascii" else encoding  # only the start was seen
    text = decode(stream, encoding)
    lines = _head_lines(text)
    guessed = options.encoding is None and not encoding.lower().startswith("utf-8")
    return grid_of(lines, text, options, encoding, [f"encoding {encoding} (--encoding)"] * guessed)


def decode(stream: IO[bytes], encoding: str) -> IO[str]:
    try:
        return io.TextIOWrapper(stream, encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None


def grid_of(lines: list[str], rest: IO[str], options: ReadOptions, encoding: str, notes: list[str]) -> Grid:
    """The grid of a text that begins with `lines` and goes on in `rest`."""
    lines[:1] = [line.lstrip("\ufeff") for line in lines[:1]]
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    sep = options.sep or (declared[1] if declared else _vote(lines))
    if sep != "," and not options.sep:
        notes.append(f"separator {sep!r} (--sep)")
    rows, starts = _split(["\n", *lines[1:]] if declared else lines, sep)
    layout = find_layout(rows, sep, options)
    skipped = [*starts, len(lines)][layout.first]
    loaders = _loaders("".join(lines[skipped:]), rest, sep, len(layout.names), skipped + 1)
    preamble = [lines[0].rstrip("\n").split(sep), *rows[1:]] if declared else rows
    return Grid(
        layout,
        loaders,
        preamble[: layout.first],
        notes,
        Dialect(sep, encoding, "\r\n" if getattr(rest, "newlines", None) == "\r\n" else "\n"),
    )


def read_line(text: IO[str]) -> str:
    line = text.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters. Is this a table?")
    return line


def _head_lines(text: IO[str]) -> list[str]:
    lines: list[str] = []
    size = long = 0
    while len(lines) < HEAD_ROWS and (size < 8 * HEAD_CELLS or long < 6) and (line := read_line(text)):
        refuse_width(max(line.count(sep) for sep in ",;\t|") + 1)
        lines.append(line)
        size += len(line)
        long += len(line) > 500
    return lines


def _split(lines: Sequence[str], sep: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each starts."""
    if sep == " ":
        lines = [line.replace("\t", " ").strip(" \n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows, starts = [], [0]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts[:-1]


def _vote(lines: Sequence[str]) -> str:
    """The separator under which the later lines share a width and most of their cells are data."""
    lines = [line for line in lines if line.strip()]
    later = [line[:2000].rstrip("\n") + "\n" for line in lines[len(lines) // 2 :][:30]]

    def merit(sep: str) -> float:
        rows = [row for row in _split(later, sep)[0] if len(row) > 1]
        if not rows or len(rows) < len(later) / 2:
            return 0.0
        head = Head(rows)
        width, agree = Counter(map(len, rows)).most_common(1)[0]
        if sep in ", " and width == 2 and sep not in lines[0] and sep in "".join(lines[1:2]):
            return 0.0  # one named column of decimal commas, or of time stamps
        agreement = 1.0 if max(map(len, later)) > 2000 else agree / len(later)
        return (head.data.sum() / max(head.filled.sum(), 1) + SEPARATORS[sep]) * (2 + agreement)

    merits = {sep: merit(sep) for sep in SEPARATORS}
    if any(merits.values()):
        return max(merits, key=merits.__getitem__)
    return ";" if any("," in line for line in later) else ","


def _loaders(start: str, text: IO[str], sep: str, width: int, line: int) -> Iterator[Callable[[], Block]]:
    """Blocks of whole rows. The last one is never a sliver, so that it holds the whole footer."""
    wide = max(1, -(-LEAST_BLOCK_ROWS * 8 * width // BLOCK_CHARACTERS))
    with text:
        held = start + _whole_rows(text, wide, start.count('"'))
        while True:
            following = _whole_rows(text, wide)
            last = len(following) < wide * BLOCK_CHARACTERS
            yield partial(load_text, held + following if last else held, sep, width, line, last)
            if last:
                return
            line += held.count("\n")
            held = following


def _whole_rows(text: IO[str], pieces: int, quotes: int = 0) -> str:
    block = "".join(text.read(BLOCK_CHARACTERS) + read_line(text) for _ in range(pieces))
    quotes += block.count('"') if '"' in block else 0
    for _ in range(LONGEST_CELL_LINES):
        if quotes % 2 == 0:
            break
        line = read_line(text)
        block += line
        quotes += line.count('"')
    return block


def load_text(text: str, sep: str, width: int, line: int, last: bool = False) -> Block:
    """Cut text into cells: by pyarrow if the rows are regular, by the slower `csv` if not."""
    data = text.encode()
    if sep == " ":
        data = b"\n".join(b" ".join(row.split()) for row in data.splitlines())
    quoted = b'"' in data
    if not (quoted and (data.count(b'"') % 2 or f'{sep} "'.encode() in data)):
        with suppress(pa.ArrowInvalid):
            names = numbered(width)
            cells = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                arrow_csv.ParseOptions(delimiter=sep, newlines_in_values=quoted, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
            return Block(cells, last)

    lines = io.StringIO(text).readlines()
    rows, starts = _split(lines, sep)
    for row, start, end in zip(rows, starts, [*starts[1:], len(lines)], strict=False):
        if end - start > 1 and (end - start > LONGEST_CELL_LINES or "".join(lines[start:end]).count('"') % 2):
            raise InputError(f"a quotation mark on line {line + start} is never closed. Remove or close it.")
        if any(cell.strip() for cell in row[width:]) and Head([row]).data.sum() > width / 2:
            raise InputError(
                f"line {line + start} has {len(row)} cells where the table has {width}. "
                "Quote cells that hold the separator, or give --sep or --header."
            )
    return Block(
        text_cells(rows, width), last, sum(width / 2 <= len(row) < width for row in rows if len(row) > 1)
    )
