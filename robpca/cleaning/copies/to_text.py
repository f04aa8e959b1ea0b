"""A copy as delimited text. Text that already has the copy's form keeps its own characters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.cleaning.copies.columns import new_text
from robpca.cleaning.copies.original import Original, Piece
from robpca.cleaning.copies.splice import spliced
from robpca.execution.runtime import ordered_map
from robpca.io.formats.delimited import BOM
from robpca.io.formats.grid import Dialect
from robpca.io.values.cells import spelling
from robpca.io.write import start_again
from robpca.io.writers.delimited import dialect_for, line_of, lines_of, open_text


def copy_to_text(original: Original, stream: IO[bytes], path: Path) -> list[str]:
    try:
        return _write(original, stream, path, None)
    except UnicodeEncodeError:
        start_again(stream)
        lost = "the first file's encoding, which lacks a character of a later file (written as UTF-8)"
        return [*_write(original, stream, path, "utf-8"), lost]


def _write(original: Original, stream: IO[bytes], path: Path, encoding: str | None) -> list[str]:
    with original.pieces() as pieces:
        first = next(pieces)
        dialect = dialect_for(path, first.part.grid.dialect or Dialect())
        typed, ended = False, True
        with open_text(stream, path, encoding or dialect.encoding) as write:
            write(_head(original, dialect))
            marked = _with_decimals(chain([first], pieces), len(original.names))
            for text, was_text in ordered_map(partial(_text_of, dialect), marked, here=True):
                typed |= not was_text
                if text:
                    write(text if ended else dialect.newline + text)
                    ended = text.endswith(("\n", "\r"))  # a file's last line need not be
    return ["the types of cells (text has none)"] * typed


def _with_decimals(pieces: Iterable[Piece], width: int) -> Iterator[tuple[Piece, list[str]]]:
    """The copy has the first file's decimal marks."""
    decimals = ["."] * width
    for piece in pieces:
        if piece.part.grid.dialect is not None and piece.part.number == 0:
            decimals = [reading.decimal for reading in piece.readings] + decimals[piece.block.width :]
        yield piece, decimals


def _text_of(dialect: Dialect, marked: tuple[Piece, list[str]]) -> tuple[str, bool]:
    """Also whether the piece was text to begin with."""
    piece, decimals = marked
    if _has_the_form(piece, dialect, decimals):
        return _spliced(piece, dialect.sep), True
    return "".join(_composed(piece, dialect, decimals)), piece.part.grid.dialect is not None


def _head(original: Original, dialect: Dialect) -> str:
    grid = original.first.part.grid
    if grid.dialect == dialect and not (original.keys or original.overlay):
        return grid.above
    mark = BOM if grid.dialect and grid.above.startswith(BOM) else ""
    return mark + "".join(line_of(list(map(spelling, row)), dialect) for row in original.head())


def _has_the_form(piece: Piece, dialect: Dialect, decimals: Sequence[str]) -> bool:
    own = piece.part.grid.dialect
    return (
        own is not None
        and own.sep == dialect.sep
        and list(piece.part.order) == sorted(piece.part.order)
        and not (piece.block.keys or piece.overlay)
        and [reading.decimal for reading in piece.readings] == decimals
    )


def _spliced(piece: Piece, sep: str) -> str:
    changes = piece.changes
    if not len(changes.row):
        return piece.block.saved
    commas = np.array([reading.decimal == "," for reading in piece.readings])[changes.column]
    new = new_text(changes.value, ".").fill_null("")
    new = pc.if_else(commas, pc.replace_substring(new, ".", ","), new)
    return spliced(piece.block.saved, sep, piece.block.cells, changes.row, changes.column, new)


def _composed(piece: Piece, dialect: Dialect, decimals: Sequence[str]) -> Iterator[str]:
    columns: list[pa.Array] = [c.text(mark) for c, mark in zip(piece.columns(), decimals, strict=True)]
    remarks, overhangs, start = piece.remarks(), piece.overhangs(), 0
    for line in sorted([*remarks, *overhangs]):
        yield lines_of([column[start:line] for column in columns], dialect)
        start = line + 1
        if line in remarks:
            yield line_of(remarks[line], dialect)
        else:
            more = (pa.array([cell]) for cell in overhangs[line])
            yield lines_of([*(column[line:start] for column in columns), *more], dialect)
    yield lines_of([column[start:] for column in columns], dialect)
