"""A time that is spread over columns of numbers: year, month, day, hour and so on."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from itertools import product

import numpy as np

from robpca.numerics.arrays import Floats

# Each part's names, and its least and greatest value. The first "MM" is the month, and the next the minute.
PARTS = {
    "date": ("yyyymmdd", 1800_01_01, 2099_12_31),
    "year": ("y|yy|yyyy|yr|year|jahr|jaar|a[nñ]o|anno|ann[eé]e|年", 0, 2200),
    "month": ("m|mm|mo|mn|mon|month|monat|maand|m[eê]s|mese|mois|月", 1, 12),
    "day": ("d|dd|dy|da|day|tag|dag|d[ií]a|giorno|jour|日", 1, 31),
    "day of year": ("doy|yday|jday|day|day ?of ?year|julian ?day", 1, 366),
    "hour": ("h|hh|hr|he|hour( ending)?|stunde|uur|h?ora|heure|time|时", 0, 24),
    "hhmm": ("hhmm|hrmn|hour ?minute|hr ?min|hour|time|zeit", 0, 2400),
    "hhmmss": ("hhmmss|hms|time|zeit", 0, 24_00_00),
    "day fraction": ("time|zeit", 0, 1),
    "minute": ("m|mm|mi|mn|min|minute|minuto|分", 0, 60),
    "second": ("s|ss|sec|second|sekunde|秒", 0, 60),
}
DAYS, TIMES_OF_DAY = {"date", "day", "day of year"}, {"hour", "hhmm", "hhmmss", "day fraction"}
NEEDS: dict[str, Collection[str]] = {  # one of these
    "month": ("year",),
    "day": ("month",),
    "day of year": ("year",),
    **dict.fromkeys(TIMES_OF_DAY, DAYS),
    "minute": ("hour",),
    "second": ("minute", "hhmm"),
}
IN_ORDER = 0.9  # share of the steps; a clock may be set back
RIVALS = {"day of year": {"day"}} | dict.fromkeys(TIMES_OF_DAY, TIMES_OF_DAY)  # not sought once one is found
UNNAMED = (  # the orders in which loggers write them
    ("year", "month", "day", "hour", "minute", "second"),
    ("year", "day of year", "hhmm"),
    ("year", "day of year", "month", "day", "hour", "minute"),
    ("date", "hhmm"),
)
FRACTIONS = {  # each part's names, and what its values stay below
    "second": ("sec", 1),
    "millisecond": ("ms|msec|millis|millitm|milliseconds?", 1e3),
    "microsecond": ("[uµμ]s|usec|micros|microseconds?", 1e6),
    "nanosecond": ("ns|nsecs?|nanos|nanosec(onds?)?", 1e9),
}
NEAR = 3  # columns: a tag and its value may stand between the time and its fraction
FIRST_YEAR, LEAST_ROWS = 1800, 10  # with no names, smaller numbers or fewer rows would fit by chance
_ASIDE = re.compile(r"^#\s*|\s*[(\[].*[)\]]$")  # as in "#YY" and "Hour (UTC)"
_ANY_PART = re.compile("|".join(names for names, _, _ in PARTS.values()))


def named_parts(
    names: Mapping[int, str], read: Callable[[int], Floats], date: int | None = None
) -> dict[str, int]:
    """The column of each part, from the largest down. `date` is a column that holds the first three."""
    plain = ((i, _ASIDE.sub("", name).replace("_", " ").lower()) for i, name in names.items())
    free = {i: name for i, name in plain if _ANY_PART.fullmatch(name) and i != date}
    alike, found = {*free, date}, {} if date is None else {"date": date}

    def belongs(part: str, column: int) -> bool:
        """A short name, such as H or S, is a part of the time only among the others, or over all 24 hours."""
        if not (re.fullmatch(PARTS[part][0], free[column]) and _fits(part, values := read(column))):
            return False
        among = any(alike.issuperset(range(min(column, i), max(column, i))) for i in found.values())
        return among or len(free[column]) > 3 or not found or (part == "hour" and np.ptp(values) == 23)

    for part in PARTS:
        wanted = not found.keys().isdisjoint(NEEDS.get(part, ())) if found else part in ("year", "hour")
        wanted &= found.keys().isdisjoint(RIVALS.get(part, ()))
        column = next((i for i in free if wanted and belongs(part, i)), None)
        if column is not None:
            found[part] = column
            del free[column]
    if "day of year" in found:
        found.pop("month", None)
    # A year and a month may be when a car was built, and H, M and S anything, unless they run in order.
    return found if DAYS & set(found) or (len(found) > 1 and _in_order(found, read)) else {}


def _in_order(parts: Mapping[str, int], read: Callable[[int], Floats]) -> bool:
    columns = {part: read(column) for part, column in parts.items()}
    if len(set(map(len, columns.values()))) > 1:
        return False
    stamps: Floats = np.zeros(1)
    for part, values in columns.items():
        stamps = _finer(stamps, part, values)
    steps = np.diff(stamps)
    return bool(max((steps >= 0).mean(), (steps <= 0).mean()) > IN_ORDER)


def _finer(stamps: Floats, part: str, values: Floats) -> Floats:
    """Numbers that sort as the times do."""
    return (PARTS[part][2] + 1) * stamps + values


def unnamed_parts(width: int, read: Callable[[int], Floats]) -> dict[str, int]:
    """With no header: a year or a date in one of the first two columns, and the parts that follow it."""
    runs = (_run_of(parts, range(start, width), read) for start in (0, 1) for parts in UNNAMED)
    return next(filter(None, runs), {})


def _run_of(parts: tuple[str, ...], columns: range, read: Callable[[int], Floats]) -> dict[str, int]:
    """As many as tell apart rows that those before them do not, if the stamps then rise."""
    found: dict[str, int] = {}
    stamps: Floats = np.zeros(1)
    for part, column in zip(parts, columns, strict=False):
        values = read(column)
        if not _fits(part, values) or (len(values) != len(stamps) if found else values.min() < FIRST_YEAR):
            break
        on_the_hour = part == "minute" and set(values.tolist()) in ({0}, {60})
        if found and not on_the_hour and np.diff(stamps).all():
            break
        found[part], stamps = column, _finer(stamps, part, values)
    rising = len(stamps) >= LEAST_ROWS and (np.diff(stamps) > 0).mean() > IN_ORDER
    return found if rising and (len(found) >= 3 or "date" in found) else {}


def fraction_of_second(time: int, names: Mapping[int, str], read: Callable[[int], Floats]) -> dict[str, int]:
    """Recorders put it in a column of its own."""
    for column, (part, (pattern, below)) in product(range(time + 1, time + 1 + NEAR), FRACTIONS.items()):
        if not (re.fullmatch(pattern, names.get(column, "").lower()) and len(values := read(column))):
            continue
        fits = values.min() >= 0 and values.max() < below and (below == 1 or not (values % 1).any())
        # Beside a time, ms says enough. US and NS may be anything, unless their numbers fill the second.
        if fits and (column == time + 1 if below <= 1e3 else values.max() > below / 2):
            return {part: column}
    return {}


def _fits(part: str, values: Floats) -> bool:
    _, least, greatest = PARTS[part]
    whole = part in ("second", "day fraction") or (values == values.round()).all()
    digits = {"hhmm": values % 100 < 60, "date": (values % 100 <= 31) & (values // 100 % 100 <= 12)}
    digits["hhmmss"] = digits["hhmm"] & (values // 100 % 100 < 60)
    return bool(
        len(values) > 1
        and whole
        and np.all(digits.get(part, True))
        and least <= values.min()
        and values.max() <= greatest
    )
