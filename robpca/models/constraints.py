"""What a fill must respect beside its column's kind: the column's range, and exact relations."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.models.balances import LOOSEST, find_balances
from robpca.numerics.arrays import Bools, Floats, extremes, row_sums, zero_gaps
from robpca.numerics.groups import positions_by_value

FREE, GAP = 1, 2  # what a cell of a relation may be, besides a reading
ROUNDS = 40  # of clipping and balancing in turn, which converges to a point that satisfies both


@dataclass(frozen=True)
class Constraints:
    ends: Floats  # (2, p) the least and the greatest reading
    weights: Floats  # (relations, p), the exact ones first
    totals: Floats  # of each relation's weighted columns

    @classmethod
    def of(cls, sound: Floats, repaired: Floats) -> Constraints:
        """`sound` is `repaired` with NaN for gaps and bad cells."""
        n, p = sound.shape
        balances = list(find_balances(sound, repaired)) if n > 2 * p else []  # a wide table fits by chance
        balances.sort(key=lambda balance: not balance.exact)
        weights, totals = np.zeros((len(balances), p)), np.zeros(len(balances))
        for i, balance in enumerate(balances):
            weights[i, balance.columns], totals[i] = balance.weights, balance.weights @ balance.mean
        return cls(np.array(extremes(sound)), weights, totals)

    def widened(self, readings: Floats) -> Constraints:
        return replace(self, ends=np.array(extremes(np.vstack([self.ends, *extremes(readings)]))))

    def imposed(self, X: Floats, free: Bools, spread: Floats) -> Floats:
        """`X` with its `free` cells moved as little as will do, counted in each column's `spread`.

        A relation that needs a value outside the range has shown the range to be too narrow. But rounding
        must not make a column negative that never is.
        """
        X = np.where(free, self._clipped(X), X)
        related = self.weights.any(axis=0)
        rows = np.flatnonzero(row_sums(free & related))
        states = np.where(np.isnan(X[rows]), GAP, FREE * free[rows]) * related
        patterns, which = np.unique(states.astype(np.int8), axis=0, return_inverse=True)
        for number, own in positions_by_value(which):
            known = np.abs(self.weights) @ (patterns[number] == GAP) == 0
            X[rows[own]] = self._balanced(X[rows[own]], patterns[number] == FREE, known, spread)
        return X

    def _balanced(self, X: Floats, free: Bools, known: Bools, spread: Floats) -> Floats:
        """Rows with the same free cells, by the `known` relations: those that have no gap."""
        binding = np.flatnonzero(known & self.weights[:, free].any(axis=1))
        binding = binding[_independent(self.weights[binding][:, free] * spread[free])]
        weights, totals = self.weights[binding], self.totals[binding]
        shares = np.linalg.pinv(weights[:, free] * spread[free]).T * spread[free]
        for _ in range(ROUNDS):
            X[:, free] -= (zero_gaps(X) @ weights.T - totals) @ shares
            balanced, X = X, np.where(free, self._clipped(X), X)
            if not (np.abs(balanced - X) > 0).any():
                return X
        return np.where(free & (self.ends[0] >= 0), balanced.clip(0), balanced)

    def _clipped(self, X: Floats) -> Floats:
        return np.where(self.ends[0] > X, self.ends[0], np.where(self.ends[1] < X, self.ends[1], X))


def _independent(weights: Floats) -> list[int]:
    """The first relations that say something new. The others differ only by their rounding."""
    kept, rest = [], weights / np.linalg.norm(weights, axis=1, keepdims=True)
    while len(new := np.flatnonzero((sizes := np.linalg.norm(rest, axis=1)) > LOOSEST)):
        kept.append(int(new[0]))
        axis = rest[new[0]] / sizes[new[0]]
        rest -= np.outer(rest @ axis, axis)
    return kept
