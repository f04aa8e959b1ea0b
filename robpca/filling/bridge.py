"""A bridge over a gap: the straight line between its edges, bent as the other columns say.

With P the value that the rest of the row predicts, and a bar for the line between the edges,

    fill = x̄ + follow (P - P̄) + revert (P - x̄).

Near an edge the fill follows the prediction's movement, and deep in a gap it reverts to the prediction.
Both weights are regressed for each column and depth.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.filling.holes import Holes
from robpca.numerics.arrays import Bools, Floats, Ints, zero_gaps

DEPTHS = 2 ** np.arange(9)  # rows into a gap; weights change slowly enough to be learnt once an octave
BORROWED_ROWS = 5  # so many rows' worth of the depth before it steady each regression
RARELY = 0.05  # share of the gaps between equal edges in which a column that holds may have moved
LEAST_SIZE, LEAST_ERROR = 1e-9, 1e-6  # deviations: both are divided by, and a column may stand still
FAR = 3.0  # times the mean size: a larger triple counts for less


@dataclass(frozen=True)
class Bridge:
    weights: Floats  # (2, depths, q): follow, and revert
    mean_error: Floats  # (depths, q) the mean absolute error
    holds: Bools  # (depths, q) between equal edges, the column has hardly ever moved
    least_depth: int  # a shallower gap gets the straight line

    @classmethod
    def learn(cls, Z: Floats, predicted: Floats, follows: Bools, stride: int) -> Bridge:
        """`predicted` is of every `stride`-th row."""
        stretch, q = np.cumsum(~follows), Z.shape[1]
        weights: list[Floats] = [np.zeros((2, q))]
        mean_errors: list[Floats] = [np.ones(q)]
        holds = []
        for depth in DEPTHS.tolist():
            centre = np.arange(0, len(Z) - depth, stride)
            centre = centre[centre >= depth]
            centre = centre[stretch[centre - depth] == stretch[centre + depth]]
            line, terms = (Z[centre - depth] + Z[centre + depth]) / 2, np.zeros((2, len(centre), q))
            if depth >= stride:
                before, at, after = (predicted[(centre + way * depth) // stride] for way in (-1, 0, 1))
                terms = np.array([at - (before + after) / 2, at - line])
            own, mean_error = _regressed(Z[centre] - line, terms, weights[-1], mean_errors[-1])
            weights.append(own)
            mean_errors.append(mean_error)
            level = Z[centre - depth] == Z[centre + depth]
            moved = level & (np.abs(Z[centre] - line) > 0)
            holds.append(moved.sum(axis=0) + 0.5 < RARELY * level.sum(axis=0))
        return cls(np.stack(weights[1:], axis=1), np.array(mean_errors[1:]), np.array(holds), stride)

    def fill(self, holes: Holes, predicted: Floats) -> Floats:
        """`predicted` is of the holes' rows. It may have NaN where the gap is too shallow to need it."""
        at, line = predicted[holes.row, holes.column], holes.between(holes.edge)
        beside = np.where(holes.edge_row < 0, holes.edge, predicted[holes.edge_row, holes.column])
        follow, revert = self.weights[:, _class_of(holes.depth), holes.column]
        bent = line + zero_gaps(follow * (at - holes.between(beside)) + revert * (at - line))
        return np.where(np.isnan(line), at, bent)

    def held(self, holes: Holes) -> Bools:
        """The holes in which a set point, or a pump that is off, will have stayed as it was."""
        level = (holes.edge[0] == holes.edge[1]) & ~holes.parted.any(axis=0)
        return level & self.holds[_class_of(holes.away.sum(axis=0) / 2), holes.column]

    def error_scale(self, holes: Holes) -> Floats:
        return self.mean_error[_class_of(holes.depth), holes.column]


def _class_of(depth: Floats) -> Ints:
    return np.searchsorted(DEPTHS[:-1] * np.sqrt(2), depth)


def _regressed(target: Floats, terms: Floats, prior: Floats, prior_error: Floats) -> tuple[Floats, Floats]:
    """Each column's two weights, by a ridge regression towards the `prior`, and its mean absolute error."""
    known = ~np.isnan(target + terms[0])
    count, target, terms = known.sum(axis=0), np.where(known, target, 0), np.where(known, terms, 0)
    size = np.abs(target) + np.abs(terms).sum(axis=0)
    usual = size.sum(axis=0) / np.maximum(count, 1) + LEAST_SIZE
    weighted = terms / np.maximum(size / (FAR * usual), 1) ** 2
    ridge = BORROWED_ROWS * (usual / FAR) ** 2
    normal = np.einsum("inq,jnq->qij", weighted, terms) + ridge[:, None, None] * np.eye(2)
    right = np.einsum("inq,nq->iq", weighted, target) + ridge * prior
    weights = np.linalg.solve(normal, right.T[..., None])[..., 0].T.clip(0, 1)
    total_error = np.abs(target - np.einsum("inq,iq->nq", terms, weights)).sum(axis=0)
    return weights, np.where(
        count >= BORROWED_ROWS, total_error / np.maximum(count, 1) + LEAST_ERROR, prior_error
    )
