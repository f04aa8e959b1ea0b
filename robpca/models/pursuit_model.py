"""From pursuit's two matrices to a model that judges rows, old and new."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from robpca.execution.runtime import one_blas_thread
from robpca.execution.sampling import stretches
from robpca.models.factor_analysis.cells import Cells, judge_cells
from robpca.models.factor_analysis.factors import NOISE_FLOOR, Factors, from_spectrum, regress
from robpca.models.factor_analysis.model import FactorModel, Scaling
from robpca.models.factor_analysis.rows import learn_limits, squared_distances
from robpca.models.factor_analysis.tails import Tails, learn_tails
from robpca.models.normal.modes import visits
from robpca.models.normal.outlying import MOST_EVENTS
from robpca.models.pursuit import low_rank_plus_sparse
from robpca.numerics.arrays import MAD_TO_SD, Bools, Floats, quantiles, zero_gaps
from robpca.numerics.levels import ordinary_ranges

FIRST_NOISE = 0.2  # of a column's spread, as is usual for a sensor
SPARSE_LIMIT = 3.5  # noise deviations
TOLERANCES = 1e-3, 1e-4  # of a first solution, which only measures the noise, and of the second
REFITS = 3  # steps of EM, which starts close to its end
WIDEST = 50.0  # column spreads; pursuit's tolerance is relative to |M|, and a further spike does not change L
HABIT = 0.03  # share of a column, past which runs of bad cells are not sparse
USUAL = 0.01, 0.99  # quantiles of such a column: a spike lies further outside them than they lie apart
FITTED_ROWS = 5000  # spread over the table; more hardly change the model


@one_blas_thread()
def fit_pursuit(X: Floats, sparsity: float | None = None) -> FactorModel:
    """Stable pursuit on robustly scaled columns, then least squares on the cells that it left out of S.

    The convex problem shrinks L and lets every residual over about one deviation into S. Keeping only
    the clear ones and refitting removes both biases.
    """
    there = np.flatnonzero(~np.isnan(X).all(axis=1))
    X = X[there[stretches(len(there), FITTED_ROWS, 0)]]
    if sparsity is not None:  # the same balance as in the whole table
        sparsity *= (max(len(there), X.shape[1]) / max(X.shape)) ** 0.5
    scaling = Scaling.of(X, ordinary_ranges(X))
    Z, observed, testable = scaling.apply(X)
    M = np.where(observed, np.clip(Z, -WIDEST, WIDEST), np.nan)
    noise = np.full(X.shape[1], FIRST_NOISE)
    for tolerance in TOLERANCES:
        level = float(np.median(noise)) * _to_noise_norm(*M.shape)
        split = low_rank_plus_sparse(
            M, sparsity=sparsity, noise=level, tol=tolerance, dual_tol=10 * tolerance
        )
        residual = np.abs(M - split.low_rank)
        noise = np.maximum(MAD_TO_SD * zero_gaps(quantiles(residual, 0.5)), NOISE_FLOOR**0.5)

    trusted = residual <= SPARSE_LIMIT * noise
    factors = from_spectrum(np.where(trusted, Z, split.low_rank), noise**2, 1.0)
    factors, cells = _refitted(Z, observed, trusted, factors)
    tails = learn_tails(cells.z, testable, factors, observed.sum(axis=0))
    habitual = _are_habits(testable & ~judge_cells(Z, observed, cells.trusted, factors, tails).trusted)
    if habitual.any():
        low, high = quantiles(X, USUAL)
        reach = np.where(habitual, [2 * low - high, 2 * high - low], scaling.ordinary)
        scaling = replace(scaling, ordinary=reach)
        testable = scaling.apply(X)[2]
        factors, cells = _refitted(Z, observed, trusted | (observed & habitual & ~testable), factors)
        tails = learn_tails(cells.z, testable, factors, observed.sum(axis=0))
    limits = learn_limits(squared_distances(cells), factors)
    return FactorModel(scaling, factors, tails, limits, None, split.steps, split.converged)


def _refitted(Z: Floats, observed: Bools, trusted: Bools, factors: Factors) -> tuple[Factors, Cells]:
    """By EM on the `trusted` cells; and the verdicts on all cells after that."""
    tails = Tails.plain(Z.shape[1], SPARSE_LIMIT)
    for _ in range(REFITS):
        cells = judge_cells(Z, observed, trusted, factors, tails, rounds=1)
        factors = regress(Z, trusted, cells.scores, cells.covariance)
    return factors, judge_cells(Z, observed, trusted, factors, tails)


def _are_habits(bad: Bools) -> Bools:
    """The columns whose bad cells come in runs again and again, as daylight does to a median of the night."""
    count, going_on = bad.sum(axis=0), (bad[1:] & bad[:-1]).sum(axis=0)
    habitual = (count > HABIT * len(bad)) & (going_on > count / 2)
    for column in np.flatnonzero(habitual):
        habitual[column] = visits(np.flatnonzero(bad[:, column])) > MOST_EVENTS
    return habitual


def _to_noise_norm(n: int, p: int) -> float:
    """Turns stable pursuit's threshold, which is for a square matrix, into the largest singular value of
    this one's noise. On a long table that is lower, and lets fewer one-sided spikes into L.
    """
    return (n**0.5 + p**0.5) / (2 * max(n, p)) ** 0.5
