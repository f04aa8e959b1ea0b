"""Rows drawn across their columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from robpca.numerics.arrays import spread_sample
from robpca.plots import style
from robpca.plots.colouring import Colouring
from robpca.plots.sources import Source, fitted_of, rows_of
from robpca.plots.style import INK, axes, legend, styled

MOST_LINES, MOST_OUTLYING, MOST_CHANNELS = 150, 20, 2000  # more only darken the picture


@styled
def spectra(source: Source, ax: Axes | None = None, *, X: Any = None, color: Any = None) -> Axes:
    """Each row as a line across the columns, with their mean. By default, modes give the colours.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : Axes, optional
    X : DataFrame, array or Table
        With an estimator: the rows to draw.
    color : str or array-like, optional
        "mode", the name of a column, or a value for each row.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.spectra(diagnose(datasets.wide().frame))
    """
    fitted, rows = fitted_of(source), rows_of(source, X)
    ax, colouring = axes(ax), Colouring.by_mode(rows) if color is None else Colouring.of(rows, color)
    x, colours = spread_sample(len(fitted.columns), MOST_CHANNELS, 0), colouring.colours()
    for own, most, alpha in ((rows.mode >= 0, MOST_LINES, 0.35), (rows.mode < 0, MOST_OUTLYING, 1.0)):
        shown = np.flatnonzero(own)[spread_sample(int(own.sum()), most, 0)]
        lines = [np.column_stack([x, values[x]]) for values in rows.measured[shown]]
        ax.add_collection(
            LineCollection(lines, colors=colours[shown], linewidths=0.6, alpha=alpha, rasterized=True)
        )
    mean = ax.plot(x, fitted.components.mean[x], color=INK, label="mean")
    some = rows.measured[spread_sample(len(rows.measured), MOST_LINES, 0)][:, x]
    ax.set(
        xlim=(-0.5, len(fitted.columns) - 0.5),
        ylim=style.view_range(
            np.r_[some.ravel(), rows.measured[rows.mode < 0][:MOST_OUTLYING].ravel()], some.ravel()
        ),
    )
    style.name_ticks(ax.xaxis, fitted.columns, 4)
    colouring.add_colour_bar(ax)
    legend(
        ax,
        [
            *(Line2D([], [], color=own.colour, label=own.label) for own in colouring.groups if own.label),
            *mean,
        ],
    )
    return ax
