"""What is compared of each kind of column: a counter's rate, an angle's place on its dial, or the reading."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.changes.periods import Readings, upsets
from robpca.durations import HOUR
from robpca.faults.instruments import numbered_instruments
from robpca.models.kinds import KINDS, TURN, wrapped
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, varies
from robpca.numerics.circles import circular_mean
from robpca.numerics.moments import row_steps

CONTRARY = 0.2  # steps back for each step on, that resets and spikes can explain
SAME_PACE = 0.2  # share by which the time from row to row may differ


@dataclass(frozen=True)
class Signals:
    before: Floats  # oldest row first, with NaN for what is absent or set aside
    after: Floats
    kinds: np.ndarray  # of names
    least_angle: Floats  # of a dial: 0 or -180
    per: str  # what a counter's rate is for: "h" or "row"
    in_order: bool
    adjoining: bool  # the second period begins where the first ends
    instrument: Ints  # the same number for the channels of one
    upsets: tuple[Bools, Bools]  # the rows of each period that are set aside
    steps: tuple[Floats, Floats] | None  # from row to row, if the periods have an order and one pace

    @classmethod
    def of(cls, before: Readings, after: Readings, tags: Sequence[Tag]) -> Signals:
        # A column that stood still in the first period shows its kind only in the second.
        moved, aside = varies(*extremes(before.values)), upsets(before, after)
        kinds = np.array(KINDS)[np.where(moved, before.kinds.kind, after.kinds.kind)]
        kinds[before.kinds.are("state") & after.kinds.are("burst")] = "burst"
        kinds[after.kinds.are("angle") & before.kinds.are("continuous")] = "angle"
        # Any quantity may rise all through one period. A meter never turns back.
        direction = np.where(moved, before.kinds.direction, after.kinds.direction)
        kinds[(kinds == "counter") & ~_keeps_to(after.values, direction)] = "continuous"
        timed = all((clock := own.period.table.clock) and clock.kind != "number" for own in (before, after))
        pair = [
            np.where(rows[:, None], np.nan, own.values)
            for own, rows in zip((before, after), aside, strict=True)
        ]
        for own, X in zip((before, after), pair, strict=True):
            seconds = own.period.seconds
            time = seconds[own.places] / HOUR if timed and seconds is not None else own.places
            for j in np.flatnonzero(kinds == "counter"):
                X[:, j] = _rate(X[:, j], time, direction[j])
        least = np.minimum(before.kinds.least_angle, after.kinds.least_angle)
        for j in np.flatnonzero(kinds == "angle"):
            centre = least[j] + TURN / 2
            for X in pair:
                centre += wrapped(circular_mean(X[:, j]) - centre, TURN)
                X[:, j] = centre + wrapped(X[:, j] - centre, TURN)
        in_order, pace = before.in_order or after.in_order, after.period.step / before.period.step
        steps = None
        if in_order and not abs(pace - 1) > SAME_PACE:
            steps = row_steps(pair[0], before.follows), row_steps(pair[1], after.follows)
        return cls(
            before=pair[0],
            after=pair[1],
            kinds=kinds,
            least_angle=least,
            per="h" if timed else "row",
            in_order=in_order,
            adjoining=before.period.leads_into(after.period),
            instrument=numbered_instruments(tags, np.vstack(pair)),
            upsets=aside,
            steps=steps,
        )

    def are(self, *kinds: str) -> Bools:
        return np.isin(self.kinds, kinds)


def _keeps_to(X: Floats, direction: Floats) -> Bools:
    steps = np.diff(X, axis=0) * direction
    return (steps < 0).sum(axis=0) <= CONTRARY * (steps > 0).sum(axis=0) + 1


def _rate(readings: Floats, time: np.ndarray, direction: float) -> Floats:
    """Since the last reading. A step back is a reset or half of a spike, and spoils its neighbours."""
    rate, observed = np.full(len(readings), np.nan), np.flatnonzero(~np.isnan(readings))
    steps, elapsed = np.diff(readings[observed]), np.diff(time[observed])
    back = np.pad(steps * direction < 0, 1)
    sound = (elapsed > 0) & ~(back[:-2] | back[1:-1] | back[2:])
    rate[observed[1:][sound]] = steps[sound] / elapsed[sound]
    return rate
