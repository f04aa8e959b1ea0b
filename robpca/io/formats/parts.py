"""The files of one table, opened one after the other."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from robpca.io.formats.clutter import TOTAL
from robpca.io.formats.grid import Block, Column, Grid
from robpca.io.formats.separators import SEPARATORS
from robpca.io.formats.sources import (
    STDIN,
    is_path,
    left_out_of,
    name_of,
    open_grid,
    partitions_of,
    parts_of,
)
from robpca.io.options import ReadOptions
from robpca.wording import count, listing

SMALL_BYTES, JOINED_FILES = 100_000, 100  # finding a small file's layout costs more than parsing its rows
# A number, perhaps after a label. Footers are found only at the end of a file, so none may pass for a row.
ROW = re.compile(rb'^("?(?P<label>[a-zA-Z][\w .-]*)"?[,;\t])?"?-?\d', re.MULTILINE)
NARROW = 4  # columns: a time, a value, a unit and a quality
DIGITS = re.compile(rb"\d+")
Partition = Mapping[str, str | None]
Opening = AbstractContextManager[Grid]


class United(list[Any]):
    """Files and folders, with the columns that only some of the files have."""

    def __init__(self, paths: Sequence[Any], columns: Mapping[str, Column]) -> None:
        super().__init__(paths)
        self.columns = columns


@contextmanager
def open_parts(source: Any, options: ReadOptions) -> Iterator[tuple[Grid, Iterator[Opening]]]:
    """The grid of the first file that has rows, and the later ones, each to be opened in its turn."""
    parts, partitions = parts_of(source), partitions_of(source)
    notes = [f"{len(parts)} files read as one table"] * (len(parts) > 1)
    if spare := [file.name for file in left_out_of(source)]:
        notes.append(f"left out {count(len(spare), 'backup or empty file')}: {listing(spare)}")
    if columns := source.columns if isinstance(source, United) else {}:
        notes.append(f"only some files have {listing(list(columns))}, so the others have gaps there")
    keys = dict.fromkeys(chain.from_iterable(partitions))
    openings = _openings(parts, [keys | own for own in partitions], columns, options)
    opening = next(openings)
    while True:
        following = next(openings, None)
        with opening as grid:
            if following is None:
                yield replace(grid, notes=[*notes, *grid.notes]), openings
                return
            block = next((load() for load in grid.loaders), None)
            if block is not None and len(block.cells):
                loaders: Any = chain([partial(replace, block)], grid.loaders)
                yield (
                    replace(grid, loaders=loaders, notes=[*notes, *grid.notes]),
                    chain([following], openings),
                )
                return
        opening = following


@dataclass(frozen=True)
class _File:
    source: Any
    partition: Partition
    form: object  # equal for files that can be read as one text
    head: bytes = b""
    rows: bytes = b""

    @classmethod
    def of(cls, source: Any, partition: Partition) -> _File:
        """A plain file has names, and then only whole rows of one width."""
        text = b""
        with suppress(OSError):  # opening it will say what is wrong
            path = Path(source) if is_path(source) and str(source) != STDIN else None
            text = path.read_bytes() if path and path.is_file() and path.stat().st_size < SMALL_BYTES else b""
        last = text[:-1].rpartition(b"\n")[2]
        sep = next((sep.encode() for sep in SEPARATORS if sep.encode() in last), b",")
        cuts, lines = last.count(sep), text.splitlines(keepends=True)
        first = next((i for i, line in enumerate(lines) if line.count(sep) == cuts and ROW.match(line)), 0)
        head, rows = b"".join(lines[:first]), b"".join(lines[first:])
        even = first and all(line.count(sep) == cuts for line in lines[first - 1 :])
        whole = text.endswith(b"\n") and b"\0" not in text and rows.isascii()
        if even and whole and all(map(_is_plain_row, lines[first:])):
            # A title may have each file's date or number. Over a narrow table it may name the file's tag.
            exact = cuts < NARROW
            above = [
                own if exact or own.count(sep) == cuts else DIGITS.sub(b"", own) for own in lines[:first]
            ]
            return cls(source, partition, (above, partition, b"." in rows, b"," in rows), head, rows)
        return cls(source, partition, object())


def _is_plain_row(line: bytes) -> bool:
    if not (row := ROW.match(line)) or line.count(b'"') % 2:
        return False
    return not (row["label"] and re.match(TOTAL, row["label"].decode().strip(), re.IGNORECASE))


def _openings(
    parts: Sequence[Any], partitions: Sequence[Partition], columns: Mapping[str, Column], options: ReadOptions
) -> Iterator[Opening]:
    if len(parts) == 1:
        yield _open([_File(parts[0], partitions[0], None)], columns, options)
        return
    files = enumerate(map(_File.of, parts, partitions))
    for _, run in groupby(files, lambda entry: (entry[0] // JOINED_FILES, entry[1].form)):
        yield _open([file for _, file in run], columns, options)


@contextmanager
def _open(files: Sequence[_File], columns: Mapping[str, Column], options: ReadOptions) -> Iterator[Grid]:
    first, name = files[0], name_of([file.source for file in files] if files[1:] else files[0].source)
    joined = io.BytesIO(first.head + b"".join(file.rows for file in files))
    with open_grid(joined if files[1:] else first.source, options, name) as grid:
        own = set(grid.names)
        absent = {name: column for name, column in columns.items() if name not in own}
        yield _widened(grid, absent, {k: v for k, v in first.partition.items() if k not in own})


def _widened(grid: Grid, absent: Mapping[str, Column], partition: Partition) -> Grid:
    if not (absent or partition):
        return grid
    layout, added = grid.layout, len(partition)
    layout = replace(
        layout,
        names=(*layout.names, *absent, *partition),
        units=(*layout.units, *(own.unit for own in absent.values()), *[""] * added),
        decimals=(*layout.decimals, *(own.decimal for own in absent.values()), *["."] * added),
    )
    loaders = (partial(_with_values, load, list(absent), partition) for load in grid.loaders)
    preamble = grid.preamble and [[*row, *[""] * len(absent)] for row in grid.preamble]
    return replace(
        grid, layout=layout, loaders=loaders, preamble=preamble, keys=tuple(partition), absent=absent
    )


def _with_values(load: Callable[[], Block], blank: Sequence[str], partition: Partition) -> Block:
    block = load()
    cells = block.cells
    for key, value in {**dict.fromkeys(blank), **partition}.items():
        cells = cells.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(cells)))
    return replace(block, cells=cells, keys=len(partition))
