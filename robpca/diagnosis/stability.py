"""How far the loadings move under added noise, added spikes, and another draw of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from robpca.diagnosis.refits import ALL_AXES, Refits
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.subject import LEAST_ROWS
from robpca.execution.caching import cached_property
from robpca.execution.runtime import one_blas_thread, thread_map
from robpca.models.pca_methods import Fit
from robpca.numerics.arrays import Floats, blocks, some_rows, unit_rows
from robpca.numerics.components import match_axes, tied_groups

SPIKE_SHARE, SPIKE_SIZE = 0.01, 10.0  # of the cells; in column deviations
SPARE_AXES = 8  # refined beside the k, so that one that overtakes them is seen
RESAMPLED_ROWS, SPIKED_ROWS = 4000, 1000  # bound the time of each refit
WORK_CELLS = 6_000_000  # that each test may refit in all, which sets the default number of repeats
LEAST_REPEATS, MOST_REPEATS = 8, 60  # three of 60 lie past the 95th percentile
# One draw of noise is an average over the columns, so draws differ little once they have so many in all.
NOISE_COLUMNS = 20_000
# A wide table has fewer rows spiked, since each is cleaned again.
SPIKED_CELLS, LEAST_SPIKED_ROWS = 200_000, 50
REFITS_FOR_SPIKED, LEAST_SPIKED = 15, 2  # one spiked table takes as long as so many other refits
BATCH_CELLS = 1 << 21  # that the refits of one batch may hold
CENTRAL_ROWS = 9  # their median lies among the bulk of a column
FORGOTTEN = 0.2  # an autocorrelation so low hardly narrows an interval
Z_95 = 1.96  # deviations of a Gaussian that hold 95%


@dataclass(frozen=True)
class Change:
    """How far a unit loading vector moved, over the refits."""

    strength: float
    median: float
    high: float  # the 95th percentile


@dataclass(frozen=True)
class ComponentStability:
    noise_change: float  # 95th percentile at the deciding level
    noise_stable: bool
    resampling_change: float
    stable: bool
    breaks_at: float | None  # the least level tried that moves it past the limit
    noise: tuple[Change, ...]
    spikes: Change
    resampling_median: float
    subspace: tuple[int, ...]  # the components, from 1, that it is judged together with; empty if none
    cut: bool  # k parts it from a component of about the same variance
    lower: Floats  # 95% interval of each loading
    upper: Floats


@dataclass(frozen=True)
class Stability:
    method: str
    components: tuple[ComponentStability, ...]
    standard: tuple[ComponentStability, ...]
    noise_level: float
    noise_limit: float
    resampling_limit: float
    repeats: int
    block_rows: int  # rows are resampled in blocks of this many
    resampled_rows: int


def measure_stability(chosen: Fit, standard: Fit, k: int, ordered: bool, settings: Settings) -> Stability:
    """Rows that are `ordered` in time are resampled in blocks."""
    fits, size = {settings.method: chosen, "standard": standard}, chosen.sample.shape
    cells = min(size[0], RESAMPLED_ROWS) * size[1]
    repeats = settings.repeats or int(np.clip(WORK_CELLS // cells, LEAST_REPEATS, MOST_REPEATS))
    with one_blas_thread():
        trials = {m: _Trial(fit, k, ordered, repeats, settings) for m, fit in fits.items()}
        # The refits of a narrow table are too brief for threads to gain.
        each = thread_map if size[1] > ALL_AXES else map
        results = dict(
            zip(trials, each(lambda trial: tuple(trial.components()), trials.values()), strict=True)
        )
    own = trials[settings.method]
    limits = settings.noise_level, settings.noise_limit, settings.resampling_limit
    return Stability(
        settings.method,
        results[settings.method],
        results["standard"],
        *limits,
        repeats,
        own.block,
        len(own.Z),
    )


class _Trial:
    """The refits of one method. Its verdicts on cells and rows stand, except where spikes are added."""

    def __init__(self, fit: Fit, k: int, ordered: bool, repeats: int, settings: Settings) -> None:
        self.fit, self.repeats, self.settings = fit, repeats, settings
        self.rng = np.random.default_rng(settings.random_state)
        components = fit.components
        self.k, self.n = min(k, len(components)), int(components.rows)
        self.groups = tied_groups(components.variances, self.n)
        # Single precision is ample for changes of a percent, and halves the time for a wide table.
        self.dtype: Any = np.float64 if len(components.mean) <= ALL_AXES else np.float32
        self.unit = np.sqrt(components.column_variances.mean())
        self.start: Floats = components.axes[: self.k + SPARE_AXES].astype(self.dtype)
        self.refits = Refits(self.start, settings.scale)
        # Not the mean: a gross spike moves that so far that the other rows would lose their digits.
        self.centre = np.median(some_rows(fit.cleaned, CENTRAL_ROWS), axis=0)
        self.ordered = ordered

    @cached_property
    def Z(self) -> Floats:
        """The rows that are resampled."""
        return self._standardised(some_rows(self.fit.cleaned, RESAMPLED_ROWS))

    @cached_property
    def block(self) -> int:
        return _block_rows(self.Z @ self.start[: self.k].T) if self.ordered else 1

    def _standardised(self, X: Floats) -> Floats:
        Z, unit = np.empty(X.shape, self.dtype), self.fit.components.scale * self.unit
        for rows in blocks(*X.shape):
            Z[rows] = (X[rows] - self.centre) / unit
        return Z

    def components(self) -> Iterator[ComponentStability]:
        settings = self.settings
        levels = sorted({*settings.noise_levels, settings.noise_level})
        noise = np.quantile(self._noise_changes(levels), [0.5, 0.95], axis=0)
        spikes = np.quantile(self._spike_changes(), [0.5, 0.95], axis=0)
        resampled, loadings = self._resampled()
        median, high = np.quantile(resampled, [0.5, 0.95], axis=0)
        for i in range(self.k):
            changes = tuple(Change(level, *noise[:, j, i].tolist()) for j, level in enumerate(levels))
            deciding = changes[levels.index(settings.noise_level)].high
            group = np.flatnonzero(self.groups == self.groups[i])
            cut = bool(group[-1] >= self.k)
            half = Z_95 * np.sqrt(((loadings[:, i] - self.start[i]) ** 2).mean(axis=0))
            yield ComponentStability(
                noise_change=deciding,
                noise_stable=deciding < settings.noise_limit,
                resampling_change=float(high[i]),
                stable=bool(
                    deciding < settings.noise_limit and high[i] < settings.resampling_limit and not cut
                ),
                breaks_at=next(
                    (change.strength for change in changes if change.high >= settings.noise_limit), None
                ),
                noise=changes,
                spikes=Change(SPIKE_SHARE, *spikes[:, i].tolist()),
                resampling_median=float(median[i]),
                subspace=tuple((group[group <= self.k] + 1).tolist()) if len(group) > 1 else (),
                cut=cut,
                lower=np.clip(self.start[i] - half, -1, 1),
                upper=np.clip(self.start[i] + half, -1, 1),
            )

    def _moved(self, reference: Floats, axes: Floats) -> tuple[Floats, Floats]:
        """How far each reference axis is from its partner in each refit, and the partners.

        A tied group turns freely within itself, so its members all get the furthest move out of it.
        """
        aligned = match_axes(reference, axes)[1]
        together = self.groups[: self.k, None] == self.groups[: self.k]
        # Single precision leaves a length off by more than the square of a small move.
        cosines = unit_rows(reference.astype(float)) @ unit_rows(aligned.astype(float)).mT
        cosine = np.sqrt((cosines**2 * together).sum(axis=-1))
        return (np.sqrt(np.maximum(2 - 2 * cosine, 0))[..., None, :] * together).max(axis=-1), aligned

    def _reference(self, axes: Floats) -> Floats:
        """Of a refit in which nothing was changed, in the order and with the signs of the components."""
        return match_axes(self.start[: self.k], axes)[1]

    def _noise_changes(self, levels: list[float]) -> Floats:
        """(draws, levels, k), as if noise were added to every row of the table.

        Rotating the rows changes no axis, and leaves Gaussian noise Gaussian. So the table can stand as its
        singular values times its axes, and the noise in all its other rows as one triangle (Bartlett).
        """
        components, strengths = self.fit.components, np.array(levels, self.dtype)
        rank, p = components.axes.shape
        spread = (np.sqrt(components.column_variances) / self.unit).astype(self.dtype)
        singular, spare = np.sqrt(components.variances * (self.n - 1)) / self.unit, self.n - 1 - rank
        signal = np.zeros((rank + min(spare, p), p), self.dtype)
        np.multiply(components.axes, singular[:, None], out=signal[:rank])
        before = self._reference(self.refits.of_noisy(signal, signal[None], 0 * strengths[:1])[0, 0])
        draws, changes = self.settings.repeats or min(self.repeats, -(-NOISE_COLUMNS // p)), []
        for batch in blocks(draws, len(levels) * signal.size, BATCH_CELLS):
            noise = self.rng.standard_normal((batch.stop - batch.start, *signal.shape), self.dtype)
            if spare > p:
                noise[:, rank:] = np.triu(noise[:, rank:], 1)
                lengths = np.sqrt(self.rng.chisquare(spare - np.arange(p), (len(noise), p)))
                noise[:, rank + np.arange(p), np.arange(p)] = lengths
            noise *= spread
            changes.append(self._moved(before, self.refits.of_noisy(signal, noise, strengths))[0])
        return np.concatenate(changes)

    def _axes_of(self, Z: Floats) -> Floats:
        return self.refits.of_resampled(Z, np.ones((1, len(Z)), self.dtype))[0]

    def _spike_changes(self) -> Floats:
        """(repeats, k). The method cleans the spiked rows with the model that it already has."""
        components, p = self.fit.components, len(self.centre)
        X = some_rows(self.fit.cleaned, min(SPIKED_ROWS, max(SPIKED_CELLS // p, LEAST_SPIKED_ROWS)))
        size = SPIKE_SIZE * components.scale * np.sqrt(components.column_variances)
        before, cleaner, changes = self._reference(self._axes_of(self._standardised(X))), None, []
        for batch in blocks(max(self.repeats // REFITS_FOR_SPIKED, LEAST_SPIKED), X.size):
            draw = self.rng.uniform(-1, 1, (batch.stop - batch.start, *X.shape))
            tables = np.where(np.abs(draw) < SPIKE_SHARE, X + np.copysign(size, draw), X)
            cleaner = cleaner or self.fit.cleaner_for(tables[0])
            cleaned, kept = cleaner(tables.reshape(-1, p))
            for rows, own in zip(cleaned.reshape(tables.shape), kept.reshape(len(tables), -1), strict=True):
                axes = self._axes_of(self._standardised(rows[own] if own.sum() >= LEAST_ROWS else rows))
                changes.append(self._moved(before, axes)[0])
        return np.array(changes)

    def _resampled(self) -> tuple[Floats, Floats]:
        """(repeats, k) changes and (repeats, k, p) loadings of a circular block bootstrap.

        The loadings are moved to centre on the whole table's, since a sample's own may differ from those.
        """
        (n, p), moves = self.Z.shape, []
        for batch in blocks(self.repeats, len(self.start) * max(n, p), BATCH_CELLS):
            starts = self.rng.integers(n, size=(batch.stop - batch.start, -(-n // self.block), 1))
            rows = (starts + np.arange(self.block)).reshape(len(starts), -1)[:, :n] % n
            counts = np.array([np.ones(n), *(np.bincount(own, minlength=n) for own in rows)], self.dtype)
            axes = self.refits.of_resampled(self.Z, counts)  # the first is of the rows as they are
            before = self._reference(axes[0])
            moves.append(self._moved(before, axes[1:]))
        changes, loadings = map(np.concatenate, zip(*moves, strict=True))
        return changes, loadings - before + self.start[: self.k]


def _block_rows(scores: Floats) -> int:
    """Twice the lag at which the scores have forgotten their past, but at least eight blocks."""
    n = len(scores)
    spectrum = np.abs(np.fft.rfft(scores - scores.mean(axis=0), 2 * n, axis=0)) ** 2
    memory = np.fft.irfft(spectrum.sum(axis=1))[:n]
    lag = int(np.argmax(memory <= FORGOTTEN * memory[0]))
    return int(np.clip(2 * lag - 1, 1, max(n // 8, 1)))
