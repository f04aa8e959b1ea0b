"""Rows drawn across their columns, as spectra are."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from robpca.numerics.arrays import spread_sample
from robpca.plots.colouring import Colouring
from robpca.plots.series import view_range
from robpca.plots.sources import Source, columns_of, components_of, rows_of
from robpca.plots.style import INK, axes, legend, styled
from robpca.plots.ticks import name_ticks

MOST_LINES, MOST_OUTLYING, MOST_CHANNELS = 150, 20, 2000  # more only darken the picture


@styled
def spectra(source: Source, ax: Axes | None = None, *, X: Any = None, color: Any = None) -> Axes:
    """Each row as a line across the columns, with their mean. By default, modes give the colours.

    Parameters
    ----------
    source, ax, X, color
        As for `scores`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.spectra(diagnose(datasets.wide().frame))
    """
    ax, names, rows = axes(ax), columns_of(source), rows_of(source, X)
    colouring = Colouring.by_mode(rows) if color is None else Colouring.of(rows, color)
    x, colours, outlying = spread_sample(len(names), MOST_CHANNELS, 0), colouring.colours(), rows.mode < 0
    for own, most, alpha in ((~outlying, MOST_LINES, 0.35), (outlying, MOST_OUTLYING, 1.0)):
        shown = np.flatnonzero(own)[spread_sample(int(own.sum()), most, 0)]
        lines = [np.column_stack([x, values[x]]) for values in rows.measured[shown]]
        drawn = LineCollection(lines, colors=colours[shown], linewidths=0.6, alpha=alpha, rasterized=True)
        ax.add_collection(drawn)
    mean = ax.plot(x, components_of(source).mean[x], color=INK, label="mean")
    bulk = rows.measured[spread_sample(len(rows.measured), MOST_LINES, 0)][:, x].ravel()
    view = view_range(np.r_[bulk, rows.measured[outlying][:MOST_OUTLYING].ravel()], bulk)
    ax.set(xlim=(-0.5, len(names) - 0.5), ylim=view)
    name_ticks(ax.xaxis, names, 4)
    colouring.add_colour_bar(ax)
    groups = [Line2D([], [], color=own.colour, label=own.label) for own in colouring.groups if own.label]
    legend(ax, groups + mean)
    return ax
