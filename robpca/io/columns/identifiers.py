"""Columns of whole numbers that name things, such as lots and serial numbers. Their gaps have no fill."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from robpca.io.values.cells import spelt
from robpca.io.values.numbers import matches, parse_numbers
from robpca.io.values.units import is_unit, unit_in

NUMBERED = r" ?(n[or]\.?|num|number|id|#)"
KEYS = "id|key|serial|lot|batch|code|order|sku|barcode|ean|gtin|upc|zip|phone|recipe|operator"
# Alone, these may head a count or a measurement. Nor is a Reynolds or an octane number a name.
THINGS = "account|charge|coil|customer|heat|item|job|machine|part|product|run|sample|station|tool|unit|wafer"
NAME = re.compile(rf"(?<![a-z])(({KEYS})({NUMBERED})?|({THINGS}){NUMBERED})$")
AMOUNT = re.compile(r"\b(per|in|back) \w+$")  # as in "rejects per lot"
PADDED, LONG = r"^\s*0\d\d+\s*$", r"^\s*\d{15,}\s*$"
WHOLE = 0.9  # share of the cells with a digit; a few may be like A12


def is_identifier(cells: pa.ChunkedArray, name: str, unit: str) -> bool:
    """From a column's first cells."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
    named = NAME.search(words) and not AMOUNT.search(words)
    if not named and (pa.types.is_floating(cells.type) or _starts_with_decimals(cells)):
        return False
    text = spelt(cells.combine_chunks())
    measures = is_unit(unit) or unit_in(name)  # a bearing may be written as 045
    if not (named or matches(text, LONG if measures else f"{LONG}|{PADDED}").any()):
        return False
    numbers = parse_numbers(text, ".")  # pandas writes 4000.0 once a column has a gap
    return bool((numbers == np.abs(numbers).round()).sum() >= WHOLE * matches(text, r"\d").sum())


def _starts_with_decimals(cells: pa.ChunkedArray) -> bool:
    """A glance that spares a wide table of measurements the closer look."""
    return cells.type == pa.string() and any("." in (cell or "") for cell in cells[:3].to_pylist())
