"""Each column regressed on the others, outside any stretch of a history, from the moments of its blocks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Bools, Floats, Ints

BLOCKS = 32  # of a history; a window that is left out of a fit is a run of them
MOVED, TIMES_USUAL = 0.5, 3.0  # deviations by which an expected value moves; times the usual residual
WIDEST = 120  # columns
RIDGE = 2e-3  # of each column's variance


@dataclass(frozen=True)
class Fits:
    """One for each stretch that was left out."""

    centre: Floats  # (stretches, p)
    variance: Floats
    precision: Floats  # (stretches, p, p)
    excess: Floats  # (stretches, p, p) of the second moments of the pull, inside over outside
    strangeness: Floats  # (stretches,) the same for the squared Mahalanobis distance

    @classmethod
    def of_steps(cls, Z: Floats, rows: Ints) -> Fits:
        """One for the step to each of these rows, held against all the steps."""
        steps = np.diff(Z, axis=0)
        covariance = steps.T @ steps / len(steps)
        variance, steps = np.diag(covariance), steps[rows - 1]
        precision = np.linalg.inv(covariance + np.diag(RIDGE * variance + 1e-6))
        pull = steps @ precision
        shared = (np.repeat(own[None], len(rows), axis=0) for own in (0 * variance, variance, precision))
        centre, variance, precision = shared
        return cls(centre, variance, precision, _outer(pull), (pull * steps).sum(axis=1))

    def explained(self) -> Floats:
        """(stretches, p): how much of the strangeness goes with each column."""
        return np.einsum("wii->wi", self.excess) / np.einsum("wii->wi", self.precision)

    def explained_by(self, columns: Ints) -> Floats:
        """(stretches,): the same for several columns together."""
        own = slice(None), columns[:, None], columns
        return np.einsum("wii->w", np.linalg.solve(self.precision[own], self.excess[own]))

    def leverage(self, inside: Floats, columns: Ints) -> float:
        """The squared Mahalanobis distance of the other columns' mean in some rows, by the first fit."""
        shift, precision = inside.mean(axis=0) - self.centre[0], self.precision[0]
        own = (precision[columns] @ shift) @ (self._weights(columns) @ shift)
        return max(float(shift @ precision @ shift - own), 0.0)

    def with_concurrent(self, columns: Ints, count: int) -> Ints:
        """These columns, and so many others that best explain what they leave, by the first fit."""
        precision, identity = self.precision[0], np.eye(self.precision.shape[1])
        for _ in range(count):
            leave = identity - self._weights(columns).T @ identity[columns]
            explained = np.diag(leave @ self.excess[0] @ leave.T) / np.diag(leave @ precision).clip(1e-9)
            explained[columns] = -np.inf
            columns = np.r_[columns, explained.argmax()]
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
        edges = np.arange(BLOCKS + 1) * len(Z) // BLOCKS
        return cls(
            edges, np.array([part.T @ part for part in np.split(np.c_[Z, np.ones(len(Z))], edges[1:-1])])
        )

    def rows_of(self, inside: Bools) -> slice:
        first, last = np.flatnonzero(inside)[[0, -1]]
        return slice(int(self.edges[first]), int(self.edges[last + 1]))

    def without(self, rows: slice) -> Fits:
        inside = (self.edges[1:] > rows.start) & (self.edges[:-1] < rows.stop)
        inside[0] &= not inside.all()
        return self.fit(inside[None])

    def during(self, Z: Floats, column: int, rows: slice) -> tuple[Floats, float]:
        """A column's residuals in a hold, and how far they must move to show that it should have."""
        (residual,) = self.without(rows).residuals(Z, np.array([column]))
        return residual[rows], max(MOVED, TIMES_USUAL * np.delete(residual, rows).std())

    def fit(self, inside: Bools) -> Fits:
        """On the blocks outside each row of `inside`."""
        own = np.tensordot(inside.astype(float), self.moments, 1)
        rest = self.moments.sum(axis=0) - own
        own, rest = own / own[:, -1:, -1:], rest / rest[:, -1:, -1:]
        mean, centre = own[:, -1, :-1], rest[:, -1, :-1]
        covariance = rest[:, :-1, :-1] - _outer(centre)
        change = own[:, :-1, :-1] - _outer(mean) + _outer(mean - centre) - covariance
        variance = np.maximum(np.einsum("wii->wi", covariance), 1e-6)
        precision = np.linalg.inv(covariance + RIDGE * variance[:, None] * np.eye(variance.shape[1]))
        return Fits(
            centre, variance, precision, precision @ change @ precision, (change * precision).sum(axis=(1, 2))
        )


def curved_residuals(Z: Floats, columns: Ints, inside: slice) -> Floats:
    """(columns, rows inside): what the others and their squares leave, by a fit on the rest of the rows."""
    others = np.delete(Z, columns, axis=1)
    terms = np.c_[Z[:, columns], others, others**2]
    return Blocks.of(terms).without(inside).residuals(terms[inside], np.arange(len(columns)))


def block_means(X: Floats, width: int) -> Floats:
    """Of each `width` rows. Those that are left over at the end are dropped."""
    return X[: len(X) // width * width].reshape(-1, width, *X.shape[1:]).mean(axis=1)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None]
