"""Write tables a chunk at a time, as CSV, xlsx or Parquet. A file appears whole or not at all."""

from __future__ import annotations

import gzip
import io
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.core.arrays import Floats
from robpca.errors import InputError
from robpca.tables.grid import Dialect
from robpca.tables.sources import is_path, parts_of

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_KINDS = {
    ".csv": "text",
    ".txt": "text",
    ".tsv": "text",
    ".dat": "text",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}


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
    head: Sequence[Sequence[str]] | None = None,
    dialect: Dialect | None = None,
    typed_text: bool = False,
) -> None:
    """`head` replaces the row of names in text and sheets. `typed_text` writes text that is a plain number
    or an ISO date to a sheet as one."""
    kind, name = kind_of(path), Path(path).name.lower()
    if kind == "parquet":
        _write_parquet(stream, tables)
    elif kind == "xlsx":
        _write_sheet(stream, tables, head, typed_text, str(path))
    else:
        dialect = dialect or Dialect("\t" if ".tsv" in name else ",")
        with (
            gzip.open(stream, "wb", compresslevel=3)
            if name.endswith(".gz")
            else nullcontext(stream) as target
        ):
            _write_delimited(target, tables, head, dialect)


def _write_parquet(stream: IO[bytes], tables: Iterable[pa.Table]) -> None:
    from pyarrow import parquet

    tables = iter(tables)
    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_delimited(
    stream: Any, tables: Iterable[pa.Table], head: Sequence[Sequence[str]] | None, dialect: Dialect
) -> None:
    text = io.TextIOWrapper(stream, dialect.encoding, newline="")

    def quoted(cells: pa.Array) -> pa.Array:
        plain = cells.cast(pa.string()).fill_null("")
        if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type) or dialect.sep == " "):
            return plain
        needs = pc.match_substring_regex(plain, f'["\r\n{re.escape(dialect.sep)}]')
        if not pc.any(needs).as_py():
            return plain
        return pc.if_else(
            needs, pc.binary_join_element_wise('"', pc.replace_substring(plain, '"', '""'), '"', ""), plain
        )

    for number, table in enumerate(tables):
        for row in () if number else [table.column_names] if head is None else head:
            text.write(dialect.sep.join(quoted(pa.array(row, pa.string())).to_pylist()) + dialect.newline)
        lines = pc.binary_join_element_wise(*map(quoted, table.columns), dialect.sep).to_pylist()
        text.write(dialect.newline.join([*lines, ""]))
    text.detach()


def _write_sheet(
    stream: IO[bytes],
    tables: Iterable[pa.Table],
    head: Sequence[Sequence[str]] | None,
    typed_text: bool,
    name: str,
) -> None:
    import xlsxwriter

    # A user's "=1+1" or "http://..." must stay text.
    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "constant_memory": True,
        "remove_timezone": True,
    }
    options |= {"nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}  # type: ignore[dict-item]
    with xlsxwriter.Workbook(stream, options) as book:
        sheet, line = book.add_worksheet(), 0
        sheet.add_write_handler(
            str, lambda own, row, column, cell, *_: own.write_string(row, column, cell) if cell else 0
        )
        for number, table in enumerate(tables):
            rows: list[Sequence[Any]] = [*(() if number else [table.column_names] if head is None else head)]
            if line + len(rows) + len(table) > SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
                raise InputError("the table does not fit on a sheet. Write .csv or .parquet.", name)
            columns = (column.to_pylist() for column in table.columns)
            rows += zip(*(map(_typed, column) if typed_text else column for column in columns), strict=True)
            for row in rows:
                sheet.write_row(line, 0, row)
                line += 1


def _typed(cell: Any) -> Any:
    """Leading zeros and long digit strings are identifiers, and stay text."""
    if isinstance(cell, str) and re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d{1,3})?", cell):
        return float(cell)
    if isinstance(cell, str) and re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?", cell):
        stamp = pd.to_datetime(cell, errors="coerce")
        return stamp.to_pydatetime() if pd.notna(stamp) and stamp.year >= 1900 else cell
    return cell
