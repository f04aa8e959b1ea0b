"""How far the loadings move under added noise, added spikes, and another draw of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from robpca.diagnosis.settings import Settings
from robpca.execution.runtime import one_blas_thread, thread_map
from robpca.models.methods import Fit
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.numerics.components import match_axes, tied_groups

SPIKE_SHARE, SPIKE_SIZE = 0.01, 10.0  # of the cells; in column deviations
ALL_AXES = 40  # up to this many columns a refit is exact; past it, it refines the leading axes
SPARE_AXES = 8  # refined beside the k, so that one that overtakes them is seen
RESAMPLED_ROWS, SPIKED_ROWS = 4000, 1000  # bound the time of each refit
WORK_CELLS = 6_000_000  # that each test may refit in all, which sets the default number of repeats
LEAST_REPEATS, MOST_REPEATS = 8, 60  # three of 60 lie past the 95th percentile
# One draw of noise is an average over the columns, so draws differ little once they have so many in all.
NOISE_COLUMNS, LEAST_NOISE_DRAWS = 20_000, 2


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


def refit(A: Floats, start: Floats) -> Floats:
    """The leading axes of A, warm-started from the rows of `start`."""
    if A.shape[1] <= ALL_AXES:
        return np.linalg.eigh(A.T @ A)[1].T[::-1][: len(start)]
    image = np.linalg.qr(A @ start.T)[0]
    image = np.linalg.qr(A @ (image.T @ A).T)[0]
    small = image.T @ A
    axes = np.linalg.eigh(small @ small.T)[1].T[::-1] @ small
    return axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-30)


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
        self.Z = self._standardised(fit.cleaned[spread_sample(len(fit.cleaned), RESAMPLED_ROWS, 0)])
        self.block = _block_rows(self.Z @ self.start[: self.k].T) if ordered else 1

    def _standardised(self, X: Floats) -> Floats:
        return (self.fit.components.standardise(X) / self.unit).astype(self.dtype)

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
            half = 1.96 * np.sqrt(((loadings[:, i] - self.start[i]) ** 2).mean(axis=0))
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
        """How far each reference axis is from its partner, and the partners.

        A tied group turns freely within itself, so its members all get the furthest move out of it.
        """
        reference = reference[: self.k]
        aligned = match_axes(reference, axes)[1]
        together = self.groups[: self.k, None] == self.groups[: self.k]
        cosine = np.sqrt(((reference.astype(float) @ aligned.T) ** 2 * together).sum(axis=1))
        return (np.sqrt(np.maximum(2 - 2 * cosine, 0)) * together).max(axis=1), aligned

    def _noise_changes(self, levels: list[float]) -> Floats:
        """(draws, levels, k), as if noise were added to every row of the table.

        Rotating the rows changes no axis, and leaves Gaussian noise Gaussian. So the table can stand as its
        singular values times its axes, and the noise in all its other rows as one triangle (Bartlett).
        """
        components = self.fit.components
        rank, p = components.axes.shape
        spread = (np.sqrt(components.column_variances) / self.unit).astype(self.dtype)
        spare = self.n - 1 - rank
        signal = np.zeros((rank + min(spare, p), p), self.dtype)
        signal[:rank] = components.axes * (np.sqrt(components.variances * (self.n - 1)) / self.unit)[:, None]
        before = match_axes(self.start[: self.k], self._refit(signal.copy()))[1]
        draws = self.settings.repeats or min(self.repeats, max(NOISE_COLUMNS // p, LEAST_NOISE_DRAWS))
        changes, noisy = np.empty((draws, len(levels), self.k)), np.empty_like(signal)
        for repeat in range(draws):
            noise = self.rng.standard_normal(signal.shape, self.dtype)
            if spare > p:
                noise[rank:] = np.triu(noise[rank:], 1) + np.diag(
                    np.sqrt(self.rng.chisquare(spare - np.arange(p)))
                )
            noise *= spread
            for j, level in enumerate(levels):
                np.add(np.multiply(noise, level, out=noisy), signal, out=noisy)
                changes[repeat, j] = self._moved(before, self._refit(noisy))[0]
        return changes

    def _refit(self, centred: Floats) -> Floats:
        if self.settings.scale:
            centred /= np.maximum(np.sqrt(np.einsum("ij,ij->j", centred, centred)), 1e-30)
        return refit(centred, self.start)

    def _axes_of(self, Z: Floats) -> Floats:
        return self._refit(Z - Z.mean(axis=0))

    def _spike_changes(self) -> Floats:
        """(repeats, k). The method cleans the spiked rows with the model that it already has."""
        p = self.Z.shape[1]
        X = self.fit.cleaned[spread_sample(len(self.fit.cleaned), min(SPIKED_ROWS, max(200_000 // p, 50)), 0)]
        components = self.fit.components
        size = SPIKE_SIZE * components.scale * np.sqrt(components.column_variances)
        chances = [SPIKE_SHARE / 2, SPIKE_SHARE / 2, 1 - SPIKE_SHARE]
        tables = [
            X + size * self.rng.choice([-1, 1, 0], X.shape, p=chances)
            for _ in range(max(self.repeats // 15, 2))
        ]
        before, changes = self._axes_of(self._standardised(X)), []
        for cleaned, kept in map(self.fit.cleaner_for(tables[0]), tables):
            rows = cleaned[kept] if kept.sum() >= 3 else cleaned
            changes.append(self._moved(before, self._axes_of(self._standardised(rows)))[0])
        return np.array(changes)

    def _resampled(self) -> tuple[Floats, Floats]:
        """(repeats, k) changes and (repeats, k, p) loadings of a circular block bootstrap.

        The loadings are moved to centre on the whole table's, since a sample's own may differ from those.
        """
        n, before = len(self.Z), self._axes_of(self.Z)
        before = match_axes(self.start[: self.k], before)[1]
        draws = (self.rng.integers(n, size=-(-n // self.block))[:, None] for _ in range(self.repeats))
        rows: Iterator[Ints] = ((starts + np.arange(self.block)).ravel()[:n] % n for starts in draws)
        changes, loadings = zip(
            *(self._moved(before, self._axes_of(self.Z[some])) for some in rows), strict=True
        )
        return np.array(changes), np.array(loadings) - before + self.start[: self.k]


def _block_rows(scores: Floats) -> int:
    """Twice the lag at which the scores have forgotten their past, but at least eight blocks."""
    n = len(scores)
    spectrum = np.abs(np.fft.rfft(scores - scores.mean(axis=0), 2 * n, axis=0)) ** 2
    memory = np.fft.irfft(spectrum.sum(axis=1))[:n]
    lag = int(np.argmax(memory <= 0.2 * memory[0]))
    return int(np.clip(2 * lag - 1, 1, max(n // 8, 1)))
