"""Words among numbers. Most say only that there is no reading, but some tell of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from robpca.io.values.numbers import matches
from robpca.numerics.arrays import Bools, Ints

# What a historian writes in place of a reading.
FAILURE = re.compile(
    r"\W*(bad( ?(input|value|data|quality))?|i/?o timeout|(comm|calc) ?fail(ed|ure)?|no (data|sample|result)"
    r"|not connect(ed)?|scan off|out of serv(ice)?|pt created|(over|under) ?range"
    r"|(sensor )?(error|failed))\W*",
    re.IGNORECASE,
)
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
        return cls(np.concatenate([own.row for own in parts]), np.concatenate([own.telling for own in parts]))
