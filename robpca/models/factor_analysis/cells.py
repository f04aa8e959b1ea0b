"""Which cells of a row to trust: each is predicted from the other trusted cells."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.runtime import thread_map
from robpca.models.factor_analysis.factors import Factors, infer
from robpca.models.factor_analysis.tails import Tails
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, flags_at, row_sums

SUSPECT = 3.5  # cells this many spreads out start as untrusted
ROUNDS, BOLD_ROUNDS = 12, 4  # of a row's search; the first so many may change several cells
# The second search first trusts the cells within so many spreads of their row's mean size, in which none
# counts for more than the cap. It then takes a few rounds with added noise variance and a low limit on z.
BLUNT_SUSPECT, BLUNT_CAP, BLUNT_ROUNDS, BLUNT_NOISE, BLUNT_LIMIT = 1.5, 4.0, 3, 0.4, 2.0
PLAIN_SHARE, PLAIN_LEVERAGE = 0.08, 0.4  # under both, the first search is trusted
# A row with this many bad cells is wrong as a whole, or needs a second search: more rounds are wasted.
HOPELESS, HOPELESS_CELLS, HOPELESS_ROUND = 0.4, 14, 2
MOST_CELLS, PART_CELLS = 1 << 22, 1 << 19  # more are judged in parts, which stay in cache and share the cores
LEAST_ROWS = 5  # fewer may share a pattern by chance
BAD_DENSITY = 0.05  # of a bad cell's value, for each column spread
LEAST_RATE = 1e-3  # of bad cells: new rows may have some, though the fitted ones had none
# Of the worst residual in a row: one that is less may be only its spill, and waits for the next round.
LEAST_SPILL, MOST_SPILL = 0.1, 0.7


@dataclass(frozen=True)
class Cells:
    trusted: Bools  # (n, p)
    z: Floats  # (n, p) each cell's leave-one-out residual, studentised
    leverage: Floats  # (n, p) variance of the fitted value, in units of the column's noise
    scores: Floats  # (n, k)
    covariance: Floats  # (n, k * k)
    q: Floats  # (n,) Q, the sum of the trusted cells' squared residuals, in units of noise
    log_determinant: Floats  # (n,)

    @classmethod
    def blank(cls, n: int, p: int, k: int) -> Cells:
        return cls(
            np.empty((n, p), bool), *(np.empty((n, width)) for width in (p, p, k, k * k)), *np.empty((2, n))
        )

    def of(self, rows: Ints) -> Cells:
        return Cells(*(values[rows] for values in vars(self).values()))

    def _overwrite(self, rows: Ints | slice, other: Cells, source: Bools | slice = slice(None)) -> None:
        for name, values in vars(other).items():
            getattr(self, name)[rows] = values[source]


def first_trust(Z: Floats, observed: Bools) -> Bools:
    return observed & (Z < SUSPECT) & (Z > -SUSPECT)


def judge_cells(
    Z: Floats,
    observed: Bools,
    trusted: Bools,
    factors: Factors,
    tails: Tails,
    rounds: int = ROUNDS,
    patient: bool = False,
) -> Cells:
    """Revise `trusted` until it holds just the cells within their limits. Only rows that change are redone.

    A bold round changes many cells of a row; a later one changes one, so twins cannot flip together forever.
    """
    if Z.size > MOST_CELLS and len(Z) > 1:
        whole = Cells.blank(len(Z), Z.shape[1], factors.rank)

        def judge(rows: slice) -> None:
            whole._overwrite(
                rows, judge_cells(Z[rows], observed[rows], trusted[rows], factors, tails, rounds, patient)
            )

        thread_map(judge, blocks(len(Z), Z.shape[1], PART_CELLS))
        return whole
    white = Z - factors.mean
    white *= factors.noise**-0.5
    cells = latest = _assess(white, trusted, factors)
    rows = np.arange(len(Z))
    for step in range(rounds - 1):
        row, column = _to_change(latest, observed, factors, tails, bold=step < BOLD_ROUNDS)
        if step >= HOPELESS_ROUND and not patient:
            hopeful = (row_sums(observed & ~trusted) <= max(HOPELESS * Z.shape[1], HOPELESS_CELLS))[row]
            row, column = row[hopeful], column[hopeful]
        if not len(row):
            break
        trusted = trusted.copy()
        trusted[row, column] ^= True
        again = np.bincount(row).nonzero()[0]
        rows, white, observed, trusted = rows[again], white[again], observed[again], trusted[again]
        latest = _assess(white, trusted, factors)
        cells._overwrite(rows, latest)
    return cells


def search_again(
    Z: Floats, observed: Bools, cells: Cells, among: Bools, factors: Factors, tails: Tails
) -> bool:
    """Improve, in place, the verdicts of those `among` the rows whose search may have gone astray.

    The search can settle on the wrong cells where many are bad, or where few cells carry a factor. Such a
    row gets a second search, which begins with a blunt model that no single cell can bend, and the likelier
    result stands. Returns whether any verdict changed.
    """
    rows = np.flatnonzero(among)
    many = row_sums((observed & ~cells.trusted)[rows]) > PLAIN_SHARE * Z.shape[1]
    rows = rows[many | (row_sums((cells.leverage > PLAIN_LEVERAGE)[rows]) > 0)]
    if not len(rows):
        return False
    Z, observed, first = Z[rows], observed[rows], cost(cells.of(rows), observed[rows], factors, tails.rate)
    blunt = replace(factors, noise=factors.noise + BLUNT_NOISE), Tails.plain(Z.shape[1], BLUNT_LIMIT)
    size = np.abs(Z)
    near = size < BLUNT_SUSPECT + row_sums(np.minimum(size, BLUNT_CAP))[:, None] / Z.shape[1]
    trusted = judge_cells(Z, observed, observed & near, *blunt, rounds=BLUNT_ROUNDS).trusted
    other = np.flatnonzero(row_sums(trusted != cells.trusted[rows]))
    second = judge_cells(Z[other], observed[other], trusted[other], factors, tails, patient=True)
    better = cost(second, observed[other], factors, tails.rate) < first[other]
    cells._overwrite(rows[other[better]], second, better)
    return bool(better.any())


def saturated(Z: Floats, fitted: Floats, bad: Bools) -> Bools:
    """The ordinary readings of columns whose bad cells are mostly that, with fitted values far out.

    There the straight line has overshot a channel that saturates, and a repair would make the outliers.
    """
    at, p = np.flatnonzero(bad), Z.shape[1]
    overshot = at[(np.abs(Z.take(at)) < SUSPECT / 2) & (np.abs(fitted.take(at)) > SUSPECT / 2)]
    row, column = np.divmod(overshot, p)
    mostly = np.bincount(column, minlength=p) > np.maximum(np.bincount(at % p, minlength=p) / 2, LEAST_ROWS)
    return flags_at(row[mostly[column]], column[mostly[column]], Z.shape)


def cost(cells: Cells, observed: Bools, factors: Factors, rate: float) -> Floats:
    """Twice the negative log-likelihood of each row, with its bad cells paid for."""
    bad = -2 * np.log(max(rate, LEAST_RATE) * BAD_DENSITY)
    good = cells.trusted @ np.log(2 * np.pi * factors.noise) + cells.q + cells.log_determinant
    return good + row_sums(cells.scores**2) + bad * row_sums(observed & ~cells.trusted)


def _assess(white: Floats, trusted: Bools, factors: Factors) -> Cells:
    weight = trusted.astype(float)
    post = infer(white, weight, factors)
    q = np.einsum("ij,ij,ij->i", post.residual, post.residual, weight)
    # A trusted cell drew the fit towards itself (1 - h); an untrusted one adds the fit's doubt (1 + h).
    variance = np.multiply(weight, -2.0, out=weight)
    variance += 1.0
    variance *= post.leverage
    variance += 1.0
    doubt = factors.doubt(post.scores)
    variance *= doubt[:, None]
    z = np.divide(post.residual, np.sqrt(np.abs(variance, out=variance), out=variance), out=variance)
    return Cells(trusted, z, post.leverage, post.scores, post.covariance, q / doubt, post.log_determinant)


def _to_change(
    cells: Cells, observed: Bools, factors: Factors, tails: Tails, bold: bool
) -> tuple[Ints, Ints]:
    """The rows and columns of the cells whose trust should flip. Only the few suspects are looked at."""
    trusted = cells.trusted
    at = np.flatnonzero(((np.abs(cells.z) > tails.lowest) | ~trusted) & observed)
    row, column = np.divmod(at, observed.shape[1])
    z, leverage, trusted = cells.z.take(at), cells.leverage.take(at), trusted.take(at)
    # A column's limit is for its usual residual. Where its twin is absent that is far wider, and mostly
    # the doubt about the scores, so the limit moves towards the table's plain one.
    variance = np.where(trusted, 1 / (1 - leverage), 1 + leverage)
    usual = np.minimum((factors.residual_variance / factors.noise).take(column) / variance, 1)
    limit = tails.limit.take(column + observed.shape[1] * (z > 0))
    excess = np.abs(z) / (limit - (1 - usual) * np.maximum(limit - tails.plain_limit, 0))

    wrong = np.flatnonzero((excess > 1) == trusted)
    row, column, excess, trusted = row[wrong], column[wrong], excess[wrong], trusted[wrong]
    # One bad cell spills into the other residuals, by up to its leverage, so the worst go first.
    spill = min(LEAST_SPILL + 2 * factors.most_leverage, MOST_SPILL)
    merit, best = np.where(trusted, excess, 0.0 if bold else 1 / (1 + excess)), np.zeros(len(observed))
    np.maximum.at(best, row, merit)
    change = ~trusted | (merit > spill * best[row]) if bold else merit == best[row]
    return row[change], column[change]
