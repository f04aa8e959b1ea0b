"""The decorator that makes a command, with what surrounds every one."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from typing import Any

import click

from . import streams
from .exits import errors_as_messages, stoppable
from .options import CLUSTER, take

# The parameters of any command that name files.
INPUTS = ("files", "tags", "model", "add_to", "config")
OUTPUTS = ("output", "log", "flags", "cells", "report", "junit")


def command(*groups: tuple[click.Option, ...]) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command, named as its module. Of the `groups`, those given arrive in its `**options`."""
    shared = [option for group in groups for option in group]

    def decorate(function: Callable[..., None]) -> click.Command:
        @click.command(function.__module__.rpartition(".")[2])
        @wraps(function)
        def run(**parsed: Any) -> None:
            unset = {option.name for option in shared if parsed[option.name] in (None, ())}
            given = {name: value for name, value in parsed.items() if name not in unset}
            given |= {name: list(value) for name, value in given.items() if isinstance(value, tuple)}
            cluster = take(CLUSTER, given)
            with (
                stoppable(),
                errors_as_messages(),
                _thrifty_memory(),
                streams.progress(),
                _cluster(**cluster),
                _careful_outputs(given),
            ):
                function(**given)

        run.params += shared
        return run

    return decorate


def _thrifty_memory() -> AbstractContextManager[None]:
    """A command owns its process, so it keeps what it has freed, and seldom searches for garbage.

    Imports make objects that live to the end, and searching those takes a fifth of a short run.
    """
    from robpca.execution.garbage import keep_heaps, seldom_collecting

    atexit.register(gc.freeze)
    keep_heaps()
    return seldom_collecting()


def _cluster(workers: int | None = None, scheduler: str | None = None) -> AbstractContextManager[object]:
    if workers is None and scheduler is None:
        return nullcontext()
    from robpca.execution.cluster import on_cluster

    return on_cluster(workers, scheduler)


@contextmanager
def _careful_outputs(given: dict[str, Any]) -> Iterator[None]:
    """No output may replace an input, and one that replaces any other file is named."""
    from robpca.io.write import Ledger, keeping, protect

    with keeping(Ledger([given.get(name) for name in INPUTS], replaced=streams.replaced)):
        protect((), *(given.get(name) for name in OUTPUTS))
        try:
            yield
        finally:
            if replaced := streams.take_replaced():  # no footer has said so
                streams.complain(f"replaced {replaced}.")
