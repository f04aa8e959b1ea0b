"""Which words and codes of a quality column say that a reading is bad."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from robpca.io.columns.measurements import FAILURE
from robpca.io.columns.name_hints import says_bad
from robpca.io.columns.quality import OPC_GOOD, OPC_USABLE

BAD = re.compile(
    r"\W*(bad|invalid|error|err\b|fail|fault|not.?(good|valid|connected)|nok\b|missing|rejected|stale|offline"
    r"|unavailable|schlecht|ungültig|mauvais)",
    re.IGNORECASE,
)
GOOD = re.compile(r"\W*(good|ok|valid|gut)", re.IGNORECASE)
PASSED = re.compile(r"\W*(pass|in.?spec|bestanden)", re.IGNORECASE)
PLAIN_GOOD = (0, 1, 100, 128)  # what other systems write for good. The commonest code must be one of them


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
