"""A table whose samples are its columns."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.blocks import open_blocks
from robpca.io.columns.roles import Roles
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.layout.search import Layout
from robpca.io.options import refuse_width
from robpca.io.origin import Extent, Origin
from robpca.io.parse import Parser
from robpca.io.rows.where import parse_where
from robpca.io.shapes.collect import loaded
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.reshaped import reshaped_table
from robpca.io.table import Table
from robpca.io.values.cells import all_text, is_numeric
from robpca.io.values.numbers import is_missing, parse_numbers
from robpca.io.values.times import joined
from robpca.numerics.arrays import Ints
from robpca.wording import count

AXIS = 0.8  # share of the names that are numbers, for the words among them to head notes on the samples


def read_transposed(source: Any, preview: Preview) -> Table:
    options, grid = preview.options, preview.grid
    parser = Parser.of(grid, Roles((), (), (), None, None, None, {}, frozenset()), options)
    pieces, rows = [], 0
    with open_blocks(source, options, loaded, parser) as (grid, _, blocks):
        for _, block in blocks:
            refuse_width(rows := rows + len(block.cells))
            pieces.append(block.cells)
    width = len(grid.layout.names)
    leads = list(grid.layout.index) or [0] * _leads_with_names(preview)  # Parquet has its index last
    samples = np.setdiff1d(np.arange(width), leads)
    if not len(samples):
        raise InputError("it has no samples to transpose. Check --sep, or leave out --transpose.")
    columns = [pa.chunked_array([own for p in pieces for own in p[i].chunks]) for i in range(width)]
    values = [columns[i] for i in samples]
    if all(is_numeric(column.type) for column in values):
        flat = pa.concat_arrays([c.cast(pa.float64(), safe=False).combine_chunks() for c in values])
        filled = np.ones(rows, bool)
    else:
        flat = all_text(values)
        filled = np.asarray(~is_missing(flat).reshape(-1, rows).all(axis=0))
    names = joined([all_text([columns[i]]) for i in leads]).to_pylist() if leads else [""] * rows
    lines = np.flatnonzero(filled | np.array([bool(name) and not name.startswith("#") for name in names]))
    starts = np.arange(len(samples)) * rows
    cells, names = [flat.take(starts + line) for line in lines], [names[line] for line in lines]

    above = [[*row, *[""] * width][:width] for row in grid.preamble or [grid.layout.names]]
    above = [row for row in above if sum(bool(row[i]) for i in samples) > len(samples) / 2]
    titles = [" ".join(row[i] for i in leads).strip() or "sample" for row in above]
    numbers = np.isfinite(parse_numbers(pa.array(names, pa.string()), grid.layout.decimals[0]))
    notes = len(above) + (int(numbers.argmax()) if numbers.mean() >= AXIS else 0)
    names = [*titles, *names]
    cells = [*(pa.array(row, pa.string()).take(samples) for row in above), *cells]
    names[:notes] = [name.rstrip(": ") for name in names[:notes]]
    decimals = (grid.layout.decimals[-1],) * len(names)
    layout = Layout(tuple(names), ("",) * len(names), decimals, 0, (), tuple(range(notes)))
    note = f"transposed: {count(len(samples), 'column')} read as rows (--transpose)"
    wide = Grid(layout, iter([partial(Block, pa.table(cells, numbered(len(cells))))]), notes=[note])
    finder = partial(_source_cells, np.r_[[-1] * len(above), lines].astype(int), samples, width)
    extent = Extent(rows, width, frozenset(samples.tolist()), parser, np.setdiff1d(np.arange(rows), lines))
    origin = Origin("transposed", [extent], finder)
    return reshaped_table(wide, grid, origin, options, parse_where(options.where).comparisons())


def _leads_with_names(preview: Preview) -> bool:
    """Words, or an axis such as wavelengths: numbers that only rise or only fall."""
    numbers = preview.numbers(0)
    steps = np.diff(numbers[np.isfinite(numbers)])
    is_axis = len(steps) > 2 and bool((steps > 0).all() or (steps < 0).all())
    return preview.is_text(0) or is_axis


def _source_cells(lines: Ints, samples: Ints, width: int, rows: Ints, columns: Ints) -> Ints:
    return np.where(lines[columns] < 0, -1, lines[columns] * width + samples[rows])
