"""Linear relations that hold among the columns to the digits that were recorded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Floats, Ints, mean_and_deviation, norms, spread_sample, zero_gaps

RELATION_ROWS = 2000  # an exact relation shows in any rows, so a sample will do
LEAST_ROWS, DIGIT_ROWS = 8, 200  # fewer fit by chance; so many all but surely show a column's last digit
SLACK = 1.3  # times the residual that rounding would leave, for chance
MOST_RELATED_COLUMNS = 1000  # past this, relations are not sought: nearly everything is related in a spectrum
LOOSEST = 0.02  # of a column's deviation: rounding coarser than this proves no relation
TIGHT, MOST_FREE = 0.001, 3  # the same, for a relation with more free coefficients than this
EXACT, FLOAT_NOISE = 1e-9, 1e-13  # deviations: what a few sums of floats may lose; what one QR step does


@dataclass(frozen=True)
class Balance:
    """The weighted sum of these columns is constant."""

    columns: Ints
    weights: Floats
    mean: Floats
    deviation: Floats
    exact: bool  # to the precision of a float, not only to the recorded digits


def rounding_noise(X: Floats) -> Floats:
    """The deviation that writing each column with its number of digits, or as float32, has added."""
    X = X[spread_sample(len(X), DIGIT_ROWS, 0)]
    size = np.abs(zero_gaps(X))
    magnitude = 10.0 ** np.floor(np.log10(np.where(size > 0, size, 1e-300)))
    step = 4e-16 * size
    with np.errstate(all="ignore"):
        step = np.where((size.astype(np.float32) == size).all(axis=0), 1e-7 * size, step)
        for digits in range(12, -1, -1):
            for unit in (np.full_like(size, 10.0**-digits), magnitude * 10.0**-digits):
                scaled = size / unit
                whole = (np.abs(scaled - scaled.round()) < 1e-3) & (scaled < 1e13)
                fits = whole.all(axis=0) & (scaled.max(axis=0) >= 1)
                step = np.where(fits, np.maximum(step, unit), step)
    return norms(step) / np.sqrt(12 * len(X))


def find_balances(X: Floats, repaired: Floats) -> Iterator[Balance]:
    """Relations that hold in the sound cells of `X`, which has NaN for gaps and bad cells."""
    some = spread_sample(len(X), RELATION_ROWS, 0)
    if X.shape[1] > MOST_RELATED_COLUMNS or len(some) < LEAST_ROWS:
        return
    X = X[some]
    columns = _testable(X, repaired[some])
    X = X[:, columns]
    X = X[~np.isnan(X).any(axis=1)]
    if len(columns) < 2:
        return
    mean, deviation = mean_and_deviation(X)
    R = np.asarray(np.linalg.qr((X - mean) / deviation / np.sqrt(len(X)), mode="r"))
    if (np.abs(np.diag(R)) >= LOOSEST).all():
        return
    noise = rounding_noise(X) / deviation + FLOAT_NOISE
    basis: list[int] = []
    for j in np.flatnonzero(np.ptp(X, axis=0) > 0).tolist():
        # What the earlier columns leave of this one is on the diagonal; only a small remainder needs a look.
        members = _fewest(R, basis, j, noise) if basis and abs(R[j, j]) < LOOSEST else None
        if members is None:
            basis.append(j)
            continue
        members.append(j)
        weights = np.linalg.svd(R[:, members], full_matrices=False)[2][-1]
        residual, weights = np.linalg.norm(R[:, members] @ weights), weights / deviation[members]
        # With many free coefficients, a smooth curve passes for a relation once the digits are few.
        is_a_sum = np.allclose(np.abs(weights), abs(weights[0]), rtol=LOOSEST)
        if len(members) > MOST_FREE and residual > TIGHT and not is_a_sum:
            basis.append(j)
            continue
        yield Balance(columns[members], weights, mean[members], deviation[members], bool(residual < EXACT))


def _testable(X: Floats, repaired: Floats) -> Ints:
    """As many columns as still leave enough complete rows, best predicted first."""
    gaps = np.isnan(X)
    if (~gaps.any(axis=1)).sum() >= 2 * X.shape[1] + 4:
        return np.arange(X.shape[1])
    mean, deviation = mean_and_deviation(repaired)
    Z = (repaired - mean) / deviation
    precision = np.diag(np.linalg.inv(Z.T @ Z / len(Z) + 1e-4 * np.eye(X.shape[1])))
    chosen: list[int] = []
    complete = np.ones(len(X), bool)
    for j in np.argsort(-precision, kind="stable"):
        if (complete & ~gaps[:, j]).sum() >= 2 * len(chosen) + 6:
            chosen.append(j)
            complete &= ~gaps[:, j]
    return np.sort(np.array(chosen, int))


def _fewest(R: Floats, basis: list[int], target: int, noise: Floats) -> list[int] | None:
    """The fewest of `basis` that give the target to within rounding, or None."""

    def fit(members: list[int]) -> tuple[Floats, bool]:
        weights = np.linalg.lstsq(R[: target + 1, members], R[: target + 1, target], rcond=None)[0]
        residual = np.linalg.norm(R[: target + 1, members] @ weights - R[: target + 1, target])
        rounding = np.hypot(noise[target], np.linalg.norm(weights * noise[members]))
        return weights, bool(residual <= min(SLACK * rounding, LOOSEST))

    if abs(R[target, target]) > 10 * noise[[*basis, target]].max():
        return None
    weights, holds = fit(basis)
    if not holds:
        return None
    strongest = [basis[i] for i in np.argsort(-np.abs(weights))]
    members = next(
        strongest[:size]
        for size in range(1, len(basis) + 1)
        if size == len(basis) or fit(strongest[:size])[1]
    )
    for weakest in members[::-1]:
        if len(members) > 1 and fit(rest := [i for i in members if i != weakest])[1]:
            members = rest
    return sorted(members)
