"""Delimited text, in which no cell is a live formula."""

from __future__ import annotations

import codecs
import gzip
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.formats.grid import Dialect
from robpca.io.values.cells import spelt
from robpca.io.values.formulas import defused

SPACED_BLANK = "NaN"  # between spaces, an empty cell would not show
LONE_BLANK = '""'  # in a table of one column, it would be an empty line, which readers skip


def dialect_for(path: Path, usual: Dialect) -> Dialect:
    return replace(usual, sep="\t") if path.name.lower().endswith((".tsv", ".tsv.gz")) else usual


@contextmanager
def open_text(stream: IO[bytes], path: Path, encoding: str) -> Iterator[Callable[[str], object]]:
    """A function that writes text, packed if the name asks for it."""
    encode = codecs.getincrementalencoder(encoding)().encode
    # The draft's name and the time stay out of the archive, so that a rerun gives the same bytes.
    packed = path.name.lower().endswith(".gz")
    with gzip.GzipFile("", "wb", 3, stream, mtime=0) if packed else nullcontext(stream) as target:
        yield lambda text: target.write(encode(text))


def line_of(row: Sequence[str | None], dialect: Dialect) -> str:
    return dialect.sep.join(_fields(pa.array(row, pa.string()), dialect.sep).to_pylist()) + dialect.newline


def lines_of(columns: Sequence[pa.Array], dialect: Dialect) -> str:
    fields = [_fields(column, dialect.sep) for column in columns]
    lines = pc.binary_join_element_wise(*fields, dialect.sep)
    lines = pc.if_else(pc.equal(lines, ""), LONE_BLANK, lines) if len(fields) == 1 else lines
    return joined(lines, dialect.newline) + dialect.newline * bool(len(lines))


def joined(pieces: pa.Array, between: str) -> str:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(pieces)], pieces), between)[0].as_py()


def _fields(cells: pa.Array, sep: str) -> pa.Array:
    text = spelt(cells).fill_null(SPACED_BLANK if sep == " " else "")
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return text
    text = defused(text)
    needs_quotes = pc.match_substring_regex(text, f'["\r\n{re.escape(sep)}]' + r"|\t" * (sep == " "))
    if not pc.any(needs_quotes).as_py():
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)
