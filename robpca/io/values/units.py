"""Units of measurement, in a row of their own or in a column's name."""

from __future__ import annotations

import re
from collections.abc import Sequence

UNIT = (
    r"^([(\[].*[)\]]|((vol|wt) )?[^ (\[]*[°%µ²³].*|\w{1,2} \S*[²³]|\w{1,7}/[\w^*/]{1,7}|deg ?\w*|units?"
    r"|[kmμu]?(m|g|s|v|a|w|pa|l|hz|bar|j|n|wh)|c|k|f|h|t|-|min|sec|barg|psig?|rpm|pp[mb]|ph|volts?|mpa|hpa"
    r"|ts|rn|yr|mo|dy|hr|mn|ft|nmi|lbs?|kn|kva|k?var|ohms?|[kmgt]i?b|bytes)$"
)
RULE = r"^(-|:?[-=_]{2,}:?)$"  # stands for "no unit", or underlines a name
LONGEST_UNKNOWN_UNIT = 8  # characters; longer text under a name describes it
FIELD_WIDTH = re.compile(r"\d+[sdn]")  # as in "5s 20d 14n", which gives each column's width and type


def is_unit(text: str) -> bool:
    return bool(re.search(UNIT, text, re.IGNORECASE))


def mostly_units(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_unit, cells)) >= sum(map(bool, cells))


def units_among(rows: Sequence[Sequence[str]]) -> list[str]:
    """The units in the rows between the names and the data, if one of those gives any."""
    rows = [row for row in rows if not all(map(FIELD_WIDTH.fullmatch, row))]
    perhaps = [
        row for row in rows[:1] if any(map(is_unit, row)) or max(map(len, row)) <= LONGEST_UNKNOWN_UNIT
    ]
    found = [*filter(mostly_units, rows), *perhaps]
    return [_bare(cell) for cell in found[0]] if found else []


def unit_in(name: str) -> str:
    """The "kg/h" of "Flow (kg/h)"."""
    found = re.search(r".\s*[(\[]([^()\[\]]{1,14})[)\]]$", name)
    return found[1] if found and is_unit(found[1]) else ""


def _bare(unit: str) -> str:
    return re.sub(RULE, "", unit[1:-1] if unit[:1] + unit[-1:] in ("[]", "()") else unit)
