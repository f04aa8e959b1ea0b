"""Stamps at which the tags have several readings, and so several rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from robpca.errors import InputError
from robpca.io.shapes.sampling import MANY_WAITS
from robpca.io.shapes.time_axis import Axis, repeat_numbers
from robpca.numerics.arrays import Floats, Ints

COMMON = 0.1  # share of the stamps; clocks that go back repeat far fewer
SPARE_SCANS = 1.25  # times the readings of a stamp's fullest tag, which may have missed some scans too

Placed = tuple[int, Ints, Floats]  # a series' number, and the stamp and source cell of each of its readings


@dataclass(frozen=True)
class StampRows:
    stamp: Ints  # of each row, in the axis
    repeat: Ints  # which of its stamp's rows each is, from 0
    repeats: dict[int, Ints] = field(default_factory=dict)  # the same for readings, where stamps are coarse

    @classmethod
    def of(cls, axis: Axis, tags: Callable[[], Iterable[Placed]]) -> StampRows:
        """A stamp has as many rows as most of its tags have readings."""
        stamps = len(axis.stamps)
        present, later, adjacent = np.zeros(stamps, int), [np.zeros(0, int)], 0
        for _, stamp, cell in tags():
            present[stamp[stamp >= 0]] += 1
            if (again := ((repeat := repeat_numbers(stamp)) > 0) & (stamp >= 0)).any():
                later.append(repeat[again] * stamps + stamp[again])
                adjacent += (np.diff(cell.argsort().argsort(), prepend=0) == 1)[again].sum()
        places, having = np.unique(np.concatenate(later), return_counts=True)
        at = places % stamps
        depth = 1 + np.bincount(at[having > present[at] / 2], minlength=stamps)
        many = max(COMMON * stamps, MANY_WAITS)
        if axis.exact and (depth > 1).mean() > COMMON and adjacent > having.sum() / 2:
            return _of_coarse_stamps(list(tags()), stamps)
        if axis.exact and len(np.unique(at[(depth[at] > 1) & (having < present[at])])) > many:
            raise InputError(
                "its tags go over the same times again, with gaps, so it is unclear which readings belong "
                "together. Add the column that tells them apart to --series, or give --shape wide."
            )
        # The hour that comes twice when clocks go back is gone through once, and then again.
        stamp = np.repeat(np.arange(stamps), depth)
        repeat, stretch = repeat_numbers(stamp), np.cumsum(np.diff(depth, prepend=0) != 0)
        order = np.lexsort((stamp, repeat, stretch[stamp]))
        return cls(stamp[order], repeat[order])

    def readings(self, number: int, stamp: Ints, distance: Floats) -> Ints:
        """Which of a series' readings each row takes, or -1: the nearest, and of equals the latest."""
        depth = np.bincount(self.stamp)
        repeat = self.repeats.get(number, np.minimum(repeat_numbers(stamp), depth[stamp] - 1))
        order = np.argsort(-distance, kind="stable")  # the last that is written counts
        order, first = order[stamp[order] >= 0], np.cumsum(depth) - depth
        taken = np.full(len(self.stamp), -1)
        taken[first[stamp[order]] + repeat[order]] = order
        return taken[first[self.stamp] + self.repeat]


def _of_coarse_stamps(tags: Sequence[Placed], stamps: int) -> StampRows:
    """Stamps that have lost their seconds: a row for each scan through the tags, in the source's order.

    Where the source shows no scans, as when it is sorted by tag, each tag is spread evenly over the rows.
    """
    ends = np.cumsum([len(stamp) for _, stamp, _ in tags])[:-1]
    stamp, cell = (np.concatenate(part) for part in list(zip(*tags, strict=True))[1:])
    stamp = np.where(stamp < 0, stamps, stamp)  # readings near no stamp gather after the last
    counts = np.concatenate([np.bincount(own)[own] for own in np.split(stamp, ends)])
    repeat, fullest = np.concatenate([repeat_numbers(own) for _, own, _ in tags]), np.ones(stamps + 1, int)
    np.maximum.at(fullest, stamp, counts)
    if sum(own[-1] - own[0] for _, _, own in tags) < 0:  # the newest come first
        cell, repeat = -cell, counts - 1 - repeat
    scan, scans = _scans(stamp, cell, repeat == 0, ends), np.ones(stamps + 1, int)
    np.maximum.at(scans, stamp, scan + 1)
    scanned = scans <= SPARE_SCANS * fullest
    repeat = np.where(scanned[stamp], scan, repeat * fullest[stamp] // counts)
    rows = np.repeat(np.arange(stamps), np.where(scanned, scans, fullest)[:-1])
    repeats = {number: own for (number, _, _), own in zip(tags, np.split(repeat, ends), strict=True)}
    return StampRows(rows, repeat_numbers(rows), repeats)


def _scans(stamp: Ints, cell: Floats, first: np.ndarray, ends: Ints) -> Ints:
    """For each reading, how often its stamp has gone back to a tag that usually comes earlier."""
    order, place = np.lexsort((cell, stamp)), np.empty(len(stamp), int)
    place[order] = in_stamp = repeat_numbers(stamp[order])
    parts = list(zip(np.split(place, ends), np.split(first, ends), strict=True))
    # A tag that misses a stamp's first scan comes far later, so only the earlier half of its places count.
    usual = [np.sort(own[opens])[: opens.sum() // 2 + 1].mean() for own, opens in parts]
    rank = np.repeat(np.argsort(usual, kind="stable").argsort(), [len(own) for own, _ in parts])
    begun = np.cumsum(np.diff(rank[order], prepend=0) <= 0)
    place[order] = begun - begun[np.arange(len(order)) - in_stamp]
    return place
