"""Small charts as SVG paths, for `charts.html` to lay out.

A page has hundreds, and matplotlib takes a tenth of a second and 30 kB for each. These hold no text: their
labels are HTML, which keeps its size on a phone while the drawing stretches.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.ticker import MaxNLocator

from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.spans import spans_of
from robpca.plots.series import thinned
from robpca.wording import amount

WIDTH, HEIGHT = 999, 99  # of every drawing, in whole units that are short to write
MOST_POINTS, BAND_POINTS = 500, 120  # of a line, about one for each pixel; of a band, which is smooth


@dataclass(frozen=True)
class Tick:
    at: float  # share of the axis, from the left or the top
    label: str


@dataclass(frozen=True)
class Panel:
    label: str
    paths: dict[str, str]  # by CSS class, from back to front
    ticks: Sequence[Tick]
    role: str = ""  # "neighbour" and "square" have their own heights
    remark: str = ""


@dataclass(frozen=True)
class Chart:
    panels: Sequence[Panel]
    ticks: Sequence[Tick]
    legend: dict[str, str]  # by CSS class. Those that no panel uses are not shown
    caption: str
    across: str = ""  # the name of the x axis, if it is not time
    behind: dict[str, str] = field(default_factory=dict)  # paths that every panel has

    @property
    def key(self) -> dict[str, str]:
        used = {
            kind for paths in (self.behind, *(p.paths for p in self.panels)) for kind in paths if paths[kind]
        }
        return {kind: label for kind, label in self.legend.items() if kind in used}

    @property
    def size(self) -> int:
        """In bytes, about."""
        return sum(
            len(path) for panel in self.panels for path in (*panel.paths.values(), *self.behind.values())
        )


@dataclass(frozen=True)
class Range:
    """An axis of values. Those beyond it lie on its edge."""

    low: float
    high: float

    def share(self, values: Floats) -> Floats:
        return (np.clip(values, self.low, self.high) - self.low) / ((self.high - self.low) or 1.0)

    def ticks(self, most: int, unit: str = "", *, upright: bool = True) -> list[Tick]:
        values = np.array(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        step, values = values[1] - values[0], values[(values >= self.low) & (values <= self.high)]
        values[np.abs(values) < step / 2] = 0.0  # not 1e-17
        shares = self.share(values)
        return [
            Tick(at, amount(value, unit, step=step))
            for at, value in zip((1 - shares if upright else shares).tolist(), values.tolist(), strict=True)
        ]


def line(x: Floats, y: Floats) -> str:
    """Through points given as shares of the axes, broken at gaps."""
    shown = thinned(y, MOST_POINTS)
    x, y = x[shown], y[shown]
    return "".join(f"M{_points(x[run], y[run])}h0" for run in _runs(~np.isnan(y)))


def dots(x: Floats, y: Floats) -> str:
    known = ~np.isnan(x + y)
    return "".join(dict.fromkeys(f"M{point}h0" for point in _pairs(x[known], y[known])))


def band(x: Floats, low: Floats, high: Floats, most: int = BAND_POINTS) -> str:
    """The area between two series, widened to their extremes where there are over `most` points."""
    starts = np.unique(np.arange(most) * len(x) // most)
    x = np.add.reduceat(x, starts) / np.diff(starts, append=len(x))
    low, high = np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
    return "".join(
        f"M{_points(np.r_[x[run], x[run][::-1]], np.r_[high[run], low[run][::-1]])}z"
        for run in _runs(~np.isnan(low + high))
    )


def bars(marked: Bools, top: float = 0.0, bottom: float = 1.0) -> str:
    """Over the marked ones of equal bins, between two shares of the height."""
    top, bottom = round(top * HEIGHT), round(bottom * HEIGHT)
    edges = ((spans_of(np.flatnonzero(marked)) + np.array([0, 1])) * WIDTH / len(marked)).round().astype(int)
    return "".join(f"M{left} {top}H{right}V{bottom}H{left}z" for left, right in edges.tolist())


def rules(x: Floats) -> str:
    """Upright lines."""
    return "".join(f"M{at} 0V{HEIGHT}" for at in np.unique(_whole(x, WIDTH)).tolist())


def _runs(known: Bools) -> Iterable[slice]:
    return (slice(first, last + 1) for first, last in spans_of(np.flatnonzero(known)).tolist())


def _whole(shares: Floats, size: int) -> Ints:
    return np.round(shares * size).astype(int)


def _pairs(x: Floats, y: Floats) -> Iterable[str]:
    return map("{} {}".format, _whole(x, WIDTH).tolist(), _whole(1 - y, HEIGHT).tolist())


def _points(x: Floats, y: Floats) -> str:
    return " ".join(_pairs(x, y))
