"""`read_table`: open the source, find its shape, parse it on all cores, and choose its rows."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from robpca.errors import InputError
from robpca.execution.cluster import is_dask
from robpca.io.blocks import open_source, table_of_collection, table_of_grid
from robpca.io.formats.sources import blamed_on, is_path, name_of, parts_of, rereadable
from robpca.io.keywords import keywords
from robpca.io.options import ReadOptions
from robpca.io.rows.censored import with_estimates
from robpca.io.rows.choice import chosen_rows
from robpca.io.rows.preprocess import preprocessed
from robpca.io.rows.resample import resampled
from robpca.io.rows.restarts import with_restarts
from robpca.io.shapes.guess import Guess
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.sampling import held_among
from robpca.io.store import Spool
from robpca.io.table import Table
from robpca.io.union import united
from robpca.wording import listing


@keywords(ReadOptions)
def read_table(source: Any, **options: Any) -> Table:
    """Read a table of measurements as it was saved, and say what was guessed.

    Parameters
    ----------
    source : path, file, DataFrame or array
        A path (delimited text, also compressed; xlsx, xls, ods; Parquet, Feather, npy), a folder or list
        of files of one export, "-" for standard input, an open file, a DataFrame or an array,
        also from Dask.

    Returns
    -------
    Table

    Examples
    --------
    >>> import io
    >>> table = read_table(io.StringIO("Plant 7\\n\\nT;p\\n20,5;1,2\\n21,5;-9999\\n22,0;1,3\\n"))
    >>> table.columns, table.values[1].tolist()
    (('T', 'p'), [21.5, nan])
    """
    if isinstance(source, Table):
        if options:
            raise InputError(f"the table is already read, so {listing(list(options))} cannot apply to it.")
        return source
    settings, name = ReadOptions(**options), "the Dask table" if is_dask(source) else name_of(source)
    with blamed_on(name):
        with rereadable(source) as again:
            table, preview = _in_its_shape(again, name, settings)
        if table.origin is None and (held := held_among(table.columns, settings)):
            table = replace(table, held=dict.fromkeys(held, 0), recipe={"held": sorted(held)})
        table = with_restarts(replace(table, name=name))
        table = with_estimates(chosen_rows(table, settings, preview.is_zoned))
        table = preprocessed(resampled(table, settings), settings.preprocess, settings.keep)
    pa.default_memory_pool().release_unused()  # or it keeps the parsed blocks' pages to the end
    if isinstance(table.store, Spool):
        table.store.origins = [Path(part).absolute() for part in parts_of(source) if is_path(part)]
    return replace(table, sides={})


def _in_its_shape(source: Any, name: str, options: ReadOptions) -> tuple[Table, Preview]:
    """Files are taken to have the same columns until that fails, which spares most sets a pass."""
    try:
        return _as_it_stands(source, name, options)
    except InputError:
        if (files := united(source, options)) is None:
            raise
    return _as_it_stands(files, name, options)


def _as_it_stands(source: Any, name: str, options: ReadOptions) -> tuple[Table, Preview]:
    """A wide table is read once, unless its first rows make it look like another shape."""
    with open_source(source, options) as (grid, others):
        preview, grid = Preview.of(grid, options)
        guess = Guess(source, preview)
        if (table := guess.at_sight()) is not None:
            return table, preview
        if is_dask(source):
            table = table_of_collection(name, source, options)
        else:
            table = table_of_grid(name, grid, options, others)
    return guess.on_reflection(table), preview
