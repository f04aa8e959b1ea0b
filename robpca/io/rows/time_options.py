"""Moments and lengths of time, as a user writes them."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

from robpca.durations import DAY, HOUR, MINUTE, WEEK
from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names

CLOCK_EXAMPLE = (
    "a time such as 14:30. If its one date fits both orders, give --day-first or --month-first too"
)
_UNITS = {"ms": 1e-3, "s|secs?|seconds?": 1, "mins?|minutes?": MINUTE, "h|hrs?|hours?": HOUR, "d|days?": DAY}
_UNITS |= {"w|weeks?": WEEK}


def length_of(given: str | float | timedelta, clock: Clock, option: str) -> float:
    """In seconds, or in the unit of a time column of plain numbers. Text must have a unit where time does."""
    length = given.total_seconds() if isinstance(given, timedelta) else given
    if isinstance(length, str):
        found = re.fullmatch(r"(\d*\.?\d+)? ?([a-z]*)", length.strip().lower())
        units = {"": 1.0} if clock.kind == "number" else _UNITS
        sizes = [size for unit, size in units.items() if found and found[0] and re.fullmatch(unit, found[2])]
        length = float(found[1] or 1) * sizes[0] if found and sizes else 0.0
    if not 0 < length < float("inf"):
        wanted = (
            f"a number, in the unit of {clock.name!r}" if clock.kind == "number" else "30s, 10min, 1h or 1d"
        )
        raise InputError(f"{option} is {given!r}. Give a length such as {wanted}.")
    return float(length)


def is_the_time(name: str, clock: Clock | None) -> bool:
    return clock is not None and name in Names([clock.name])


def is_zoned(stamp: str) -> bool:
    """Whether it names its offset from UTC, or counts from 1970 there."""
    return bool(re.search(r":.*\d ?(Z|UTC|[-+]\d\d:?(\d\d)?)$|^1\d{9}(\d{3})*(\.\d*)?$", stamp))


def moment_of(
    given: str | float | date, clock: Clock, option: str, is_zoned: Callable[[], bool] = bool
) -> tuple[float, float]:
    """Its first and its last instant on this clock. A date alone is its whole day, and 2026-03 a month."""
    text = str(given).strip()
    with suppress(ValueError):
        if clock.kind == "number":
            if np.isfinite(number := float(text)):
                return number, number
        elif clock.kind == "clock":
            moment = time.fromisoformat(text.zfill(5))
            seconds = datetime.combine(date(1970, 1, 1), moment, UTC).timestamp()
            if seconds < np.nanmin(clock.seconds) and seconds + DAY <= np.nanmax(clock.seconds):
                seconds += DAY  # the rows pass midnight
            return seconds, seconds
        elif re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            first, after = (np.datetime64(text) + np.arange(2)).astype("datetime64[s]").astype(float)
            return first, float(np.nextafter(after, first))
        elif ":" in text:
            stamp = datetime.fromisoformat(text)
            if stamp.tzinfo is None or is_zoned():
                offset = clock.offset if stamp.tzinfo else 0.0
                seconds = stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp() + offset
                return seconds, seconds
    examples = {"number": f"a number, as in the column {clock.name!r}", "clock": CLOCK_EXAMPLE}
    example = "a time such as 2026-03-01 or '2026-03-01 14:30', with an offset only if the stamps have one"
    raise InputError(f"{option} is {text!r}. Give {examples.get(clock.kind, example)}.")
