"""Temporary files. When their folder is full, the fault is not the input's or the output's."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from robpca.errors import InputError

COPY_BYTES = 1 << 20  # at a time, since a pipe may hold more than memory does


@contextmanager
def blamed_on_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"the temporary folder cannot be written ({error.strerror or error}). "
            "Make room there, or set TMPDIR to another.",
            tempfile.tempdir or "TMPDIR",
        ) from None


def append(file: IO[bytes], data: bytes | memoryview) -> None:
    with blamed_on_scratch():
        try:
            file.write(data)
            file.flush()
        except OSError:
            with suppress(OSError):  # or what is still in its buffer fails again when it is collected
                file.close()
            raise


def copy_into(file: IO[bytes], source: IO[bytes] | IO[str]) -> None:
    while data := source.read(COPY_BYTES):
        append(file, data.encode() if isinstance(data, str) else data)
