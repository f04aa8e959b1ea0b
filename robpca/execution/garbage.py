"""Keeping Python's collector of cycles out of the way."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

YOUNG_OBJECTS = 200_000  # made between two collections, where Python's default is a few hundred


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A wide table makes objects for every column, and each full collection walks every loaded library."""
    usual = gc.get_threshold()
    if raised := 0 < usual[0] < YOUNG_OBJECTS:  # 0 is off, and another thread may have raised it already
        gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*usual)
