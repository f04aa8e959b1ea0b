"""From what a caller names to open grids. A file's first bytes say what it is, not its extension."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import re
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from robpca.errors import InputError
from robpca.io.formats.delimited import open_delimited
from robpca.io.formats.folders import partition_of, tables_in
from robpca.io.formats.grid import Grid
from robpca.io.formats.typed import open_feather, open_frame, open_npy, open_parquet
from robpca.io.formats.workbooks import open_workbook
from robpca.io.options import ReadOptions
from robpca.io.scratch import blamed_on_scratch, copy_into

STDIN = "-"
LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|Thumbs\.db$|desktop\.ini$)")  # what file managers add to a zip
# A text may start with the letters of a signature, as under the name PAR1, but not with the bytes after them.
_FORMATS = {
    rb"PAR1[\x00-\x08\x0e-\x1f]": open_parquet,
    b"ARROW1\0": open_feather,
    b"\x93NUMPY": open_npy,
    b"\xd0\xcf\x11\xe0": open_workbook,
}
_CODECS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\\(\xb5\x2f\xfd": lambda stream: spooled(pa.CompressedInputStream(stream, "zstd")),
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def _is_list_of_paths(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and all(map(is_path, source))


def parts_of(source: Any) -> list[Any]:
    """The pieces of one table: the files of a folder or a list, or just the source."""
    parts = (tables_in(Path(own))[0] if _is_folder(own) else [own] for own in named_in(source))
    return list(chain.from_iterable(parts))


def left_out_of(source: Any) -> list[Path]:
    """The files of its folders that look like tables, but are no parts."""
    return [file for own in filter(_is_folder, named_in(source)) for file in tables_in(Path(own))[1]]


def partitions_of(source: Any) -> list[dict[str, str | None]]:
    """For each of the parts, the columns that the names of its folders give."""
    return [
        partition_of(part, Path(own)) if _is_folder(own) else {}
        for own in named_in(source)
        for part in parts_of(own)
    ]


def named_in(source: Any) -> list[Any]:
    return list(source) if _is_list_of_paths(source) else [source]


def _is_folder(source: Any) -> bool:
    return is_path(source) and Path(source).is_dir()


def files_of(source: Any) -> Iterator[os.stat_result]:
    """The files on disk behind a source or a list of sources, also behind a stream or standard input."""
    if isinstance(source, list | tuple):
        for part in source:
            yield from files_of(part)
    elif is_path(source) and str(source) == STDIN:
        yield from files_of(sys.stdin)
    elif is_path(source):
        with suppress(OSError, InputError):  # the reader will say what is wrong with it
            yield from [Path(part).stat() for part in parts_of(source)]
    elif hasattr(source, "fileno"):
        with suppress(OSError, ValueError):  # in memory, or closed
            yield os.fstat(source.fileno())


def name_of(source: Any) -> str:
    if _is_list_of_paths(source):
        return name_of(source[0]) + (f" and {len(source) - 1} more" if len(source) > 1 else "")
    if is_path(source):
        return "standard input" if str(source) == STDIN else str(source)
    return "the table"


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Turn what can go wrong in a file into an `InputError` that starts with its name."""
    try:
        yield
    except InputError as error:
        raise error if error.place else InputError(str(error), name) from None
    except UnicodeError as error:
        raise InputError(f"some text is in another encoding ({error}). Give --encoding.", name) from None
    except FileNotFoundError:
        raise InputError("there is no such file. Check the path.", name) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"it cannot be read ({error}). Check that it is whole.", name) from None


@contextmanager
def open_grid(source: Any, options: ReadOptions, name: str = "") -> Iterator[Grid]:
    with blamed_on(name or name_of(source)), ExitStack() as stack:
        if is_path(source) or hasattr(source, "read"):
            yield _open_stream(_binary(source, stack), options, stack)
        else:
            yield open_frame(source, options)


@dataclass(frozen=True)
class _StandIn(PathLike[str]):
    """A temporary file that messages call by the name of its source."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


@contextmanager
def rereadable(source: Any) -> Iterator[Any]:
    """The source itself, or a temporary copy of one that can be read only once."""
    if isinstance(source, list) and len(source) == 1 and is_path(source[0]):
        source = source[0]
    piped = is_path(source) and (str(source) == STDIN or _is_device(Path(source)))
    if not (piped or hasattr(source, "read")):
        yield source
        return
    with ExitStack() as stack:
        with blamed_on_scratch():
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            copy = Path(folder, "copy")
            target = stack.enter_context(copy.open("wb"))
        copy_into(target, _binary(source, stack))
        yield _StandIn(copy, name_of(source))


def _binary(source: Any, stack: ExitStack) -> IO[bytes]:
    """The bytes of a path or a stream, with random access."""
    if is_path(source):
        source = sys.stdin.buffer if str(source) == STDIN else stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
        if _is_regular(source) and source.tell() == 0:
            return source
    return stack.enter_context(spooled(source))


def _is_device(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


def _is_regular(stream: IO[bytes]) -> bool:
    """A pipe on Windows claims to be seekable, and loses what was read."""
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:
        return False


def spooled(stream: IO[Any]) -> IO[bytes]:
    """A copy that can be read twice."""
    with blamed_on_scratch():
        copy = tempfile.TemporaryFile()  # noqa: SIM115
    copy_into(copy, stream)
    copy.seek(0)
    return copy


def _open_stream(stream: IO[bytes], options: ReadOptions, stack: ExitStack) -> Grid:
    start = stream.read(16)
    stream.seek(0)
    for magic, unpack in _CODECS.items():
        if re.match(magic, start):
            return _open_stream(stack.enter_context(unpack(stream)), options, stack)
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stream)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            stream.seek(0)
            return open_workbook(stream, options)
        return _open_stream(stack.enter_context(_only_member(archive)), options, stack)
    opener = next((opener for magic, opener in _FORMATS.items() if re.match(magic, start)), open_delimited)
    return opener(stream, options)


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [own for own in archive.infolist() if not (own.is_dir() or LITTER.search(own.filename))]
    if len(members) != 1:
        raise InputError(f"the archive holds {len(members)} files. Unpack it, and name one or the folder.")
    try:
        return archive.open(members[0])
    except NotImplementedError as error:
        raise InputError(f"the archive cannot be read ({error}). Unpack it.") from None
    except RuntimeError:
        raise InputError("the archive is encrypted. Unpack it with its password.") from None
