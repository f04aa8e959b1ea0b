"""Where the fit begins: the majority of the rows, and factors that no outlier has touched."""

from __future__ import annotations

import numpy as np

from robpca.models.factor_analysis.factors import Factors, from_spectrum
from robpca.models.factor_analysis.objective import split_gain
from robpca.numerics.arrays import Bools, Floats, Ints, leading_axes, quantiles, row_sums

LOPSIDED = 0.05
CENTRAL_SHARE = 0.75
LEAST_NOISE = 0.15  # weaker structure is left for the fit to find, once the spikes are out


def distant_groups(Z: Floats, seen: Bools) -> list[Ints]:
    """Up to two groups of rows, each beyond a clear gap from the majority."""
    groups: list[Ints] = []
    if Z.shape[1] < 2:
        return groups
    rest, clipped = np.arange(len(Z)), np.clip(Z, *np.clip(quantiles(Z, [0.05, 0.95]), -4, 4))
    for _ in range(2):
        part, there = clipped[rest], seen[rest]
        centred = (part - part.sum(axis=0) / np.maximum(there.sum(axis=0), 1)) * there
        values, axes = leading_axes(centred, min(max(len(part) // 15, 2), 10))
        axes = axes[values[: len(axes)] > 1e-3 * values[0]]
        larger = larger_side(centred @ axes.T / np.maximum(there @ axes.T**2, 0.2), axes.T)
        if larger is None or larger.sum() < len(Z) / 2:
            break
        groups.append(rest[~larger])
        rest = rest[larger]
    return groups


def larger_side(scores: Floats, loadings: Floats) -> Bools | None:
    """The larger of two clear groups in `scores`, if any. Each trial axis turns to Fisher's discriminant."""
    if len(scores) < 10 or len(loadings) < 2 or not scores.size:
        return None
    scores = scores - scores.mean(axis=0)
    white = np.linalg.qr(scores)[0]
    skew = white.T @ row_sums(white**2)  # points towards a small, distant group
    first, second = white.T[np.array(np.triu_indices(min(white.shape[1], 3), 1))]
    trials = np.vstack([white.T[:5], first + second, first - second, white @ skew])
    for step in range(5):
        upper, gain = _cut(trials, even=step < 3)
        trials = upper @ white @ white.T
    # A gap in one column alone is a matter of cells, not of rows.
    shifts = np.sort(np.abs(upper @ scores @ loadings.T), axis=1)
    gain[shifts[:, -2] < 0.2 * shifts[:, -1]] = 0.0
    if gain.max() < 0:
        return None
    side = upper[gain.argmax()]
    return side if side.mean() >= 0.5 else ~side


def _cut(trials: Floats, even: bool) -> tuple[Bools, Floats]:
    """The best cut of each centred trial: who lies above it, and its gain. `even` favours equal sides."""
    n = trials.shape[1]
    ordered = np.sort(trials, axis=1)
    below = np.arange(1, n) / n
    between = np.cumsum(ordered, axis=1)[:, :-1] ** 2 / (n * below * (1 - below))
    share = between / np.maximum((trials**2).sum(axis=1, keepdims=True), 1e-300)
    gain = split_gain(1 / np.maximum(1 - share, 1e-9), below)
    cut = (share if even else gain).argmax(axis=1)
    return trials > ordered[np.arange(len(trials)), cut][:, None], gain.max(axis=1)


def lopsided(Z: Floats) -> bool:
    """Whether most columns lean one way. One-sided spikes inflate even a MAD, and call for a strict start."""
    return bool(abs(np.median((Z > 1.5).mean(axis=0) - (Z < -1.5).mean(axis=0))) > LOPSIDED)


def first_factors(Z: Floats, seen: Bools) -> Factors:
    """Factors of the central rows, with far values bent back to zero (Raymaekers and Rousseeuw, 2021)."""
    size = np.abs(Z)
    outlyingness = row_sums(np.minimum(size, 2.5) ** 2) / row_sums(seen)
    central = outlyingness <= np.sort(outlyingness)[int(CENTRAL_SHARE * len(Z))]
    wrapped = np.sign(Z[central]) * np.clip(np.minimum(size[central], 4 - size[central]), 0, 1.5)
    # A gap counts as 0, which scales a column's variance by its coverage, and its covariances by two of them.
    coverage = np.maximum(seen[central].mean(axis=0), 1 / len(Z))
    wrapped /= np.sqrt(coverage)
    factors = from_spectrum(wrapped, np.ones(Z.shape[1]), LEAST_NOISE)
    loadings = factors.loadings / np.sqrt(coverage)[:, None]
    basis = np.linalg.qr(factors.loadings)[0]
    centred = wrapped - factors.mean
    noise = ((centred - centred @ basis @ basis.T) ** 2).mean(axis=0)
    noise *= coverage
    # Trimming and wrapping shrink the spread to about three quarters.
    return Factors(
        factors.mean / np.sqrt(coverage), loadings / 0.75, (noise + noise.mean()) / 2 + 0.02, factors.rows
    )
