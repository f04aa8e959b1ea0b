"""Which rows come straight after the one before."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from robpca.numerics.arrays import Bools, Floats, Ints, sorted_quantiles

IN_ORDER = 0.9  # share of time steps that go one way
LEAST_STEPS = 5  # fewer show no pace
HOLE = 3.5  # times the usual step: a row or two may be absent, and the next is still a neighbour


@dataclass(frozen=True)
class Timeline:
    rows: int
    direction: int | None = None  # by the stamps: 1 forward, -1 backward, 0 neither; None without stamps
    seams: Ints = field(default_factory=lambda: np.zeros(0, int))  # rows after a hole or a restart
    # The usual step. Then pairs, for all the steps and for ever shorter ones: the third longest, which is a
    # habit, and the share of time in holes.
    pace: Floats | None = None

    @classmethod
    def of(cls, rows: int, seconds: Floats | None) -> Timeline:
        """`seconds` are the rows' time stamps, with NaN where one is absent."""
        if seconds is None:
            return cls(rows)
        stamped = np.flatnonzero(~np.isnan(seconds))
        steps = np.diff(seconds[stamped]) / np.diff(stamped)
        direction = (
            1 if (steps >= 0).sum() >= IN_ORDER * len(steps) else -int((steps <= 0).mean() >= IN_ORDER)
        )
        steps *= direction or 1
        forward = np.sort(steps[steps > 0])  # quicker than selecting, among steps that are mostly equal
        usual = float(sorted_quantiles(forward[:, None], 0.5)[0]) if len(forward) else np.inf
        pace = _pace(forward, usual) if direction and len(forward) >= LEAST_STEPS else None
        return cls(rows, direction, stamped[1:][(steps < 0) | (steps > HOLE * usual)], pace)

    def follows(self, rows: Ints) -> Bools:
        """For each of these sorted rows, whether it goes on from the one before it among them."""
        seams = self.seams[slice(*np.searchsorted(self.seams, [rows[0], rows[-1] + 1]))]
        follows = np.diff(rows, prepend=-2) == 1
        follows[np.searchsorted(rows, seams)] = False  # past an absent seam, a row follows none anyway
        return follows


def _pace(steps: Floats, usual: float) -> Floats:
    """Of sorted steps."""
    pace = [usual]
    while True:
        pace += [habit := steps[-3], absent_share(steps, usual)]
        if habit <= HOLE * usual:
            return np.array(pace)
        steps = steps[steps <= habit / 2]


def absent_share(steps: Floats, usual: float) -> float:
    """Of the time that these steps span, the share in which rows are absent."""
    return float((steps[steps >= 2 * usual] - usual).sum() / steps.sum())
