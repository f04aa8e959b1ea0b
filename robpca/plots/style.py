"""One style for every plot: Okabe and Ito's colours, which colour-blind readers can tell apart."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator

from robpca.diagnosis.places import NamedRows
from robpca.numerics.arrays import Floats, Ints
from robpca.wording import amount, printable

P = ParamSpec("P")
R = TypeVar("R")

BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
INK, GREY, PALE = "#222222", "#8A8A8A", "#E4E4E4"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, INK, YELLOW)
# Of modes, in plots and on the page. None is warm, since those colours mean faults.
MODE_COLOURS = (BLUE, SKY, GREEN, "#332288", "#999933", PURPLE)
MARKERS = "os^DvPX*"
SIZE = (5.6, 3.3)  # inches: two stand side by side on the page
MOST_POINTS, MOST_DOTS = 1200, 3000  # of a line, about one for each pixel; of a scatter plot
DOTS: dict[str, Any] = {"linewidths": 0, "rasterized": True}
LIMIT: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.9}
CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans",
    "WenQuanYi Zen Hei",
    "SimHei",
)


@cache
def settings() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:1], "sans-serif"],
        "font.size": 9,
        "text.parse_math": True,  # which a log axis needs. `short` keeps users' text out of it
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "svg.fonttype": "none",
        "svg.hashsalt": "robpca",
    }


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    @wraps(draw)
    def plot(*args: P.args, **kwargs: P.kwargs) -> R:
        with mpl.rc_context(settings()):
            drawn = draw(*args, **kwargs)
            # The caller's axes came with labels that were made under the caller's settings.
            for ax in np.ravel(np.array(drawn, object)):
                for text in ax.findobj(Text):
                    text.set(parse_math=True, fontfamily=settings()["font.family"])
            return drawn

    return plot


def axes(given: Any, rows: int = 1) -> Any:
    """The caller's axes, or new ones that pyplot shows."""
    if given is not None:
        if not isinstance(given, Axes) and not isinstance(next(iter(np.ravel(given)), None), Axes):
            raise TypeError("ax takes matplotlib axes. Give an estimator's table by name, as X=table.")
        return given
    from matplotlib import pyplot

    return pyplot.subplots(
        rows, figsize=(SIZE[0], SIZE[1] * (1 + 0.3 * (rows - 1))), layout="constrained", sharex=True
    )[1]


def short(name: str, most: int = 22, width: int | None = None) -> str:
    """A user's text as a label, in lines of `width`. A column may be named $a_$, which is no formula."""
    name = printable(name)
    name = name if len(name) <= most else f"{name[: most - 8]}…{name[-7:]}"
    return (textwrap.fill(name, width) if width else name).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any] | None = None) -> None:
    """Above the axes, where it hides nothing. A label may begin with an underscore."""
    handles = handles or ax.get_legend_handles_labels()[0]
    labels = [str(handle.get_label()) for handle in handles]
    lines = -(-sum(len(label) + 6 for label in labels) // 80)
    columns = len(labels) if lines <= 1 else max(1, 76 // (max(map(len, labels)) + 6))
    if handles:
        ax.legend(
            handles,
            labels,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            borderaxespad=0.1,
            columnspacing=1.2,
            handlelength=1.4,
            handletextpad=0.4,
        )


def too_long_to_stand(names: Sequence[str]) -> bool:
    """Whether these names are better listed down the side of a plot, where few enough fit."""
    return len(names) <= 22 and max(map(len, names)) > 12


def name_ticks(axis: Axis, names: Sequence[str], most: int = 26) -> None:
    step, across = -(-len(names) // most), axis.axis_name == "x"  # type: ignore[attr-defined]
    turn = 90 * (across and sum(map(len, names[::step])) > 45)
    labels = [short(name, 18 if across else 36) for name in names[::step]]
    axis.set_ticks(range(0, len(names), step), labels, fontsize=8, rotation=turn)


def plain_ticks(axis: Axis) -> None:
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:,.10g}" if 1e-4 <= abs(value) < 1e9 else f"{value:.3g}")
    )
    axis.set_minor_formatter(FuncFormatter(lambda *_: ""))


def distance_axis(ax: Axes, name: str, values: Floats, limit: float) -> None:
    """An axis from 0 that turns logarithmic past the limit, if extreme values would flatten the rest."""
    top = float(np.fmax.reduce(values, initial=limit))
    if stretched := top > 10 * limit > 0:
        getattr(ax, f"set_{name}scale")("symlog", linthresh=10 ** np.ceil(np.log10(limit)))
        plain_ticks(getattr(ax, f"{name}axis"))
    ax.set(**{f"{name}lim": (0, top * (2.5 if stretched else 1.15))})


def row_axis(ax: Axes, table: NamedRows | None, rows: int, first: int = 1) -> None:
    """Row numbers, as findings give them, with time stamps or labels under them."""
    ax.set_xlim(first - 0.5, rows + 0.5)
    ticks = [int(t) for t in MaxNLocator(4, integer=True).tick_values(first, rows) if first <= t <= rows]
    at = np.array(ticks, int) - 1
    names, numbers = (table.row_names(at), table.numbers(at).tolist()) if table else ([""] * len(at), ticks)
    ax.set_xticks(
        ticks,
        [f"{number:,}\n{short(name, 16)}".strip() for number, name in zip(numbers, names, strict=True)],
        fontsize=8,
    )
    ax.set_xlabel("" if any(names) else "row")


def thinned(values: Floats, most: int = MOST_POINTS) -> Ints:
    """Positions that keep the lowest and the highest value of every stretch, so that no spike is lost."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-len(values) // (most // 2))
    padded = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    gaps = np.isnan(padded)
    ends = np.column_stack(
        [np.where(gaps, np.inf, padded).argmin(axis=1), np.where(gaps, -np.inf, padded).argmax(axis=1)]
    )
    return np.unique(ends + width * np.arange(len(ends))[:, None])


def view_range(values: Floats, bulk: Floats) -> tuple[float, float]:
    """All of `values` if that leaves the bulk readable; otherwise the bulk, with room to spare."""
    values, bulk = values[np.isfinite(values)], bulk[np.isfinite(bulk)]
    if not len(values):
        return 0.0, 1.0
    low, high = np.quantile(bulk if len(bulk) else values, [0.002, 0.998])
    span = (high - low) or np.ptp(values) or abs(high) or 1.0
    if np.ptp(values) > 5 * span:
        near = np.r_[low, high, values[(values > low - 1.5 * span) & (values < high + 1.5 * span)]]
        low, high = near.min(), near.max()
    else:
        low, high = values.min(), values.max()
    margin = 0.06 * ((high - low) or span)
    return float(low - margin), float(high + margin)


def limit_view(ax: Axes, x: Floats | Ints, y: Floats, bulk: Floats) -> tuple[float, float]:
    """Fit the y axis to the bulk. Values beyond it become triangles on the edge."""
    low, high = view_range(y, bulk)
    ax.set_ylim(low, high)
    for beyond, edge, marker, furthest in ((y > high, high, "^", np.max), (y < low, low, "v", np.min)):
        if beyond.any():
            ax.plot(
                x[beyond],
                np.full(beyond.sum(), edge),
                marker,
                color=INK,
                clip_on=False,
                label=f"off scale, to {amount(float(furthest(y[beyond])))}",
            )
    return low, high
