"""What surrounds every command: shared options, progress, clusters, and errors as short messages."""

from __future__ import annotations

import atexit
import gc
import json
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.exceptions import Exit

from robpca.errors import InputError
from robpca.wording import listing, printable

from .options import CLUSTER, take

CANNOT, CLOSED_PIPE = 2, 141  # exit statuses; the second is a shell's for SIGPIPE
QUIET_SECONDS = 1.0  # work shorter than this shows no progress
INSIST_SECONDS = 0.2
STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# The parameters of any command that name files.
INPUTS, OUTPUTS = (
    ("files", "tags", "model", "add_to", "config"),
    ("output", "log", "flags", "cells", "report", "junit"),
)

_on_output: list[Callable[[], None]] = []
_replaced: list[Path] = []  # outputs that were there before, until that is said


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
                _stoppable(),
                _tidy_endings(),
                _rare_collections(),
                _progress(),
                _cluster(**cluster),
                _careful_outputs(given),
            ):
                function(**given)

        run.params += shared
        return run

    return decorate


@contextmanager
def _careful_outputs(given: dict[str, Any]) -> Iterator[None]:
    """No output may replace an input, and one that replaces any other file is named."""
    from robpca.io.write import Ledger, keeping, protect

    with keeping(Ledger([given.get(name) for name in INPUTS], replaced=_replaced)):
        protect((), *(given.get(name) for name in OUTPUTS))
        try:
            yield
        finally:
            if replaced := take_replaced():  # no footer has said so
                complain(f"replaced {replaced}.")


def take_replaced() -> str:
    """The files that were replaced since the last call."""
    names = [str(path) for path in _replaced]
    _replaced.clear()
    return listing(names, 6)


def before_output() -> None:
    """Take the progress line off the screen."""
    while _on_output:
        _on_output.pop()()


def print_json(document: Any) -> None:
    before_output()
    click.echo(json.dumps(document, allow_nan=False))


def complain(message: object) -> None:
    before_output()
    click.echo(f"robpca: {printable(str(message))}", err=True)


@contextmanager
def _stoppable() -> Iterator[None]:
    """Ctrl-C, a kill and a hang-up all unwind the command, which removes unfinished output."""

    def stop(number: int, _: object) -> None:
        # Some imports swallow any exception, so the signal comes again until the command has ended.
        timer = threading.Timer(INSIST_SECONDS, signal.raise_signal, [number])
        ending.callback(timer.cancel)
        timer.start()
        if not isinstance(sys.exception(), SystemExit | GeneratorExit):  # or it is tidying up already
            sys.exit(128 + number)

    with ExitStack() as ending:
        if threading.current_thread() is threading.main_thread():
            for number in STOPS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as in a script's background job
                    ending.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except SystemExit as stopped:
            if stopped.code != 128 + signal.SIGINT:  # whoever pressed Ctrl-C knows
                with suppress(OSError):  # a hang-up may have taken the terminal
                    complain("stopped by a kill or a hang-up. No unfinished file is left.")
            raise


@contextmanager
def _tidy_endings() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        try:
            try:
                yield
            finally:
                sys.stdout.flush()
            return
        except Exit:
            raise
        except BrokenPipeError:  # the reader has gone; status 1 would read as a failed gate
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
            raise Exit(CLOSED_PIPE) from None
        except InputError as error:
            complain(error)
        except MemoryError:
            complain("there is not enough memory. Use fewer columns (--columns), or the robust method.")
        except Exception as error:  # status 1 would read as a failed gate
            if os.environ.get("ROBPCA_DEBUG"):
                raise
            complain(
                f"failed unexpectedly ({error!r}). Set ROBPCA_DEBUG=1 to see where, and please report it."
            )
        raise Exit(CANNOT)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Imports make objects that live to the end. Searching them for garbage takes a fifth of a short run."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _progress() -> Iterator[None]:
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


@contextmanager
def _cluster(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    with ExitStack() as stack:
        if workers is not None or scheduler is not None:
            from robpca.execution.cluster import on_cluster

            stack.enter_context(on_cluster(workers, scheduler))
        yield
