"""Plots of the components: variance, loadings and scores."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from robpca.diagnosis.comparison import Comparison
from robpca.errors import InputError
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.plots import style
from robpca.plots.colouring import MOST_CLASSES, Colouring
from robpca.plots.sources import Fitted, Rows, Source, analysis_of, fitted_of, is_diagnosis, rows_of
from robpca.plots.style import (
    BLUE,
    DOTS,
    GREY,
    INK,
    MARKERS,
    MOST_DOTS,
    PALE,
    RED,
    SERIES,
    axes,
    legend,
    short,
    styled,
)
from robpca.wording import component_names, percent

ARROW = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0}
# Past these, labels and marks run into each other.
MOST_ARROWS, MOST_BARS, MOST_HEATED, MOST_NUMBERED, MOST_RINGS = 8, 30, 12, 10, 200


@styled
def scree(source: Source, ax: Axes | None = None, *, threshold: float | None = None) -> Axes:
    """Each component's share of the variance, and the running total.

    A diagnosis shows standard against robust. An estimator shows the components that it kept.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    threshold : float, optional
        A share of the variance to mark. By default the one that was asked for, or 0.95.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import RobustPCA, datasets, plots
    >>> frame = datasets.reactor().frame
    >>> ax = plots.scree(RobustPCA().fit(frame))
    """
    fitted = fitted_of(source)
    if is_diagnosis(source):
        analysis = analysis_of(source)
        methods = (analysis.components.robust.method, "standard")
        fits, asked = (
            {name: analysis.fit(name).components for name in methods},
            analysis.settings.n_components,
        )
    else:
        fits, asked = {fitted.method: fitted.components}, getattr(source, "n_components", None)
    ax, threshold = axes(ax), threshold or (asked if isinstance(asked, float) else 0.95)
    for i, (method, components) in enumerate(fits.items()):
        ratios, width = components.ratios[: max(10, fitted.k + 3)], 0.8 / len(fits)
        x = np.arange(1, len(ratios) + 1)
        ax.bar(x - 0.4 + (i + 0.5) * width, ratios, width, color=SERIES[i], label=method)
        ax.plot(x, np.cumsum(ratios), ("o-", "s--")[i], color=SERIES[i])
    ax.axhline(threshold, color=GREY, linestyle=":", label=percent(threshold))
    ax.axvline(fitted.k + 0.5, color=INK, linewidth=0.8, label=f"k = {fitted.k}")
    ax.set(xlabel="component", ylabel="share of variance", ylim=(0, 1.04))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


def _plane(fitted: Fitted, ax: Axes, pair: tuple[int, int]) -> Floats:
    """Label the axes, and give the loadings on two components, counted from 1."""
    components = fitted.components
    if min(pair) < 1 or (max(pair) > len(components) and pair != (1, 2)):
        raise InputError(f"components count from 1 to {len(components)}.")
    chosen = np.array(
        [components.axes[i - 1] if i <= len(components) else 0 * components.axes[0] for i in pair]
    )
    ax.set_xlabel(f"PC{pair[0]} ({percent(components.ratios[pair[0] - 1])})")
    ax.set_ylabel(
        f"PC{pair[1]} ({percent(components.ratios[pair[1] - 1])})" if pair[1] <= len(components) else ""
    )
    return chosen


def _points(fitted: Fitted, rows: Rows, directions: Floats) -> Floats:
    """(rows, 2) scores. Only a method that repairs nothing has gaps left to predict."""
    components, X = fitted.components, rows.repaired
    if (np.isnan(X).any(axis=1) & rows.kept).any():
        return components.scores(X) @ components.axes @ directions.T
    return components.standardise(X) @ directions.T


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
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table, optional
        The rows to draw with an estimator. Without them there are only arrows.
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
    >>> ax = plots.biplot(RobustPCA().fit(frame), X=frame, color="T_in")
    """
    fitted, ax = fitted_of(source), axes(ax)
    directions = _plane(fitted, ax, components)
    reach = np.abs(directions).max(axis=1).clip(1e-9)
    if is_diagnosis(source) or X is not None or color is not None:
        rows = rows_of(source, X)
        points = np.where(rows.kept[:, None], _points(fitted, rows, directions), np.nan)
        if len(sizes := np.abs(points[rows.kept])):
            reach = np.maximum(np.quantile(sizes, 0.995, axis=0), 1e-9 * sizes.max())
        if color is None:
            x, y = points[rows.kept][spread_sample(len(sizes), MOST_DOTS, 0)].T
            ax.scatter(x, y, 7, GREY, alpha=0.35 if len(x) > 500 else 0.7, **DOTS)
        else:
            legend(ax, Colouring.of(rows, color).scatter(ax, *points.T))
    tips = directions.T * (0.9 * reach / np.maximum(np.abs(directions).max(axis=1), 1e-12)).min()
    shown = _strongest_arrows(directions)
    # Labels stand evenly in a column at each side, so they cannot collide.
    for side, align in ((-1, "right"), (1, "left")):
        own = shown[(tips[shown, 0] >= 0) == (side > 0)]
        own = own[np.argsort(np.arctan2(tips[own, 1], np.abs(tips[own, 0])))]
        for j, height in zip(own, np.linspace(-1.25, 1.25, len(own) + 2)[1:-1], strict=True):
            place, name = (
                reach * (1.12 * side, height),
                short(fitted.columns[j], 42 if len(own) < 6 else 26, 15),
            )
            ax.annotate("", tips[j], (0, 0), arrowprops=ARROW | {"color": BLUE if color is None else INK})
            ax.plot(*np.transpose([tips[j], place]), color=PALE, linewidth=0.7, zorder=0)
            ax.text(place[0], place[1], name, ha=align, va="center", fontsize=8)
    ax.set(xlim=(-1.9 * reach[0], 1.9 * reach[0]), ylim=(-1.25 * reach[1], 1.25 * reach[1]))
    return ax


