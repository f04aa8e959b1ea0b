"""Rows from a pipe, as soon as each is whole. The names come from a model, so one line is enough to start."""

from __future__ import annotations

import codecs
import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO

from robpca.core.arrays import Floats
from robpca.errors import InputError
from robpca.tables.delimited import SEPARATORS, load_text
from robpca.tables.grid import Grid
from robpca.tables.layout import HEAD_ROWS, Layout
from robpca.tables.options import MAX_LINE, ReadOptions
from robpca.tables.parse import Parser
from robpca.tables.roles import guess_roles, time_cells
from robpca.tables.sources import blamed_on
from robpca.tables.times import joined
from robpca.wording import listing

READ_BYTES = 1 << 18


def read_piped(
    stream: IO[bytes], names: Sequence[str], options: ReadOptions
) -> Iterator[tuple[Floats, list[str | None]]]:
    """Batches of the named columns, each with its time stamps as they were written."""
    with blamed_on("standard input"):
        batches = _arrivals(stream, options.encoding or "utf-8-sig")
        header, sep, positions, rest, line = _await_header(batches, names, options)
        decimal = options.decimal or ("," if sep == ";" and "." not in rest else ".")
        layout = Layout(tuple(header), ("",) * len(header), (decimal,) * len(header), 0, ())
        grid, parser, started = Grid(layout, iter(()), [header]), None, False
        for text in _chained(rest, batches):
            block = load_text(text, sep, len(header), line)
            line += text.count("\n")
            if not started:  # until a row has numbers, what comes may be units
                roles = guess_roles(
                    grid, block.cells, replace(options, columns=[grid.names[i] for i in positions])
                )
                plain = replace(roles, candidates=tuple(positions), time=(), spellings=(), row_label=None)
                parser = replace(Parser.of(grid, plain, options), codes=())
            assert parser is not None
            parsed = parser(partial(replace, block))
            X = parsed.values.copy()
            cells = block.cells.filter(parsed.is_data)
            times = joined(time_cells(cells, roles.time)).to_pylist() if roles.time else [None] * len(X)
            if not started:
                numeric = (X == X).any(axis=1)
                first = int(numeric.argmax()) if (started := bool(numeric.any())) else len(X)
                X, times = X[first:], times[first:]
            if len(X):
                yield X, times
        if not started:
            raise InputError("there are no rows of numbers. Check what writes to the pipe.")


def _chained(first: str, later: Iterator[str]) -> Iterator[str]:
    if first:
        yield first
    yield from later


def _arrivals(stream: IO[bytes], encoding: str) -> Iterator[str]:
    """Whatever whole lines there are, without waiting for more."""
    decoder, held = codecs.getincrementaldecoder(encoding)(errors="replace"), ""
    while data := stream.read1(READ_BYTES):  # type: ignore[attr-defined]
        whole, newline, held = (held + decoder.decode(data)).replace("\r\n", "\n").rpartition("\n")
        if len(held) > MAX_LINE:
            raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters. Is this a table?")
        if newline:
            yield whole + newline
    if held.strip():
        yield held + "\n"


def _await_header(
    batches: Iterator[str], names: Sequence[str], options: ReadOptions
) -> tuple[list[str], str, list[int], str, int]:
    """The header, its separator, where the named columns are, the text after it, and that text's line."""
    wanted, number, nearest = [name.strip().casefold() for name in names], 0, list(names)
    for text in batches:
        lines = text.splitlines(keepends=True)
        for i, line in enumerate(lines):
            for sep in [options.sep] if options.sep else SEPARATORS:
                cells = [
                    cell.strip()
                    for cell in next(
                        csv.reader([line.strip(" \n")], delimiter=sep, skipinitialspace=True), []
                    )
                ]
                headless = options.header == 0
                found = {
                    f"column_{j + 1}" if headless else cell.casefold(): j for j, cell in enumerate(cells)
                }
                lacking = [name for name, key in zip(names, wanted, strict=True) if key not in found]
                if not lacking:
                    rest = "".join(lines[i + (not headless) :])
                    return (
                        [""] * len(cells) if headless else cells,
                        sep,
                        [found[key] for key in wanted],
                        rest,
                        number + i + 2,
                    )
                nearest = min(nearest, lacking, key=len)
            if number + i >= HEAD_ROWS or len(nearest) <= len(names) / 2:
                break
        else:
            number += len(lines)
            continue
        break
    raise InputError(
        f"no header line names {listing(nearest)}, which the model needs. Send the header first."
    )
