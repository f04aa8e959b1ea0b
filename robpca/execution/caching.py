"""Attributes that are computed once, on objects that threads work on side by side."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

R = TypeVar("R")


class cached_property(functools.cached_property[R]):
    """Before Python 3.12, `functools`' holds one lock for all instances, so that threads take turns."""

    def __init__(self, function: Callable[[Any], R]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
