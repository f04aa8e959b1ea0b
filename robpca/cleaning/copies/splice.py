"""Change cells in delimited text, and no other character."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.formats.delimited import lines_in
from robpca.io.formats.separators import QUOTED, fields_of, split_lines
from robpca.io.values.cells import all_text
from robpca.io.writers.delimited import LONE_BLANK, SPACED_BLANK, joined
from robpca.numerics.arrays import Ints

_SPACED_FIELD = re.compile(rf"[ \t]*(?:{QUOTED}[^ \t]*|[^ \t]+)")  # with the spaces that lead it

Edit = tuple[int, int, str]  # a row, a column, and the new text


def records_of(text: str, sep: str, rows: int) -> list[str]:
    """The text of each of these `rows`."""
    records = text.splitlines(keepends=True)
    if len(records) != rows:  # some cell holds a line break
        lines = lines_in(text)
        starts = [*split_lines(lines, sep)[1], len(lines)]
        records = ["".join(lines[start:end]) for start, end in pairwise(starts)]
    return records


def spliced(text: str, sep: str, cells: pa.Table, row: Ints, column: Ints, new: pa.Array) -> str:
    """`text` was cut into these `cells`, and those to change come in its order."""
    if (edges := _edges_of(data := text.encode(), sep, cells, row, column)) is not None:
        return _between(data, sep, edges, new)
    records = records_of(text, sep, len(cells))
    edited = _between_spaces if sep == " " else partial(_between_separators, sep)
    edits = zip(row.tolist(), column.tolist(), new.to_pylist(), strict=True)
    for number, own in groupby(edits, itemgetter(0)):
        records[number] = edited(records[number], own)
    return "".join(records)


def _edges_of(data: bytes, sep: str, cells: pa.Table, row: Ints, column: Ints) -> Ints | None:
    """(m, 2): the bytes at which these cells start and stop, if the text is just its cells, separators and
    one kind of line end. Most blocks are so.
    """
    if sep == " " or not sep.isascii() or cells.num_columns == 1 or b'"' in data:
        return None
    ending, codes = b"\r\n" if b"\r" in data else b"\n", np.frombuffer(data, np.uint8)
    lengths = pc.binary_length(all_text(cells.columns)).fill_null(0).to_numpy()
    sizes = lengths.reshape(cells.num_columns, -1).T.copy()
    strides = sizes + 1  # with the separator, or the end of the line
    strides[:, -1] += len(ending) - 1
    ends = np.cumsum(strides, dtype=strides.dtype).reshape(sizes.shape)
    if ends[-1, -1] != len(data) or (codes[ends[:, -1:] + np.arange(-len(ending), 0)] != list(ending)).any():
        return None
    starts = ends[row, column] - strides[row, column]
    return np.column_stack([starts, starts + sizes[row, column]])


def _between(data: bytes, sep: str, edges: Ints, new: pa.Array) -> str:
    def cut_at(edges: Ints) -> pa.Array:
        offsets = pa.py_buffer(np.r_[0, edges.ravel(), len(data)].astype(np.int32))
        return pa.StringArray.from_buffers(edges.size + 1, offsets, pa.py_buffer(data))

    old = cut_at(edges)[1::2]
    rest = pc.utf8_ltrim_whitespace(old)  # its padding stays
    start = edges[:, 1] - pc.binary_length(rest).to_numpy()
    pieces = cut_at(np.column_stack([start, start + pc.binary_length(pc.utf8_rtrim_whitespace(rest))]))
    new = pc.if_else(pc.match_substring(new, sep), pc.binary_join_element_wise('"', new, '"', ""), new)
    return joined(pc.replace_with_mask(pieces, np.arange(len(pieces)) % 2 == 1, new), "")


def _between_separators(sep: str, record: str, edits: Iterable[Edit]) -> str:
    body = record.rstrip("\r\n")
    fields = fields_of(body, sep)
    # Some programs quote only words, and then a number that replaces one needs no quotes.
    all_quoted = '"' in fields[-1] and all('"' in field for field in fields)
    for _, column, new in edits:
        if column >= len(fields):
            fields += [""] * (column + 1 - len(fields))
        fields[column] = _in_place_of(fields[column], f'"{new}"' if all_quoted or sep in new else new)
    return (sep.join(fields) or LONE_BLANK) + record[len(body) :]


def _between_spaces(record: str, edits: Iterable[Edit]) -> str:
    body = record.rstrip(" \t\r\n")
    fields = _SPACED_FIELD.findall(body)
    for _, column, new in edits:
        fields += [f" {SPACED_BLANK}"] * (column + 1 - len(fields))
        fields[column] = _in_place_of(fields[column], new or SPACED_BLANK)
    return "".join(fields) + record[len(body) :]


def _in_place_of(old: str, new: str) -> str:
    """With the padding of the old text."""
    text = old.strip()
    return old.replace(text, new, 1) if text else old + new
