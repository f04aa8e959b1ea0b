"""Fit an `Envelope` to a baseline's usable rows, or to all but a block of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.models.baseline import Baseline
from robpca.models.envelope import Envelope
from robpca.models.kinds import Kinds
from robpca.models.mixture.clouds import Mixture
from robpca.models.mixture.fit import grow_mixture, refine
from robpca.models.normal import Normal
from robpca.models.normal_fit import CLOUD_ROWS, WIDEST_MIXTURE
from robpca.models.signals import Signals
from robpca.monitoring.limits import LEAST_ROWS, LONG_ROWS, independent_rows
from robpca.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    extremes,
    mean_and_deviation,
    row_sums,
    spread_sample,
    zero_gaps,
)
from robpca.numerics.gaussian import Gaussian

MOSTLY = 0.6  # where this share of the rows is flawless, the others are not needed
LEAST_TRUSTED = 1 / 3  # share of the rows, where a block that is left out held most of the flawless ones
STEP_VARIANCE = 0.25  # added to a set point or a flag, whose every change would otherwise stand out
CLOUD_VARIANCE = 2e-3  # added to every signal of a cloud, so that none is finer than its sensors
UNKNOWN_VARIANCE = 100.0  # of a column that a period has no reading of
ROWS_FOR_SIGNAL = 20  # that a mixture needs
BORROWED_ROWS = 20  # independent rows that a model's first period is worth to an added one


@dataclass(frozen=True)
class Training:
    windows: Floats  # as they are read, with NaN for gaps and bad cells
    filled: Floats  # their signals, with neither
    scale: Floats  # of each signal
    extra: Floats  # variance to add to each scaled signal
    signals: Signals | None = None
    modal: bool = False
    lender: Gaussian | None = None
    borrowed: float = 0.0  # share of the lender's covariance

    def fit(self, left_out: Ints | None = None) -> Envelope:
        rows = np.ones(len(self.windows), bool)
        if left_out is not None:
            rows[left_out] = False
        trusted = rows & _trusted(self.windows)
        X, q = (
            self._widened(self.filled[trusted if trusted.sum() >= LEAST_TRUSTED * rows.sum() else rows]),
            len(self.scale),
        )
        scale, extra = np.resize(self.scale, X.shape[1]), np.resize(self.extra, X.shape[1])
        past = Gaussian.of(X[:, q:], scale[q:], extra[q:]) if X.shape[1] > q else None
        mixture = _mixture(X, extra + CLOUD_VARIANCE) if self.modal else None
        return Envelope(Gaussian.of(X, scale, extra), past, self.signals, mixture)

    def held_out(self, blocks: Sequence[Ints]) -> tuple[Floats, Floats]:
        """The distances and residuals of each block, by a fit on all the others."""
        distance, residual = zip(
            *(self.fit(block).measure(self.windows[block]) for block in blocks), strict=True
        )
        return np.concatenate(distance), np.concatenate(residual)

    def _widened(self, X: Floats) -> Floats:
        """A short period shows where the plant now is, but not how far it wanders. Noise adds that."""
        if self.lender is None:
            return X
        X = np.tile(X, (max(CLOUD_ROWS // max(X.shape), 1), 1))
        return X + np.sqrt(self.borrowed) * self.lender.draw(len(X), np.random.default_rng(0))


def training_of(
    sound: Floats, repaired: Floats, lags: int, model: Normal, stepped: Bools, first: Baseline | None
) -> Training:
    """On the signals and their modes; or, where those would be no different, on the readings."""
    p, kinds = len(stepped), model.kinds
    unknown = np.isnan(extremes(sound[:, :p])[0]) & (first is not None)
    if first:
        usual = np.resize(first.profile.joint.mean, sound.shape[1])
        repaired = np.where(np.resize(unknown, sound.shape[1]), usual, repaired)
    repaired, noise = _refilled(sound, repaired, model)
    X, width = repaired[:, :p], p * (lags + 1)
    # A repaired cell lacks its noise, which would make the rest look tighter than it is.
    lost = np.sqrt(np.isnan(sound[_trusted(sound), :p]).mean(axis=0)) * noise
    modal = model.clouds is not None and width <= min(WIDEST_MIXTURE, len(X) / ROWS_FOR_SIGNAL)
    signals, lender, borrowed = None, None, 0.0
    if first:
        modal &= len(X) >= LONG_ROWS
        signals, lender = first.envelope.signals, first.envelope.joint
        borrowed = BORROWED_ROWS / (BORROWED_ROWS + independent_rows(X))
        if signals is None and modal:
            signals = Signals.of(X, Kinds.continuous(p), np.zeros(p, bool), np.zeros_like(X))
            signals, lender = replace(signals, spread=lender.scale[:p]), replace(lender, scale=np.ones(width))
        signals = signals and signals.including(X)
    elif modal or stepped.any() or kinds.are("angle", "counter", "burst").any():
        steps = X - sound[:, p : 2 * p] if kinds.direction.any() else np.zeros_like(X)
        signals = Signals.of(X, kinds, stepped, steps)

    if signals is None:
        scale = lender.scale[:p] if lender else mean_and_deviation(X)[1]
        extra = STEP_VARIANCE * stepped + (lost / scale) ** 2 + UNKNOWN_VARIANCE * unknown
        return Training(sound[:, :width], repaired[:, :width], scale, extra, None, False, lender, borrowed)
    extra = signals.slack + np.where(signals.slack, 0, (lost[signals.column] / signals.spread) ** 2)
    extra += UNKNOWN_VARIANCE * unknown[signals.column]
    filled = zero_gaps(signals.apply(repaired))
    return Training(sound, filled, np.ones(len(extra)), extra, signals, modal, lender, borrowed)


def _refilled(sound: Floats, repaired: Floats, model: Normal) -> tuple[Floats, Floats]:
    """With each sampled column filled by a regression on its own few rows; and the noise that fills lack."""
    noise = np.sqrt(model.unexplained) * model.scale.spread  # its square may overflow
    rows, p = repaired.reshape(-1, len(noise)).copy(), len(noise)
    for j in np.flatnonzero(model.kinds.are("sampled")).tolist():
        if len(X := repaired[~np.isnan(sound[:, j]), :p]) >= 2 * p + LEAST_ROWS:
            own, gaps = Gaussian.of(X, model.scale.spread, np.zeros(p)), np.isnan(sound.reshape(-1, p)[:, j])
            rows[gaps, j] = np.nan
            rows[gaps] = own.expected(rows[gaps])
            noise[j] = own.scale[j] * np.sqrt(len(X) / (len(X) - p) / own.diagonal[j])
    return rows.reshape(repaired.shape), noise


def _trusted(windows: Floats) -> Bools:
    """The rows to fit on."""
    complete = row_sums(np.isnan(windows)) == 0
    return complete if complete.mean() >= MOSTLY else np.ones(len(windows), bool)


def _mixture(Z: Floats, floor: Floats) -> Mixture | None:
    """None if held-out stretches bear out only one cloud."""
    Z = Z[spread_sample(len(Z), CLOUD_ROWS, 0)]
    mixture = grow_mixture(Z, floor)
    return refine(mixture, Z, floor) if len(mixture) > 1 else None
