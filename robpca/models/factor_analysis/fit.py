"""Fit the robust model: alternate between judging cells and rows, and learning from what passed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.garbage import reuse_memory
from robpca.execution.runtime import by_columns, one_blas_thread
from robpca.models.factor_analysis.cells import LEAST_ROWS, Cells, judge_cells, saturated
from robpca.models.factor_analysis.factors import MAX_STEPS, TOLERANCE, Factors, from_spectrum, regress
from robpca.models.factor_analysis.model import FactorModel, Scaling
from robpca.models.factor_analysis.objective import weigh_group
from robpca.models.factor_analysis.regime import find_regime
from robpca.models.factor_analysis.rows import judge_rows, learn_limits, squared_distances
from robpca.models.factor_analysis.start import distant_group, first_factors, first_limits, smaller_side
from robpca.models.factor_analysis.tails import Tails, learn_tails
from robpca.models.factor_analysis.wide import fit_wide
from robpca.numerics.arrays import Bools, Floats, Ints, row_hashes, rows_at, some_rows, spread_sample
from robpca.numerics.levels import ordinary_ranges

FIT_ROWS = 2000  # enough to judge cells; the components then come from every row that passes
RANK_STEPS, TAIL_STEPS = (2, 4), (2, 4, 5, 7, 9)  # at which the rank and the limits are learnt again
LEAST_DISTINCT = 20  # rows; with fewer, how often each comes is most of what is known
MOST_STARTS = 3  # each is a whole fit, and changes the last by a group or so
# So many columns give a row's scores as well as all do. A far wider table is fitted on them first.
PILOT_COLUMNS, WIDEST_WITHOUT_PILOT = 1000, 2000


@dataclass(frozen=True)
class _Candidate:
    """The fit from one start."""

    model: FactorModel
    groups: list[Ints]  # the rows that the start set aside
    gains: list[float]  # of each group
    kept: Ints
    scores: Floats  # of the kept rows


@one_blas_thread()
def fit_factor_model(X: Floats, seed: int = 0) -> FactorModel:
    """Fit on the rows of `X`, whose columns all vary. NaN is a gap."""
    reuse_memory()
    ordinary = by_columns(ordinary_ranges, X)
    rows = _distinct(X, np.flatnonzero(~np.isnan(X).all(axis=1)))
    X = rows_at(X, some_rows(rows, FIT_ROWS, seed))
    some = spread_sample(X.shape[1], PILOT_COLUMNS, seed)
    if X.shape[1] <= WIDEST_WITHOUT_PILOT or np.isnan(X[:, some]).all(axis=1).any():
        return _best_fit(X, ordinary).model
    pilot = _best_fit(X.take(some, axis=1), ordinary[:, some])
    rest, noise = _others(len(X), pilot.groups), float(np.median(pilot.model.factors.noise))
    model = fit_wide(rows_at(X, rest), ordinary, np.isin(rest, pilot.kept), pilot.scores, noise)
    return _with_groups(model, X, pilot.groups)[0]


def _best_fit(X: Floats, ordinary: Floats) -> _Candidate:
    """A start is a choice of rows to set aside. Each fit proposes the next, and the highest gain wins."""
    Z, observed, _ = Scaling.of(X, ordinary).apply(X)
    smooth = np.isnan(ordinary[0])
    group = distant_group(Z[:, smooth], observed[:, smooth])
    fits = [_fit_from(X, [] if group is None else [group], ordinary)]
    while len(fits) < MOST_STARTS:
        groups = _next_start(fits[-1], len(X))
        if any(len(groups) == len(f.groups) and all(map(np.array_equal, groups, f.groups)) for f in fits):
            break
        fits.append(_fit_from(X, groups, ordinary))
    return max(fits, key=lambda fit: sum(fit.gains))


def _next_start(fit: _Candidate, rows: int) -> list[Ints]:
    """Without the groups that gain nothing or, if all gain, with one that a gap in the scores shows."""
    if min(fit.gains, default=0) < 0:
        return [group for group, gain in zip(fit.groups, fit.gains, strict=True) if gain >= 0]
    # Spikes or a further group can hide one in the raw values. A spare factor then takes it in.
    side = smaller_side(fit.scores)
    if side is None or len(fit.kept) - len(side) < rows / 2:
        return fit.groups
    return [*fit.groups, fit.kept[side]]


def _fit_from(X: Floats, groups: list[Ints], ordinary: Floats) -> _Candidate:
    """Fit without the rows of `groups`. Let back one by one, they would draw a factor after them."""
    rest = _others(len(X), groups)
    model, scores, keep = _iterate(rows_at(X, rest), ordinary)
    model, gains = _with_groups(model, X, groups)
    return _Candidate(model, groups, gains, rest[keep], scores[keep])


def _others(rows: int, groups: list[Ints]) -> Ints:
    return np.delete(np.arange(rows), np.concatenate(groups) if groups else [])


def _with_groups(model: FactorModel, X: Floats, groups: list[Ints]) -> tuple[FactorModel, list[float]]:
    """The model with the largest of the groups as its second regime, and the gain of each."""
    aside = [weigh_group(X[group], len(group) / len(X), model) for group in groups]
    if max(map(len, groups), default=0) >= LEAST_ROWS:
        model = replace(model, regime=max((regime for regime, _ in aside), key=lambda regime: regime.share))
    return model, [gain for _, gain in aside]


def _iterate(X: Floats, ordinary: Floats) -> tuple[FactorModel, Floats, Bools]:
    """EM on the cells and rows that pass, judged anew at each step. Also gives the scores and those rows."""
    scaling, keep = Scaling.of(X, ordinary), np.ones(len(X), bool)
    Z, observed, testable = scaling.apply(X)
    factors, plain, settled = first_factors(Z, observed), first_limits(Z), False
    trusted = observed & (np.abs(Z) < plain[0])
    tolerance = TOLERANCE * observed.mean()  # gaps shorten EM's steps
    earliest = TAIL_STEPS[0] + 1  # step at which it may settle; a rank that changes needs a second look
    limited = factors
    for step in range(MAX_STEPS):
        if step < len(plain):
            tails = Tails.plain(Z.shape[1], plain[step])
        # Each step goes on from the last one's verdicts, so one revision is enough.
        cells = judge_cells(Z, observed, trusted, factors, tails, rounds=2)
        trusted = cells.trusted
        # A last look is worth its time only if the noise has moved since the limits were learnt.
        if step in TAIL_STEPS and not (settled and factors.change_from(limited) < tolerance):
            limited = factors
            tails = learn_tails(cells.z, testable & keep[:, None], factors, observed[keep].sum(axis=0))
        limits = learn_limits(squared_distances(cells)[:, keep], factors)
        rows = judge_rows(cells, testable, limits, tails.rate)
        if settled:
            break
        if (passed := ~(rows.far | rows.broken)).sum() >= 2:
            keep = passed
        before, factors = factors, _relearn(Z, observed, cells, keep, factors, rank_too=step in RANK_STEPS)
        change = factors.change_from(before)
        # Verdicts on the edge may flip for ever, which matters less and less.
        slack = 1 + max(step - TAIL_STEPS[-1], 0) / 2
        if factors.rank != before.rank:
            earliest = max(step + 1, RANK_STEPS[-1])
        settled = step >= earliest and change < slack * tolerance
    regime = find_regime(Z, testable, cells, rows, factors, tails.rate, len(Z))
    return FactorModel(scaling, factors, tails, limits, regime, step + 1, bool(settled)), cells.scores, keep


def _relearn(Z: Floats, observed: Bools, cells: Cells, keep: Bools, old: Factors, rank_too: bool) -> Factors:
    Z, trusted, scores = Z if keep.all() else Z[keep], cells.trusted[keep], cells.scores[keep]
    if not rank_too:
        return regress(Z, trusted, scores, cells.covariance[keep])
    fitted = old.mean + scores @ old.loadings.T
    trusted |= saturated(Z, fitted, observed[keep] & ~trusted)
    new = regress(Z, trusted, scores, cells.covariance[keep])
    # Whiten by the leave-one-out residual: a spare factor drives the noise of some column to zero.
    # Gaps have no residual, so the other cells' stand for them too, or a missing factor could not show.
    freedom = np.maximum(np.r_[len(Z), observed[keep].sum(axis=0)] - old.rank - 1, 1)
    stretch = np.sqrt(freedom[0] / freedom[1:])
    ranked = from_spectrum(fitted + np.where(trusted, Z - fitted, 0) * stretch, new.residual_variance, 1.0)
    return new if ranked.rank == new.rank else ranked


def _distinct(X: Floats, rows: Ints) -> Ints:
    """A row repeated a thousand times is no evidence of low noise."""
    first = np.unique(row_hashes(X)[rows], return_index=True)[1]
    return rows[np.sort(first)] if len(first) >= LEAST_DISTINCT else rows
