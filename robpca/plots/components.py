"""Plots of the components: variance, loadings and scores."""

from __future__ import annotations

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from robpca.core.arrays import Floats, spread_sample
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.errors import InputError
from robpca.plots import style
from robpca.plots.style import BLUE, GREY, INK, ORANGE, PALE, RED, SERIES, axes, legend, of_analysis, short
from robpca.wording import component_names, percent

MOST_ARROWS, MOST_DOTS, MOST_BARS, MOST_HEATED = 8, 3000, 30, 12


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
    return np.where(analysis.survey.verdicts.empty[analysis.sample.rows, None], np.nan, points), chosen


@of_analysis
def biplot(analysis: Analysis, ax: Axes | None = None, *, components: tuple[int, int] = (1, 2)) -> Axes:
    """The scores of the kept rows, with an arrow for each of the strongest columns."""
    ax = axes(ax)
    points, directions = _plane(analysis, ax, components)
    points = points[analysis.chosen.kept]
    reach = np.maximum(np.quantile(np.abs(points), 0.995, axis=0), 1e-9 * np.abs(points).max())
    ax.scatter(
        *points[spread_sample(len(points), MOST_DOTS, 0)].T,
        7,
        GREY,
        alpha=0.35 if len(points) > 500 else 0.7,
        linewidths=0,
        rasterized=True,
    )
    tips = directions.T * (0.9 * reach / np.maximum(np.abs(directions).max(axis=1), 1e-12)).min()
    strength = np.hypot(*directions)
    # The strongest in each direction, so that the neighbouring channels of a spectrum do not take every
    # label.
    sectors = (
        (np.arctan2(*directions[::-1]) // (np.pi / 12)).astype(int)
        if len(strength) > 60
        else np.arange(len(strength))
    )
    order = np.argsort(-strength)
    shown = order[np.sort(np.unique(sectors[order], return_index=True)[1])][:MOST_ARROWS]
    for side in (-1, 1):
        own = sorted(
            (j for j in shown if (tips[j, 0] >= 0) == (side > 0)),
            key=lambda j: np.arctan2(tips[j, 1], abs(tips[j, 0])),
        )
        # Labels stand evenly in a column at each side, so they cannot collide.
        for j, height in zip(own, np.linspace(-1, 1, len(own) + 2)[1:-1] * 1.25, strict=True):
            ax.annotate(
                "",
                tips[j],
                (0, 0),
                arrowprops={"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0, "shrinkB": 0},
            )
            ax.plot(
                [tips[j, 0], 1.12 * side * reach[0]],
                [tips[j, 1], height * reach[1]],
                color=PALE,
                linewidth=0.7,
                zorder=0,
            )
            ax.text(
                1.14 * side * reach[0],
                height * reach[1],
                textwrap.fill(short(analysis.fitted.columns[j], 26), 14),
                ha="left" if side > 0 else "right",
                va="center",
                fontsize=8,
            )
    ax.set(xlim=(-1.9 * reach[0], 1.9 * reach[0]), ylim=(-1.25 * reach[1], 1.25 * reach[1]))
    return ax


@of_analysis
def scores(analysis: Analysis, ax: Axes | None = None, *, components: tuple[int, int] = (1, 2)) -> Axes:
    """Scores by class if the table has a label, and against time if not. A class keeps its colour."""
    ax, kept, rows = axes(ax), analysis.chosen.kept, analysis.sample.rows
    points, _ = _plane(analysis, ax, components)
    column = analysis.table.label or analysis.table.segments
    labels = np.array(column.take(rows) if column else [])
    if not column or len(classes := np.unique(labels)) > 3 * len(SERIES):
        names = ax.get_xlabel(), ax.get_ylabel()
        shown = np.union1d(*(style.thinned(series) for series in points.T))
        for series, name, colour in zip(points[shown].T, names, SERIES, strict=False):
            ax.plot(rows[shown] + 1, series, color=colour, linewidth=0.8, label=name)
        style.limit_view(ax, np.repeat(rows[shown] + 1, 2), points[shown].ravel(), points[kept].ravel())
        style.row_axis(ax, analysis.table, analysis.table.rows)
        ax.set_ylabel("score")
        legend(ax)
        return ax
    (left, right), (low, high) = (style.view_range(series, series[kept]) for series in points.T)
    inside, handles = np.clip(points, [left, low], [right, high]), []
    for i, name in enumerate(classes):
        own = np.flatnonzero(labels == name)
        own = own[spread_sample(len(own), MOST_DOTS, 0)]
        look = {
            "color": SERIES[i % len(SERIES)],
            "marker": style.MARKERS[(i + i // len(SERIES)) % len(SERIES)],
        }
        handles.append(
            ax.scatter(
                *inside[own].T,
                14,
                alpha=0.7,
                linewidths=0,
                label=short(name or "(blank)", 16),
                rasterized=True,
                clip_on=False,
                **look,
            )
        )
    if (beyond := (np.abs(inside - points) > 0).any(axis=1)).any():
        handles.append(
            ax.scatter(
                *inside[beyond].T,
                40,
                "none",
                edgecolors=INK,
                label="off scale",
                clip_on=False,
                rasterized=True,
            )
        )
    ax.set(xlim=(left, right), ylim=(low, high))
    legend(ax, handles)
    return ax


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
    stability, methods = analysis.stability, (comparison.robust, comparison.standard, *comparison.others)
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
                fmt=style.MARKERS[number],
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
