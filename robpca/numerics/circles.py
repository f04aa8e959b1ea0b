"""Angles as points on a circle, where 359 degrees is next to 1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.numerics.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Circles:
    """An angle's cosine takes its place, and its sine comes after the last column."""

    is_angle: Bools

    @cached_property
    def angles(self) -> Ints:
        return np.flatnonzero(self.is_angle)

    @cached_property
    def column(self) -> Ints:
        """Of each coordinate."""
        return np.r_[np.arange(len(self.is_angle)), self.angles]

    def embed(self, others: Floats, X: Floats) -> Floats:
        """The angles of `X` on their circles, and the other columns as they are in `others`."""
        radians = np.radians(X[..., self.angles])
        coordinates = np.concatenate([others, np.sin(radians)], axis=-1)
        coordinates[..., self.angles] = np.cos(radians)
        return coordinates

    def degrees(self, coordinates: Floats) -> Floats:
        """Of the angles alone, from -180 to 180."""
        return np.degrees(np.arctan2(coordinates[:, len(self.is_angle) :], coordinates[:, self.angles]))


def circular_mean(degrees: Floats) -> Floats:
    """Down the first axis."""
    radians = np.radians(degrees)
    return np.degrees(np.arctan2(np.nansum(np.sin(radians), axis=0), np.nansum(np.cos(radians), axis=0)))
