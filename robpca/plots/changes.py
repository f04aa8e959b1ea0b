"""A column that changed, through both periods."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from robpca.errors import InputError
from robpca.numerics.arrays import Floats
from robpca.plots.series import thinned, view_range
from robpca.plots.style import BLUE, GREY, INK, ORANGE, RED, axes, legend, short, styled
from robpca.wording import listing, with_unit

if TYPE_CHECKING:  # the page of a diagnosis should not wait for it
    from robpca.diagnosis.changes.study import Study

GAP = 0.02  # of the axis, between the periods
NARROWEST = 0.25  # of the axis, for a period however short


@styled
def change(result: Study, column: str | None = None, ax: Any = None) -> Any:
    """One of the columns that changed, through both periods.

    Where the other columns predict it, a second panel shows what they leave of it.

    Parameters
    ----------
    result : Changes
        From `robpca.changes`.
    column : str, optional
        By default the one that changed most.
    ax : Axes or two Axes, optional

    Returns
    -------
    Axes or two Axes

    Examples
    --------
    >>> from robpca import changes, datasets, plots
    >>> before = datasets.plant(faults=False).frame
    >>> ax = plots.change(changes(before, before.assign(TI105=before["TI105"] + 50)), "TI105")
    """
    names = [own.column for own in result.changes]
    if not names or column not in (None, *names):
        raise InputError(f"the columns that changed are: {listing(names, 12) or 'none'}.")
    i, signals = 0 if column is None else names.index(column), result.workings.signals
    found, verdict = result.changes[i], result.workings.verdicts[i]
    drawn = axes(ax, 1 + bool(found.partners))
    top, *below = np.ravel(np.array(drawn, object))
    pair, x = (signals.before[:, verdict.column], signals.after[:, verdict.column]), _positions(result)
    rows = verdict.evidence.rows
    _draw(top, x, pair, rows, signals.in_order)
    top.set_ylabel(short(with_unit(found.column, found.unit), 28))
    legend(top)
    if below and verdict.relation:
        residuals = [own - expected for own, expected in zip(pair, verdict.relation.expected, strict=True)]
        _draw(below[0], x, (residuals[0], residuals[1]), rows, signals.in_order)
        below[0].set_ylabel("measured − expected")
    _name_ends((below or [top])[0], result, x)
    return drawn


def _positions(result: Study) -> tuple[Floats, Floats]:
    """Of each reading, on an axis from 0 to 1."""
    share = np.clip(result.before.rows / (result.before.rows + result.after.rows), NARROWEST, 1 - NARROWEST)
    before, after = (own.places / (len(own.period.rows) - 1) for own in result.workings.readings)
    return before * (share - GAP), share + after * (1 - share)


def _draw(
    ax: Axes, x: tuple[Floats, Floats], pair: tuple[Floats, Floats], changed: slice, in_order: bool
) -> None:
    for label, colour, rows, at, values in zip(
        ("before", "after"), (BLUE, ORANGE), (slice(0, len(x[0])), changed), x, pair, strict=True
    ):
        observed = np.flatnonzero(~np.isnan(values))
        joined = in_order and len(observed) > len(values) / 2
        shown = thinned(values) if joined else observed[thinned(values[observed])]
        ax.plot(at[shown], values[shown], "-" if joined else ".", color=colour, linewidth=0.7, label=label)
        if len(counted := observed[(observed >= rows.start) & (observed < rows.stop)]):
            ends, mean = at[[rows.start, rows.stop - 1]], np.full(2, values[counted].mean())
            ax.plot(ends, mean, color=INK, linewidth=1, label="mean" if label == "after" else None)
    if changed.start:
        ax.axvline(x[1][changed.start], color=RED, linestyle="--", linewidth=0.9, label="onset")
    ax.set(xlim=(0, 1), ylim=view_range(np.r_[pair]))


def _name_ends(ax: Axes, result: Study, x: tuple[Floats, Floats]) -> None:
    names = (result.before.first, result.after.first, result.after.last)
    labels = [short(name, 23).replace(" ", "\n", not name.startswith("row ")) for name in names]
    ax.set_xticks([0, x[1][0], 1], labels, fontsize=8)
    ax.tick_params(axis="x", color=GREY)
    for label, side in zip(ax.get_xticklabels(), ("left", "center", "right"), strict=True):
        label.set(horizontalalignment=side)
