"""Rows coloured by their mode, by a column or by any series."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array

from robpca.diagnosis.modes import mode_name
from robpca.errors import InputError
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.plots.series import view_range
from robpca.plots.sources import Rows
from robpca.plots.style import (
    BLUE,
    DOTS,
    GREY,
    MARKERS,
    MODE_COLOURS,
    MOST_DOTS,
    RED,
    SERIES,
    short,
)

MOST_CLASSES = 3 * len(SERIES)  # pairs of a colour and a marker that can be told apart


@dataclass(frozen=True)
class Group:
    label: str
    rows: Ints  # among the sample's
    colour: Any  # one, or one for each of the sample's rows
    marker: str = "o"
    size: float = 1.0  # against the others


@dataclass(frozen=True)
class Colouring:
    groups: list[Group]
    scale: ScalarMappable | None = None  # of a series of numbers or times
    name: str = ""
    dated: bool = False

    @classmethod
    def of(cls, rows: Rows, color: Any) -> Colouring:
        """`color` is "mode", the name of a column, a value for each row, or None for one colour."""
        if color is None:
            return cls([Group("", np.arange(len(rows.mode)), BLUE)])
        values = rows.column(color) if isinstance(color, str) else _sampled(rows, color)
        if values is None:
            if color == "mode":
                return cls.by_mode(rows)
            raise InputError(
                f"there is no column {color!r} to colour by. Give a column, 'mode', or a series."
            )
        series, name = pd.Series(values), color if isinstance(color, str) else getattr(color, "name", None)
        if series.dtype.kind not in "iufM" or (series.dtype.kind != "M" and series.nunique() <= len(SERIES)):
            return cls(_classes(series, f"{name} " if name and series.dtype.kind in "iufb" else ""))
        if dated := series.dtype.kind == "M":
            numbers = np.asarray(dates.date2num(series.dt.tz_localize(None).to_numpy()))
        else:
            numbers = series.to_numpy(float, na_value=np.nan)
        ends = view_range(numbers, numbers[rows.kept])
        scale = ScalarMappable(Normalize(*ends), colormaps["viridis"].with_extremes(bad=GREY))
        return cls([Group("", np.arange(len(series)), scale.to_rgba(numbers))], scale, str(name or ""), dated)

    @classmethod
    def by_mode(cls, rows: Rows) -> Colouring:
        mode, several = rows.mode, rows.mode.max() > 0
        groups = [
            Group(
                f"mode {mode_name(i)}" if several else "kept rows",
                np.flatnonzero(mode == i),
                MODE_COLOURS[i],
                MARKERS[i],
            )
            for i in np.unique(mode[mode >= 0]).tolist()
        ]
        if len(outlying := np.flatnonzero(mode < 0)):
            groups.append(Group("outlying rows", outlying, RED, "^", 2.0))
        return cls(groups)

    def colours(self) -> Floats:
        """(rows, 4), as RGBA."""
        colours = np.zeros((sum(len(group.rows) for group in self.groups), 4))
        for group in self.groups:
            colours[group.rows] = to_rgba_array(group.colour)
        return colours

    def scatter(self, ax: Axes, x: Floats, y: Floats) -> list[Artist]:
        """A dot for each row of the sample that has a place. Gives the legend's handles."""
        handles: list[Artist] = []
        for group in self.groups:
            own = group.rows[~np.isnan(x + y)[group.rows]]
            if len(own := own[spread_sample(len(own), MOST_DOTS, 0)]):
                colour = group.colour if self.scale is None else group.colour[own]
                size = group.size * (14 if len(x) < MOST_DOTS else 8)
                drawn = ax.scatter(
                    x[own], y[own], size, colour, marker=group.marker, alpha=0.7, label=group.label, **DOTS
                )
                if group.label:
                    handles.append(drawn)
        self.add_colour_bar(ax)
        return handles

    def add_colour_bar(self, ax: Axes) -> None:
        if self.scale is not None:
            bar = ax.figure.colorbar(self.scale, ax=ax, label=short(self.name, 30), fraction=0.04)
            if self.dated:
                bar.locator = dates.AutoDateLocator()
                bar.formatter = dates.ConciseDateFormatter(bar.locator)


def _sampled(rows: Rows, color: Any) -> Any:
    """A Series is matched by its index, if that has the table's labels; anything else by position."""
    if isinstance(color, pd.Series) and (index := rows.table.index()) is not None:
        alike = index.dtype.kind == color.index.dtype.kind and index.is_unique and color.index.is_unique
        if alike and index.isin(color.index).all():
            color = color.reindex(index)
    if np.shape(color) != (total := rows.table.rows,):
        raise InputError(f"color has shape {np.shape(color)}. Give a value for each of the {total:,} rows.")
    return pd.Series(color).iloc[rows.positions]


def _classes(series: pd.Series, prefix: str) -> list[Group]:
    """In sorted order, so that a class keeps its colour. The rarest of too many are one."""
    labels = series.astype(object).where(series.notna(), "").map(str).to_numpy(str)
    names, counts = np.unique(labels, return_counts=True)
    names = np.sort(names[np.argsort(-counts, kind="stable")[:MOST_CLASSES]])
    groups = [
        Group(
            short(prefix + (name or "(blank)"), 22),
            np.flatnonzero(labels == name),
            SERIES[i % len(SERIES)],
            MARKERS[(i + i // len(SERIES)) % len(SERIES)],
        )
        for i, name in enumerate(names.tolist())
    ]
    rest = np.flatnonzero(~np.isin(labels, names))
    return [Group("others", rest, GREY), *groups] if len(rest) else groups
