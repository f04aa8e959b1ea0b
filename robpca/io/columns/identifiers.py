"""Columns of whole numbers that name things, such as lots and serial numbers. Their gaps have no fill."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from robpca.io.layout.search import Layout
from robpca.io.values.cells import spelt
from robpca.io.values.numbers import matches, parse_numbers
from robpca.io.values.units import is_unit, unit_in

NUMBERED = r" ?(n[or]\.?|num|number|id|#)"
KEYS = "id|key|serial|lot|batch|code|order|sku|barcode|ean|gtin|upc|zip|phone|recipe|operator"
# Alone, these may head a count or a measurement. Nor is a Reynolds or an octane number a name.
THINGS = (
    "account|charge|coil|customer|heat|item|job|machine|part|product|run|sample|site|station|tool|unit|wafer"
)
NAME = re.compile(rf"(?<![a-z])(({KEYS})({NUMBERED})?|({THINGS}){NUMBERED})$")
PLAIN_NAME = re.compile(rf"(?<![a-z])(\w+ id|serial|sku|barcode|ean|gtin|upc|({KEYS}|{THINGS}){NUMBERED})$")
BEARING = re.compile(r"dir\b|direction|\b(m?wd|dd|drct|bearing|heading|course|azimuth)\b")  # written as 045
AMOUNT = re.compile(r"\b(per|in|back) \w+$")  # as in "rejects per lot"
PADDED, LONG = r"^\s*0\d\d+\s*$", r"^\s*\d{15,}\s*$"
WHOLE = 0.9  # share of the cells that start with a number; a few may be like 104a


def plain_identifiers(layout: Layout, sample: pa.Table, among: Sequence[int]) -> list[int]:
    """Those that can be no measurement: zero-padded, very long, or named as in "Sample ID"."""
    names, units, columns = layout.names, layout.units, sample.columns
    named = set(named_keys(layout, sample, among, PLAIN_NAME))
    coded = {i for i in among if i not in named and _is_coded(columns[i], names[i], units[i])}
    # Some loggers pad every reading to a fixed width.
    found = named if len(coded) > max(len(among) / 2, 1) else named | coded
    return sorted(found) if len(found) < len(among) else []


def named_keys(
    layout: Layout, sample: pa.Table, among: Sequence[int], names: re.Pattern[str] = NAME
) -> Iterator[int]:
    """The columns of whole numbers whose names call them keys."""
    hinted = matches(pa.array(layout.names, pa.string()), f"{KEYS}|{THINGS}")  # one search for all the names
    for i in (i for i in among if hinted[i]):
        words = _words(layout.names[i])
        if (
            names.search(words)
            and not (AMOUNT.search(words) or is_unit(layout.units[i]))
            and _are_whole(sample[i])
        ):
            yield i


def _is_coded(cells: pa.ChunkedArray, name: str, unit: str) -> bool:
    if pa.types.is_floating(cells.type) or _starts_with_decimals(cells):
        return False
    measures = is_unit(unit) or unit_in(name) or BEARING.search(_words(name))
    coded = matches(spelt(cells.combine_chunks()), LONG if measures else f"{LONG}|{PADDED}")
    return bool(coded.any()) and _are_whole(cells)


def _words(name: str) -> str:
    """With its signs and its unit, which `name_hints.words_of` drops."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()


def _are_whole(cells: pa.ChunkedArray) -> bool:
    text = spelt(cells.combine_chunks())
    numbers = parse_numbers(text, ".")  # pandas writes 4000.0 once a column has a gap
    return bool((numbers == np.abs(numbers).round()).sum() >= WHOLE * matches(text, r"^[^a-z]*\d").sum())


def _starts_with_decimals(cells: pa.ChunkedArray) -> bool:
    """A glance that spares a wide table of measurements the closer look."""
    return cells.type == pa.string() and any("." in (cell or "") for cell in cells[:3].to_pylist())
