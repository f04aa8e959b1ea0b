"""Where a baseline's rows lie, and how far a new row and each of its cells are from there."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robpca.models.baseline.signals import Signals
from robpca.models.mixture.clouds import Mixture
from robpca.models.mixture.conditionals import marginals
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums, zero_gaps
from robpca.numerics.gaussian import Gaussian

# A cloud twice as wide as the whole baseline, and its weight. Where the plant goes somewhere new, the
# overall relations judge its sensors, and not those of a distant mode.
BACKGROUND_VARIANCE, BACKGROUND_WEIGHT = 4.0, 0.05
LEAST_TOLD = 0.5  # share of a component's squared loadings that a row must have readings of
GROSS = 10.0  # deviations from the mean: such a cell misleads the choice of a cloud for all the others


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
        gaps, moments = np.isnan(Z), np.empty((2, *Z.shape))
        for rows, block in marginals(self._with_background, zero_gaps(Z), ~gaps):
            moments[:, rows] = block.moments()
        expected, deviation = moments
        distance = self.clouds.place(np.where(gaps, expected, Z)).distance
        return distance, zero_gaps((Z - expected) / deviation)

    def expected(self, Z: Floats) -> Floats:
        """`Z` with its gaps filled."""
        filled = Z.copy()
        for rows, block in marginals(self._with_background, zero_gaps(Z), ~np.isnan(Z)):
            filled[rows[block.gaps[0]], block.gaps[1]] = block.of_gaps().expected
        return filled

    def remoteness(self, Z: Floats) -> Floats:
        """Each cell's distance from the mean of all the modes, in their deviations."""
        mean, covariance = self._with_background.means[-1], self._with_background.covariances[-1]
        return zero_gaps(np.abs(Z - mean) / np.sqrt(np.diag(covariance) / BACKGROUND_VARIANCE))

    def after(self, first: int) -> Modes:
        """Of the later columns alone."""
        clouds = self.clouds
        return Modes(Mixture(clouds.weights, clouds.means[:, first:], clouds.covariances[:, first:, first:]))


@dataclass(frozen=True)
class ScoreModes:
    """The modes in the leading components. A Gaussian that spans two would pass a row between them."""

    weights: Floats  # (k, q) from centred signals to standardised scores
    mixture: Mixture

    def distance(self, Z: Floats, joint: Gaussian) -> Floats:
        """Squared, from the likeliest cloud.

        The `joint` Gaussian fills gaps, and would put a row between the modes if it lacks the columns that
        tell them apart. Such a row gets the distance that is expected.
        """
        scores = (joint.expected(Z) - joint.mean) @ self.weights.T
        shares = (self.weights * joint.scale) ** 2
        told = ((~np.isnan(Z) @ shares.T) >= LEAST_TOLD * shares.sum(axis=1)).all(axis=1)
        return np.where(told, self.mixture.place(scores).distance, len(self.weights))


@dataclass(frozen=True)
class Envelope:
    """It takes windows: each row followed by the rows before it, newest first, with NaN for gaps."""

    joint: Gaussian  # of a row's signals and their lags
    past: Gaussian | None = None  # of the lags alone
    signals: Signals | None = None  # without them, each column is its own signal
    mixture: Mixture | None = None  # judges in place of the Gaussians, where the plant has modes
    score_modes: ScoreModes | None = None  # beside them, where it is too wide or too short for that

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
        if self.score_modes:
            distance += self.score_modes.distance(Z, self.joint)
        if self.signals:
            excused = self.signals.excused(windows[:, : len(self.signals.direction)])
            distance = np.maximum(distance - row_sums(excused * residual**2), 0) + row_sums(excused)
            residual = np.where(excused, 0.0, residual)
        return distance, residual

    def gross(self, windows: Floats) -> Ints:
        """The column that is furthest from every mode, or -1 if none is far. It spoils every residual."""
        if not (self.signals and isinstance(modes := self._judges[0], Modes)):
            return np.full(len(windows), -1)
        far = modes.remoteness(self.signals.apply(windows))[:, : self.width]
        return np.where(far.max(axis=1) > GROSS, self.column[far.argmax(axis=1)], -1)

    def expected(self, windows: Floats, hidden: Floats, moved: Bools) -> Floats:
        """The newest row's readings, as the other cells tell those that are gaps in the `hidden` windows.

        In a row that has `moved` as a whole they tell nothing, which leaves the mean.
        """
        Z, told = np.tile(self.joint.mean, (len(windows), 1)), hidden[~moved]
        Z[~moved] = self._judges[0].expected(self.signals.apply(told) if self.signals else told)
        return self.signals.restore(Z[:, : self.width], windows) if self.signals else Z[:, : self.width]
