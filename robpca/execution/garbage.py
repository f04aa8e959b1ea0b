"""Keeping Python's collector of cycles, and the allocator, out of the way."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

REUSED_BYTES = 33_000_000  # just under the largest block that glibc will keep
YOUNG_OBJECTS = 200_000  # made between two collections, where Python's default is a few hundred


def reuse_memory() -> None:
    """Once glibc has freed a block this large it keeps smaller ones, instead of handing each back to the
    kernel. Otherwise page faults on temporary arrays take two fifths of a scan.
    """
    np.empty(REUSED_BYTES, np.uint8)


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
