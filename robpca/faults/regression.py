"""Each column regressed on the others, outside any stretch of a history, from the moments of its blocks.

A column's part in a stretch's Mahalanobis distance is its reconstruction-based contribution: how much of that
distance goes when the column is replaced by what the others predict.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Bools, Floats, Ints, outer

BLOCKS = 32  # of a history; a window that is left out of a fit is a run of them
WIDEST = 120  # columns: each window costs the cube of this
RIDGE = 2e-3  # of each column's variance, so that twins have a finite precision
LEAST_VARIANCE = 1e-6  # the same for a column that is constant outside the stretch
TINY = 1e-9  # in deviations, where a column that stands still would divide by zero


@dataclass(frozen=True)
class Regressions:
    """One for each stretch that was left out. Each array has the stretches on its first axis."""

    centre: Floats
    variance: Floats
    precision: Floats
    change: Floats  # the second moments about the centre, inside less outside

    @property
    def excess(self) -> Floats:
        """The mean squared Mahalanobis distance, inside less outside."""
        return (self.change * self.precision).sum(axis=(1, 2))

    def contributions(self) -> Floats:
        """(stretches, p): of each column to the excess."""
        return np.vecdot(self.precision @ self.change, self.precision) / np.einsum("wii->wi", self.precision)

    def contribution_of(self, columns: Ints) -> Floats:
        """(stretches,): the same for several columns together."""
        rows = self.precision[:, columns]
        return np.einsum("wii->w", np.linalg.solve(rows[:, :, columns], rows @ self.change @ rows.mT))

    def leverage(self, inside: Floats, columns: Ints) -> float:
        """The squared Mahalanobis distance of the other columns' mean in some rows, by the first fit."""
        shift, precision = inside.mean(axis=0) - self.centre[0], self.precision[0]
        own = (precision[columns] @ shift) @ (self._weights(columns) @ shift)
        return max(float(shift @ precision @ shift - own), 0.0)

    def with_concurrent(self, columns: Ints, count: int) -> Ints:
        """These columns, and so many others that contribute most to what they leave, by the first fit."""
        for _ in range(count):
            left = self.precision[0] - self._weights(columns).T @ self.precision[0, columns]
            contributions = np.vecdot(left @ self.change[0], left) / np.diag(left).clip(TINY)
            contributions[columns] = -np.inf
            columns = np.r_[columns, contributions.argmax()]
        return columns

    def residuals(self, Z: Floats, columns: Ints) -> Floats:
        """(columns, n): what the other columns leave of these, by the first fit."""
        weights = self._weights(columns)
        return weights @ Z.T - (weights @ self.centre[0])[:, None]

    def _weights(self, columns: Ints) -> Floats:
        """(columns, p): times a centred row, their residuals."""
        precision = self.precision[0, columns]
        return np.linalg.solve(precision[:, columns], precision)


@dataclass(frozen=True)
class Blocks:
    edges: Ints
    moments: Floats  # (BLOCKS, p + 1, p + 1) of the columns and a 1

    @classmethod
    def of(cls, Z: Floats) -> Blocks:
        edges = block_edges(len(Z))
        parts = np.split(np.c_[Z, np.ones(len(Z))], edges[1:-1])
        return cls(edges, np.array([part.T @ part for part in parts]))

    def rows_of(self, inside: Bools) -> slice:
        first, last = np.flatnonzero(inside)[[0, -1]]
        return slice(int(self.edges[first]), int(self.edges[last + 1]))

    def without(self, rows: slice) -> Regressions:
        return self.fit(_touched(self.edges, rows)[None])

    def fit(self, inside: Bools) -> Regressions:
        """On the blocks outside each row of `inside`."""
        own, rest = np.tensordot(np.array([inside, ~inside], float), self.moments, 1)
        own, rest = own / own[:, -1:, -1:], rest / rest[:, -1:, -1:]
        mean, centre = own[:, -1, :-1], rest[:, -1, :-1]
        covariance = rest[:, :-1, :-1] - _squares(centre)
        change = own[:, :-1, :-1] - _squares(mean) + _squares(mean - centre) - covariance
        variance = np.maximum(np.einsum("wii->wi", covariance), LEAST_VARIANCE)
        np.einsum("wii->wi", covariance)[:] += RIDGE * variance
        return Regressions(centre, variance, np.linalg.inv(covariance), change)


@dataclass(frozen=True)
class StepRegression:
    """The steps from row to row, regressed on each other. No season bears on a single step."""

    steps: Floats
    precision: Floats

    @classmethod
    def of(cls, Z: Floats) -> StepRegression:
        steps = np.diff(Z, axis=0)
        covariance = steps.T @ steps / len(steps)
        return cls(steps, np.linalg.inv(covariance + np.diag(RIDGE * np.diag(covariance) + LEAST_VARIANCE)))

    def at(self, rows: list[int], columns: Ints) -> tuple[Floats, Floats]:
        """The squared Mahalanobis distance of the step to each row, and these columns' contribution to it."""
        steps = self.steps[np.array(rows, int) - 1]
        scores = steps @ self.precision
        own = np.linalg.solve(self.precision[np.ix_(columns, columns)], scores[:, columns].T).T
        return np.vecdot(scores, steps), np.vecdot(own, scores[:, columns])


def curved_residuals(Z: Floats, columns: Ints, inside: slice) -> Floats:
    """Of the first column in some rows: what the others and their squares leave, by a fit on the rest."""
    others, edges = np.delete(Z, columns, axis=1), block_edges(len(Z))
    terms = np.c_[Z[:, columns[0]], others, others**2]
    outside = np.repeat(~_touched(edges, inside), np.diff(edges))
    terms -= outside @ terms / outside.sum()
    covariance = (rest := terms[outside]).T @ rest / len(rest)
    ridge = np.diag(RIDGE * np.maximum(np.diag(covariance)[1:], LEAST_VARIANCE))
    return terms[inside] @ np.r_[1, -np.linalg.solve(covariance[1:, 1:] + ridge, covariance[0, 1:])]


def block_edges(rows: int) -> Ints:
    return np.arange(BLOCKS + 1) * rows // BLOCKS


def block_means(X: Floats, width: int) -> Floats:
    """Of each `width` rows. Those that are left over at the end are dropped."""
    return tiled(X, width).mean(axis=1)


def tiled(X: Floats, width: int) -> Floats:
    return X[: len(X) // width * width].reshape(-1, width, *X.shape[1:])


def _touched(edges: Ints, rows: slice) -> Bools:
    """The blocks that these rows reach into, but never all of them."""
    touched = (edges[1:] > rows.start) & (edges[:-1] < rows.stop)
    touched[0] &= not touched.all()
    return touched


def _squares(rows: Floats) -> Floats:
    return outer(rows).reshape(*rows.shape, -1)
