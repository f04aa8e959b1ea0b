"""Plots of the components: variance, loadings and scores."""

from __future__ import annotations

import textwrap

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.errors import InputError
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.plots import style
from robpca.plots.style import (
    BLUE,
    DOTS,
    GREY,
    INK,
    MARKERS,
    MOST_DOTS,
    ORANGE,
    PALE,
    RED,
    SERIES,
    axes,
    legend,
    of_analysis,
    short,
)
from robpca.wording import component_names, percent

ARROW = {"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0, "shrinkB": 0}
MOST_ARROWS, MOST_BARS, MOST_HEATED = 8, 30, 12


@of_analysis
def scree(analysis: Analysis, ax: Axes | None = None, *, threshold: float | None = None) -> Axes:
    """Each component's share of the variance, and the running total: standard against robust."""
    ax, asked = axes(ax), analysis.settings.n_components
    threshold = threshold or (asked if isinstance(asked, float) else 0.95)
    for method, colour, side in ((analysis.components.robust.method, BLUE, -0.2), ("standard", ORANGE, 0.2)):
        ratios = analysis.fit(method).components.ratios[: max(10, analysis.k + 3)]
        x = np.arange(1, len(ratios) + 1)
        ax.bar(x + side, ratios, 0.4, color=colour, label=method)
        ax.plot(x, np.cumsum(ratios), "o-" if side < 0 else "s--", color=colour)
    ax.axhline(threshold, color=GREY, linestyle=":", label=percent(threshold))
    ax.axvline(analysis.k + 0.5, color=INK, linewidth=0.8, label=f"k = {analysis.k}")
    ax.set(xlabel="component", ylabel="share of variance", ylim=(0, 1.04))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


def _plane(analysis: Analysis, ax: Axes, pair: tuple[int, int]) -> tuple[Floats, Floats]:
    """Label the axes; give the sample's scores and the loadings on two components, counted from 1."""
    components = analysis.chosen.components
    if min(pair) < 1 or (max(pair) > len(components) and pair != (1, 2)):
        raise InputError(f"components count from 1 to {len(components)}.")
    chosen = np.array(
        [components.axes[i - 1] if i <= len(components) else 0 * components.axes[0] for i in pair]
    )
    ax.set_xlabel(f"PC{pair[0]} ({percent(components.ratios[pair[0] - 1])})")
    ax.set_ylabel(
        f"PC{pair[1]} ({percent(components.ratios[pair[1] - 1])})" if pair[1] <= len(components) else ""
    )
    points = components.standardise(analysis.chosen.sample) @ chosen.T
    return np.where(analysis.results.verdicts.empty[analysis.sample.rows, None], np.nan, points), chosen


@of_analysis
def biplot(analysis: Analysis, ax: Axes | None = None, *, components: tuple[int, int] = (1, 2)) -> Axes:
    """The scores of the kept rows, with an arrow for each of the strongest columns."""
    ax = axes(ax)
    points, directions = _plane(analysis, ax, components)
    points = points[analysis.chosen.kept]
    reach = np.maximum(np.quantile(np.abs(points), 0.995, axis=0), 1e-9 * np.abs(points).max())
    x, y = points[spread_sample(len(points), MOST_DOTS, 0)].T
    ax.scatter(x, y, 7, GREY, alpha=0.35 if len(x) > 500 else 0.7, **DOTS)
    tips = directions.T * (0.9 * reach / np.maximum(np.abs(directions).max(axis=1), 1e-12)).min()
    shown = _strongest_arrows(directions)
    # Labels stand evenly in a column at each side, so they cannot collide.
    for side, align in ((-1, "right"), (1, "left")):
        own = shown[(tips[shown, 0] >= 0) == (side > 0)]
        own = own[np.argsort(np.arctan2(tips[own, 1], np.abs(tips[own, 0])))]
        for j, height in zip(own, np.linspace(-1.25, 1.25, len(own) + 2)[1:-1], strict=True):
            place, name = reach * (1.12 * side, height), short(analysis.fitted.columns[j], 26)
            ax.annotate("", tips[j], (0, 0), arrowprops=ARROW)
            ax.plot(*np.transpose([tips[j], place]), color=PALE, linewidth=0.7, zorder=0)
            ax.text(place[0], place[1], textwrap.fill(name, 14), ha=align, va="center", fontsize=8)
    ax.set(xlim=(-1.9 * reach[0], 1.9 * reach[0]), ylim=(-1.25 * reach[1], 1.25 * reach[1]))
    return ax


def _strongest_arrows(directions: Floats) -> Ints:
    order = np.argsort(-np.hypot(*directions))
    if len(order) > 60:  # one for each direction, or a spectrum's neighbouring channels take every label
        sectors = np.arctan2(directions[1], directions[0]) // (np.pi / 12)
        order = order[np.sort(np.unique(sectors[order], return_index=True)[1])]
    return order[:MOST_ARROWS]


@of_analysis
def scores(analysis: Analysis, ax: Axes | None = None, *, components: tuple[int, int] = (1, 2)) -> Axes:
    """Scores by class if the table has a label, and against time if not. A class keeps its colour."""
    ax, column = axes(ax), analysis.table.label or analysis.table.segments
    points, _ = _plane(analysis, ax, components)
    labels = np.array(column.take(analysis.sample.rows) if column else [])
    if 0 < len(set(labels)) <= 3 * len(SERIES):
        _scores_by_class(analysis, ax, points, labels)
    else:
        _scores_in_time(analysis, ax, points)
    return ax


def _scores_in_time(analysis: Analysis, ax: Axes, points: Floats) -> None:
    shown = np.union1d(*(style.thinned(series) for series in points.T))
    rows, names = analysis.sample.rows[shown] + 1, (ax.get_xlabel(), ax.get_ylabel())
    for series, name, colour in zip(points[shown].T, names, SERIES, strict=False):
        ax.plot(rows, series, color=colour, linewidth=0.8, label=name)
    style.limit_view(ax, np.repeat(rows, 2), points[shown].ravel(), points[analysis.chosen.kept].ravel())
    style.row_axis(ax, analysis.table, analysis.table.rows)
    ax.set_ylabel("score")
    legend(ax)


def _scores_by_class(analysis: Analysis, ax: Axes, points: Floats, labels: np.ndarray) -> None:
    across, up = (style.view_range(series, series[analysis.chosen.kept]) for series in points.T)
    x, y = points[:, 0].clip(*across), points[:, 1].clip(*up)
    handles: list[Artist] = []
    for i, name in enumerate(np.unique(labels)):
        own = np.flatnonzero(labels == name)
        own, label = own[spread_sample(len(own), MOST_DOTS, 0)], short(name or "(blank)", 16)
        colour, marker = SERIES[i % len(SERIES)], MARKERS[(i + i // len(SERIES)) % len(SERIES)]
        handles.append(ax.scatter(x[own], y[own], 14, colour, marker=marker, alpha=0.7, label=label, **DOTS))
    if (beyond := np.hypot(x - points[:, 0], y - points[:, 1]) > 0).any():
        handles += ax.plot(x[beyond], y[beyond], "o", color=INK, mfc="none", label="off scale", clip_on=False)
    ax.set(xlim=across, ylim=up)
    legend(ax, handles)


@of_analysis
def loadings(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The loadings as a heat map."""
    ax, values = axes(ax), analysis.chosen.components.axes[: min(analysis.k, MOST_HEATED)]
    top = np.abs(values).max()
    image = ax.imshow(values, cmap="RdBu_r", vmin=-top, vmax=top, aspect="auto", interpolation="nearest")
    for (i, j), value in np.ndenumerate(values) if values.shape[1] <= 10 else ():
        ax.text(
            j,
            i,
            f"{value:.2f}",
            ha="center",
            va="center",
            fontsize=8,
            color="white" if abs(value) > 0.6 * top else INK,
        )
    style.name_ticks(ax.xaxis, analysis.fitted.columns)
    style.name_ticks(ax.yaxis, component_names(len(values)))
    ax.figure.colorbar(image, ax=ax, label="loading", fraction=0.04)
    return ax


@of_analysis
def compare_loadings(
    analysis: Analysis, ax: Axes | None = None, *, component: int = 1, comparison: Comparison | None = None
) -> Axes:
    """One component's loadings by each method, matched and sign-aligned, with 95% intervals."""
    ax, comparison, i = axes(ax), comparison or analysis.components, component - 1
    if not 0 <= i < comparison.count:
        raise InputError(f"components count from 1 to {comparison.count}.")
    stability, methods = analysis.stability, comparison.methods
    intervals = {stability.method: stability.components, "standard": stability.standard}
    x = np.arange(len(comparison.columns))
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
            ax.errorbar(
                x + offset,
                match.loadings,
                half,
                fmt=MARKERS[number],
                color=colour,
                elinewidth=0.9,
                label=label,
            )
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
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_ylabel("loading")
    style.name_ticks(ax.xaxis, comparison.columns, MOST_BARS if len(x) <= MOST_BARS else 20)
    legend(ax)
    return ax
