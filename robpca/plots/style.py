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
from matplotlib.text import Text

from robpca.wording import printable

P = ParamSpec("P")
R = TypeVar("R")

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW = "#CC79A7", "#56B4E9", "#F0E442"
INK, GREY, PALE = "#222222", "#8A8A8A", "#E4E4E4"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, INK, YELLOW)
# Of modes, in plots and on the page. None is warm, since those colours mean faults.
MODE_COLOURS = (BLUE, SKY, GREEN, "#332288", "#999933", PURPLE)
MARKERS = "os^DvPX*"
SIZE = (5.6, 3.3)  # inches: two stand side by side on the page
FURTHER_PANEL = 0.3  # of that height, for each panel below the first
MOST_DOTS = 3000  # of a scatter plot: more only darken it
LEGEND_WIDTH, HANDLE_WIDTH = 80, 6  # characters: of a line of the legend, and of the mark before a label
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
    """Draw under `settings`, and put matplotlib's own back afterwards."""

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


def figure_size(panels: int) -> tuple[float, float]:
    return SIZE[0], SIZE[1] * (1 + FURTHER_PANEL * (panels - 1))


def axes(given: Any, rows: int = 1) -> Any:
    """The caller's axes, or new ones that pyplot shows."""
    if given is not None:
        if not isinstance(given, Axes) and not isinstance(next(iter(np.ravel(given)), None), Axes):
            raise TypeError("ax takes matplotlib axes. Give an estimator's table by name, as X=table.")
        return given
    from matplotlib import pyplot

    return pyplot.subplots(rows, figsize=figure_size(rows), layout="constrained", sharex=True)[1]


def short(name: str, most: int = 22, width: int | None = None) -> str:
    """A user's text as a label, in lines of `width`. A column may be named $a_$, which is no formula."""
    name = printable(name)
    name = name if len(name) <= most else f"{name[: most - 8]}…{name[-7:]}"
    return (textwrap.fill(name, width) if width else name).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any] | None = None) -> None:
    """Above the axes, where it hides nothing. A label may begin with an underscore."""
    handles = handles or ax.get_legend_handles_labels()[0]
    labels = [str(handle.get_label()) for handle in handles]
    widths = [len(label) + HANDLE_WIDTH for label in labels]
    columns = len(labels) if sum(widths) <= LEGEND_WIDTH else max(1, LEGEND_WIDTH // max(widths))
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
