"""Plots of a monitor's run."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from robpca.errors import InputError
from robpca.monitoring.report import Monitoring
from robpca.plots import style
from robpca.plots.style import BLUE, LIMIT, RED, axes, legend, styled

MOST_BARS = 12


@styled
def control_chart(result: Monitoring, ax: Axes | None = None, *, statistic: str = "statistic") -> Axes:
    """The alarm statistic, or "t2" or "q", for each row, with its limit."""
    watch = result.watch
    known = {
        "statistic": ("alarm statistic", watch.limit),
        "t2": ("T²", watch.t2_limit),
        "q": ("Q", watch.q_limit),
    }
    if statistic not in known:
        raise InputError(f"statistic must be one of {', '.join(known)}.")
    ax, values, (name, limit) = axes(ax), getattr(result.readings, statistic), known[statistic]
    shown = style.thinned(values)
    over = shown[values[shown] > limit]
    ax.plot(shown + 1, values[shown], color=BLUE, linewidth=0.7)
    ax.plot(over + 1, values[over], "o", color=RED, markersize=2.5, label="over the limit", rasterized=True)
    ax.axhline(limit, label="limit", **LIMIT)
    style.distance_axis(ax, "y", values, limit)
    ax.set_ylabel(name)
    style.row_axis(ax, result.table, len(values))
    legend(ax)
    return ax


@styled
def contributions(result: Monitoring, ax: Axes | None = None, *, rows: tuple[int, int] | None = None) -> Axes:
    """How often each column is blamed, in all rows or in an episode's `rows`."""
    ax, blamed = axes(ax), result.readings.blamed[slice(rows[0] - 1, rows[1]) if rows else slice(None)]
    first, ever = (
        np.bincount(some[some >= 0], minlength=len(result.columns)) for some in (blamed[:, 0], blamed)
    )
    worst = np.argsort(-ever, kind="stable")[: np.clip(np.count_nonzero(ever), 4, MOST_BARS)][::-1]
    ax.barh(range(len(worst)), ever[worst], color=style.SKY, label="blamed too")
    ax.barh(range(len(worst)), first[worst], color=BLUE, label="blamed first")
    style.name_ticks(ax.yaxis, [result.columns[j] for j in worst])
    ax.set(xlabel="rows with an alarm", xlim=(0, max(ever.max(), 1) * 1.05))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend(ax)
    return ax
