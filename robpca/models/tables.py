"""A saved model applied to a table: read it, match its columns, and score it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.io.read import read_table
from robpca.io.table import Table
from robpca.io.write import numbers_table
from robpca.models.projection import Projection
from robpca.models.saved import Saved, all_columns, live_columns
from robpca.numerics.arrays import Floats
from robpca.wording import component_names


def read_for(source: Any, model: Saved, **options: Any) -> Table:
    """Read a table. The model's columns are measurements, even if they look like counters or text here."""
    if model.columns and not isinstance(source, Table):
        options["keep"] = model.columns
    return read_table(source, **options)


def matched(table: Table, model: Saved) -> Table:
    """The table's columns that the model uses, in the model's order."""
    if model.columns is None and len(table.columns) == len(model.projection.live):
        return table.select(np.flatnonzero(model.projection.live))
    return table.named(live_columns(model))


def transformed(table: Table, model: Saved, reconstruct: bool) -> Iterator[pa.Table]:
    """The scores or the rebuilt table, chunk by chunk."""
    projection = model.projection
    names = all_columns(model) if reconstruct else component_names(len(projection.components))
    for first, values in matched(table, model).map(partial(_transform, projection, reconstruct)):
        yield numbers_table(table.row_frame(np.arange(first, first + len(values))), values, names)


def _transform(projection: Projection, reconstruct: bool, first: int, X: Floats) -> tuple[int, Floats]:
    scores = projection.scores(projection.widened(X, np.nan))
    return first, projection.rebuild(scores) if reconstruct else scores
