"""Delimited text: find its dialect from the first lines, then cut it into blocks for pyarrow."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from robpca.errors import InputError
from robpca.io.formats.clutter import COMMENT
from robpca.io.formats.grid import Block, Dialect, Grid, numbered, text_cells
from robpca.io.formats.separators import SEPARATORS, fields_of, guess_separator, split_lines
from robpca.io.layout.head import Head
from robpca.io.layout.search import HEAD_CELLS, HEAD_ROWS, find_layout
from robpca.io.options import MAX_LINE, ReadOptions, refuse_width
from robpca.io.values.formulas import all_restored, restored

# A table has too little text to tell more encodings apart.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS += ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "gb18030", "big5", "cp932", "cp949"]
# The lines that say something of the encoding. Rows of digits would drown them, and a lone é, ° or µ is
# as like a letter of any other alphabet.
TELLING = re.compile(rb"[\x80-\xff][^ ]?[\x80-\xff]")
ENCODING_BYTES = 8_000_000  # the first accent may come far down, in a note
BLOCK_CHARACTERS = 4_000_000  # enough to keep a core busy, and little memory
LEAST_BLOCK_ROWS = 100  # a block costs something for each column, so a wide one must not be short
LONGEST_CELL_LINES = 50
PADDING = bytes(8)  # no text has so many NULs in a row, but a logger that lost power leaves them
BOM = "\ufeff"
MARKUP = r'\s*(\[?\s*\{\s*("|$)|\[\s*$|<(\?xml|!doctype|html|table)\b)'


def open_delimited(stream: IO[bytes], options: ReadOptions) -> Grid:
    encoding = options.encoding or guess_encoding(stream.read(ENCODING_BYTES))
    stream.seek(0)
    text = _decode(stream, encoding)
    lines = _head_lines(text)
    if lines and re.match(MARKUP, lines[0].lstrip(BOM), re.IGNORECASE):
        raise InputError("this is JSON, XML or HTML, which robpca does not read. Save it as CSV.")
    guessed = options.encoding is None and not encoding.lower().startswith("utf-8")
    return _grid(lines, text, options, [f"encoding {encoding} (--encoding)"] * guessed)


def guess_encoding(start: bytes) -> str:
    start = start[: padding // 4 * 4] if (padding := start.find(PADDING)) > len(PADDING) else start
    if start.isascii() and b"\0" not in start:
        return "utf-8"
    lines = (line for line in start.splitlines() if not line.isascii() and TELLING.search(line))
    telling = start if b"\0" in start else b"\n".join(lines)
    import chardet  # its models take longer to load than a small table takes to read

    encoding = chardet.detect(
        telling, max_bytes=ENCODING_BYTES, include_encodings=ENCODINGS, empty_input_encoding="Windows-1252"
    )["encoding"]
    if encoding is None:
        raise InputError("this is neither text nor a table format that robpca reads. Save it as CSV.")
    return encoding


def _decode(stream: IO[bytes], encoding: str) -> io.TextIOWrapper:
    """The byte order mark and the line ends stay in the text, so that it encodes to the same bytes again."""
    try:
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        if name in ("utf-16", "utf-32"):
            name += "-be" if stream.read(4).startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
            stream.seek(0)
        return io.TextIOWrapper(stream, name, newline="")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None


def _grid(saved: list[str], rest: io.TextIOWrapper, options: ReadOptions, notes: list[str]) -> Grid:
    """The grid of a text that begins with the lines `saved` and goes on in `rest`."""
    mark = BOM if saved and saved[0].startswith(BOM) else ""
    saved[:1] = [line.removeprefix(mark) for line in saved[:1]]
    lines = [line.lstrip(BOM).rstrip("\r\n") + "\n" for line in saved]
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    sep = options.sep or (declared[1] if declared else guess_separator(lines))
    rows, starts = split_lines(["\n", *lines[1:]] if declared else lines, sep)
    rows = [list(map(restored, row)) for row in rows]
    layout = find_layout(rows, sep, options)
    if sep != "," and not options.sep and len(layout.names) > 1:
        notes.append(f"separator {sep!r} (--sep)")
    skipped = [*starts, len(lines)][layout.first]
    loaders = _loaders("".join(saved[skipped:]), rest, sep, len(layout.names), skipped + 1)
    preamble = [lines[0].rstrip("\n").split(sep), *rows[1:]] if declared else rows
    dialect = Dialect(sep, rest.encoding, "\r\n" if saved[0].endswith("\r\n") else "\n")
    return Grid(layout, loaders, preamble[: layout.first], notes, dialect, mark + "".join(saved[:skipped]))


def read_line(text: IO[str]) -> str:
    line = text.readline(MAX_LINE + 1)
    while len(line) > MAX_LINE and line.endswith("\0"):
        line = line.rstrip("\0") + text.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters. Is this a table?")
    return line


def _head_lines(text: IO[str]) -> list[str]:
    """Enough lines for the layout search: fewer of a wide table, but several that are not titles."""
    lines: list[str] = []
    size = long = 0
    while len(lines) < HEAD_ROWS and (size < 8 * HEAD_CELLS or long < 6) and (line := read_line(text)):
        refuse_width(max(line.count(sep) for sep in SEPARATORS if sep != " ") + 1)
        lines.append(line.replace("\0", ""))
        size += len(line)
        long += len(line) > 500
    return lines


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
            line += _line_ends(held)
            held = following


def _line_ends(text: str) -> int:
    data = np.frombuffer(text.encode(), np.uint8)  # `str.count` is slower, and holds up the other threads
    return int(np.count_nonzero(data == ord("\n"))) or text.count("\r")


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
    text = text.replace("\0", "") if "\0" in text else text  # looking is far quicker than replacing nothing
    block = _cut(text, sep, width, line)
    return replace(block, cells=all_restored(block.cells, text), last=last, saved=text)


def _cut(text: str, sep: str, width: int, line: int) -> Block:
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
            return Block(cells)
    return _load_irregular(text, sep, width, line)


def lines_in(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it does not cut at a form feed and the like."""
    return io.StringIO(text, newline="").readlines()


