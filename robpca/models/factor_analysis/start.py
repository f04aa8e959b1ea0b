"""Where a fit begins: a group of rows to set aside, and factors that no outlier has touched."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from robpca.models.factor_analysis.cells import LEAST_ROWS
from robpca.models.factor_analysis.factors import Factors, from_spectrum
from robpca.models.factor_analysis.objective import split_gain
from robpca.numerics.arrays import TINY, Bools, Floats, Ints, leading_axes, quantiles, row_sums

FIRST_LIMITS, STRICT_LIMITS = (3.0,), (1.8, 2.3, 3.0)  # on |z|, step by step, until limits are learnt
LOPSIDED = 0.05  # share of the rows by which one tail of a column outweighs the other
TAIL = 1.5  # column spreads; a fifth of the cells may be spikes, and still lie past it
FAR = 4.0  # column spreads, which hardly a good cell passes
WINSORISED = 0.05, 0.95  # quantiles; rarer spikes do not turn the components, and a larger group still does
ROWS_FOR_AXIS, MOST_AXES = 15, 10  # of those components; with fewer rows each, any cloud has a gap somewhere
LEAST_AXIS = 1e-3  # of the first component's variance; whitening a lesser one would blow up its rounding
TRIAL_AXES, MIXED_AXES = 5, 3  # components that are tried alone; and in sums and differences
LEAST_WITHIN = 1e-9  # of a sum of squares, so that two tight groups have a finite gain
TURNS, EVEN_TURNS = 5, 3  # of a trial axis, which has settled by then; the first so many cut it in the middle
SHRUNK = 0.75  # what trimming and wrapping leave of a spread
CENTRAL_SHARE = 0.75  # of the rows, as is customary for the minimum covariance determinant
OUTLYING_CAP = 2.5  # column spreads, so that a spike alone does not put its row outside them
ADDED_NOISE = 0.02  # of a column's variance, since the first loadings are rough
LEAST_NOISE = 0.15  # weaker structure may be a noisy column, and spare factors slow every step


def distant_group(Z: Floats, observed: Bools) -> Ints | None:
    """The rows that a gap parts from the majority, in the leading components of the winsorised values."""
    if Z.shape[1] < 2:
        return None
    clipped = np.clip(Z, *np.clip(quantiles(Z, WINSORISED), -FAR, FAR))
    centred = (clipped - clipped.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)) * observed
    values, axes = leading_axes(centred, min(max(len(Z) // ROWS_FOR_AXIS, 2), MOST_AXES))
    return smaller_side(centred @ axes[values[: len(axes)] > LEAST_AXIS * values[0]].T)


def smaller_side(scores: Floats) -> Ints | None:
    """The smaller of two clear groups in `scores`, if any. Each trial axis turns to Fisher's discriminant."""
    if len(scores) < 2 * LEAST_ROWS or not scores.size:
        return None
    white = np.linalg.qr(scores - scores.mean(axis=0))[0].T.copy()
    pairs = list(combinations(white[:MIXED_AXES], 2))
    trials = np.vstack([white[:TRIAL_AXES], *(a + b for a, b in pairs), *(a - b for a, b in pairs)])
    below = np.arange(1, len(scores)) / len(scores)
    weight, prior = 1 / (len(scores) * below * (1 - below)), np.exp(2 * split_gain(np.ones(1), below))
    for step in range(TURNS):
        ordered = np.sort(trials, axis=1)
        between = np.square(np.cumsum(ordered[:, :-1], axis=1)) * weight
        # At first the best cut would only shave off a few spiked rows, and the axis would turn to those.
        merit = between if step < EVEN_TURNS else prior * _inflation(trials, between)
        upper = trials > ordered[np.arange(len(trials)), merit.argmax(axis=1)][:, None]
        trials = upper.astype(float) @ white.T @ white
    side = upper[merit.max(axis=1).argmax()]
    return np.flatnonzero(side if side.mean() < 0.5 else ~side) if merit.max() > 1 and side.any() else None


def _inflation(trials: Floats, between: Floats) -> Floats:
    """Each trial's sum of squares over the part of it that lies within the two sides of each cut."""
    total = np.vecdot(trials, trials)[:, None]
    return total / np.maximum(total - between, LEAST_WITHIN * total + TINY)


def first_limits(Z: Floats) -> tuple[float, ...]:
    """Where most columns lean one way the start is strict, since one-sided spikes inflate even a MAD."""
    lean = np.median((Z > TAIL).mean(axis=0) - (Z < -TAIL).mean(axis=0))
    return STRICT_LIMITS if abs(lean) > LOPSIDED else FIRST_LIMITS


def first_factors(Z: Floats, observed: Bools) -> Factors:
    """Factors of the central rows, with far values bent back to zero (Raymaekers and Rousseeuw, 2021)."""
    size = np.abs(Z)
    outlyingness = row_sums(np.minimum(size, OUTLYING_CAP) ** 2) / row_sums(observed)
    central = outlyingness <= np.sort(outlyingness)[int(CENTRAL_SHARE * len(Z))]
    wrapped = np.sign(Z[central]) * np.clip(np.minimum(size[central], FAR - size[central]), 0, TAIL)
    # A gap counts as 0. That shrinks a variance by the column's coverage, and a covariance by both columns'.
    coverage = np.maximum(observed[central].mean(axis=0), 1 / len(Z))
    root = np.sqrt(coverage)
    mean = wrapped.mean(axis=0) / root
    centred = wrapped / root - mean
    evened = _evened(centred, coverage) if len(Z) < Z.shape[1] else centred
    factors = from_spectrum(evened, np.ones(Z.shape[1]), LEAST_NOISE)
    basis = np.linalg.qr(factors.loadings)[0]
    noise = coverage * ((centred - centred @ basis @ basis.T) ** 2).mean(axis=0)
    # Where gaps counted as 0 the loadings are rough, and good cells must not be blamed for that.
    noise += factors.rank * (1 - coverage) / (coverage * len(wrapped))
    loadings = factors.loadings / (SHRUNK * root[:, None])
    return Factors(mean / root, loadings, (noise + noise.mean()) / 2 + ADDED_NOISE, factors.rows)


def _evened(centred: Floats, coverage: Floats) -> Floats:
    """Gaps add noise to a row in proportion to its size, and in a wide table that passes for a factor."""
    squares = centred**2
    weight = 1 / (LEAST_NOISE + squares @ (1 - coverage) / len(coverage))
    weight *= squares.sum() / max(weight @ row_sums(squares), TINY)
    return centred * np.sqrt(weight)[:, None]
