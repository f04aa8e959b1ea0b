"""Write tables a chunk at a time, as CSV, xlsx or Parquet. A file appears whole or not at all."""

from __future__ import annotations

import codecs
import gzip
import math
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.formats.grid import Dialect
from robpca.io.formats.sources import is_path, parts_of
from robpca.numerics.arrays import Floats

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
CELL_CHARACTERS = 32_767
_KINDS = dict.fromkeys((".csv", ".txt", ".tsv", ".dat"), "text") | {".xlsx": "xlsx", ".parquet": "parquet"}
# Leading zeros, long digit strings and the like of 12E5 are identifiers, and stay text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+][12]?\d\d?)?")
_STAMP = re.compile(r"(19|2\d)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?")

Head = Sequence[Sequence[str]]


def kind_of(path: str | PathLike[str]) -> str:
    name = Path(path).name.lower()
    kind = _KINDS.get(Path(name.removesuffix(".gz")).suffix)
    if kind is None or (name.endswith(".gz") and kind != "text"):
        raise InputError("the name must end in .csv, .tsv, .csv.gz, .xlsx or .parquet.", str(path))
    return kind


def protect(sources: Any, *outputs: str | PathLike[str] | None, tables: bool = False) -> None:
    """Refuse, before any work, outputs that would replace an input or each other, or name no table format."""
    inputs = [Path(part) for part in parts_of(sources) if is_path(part) and Path(part).exists()]
    paths = [Path(output) for output in outputs if output is not None]
    for path in paths:
        if tables:
            kind_of(path)
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise InputError("this is an input, which is never overwritten. Name another file.", str(path))
        if [other.resolve() for other in paths].count(path.resolve()) > 1:
            raise InputError("two outputs have this name. Name another file.", str(path))


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the name `path` only if the block ends well."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError("this is not a file. Name a file to write.", str(path))
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            yield stream
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"it cannot be written ({error.strerror or error}). Name another place.", str(path)
        ) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_text(path: str | PathLike[str], text: str) -> None:
    with atomic(path) as stream:
        stream.write(text.encode())


def numbers_table(lead: pd.DataFrame, values: Floats, names: Sequence[str]) -> pa.Table:
    """The columns of `lead`, then numbers. A name in `lead` gives way to the user's own."""
    taken = set(names)
    columns = [
        *pa.Table.from_pandas(lead, preserve_index=False).columns,
        *(pa.array(c, from_pandas=True) for c in values.T),
    ]
    return pa.table(columns, [*(f"{name}_" if name in taken else name for name in lead.columns), *names])


def write_frames(path: str | PathLike[str], frames: Iterable[pd.DataFrame | pa.Table]) -> None:
    with atomic(path) as stream:
        write_frames_to(stream, path, frames)


def write_frames_to(
    stream: IO[bytes], path: str | PathLike[str], frames: Iterable[pd.DataFrame | pa.Table]
) -> None:
    tables = (f if isinstance(f, pa.Table) else pa.Table.from_pandas(f, preserve_index=False) for f in frames)
    write_tables(stream, path, tables)


def write_tables(
    stream: IO[bytes],
    path: str | PathLike[str],
    tables: Iterable[pa.Table],
    head: Head | None = None,
    dialect: Dialect | None = None,
    typed_text: bool = False,
) -> None:
    """`head` replaces the row of names in text and sheets. `typed_text` writes text that is a plain number
    or an ISO date to a sheet as one."""
    kind, name = kind_of(path), Path(path).name.lower()
    if kind == "parquet":
        _write_parquet(stream, tables)
    elif kind == "xlsx":
        _write_sheet(stream, _headed(tables, head), typed_text, str(path))
    else:
        dialect = dialect or Dialect()
        if name.endswith((".tsv", ".tsv.gz")):
            dialect = replace(dialect, sep="\t")
        # The draft's name and the time stay out of the archive, so that a rerun gives the same bytes.
        packed = name.endswith(".gz")
        with gzip.GzipFile("", "wb", 3, stream, mtime=0) if packed else nullcontext(stream) as target:
            _write_delimited(target, _headed(tables, head), dialect)


