"""How a command ends: signals, errors as short messages, and the exit status."""

from __future__ import annotations

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from click.exceptions import Exit

from robpca.errors import InputError

from .streams import complain

CANNOT = 2  # the status of a command that could not do its job
SIGNALLED = 128  # and the signal's number, as a shell gives it
CLOSED_PIPE = 141  # a shell's status for SIGPIPE, which Windows lacks
INSIST_SECONDS = 0.2  # between repeats of a signal: too short for a user to notice
STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def stoppable() -> Iterator[None]:
    """Ctrl-C, a kill and a hang-up all unwind the command, which removes unfinished output."""

    def stop(number: int, _: object) -> None:
        # Some imports swallow any exception, so the signal comes again until the command has ended.
        timer = threading.Timer(INSIST_SECONDS, signal.raise_signal, [number])
        ending.callback(timer.cancel)
        timer.start()
        if not isinstance(sys.exception(), SystemExit | GeneratorExit):  # or it is tidying up already
            sys.exit(SIGNALLED + number)

    with ExitStack() as ending:
        if threading.current_thread() is threading.main_thread():
            for number in STOPS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as in a script's background job
                    ending.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except SystemExit as stopped:
            if stopped.code != SIGNALLED + signal.SIGINT:  # whoever pressed Ctrl-C knows
                with suppress(OSError):  # a hang-up may have taken the terminal
                    complain("stopped by a kill or a hang-up. No unfinished file is left.")
            raise


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """A warning or an error becomes one line on standard error, and any error the status `CANNOT`."""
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
