"""Words among numbers. Most say only that there is no reading, but some tell of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.values.numbers import matches, parse_numbers
from robpca.numerics.arrays import Bools, Floats, Ints

# A laboratory's words for "too little to measure".
UNMEASURED = r"^(n\.?d\.?|b[dq]l|b?lo[dq]|tr(ace)?|(not|non).detect\w*|(over|under|below|above)\b.*)$"
TELLING = rf"^([^#]*\d[^#]*|[<>≤≥].*|t)$|{UNMEASURED}"  # also a bound, or a number with a remark; not #DIV/0!
BELOW, ABOVE = r"^(<=?|≤) *", r"^(>=?|≥) *"


@dataclass(frozen=True)
class Words:
    """Of one column."""

    row: Ints
    telling: Bools  # it says something of the reading, as <0.05 and 5.9 kg do
    bounds: Floats  # (m, 2) that it sets on the reading, or NaN

    @classmethod
    def of(cls, row: Ints, text: pa.Array, decimal: str) -> Words:
        coded = text.dictionary_encode()
        words, which = coded.dictionary, coded.indices.to_numpy()
        bounds = [
            parse_numbers(pc.replace_substring_regex(words, sign, ""), decimal) for sign in (ABOVE, BELOW)
        ]
        return cls(row, matches(words, TELLING)[which], np.where(np.isinf(bounds), np.nan, bounds).T[which])

    @classmethod
    def joined(cls, parts: Sequence[Words]) -> Words:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
