"""Where a baseline's rows lie, and how far a new row and each of its cells are from there."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.models.mixture.clouds import Mixture
from robpca.models.mixture.conditionals import marginals
from robpca.models.signals import Signals
from robpca.numerics.arrays import Floats, Ints, row_sums, zero_gaps
from robpca.numerics.gaussian import Gaussian

# A cloud twice as wide as the whole baseline, and its weight. Where the plant goes somewhere new, the
# overall relations judge its sensors, and not those of a distant mode.
BACKGROUND_VARIANCE, BACKGROUND_WEIGHT = 4.0, 0.05
GROSS = 10.0  # deviations from the mean


@dataclass(frozen=True)
class Modes:
    """A mixture that answers as a `Gaussian` does."""

    clouds: Mixture

    @cached_property
    def _with_background(self) -> Mixture:
        weights, means, covariances = self.clouds.weights, self.clouds.means, self.clouds.covariances
        mean = weights @ means
        overall = np.tensordot(weights, covariances, 1) + ((means - mean).T * weights) @ (means - mean)
        return Mixture(
            np.r_[weights, BACKGROUND_WEIGHT],
            np.vstack([means, mean]),
            np.concatenate([covariances, [BACKGROUND_VARIANCE * overall]]),
        )

    def measure(self, Z: Floats) -> tuple[Floats, Floats]:
        """The squared distance from the likeliest cloud, and each cell's studentised residual."""
        expected, deviation = self._conditionals(Z)
        distance = self.clouds.place(np.where(np.isnan(Z), expected, Z)).distance
        return distance, zero_gaps((Z - expected) / deviation)

    def expected(self, Z: Floats) -> Floats:
        return self._conditionals(Z)[0]

    def _conditionals(self, Z: Floats) -> Floats:
        """What the rest of its row expects of each cell, and the deviation of that."""
        found = np.empty((2, *Z.shape))
        for rows, block in marginals(self._with_background, zero_gaps(Z), ~np.isnan(Z)):
            found[:, rows] = block.moments()
        return found

    def remoteness(self, Z: Floats) -> Floats:
        """Each cell's distance from the mean of all the modes, in their deviations."""
        mean, covariance = self._with_background.means[-1], self._with_background.covariances[-1]
        return zero_gaps(np.abs(Z - mean) / np.sqrt(np.diag(covariance) / BACKGROUND_VARIANCE))

    def after(self, first: int) -> Modes:
        """Of the later columns alone."""
        clouds = self.clouds
        return Modes(Mixture(clouds.weights, clouds.means[:, first:], clouds.covariances[:, first:, first:]))


@dataclass(frozen=True)
class Envelope:
    """It takes windows: each row followed by the rows before it, newest first, with NaN for gaps."""

    joint: Gaussian  # of a row's signals and their lags
    past: Gaussian | None = None  # of the lags alone
    signals: Signals | None = None  # without them, each column is its own signal
    mixture: Mixture | None = None  # judges in place of the Gaussians, where the plant has modes

    @property
    def width(self) -> int:
        """The number of signals."""
        return len(self.joint.mean) - (len(self.past.mean) if self.past else 0)

    @property
    def column(self) -> Ints:
        """Of each signal."""
        return self.signals.column if self.signals else np.arange(self.width)

    @cached_property
    def _judges(self) -> tuple[Gaussian | Modes, Gaussian | Modes | None]:
        if self.mixture is None:
            return self.joint, self.past
        modes = Modes(self.mixture)
        return modes, self.past and modes.after(self.width)

    def measure(self, windows: Floats) -> tuple[Floats, Floats]:
        """The newest row's squared distance, and each signal's studentised residual.

        A gap adds its expected 1 to the distance, and so does a state or a burst that does as it may.
        """
        Z, q = self.signals.apply(windows) if self.signals else windows, self.width
        joint, past = self._judges
        distance, residual = joint.measure(Z)
        if past:
            distance = np.maximum(distance - past.measure(Z[:, q:])[0], 0)
        distance, residual = distance + row_sums(np.isnan(Z[:, :q])), residual[:, :q]
        if self.signals:
            excused = self.signals.excused(windows[:, : len(self.signals.direction)])
            distance = np.maximum(distance - row_sums(excused * residual**2), 0) + row_sums(excused)
            residual = np.where(excused, 0.0, residual)
        return distance, residual

    def gross(self, windows: Floats) -> Ints:
        """The column that is furthest from every mode, or -1 if none is far. It would blur every residual."""
        if not (self.signals and isinstance(modes := self._judges[0], Modes)):
            return np.full(len(windows), -1)
        far = modes.remoteness(self.signals.apply(windows))[:, : self.width]
        return np.where(far.max(axis=1) > GROSS, self.column[far.argmax(axis=1)], -1)

    def expected(self, windows: Floats, hidden: Floats) -> Floats:
        """The newest row's readings, as the other cells tell those that are gaps in the `hidden` windows."""
        Z = self._judges[0].expected(self.signals.apply(hidden) if self.signals else hidden)[:, : self.width]
        return self.signals.restore(Z, windows) if self.signals else Z
