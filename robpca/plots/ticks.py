"""Axes that are marked with names, with row numbers, or with distances."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator, NullFormatter

from robpca.diagnosis.places import NamedRows
from robpca.numerics.arrays import Floats
from robpca.plots.style import short

MOST_DOWN, MOST_ACROSS = 22, 26  # names that fit along each side
LONG_NAME = 12  # characters: upright under a plot, a longer one takes the plot's room
LINE_WIDTH = 45  # characters of names that fit side by side
STAMP, DATE = 23, 12  # characters: a time stamp stands whole, with its time under its date
FLATTENS = 10  # times the limit: on a linear axis, a larger value hides all that is under the limit


def too_long_to_stand(names: Sequence[str]) -> bool:
    """Whether these names are better listed down the side of a plot, where few enough fit."""
    return len(names) <= MOST_DOWN and max(map(len, names)) > LONG_NAME


def name_ticks(axis: Axis, names: Sequence[str], most: int = MOST_ACROSS) -> None:
    step, across = -(-len(names) // most), isinstance(axis, XAxis)
    upright = across and sum(map(len, names[::step])) > LINE_WIDTH
    labels = [short(name, 18 if across else 36) for name in names[::step]]
    axis.set_ticks(range(0, len(names), step), labels, fontsize=8, rotation=90 if upright else 0)


def plain_ticks(axis: Axis) -> None:
    """Numbers in place of a log axis's powers of ten."""
    axis.set_major_formatter(
        lambda value, _: f"{value:,.10g}" if 1e-4 <= abs(value) < 1e9 else f"{value:.3g}"
    )
    axis.set_minor_formatter(NullFormatter())


def distance_axis(ax: Axes, name: str, values: Floats, limit: float) -> None:
    """The axis "x" or "y" from 0. It turns logarithmic past the limit, if the values would flatten that."""
    top = float(np.fmax.reduce(values, initial=limit))
    if logarithmic := top > FLATTENS * limit > 0:
        getattr(ax, f"set_{name}scale")("symlog", linthresh=10 ** np.ceil(np.log10(limit)))
        plain_ticks(getattr(ax, f"{name}axis"))
    ax.set(**{f"{name}lim": (0, top * (2.5 if logarithmic else 1.15))})


def row_axis(ax: Axes, table: NamedRows | None, rows: int, first: int = 1) -> None:
    """Row numbers, as findings give them, with time stamps or labels under them."""
    ax.set_xlim(first - 0.5, rows + 0.5)
    ticks = [int(t) for t in MaxNLocator(4, integer=True).tick_values(first, rows) if first <= t <= rows]
    at = np.array(ticks, int) - 1
    names, numbers = (table.row_names(at), table.numbers(at).tolist()) if table else ([""] * len(at), ticks)
    wrapped = (short(name, STAMP, DATE) for name in names)
    labels = [f"{number:,}\n{name}".strip() for number, name in zip(numbers, wrapped, strict=True)]
    ax.set_xticks(ticks, labels, fontsize=8)
    ax.set_xlabel("" if any(names) else "row")