def _strongest_arrows(directions: Floats) -> Ints:
    order = np.argsort(-np.hypot(*directions))
    if len(order) > 60:  # one for each direction, or a spectrum's neighbouring channels take every label
        sectors = np.arctan2(directions[1], directions[0]) // (np.pi / 12)
        order = order[np.sort(np.unique(sectors[order], return_index=True)[1])]
    return order[:MOST_ARROWS]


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
    ax, fitted, rows = axes(ax), fitted_of(source), rows_of(source, X)
    points = _points(fitted, rows, _plane(fitted, ax, components))
    if color is None and is_diagnosis(source):
        table = analysis_of(source).table
        if (column := table.label or table.segments) and len(
            set(column.take(rows.positions))
        ) <= MOST_CLASSES:
            color = column.name
    if color is None and rows.mode.max() < 1:
        _scores_in_time(ax, rows, points)
    else:
        _scores_in_colour(
            ax, rows, points, Colouring.by_mode(rows) if color is None else Colouring.of(rows, color)
        )
    return ax


def _scores_in_time(ax: Axes, rows: Rows, points: Floats) -> None:
    shown = np.union1d(*(style.thinned(series) for series in points.T))
    x, names = rows.positions[shown] + 1, (ax.get_xlabel(), ax.get_ylabel())
    for series, name, colour in zip(points[shown].T, names, SERIES, strict=False):
        ax.plot(x, series, color=colour, linewidth=0.8, label=name)
    style.limit_view(ax, np.repeat(x, 2), points[shown].ravel(), points[rows.kept].ravel())
    style.row_axis(ax, rows, rows.total)
    ax.set_ylabel("score")
    legend(ax)


def _scores_in_colour(ax: Axes, rows: Rows, points: Floats, colouring: Colouring) -> None:
    across, up = (style.view_range(series, series[rows.kept]) for series in points.T)
    x, y = points[:, 0].clip(*across), points[:, 1].clip(*up)
    handles = colouring.scatter(ax, x, y)
    if len(beyond := np.flatnonzero(np.hypot(x - points[:, 0], y - points[:, 1]) > 0)):
        beyond = beyond[spread_sample(len(beyond), MOST_RINGS, 0)]
        handles += ax.plot(x[beyond], y[beyond], "o", color=INK, mfc="none", label="off scale", clip_on=False)
    ax.set(xlim=across, ylim=up)
    legend(ax, handles)


