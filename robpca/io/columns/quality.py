"""In a wide table, the columns that say how good the readings to their left are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.columns.name_hints import is_quality, words_of
from robpca.io.values.cells import spelt
from robpca.io.values.numbers import matches, parse_numbers

# In OPC DA the two high bits of a byte are 11 for good, 01 for uncertain and 00 for bad.
OPC_GOOD, OPC_USABLE = range(192, 256), range(64, 256)
GOOD, BAD = r"^\W*good|^192(\.0*)?$", r"^\W*bad"


def paired_qualities(names: Sequence[str], sample: pa.Table) -> dict[int, int]:
    """By the column of readings. A lone "Quality" may be a wine's, so it must name its tag or come again."""
    hinted = np.flatnonzero(matches(pa.array(names, pa.string()), "qual|status")).tolist()
    found = [
        i
        for i in hinted
        if i and is_quality(names[i]) and i - 1 not in hinted and _is_mostly_good(sample[i].combine_chunks())
    ]
    named = [i for i in found if set(words_of(names[i]).split()[:-1]) & set(words_of(names[i - 1]).split())]
    uses = Counter(words_of(names[i]) for i in found)
    repeated = [i for i in found if uses[words_of(names[i])] > 1]
    return {i - 1: i for i in (*named, *repeated)}


def _is_mostly_good(cells: pa.Array) -> bool:
    return bool(matches(spelt(cells), GOOD).mean() > 0.5)


def without_bad(cells: pa.Table, qualities: Mapping[int, int]) -> pa.Table:
    """With the word "Bad" for each reading of bad quality, as other historians write it."""
    for column, quality in qualities.items():
        text = spelt(cells[quality].combine_chunks())
        if (bad := matches(text, BAD) | (parse_numbers(text, ".") < OPC_USABLE.start)).any():
            readings = pc.if_else(bad, "Bad", spelt(cells[column].combine_chunks()))
            cells = cells.set_column(column, cells.column_names[column], readings)
    return cells
