"""What commands print beside their views: JSON, complaints, progress, and the files that were replaced."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from robpca.wording import listing, printable

QUIET_SECONDS = 1.0  # work shorter than this shows no progress

_on_output: list[Callable[[], None]] = []
replaced: list[Path] = []  # outputs that were there before, until that is said


def print_json(document: Any) -> None:
    before_output()
    click.echo(json.dumps(document, allow_nan=False))


def complain(message: object) -> None:
    before_output()
    click.echo(f"robpca: {printable(str(message))}", err=True)


def take_replaced() -> str:
    """The files that were replaced since the last call."""
    names = [str(path) for path in replaced]
    replaced.clear()
    return listing(names, 6)


def before_output() -> None:
    """Take the progress line off the screen."""
    while _on_output:
        _on_output.pop()()


@contextmanager
def progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    from robpca.execution.runtime import listening

    status = Console(stderr=True).status("Starting")
    timer = threading.Timer(QUIET_SECONDS, status.start)

    def show(stage: str, done: int, total: int | None) -> None:
        status.update(stage + (f" {done / total:.0%}" if total else f" {done:,} rows" if done else ""))

    def stop() -> None:
        timer.cancel()
        timer.join()
        status.stop()

    timer.start()
    _on_output.append(stop)
    try:
        with listening(show):
            yield
    finally:
        before_output()
