"""What plots draw from: a diagnosis, or a fitted estimator with any table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.sections import Sections
from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.formats.typed import is_arrow
from robpca.io.table import Table
from robpca.models.factor_analysis.model import FactorModel
from robpca.models.normal.model import Normal
from robpca.numerics.arrays import Bools, Floats, Ints, spread_sample
from robpca.numerics.components import Components

# A Diagnosis, an Analysis or a fitted estimator. Estimators import scikit-learn, so they are known by
# their `projection_`.
Source: TypeAlias = Any
MOST_ROWS = 20_000  # of an estimator's table, which is more than a plot can show
METHODS = {Normal: "robust", FactorModel: "pcp", type(None): "standard"}  # by the model that repairs rows


@dataclass(frozen=True)
class FrameRows:
    """A DataFrame's rows, with the methods by which a `Table` names its own."""

    frame: pd.DataFrame

    @property
    def rows(self) -> int:
        return len(self.frame)

    def index(self) -> pd.Index:
        return self.frame.index

    def numbers(self, rows: Ints) -> Ints:
        return rows + 1

    def row_names(self, rows: Ints) -> list[str]:
        if isinstance(self.frame.index, pd.RangeIndex):
            return [""] * len(rows)
        labels = self.frame.index[rows]
        if isinstance(labels, pd.DatetimeIndex):
            return Clock.of_index(labels).stamps()
        return [str(label) for label in labels]


@dataclass(frozen=True)
class Rows:
    """A sample of a table, as the fit sees it."""

    table: Table | FrameRows
    positions: Ints
    measured: Floats
    repaired: Floats  # NaN in a row with no value
    kept: Bools
    mode: Ints  # -1 for an outlying row

    @property
    def sound(self) -> Floats:
        """With gaps for bad cells and outlying rows."""
        return np.where((self.measured == self.repaired) & self.kept[:, None], self.measured, np.nan)

    def column(self, name: str) -> Any:
        """Of any column of the table, measurement or not. None if it has no such column."""
        table, rows = self.table, self.positions
        if isinstance(table, FrameRows):
            return table.frame[name].iloc[rows] if name in table.frame else None
        for text in (table.label, table.segments, table.row_labels):
            if text is not None and text.name == name:
                return text.take(rows)
        if table.clock and table.clock.name == name:
            return table.clock.datetimes(rows) if table.clock.kind == "date" else table.clock.seconds[rows]
        (position,) = table.find([name])
        return None if position is None else table.select(np.array([position])).take(rows)[:, 0]


def is_diagnosis(source: Source) -> bool:
    """And not an estimator."""
    if isinstance(source, Analysis | Sections):
        return True
    if not hasattr(type(source), "projection_"):
        raise TypeError("plots take the result of robpca.diagnose, an Analysis, or a fitted estimator.")
    return False


def analysis_of(source: Source, X: Any = None) -> Analysis:
    """An estimator keeps no rows, so `X` is diagnosed with its method, scaling and number of components."""
    if is_diagnosis(source):
        if X is not None:
            raise InputError("a diagnosis has its own table. Give X only with a fitted estimator.")
        return source.analysis if isinstance(source, Sections) else source
    own = source.get_params()
    options = {name: own[name] for name in ("scale", "random_state") if name in own}
    return Analysis.of(required(X), method=method_of(source), n_components=count_of(source), **options)


def method_of(estimator: Source) -> str:
    return METHODS[type(estimator.projection_.model)]


def components_of(source: Source) -> Components:
    """All that are known. A diagnosis has those past its `count_of` too."""
    return analysis_of(source).chosen.components if is_diagnosis(source) else source.projection_.components


def count_of(source: Source) -> int:
    return analysis_of(source).k if is_diagnosis(source) else source.n_components_


def columns_of(source: Source) -> tuple[str, ...]:
    """Those that vary."""
    if is_diagnosis(source):
        return analysis_of(source).fitted.columns
    return tuple(map(str, source.loadings_.index[source.projection_.live]))


def rows_of(source: Source, X: Any, needed: Callable[[Floats], Ints] | None = None) -> Rows:
    """`needed` picks rows of an estimator's table that its sample must not miss."""
    if not is_diagnosis(source):
        return _judged(source, required(X), needed)
    analysis = analysis_of(source, X)
    sample, fit, verdicts = analysis.sample, analysis.chosen, analysis.results.verdicts
    repaired = np.where(verdicts.empty[sample.rows, None], np.nan, fit.sample)
    return Rows(analysis.table, sample.rows, sample.values, repaired, fit.kept, verdicts.mode[sample.rows])


def required(X: Any) -> Any:
    if X is None:
        raise InputError("an estimator keeps no rows, so this plot needs a table: give it as X=table.")
    return X


def _judged(estimator: Source, X: Any, needed: Callable[[Floats], Ints] | None) -> Rows:
    projection, values = estimator.projection_, estimator._checked(X, reset=False)
    if not isinstance(values, np.ndarray):
        raise InputError("plots take a table that is in memory. Give X a sample, such as X.head(20_000).")
    if is_arrow(X):
        X = pa.table(X).to_pandas()
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(values)
    table = X if isinstance(X, Table) else FrameRows(frame)
    positions = spread_sample(len(values), MOST_ROWS, 0)
    if needed is not None:
        positions = np.union1d(positions, needed(projection.narrowed(values)))
    measured = projection.narrowed(values[positions])
    empty, repaired, mode = np.isnan(measured).all(axis=1), measured, np.zeros(len(positions), int)
    if (model := projection.model) is not None:
        judged = model.inspect(measured)
        repaired = np.where(empty[:, None], np.nan, model.repaired(measured))
        mode = np.where(judged.row_flags, -1, getattr(judged, "mode", 0))
    return Rows(table, positions, measured, repaired, ~empty & (mode >= 0), mode)
