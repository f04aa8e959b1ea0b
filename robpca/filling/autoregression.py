"""A mixture of vector autoregressions: each row given the two before it, by the regime that it is in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.durations import DAY
from robpca.execution.caching import cached_property
from robpca.models.mixture.clouds import softmax
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, zero_gaps

LAGS = 2  # rows; two give a level and a slope
FREEDOM, PLACE_FREEDOM = 15.0, 4.0  # of the innovations; of where a regime lies
PLACE_WEIGHT = 0.7  # where the last row lay tells less of the regime than how the next one moved
SETTLED_ROWS = 3  # a regime lasts, so its evidence is averaged over so many
TEMPERATURE = 3.0  # fills are no evidence, so the regimes' shares must not follow them too keenly
BORROWED = 0.1  # rows of the pooled moments, for each column
EM_STEPS = 2  # regimes need only be local, and each pass draws new ones
FAR = 3.0  # deviations, as a window's root mean square: a shutdown must not swamp the pooled moments
RIDGE, PERSISTENCE = 1e-4, 0.9  # it pulls each column towards this share of its own last value
# No regime is trusted to be finer than this: variances, and a share of each innovation's own.
FINEST_MOVE, FINEST_PLACE, FINEST_SHARE = 1e-6, 1e-3, 1e-3
CACHED_CELLS = 1 << 17  # half a megabyte in single precision
RESTLESS_ROWS, AT_REST = 7, 0.01  # that a row's restlessness is averaged over; the least that counts


def windows(Z: Floats, inputs: Floats, dtype: type = float) -> Floats:
    """Each row, then its predecessors, then its `inputs`, which are always known and end in a 1."""
    padded: Floats = np.concatenate([Z[:1].repeat(LAGS, axis=0), Z], dtype=dtype)
    return np.hstack([*(padded[LAGS - lag :][: len(Z)] for lag in range(LAGS + 1)), inputs], dtype=dtype)


def daily_inputs(seconds: Floats | None, rows: int) -> Floats:
    """Waves of a day and of half a day, if the rows have times, and a 1."""
    if seconds is None:
        return np.ones((rows, 1))
    # In single precision, which the windows have anyway, the waves take a fifth of the time.
    phase = (zero_gaps(seconds) % DAY * (2 * np.pi / DAY)).astype(np.float32)
    waves = np.array([np.sin(phase), np.sin(2 * phase), np.cos(phase), np.cos(2 * phase)])
    return np.vstack([waves * ~np.isnan(seconds), np.ones_like(phase)]).T


def running_mean(values: Floats | Bools, rows: int) -> Floats:
    """Over an odd number of `rows` around each, along the last axis. The ends are mirrored."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(rows // 2, rows // 2)], "symmetric")
    return np.divide(sum(padded[..., i : i + values.shape[-1]] for i in range(rows)), rows)


def unbroken(follows: Bools) -> Bools:
    """The rows whose windows hold their true predecessors."""
    return np.convolve(follows, np.ones(LAGS))[: len(follows)] == LAGS


@dataclass(frozen=True)
class Expectation:
    evidence: Floats  # (K, n) for each regime
    weight: Floats  # (K, n) lower for a far row, as a Student t has it

    @property
    def precision(self) -> Floats:
        """(n, K): how much each regime's innovations count."""
        return (softmax(self.evidence / TEMPERATURE)[0] * self.weight).T


