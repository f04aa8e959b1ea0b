"""Plots of a monitor's run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from robpca.errors import InputError
from robpca.numerics.arrays import spread_sample
from robpca.plots.series import MOST_POINTS, plot_measured, thinned
from robpca.plots.style import BLUE, GREEN, LIMIT, ORANGE, RED, SKY, axes, legend, short, styled
from robpca.plots.ticks import distance_axis, name_ticks, row_axis

if TYPE_CHECKING:  # the page of a diagnosis should not wait for it
    from robpca.monitoring.result import Alarm, Monitoring

LEAST_BARS, MOST_BARS, MOST_SIGNALS = 4, 12, 4  # as many as stay legible
LEAST_MARGIN = 30  # rows on each side of an episode, to show what is usual


@styled
def control_chart(result: Monitoring, ax: Axes | None = None, *, statistic: str = "statistic") -> Axes:
    """A monitor's statistic for each row, with its limit.

    Parameters
    ----------
    result : Monitoring
        From `Monitor.run`.
    ax : Axes, optional
    statistic : "statistic", "t2" or "q"
        The first is the one that raises alarms.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import Monitor, datasets, plots
    >>> run = Monitor().fit(datasets.plant(faults=False).frame).run(datasets.plant().frame)
    >>> ax = plots.control_chart(run)
    """
    baseline = result.baseline
    known = {
        "statistic": ("alarm statistic", baseline.limit),
        "t2": ("T²", baseline.t2_limit),
        "q": ("Q", baseline.q_limit),
    }
    if statistic not in known:
        raise InputError(f"statistic must be one of {', '.join(known)}.")
    ax, values, (name, limit) = axes(ax), getattr(result.statistics, statistic), known[statistic]
    shown = thinned(values)
    over = shown[values[shown] > limit]
    ax.plot(shown + 1, values[shown], color=BLUE, linewidth=0.7)
    ax.plot(over + 1, values[over], "o", color=RED, markersize=2.5, label="over the limit", rasterized=True)
    ax.axhline(limit, label="limit", **LIMIT)
    distance_axis(ax, "y", values, limit)
    ax.set_ylabel(name)
    row_axis(ax, result.table, len(values))
    legend(ax)
    return ax


@styled
def contributions(result: Monitoring, ax: Axes | None = None, *, rows: tuple[int, int] | None = None) -> Axes:
    """How often a monitor blames each column.

    Parameters
    ----------
    result : Monitoring
        From `Monitor.run`.
    ax : Axes, optional
    rows : (first, last), optional
        Only these rows, such as an episode's, counted from 1.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import Monitor, datasets, plots
    >>> run = Monitor().fit(datasets.plant(faults=False).frame).run(datasets.plant().frame)
    >>> ax = plots.contributions(run)
    """
    start, stop = _positions(result, rows) if rows else (1, None)
    ax, blamed = axes(ax), result.statistics.blamed[start - 1 : stop]
    first, ever = (
        np.bincount(some[some >= 0], minlength=len(result.columns)) for some in (blamed[:, 0], blamed)
    )
    worst = np.argsort(-ever, kind="stable")[: np.clip(np.count_nonzero(ever), LEAST_BARS, MOST_BARS)][::-1]
    ax.barh(range(len(worst)), ever[worst], color=SKY, label="blamed too")
    ax.barh(range(len(worst)), first[worst], color=BLUE, label="blamed first")
    name_ticks(ax.yaxis, [result.columns[j] for j in worst])
    ax.set(xlabel="rows with an alarm", xlim=(0, max(ever.max(), 1) * 1.05))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend(ax)
    return ax


def _positions(result: Monitoring, numbers: Sequence[int]) -> list[int]:
    """Where on the axis, from 1, the rows with these numbers are."""
    return (result.table.rows_numbered(numbers) + 1).tolist() if result.table else list(numbers)


def signals_shown(episode: Alarm) -> list[str]:
    """The worst columns, in the order in which they left."""
    return [blame.column for blame in episode.blame if blame.column in episode.columns[:MOST_SIGNALS]]


@styled
def episode_signals(result: Monitoring, episode: Alarm, ax: Any = None) -> Any:
    """An episode's columns as measured and as expected, one on each axes, with the rows around it."""
    if not (names := signals_shown(episode)):
        raise InputError("this episode blames no column, so it has no signal to show.")
    (first, last), panels = _positions(result, episode.rows), np.atleast_1d(axes(ax, len(names)))
    margin = max((last - first) // 2, LEAST_MARGIN)
    start, stop = max(first - 1 - margin, 0), min(last + margin, len(result.statistics.alarm))
    blamed = {blame.column: blame for blame in episode.blame}
    told = [row - 1 for blame in episode.blame for row in _positions(result, (blame.left, blame.row))]
    rows = np.union1d(start + spread_sample(stop - start, MOST_POINTS, 0), told)
    measured, expected = result.signals(rows, episode.columns)
    for panel, name in zip(panels, names, strict=False):
        j, blame = episode.columns.index(name), blamed[name]
        panel.plot(rows + 1, expected[:, j], color=GREEN, linewidth=0.8, label="expected")
        plot_measured(panel, rows + 1, measured[:, j])
        (left,) = _positions(result, [blame.left])
        panel.axvspan(left - 0.5, last + 0.5, color=ORANGE, alpha=0.2, linewidth=0, label="since it left")
        panel.set_ylabel(short(name, 18) + ("" if blame.unit in name else f"\n{short(blame.unit, 18)}"))
    row_axis(panels[-1], result.table, stop, start + 1)
    legend(panels[0])
    return panels
