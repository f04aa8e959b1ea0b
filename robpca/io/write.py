"""Write files, as CSV, xlsx or Parquet. A file appears whole or not at all, and never in an input's place."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, takewhile
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from robpca.errors import InputError
from robpca.execution.runtime import ordered_map
from robpca.io.formats.grid import Dialect
from robpca.io.formats.sources import files_of
from robpca.io.values.cells import values_of
from robpca.io.writers.delimited import dialect_for, line_of, lines_of, open_text
from robpca.io.writers.parquet import write_parquet
from robpca.io.writers.sheet import open_sheet, refuse_size
from robpca.numerics.arrays import Floats

_KINDS = dict.fromkeys((".csv", ".txt", ".tsv", ".dat"), "text") | {".xlsx": "xlsx", ".parquet": "parquet"}


@dataclass(frozen=True)
class Ledger:
    """The files of one job."""

    inputs: Any = ()
    written: set[Path] = field(default_factory=set)
    replaced: list[Path] = field(default_factory=list)  # as the caller named them


_ledger: ContextVar[Ledger] = ContextVar("ledger")


@contextmanager
def keeping(ledger: Ledger) -> Iterator[None]:
    """Within this block no file is written over the ledger's inputs or twice, and it notes each one."""
    token = _ledger.set(ledger)
    try:
        yield
    finally:
        _ledger.reset(token)


def kind_of(path: str | PathLike[str]) -> str:
    name = Path(path).name.lower()
    kind = _KINDS.get(Path(name.removesuffix(".gz")).suffix)
    if kind is None or (name.endswith(".gz") and kind != "text"):
        raise InputError("the name must end in .csv, .tsv, .csv.gz, .xlsx or .parquet.", str(path))
    return kind


def protect(sources: Any, *outputs: str | PathLike[str] | None, tables: bool = False) -> None:
    """Refuse, before any work, outputs that would replace an input or each other, or name no table format.

    `sources` is anything that can be read, or a list of such things.
    """
    ledger = _ledger.get(Ledger())
    taken = set(ledger.written)
    for path in (output for output in outputs if output is not None):
        if tables:
            kind_of(path)
        with _blamed_on_output(path):
            target = _target(path)
            if target in taken:
                raise InputError("two outputs have this name. Name another file.", str(path))
            taken.add(target)
            if not target.exists():
                continue
            if not target.is_file():
                raise InputError("this is not a file. Name a file to write.", str(path))
            there = target.stat()
        if any(os.path.samestat(there, file) for file in files_of([sources, ledger.inputs])):
            raise InputError("this is an input, which is never overwritten. Name another file.", str(path))


def refuse_oversize(path: str | PathLike[str] | None, rows: int, columns: int) -> None:
    """Before the work, a table that the format of `path` cannot hold."""
    if path is not None and kind_of(path) == "xlsx":
        refuse_size(rows, columns, Path(path))


def _target(path: str | PathLike[str]) -> Path:
    """Where the bytes go: past links, and past `new/..` even if there is no such folder yet."""
    return Path(os.path.realpath(path))


@contextmanager
def _blamed_on_output(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"it cannot be written ({error.strerror or error}). Name another place."
        raise InputError(message, str(path)) from None


@contextmanager
def atomic(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the name `path` only if the block ends well."""
    protect((), path)
    target, ledger = _target(path), _ledger.get(Ledger())
    ledger.written.add(target)
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    with _blamed_on_output(path), ExitStack() as undo:
        new_folders = list(takewhile(lambda folder: not folder.exists(), target.parents))
        undo.callback(_remove, draft, new_folders)
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            if replaces := target.exists():
                _copy_permissions(target, draft)
            yield stream
        draft.replace(target)
        undo.pop_all()
    if replaces:
        ledger.replaced.append(Path(path))


def _remove(draft: Path, folders: Sequence[Path]) -> None:
    for remove in (draft.unlink, *(folder.rmdir for folder in folders)):
        with suppress(OSError):  # it was never made, or holds another's file by now
            remove()


def _copy_permissions(old: Path, new: Path) -> None:
    if os.name == "posix":
        owners = old.stat()
        with suppress(OSError):  # only a member may give a file to a group, and only root to another user
            os.chown(new, -1, owners.st_gid)
            os.chown(new, owners.st_uid, -1)
    shutil.copymode(old, new)


def start_again(stream: IO[bytes]) -> None:
    stream.seek(0)
    stream.truncate()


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
    """The `frames` are one table, a block of rows each."""
    kind, path = kind_of(path), Path(path)
    tables: Iterator[pa.Table] = (
        own if isinstance(own, pa.Table) else pa.Table.from_pandas(own, preserve_index=False)
        for own in frames
    )
    first = next(tables)
    tables = chain([first], tables)
    if kind == "parquet":
        write_parquet(stream, tables)
    elif kind == "xlsx":
        with open_sheet(stream, path) as sheet:
            sheet.add([first.column_names])
            for table in tables:
                sheet.add(zip(*(values_of(c.combine_chunks()) for c in table.columns), strict=True))
    else:
        dialect = dialect_for(path, Dialect())
        with open_text(stream, path, dialect.encoding) as write:
            write(line_of(first.column_names, dialect))
            for text in ordered_map(partial(_as_text, dialect), tables, here=True):
                write(text)
    stream.flush()  # a full disk must show before any file of the same job takes its name


def _as_text(dialect: Dialect, table: pa.Table) -> str:
    return lines_of([column.combine_chunks() for column in table.columns], dialect)
