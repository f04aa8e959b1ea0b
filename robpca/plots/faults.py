"""Plots of what is wrong: rows, cells, and single columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from robpca.core.arrays import Floats, Ints, spread_sample
from robpca.core.spans import lengths, spans_of
from robpca.decomposition import Split, decompose
from robpca.diagnosis.analysis import Analysis
from robpca.errors import InputError
from robpca.plots import style
from robpca.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, axes, legend, of_analysis, short
from robpca.tables.table import Table
from robpca.wording import amount

MAP_WIDTH, MAP_HEIGHT = 300, 100
MOST_DOTS = 3000


@of_analysis
def outlier_map(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Each row's distance within the model against its distance off it, with the limits."""
    ax, table, limits = axes(ax), analysis.fitted, analysis.model.limits
    flagged = np.flatnonzero(analysis.survey.verdicts.row_flags)
    rows = np.union1d(
        *(some[spread_sample(len(some), MOST_DOTS, 0)] for some in (analysis.sample.rows, flagged))
    )
    seen = analysis.model.inspect(table.take(rows))
    # The usual residual leaves bad cells out, which would hide just what is wrong with an outlying row.
    x, y = (
        seen.rows.score_distance,
        np.where(
            seen.row_flags, np.fmax(seen.rows.residual_distance, seen.surprise), seen.rows.residual_distance
        ),
    )
    for which, colour, marker, name in (
        (seen.kept, BLUE, "o", "kept rows"),
        (seen.row_flags, RED, "^", "outlying rows"),
    ):
        if which.any():
            ax.scatter(
                x[which],
                y[which],
                12,
                colour,
                marker=marker,
                alpha=0.45 if colour == BLUE else 0.9,
                linewidths=0,
                label=name,
                rasterized=True,
            )
    if seen.row_flags.any():
        worst = int(np.argmax(np.maximum(x / limits.score, y / limits.residual) * seen.row_flags))
        ax.annotate(
            f"row {rows[worst] + 1}",
            (x[worst], y[worst]),
            (0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    ax.axvline(limits.score, color=GREY, linestyle="--", linewidth=0.9, label="limits")
    ax.axhline(limits.residual, color=GREY, linestyle="--", linewidth=0.9)
    for axis, values, limit, set_scale, set_range in (
        (ax.xaxis, x, limits.score, ax.set_xscale, ax.set_xlim),
        (ax.yaxis, y, limits.residual, ax.set_yscale, ax.set_ylim),
    ):
        if stretched := values.max() > 10 * limit:
            set_scale("symlog", linthresh=10 ** np.ceil(np.log10(limit)), linscale=1.5)
            style.plain_ticks(axis)
        set_range(0, max(values.max(), limit) * (2.5 if stretched else 1.15))
    ax.set(xlabel="score distance", ylabel="residual distance")
    legend(ax)
    return ax


def _bins(count: int, most: int) -> tuple[int, int]:
    """The width of a bin, and how many there are."""
    width = -(-count // most)
    return width, -(-count // width)


def _column_map(ax: Axes, table: Table, image: Floats, **colours: object) -> object:
    (width, across), (height, down) = _bins(table.rows, MAP_WIDTH), _bins(len(table.columns), MAP_HEIGHT)
    extent = (0.5, width * across + 0.5, height * down - 0.5, -0.5)
    drawn = ax.imshow(image, aspect="auto", interpolation="nearest", extent=extent, **colours)  # type: ignore[arg-type]
    style.name_ticks(ax.yaxis, table.columns, 20 if not colours else 9)
    style.row_axis(ax, table, table.rows)
    ax.set_ylim(len(table.columns) - 0.5, -0.5)
    return drawn


@of_analysis
def cell_map(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Where the bad cells, gaps and outlying rows are. A single one is faint in a long table, but shows."""
    ax, table, verdicts, health = axes(ax), analysis.fitted, analysis.survey.verdicts, analysis.health
    p, cells = len(table.columns), verdicts.cells
    (width, across), (height, down) = _bins(table.rows, MAP_WIDTH), _bins(p, MAP_HEIGHT)

    def density(places: Sequence[tuple[Ints, Ints | int]]) -> Floats:
        counts = np.zeros(down * across)
        for rows, columns in places:
            counts += np.bincount(
                columns // height * across + rows.astype(int) // width, minlength=len(counts)
            )
        return counts.reshape(down, across) / (width * height)

    outlying = np.tile(density([(np.flatnonzero(verdicts.row_flags), 0)])[0] * height, (down, 1))
    layers = (
        (
            "gap",
            GREY,
            density([(np.flatnonzero(analysis.gaps_in(j)), j) for j in np.flatnonzero(table.gaps).tolist()]),
            0.2,
        ),
        ("outlying row", ORANGE, outlying, 0.4),
        ("too low", BLUE, density([(cells.row[cells.z < 0], cells.column[cells.z < 0])]), 0.6),
        ("too high", RED, density([(cells.row[cells.z > 0], cells.column[cells.z > 0])]), 0.6),
        (
            "frozen or drifting",
            PURPLE,
            density([(np.arange(first, last + 1), j) for j, first, last in health.stretches]),
            0.6,
        ),
    )
    image = np.ones((down, across, 3))
    for _, colour, share, least in layers:
        # A map that is dirty all over must still show where it is worst.
        faint = least * (1 if (share > 0).mean() < 0.3 else 0.05)
        cover = np.where(share > 0, faint + (1 - faint) * np.minimum(share, 1), 0)[..., None]
        image += cover * (to_rgb(colour) - image)
    _column_map(ax, table, image)
    legend(ax, [Patch(color=colour, label=name) for name, colour, share, _ in layers if share.any()])
    return ax


def column_values(table: Table, column: int) -> Floats:
    return np.concatenate(list(table.select(np.array([column])).map(lambda _, X: X[:, 0])))


@of_analysis
def reconstruction(
    analysis: Analysis,
    column: str,
    ax: Axes | None = None,
    *,
    highlight: Sequence[tuple[int, int]] | None = None,
    whole_range: bool = False,
) -> Axes:
    """One column against what k components rebuild, with its bad cells. `highlight` shades spans of rows."""
    ax, table, verdicts = axes(ax), analysis.fitted, analysis.survey.verdicts
    j = table.columns.index(table.named([column]).columns[0])
    values, components = column_values(table, j), analysis.chosen.components.top(analysis.k)
    rebuilt = np.where(
        analysis.chosen.kept, components.rebuild(components.scores(analysis.chosen.sample))[:, j], np.nan
    )
    shown, fitted = style.thinned(values), style.thinned(rebuilt)
    error = amount(analysis.reconstruction.column_errors[j], table.units[j])
    ax.plot(
        analysis.sample.rows[fitted] + 1,
        rebuilt[fitted],
        color=GREEN,
        linewidth=0.8,
        label=f"rebuilt (error {short(error)})",
    )
    ax.plot(
        shown + 1,
        values[shown],
        "-" if np.isnan(values[shown]).mean() < 0.2 else ".-",
        color=INK,
        linewidth=0.7,
        markersize=2,
        label="measured",
    )
    low, high = style.limit_view(
        ax, shown + 1, values[shown], values if whole_range else np.r_[rebuilt, analysis.sound_sample[:, j]]
    )
    own = verdicts.cells.where(verdicts.cells.column == j)
    if len(bad := own.row[np.argsort(-np.abs(own.miss))[:300]].astype(int)):
        ax.plot(
            bad + 1,
            np.clip(values[bad], low, high),
            "o",
            color=RED,
            fillstyle="none",
            label="bad cell",
            clip_on=False,
        )
    spans = (
        spans_of(np.flatnonzero(verdicts.row_flags)) + 1
        if highlight is None
        else np.array(highlight).reshape(-1, 2)
    )
    least = table.rows / 300
    if len(spans) > 100:  # shading them all would only tint the whole plot
        spans = spans[lengths(spans) >= least]
    bars = [
        ((first + last) / 2 - max(last - first + 1, least) / 2, max(last - first + 1, least))
        for first, last in spans
    ]
    ax.broken_barh(bars, (low, high - low), color=ORANGE, alpha=0.25, linewidth=0)
    ax.set_ylabel(
        short(table.columns[j] + f" ({table.units[j]})" * (table.units[j] not in table.columns[j]), 30)
    )
    style.row_axis(ax, table, table.rows)
    legend(ax)
    return ax


@of_analysis
def low_rank_and_sparse(
    analysis: Analysis, ax: Sequence[Axes] | None = None, *, split: Split | None = None
) -> Sequence[Axes]:
    """Pursuit's two parts on two axes, in column spreads. Each pixel shows its furthest cell."""
    both, table, scaling = axes(ax, 2), analysis.fitted, analysis.model.scaling
    split = split or decompose(analysis)
    (width, across), (height, down) = _bins(table.rows, MAP_WIDTH), _bins(len(table.columns), MAP_HEIGHT)
    for own, part, name in zip(
        both, (split.low_rank - scaling.centre, split.sparse), ("low rank", "sparse"), strict=True
    ):
        padded = np.pad(
            part / scaling.spread, [(0, width * across - len(part)), (0, height * down - part.shape[1])]
        ).reshape(across, width, down, height)
        low, high = padded.min(axis=(1, 3)).T, padded.max(axis=(1, 3)).T
        image = _column_map(own, table, np.where(high > -low, high, low), cmap="RdBu_r", vmin=-4, vmax=4)
        own.figure.colorbar(image, ax=own, label=name, fraction=0.04, extend="both")
    both[0].set_xlabel("")
    return both


@of_analysis
def time_steps(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """The time from each row to the next."""
    if not (clock := analysis.table.clock):
        raise InputError("the table has no time column.")
    ax, steps = axes(ax), np.diff(clock.seconds)
    usual = np.nanmedian(np.abs(steps))
    unit, size = next(
        (u for u in (("days", 86400), ("hours", 3600), ("minutes", 60)) if usual >= u[1]), ("seconds", 1)
    )
    unit, size = (short(clock.name), 1) if clock.kind == "number" else (unit, size)
    shown = style.thinned(steps)
    ax.plot(shown + 2, steps[shown] / size, color=BLUE, linewidth=0.9)
    ax.set_ylabel(f"step, in {unit}")
    style.row_axis(ax, analysis.table, analysis.table.rows)
    return ax


@of_analysis
def pair(analysis: Analysis, first: str, second: str, ax: Axes | None = None) -> Axes:
    """The sound cells of two columns against each other."""
    ax, names, X = axes(ax), analysis.fitted.named([first, second]).columns, analysis.sound_sample
    x, y = (X[spread_sample(len(X), MOST_DOTS, 0), analysis.fitted.columns.index(name)] for name in names)
    ax.scatter(x, y, 8, BLUE, alpha=0.4, linewidths=0, rasterized=True)
    ax.set(xlabel=short(first, 40), ylabel=short(second, 30))
    ax.locator_params(nbins=5)
    return ax
