"""The two kinds of panel in a close-up: a signal beside what was expected, and a scatter plot."""

from __future__ import annotations

import numpy as np

from robpca.numerics.arrays import Bools, Floats
from robpca.plots.series import view_range
from robpca.report.charts import Chart, Panel, Range, band, dots, line
from robpca.wording import amount

DEVIATIONS = 2  # the half width of a band, which holds 95% of Gaussian readings
MOST_DOTS = 300  # each adds to the page's size


def signal_panel(
    label: str,
    x: Floats,
    measured: Floats,
    expected: Floats | None = None,
    deviation: Floats | None = None,
    marked: Bools | None = None,
    faulty: Bools | None = None,
) -> Panel:
    """`x` is in shares of the axis. `marked` readings get a dot, and `faulty` ones a line of their own."""
    scale = Range(*view_range(measured if expected is None else np.r_[measured, expected]))
    y = scale.share(measured)
    paths: dict[str, str] = {}
    if expected is not None:
        if deviation is not None:
            low, high = (scale.share(expected + side * DEVIATIONS * deviation) for side in (-1, 1))
            paths["usual"] = band(x, low, high)
        paths["expected"] = line(x, scale.share(expected))
    paths["measured"] = line(x, y)
    if faulty is not None and faulty.any():
        paths["faulty"] = line(x, np.where(faulty, y, np.nan))
    between_gaps = ~np.isnan(y) & np.isnan(np.r_[np.nan, y[:-1]]) & np.isnan(np.r_[y[1:], np.nan])
    paths["dots"] = dots(x[between_gaps][:MOST_DOTS], y[between_gaps][:MOST_DOTS])
    if marked is not None:
        paths["marked"] = dots(x[marked], y[marked])
    return Panel(label, paths, scale.ticks(4), remark=_off_scale(measured, scale))


def scatter_chart(
    across: tuple[str, Floats],
    up: tuple[str, Floats],
    caption: str,
    marked: Bools,
    marks: str = "",
    diagonal: bool = False,
) -> Chart:
    """Each axis is a label and its values. `marks` says what the `marked` dots are."""
    (x_label, x), (y_label, y) = across, up
    wide, tall = (Range(*view_range(own, own[~marked])) for own in (x, y))
    paths = {}
    if diagonal:
        wide = tall = Range(min(wide.low, tall.low), max(wide.high, tall.high))
        paths["expected"] = line(np.array([0.0, 1.0]), np.array([0.0, 1.0]))
    for kind, own in (("dots", ~marked), ("marked", marked)):
        paths[kind] = dots(wide.share(x[own]), tall.share(y[own]))
    panel = Panel(y_label, paths, tall.ticks(5), "square", _off_scale(y, tall))
    legend = {"marked": marks, "expected": "as expected"}
    return Chart([panel], wide.ticks(4, upright=False), legend, caption, x_label)


def _off_scale(values: Floats, scale: Range) -> str:
    if not len(beyond := values[(values < scale.low) | (values > scale.high)]):
        return ""
    return f"off scale, to {amount(float(beyond[np.abs(beyond - scale.low).argmax()]))}"
