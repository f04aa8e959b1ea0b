"""The fit of a very wide table, once a sample of its columns has given each row's scores.

Given the scores, each column is a robust regression of its own. So the columns are fitted in blocks, which
stay in cache and share the cores.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robpca.execution.runtime import thread_map
from robpca.models.factor_analysis.cells import first_trust, judge_cells, saturated
from robpca.models.factor_analysis.factors import (
    MAX_RANK,
    MAX_STEPS,
    TOLERANCE,
    Factors,
    above_noise,
    regress,
)
from robpca.models.factor_analysis.model import FactorModel, Scaling
from robpca.models.factor_analysis.regime import find_regime
from robpca.models.factor_analysis.rows import judge_rows, learn_limits, squared_distances
from robpca.models.factor_analysis.start import first_limits
from robpca.models.factor_analysis.tails import Tails, learn_tails
from robpca.numerics.arrays import BLOCK_CELLS, Bools, Floats, blocks, leading_vectors

# Times a typical column's noise: the most that any starts with, so that its spikes cannot hide behind their
# own spread. One that is truly noisier gets its cells back within a few steps.
FIRST_NOISE = 2.5
USUAL_STEPS = 5  # after these the tolerance grows, since verdicts on the edge may flip for ever
LEAST_COLUMNS = 500  # of a block, whose columns pool what they know of bad cells


@dataclass(frozen=True)
class _Columns:
    scaling: Scaling
    factors: Factors
    tails: Tails
    trusted: Bools  # of the kept rows
    gram: Floats  # of the kept rows, repaired, in units of noise
    steps: int


def fit_wide(X: Floats, ordinary: Floats, keep: Bools, scores: Floats, noise: float) -> FactorModel:
    """From the sample: the rows to `keep`, their `scores`, and a typical column's `noise`."""
    n, p = len(scores), X.shape[1]
    edges = np.linspace(0, p, max(p // max(BLOCK_CELLS // len(X), LEAST_COLUMNS), 1) + 1).astype(int)

    def fit_on(basis: Floats) -> list[_Columns]:
        parts = map(slice, edges, edges[1:])
        return thread_map(
            lambda part: _fit_columns(X[:, part], ordinary[:, part], keep, basis * n**0.5, noise), parts
        )

    basis = np.linalg.qr(scores - scores.mean(axis=0))[0]
    fits = fit_on(basis)
    # The sample may have missed a factor that is weak, or that few columns share.
    covariance = np.add.reduce([fit.gram for fit in fits]) / n
    values, vectors = leading_vectors(covariance, MAX_RANK)
    rank = above_noise(values, vectors.T * np.sqrt(values[: len(vectors)]), np.diag(covariance), p, 1.0)[0]
    if rank != basis.shape[1] or values[:rank].sum() - np.vdot(basis, covariance @ basis) > TOLERANCE * p:
        fits = fit_on(vectors[:rank].T)

    scaling, factors, tails = _joined(fits)
    kept, trusted = np.flatnonzero(keep), np.hstack([fit.trusted for fit in fits])

    def distances(part: slice) -> Floats:
        Z, observed, _ = scaling.apply(X[kept[part]])
        return squared_distances(judge_cells(Z, observed, trusted[part], factors, tails, rounds=1))

    limits = learn_limits(np.hstack(thread_map(distances, blocks(n, p))), factors)
    Z, observed, testable = scaling.apply(X[~keep])
    cells = judge_cells(Z, observed, first_trust(Z, observed), factors, tails, rounds=2)
    rows, steps = judge_rows(cells, testable, limits, tails.rate), max(fit.steps for fit in fits)
    regime = find_regime(Z, testable, cells, rows, factors, tails.rate, len(X))
    return FactorModel(scaling, factors, tails, limits, regime, steps, steps < MAX_STEPS)


def _fit_columns(X: Floats, ordinary: Floats, keep: Bools, scores: Floats, noise: float) -> _Columns:
    """The `scores` are white. Plain limits serve until the noise has settled, and then learnt ones."""
    scaling = Scaling.of(X, ordinary)
    Z, observed, testable = scaling.apply(X[keep])
    plain, tails, settled = first_limits(Z), None, False
    factors = regress(Z, observed & (np.abs(Z) < plain[0]), scores)
    factors = replace(factors, noise=np.minimum(factors.noise, FIRST_NOISE * noise))
    design = np.column_stack([scores, np.ones(len(Z))])
    for step in range(1, MAX_STEPS + 1):
        fitted = design @ np.vstack([factors.loadings.T, factors.mean])
        z = Z - fitted
        z *= factors.noise**-0.5
        z *= factors.doubt(scores)[:, None] ** -0.5
        if settled or tails:
            tails = learn_tails(z, testable, factors, observed.sum(axis=0))
        low, high = tails.limit if tails else (plain[min(step, len(plain) - 1)],) * 2
        trusted = observed & (z > -low) & (z < high)
        before, factors = factors, regress(Z, trusted, scores)
        settled = step >= len(plain) and factors.change_from(before) < TOLERANCE * max(step / USUAL_STEPS, 1)
        if settled and tails:
            break
    repaired = np.where(trusted | saturated(Z, fitted, observed & ~trusted), Z, fitted)
    repaired -= repaired.mean(axis=0)
    repaired *= factors.noise**-0.5
    return _Columns(
        scaling, factors, tails or Tails.plain(Z.shape[1], plain[-1]), trusted, repaired @ repaired.T, step
    )


def _joined(fits: list[_Columns]) -> tuple[Scaling, Factors, Tails]:
    def join(parts: list[Any], name: str, axis: int = -1) -> Floats:
        return np.concatenate([getattr(part, name) for part in parts], axis)

    scaling, factors, tails = (
        [getattr(fit, name) for fit in fits] for name in ("scaling", "factors", "tails")
    )
    rate = float(np.mean([own.rate for own in tails]))
    return (
        Scaling(join(scaling, "centre"), join(scaling, "spread"), join(scaling, "ordinary")),
        Factors(join(factors, "mean"), join(factors, "loadings", 0), join(factors, "noise"), factors[0].rows),
        Tails(join(tails, "limit"), join(tails, "freedom"), join(tails, "scale"), rate),
    )
