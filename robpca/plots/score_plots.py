"""Plots of the rows on two components."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from robpca.errors import InputError
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.numerics.components import Components
from robpca.plots.colouring import MOST_CLASSES, Colouring
from robpca.plots.series import limit_view, thinned, view_range
from robpca.plots.sources import (
    Rows,
    Source,
    columns_of,
    components_of,
    is_diagnosis,
    rows_of,
)
from robpca.plots.style import (
    BLUE,
    DOTS,
    GREY,
    INK,
    MOST_DOTS,
    PALE,
    SERIES,
    axes,
    legend,
    short,
    styled,
)
from robpca.plots.ticks import row_axis
from robpca.wording import percent

ARROW = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0}
MOST_ARROWS, MOST_RINGS = 8, 200  # past these, labels and marks run into each other
# Of so many columns, each sector gets one arrow, or a spectrum's neighbouring channels would take them all.
MANY_COLUMNS, SECTOR = 60, np.pi / 12
IN_VIEW = 0.995  # of the scores, so that a few far ones do not shrink the rest
LABELS_AT, WIDTH, HEIGHT = 1.12, 1.9, 1.25  # in a biplot, as multiples of the reach of those scores


@styled
def biplot(
    source: Source,
    ax: Axes | None = None,
    *,
    X: Any = None,
    color: Any = None,
    components: tuple[int, int] = (1, 2),
) -> Axes:
    """The scores of the kept rows, with an arrow for each of the strongest columns.

    Parameters
    ----------
    source, ax, X, color, components
        As for `scores`. With an estimator and no `X`, there are only arrows.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import RobustPCA, datasets, plots
    >>> frame = datasets.reactor().frame
    >>> ax = plots.biplot(RobustPCA().fit(frame), X=frame, color="T_in")
    """
    ax, fitted = axes(ax), components_of(source)
    directions = _plane(fitted, ax, components)
    longest = np.abs(directions).max(axis=1).clip(1e-9)
    reach = longest  # of the view, on each axis
    if is_diagnosis(source) or X is not None or color is not None:
        rows = rows_of(source, X)
        points = np.where(rows.kept[:, None], _points(fitted, rows, directions), np.nan)
        if len(sizes := np.abs(points[rows.kept])):
            reach = np.maximum(np.quantile(sizes, IN_VIEW, axis=0), 1e-9 * sizes.max())
        if color is None:
            x, y = points[rows.kept][spread_sample(len(sizes), MOST_DOTS, 0)].T
            ax.scatter(x, y, 7, GREY, alpha=0.35 if len(x) > 500 else 0.7, **DOTS)
        else:
            legend(ax, Colouring.of(rows, color).scatter(ax, *points.T))
    shown, names = _strongest_arrows(directions), columns_of(source)
    tips = directions.T[shown] * 0.9 * (reach / longest)[directions.any(axis=1)].min()
    _arrows(ax, tips, [names[j] for j in shown], reach, BLUE if color is None else INK)
    return ax


def _strongest_arrows(directions: Floats) -> Ints:
    order = np.argsort(-np.hypot(*directions))
    if len(order) > MANY_COLUMNS:
        sectors = np.arctan2(directions[1], directions[0]) // SECTOR
        order = order[np.sort(np.unique(sectors[order], return_index=True)[1])]
    return order[:MOST_ARROWS]


def _arrows(ax: Axes, tips: Floats, names: list[str], reach: Floats, colour: str) -> None:
    """Their labels stand evenly in a column at each side, so they cannot collide."""
    for side, align in ((-1, "right"), (1, "left")):
        own = np.flatnonzero((tips[:, 0] >= 0) == (side > 0))
        own = own[np.argsort(np.arctan2(tips[own, 1], np.abs(tips[own, 0])))]
        for j, height in zip(own, np.linspace(-HEIGHT, HEIGHT, len(own) + 2)[1:-1], strict=True):
            x, y = reach * (LABELS_AT * side, height)
            ax.annotate("", tips[j], (0, 0), arrowprops=ARROW | {"color": colour})
            ax.plot([tips[j, 0], x], [tips[j, 1], y], color=PALE, linewidth=0.7, zorder=0)
            ax.text(x, y, short(names[j], 42 if len(own) < 6 else 26, 15), ha=align, va="center", fontsize=8)
    ax.set(xlim=(-WIDTH * reach[0], WIDTH * reach[0]), ylim=(-HEIGHT * reach[1], HEIGHT * reach[1]))


@styled
def scores(
    source: Source,
    ax: Axes | None = None,
    *,
    X: Any = None,
    color: Any = None,
    components: tuple[int, int] = (1, 2),
) -> Axes:
    """Each row on two components.

    Without `color`, rows are coloured by their label, or else by their mode. If they have neither, the
    scores are drawn against time.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the rows to draw.
    color : str or array-like, optional
        "mode", the name of a column, or a value for each row.
    components : (int, int)
        Those across and up, counted from 1.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import RobustPCA, datasets, plots
    >>> frame = datasets.reactor().frame
    >>> ax = plots.scores(RobustPCA().fit(frame), X=frame, color=frame.index.hour)
    """
    ax, fitted, rows = axes(ax), components_of(source), rows_of(source, X)
    points = _points(fitted, rows, _plane(fitted, ax, components))
    if color is None and isinstance(table := rows.table, Table):
        column = table.label or table.segments
        if column and len(set(column.take(rows.positions))) <= MOST_CLASSES:
            color = column.name
    if color is not None:
        _scores_in_colour(ax, rows, points, Colouring.of(rows, color))
    elif rows.mode.max() > 0:
        _scores_in_colour(ax, rows, points, Colouring.by_mode(rows))
    else:
        _scores_in_time(ax, rows, points)
    return ax


def _scores_in_time(ax: Axes, rows: Rows, points: Floats) -> None:
    shown = np.union1d(*(thinned(series) for series in points.T))
    x, names = rows.positions[shown] + 1, (ax.get_xlabel(), ax.get_ylabel())
    for series, name, colour in zip(points[shown].T, names, SERIES, strict=False):
        ax.plot(x, series, color=colour, linewidth=0.8, label=name)
    limit_view(ax, np.repeat(x, 2), points[shown].ravel(), points[rows.kept].ravel())
    row_axis(ax, rows.table, rows.table.rows)
    ax.set_ylabel("score")
    legend(ax)


def _scores_in_colour(ax: Axes, rows: Rows, points: Floats, colouring: Colouring) -> None:
    across, up = (view_range(series, series[rows.kept]) for series in points.T)
    x, y = points[:, 0].clip(*across), points[:, 1].clip(*up)
    handles = colouring.scatter(ax, x, y)
    if len(beyond := np.flatnonzero(np.hypot(x - points[:, 0], y - points[:, 1]) > 0)):
        beyond = beyond[spread_sample(len(beyond), MOST_RINGS, 0)]
        handles += ax.plot(x[beyond], y[beyond], "o", color=INK, mfc="none", label="off scale", clip_on=False)
    ax.set(xlim=across, ylim=up)
    legend(ax, handles)


def _plane(components: Components, ax: Axes, pair: tuple[int, int]) -> Floats:
    """Label the axes, and give the loadings on two components, counted from 1. A PC2 that is absent is 0."""
    if min(pair) < 1 or (max(pair) > len(components) and pair != (1, 2)):
        raise InputError(f"components count from 1 to {len(components)}.")
    directions = np.zeros((2, len(components.mean)))
    for direction, axis, number in zip(directions, (ax.xaxis, ax.yaxis), pair, strict=True):
        if number <= len(components):
            direction[:] = components.axes[number - 1]
            axis.set_label_text(f"PC{number} ({percent(components.ratios[number - 1])})")
    return directions


def _points(components: Components, rows: Rows, directions: Floats) -> Floats:
    """(rows, 2) scores. Only a method that repairs nothing has gaps left to predict."""
    if (np.isnan(rows.repaired).any(axis=1) & rows.kept).any():
        return components.scores(rows.repaired) @ components.axes @ directions.T
    return components.standardise(rows.repaired) @ directions.T
