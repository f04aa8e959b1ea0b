"""A column that failed the gate."""

from __future__ import annotations

from matplotlib.axes import Axes

from robpca.gate.outcome import Trace
from robpca.plots.series import thinned
from robpca.plots.style import BLUE, RED, SKY, axes, legend, short, styled


@styled
def against_baseline(trace: Trace, ax: Axes | None = None) -> Axes:
    ax, shown = axes(ax), thinned(trace.measured)
    ax.axhspan(*trace.ends, color=SKY, alpha=0.25, linewidth=0, label="range of the baseline")
    if trace.expected is not None:
        ax.plot(trace.rows[shown] + 1, trace.expected[shown], color=BLUE, linewidth=0.8, label="expected")
    ax.plot(trace.rows[shown] + 1, trace.measured[shown], color=RED, linewidth=0.9, label="measured")
    ax.set(xlabel="row", ylabel=short(trace.column))
    legend(ax)
    return ax
