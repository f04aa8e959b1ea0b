"""The whole table at a glance: its outlying rows, its bad cells, and pursuit's two parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.decomposition import Split, decompose
from robpca.diagnosis.places import row_name
from robpca.io.table import Table
from robpca.models.baseline.model import t2_and_q
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.plots.colouring import Colouring
from robpca.plots.sources import Rows, Source, analysis_of, is_diagnosis, required, rows_of
from robpca.plots.style import (
    BLUE,
    GREY,
    LIMIT,
    MOST_DOTS,
    ORANGE,
    PURPLE,
    RED,
    axes,
    legend,
    short,
    styled,
)
from robpca.plots.ticks import distance_axis, name_ticks, row_axis

MAP_WIDTH, MAP_HEIGHT = 300, 100  # pixels, few enough for each to show on a page
WITHIN_LIMITS = 0.99  # of the kept rows
CROWDED, FADED = 0.3, 20  # what covers this share of a map is so much fainter, to show where it is worst
COLOURED_SPREADS = 4  # the ends of the colour scale


@styled
def outlier_map(source: Source, ax: Axes | None = None, *, X: Any = None, color: Any = None) -> Axes:
    """Each row's distance within the components against its distance off them.

    A diagnosis uses its robust components. With an estimator, the dots are its `distances`.

    Parameters
    ----------
    source, ax, X, color
        As for `scores`.

    Returns
    -------
    Axes

    References
    ----------
    Hubert, Rousseeuw and Vanden Branden (2005). ROBPCA: a new approach to robust principal component
    analysis. Technometrics 47.

    Examples
    --------
    >>> from robpca import RobustPCA, datasets, plots
    >>> frame = datasets.reactor().frame
    >>> ax = plots.outlier_map(RobustPCA().fit(frame), X=frame)
    """
    ax = axes(ax)
    if is_diagnosis(source):
        rows, x, y = _distances(analysis_of(source), rows_of(source, X))
    else:
        rows, x, y = _estimators_distances(source, X)
    out = (rows.mode < 0) & ~np.isnan(x)
    kept = ~out & ~np.isnan(x)
    across, up = (
        max(float(np.quantile(own[kept] if kept.any() else 0, WITHIN_LIMITS)), 1e-6) for own in (x, y)
    )
    one_mode = replace(rows, mode=-out.astype(int))
    colouring = Colouring.by_mode(one_mode) if color is None else Colouring.of(rows, color)
    colouring.scatter(ax, x, y)
    if out.any():
        worst = int(np.nanargmax(np.maximum(x / across, y / up) * out))
        name = row_name(rows.table, rows.positions[worst])
        side = "right" if x[worst] > np.nanmax(x) / 2 else "left"
        ax.annotate(short(name), (x[worst], y[worst]), (0, 5), textcoords="offset points", ha=side)
    ax.axvline(across, label=f"{WITHIN_LIMITS:.0%} of the kept rows", **LIMIT)
    ax.axhline(up, **LIMIT)
    distance_axis(ax, "x", x, across)
    distance_axis(ax, "y", y, up)
    ax.set(xlabel="score distance", ylabel="orthogonal distance")
    legend(ax)
    return ax


def _distances(analysis: Analysis, sample: Rows) -> tuple[Rows, Floats, Floats]:
    """Of some of the sample, with its bad cells mended, and of outlying rows from the whole table."""
    results, flagged = analysis.results, np.flatnonzero(analysis.results.verdicts.row_flags)
    at = np.union1d(*(some[spread_sample(len(some), MOST_DOTS, 0)] for some in (sample.positions, flagged)))
    kept, measured = results.verdicts.kept[at], analysis.fitted.take(at)
    X = measured.copy()
    X[kept] = results.robust.sample[np.searchsorted(sample.positions, at[kept])]
    x, y = np.sqrt(t2_and_q(results.robust.components.top(analysis.k), X))
    return Rows(analysis.table, at, measured, X, kept, results.verdicts.mode[at]), x, y


def _estimators_distances(estimator: Source, X: Any) -> tuple[Rows, Floats, Floats]:
    """Of a sample, and of flagged rows from the whole table."""
    found = estimator.distances(required(X)).to_numpy(float)
    flagged = np.flatnonzero(found[:, 2])
    rows = rows_of(estimator, X, lambda _: flagged[spread_sample(len(flagged), MOST_DOTS, 0)])
    x, y, flag = found[rows.positions].T
    return replace(rows, mode=-flag.astype(int)), x, y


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
        name_ticks(ax.yaxis, self.table.columns, names)
        row_axis(ax, self.table, self.table.rows)
        ax.set_ylim(len(self.table.columns) - 0.5, -0.5)
        return drawn


@styled
def cell_map(source: Source, ax: Axes | None = None, *, X: Any = None) -> Axes:
    """Where the bad cells, gaps and outlying rows are. A single one is faint in a long table, but shows.

    Parameters
    ----------
    source, ax, X
        As for `error_curve`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.cell_map(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    ax, pixels, verdicts = axes(ax), _Pixels(analysis.fitted), analysis.results.verdicts
    census = analysis.results.census
    gaps = ((np.flatnonzero(census.gaps_in(j)), j) for j in np.flatnonzero(analysis.fitted.gaps).tolist())
    outlying = pixels.shares([(np.flatnonzero(verdicts.row_flags), 0)])[:1] * pixels.height
    low, high = (verdicts.cells.where(side * verdicts.cells.residual > 0) for side in (-1, 1))
    faulty = ((np.arange(first, last + 1), j) for j, first, last in analysis.results.faults.stretches)
    layers = {  # colour, share of each pixel, and the opacity of a single cell
        "gap": (GREY, pixels.shares(gaps), 0.2),
        "outlying row": (ORANGE, outlying, 0.4),
        "too low": (BLUE, pixels.shares([(low.row, low.column)]), 0.6),
        "too high": (RED, pixels.shares([(high.row, high.column)]), 0.6),
        "sensor fault": (PURPLE, pixels.shares(faulty), 0.6),
    }
    image = np.ones((pixels.down, pixels.across, 3))
    for colour, share, faint in layers.values():
        if (share > 0).mean() > CROWDED:
            faint /= FADED
        cover = np.where(share > 0, faint + (1 - faint) * np.minimum(share, 1), 0)
        image += cover[..., None] * (to_rgb(colour) - image)
    pixels.draw(ax, image, names=20)
    patches = [Patch(color=colour, label=name) for name, (colour, share, _) in layers.items() if share.any()]
    legend(ax, patches)
    return ax


@styled
def low_rank_and_sparse(
    source: Source, ax: Sequence[Axes] | None = None, *, X: Any = None, split: Split | None = None
) -> Sequence[Axes]:
    """Pursuit's two parts on two axes, in column spreads. Each pixel shows its furthest cell.

    Parameters
    ----------
    source : Diagnosis, Analysis or fitted estimator
    ax : two Axes, optional
    X : DataFrame, array or Table
        With an estimator: the table, which is diagnosed with that estimator's settings.
    split : Split, optional
        The two parts, if they are at hand.

    Returns
    -------
    two Axes

    Examples
    --------
    >>> from robpca import datasets, diagnose, plots
    >>> ax = plots.low_rank_and_sparse(diagnose(datasets.reactor().frame))
    """
    analysis = analysis_of(source, X)
    both, pixels, scaling = axes(ax, 2), _Pixels(analysis.fitted), analysis.results.model.scale
    split = split or decompose(analysis.fitted, analysis.sample)
    parts = {"low rank": split.low_rank - scaling.centre, "sparse": split.sparse}
    for own, (name, part) in zip(both, parts.items(), strict=True):
        colours = {"cmap": "RdBu_r", "vmin": -COLOURED_SPREADS, "vmax": COLOURED_SPREADS}
        image = pixels.draw(own, pixels.furthest(part / scaling.spread), names=9, **colours)
        own.figure.colorbar(image, ax=own, label=name, fraction=0.04, extend="both")
    both[0].set_xlabel("")
    return both
