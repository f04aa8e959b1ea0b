"""Text that a spreadsheet would run when it opens a CSV. An apostrophe in front makes it inert."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

# Text that has such an apostrophe of its own gets another, so that reading can always take one off.
_LIVE = r"'*[ \t\r\n]*[-=+@]"
_HARMLESS = r"^ *([-+][\d.,]+([eE][-+]?\d+)?%?|-+|-inf) *$"  # numbers, and dashes for a gap
_DEFUSED = re.compile(f"'{_LIVE}")


def defused(cells: pa.Array) -> pa.Array:
    starts = pc.match_substring_regex(cells, f"^{_LIVE}")
    if not pc.any(starts).as_py():
        return cells
    live = pc.and_not(starts, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(live, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def restored(cell: str) -> str:
    return cell[1:] if _DEFUSED.match(cell) else cell


def all_restored(cells: pa.Table, text: str) -> pa.Table:
    """The cells that were cut from `text`, as they were before they were defused."""
    if "'" not in text or not _DEFUSED.search(text):
        return cells
    columns = [pc.replace_substring_regex(column, f"^'({_LIVE})", r"\1") for column in cells.columns]
    return pa.table(columns, cells.column_names)
