"""Plots against the number of components: the variance, the error and the singular values."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from robpca.plots.sources import (
    Source,
    analysis_of,
    components_of,
    count_of,
    is_diagnosis,
    method_of,
)
from robpca.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SERIES,
    axes,
    legend,
    styled,
)
from robpca.plots.ticks import plain_ticks
from robpca.wording import percent

USUAL_SHARE = 0.95  # of the variance, which textbooks suggest keeping
LEAST_SHOWN, PAST_K = 10, 3  # components, so that the level after the elbow shows
LEAST_RATIO = 1e-17  # under a float's precision, in place of a zero that a log axis cannot show
MOST_MARKED = 60  # points; more markers run into each other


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
    k, asked = count_of(source), getattr(source, "n_components", None)
    if is_diagnosis(source):
        analysis = analysis_of(source)
        methods, asked = (analysis.components.robust.method, "standard"), analysis.settings.n_components
        fits = {name: analysis.fit(name).components for name in methods}
    else:
        fits = {method_of(source): components_of(source)}
    ax, threshold = axes(ax), threshold or (asked if isinstance(asked, float) else USUAL_SHARE)
    for i, (method, components) in enumerate(fits.items()):
        ratios, width = components.ratios[: max(LEAST_SHOWN, k + PAST_K)], 0.8 / len(fits)
        x = np.arange(1, len(ratios) + 1)
        ax.bar(x - 0.4 + (i + 0.5) * width, ratios, width, color=SERIES[i], label=method)
        ax.plot(x, np.cumsum(ratios), ("o-", "s--")[i], color=SERIES[i])
    ax.axhline(threshold, color=GREY, linestyle=":", label=percent(threshold))
    ax.set(xlabel="component", ylabel="share of variance", ylim=(0, 1.04))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return _with_count(ax, k + 0.5, f"k = {k}")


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
    ax, curve = axes(ax), analysis.reconstruction.curve[: max(LEAST_SHOWN, analysis.k + PAST_K)]
    ks = [point.k for point in curve]
    ax.plot(ks, [point.held_out for point in curve], "o-", color=BLUE, label="held-out cells")
    ax.plot(ks, [point.fitted for point in curve], "s--", color=ORANGE, label="fitted cells")
    top = min(ax.get_ylim()[1], 1.3 * curve[0].held_out + 0.05)  # too many components err without bound
    ax.set(xlabel="components", ylabel="variance missed", ylim=(0, top))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return _with_count(ax, analysis.k, f"k = {analysis.k}")


@styled
def singular_values(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """The singular values of the scaled table, over the largest.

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
    >>> ax = plots.singular_values(diagnose(datasets.reactor().frame))
    """
    rank, ax = analysis_of(source, X).rank, axes(ax)
    values = np.maximum(np.array(rank.singular_values) / rank.singular_values[0], LEAST_RATIO)
    ax.semilogy(np.arange(1, len(values) + 1), values, "o-" if len(values) < MOST_MARKED else "-", color=BLUE)
    bottom = min(values.min() / 2, 0.09)  # so that there are always two powers of ten to label
    ax.set(xlabel="component", ylabel="singular value, over the largest", ylim=(bottom, 1.5))
    plain_ticks(ax.yaxis)
    return _with_count(ax, rank.largest_safe_k + 0.5, f"largest safe k = {rank.largest_safe_k}")


def _with_count(ax: Axes, at: float, label: str) -> Axes:
    ax.axvline(at, color=INK, linewidth=0.8, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax
