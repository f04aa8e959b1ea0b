"""Columns that say how good the readings are, and which of their words and codes mean bad."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.columns.name_hints import is_quality, says_bad, words_of
from robpca.io.values.cells import spelt
from robpca.io.values.numbers import matches, parse_numbers
from robpca.io.values.words import FAILURE
from robpca.numerics.arrays import Bools

# In OPC DA the two high bits of a byte are 11 for good, 01 for uncertain and 00 for bad.
OPC_GOOD, OPC_USABLE = range(192, 256), range(64, 256)
WIDE_GOOD, WIDE_BAD = r"^\W*good|^192(\.0*)?$", r"^\W*bad"  # in a wide table a status may be a machine's
BAD = re.compile(
    r"\W*(bad|invalid|error|err\b|fail|fault|not.?(good|valid|connected)|nok\b|missing|rejected|stale|offline"
    r"|unavailable|schlecht|ungültig|mauvais)",
    re.IGNORECASE,
)
GOOD = re.compile(r"\W*(good|ok|valid|gut)", re.IGNORECASE)
PASSED = re.compile(r"\W*(pass|in.?spec|bestanden)", re.IGNORECASE)
PLAIN_GOOD = (0, 1, 100, 128)  # what other systems write for good. The commonest code must be one of them


def paired_qualities(names: Sequence[str], sample: pa.Table) -> dict[int, int]:
    """In a wide table, the quality column to the right of each column of readings that has one.

    A lone "Quality" may be a wine's, so it must name its tag or come again.
    """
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
    return bool(matches(spelt(cells), WIDE_GOOD).mean() > 0.5)


def without_bad(cells: pa.Table, qualities: Mapping[int, int]) -> pa.Table:
    """With the word "Bad" for each reading of bad quality, as other historians write it."""
    for column, quality in qualities.items():
        text = spelt(cells[quality].combine_chunks())
        if (bad := matches(text, WIDE_BAD) | (parse_numbers(text, ".") < OPC_USABLE.start)).any():
            readings = pc.if_else(bad, "Bad", spelt(cells[column].combine_chunks()))
            cells = cells.set_column(column, cells.column_names[column], readings)
    return cells


def bad_rows(texts: Mapping[str, pa.Array], bad: Mapping[str, set[str]], rows: int) -> Bools:
    """Those in which any of the quality columns, given by name, has one of its `bad_values`."""
    found = np.zeros(rows, bool)
    for name, values in bad.items():
        found |= pc.is_in(texts[name], pa.array(values, pa.string())).to_numpy(zero_copy_only=False)
    return found


def bad_values(counts: Mapping[str, Counter[str]], good: Sequence[str]) -> dict[str, set[str]]:
    """By column, given how often each has each value. `good` is the caller's own list."""
    if good:
        told = {str(value).strip().casefold() for value in good}
        return {
            name: {value for value in own if value and value.casefold() not in told}
            for name, own in counts.items()
            if "any" not in told and (len(counts) == 1 or told & set(map(str.casefold, own)))
        }
    known = {name: bad for name, own in counts.items() if (bad := _by_convention(name, own)) is not None}
    if any(not says_bad(name) for name in known):
        return known
    return {name: _by_majority(own) for name, own in counts.items()} | known


def _by_convention(name: str, counts: Counter[str]) -> set[str] | None:
    values, codes = set(counts) - {""}, _codes(counts)
    if any(map(PASSED.match, values)):  # against a specification: a result that fails it is a reading
        return set()
    if says_bad(name):
        return {value for value in values if value.casefold() in ("true", "yes", "1")}
    if values and {value.casefold() for value in values} <= {"true", "false"}:
        return {value for value in values if value.casefold() == "false"}
    if any(code in OPC_GOOD for code in codes.values()):
        return {value for value, code in codes.items() if code not in OPC_USABLE}
    bad = {value for value in values if BAD.match(value) or FAILURE.fullmatch(value)}
    return bad if bad or any(map(GOOD.match, values)) else None


def _by_majority(counts: Counter[str]) -> set[str]:
    codes = _codes(counts)
    usual = max(codes, key=counts.__getitem__, default=None)
    if usual is None or codes[usual] not in PLAIN_GOOD or counts[usual] < counts.total() / 2:
        return set()
    return {value for value, code in codes.items() if code != codes[usual]}


def _codes(counts: Counter[str]) -> dict[str, int]:
    found = {value: re.fullmatch(r"(0x[\da-f]+)|(-?\d+)(\.0*)?", value, re.IGNORECASE) for value in counts}
    return {value: int(m[1], 16) if m[1] else int(m[2]) for value, m in found.items() if m}
