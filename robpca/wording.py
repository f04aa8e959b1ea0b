"""Numbers and lists as they read in a sentence."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence, Sized

from robpca.durations import DAY, HOUR, MINUTE

LONGEST_QUOTE = 30  # characters, since a cell can be of any length
# Control codes, overrides of the writing direction, and what XML forbids.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def count(number: float, noun: str, plural: str | None = None) -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def agreeing(items: Sized, singular: str, plural: str) -> str:
    """The form of a verb whose subject is a listing of `items`."""
    return singular if len(items) == 1 else plural


def listing(items: Sequence[str], most: int = 4, rest: str = "more") -> str:
    if len(items) > most:
        return f"{', '.join(items[: most - 1])} and {len(items) - most + 1:,} {rest}"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(share: float) -> str:
    """Two significant digits, and a third where two would round to 100%."""
    if 0 < share < 0.0001:
        return "under 0.01%"
    if 0.095 <= share <= 0.995 or share >= 1:
        return f"{share:,.0%}"
    return f"{100 * share:.3g}%" if share > 0.5 else f"{100 * share:.2g}%"


def amount(value: float, unit: str = "", *, signed: bool = False, step: float | None = None) -> str:
    """Three significant digits, or as many as it takes to tell apart values that are `step` apart."""
    size = abs(value)
    digits = 3
    if step and 0 < size < math.inf:
        digits = min(max(3, 2 + math.floor(math.log10(size)) - math.floor(math.log10(abs(step)))), 15)
    sign = "+" if signed else ""
    text = f"{value:{sign},.0f}" if 10 ** (digits - 1) <= size < 1e12 else f"{value:{sign},.{digits}g}"
    return f"{text} {unit}".rstrip()


def quoted(text: str) -> str:
    """The start of a cell's text."""
    return repr(text[:LONGEST_QUOTE])


def component_names(number: int) -> list[str]:
    return [f"PC{i}" for i in range(1, number + 1)]


def with_unit(name: str, unit: str) -> str:
    return name if unit in name else f"{name} ({unit})"


def time_unit(seconds: float) -> tuple[int, str]:
    """The unit that suits so long a time: its seconds, and its name."""
    for size, unit in ((DAY, "days"), (HOUR, "h"), (MINUTE, "min")):
        if abs(seconds) >= 2 * size or (abs(seconds) == size and unit != "days"):
            return size, unit
    return 1, "s"


def duration(seconds: float) -> str:
    size, unit = time_unit(seconds)
    return amount(seconds / size, unit)


def printable(text: str) -> str:
    """A user's text with control characters spelt out, so that it cannot steer a terminal or break XML."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
