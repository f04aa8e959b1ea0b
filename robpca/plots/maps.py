"""The whole table at a glance: its outlying rows, its bad cells, and pursuit's two parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.decomposition import Split, decompose
from robpca.io.table import Table
from robpca.models.watch import t2_and_q
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.plots import style
from robpca.plots.style import (
    BLUE,
    DOTS,
    GREY,
    LIMIT,
    MOST_DOTS,
    ORANGE,
    PURPLE,
    RED,
    axes,
    legend,
    of_analysis,
)

MAP_WIDTH, MAP_HEIGHT = 300, 100  # pixels
WITHIN_LIMITS = 0.99


@of_analysis
def outlier_map(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Each row's distance within the robust components against its distance off them."""
    ax, results = axes(ax), analysis.results
    usual, flagged = analysis.sample.rows, np.flatnonzero(results.verdicts.row_flags)
    rows = np.union1d(*(some[spread_sample(len(some), MOST_DOTS, 0)] for some in (usual, flagged)))
    out, kept, X = results.verdicts.row_flags[rows], results.verdicts.kept[rows], analysis.fitted.take(rows)
    X[kept] = results.robust.sample[np.searchsorted(usual, rows[kept])]
    x, y = np.sqrt(t2_and_q(results.robust.components.top(analysis.k), X))
    across, up = (max(np.quantile(distance[kept], WITHIN_LIMITS), 1e-6) for distance in (x, y))
    ax.scatter(x[kept], y[kept], 12, BLUE, alpha=0.45, label="kept rows", **DOTS)
    if out.any():
        ax.scatter(x[out], y[out], 14, RED, marker="^", label="outlying rows", **DOTS)
        worst = int(np.nanargmax(np.maximum(x / across, y / up) * out))
        ax.annotate(
            f"row {rows[worst] + 1}", (x[worst], y[worst]), (0, 5), textcoords="offset points", ha="center"
        )
    ax.axvline(across, label=f"{WITHIN_LIMITS:.0%} of the kept rows", **LIMIT)
    ax.axhline(up, **LIMIT)
    style.distance_axis(ax, "x", x, across)
    style.distance_axis(ax, "y", y, up)
    ax.set(xlabel="score distance", ylabel="residual distance")
    legend(ax)
    return ax


class _Pixels:
    """A table as an image: time runs across, and each pixel covers `width` rows of `height` columns."""

    def __init__(self, table: Table) -> None:
        self.table, n, p = table, table.rows, len(table.columns)
        self.width, self.height = -(-n // MAP_WIDTH), -(-p // MAP_HEIGHT)
        self.across, self.down = -(-n // self.width), -(-p // self.height)

    def shares(self, cells: Iterable[tuple[Ints, Ints | int]]) -> Floats:
        """How much of each pixel the given (rows, columns) cover."""
        counts = np.zeros(self.down * self.across)
        for rows, columns in cells:
            np.add.at(counts, columns // self.height * self.across + rows.astype(int) // self.width, 1)
        return counts.reshape(self.down, self.across) / (self.width * self.height)

    def furthest(self, values: Floats) -> Floats:
        """The value of each pixel that is furthest from zero."""
        padded = np.zeros((self.across * self.width, self.down * self.height))
        padded[: len(values), : values.shape[1]] = values
        tiles = padded.reshape(self.across, self.width, self.down, self.height)
        low, high = tiles.min(axis=(1, 3)).T, tiles.max(axis=(1, 3)).T
        return np.where(high > -low, high, low)

    def draw(self, ax: Axes, image: Floats, names: int, **colours: Any) -> AxesImage:
        extent = (0.5, self.width * self.across + 0.5, self.height * self.down - 0.5, -0.5)
        drawn = ax.imshow(image, aspect="auto", interpolation="nearest", extent=extent, **colours)
        style.name_ticks(ax.yaxis, self.table.columns, names)
        style.row_axis(ax, self.table, self.table.rows)
        ax.set_ylim(len(self.table.columns) - 0.5, -0.5)
        return drawn


@of_analysis
def cell_map(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Where the bad cells, gaps and outlying rows are. A single one is faint in a long table, but shows."""
    ax, pixels, verdicts = axes(ax), _Pixels(analysis.fitted), analysis.results.verdicts
    gaps = (
        (np.flatnonzero(analysis.results.census.gaps_in(j)), j)
        for j in np.flatnonzero(analysis.fitted.gaps).tolist()
    )
    outlying = pixels.shares([(np.flatnonzero(verdicts.row_flags), 0)])[:1] * pixels.height
    low, high = (verdicts.cells.where(side * verdicts.cells.residual > 0) for side in (-1, 1))
    ill = ((np.arange(first, last + 1), j) for j, first, last in analysis.results.faults.stretches)
    layers = {  # colour, share of each pixel, and the opacity of a single cell
        "gap": (GREY, pixels.shares(gaps), 0.2),
        "outlying row": (ORANGE, outlying, 0.4),
        "too low": (BLUE, pixels.shares([(low.row, low.column)]), 0.6),
        "too high": (RED, pixels.shares([(high.row, high.column)]), 0.6),
        "sensor fault": (PURPLE, pixels.shares(ill), 0.6),
    }
    image = np.ones((pixels.down, pixels.across, 3))
    for colour, share, faint in layers.values():
        if (share > 0).mean() > 0.3:  # a map that is dirty all over must still show where it is worst
            faint /= 20
        cover = np.where(share > 0, faint + (1 - faint) * np.minimum(share, 1), 0)
        image += cover[..., None] * (to_rgb(colour) - image)
    pixels.draw(ax, image, names=20)
    legend(
        ax, [Patch(color=colour, label=name) for name, (colour, share, _) in layers.items() if share.any()]
    )
    return ax


@of_analysis
def low_rank_and_sparse(
    analysis: Analysis, ax: Sequence[Axes] | None = None, *, split: Split | None = None
) -> Sequence[Axes]:
    """Pursuit's two parts on two axes, in column spreads. Each pixel shows its furthest cell."""
    both, pixels, scaling = axes(ax, 2), _Pixels(analysis.fitted), analysis.results.model.scale
    split = split or decompose(analysis.fitted, analysis.sample)
    parts = {"low rank": split.low_rank - scaling.centre, "sparse": split.sparse}
    for own, (name, part) in zip(both, parts.items(), strict=True):
        image = pixels.draw(own, pixels.furthest(part / scaling.spread), 9, cmap="RdBu_r", vmin=-4, vmax=4)
        own.figure.colorbar(image, ax=own, label=name, fraction=0.04, extend="both")
    both[0].set_xlabel("")
    return both
