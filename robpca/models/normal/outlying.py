"""Which groups of rows are no part of the plant's own behaviour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.models.normal.modes import LEAST_MODE, visits
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.spans import spans_of

MINORITY = 0.32  # just under one of three equal groups
PEER = 0.6  # of the largest normal group: one of five equal groups is no minority among them
ROUTINE, ROUTINE_VISITS = 0.2, 20  # share of the rows, under two days in seven; times that they come
FAR_OUT = 2.5  # deviations of the normal rows, in one column
ORDINARY = 1.5  # deviations: if most columns move further, no single sensor has failed
UNUSUAL = 0.25  # share of the columns that are far out; twice that in a group large enough for a mode
TIGHT = 6.0  # times its own deviation that a shutdown lies out: daylight is far from night too, but broad
MOST, WHOLE_PLANT = 0.5, 0.75  # shares of the columns or the rows; a few columns ignore any shutdown
AT_REST = 0.5  # of the normal rows' deviation
EVENT_DISTANCE, MOST_EVENTS = 6.0, 2  # Mahalanobis; visits
GAP = 0.3  # of the way from one centre to the other, which must be all but empty
NEAREST, FURTHEST = 0.1, 0.99  # quantiles that bound that gap: of the group, which has ramps; of the rest
COLUMNS_A_SENSOR, MOST_SENSORS = 8, 3  # so few columns in so many are sensors that fail, not the plant


@dataclass(frozen=True)
class Aside:
    rows: Bools  # outlying as a whole
    cells: Bools  # of the coordinates: a sensor's excursion, in rows that are otherwise normal

    @classmethod
    def nothing(cls, rows: Rows) -> Aside:
        return cls(np.zeros(len(rows.points), bool), np.zeros(rows.points.shape, bool))


@dataclass(frozen=True)
class Rows:
    levels: Floats  # of the columns that can set rows apart
    points: Floats  # the coordinates that the clouds were found in
    floor: Floats  # their least variances
    rejected: Bools | None  # by the factor model, if it judges and those coordinates are only components
    in_order: bool


def set_aside(rows: Rows, group: Ints, already: int) -> Aside:
    """The central half of the rows is normal, and takes in every group that it does not reject.

    `already` more rows were set aside before.
    """
    n, (names, counts) = len(group), np.unique(group, return_counts=True)
    if len(names) < 2 or rows.levels.shape[1] < 2:
        return Aside.nothing(rows)
    centre = np.median(rows.levels, axis=0)
    order = np.argsort([np.abs(rows.levels[group == name].mean(axis=0) - centre).mean() for name in names])
    core = np.searchsorted(np.cumsum(counts[order]), n / 2, "right") + 1
    normal, waiting = np.isin(group, names[order[:core]]), names[order[core:]].tolist()
    while waiting:
        aside = Aside.nothing(rows)
        many = (~normal).sum() + already > MINORITY * (n + already)
        for name in waiting:
            own, sizes = _without_strays(rows.levels, group == name, normal), np.bincount(group[normal])
            large = own.sum() > PEER * sizes.max() or (many and name == waiting[0])
            large = large or (rows.in_order and is_routine(own))
            culprits = _culprits(rows, own, normal, large, bool(np.count_nonzero(sizes) > 1))
            if culprits is None:
                break
            aside.rows[own], aside.cells[np.ix_(own, culprits)] = not len(culprits), True
        else:
            if aside.rows.sum() + already < (n + already) / 2:
                return aside
            break
        normal |= group == name
        waiting.remove(name)
    return Aside.nothing(rows)


def is_routine(own: Bools) -> bool:
    """Whether rows are a large part of the plant's ordinary round, as weekends are."""
    if own.mean() <= ROUTINE or len(spans_of(np.flatnonzero(own))) < ROUTINE_VISITS:
        return False
    # One long stretch that is flagged in patches has many spans too, but leaves some quarter free.
    return all(quarter.mean() > own.mean() / 2 for quarter in np.array_split(own, 4))


def _without_strays(levels: Floats, own: Bools, normal: Bools) -> Bools:
    """In a short table, the cloud of a shutdown also gathers ordinary rows that no other cloud fits."""
    centre, width = levels[normal].mean(axis=0), levels[normal].std(axis=0) + 1e-9
    shift = (np.median(levels[own], axis=0) - centre) / width
    if np.mean(np.abs(shift) > FAR_OUT) < MOST:
        return own
    near = own & ((levels - centre) @ (shift / width) > shift @ shift / 2)
    return near if near.sum() > own.sum() / 2 else own


def _culprits(rows: Rows, own: Bools, normal: Bools, many: bool, has_modes: bool) -> Ints | None:
    """None for a mode, the few columns that alone set it apart, or none of them if it is outlying.

    Of `many` rows, only a plant that is plainly at rest can be outlying.
    """
    inside, usual = rows.levels[own], rows.levels[normal]
    width, usual_width = inside.std(axis=0), usual.std(axis=0)
    shift = np.abs(inside.mean(axis=0) - usual.mean(axis=0))
    far, moved = (shift > FAR_OUT * usual_width) & (shift > TIGHT * width), shift / (usual_width + 1e-9)
    shutdown = far.mean() >= MOST and far.sum() >= 2
    if many and not (
        far.mean() >= WHOLE_PLANT and shutdown and np.mean(width[far] < AT_REST * usual_width[far]) >= MOST
    ):
        return None
    if not shutdown and rows.in_order and visits(np.flatnonzero(own)) > MOST_EVENTS:
        return None

    # The last of a few components is thin, and any batch of samples stands out along it.
    if not shutdown and rows.rejected is not None and rows.rejected[own].mean() < MOST:
        return None

    inside, usual, columns = rows.points[own], rows.points[normal], np.zeros(0, int)
    shift = inside.mean(axis=0) - usual.mean(axis=0)
    precision = np.linalg.inv(np.atleast_2d(np.cov(usual.T)) + np.diag(rows.floor))

    def parted() -> bool:
        axis = precision @ shift
        gap, squared = np.quantile(inside @ axis, NEAREST) - np.quantile(usual @ axis, FURTHEST), axis @ shift
        return bool(gap > GAP * squared and (shutdown or squared > EVENT_DISTANCE**2))

    if not parted():
        return None
    sensors = (
        min(1 + len(shift) // COLUMNS_A_SENSOR, MOST_SENSORS) if rows.rejected is None and not shutdown else 0
    )
    for _ in range(sensors):
        j = int(((precision @ shift) ** 2 / np.maximum(np.diag(precision), 1e-9)).argmax())
        precision, columns = (
            precision - np.outer(precision[j], precision[j]) / precision[j, j],
            np.r_[columns, j],
        )
        if not parted():
            # With no order to show an excursion, a second level of one column is its habit.
            return columns if rows.in_order and np.median(moved) < ORDINARY else None
    # A plant that has modes may well have one more, in which ordinary levels come together in a new way.
    ordinary = (moved > FAR_OUT).mean() < UNUSUAL * (2 if own.mean() >= LEAST_MODE else 1)
    return None if has_modes and ordinary and not shutdown else columns[:0]
