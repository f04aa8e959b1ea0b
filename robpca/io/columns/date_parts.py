"""A time that is spread over columns of numbers: year, month, day, hour and so on."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

import numpy as np

from robpca.numerics.arrays import Floats

# Each part's names, and its least and greatest value. The first "MM" is the month, and the next the minute.
PARTS = {
    "year": ("y|yy|yyyy|yr|year|jahr|jaar|a[nñ]o|anno|ann[eé]e|年", 0, 2200),
    "month": ("m|mm|mo|mn|mon|month|monat|maand|m[eê]s|mese|mois|月", 1, 12),
    "day": ("d|dd|dy|da|day|tag|dag|d[ií]a|giorno|jour|日", 1, 31),
    "day of year": ("doy|yday|jday|day|day ?of ?year|julian ?day", 1, 366),
    "hour": ("h|hh|hr|he|hour( ending)?|stunde|uur|h?ora|heure|time|时", 0, 24),
    "hhmm": ("hhmm|hrmn|hour ?minute|hr ?min|hour|time|zeit", 0, 2400),
    "minute": ("m|mm|mi|mn|min|minute|minuto|分", 0, 60),
    "second": ("s|ss|sec|second|sekunde|秒", 0, 60),
}
NEEDS = {  # one of these
    "month": ("year",),
    "day": ("month",),
    "day of year": ("year",),
    "hour": ("day", "day of year", "date"),
    "hhmm": ("day", "day of year", "date"),
    "minute": ("hour",),
    "second": ("minute", "hhmm"),
}
RIVALS = {"day of year": "day", "hhmm": "hour"}
UNNAMED = ("year", "month", "day", "hour", "minute", "second")
_ASIDE = re.compile(r"^#\s*|\s*[(\[].*[)\]]$")  # as in "#YY" and "Hour (UTC)"
_ANY_PART = re.compile("|".join(names for names, _, _ in PARTS.values()))


def named_parts(
    names: Mapping[int, str], read: Callable[[int], Floats], date: int | None = None
) -> dict[str, int]:
    """The column of each part, from the largest down. `date` is a column that holds the first three."""
    plain = ((i, _ASIDE.sub("", name).replace("_", " ").lower()) for i, name in names.items())
    free = {i: name for i, name in plain if _ANY_PART.fullmatch(name) and i != date}
    found = {} if date is None else {"date": date}
    for part, (pattern, _, _) in PARTS.items():
        wanted = any(map(found.__contains__, NEEDS[part])) if part in NEEDS else date is None
        if not wanted or RIVALS.get(part) in found:
            continue
        # A short name, such as H or S, is a part of the time only beside the others.
        near = (
            i
            for i, name in free.items()
            if len(name) > 3 or not found or min(abs(i - j) for j in found.values()) == 1
        )
        column = next((i for i in near if re.fullmatch(pattern, free[i]) and _fits(part, read(i))), None)
        if column is not None:
            found[part] = column
            del free[column]
    if "day of year" in found:
        found.pop("month", None)
    return found


def unnamed_parts(width: int, read: Callable[[int], Floats]) -> dict[str, int]:
    """With no header: the first columns, as long as each tells apart rows that those before it do not."""
    found: dict[str, int] = {}
    stamps = np.zeros(1)
    for column, part in enumerate(UNNAMED[:width]):
        values = read(column)
        if (
            not _fits(part, values)
            or (part == "year" and values.min() < 1800)
            or (column and len(values) != len(stamps))
        ):
            break
        finer = 100 * stamps + values
        on_the_hour = part == "minute" and set(values.tolist()) in ({0}, {60})
        if column > 2 and not on_the_hour and (np.diff(stamps) != 0).all():
            break
        found[part], stamps = column, finer
    return found if len(found) >= 3 and (np.diff(stamps) > 0).mean() > 0.9 else {}


def _fits(part: str, values: Floats) -> bool:
    _, least, greatest = PARTS[part]
    whole = part == "second" or (values == values.round()).all()
    sexagesimal = part != "hhmm" or (values % 100 < 60).all()
    return bool(
        len(values) > 1 and whole and sexagesimal and least <= values.min() and values.max() <= greatest
    )
