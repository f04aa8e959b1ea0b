"""Which fault explains a column's residuals best, and from when to when."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Floats

GRID = 96  # places at which a stretch may start or end, before its edges are set to the row
LONGEST = 0.5  # of the history: past it, the fault could not be told from health
GAIN_MARGIN = 0.3  # of what a shift leaves unexplained, since a gain has two parameters
QUIET = 0.1  # deviations: how far below this the steps lie says nothing of where noise begins
STRAY = 2  # rows at an end of the history, too few to show that a fault was not there
SYSTEMATIC = 0.35  # of the excess, below which a fault is noise


@dataclass(frozen=True)
class Shape:
    code: str
    part: slice
    error: Floats  # at each row of the stretch
    size: float  # as an Event's, in deviations

    @property
    def explained(self) -> float:
        """Of the residuals' sum of squares."""
        return float(self.error @ self.error)

    def edges(self, rows: int, error: Floats) -> list[tuple[int, float]]:
        """The rows at which it would make the readings jump, and its `error` there."""
        start, stop = self.part.start, self.part.stop
        ends = [(start, error[0])] * bool(start > 0 and self.code != "drift") + [(stop, error[-1])] * bool(
            stop < rows
        )
        return ends if self.code != "noise" else []


def fit_shape(residual: Floats, expected: Floats, time: Floats, near: slice) -> Shape:
    """The best stretch that overlaps `near`. `time` rises from 0 to 1."""
    n = len(residual)
    # The grid is finer around a short suspect, whose shape would otherwise be lost between two edges.
    length = near.stop - near.start
    fine = np.linspace(near.start - length / 2, near.stop + length / 2, GRID // 2 * (length < n / 8))
    edges = np.union1d(np.arange(GRID + 1) * n // GRID, fine.clip(0, n).astype(int))
    a, b = np.nonzero(
        (edges[:, None] < np.minimum(edges, near.stop))
        & (edges > near.start)
        & (edges - edges[:, None] <= LONGEST * n)
    )
    by_time, by_level = ([x, x**2, x * residual] for x in (time, expected))
    steps = np.diff(residual, prepend=residual[0]) / np.sqrt(2)
    terms = np.array([np.ones(n), residual, *by_time, *by_level, residual**2, steps**2])
    running = np.c_[np.zeros(len(terms)), np.add.reduceat(terms, edges[:-1], axis=1).cumsum(axis=1)]
    count, r, t, tt, tr, e, ee, er, rr, ss = running[:, b] - running[:, a]
    onset = time[edges[a]]
    explained = {
        "offset": r**2 / count,
        "drift": (tr - onset * r) ** 2 / (tt - 2 * onset * t + onset**2 * count + 1e-9),
        "gain": r**2 / count + (er - e * r / count) ** 2 / (ee - e**2 / count + 1e-3 * count),
    }
    if max(own.max() for own in explained.values()) < SYSTEMATIC * _loudest(rr, running[-2, -1], count, n)[1]:
        # Noise is placed by its steps, since a slow wander beside it adds variance too.
        loud = _loudest(ss + count * QUIET**2, running[-1, -1] + n * QUIET**2, count, n)[0]
        return _noise(residual, steps, slice(edges[a[loud]], edges[b[loud]]))
    # They are compared once their edges are exact: on the grid, a ramp may fit a short step best.
    best = {code: slice(edges[a[own.argmax()]], edges[b[own.argmax()]]) for code, own in explained.items()}
    offset, drift, gain = (_systematic(code, residual, expected, time, part) for code, part in best.items())
    shift = max(offset, drift, key=lambda shape: shape.explained)
    left = float(residual[gain.part] @ residual[gain.part]) - shift.explained
    margin = max(GAIN_MARGIN * left, 0.02 * shift.explained)
    return gain if gain.explained > shift.explained + margin else shift


def _loudest(squares: Floats, total: float, count: Floats, rows: int) -> tuple[int, float]:
    """The stretch that gains most likelihood from a larger variance of its own, and its excess of squares."""
    usual = (total - squares) / (rows - count) + 1e-9
    gained = -count * np.log(squares / count + 1e-9) - (rows - count) * np.log(usual)
    loud = int(np.argmax(np.where(squares / count > usual, gained, -np.inf)))
    return loud, float((squares - count * usual)[loud])


def _systematic(code: str, residual: Floats, expected: Floats, time: Floats, part: slice) -> Shape:
    level = np.ones(len(time))
    terms = {"offset": [level], "drift": [np.maximum(time - time[part.start], 0)], "gain": [expected, level]}
    basis = np.array(terms[code])
    error = np.linalg.lstsq(basis[:, part].T, residual[part])[0] @ basis
    start, stop = _edges(error * (2 * residual - error), part)
    part = slice(part.start if code == "drift" else start, stop)
    weights = np.linalg.lstsq(basis[:, part].T, residual[part])[0]
    error = weights @ basis[:, part]
    # A frozen column has a gain of 0, whose sign must not be left to rounding.
    return Shape(code, part, error, float(round(1 + weights[0], 9) + 0.0 if code == "gain" else error[-1]))


def _noise(residual: Floats, steps: Floats, part: slice) -> Shape:
    inside, outside = (np.mean(own**2) + QUIET**2 for own in (steps[part], np.delete(steps, part)))
    # One wild reading outside must not draw the edge to it.
    evidence = np.minimum(steps**2, 2 * inside) * (1 / outside - 1 / inside) - np.log(inside / outside)
    start, stop = _edges(np.minimum(evidence, 2 * np.log(inside / outside)), part)
    return Shape("noise", slice(start, stop), residual[start:stop], float(np.sqrt(max(inside - outside, 0))))


def _edges(evidence: Floats, part: slice) -> tuple[int, int]:
    """The ends, each within a grid step of those of `part`, between which the evidence is greatest."""
    total, step = np.r_[0, np.cumsum(evidence)], len(evidence) // GRID + 1
    middle = (part.start + part.stop) // 2
    early, late = max(part.start - step, 0), max(part.stop - step, middle + 1)
    start = early + int(total[early : min(part.start + step, middle) + 1].argmin())
    stop = late + int(total[late : part.stop + step + 1].argmax())
    return start * (start > STRAY), len(evidence) if len(evidence) - stop <= STRAY else stop