@dataclass(frozen=True)
class Regimes:
    whiteners: Floats  # (window, K, q): times a window, its whitened innovations
    places: Floats  # (q + 1, K, q): times the row before and a 1, its whitened offset from each centre
    log_peaks: Floats  # (K,)

    @cached_property
    def products(self) -> Floats:
        """(window, window, K): each regime's curvature in two places of a window."""
        exact = self.whiteners.astype(float).swapaxes(0, 1)
        return np.ascontiguousarray((exact @ exact.mT).transpose(1, 2, 0))

    @classmethod
    def learn(cls, W: Floats, q: int, count: int, rng: np.random.Generator) -> Regimes:
        """From the windows of `q` columns."""
        regime = _first_regimes(W, q, count, rng)
        weight = 1 / np.maximum((W**2).mean(axis=1) / FAR**2, 1)
        regimes = cls._maximise(W, q, regime, weight)
        for _ in range(EM_STEPS - 1):
            found = regimes.expect(W)
            regime = found.evidence.argmax(axis=0)
            regimes = cls._maximise(W, q, regime, found.weight[regime, np.arange(len(W))])
        return regimes

    @classmethod
    def _maximise(cls, W: Floats, q: int, regime: Ints, weight: Floats) -> Regimes:
        rooted = W * np.sqrt(weight)[:, None]
        names, counts = np.unique(regime, return_counts=True)
        sums = np.array([(own := rooted[regime == k]).T @ own for k in names])
        sums += BORROWED * q * sums.sum(axis=0) / weight.sum()
        moments, eye = sums / sums[:, -1:, -1:], np.eye(q)
        ridge = RIDGE * np.eye(W.shape[1] - q)
        slopes = np.linalg.solve(moments[:, q:, q:] + ridge, moments[:, q:, :q] + PERSISTENCE * ridge[:, :q])
        residual = np.concatenate([np.broadcast_to(eye, (len(names), q, q)), -slopes], axis=1)
        root, log_scale = _inverse_root(
            residual.mT @ moments @ residual * (1 + FINEST_SHARE * eye) + FINEST_MOVE * eye
        )
        centre = moments[:, -1:, q : 2 * q]
        place, log_size = _inverse_root(
            moments[:, q : 2 * q, q : 2 * q] - centre.mT @ centre + FINEST_PLACE * eye
        )
        parts = residual @ root, np.concatenate([place, -centre @ place], axis=1)
        whiteners, places = (np.ascontiguousarray(part.swapaxes(0, 1), np.float32) for part in parts)
        return cls(whiteners, places, np.log(counts + 1) + log_scale + PLACE_WEIGHT * log_size)

    def expect(self, W: Floats) -> Expectation:
        """The E step."""
        W, q = W.astype(np.float32, copy=False), self.whiteners.shape[2]
        before = np.hstack([W[:, q : 2 * q], W[:, -1:]])
        moved, placed = _squared_distances(W, self.whiteners), _squared_distances(before, self.places)
        surprise = (FREEDOM + q) * np.log1p(moved / FREEDOM)
        surprise += PLACE_WEIGHT * (PLACE_FREEDOM + q) * np.log1p(placed / PLACE_FREEDOM)
        evidence = running_mean(self.log_peaks[:, None] - surprise / 2, SETTLED_ROWS)
        return Expectation(evidence, (FREEDOM + q) / (FREEDOM + moved))


def _squared_distances(points: Floats, whiteners: Floats) -> Floats:
    """(K, n), a block of rows at a time, so that the whitened points never leave the cache."""
    distances = np.empty((whiteners.shape[1], len(points)), np.float32)
    flat = whiteners.reshape(len(whiteners), -1)
    for rows in blocks(len(points), flat.shape[1], CACHED_CELLS):
        whitened = (points[rows] @ flat).reshape(-1, *whiteners.shape[1:])
        np.einsum("nkq,nkq->kn", whitened, whitened, out=distances[:, rows])
    return distances


def _inverse_root(covariances: Floats) -> tuple[Floats, Floats]:
    """Matrices that whiten, and their log determinants."""
    root = np.linalg.inv(np.linalg.cholesky(covariances)).mT
    return root, np.log(np.einsum("kii->ki", root)).sum(axis=1)


def _first_regimes(W: Floats, q: int, count: int, rng: np.random.Generator) -> Ints:
    """Each row goes to the nearest of some drawn at random, by its level and by how restless it is."""
    restless = running_mean(np.abs(W[:, :q] - W[:, q : 2 * q]).T, RESTLESS_ROWS).T
    points = np.hstack([W[:, :q], np.log(restless + AT_REST)])
    centres = points[rng.choice(len(W), count, replace=False)]
    return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