def _write_parquet(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    from pyarrow import parquet

    tables = iter(tables)
    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _headed(tables: Iterable[pa.Table], head: Head | None) -> Iterator[tuple[Head, list[pa.ChunkedArray]]]:
    """Each table's columns, after the rows to write above them."""
    for number, table in enumerate(tables):
        above = [] if number else [table.column_names] if head is None else head
        yield above, [_flat(column) for column in table.columns]


def _flat(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As a cell can hold it: NaN is a blank, and a list or bytes are spelt out."""
    kind = column.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_dictionary(kind):
        return _flat(column.cast(kind.value_type))
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        return pa.chunked_array([[None if c is None else str(c) for c in column.to_pylist()]], pa.string())
    return column


def _write_delimited(
    stream: Any, parts: Iterable[tuple[Head, list[pa.ChunkedArray]]], dialect: Dialect
) -> None:
    def quoted(cells: pa.Array) -> pa.Array:
        plain = cells.cast(pa.string()).fill_null("")
        if pa.types.is_floating(cells.type):
            return plain
        needs = pc.match_substring_regex(plain, f'["\r\n{re.escape(dialect.sep)}]')
        if not pc.any(needs).as_py():
            return plain
        escaped = pc.binary_join_element_wise('"', pc.replace_substring(plain, '"', '""'), '"', "")
        return pc.if_else(needs, escaped, plain)

    encode = codecs.getincrementalencoder(dialect.encoding)().encode
    for above, columns in parts:
        lines = [dialect.sep.join(quoted(pa.array(row, pa.string())).to_pylist()) for row in above]
        lines += pc.binary_join_element_wise(*map(quoted, columns), dialect.sep).to_pylist()
        stream.write(encode(dialect.newline.join([*lines, ""])))


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float needs up to 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def _write_sheet(
    stream: IO[bytes], parts: Iterable[tuple[Head, list[pa.ChunkedArray]]], typed_text: bool, name: str
) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(stream, options) as book:
        sheet, line = book.add_worksheet(), 0
        for above, columns in parts:
            if line + len(above) + len(columns[0]) > SHEET_ROWS or len(columns) > SHEET_COLUMNS:
                raise InputError("the table does not fit on a sheet. Write .csv or .parquet.", name)
            cells = (map(_typed, c.to_pylist()) if typed_text else c.to_pylist() for c in columns)
            for row in chain(above, zip(*cells, strict=True)):
                for place, cell in enumerate(row):
                    if isinstance(cell, str) and len(cell) > CELL_CHARACTERS:
                        raise InputError(
                            "a cell's text is too long for a sheet. Write .csv or .parquet.", name
                        )
                    _write_cell(sheet, line, place, cell)
                line += 1


def _write_cell(sheet: Any, line: int, place: int, cell: Any) -> None:
    """Text is always text: never a formula, a link or markup."""
    if isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(line, place, _Exact(cell))
    elif isinstance(cell, float) or (
        isinstance(cell, int) and abs(cell) > 2**53
    ):  # a sheet has no such number
        sheet.write_string(line, place, str(cell))
    elif not isinstance(cell, str):
        sheet.write(line, place, cell)
    elif cell.startswith("<r>"):  # XlsxWriter would take it for its own rich text, and not escape it
        sheet.write_rich_string(line, place, "<", "r", cell[2:])
    elif cell:
        sheet.write_string(line, place, cell)


def _typed(cell: Any) -> Any:
    """The number or the time that a cell's text plainly spells, or else the cell."""
    if isinstance(cell, str) and _NUMBER.fullmatch(cell):
        return float(cell)
    if isinstance(cell, str) and _STAMP.fullmatch(cell):
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    return cell
