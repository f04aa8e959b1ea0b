"""Plots of the loadings, and of how far they move."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from robpca.diagnosis.comparison import Comparison, Match
from robpca.diagnosis.stability import Stability
from robpca.errors import InputError
from robpca.numerics.arrays import Floats
from robpca.plots.series import thinned
from robpca.plots.sources import (
    Source,
    analysis_of,
    columns_of,
    components_of,
    count_of,
)
from robpca.plots.style import (
    GREY,
    INK,
    LIMIT,
    MARKERS,
    RED,
    SERIES,
    axes,
    legend,
    styled,
)
from robpca.plots.ticks import name_ticks, too_long_to_stand
from robpca.wording import component_names

MOST_BARS, MOST_MAPPED, MOST_NUMBERED = 30, 12, 10  # past these, marks and labels run into each other
MOST_CURVES = 6  # as many as can be told apart by colour
DARK = 0.6  # of the colour scale, past which black digits are hard to read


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
    names, values = columns_of(source), components_of(source).axes[: min(count_of(source), MOST_MAPPED)]
    ax, top, sideways = axes(ax), np.abs(values).max(), too_long_to_stand(names)
    column_axis, component_axis = (ax.yaxis, ax.xaxis) if sideways else (ax.xaxis, ax.yaxis)
    grid = values.T if sideways else values
    image = ax.imshow(grid, cmap="RdBu_r", vmin=-top, vmax=top, aspect="auto", interpolation="nearest")
    for (i, j), value in np.ndenumerate(grid) if max(grid.shape) <= MOST_NUMBERED else ():
        colour = "white" if abs(value) > DARK * top else INK
        ax.text(j, i, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour)
    name_ticks(column_axis, names)
    name_ticks(component_axis, component_names(len(values)))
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
    source, ax, X
        As for `error_curve`.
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
    ax, comparison = axes(ax), comparison or analysis.components
    if not 1 <= component <= comparison.count:
        raise InputError(f"components count from 1 to {comparison.count}.")
    methods, x = comparison.methods, np.arange(len(comparison.columns))
    few, sideways = len(x) <= MOST_BARS, too_long_to_stand(comparison.columns)
    for i, (method, colour) in enumerate(zip(methods, (*SERIES[:4], RED), strict=False)):
        match = method.matches[component - 1]
        values, half = match.loadings, _half_interval(analysis.stability, method.method, match)
        look: dict[str, Any] = {"color": colour, "label": f"{method.method} PC{match.component}"}
        at = x + 0.6 * ((i + 0.5) / len(methods) - 0.5)
        if not few:
            shown = thinned(values)
            low, high = (values - half)[shown], (values + half)[shown]
            ax.fill_between(shown, low, high, color=colour, alpha=0.2, linewidth=0, rasterized=True)
            ax.plot(shown, values[shown], linewidth=0.9, **look)
        elif sideways:
            ax.errorbar(values, at, xerr=half, fmt=MARKERS[i], elinewidth=0.9, **look)
        else:
            ax.errorbar(at, values, yerr=half, fmt=MARKERS[i], elinewidth=0.9, **look)
    column_axis, loading_axis = (ax.yaxis, ax.xaxis) if sideways else (ax.xaxis, ax.yaxis)
    (ax.axvline if sideways else ax.axhline)(0, color=GREY, linewidth=0.6)
    loading_axis.set_label_text("loading")
    column_axis.set_inverted(sideways)
    name_ticks(column_axis, comparison.columns, MOST_BARS if few else 20)
    legend(ax)
    return ax


def _half_interval(stability: Stability, method: str, match: Match) -> Floats:
    """Of each loading. Zero for a method or a component that was not resampled."""
    resampled = {stability.method: stability.components, "standard": stability.standard}.get(method, ())
    if match.component > len(resampled):
        return np.zeros_like(match.loadings)
    own = resampled[match.component - 1]
    return (own.upper - own.lower) / 2


@styled
def noise_response(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """How far each loading vector moves against the added noise. Dotted lines are standard PCA's.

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
    >>> ax = plots.noise_response(diagnose(datasets.reactor().frame))
    """
    stability, ax = analysis_of(source, X).stability, axes(ax)
    levels = [change.strength for change in stability.components[0].noise]
    for i, pair in enumerate(zip(stability.components[:MOST_CURVES], stability.standard, strict=False)):
        chosen, standard = ([change.high for change in own.noise] for own in pair)
        ax.plot(levels, chosen, f"{MARKERS[i]}-", color=SERIES[i], label=f"PC{i + 1}")
        ax.plot(levels, standard, ":", color=SERIES[i], linewidth=0.9)
    ax.axhline(stability.noise_limit, label="limit", **LIMIT)
    ax.set(xlabel="added noise, of each column's spread", xticks=levels)
    ax.set(ylabel="loading change, 95th percentile", ylim=(0, None))
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax
