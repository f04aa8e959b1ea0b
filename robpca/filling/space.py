"""The coordinates in which cells are filled: deviations, with an angle as a point on a circle."""

from __future__ import annotations

from dataclasses import dataclass

from robpca.execution.caching import cached_property
from robpca.models.scale import Scale
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.circles import Circles


@dataclass(frozen=True)
class Space:
    scale: Scale

    @cached_property
    def circles(self) -> Circles:
        return Circles(self.scale.turn > 0)

    @property
    def column(self) -> Ints:
        """Of each coordinate."""
        return self.circles.column

    def embed(self, X: Floats) -> Floats:
        Z = self.scale.linear(X)
        return self.circles.embed(Z, X) if len(self.circles.angles) else Z

    def restore(self, Z: Floats) -> Floats:
        X = Z[:, : len(self.scale.turn)] * self.scale.spread + self.scale.centre
        X[:, self.circles.angles] = self.circles.degrees(Z)
        return X
