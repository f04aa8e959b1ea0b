"""Saved models and tables together: fit one on a table, and apply it to another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.read import read_table
from robpca.io.table import Table
from robpca.io.write import numbers_table
from robpca.models.projection import Projection
from robpca.models.saved import Saved
from robpca.models.watch import Watch
from robpca.monitoring.report import Monitoring, monitor_rows
from robpca.numerics.arrays import Floats
from robpca.wording import component_names


def all_columns(model: Saved) -> list[str]:
    """A model that was fitted on an array has the names that a file with no header gets."""
    return model.columns or [f"column_{j + 1}" for j in range(len(model.projection.live))]


def live_columns(model: Saved) -> list[str]:
    return [name for name, live in zip(all_columns(model), model.projection.live, strict=True) if live]


def watch_of(model: Saved) -> Watch:
    if model.watch is None:
        raise InputError(
            "the model has no baseline to monitor against. Make one with `robpca fit` on more rows."
        )
    return model.watch


def read_for(source: Any, model: Saved, **options: Any) -> Table:
    """Read a table. The model's columns are measurements, even if they look like counters or text here."""
    if model.columns and not isinstance(source, Table):
        options["keep"] = model.columns
    return read_table(source, **options)


def describe(model: Saved) -> dict[str, Any]:
    components, watch = model.projection.components, model.watch
    limits = watch and {name: getattr(watch, name) for name in ("alpha", "lags", "smoothing", "limit")}
    return {
        "columns": live_columns(model),
        "count": len(components),
        "explained_variance_ratio": components.ratios,
        "monitor": limits,
    }


def matched(table: Table, model: Saved) -> Table:
    """The table's columns that the model uses, in the model's order."""
    if model.columns is None and len(table.columns) == len(model.projection.live):
        return table.select(np.flatnonzero(model.projection.live))
    return table.named(live_columns(model))


def monitor_table(table: Table, model: Saved) -> Monitoring:
    return monitor_rows(matched(table, model), watch_of(model), model.projection, live_columns(model))


def transformed(table: Table, model: Saved, reconstruct: bool) -> Iterator[pa.Table]:
    """The scores or the rebuilt table, chunk by chunk."""
    projection = model.projection
    names = all_columns(model) if reconstruct else component_names(len(projection.components))
    for first, values in matched(table, model).map(partial(_transform, projection, reconstruct)):
        yield numbers_table(table.row_frame(np.arange(first, first + len(values))), values, names)


def _transform(projection: Projection, reconstruct: bool, first: int, X: Floats) -> tuple[int, Floats]:
    scores = projection.scores(projection.widened(X, np.nan))
    return first, projection.rebuild(scores) if reconstruct else scores
