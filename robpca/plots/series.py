"""Long series in a small plot: which points to draw, and what range to show."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from robpca.numerics.arrays import Floats, Ints
from robpca.plots.style import INK
from robpca.wording import amount

MOST_POINTS = 1200  # of a line, about one for each pixel
BULK = [0.002, 0.998]  # quantiles, so that a few far values in a thousand do not set the scale
READABLE = 5  # times the bulk's width: in a wider view it is a flat line
NEAR = 1.5  # times that width: a value so close to the bulk stays in view
MARGIN = 0.06  # of the view, so that no marker is cut by its edge
GAPPY = 0.2  # share of gaps from which lone readings are common, and a line alone would not show them


def thinned(values: Floats, most: int = MOST_POINTS) -> Ints:
    """Positions that keep the lowest and the highest value of every stretch, so that no spike is lost."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-len(values) // (most // 2))
    padded = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    gaps = np.isnan(padded)
    lowest, highest = np.where(gaps, np.inf, padded).argmin(1), np.where(gaps, -np.inf, padded).argmax(1)
    return np.unique(np.array([lowest, highest]) + width * np.arange(len(padded)))


def view_range(values: Floats, bulk: Floats | None = None) -> tuple[float, float]:
    """All of `values` if that leaves the bulk readable; otherwise the bulk, with room to spare."""
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 1.0
    if bulk is None or not len(bulk := bulk[np.isfinite(bulk)]):
        bulk = values
    low, high = np.quantile(bulk, BULK)
    width = (high - low) or np.ptp(values) or abs(high) or 1.0
    if np.ptp(values) > READABLE * width:
        values = np.r_[low, high, values[(values > low - NEAR * width) & (values < high + NEAR * width)]]
    margin = MARGIN * (np.ptp(values) or width)
    return float(values.min() - margin), float(values.max() + margin)


def limit_view(ax: Axes, x: Floats | Ints, y: Floats, bulk: Floats) -> tuple[float, float]:
    """Fit the y axis to the bulk. Values beyond it become triangles on the edge."""
    low, high = view_range(y, bulk)
    ax.set_ylim(low, high)
    for beyond, edge, marker, furthest in ((y > high, high, "^", np.max), (y < low, low, "v", np.min)):
        if beyond.any():
            label = f"off scale, to {amount(float(furthest(y[beyond])))}"
            ax.plot(x[beyond], np.full(beyond.sum(), edge), marker, color=INK, clip_on=False, label=label)
    return low, high


def plot_measured(ax: Axes, x: Ints, y: Floats) -> None:
    line = "-" if np.isnan(y).mean() < GAPPY else ".-"
    ax.plot(x, y, line, color=INK, linewidth=0.7, markersize=2, label="measured")
