"""Words among numbers. Most say only that there is no reading, but some tell of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from robpca.io.values.numbers import matches
from robpca.numerics.arrays import Bools, Ints

# A laboratory's words for "too little to measure".
UNMEASURED = r"^(n\.?d\.?|b[dq]l|b?lo[dq]|tr(ace)?|(not|non).detect\w*|(over|under|below|above)\b.*)$"
# Those, or a number with a remark; not #DIV/0!.
TELLING = rf"^([^#]*\d[^#]*|[<>≤≥].*|t)$|{UNMEASURED}"


@dataclass(frozen=True)
class Words:
    """Of one column."""

    row: Ints
    telling: Bools  # it says something of the reading, as BDL and 5.9 kg do

    @classmethod
    def of(cls, row: Ints, text: pa.Array) -> Words:
        coded = text.dictionary_encode()
        words, which = coded.dictionary, coded.indices.to_numpy()
        return cls(row, matches(words, TELLING)[which])

    @classmethod
    def joined(cls, parts: Sequence[Words]) -> Words:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