@styled
def loadings(source: Source, ax: Axes | None = None) -> Axes:
    """The loadings as a heat map.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import RobustPCA, datasets, plots
    >>> frame = datasets.reactor().frame
    >>> ax = plots.loadings(RobustPCA().fit(frame))
    """
    fitted, ax = fitted_of(source), axes(ax)
    values = fitted.components.axes[: min(fitted.k, MOST_HEATED)]
    top, sideways = np.abs(values).max(), style.too_long_to_stand(fitted.columns)
    column_axis, component_axis = (ax.yaxis, ax.xaxis) if sideways else (ax.xaxis, ax.yaxis)
    grid = values.T if sideways else values
    image = ax.imshow(grid, cmap="RdBu_r", vmin=-top, vmax=top, aspect="auto", interpolation="nearest")
    for (i, j), value in np.ndenumerate(grid) if max(grid.shape) <= MOST_NUMBERED else ():
        colour = "white" if abs(value) > 0.6 * top else INK
        ax.text(j, i, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour)
    style.name_ticks(column_axis, fitted.columns)
    style.name_ticks(component_axis, component_names(len(values)))
    ax.figure.colorbar(image, ax=ax, label="loading", fraction=0.04)
    return ax


@styled
def compare_loadings(
    source: Source,
    ax: Axes | None = None,
    *,
    X: Any = None,
    component: int = 1,
    comparison: Comparison | None = None,
) -> Axes:
    """One component's loadings by each method, matched and sign-aligned, with 95% intervals.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the table, which is diagnosed with that estimator's settings.
    component : int
        Counted from 1.
    comparison : Comparison, optional
        From `Analysis.compare`, to show further methods.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.compare_loadings(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    ax, comparison, i = axes(ax), comparison or analysis.components, component - 1
    if not 0 <= i < comparison.count:
        raise InputError(f"components count from 1 to {comparison.count}.")
    stability, methods = analysis.stability, comparison.methods
    intervals = {stability.method: stability.components, "standard": stability.standard}
    x, sideways = np.arange(len(comparison.columns)), style.too_long_to_stand(comparison.columns)
    for number, (method, colour) in enumerate(zip(methods, (*SERIES[:4], RED), strict=False)):
        match, known = method.matches[i], intervals.get(method.method, ())
        half = (
            (own.upper - own.lower) / 2
            if (own := known[match.component - 1] if match.component <= len(known) else None)
            else 0 * x
        )
        label = f"{method.method} PC{match.component}"
        if len(x) <= MOST_BARS:
            offset = 0.6 * ((number + 0.5) / len(methods) - 0.5)
            at = x + offset
            look: dict[str, Any] = {
                "fmt": MARKERS[number],
                "color": colour,
                "elinewidth": 0.9,
                "label": label,
            }
            if sideways:
                ax.errorbar(match.loadings, at, xerr=half, **look)
            else:
                ax.errorbar(at, match.loadings, yerr=half, **look)
        else:
            ax.fill_between(
                x,
                match.loadings - half,
                match.loadings + half,
                color=colour,
                alpha=0.2,
                linewidth=0,
                rasterized=True,
            )
            ax.plot(x, match.loadings, color=colour, linewidth=0.9, label=label, rasterized=len(x) > 2000)
    column_axis, loading_axis = (ax.yaxis, ax.xaxis) if sideways else (ax.xaxis, ax.yaxis)
    (ax.axvline if sideways else ax.axhline)(0, color=GREY, linewidth=0.6)
    loading_axis.set_label_text("loading")
    column_axis.set_inverted(sideways)
    style.name_ticks(column_axis, comparison.columns, MOST_BARS if len(x) <= MOST_BARS else 20)
    legend(ax)
    return ax
