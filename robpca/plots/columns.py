"""Plots of single columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from robpca.diagnosis.analysis import Analysis
from robpca.errors import InputError
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.numerics.spans import lengths, spans_of
from robpca.plots import style
from robpca.plots.style import (
    BLUE,
    DOTS,
    GREEN,
    INK,
    MOST_DOTS,
    ORANGE,
    RED,
    axes,
    legend,
    of_analysis,
    short,
)
from robpca.wording import amount

MOST_RINGS, MOST_SHADED = 300, 100
TIME_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def _position(table: Table, column: str) -> int:
    return table.columns.index(table.named([column]).columns[0])


def _series(table: Table, column: int) -> Floats:
    return np.concatenate(list(table.select(np.array([column])).map(_only_column)))


def _only_column(_: int, X: Floats) -> Floats:
    return X[:, 0]


@of_analysis
def reconstruction(
    analysis: Analysis,
    column: str,
    ax: Axes | None = None,
    *,
    highlight: Sequence[tuple[int, int]] | None = None,
    whole_range: bool = False,
) -> Axes:
    """One column against what k components rebuild, with its bad cells.

    `highlight` shades spans of rows, by default the outlying ones. Without `whole_range`, far values go off
    the scale so that the rest stays readable.
    """
    ax, table, verdicts, fit = axes(ax), analysis.fitted, analysis.results.verdicts, analysis.chosen
    j, components = _position(table, column), fit.components.top(analysis.k)
    values, unit = _series(table, j), table.units[j]
    rebuilt = np.where(fit.kept, components.rebuild(components.scores(fit.sample))[:, j], np.nan)
    shown, fitted = style.thinned(values), style.thinned(rebuilt)
    label = f"rebuilt (error {short(amount(analysis.reconstruction.column_errors[j], unit))})"
    ax.plot(analysis.sample.rows[fitted] + 1, rebuilt[fitted], color=GREEN, linewidth=0.8, label=label)
    line = "-" if np.isnan(values[shown]).mean() < 0.2 else ".-"  # a reading between two gaps draws no line
    ax.plot(shown + 1, values[shown], line, color=INK, linewidth=0.7, markersize=2, label="measured")

    bulk = values if whole_range else np.r_[rebuilt, analysis.results.sound_sample[:, j]]
    low, high = style.limit_view(ax, shown + 1, values[shown], bulk)
    own = verdicts.cells.where(verdicts.cells.column == j)
    if len(bad := own.row[np.argsort(-np.abs(own.residual))[:MOST_RINGS]].astype(int)):
        ax.plot(
            bad + 1, values[bad].clip(low, high), "o", color=RED, mfc="none", label="bad cell", clip_on=False
        )
    outlying = spans_of(np.flatnonzero(verdicts.row_flags)) + 1
    _shade(ax, outlying if highlight is None else np.array(highlight, int).reshape(-1, 2), table.rows)
    ax.set_ylabel(short(table.columns[j] if unit in table.columns[j] else f"{table.columns[j]} ({unit})", 30))
    style.row_axis(ax, table, table.rows)
    legend(ax)
    return ax


def _shade(ax: Axes, spans: Ints, rows: int) -> None:
    visible = rows / 300
    if len(spans) > MOST_SHADED:  # shading them all would only tint the whole plot
        spans = spans[lengths(spans) >= visible]
    widths = np.maximum(lengths(spans), visible)
    bars = list(zip(spans.mean(axis=1) - widths / 2, widths, strict=True))
    ax.broken_barh(bars, (0, 1), transform=ax.get_xaxis_transform(), color=ORANGE, alpha=0.25, linewidth=0)


@of_analysis
def time_steps(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The time from each row to the next."""
    if not (clock := analysis.table.clock):
        raise InputError("the table has no time column.")
    ax, steps = axes(ax), np.diff(clock.seconds)
    usual = np.nanmedian(np.abs(steps))
    unit = next((unit for unit, size in TIME_UNITS.items() if usual >= size), "seconds")
    unit, size = (short(clock.name), 1) if clock.kind == "number" else (unit, TIME_UNITS[unit])
    shown = style.thinned(steps)
    ax.plot(shown + 2, steps[shown] / size, color=BLUE, linewidth=0.9)
    ax.set_ylabel(f"step, in {unit}")
    style.row_axis(ax, analysis.table, analysis.table.rows)
    return ax


@of_analysis
def pair(analysis: Analysis, first: str, second: str, ax: Axes | None = None) -> Axes:
    """The sound cells of two columns against each other."""
    ax, X = axes(ax), analysis.results.sound_sample
    x, y = (
        X[spread_sample(len(X), MOST_DOTS, 0), _position(analysis.fitted, name)] for name in (first, second)
    )
    ax.scatter(x, y, 8, BLUE, alpha=0.4, **DOTS)
    ax.set(xlabel=short(first, 40), ylabel=short(second, 30))
    ax.locator_params(nbins=5)
    return ax
