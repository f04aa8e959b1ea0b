"""Fault signatures: whether a step, a ramp, a gain or noise fits a column's residuals best, and when."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.faults.regression import TINY
from robpca.numerics.arrays import Floats

GRID = 96  # places at which a stretch may start or end, before its edges are set to the row
LONGEST = 0.5  # of the history: past it, the fault could not be told from health
# A gain has two parameters, so it must beat a shift: by these shares of what that leaves, and explains.
GAIN_MARGIN, LEAST_GAIN_MARGIN = 0.3, 0.02
SHORT = 1 / 8  # of the history: the grid is finer around such a suspect, or its edges would hide its shape
FLAT = 1e-3  # a variance of the expected values too small to show a gain
QUIET = 0.1  # deviations: how far below this the steps lie says nothing of where noise begins
STRAY = 2  # rows at an end of the history, too few to show that a fault was not there
SYSTEMATIC = 0.35  # of the excess, below which a fault is noise


@dataclass(frozen=True)
class Signature:
    code: str
    part: slice
    error: Floats  # at each row of the stretch
    size: float  # as an Event's, in deviations

    @property
    def explained(self) -> float:
        """Of the residuals' sum of squares."""
        return float(self.error @ self.error)

    def edges(self, rows: int) -> list[tuple[int, float]]:
        """The rows at which it would make the readings jump, and its error there."""
        edges = []
        if self.part.start > 0 and self.code in ("offset", "gain"):
            edges.append((self.part.start, self.error[0]))
        if self.part.stop < rows and self.code != "noise":
            edges.append((self.part.stop, self.error[-1]))
        return edges


def fit_signature(residual: Floats, expected: Floats, time: Floats, near: slice) -> Signature:
    """The best stretch that overlaps `near`. `time` rises from 0 to 1."""
    n = len(residual)
    length = near.stop - near.start
    fine = np.linspace(near.start - length / 2, near.stop + length / 2, GRID // 2 * (length < SHORT * n))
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
    # Sums over each stretch of the products of r (residual), t (time), e (expected) and s (step).
    count, r, t, tt, tr, e, ee, er, rr, ss = running[:, b] - running[:, a]
    onset = time[edges[a]]
    explained = {
        "offset": r**2 / count,
        "drift": (tr - onset * r) ** 2 / (tt - 2 * onset * t + onset**2 * count + TINY),
        "gain": r**2 / count + (er - e * r / count) ** 2 / (ee - e**2 / count + FLAT * count),
    }
    if max(own.max() for own in explained.values()) < SYSTEMATIC * _loudest(rr, running[-2, -1], count, n)[1]:
        # Noise is placed by its steps, since a slow wander beside it adds variance too.
        loud = _loudest(ss + count * QUIET**2, running[-1, -1] + n * QUIET**2, count, n)[0]
        return _noise(residual, steps, slice(edges[a[loud]], edges[b[loud]]))
    # They are compared once their edges are exact: on the grid, a ramp may fit a short step best.
    best = {code: slice(edges[a[own.argmax()]], edges[b[own.argmax()]]) for code, own in explained.items()}
    offset, drift, gain = (_systematic(code, residual, expected, time, part) for code, part in best.items())
    shift = max(offset, drift, key=lambda signature: signature.explained)
    left = float(residual[gain.part] @ residual[gain.part]) - shift.explained
    margin = max(GAIN_MARGIN * left, LEAST_GAIN_MARGIN * shift.explained)
    return gain if gain.explained > shift.explained + margin else shift


def _loudest(squares: Floats, total: float, count: Floats, rows: int) -> tuple[int, float]:
    """The stretch that gains most likelihood from a larger variance of its own, and its excess of squares."""
    usual = (total - squares) / (rows - count) + TINY
    gained = -count * np.log(squares / count + TINY) - (rows - count) * np.log(usual)
    loud = int(np.argmax(np.where(squares / count > usual, gained, -np.inf)))
    return loud, float((squares - count * usual)[loud])


def _systematic(code: str, residual: Floats, expected: Floats, time: Floats, part: slice) -> Signature:
    """Fitted on a stretch of the grid, and again once its edges are set to the row."""
    course = np.maximum(time - time[part.start], 0) if code == "drift" else expected

    def fitted(rows: slice) -> tuple[float, float]:
        """The slope on the course, and the level. A drift starts from nothing."""
        x, y = course[rows], residual[rows]
        if code == "offset":
            return 0.0, y.mean()
        centre, level = (x.mean(), y.mean()) if code == "gain" else (0.0, 0.0)
        slope = (x - centre) @ y / ((x - centre) @ (x - centre) + TINY)
        return slope, level - slope * centre

    slope, level = fitted(part)
    error = slope * course + level
    start, stop = _edges(error * (2 * residual - error), part)
    slope, level = fitted(part := slice(part.start if code == "drift" else start, stop))
    error = slope * course[part] + level
    # A frozen column has a gain of 0, whose sign must not be left to rounding.
    return Signature(code, part, error, float(round(1 + slope, 6) + 0.0 if code == "gain" else error[-1]))


def _noise(residual: Floats, steps: Floats, part: slice) -> Signature:
    inside, outside = (np.mean(own**2) + QUIET**2 for own in (steps[part], np.delete(steps, part)))
    # One wild reading outside must not draw the edge to it.
    evidence = np.minimum(steps**2, 2 * inside) * (1 / outside - 1 / inside) - np.log(inside / outside)
    start, stop = _edges(np.minimum(evidence, 2 * np.log(inside / outside)), part)
    return Signature(
        "noise", slice(start, stop), residual[start:stop], float(np.sqrt(max(inside - outside, 0)))
    )


def _edges(evidence: Floats, part: slice) -> tuple[int, int]:
    """The ends, each within a grid step of those of `part`, between which the evidence is greatest."""
    total, step = np.r_[0, np.cumsum(evidence)], len(evidence) // GRID + 1
    middle = (part.start + part.stop) // 2
    early, late = max(part.start - step, 0), max(part.stop - step, middle + 1)
    start = early + int(total[early : min(part.start + step, middle) + 1].argmin())
    stop = late + int(total[late : part.stop + step + 1].argmax())
    return start * (start > STRAY), len(evidence) if len(evidence) - stop <= STRAY else stop
