"""Columns of whole numbers that name things, such as lots and serial numbers. Their gaps have no fill."""

from __future__ import annotations

import re
from collections.abc import Mapping

import pyarrow as pa

from robpca.io.values.numbers import matches

NAME = re.compile(
    r"(?<![a-z])(id|key|serial|lot|batch|code|order|sku|barcode|zip)([ _]?(n[or]\.?|number|id))?$"
)
PADDED_OR_LONG = r"^\s*(0\d\d+|\d{15,})\s*$"
WHOLE = 0.9  # share of the cells; a few may be like A12


def identifiers(texts: Mapping[int, pa.Array], names: list[str]) -> frozenset[int]:
    """Among these columns, given as the text of their first cells."""
    found = []
    for i, text in texts.items():
        named = NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names[i]).casefold())
        if named or matches(text, PADDED_OR_LONG).any():
            found += [i] * bool(matches(text, r"^\s*\d+\s*$").sum() > WHOLE * matches(text, r"\d").sum())
    return frozenset(found)
