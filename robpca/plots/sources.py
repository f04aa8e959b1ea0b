"""What plots draw: a diagnosis, or a fitted estimator with any table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.sections import Sections
from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.table import Table
from robpca.models.factor_analysis.model import FactorModel
from robpca.models.normal import Normal
from robpca.models.projection import Projection
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums, spread_sample
from robpca.numerics.components import Components

# A Diagnosis, an Analysis or a fitted estimator. Estimators import scikit-learn, so they are known by
# their `projection_`.
Source: TypeAlias = Any
MOST_ROWS = 20_000  # of an estimator's table
METHODS = {Normal: "robust", FactorModel: "pcp", type(None): "standard"}  # by the model that repairs rows


@dataclass(frozen=True)
class Fitted:
    columns: tuple[str, ...]  # those that vary
    components: Components  # as many as are known
    k: int
    method: str


@dataclass(frozen=True)
class Rows:
    """A sample of a table, as the fit sees it."""

    total: int
    positions: Ints
    measured: Floats
    repaired: Floats  # NaN in a row with no value
    kept: Bools
    mode: Ints  # -1 for an outlying row
    row_names: Callable[[Ints], list[str]]  # as those of a Table
    numbers: Callable[[Ints], Ints]
    index: Callable[[], pd.Index | None]
    column: Callable[[str, Ints], Any]  # the values in any rows of the column with this name, or None


def analysis_of(source: Source, X: Any = None) -> Analysis:
    """An estimator keeps no rows, so `X` is diagnosed with its method, scaling and number of components."""
    if (analysis := _diagnosed(source, X)) is not None:
        return analysis
    fitted, options = fitted_of(source), source.get_params()
    return Analysis.of(
        table_of(X),
        method=fitted.method,
        n_components=fitted.k,
        **{name: options[name] for name in ("scale", "random_state") if name in options},
    )


def fitted_of(source: Source) -> Fitted:
    if (analysis := _diagnosed(source)) is not None:
        return Fitted(
            analysis.fitted.columns, analysis.chosen.components, analysis.k, analysis.settings.method
        )
    projection = source.projection_
    columns = tuple(map(str, source.loadings_.index[projection.live]))
    return Fitted(columns, projection.components, len(projection.components), METHODS[type(projection.model)])


def rows_of(source: Source, X: Any, telling: Callable[[Floats], Ints] | None = None) -> Rows:
    """`telling` picks rows of an estimator's table that its sample must not miss."""
    if (analysis := _diagnosed(source, X)) is None:
        return _judged(source.projection_, source._checked(table_of(X), reset=False), X, telling)
    table, sample, fit, verdicts = analysis.table, analysis.sample, analysis.chosen, analysis.results.verdicts
    repaired = np.where(verdicts.empty[sample.rows, None], np.nan, fit.sample)
    column = partial(_table_column, table)
    mode = verdicts.mode[sample.rows]
    return Rows(
        table.rows,
        sample.rows,
        sample.values,
        repaired,
        fit.kept,
        mode,
        table.row_names,
        table.numbers,
        table.index,
        column,
    )


def is_diagnosis(source: Source) -> bool:
    """And not an estimator."""
    if isinstance(source, Analysis | Sections):
        return True
    if not hasattr(type(source), "projection_"):
        raise TypeError("plots take the result of robpca.diagnose, an Analysis, or a fitted estimator.")
    return False


def _diagnosed(source: Source, X: Any = None) -> Analysis | None:
    """None for an estimator."""
    if not is_diagnosis(source):
        return None
    if X is not None:
        raise InputError("a diagnosis has its own table. Give X only with a fitted estimator.")
    return source.analysis if isinstance(source, Sections) else source


def table_of(X: Any) -> Any:
    if X is None:
        raise InputError("an estimator keeps no rows, so this plot needs a table: give it as X=table.")
    return X


def _judged(projection: Projection, values: Any, X: Any, telling: Callable[[Floats], Ints] | None) -> Rows:
    if not isinstance(values, np.ndarray):
        raise InputError("plots take a table that is in memory. Give X a sample, such as X.head(20_000).")
    frame = (
        X.to_frame() if isinstance(X, Table) else X if isinstance(X, pd.DataFrame) else pd.DataFrame(values)
    )
    positions, model = spread_sample(len(values), MOST_ROWS, 0), projection.model
    if telling is not None:
        positions = np.union1d(positions, telling(projection.narrowed(values)))
    measured = projection.narrowed(values[positions])
    empty, repaired, mode = row_sums(~np.isnan(measured)) == 0, measured, np.zeros(len(positions), int)
    if model is not None:
        judged = model.inspect(measured)
        repaired = np.where(empty[:, None], np.nan, model.repaired(measured))
        mode = np.where(judged.row_flags, -1, getattr(judged, "mode", 0))

    def names(rows: Ints) -> list[str]:
        if isinstance(frame.index, pd.RangeIndex):
            return [""] * len(rows)
        if isinstance(labels := frame.index[rows], pd.DatetimeIndex):
            seconds = (labels.tz_localize(None) - pd.Timestamp(0)).total_seconds().to_numpy()
            return Clock("", seconds, "date").stamps()
        return [str(label) for label in labels]

    def column(name: str, rows: Ints) -> Any:
        return frame[name].iloc[rows] if name in frame else None

    return Rows(
        len(values),
        positions,
        measured,
        repaired,
        ~empty & (mode >= 0),
        mode,
        names,
        lambda rows: rows + 1,
        lambda: frame.index,
        column,
    )


def _table_column(table: Table, name: str, rows: Ints) -> Any:
    for text in (table.label, table.segments, table.row_labels):
        if text is not None and text.name == name:
            return text.take(rows)
    if table.clock and table.clock.name == name:
        return table.clock.datetimes(rows) if table.clock.kind == "date" else table.clock.seconds[rows]
    (position,) = table.find([name])
    return None if position is None else table.select(np.array([position])).take(rows)[:, 0]
