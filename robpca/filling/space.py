"""The coordinates in which cells are filled: deviations, with an angle as a point on a circle."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.models.scale import Scale
from robpca.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Space:
    """An angle's cosine takes its place, and its sine comes after the last column."""

    scale: Scale

    @cached_property
    def angles(self) -> Ints:
        return np.flatnonzero(self.scale.turn)

    @cached_property
    def column(self) -> Ints:
        """Of each coordinate."""
        return np.r_[np.arange(len(self.scale.turn)), self.angles]

    def embed(self, X: Floats) -> Floats:
        Z = self.scale.linear(X)
        if not len(self.angles):
            return Z
        radians = np.radians(X[:, self.angles])
        Z[:, self.angles] = np.cos(radians)
        return np.hstack([Z, np.sin(radians)])

    def restore(self, Z: Floats) -> Floats:
        p = len(self.scale.turn)
        X = Z[:, :p] * self.scale.spread + self.scale.centre
        X[:, self.angles] = np.degrees(np.arctan2(Z[:, p:], Z[:, self.angles]))
        return X
