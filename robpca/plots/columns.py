"""Plots of single columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from robpca.diagnosis.places import spans_in
from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import lengths, spans_of
from robpca.plots.colouring import Colouring
from robpca.plots.series import limit_view, plot_measured, thinned
from robpca.plots.sources import (
    Source,
    analysis_of,
    columns_of,
    components_of,
    count_of,
    is_diagnosis,
    rows_of,
)
from robpca.plots.style import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    axes,
    legend,
    short,
    styled,
)
from robpca.plots.ticks import row_axis
from robpca.wording import amount, listing, time_unit, with_unit

MOST_RINGS, MOST_SHADED = 300, 100  # more would hide the signal
LEAST_SHADE = 1 / 300  # of the axis, so that a single row shows


def _position(columns: Sequence[str], column: str) -> int:
    column = str(column)  # a DataFrame may have numbers for names
    if (position := Names(columns).find(column)) is not None:
        return position
    raise InputError(f"there is no column {column!r} that varies. There are {listing(columns, 12)}.")


def _series(table: Table, column: int) -> Floats:
    return np.concatenate(list(table.select(np.array([column])).map(_only_column)))


def _only_column(_: int, X: Floats) -> Floats:
    return X[:, 0]


@styled
def reconstruction(
    source: Source,
    column: str,
    ax: Axes | None = None,
    *,
    X: Any = None,
    highlight: Sequence[tuple[int, int]] | None = None,
    whole_range: bool = False,
) -> Axes:
    """One column against what the components rebuild, with its bad cells.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    column : str
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the rows to draw.
    highlight : sequence of (first, last), optional
        Rows to shade, counted from 1. By default the outlying ones.
    whole_range : bool
        Otherwise far values go off the scale, so that the rest stays readable.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import RobustPCA, datasets, plots
    >>> frame = datasets.reactor().frame
    >>> ax = plots.reconstruction(RobustPCA().fit(frame), "P_out", X=frame)
    """
    ax, names, components = axes(ax), columns_of(source), components_of(source).top(count_of(source))
    j = _position(names, column)
    rows = rows_of(source, X, lambda values: thinned(values[:, j]))
    rebuilt = np.where(rows.kept, components.rebuild(components.scores(rows.repaired))[:, j], np.nan)
    sound = rows.sound[:, j]
    at: Ints = rows.positions
    if is_diagnosis(source):  # which has judged every row, and not just the sample
        analysis = analysis_of(source)
        verdicts, unit = analysis.results.verdicts, analysis.fitted.units[j]
        at, values = np.arange(rows.table.rows), _series(analysis.fitted, j)
        outlying: Ints = np.flatnonzero(verdicts.row_flags)
        shaded = spans_in(analysis.table, highlight or ())
        own = verdicts.cells.where(verdicts.cells.column == j)
        bad = own.row[np.argsort(-np.abs(own.residual))].astype(int)
        label = f"rebuilt (error {short(amount(analysis.reconstruction.column_errors[j], unit))})"
    else:
        values, outlying = rows.measured[:, j], at[rows.mode < 0]
        shaded = np.array(highlight or (), int).reshape(-1, 2) - 1
        bad, unit, label = np.flatnonzero(rows.kept & np.isnan(sound) & ~np.isnan(values)), "", "rebuilt"
    shown, some = thinned(values), thinned(rebuilt)
    ax.plot(rows.positions[some] + 1, rebuilt[some], color=GREEN, linewidth=0.8, label=label)
    plot_measured(ax, at[shown] + 1, values[shown])

    low, high = limit_view(ax, at[shown] + 1, values[shown], values if whole_range else np.r_[rebuilt, sound])
    if len(bad := bad[:MOST_RINGS]):
        rings = at[bad] + 1, values[bad].clip(low, high)
        ax.plot(*rings, "o", color=RED, mfc="none", label="bad cell", clip_on=False)
    _shade(ax, 1 + (spans_of(outlying) if highlight is None else shaded), rows.table.rows)
    ax.set_ylabel(short(with_unit(names[j], unit), 30))
    row_axis(ax, rows.table, rows.table.rows)
    legend(ax)
    return ax


def _shade(ax: Axes, spans: Ints, rows: int) -> None:
    visible = rows * LEAST_SHADE
    if len(spans) > MOST_SHADED:  # shading them all would only tint the whole plot
        spans = spans[lengths(spans) >= visible]
    widths = np.maximum(lengths(spans), visible)
    bars = list(zip(spans.mean(axis=1) - widths / 2, widths, strict=True))
    ax.broken_barh(bars, (0, 1), transform=ax.get_xaxis_transform(), color=ORANGE, alpha=0.25, linewidth=0)


@styled
def time_steps(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """The time from each row to the next.

    Parameters
    ----------
    source, ax, X
        As for `error_curve`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.time_steps(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    if not (clock := analysis.table.clock):
        raise InputError("the table has no time column.")
    ax, steps = axes(ax), np.diff(clock.seconds)
    size, unit = (1, short(clock.name)) if clock.kind == "number" else time_unit(np.nanmedian(np.abs(steps)))
    shown = thinned(steps)
    ax.plot(shown + 2, steps[shown] / size, color=BLUE, linewidth=0.9)
    ax.set_ylabel(f"step, in {unit}")
    row_axis(ax, analysis.table, analysis.table.rows)
    return ax


@styled
def pair(
    source: Source, first: str, second: str, ax: Axes | None = None, *, X: Any = None, color: Any = None
) -> Axes:
    """The sound cells of two columns against each other.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    first, second : str
        The columns across and up.
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the table, which is diagnosed with that estimator's settings.
    color : str or array-like, optional
        "mode", the name of a column, or a value for each row.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.pair(diagnose(datasets.reactor().frame), "T_in", "P_out")
    """
    analysis = analysis_of(source, X)
    ax, rows = axes(ax), rows_of(analysis, None)
    x, y = (rows.sound[:, _position(analysis.fitted.columns, name)] for name in (first, second))
    legend(ax, Colouring.of(rows, color).scatter(ax, x, y))
    ax.set(xlabel=short(first, 40), ylabel=short(second, 30))
    ax.locator_params(nbins=5)
    return ax
