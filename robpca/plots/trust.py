"""Plots of how far the components can be trusted."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from robpca.plots.sources import Source, analysis_of
from robpca.plots.style import (
    BLUE,
    INK,
    LIMIT,
    MARKERS,
    ORANGE,
    SERIES,
    axes,
    legend,
    plain_ticks,
    styled,
)

MOST_CURVES = 6  # as many as can be told apart by colour


@styled
def error_curve(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """The share of variance that k components miss, on fitted and on held-out cells.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the table, which is diagnosed with that estimator's settings.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.error_curve(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    ax, curve = axes(ax), analysis.reconstruction.curve[: max(12, analysis.k + 4)]
    ks = [point.k for point in curve]
    ax.plot(ks, [point.held_out for point in curve], "o-", color=BLUE, label="held-out cells")
    ax.plot(ks, [point.fitted for point in curve], "s--", color=ORANGE, label="fitted cells")
    ax.axvline(analysis.k, color=INK, linewidth=0.8, label=f"k = {analysis.k}")
    ax.set(
        xlabel="components",
        ylabel="variance missed",
        ylim=(0, min(ax.get_ylim()[1], 1.3 * curve[0].held_out + 0.05)),
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


@styled
def noise_response(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """How far each loading vector moves against the added noise. Dotted lines are standard PCA's.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the table, which is diagnosed with that estimator's settings.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.noise_response(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    ax, stability = axes(ax), analysis.stability
    levels = [change.strength for change in stability.components[0].noise]
    for i, (own, standard) in enumerate(
        zip(stability.components[:MOST_CURVES], stability.standard, strict=False)
    ):
        ax.plot(
            levels,
            [change.high for change in own.noise],
            f"{MARKERS[i]}-",
            color=SERIES[i],
            label=f"PC{i + 1}",
        )
        ax.plot(levels, [change.high for change in standard.noise], ":", color=SERIES[i], linewidth=0.9)
    ax.axhline(stability.noise_limit, label="limit", **LIMIT)
    ax.set(
        xlabel="added noise, of each column's spread",
        ylabel="loading change, 95th percentile",
        xticks=levels,
        ylim=(0, None),
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


@styled
def singular_values(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """The singular values of the scaled table, over the largest.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the table, which is diagnosed with that estimator's settings.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.singular_values(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    ax, rank = axes(ax), analysis.rank
    values = np.maximum(np.array(rank.singular_values) / rank.singular_values[0], 1e-17)
    ax.semilogy(np.arange(1, len(values) + 1), values, "o-" if len(values) < 60 else "-", color=BLUE)
    ax.axvline(
        rank.largest_safe_k + 0.5, color=INK, linewidth=0.8, label=f"largest safe k = {rank.largest_safe_k}"
    )
    ax.set(
        xlabel="component", ylabel="singular value, over the largest", ylim=(min(values.min() / 2, 0.09), 1.5)
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    plain_ticks(ax.yaxis)
    legend(ax)
    return ax
