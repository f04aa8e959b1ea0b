"""From the text of cells to numbers, in whatever way they are spelt."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.numerics.arrays import Bools, Floats, blocks

_DASHES = ("-", "--", "---", "–", "—")
MISSING = ("", *_DASHES, "?", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n")
# Only tells a first row of status words from a header. Any word among numbers is read as a gap.
STATUS = (
    r"^(bad.*|.*(error|fault|fail|failed|timeout)|err|no data|shutdown|off|offline|invalid|missing|calib\w*"
    r"|(over|under) ?range|pt created|scan off|not connect.*|configure|no (sample|result)|unit down"
    r"|out of serv\w*|[<>] ?[-\d.,]+|#.+[!?]|[-+]?inf(inity)?)$"
)
SLICE_CELLS = 1 << 14  # a word sends only this many cells down the slow path

_EXPONENT = r"([eE][-+]?\d+)?"
_GROUPS = {".": "[,' ’]", ",": "[.' ’]"}
_WHOLE = r"(\d+|[1-9]\d{{0,2}}({0}\d{{2,3}})*{0}\d{{3}})"  # groups of two are Indian lakhs
_FORMS = {
    mark: rf"^[-+]?({_WHOLE.format(groups)}([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}$"
    for mark, groups in _GROUPS.items()
}
# Plain numbers, and the stamps and words that no respelling makes one.
_SETTLED = r"^-?[\d.,]*$|^[a-z]|\d[:/]\d|\d-\d+-"
_RESPELLINGS = (
    (r"[−–]", "-"),
    (r"^([-+]) +(\d)", r"\1\2"),  # loggers that keep the sign in a place of its own
    (r'^="(.*)"$', r"\1"),  # keeps a spreadsheet from reformatting the cell
    (r"^[$€£¥]? ?\((.*)\)$", r"-\1"),  # accountants
    (r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$", r"\1"),
    (r"^(.*\d)-$", r"-\1"),  # SAP
    (r"(\d)[dD]([-+]\d+)$", r"\1e\2"),  # Fortran
)


def matches(cells: pa.Array, pattern: str) -> Bools:
    found = pc.match_substring_regex(cells, pattern, ignore_case=True)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def tidy(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells).fill_null("")


def is_missing(cells: pa.Array, more: Sequence[str] = ()) -> Bools:
    spellings = pa.array([*MISSING, *(word.strip().lower() for word in more)])
    return pc.is_in(pc.utf8_lower(tidy(cells)), spellings).to_numpy(zero_copy_only=False)


def says_no_value(cells: pa.Array) -> Bools:
    return is_missing(cells) | matches(cells, STATUS)


def parse_numbers(cells: pa.Array, decimal: str) -> Floats:
    """NaN where a cell is no number. The result may be read-only.

    `decimal` decides only cells such as 1,234 that read both ways.
    """
    with suppress(pa.ArrowInvalid):
        return _floats(_pointed(cells, decimal))
    values = np.empty(len(cells))
    for part in blocks(len(cells), 1, SLICE_CELLS):
        values[part] = _parse_slice(cells[part], decimal)
    return values


def decimal_evidence(cells: pa.Array) -> tuple[Bools, Bools]:
    """The cells that are numbers with a decimal point, and those that are with a decimal comma."""
    cells = _respell(cells)
    return matches(cells, _FORMS["."]), matches(cells, _FORMS[","])


def _floats(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _pointed(cells: pa.Array, decimal: str) -> pa.Array:
    """With a decimal comma, a point may mark thousands, so it must not pass for plain."""
    return cells if decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")


def _parse_slice(cells: pa.Array, decimal: str) -> Floats:
    plain = _pointed(cells, decimal)
    with suppress(pa.ArrowInvalid):
        return _floats(plain)
    plain = tidy(plain)
    easy = matches(plain, rf"^[-+]?(\d+\.?\d*{_EXPONENT}|inf)$")
    values = np.empty(len(cells))
    values[easy] = _floats(plain.filter(easy))
    rest = cells.filter(~easy).fill_null("").dictionary_encode()
    values[~easy] = _parse_spelt(rest.dictionary, decimal)[rest.indices.to_numpy()]
    return values


def _respell(cells: pa.Array) -> pa.Array:
    if not (odd := ~matches(cells := tidy(cells), _SETTLED)).any():
        return cells
    own = pc.replace_substring_regex(cells.filter(odd), r"\p{No}", "?")  # or 10² would come out as 102
    own = tidy(pc.utf8_normalize(own, "NFKC"))
    for pattern, replacement in _RESPELLINGS:
        own = pc.replace_substring_regex(own, pattern, replacement)
    return pc.replace_with_mask(cells, pa.array(odd), own)


def _parse_spelt(cells: pa.Array, decimal: str) -> Floats:
    values = np.full(len(cells), np.nan)
    spelt = _respell(cells)
    for mark in sorted(_FORMS, key=decimal.__eq__):  # the column's own mark goes last, and wins
        fits = matches(spelt, _FORMS[mark])
        digits = pc.replace_substring_regex(spelt.filter(fits), _GROUPS[mark], "")
        values[fits] = _floats(pc.replace_substring(digits, ",", "."))
    return values / np.where(matches(cells, "%"), 100, 1)