def _load_irregular(text: str, sep: str, width: int, line: int) -> Block:
    lines = lines_in(text)
    rows, starts = split_lines(lines, sep)
    for row, (start, end) in zip(rows, pairwise([*starts, len(lines)]), strict=True):
        if end - start > 1 and (end - start > LONGEST_CELL_LINES or "".join(lines[start:end]).count('"') % 2):
            raise InputError(f"a quotation mark on line {line + start} is never closed. Remove or close it.")
        if sep != " ":
            _restore_spaces(row, "".join(lines[start:end]).rstrip("\r\n"), sep)
    long = {i: row for i, row in enumerate(rows) if len(row) > width and "".join(row[width:]).strip()}
    if (spilt := _first_spilt_row(rows, list(long), width)) is not None:
        raise InputError(
            f"line {line + starts[spilt]} has {len(rows[spilt])} cells where the table has {width}. "
            "Quote cells that hold the separator, or give --sep or --header."
        )
    short = [i for i, row in enumerate(rows) if max(width / 2, 2) <= len(row) < width]
    for i in short if sep == " " else ():
        if i < len(rows) - 1 and Head([rows[i]]).data.all():  # the last row may be cut off
            raise InputError(
                f"line {line + starts[i]} has {len(rows[i])} cells where the table has {width}, and spaces "
                "do not show which are missing. Write NaN in the gaps, or export with commas or tabs."
            )
    # Some programs leave out every row's trailing blanks, and a footer may lack its line end too.
    cut = (
        any(len(row) < width for row in rows[-1:])
        and short in ([], [len(rows) - 1])
        and bool(re.fullmatch(r'"?[-+\d][^\r\n]*', lines[-1]))
    )
    return Block(text_cells(rows, width), short_rows=len(short), cut=cut, long_rows=long)


def _restore_spaces(row: list[str], text: str, sep: str) -> None:
    """`csv` finds a quotation mark behind spaces only by dropping the spaces that lead any cell."""
    if f"{sep} " in sep + text:
        pairs = zip(row, fields_of(text, sep), strict=False)
        row[:] = [cell if saved.lstrip(" ").startswith('"') else saved for cell, saved in pairs]


def _first_spilt_row(rows: list[list[str]], long: list[int], width: int) -> int | None:
    """A row of data with too many cells, so that some are in the wrong column. Remarks may be any length."""
    long = [i for i in long if not re.match(COMMENT, rows[i][0].lstrip(), re.IGNORECASE)]
    if not long:
        return None
    regular = [row for row in rows[:HEAD_ROWS] if len(row) == width]
    usual = Head(regular).data.sum(axis=1).max() if regular else width
    return next((i for i in long if Head([rows[i]]).data.sum() > max(usual / 2, 1)), None)
