"""Keeping Python's collector of cycles, and the allocator, out of the way."""

from __future__ import annotations

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

REUSED_BYTES = 33_000_000  # just under the largest block that glibc will keep
# For glibc's mallopt: the free bytes that it keeps, a heap's spare (a whole one), and the largest block.
KEEPING = {-1: 1 << 30, -2: 1 << 26, -3: REUSED_BYTES}
YOUNG_OBJECTS = 200_000  # made between two collections, where Python's default is a few hundred


def reuse_memory() -> None:
    """Once glibc has freed a block this large it keeps smaller ones, instead of handing each back to the
    kernel. Otherwise page faults on temporary arrays take two fifths of a scan.
    """
    np.empty(REUSED_BYTES, np.uint8)


def keep_heaps() -> None:
    """A thread's further heaps go back to the kernel after every chunk, which costs a tenth of a long scan.

    This lasts for the process, so it is for commands and not for the library.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            for parameter, value in KEEPING.items():
                ctypes.CDLL(None).mallopt(parameter, value)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Imports and wide tables make many objects that live on, and each full collection walks them all."""
    usual = gc.get_threshold()
    if raised := 0 < usual[0] < YOUNG_OBJECTS:  # 0 is off, and another thread may have raised it already
        gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*usual)
