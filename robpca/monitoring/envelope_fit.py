"""Fit an `Envelope` to a baseline's usable rows, or to all but a block of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.runtime import thread_map
from robpca.models.baseline.envelope import Envelope, ScoreModes
from robpca.models.baseline.model import Baseline
from robpca.models.baseline.signals import Signals
from robpca.models.kinds import Kinds
from robpca.models.mixture.clouds import Mixture
from robpca.models.mixture.fit import grow_mixture, refine
from robpca.models.normal.fit import CLOUD_ROWS, WIDEST_MIXTURE
from robpca.models.normal.model import Normal
from robpca.models.normal.modes import OUTLYING
from robpca.monitoring.limits import LEAST_ROWS, LONG_ROWS, independent_rows
from robpca.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    extremes,
    leading_axes,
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
ROWS_FOR_SIGNAL = 20  # with fewer, the covariances of a mixture's clouds are mostly noise
MODE_COMPONENTS = 4  # five modes need no more
BORROWED_ROWS = 20  # independent rows that a model's first period is worth to an added one


@dataclass(frozen=True)
class Loan:
    """A short period shows where the plant now is, but not how far it wanders. The first one lends that."""

    lender: Gaussian
    share: float  # of its covariance

    def widened(self, X: Floats) -> Floats:
        X = np.tile(X, (max(CLOUD_ROWS // max(X.shape), 1), 1))
        return X + np.sqrt(self.share) * self.lender.draw(len(X), np.random.default_rng(0))


@dataclass(frozen=True)
class EnvelopeFit:
    windows: Floats  # as they are read, with NaN for gaps and bad cells
    filled: Floats  # their signals, with neither
    scale: Floats  # of each signal
    ridge: Floats  # variance to add to each scaled signal
    signals: Signals | None
    with_mixture: bool
    with_score_modes: bool
    loan: Loan | None

    @classmethod
    def of(
        cls, sound: Floats, repaired: Floats, lags: int, model: Normal, stepped: Bools, first: Baseline | None
    ) -> EnvelopeFit:
        """On the signals and their modes; or, where those would be no different, on the readings."""
        p, kinds = len(stepped), model.kinds
        unknown = np.isnan(extremes(sound[:, :p])[0]) & (first is not None)
        if first:
            usual = np.resize(first.profile.joint.mean, sound.shape[1])
            repaired = np.where(np.resize(unknown, sound.shape[1]), usual, repaired)
        repaired, noise = _refilled(sound, repaired, model)
        X, width = repaired[:, :p], p * (lags + 1)
        modal = model.clouds is not None and width <= min(WIDEST_MIXTURE, len(X) / ROWS_FOR_SIGNAL)
        signals, loan = None, None
        if first:
            modal &= len(X) >= LONG_ROWS
            signals, loan = _borrowed(first.envelope, X, modal)
        elif modal or stepped.any() or kinds.are("angle", "counter", "burst").any():
            steps = X - sound[:, p : 2 * p] if kinds.direction.any() else np.zeros_like(X)
            signals = Signals.of(X, kinds, stepped, steps)

        # A repaired cell lacks its noise, which would make the rest look tighter than it is.
        lost = np.sqrt(np.isnan(sound[_trusted(sound), :p]).mean(axis=0)) * noise
        if signals is None:
            windows, filled = sound[:, :width], repaired[:, :width]
            scale = loan.lender.scale[:p] if loan else mean_and_deviation(X)[1]
            ridge = STEP_VARIANCE * stepped + (lost / scale) ** 2 + UNKNOWN_VARIANCE * unknown
        else:
            windows, filled, scale = sound, zero_gaps(signals.apply(repaired)), np.ones(len(signals.column))
            ridge = np.where(signals.ridge, signals.ridge, (lost[signals.column] / signals.spread) ** 2)
            ridge += UNKNOWN_VARIANCE * unknown[signals.column]
        # With lags a row is judged by where the plant just was, and not by where its modes lie.
        modes = set() if model.clouds is None else set(model.clouds.mode.tolist()) - {OUTLYING}
        spans_modes = len(modes) > 1 and not (modal or lags or first)
        return cls(windows, filled, scale, ridge, signals, modal, spans_modes, loan)

    def envelope(self) -> Envelope:
        """Of all the rows. It has modes only if held-out stretches bear out more than one cloud."""
        found = self._fitted(slice(0))
        if found.mixture and len(found.mixture) == 1:
            return replace(found, mixture=None)
        if found.score_modes and len(found.score_modes.mixture) == 1:
            return replace(found, score_modes=None)
        return found

    def held_out(self, blocks: Sequence[Ints], final: Envelope) -> tuple[Floats, Floats]:
        """The distances and residuals of each block, by a fit on all the others.

        Those fits have the form of the `final` one, or they would set limits for another statistic.
        """
        alike = replace(self, with_mixture=bool(final.mixture), with_score_modes=bool(final.score_modes))
        measured = thread_map(lambda block: alike._fitted(block).measure(self.windows[block]), blocks)
        distance, residual = map(np.concatenate, zip(*measured, strict=True))
        return distance, residual

    def _fitted(self, left_out: Ints | slice) -> Envelope:
        rows, q = np.ones(len(self.windows), bool), len(self.scale)
        rows[left_out] = False
        trusted = rows & _trusted(self.windows)
        X = self.filled[trusted if trusted.sum() >= LEAST_TRUSTED * rows.sum() else rows]
        X = self.loan.widened(X) if self.loan else X
        scale, ridge = np.resize(self.scale, X.shape[1]), np.resize(self.ridge, X.shape[1])
        return Envelope(
            joint=Gaussian.of(X, scale, ridge),
            past=Gaussian.of(X[:, q:], scale[q:], ridge[q:]) if X.shape[1] > q else None,
            signals=self.signals,
            mixture=_mixture(X, ridge + CLOUD_VARIANCE) if self.with_mixture else None,
            score_modes=_score_modes(X, scale) if self.with_score_modes else None,
        )


def _borrowed(first: Envelope, X: Floats, modal: bool) -> tuple[Signals | None, Loan]:
    """An added period has the first one's signals, so that their statistics can be compared."""
    signals, lender, p = first.signals, first.joint, X.shape[1]
    if signals is None and modal:  # a mixture needs standardised signals
        signals = Signals.of(X, Kinds.continuous(p), np.zeros(p, bool), np.zeros_like(X))
        signals = replace(signals, spread=lender.scale[:p])
        lender = replace(lender, scale=np.ones_like(lender.scale))
    share = BORROWED_ROWS / (BORROWED_ROWS + independent_rows(X))
    return signals and signals.including(X), Loan(lender, share)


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


def _score_modes(X: Floats, scale: Floats) -> ScoreModes:
    centred = X - X.mean(axis=0)
    axes = leading_axes(centred / scale, MODE_COMPONENTS)[1] / scale
    weights = axes / mean_and_deviation(centred @ axes.T)[1][:, None]
    return ScoreModes(weights, _mixture(centred @ weights.T, np.full(len(weights), CLOUD_VARIANCE)))


def _mixture(Z: Floats, floor: Floats) -> Mixture:
    Z = Z[spread_sample(len(Z), CLOUD_ROWS, 0)]
    return refine(grow_mixture(Z, floor), Z, floor)
