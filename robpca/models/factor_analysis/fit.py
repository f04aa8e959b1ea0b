"""Fit the robust model: alternate between judging cells and rows, and learning from what passed."""

from __future__ import annotations

import numpy as np

from robpca.execution.runtime import one_blas_thread
from robpca.models.factor_analysis.cells import Cells, judge_cells
from robpca.models.factor_analysis.factors import Factors, from_spectrum, regress
from robpca.models.factor_analysis.model import RobustModel, Scaling
from robpca.models.factor_analysis.regime import find_mode, in_mode
from robpca.models.factor_analysis.rows import judge_rows, learn_limits
from robpca.models.factor_analysis.start import first_factors, larger_side, lopsided, majority
from robpca.models.factor_analysis.tails import Tails, learn_tails
from robpca.models.levels import ordinary_ranges
from robpca.numerics.arrays import Bools, Floats, row_hashes, row_sums, spread_sample

FIT_ROWS = 2000  # enough to judge cells; the components then come from every row that passes
FIRST_LIMITS, STRICT_LIMITS = (3.0,), (1.8, 2.3, 3.0)  # on |z|, step by step, until limits are learnt
RANK_STEPS, TAIL_STEPS = (2, 4), (3, 5, 7, 9)  # at which the rank and the limits are learnt again
MAX_STEPS = 40
NOISE_TOLERANCE, ROW_TOLERANCE = 0.03, 0.005  # mean change of a log variance; share of rows that move
LEAST_KEPT = 0.4  # a step that would keep fewer rows changes none
LEAST_GROUP, LARGE_GROUP = 0.06, 0.35  # shares of the rows
APART, FAR_APART = 2.0, 6.0  # a row's root mean square z, or its score distance over the limit


@one_blas_thread()
def fit_model(X: Floats, seed: int = 0) -> RobustModel:
    """Fit on the rows of `X`, whose columns all vary. NaN is a gap."""
    ordinary = ordinary_ranges(X)
    X = _distinct(X[row_sums(~np.isnan(X)) > 0])
    X = X[spread_sample(len(X), FIT_ROWS, seed)]
    Z, seen, _ = Scaling.of(X, ordinary).apply(X)
    smooth = np.isnan(ordinary[0])
    start = majority(Z[:, smooth], seen[:, smooth])
    model, cells, keep = _fit_from(X, start, ordinary)
    if not _borne_out(start, keep, model, cells, seen):
        model, cells, keep = _fit_from(X, np.ones(len(X), bool), ordinary)

    # Spikes can hide a second mode from the start. A spare factor then takes it in, and shows the gap.
    larger = larger_side(cells.scores[keep], model.factors.loadings * smooth[:, None])
    if larger is None or larger.sum() < len(X) / 2 or larger.mean() > 1 - LEAST_GROUP:
        return model
    start = keep.copy()
    start[keep] = larger
    second, cells, keep = _fit_from(X, start, ordinary)
    return second if _borne_out(start, keep, second, cells, seen) else model


def _borne_out(start: Bools, keep: Bools, model: RobustModel, cells: Cells, seen: Bools) -> bool:
    """Whether the group that a start set aside is really apart. If not, it has biased the fit for nothing."""
    aside = np.flatnonzero(~start)
    if len(aside) <= LEAST_GROUP * len(start):
        return True
    miss = np.sqrt(row_sums(cells.z[aside] ** 2 * seen[aside]) / row_sums(seen[aside]))
    score = np.linalg.norm(cells.scores[aside], axis=1) / model.limits.score
    distance = np.median(np.maximum(miss, score))
    # To call nearly half of a table outlying, it must be further off than the modes of one process are.
    doubtful = len(aside) > LARGE_GROUP * len(start) or keep[aside].mean() > 0.5
    return bool(distance > (FAR_APART if doubtful else APART))


def _fit_from(X: Floats, keep: Bools, ordinary: Floats) -> tuple[RobustModel, Cells, Bools]:
    """Iterate from the rows in `keep`. Any other row comes back once the model explains it."""
    scaling = Scaling.of(X[keep], ordinary)
    Z, seen, testable = scaling.apply(X)
    factors = first_factors(Z[keep], seen[keep])
    first_limits = STRICT_LIMITS if lopsided(Z[keep]) else FIRST_LIMITS
    trusted, settled = seen & (np.abs(Z) < first_limits[0]), False
    for step in range(MAX_STEPS):
        if step < len(first_limits):
            tails = Tails.plain(Z.shape[1], first_limits[step])
        # Each step goes on from the last one's verdicts, so one revision is enough.
        rounds, bold_rounds = 3 if step == 0 else 2, 2 if step <= RANK_STEPS[-1] else 0
        cells = judge_cells(Z, seen, trusted, factors, tails, rounds, bold_rounds)
        trusted = cells.trusted
        if step in TAIL_STEPS:
            freedom = keep.sum() - factors.rank - 1
            tails = learn_tails(cells.z, testable & keep[:, None], np.sqrt(factors.miss_variance), freedom)
        limits = learn_limits(cells, keep, stretch=step > 1)
        rows = judge_rows(cells, testable, limits, tails.rate)
        if settled:
            break
        passed = ~(rows.far | rows.broken)
        if (doubtful := passed & rows.suspect).any():
            mode = find_mode(Z, testable, cells, rows, factors, tails.rate)
            passed &= ~in_mode(Z, seen, cells, doubtful, factors, tails, mode)
        passed &= keep | (step >= RANK_STEPS[0])  # the first factors are too rough to let anyone back in
        moved = (passed != keep).sum()
        if passed.mean() >= LEAST_KEPT and passed.sum() >= 2:
            keep = passed
        else:
            moved = 0
        before, factors = factors, _relearn(Z, cells, keep, factors, rank_too=step in RANK_STEPS)
        change = np.abs(np.log(factors.miss_variance / before.miss_variance)).mean()
        # Verdicts on the edge may flip for ever, which matters less and less.
        slack = 1 + max(step - TAIL_STEPS[-1], 0) / 2
        settled = step >= RANK_STEPS[-1] and factors.rank == before.rank and change < slack * NOISE_TOLERANCE
        settled &= moved <= slack * max(ROW_TOLERANCE * len(Z), 0.5)
    mode = find_mode(Z, testable, cells, rows, factors, tails.rate)
    return RobustModel(scaling, factors, tails, limits, mode, step + 1, bool(settled)), cells, keep


def _relearn(Z: Floats, cells: Cells, keep: Bools, old: Factors, rank_too: bool) -> Factors:
    Z, trusted, scores = Z[keep], cells.trusted[keep], cells.scores[keep]
    new = regress(Z, trusted, scores, cells.covariance[keep])
    if not rank_too:
        return new
    # Whiten by the miss, not the noise: a spare factor drives the noise of some column to zero.
    ranked = from_spectrum(np.where(trusted, Z, old.mean + scores @ old.loadings.T), new.miss_variance, 1.0)
    return new if ranked.rank == new.rank else ranked


def _distinct(X: Floats) -> Floats:
    """A row repeated a thousand times is no evidence of low noise."""
    first = np.unique(row_hashes(X), return_index=True)[1]
    return X[np.sort(first)] if len(first) >= 20 else X
