"""How many components to keep."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from robpca.errors import InputError
from robpca.numerics.arrays import (
    TINY,
    Floats,
    Ints,
    blocks,
    leading_axes,
    leading_vectors,
    some_rows,
    unit_rows,
    zero_gaps,
)
from robpca.numerics.components import LEAST_NOISE, Components
from robpca.wording import amount, count, percent

FOLDS = 5  # each fit sees most of the rows, and five of them are cheap
HELD_OUT_ROWS = 2000  # enough to rank the errors, and it bounds the time of the five fits
MOST_AUTOMATIC = 25  # components; more must be asked for
LEAST_COLUMNS = 0.25  # a component must carry at least this many columns' worth of variance
CLEAR_DROP = 2.0  # ratio of two successive variances
CLOSE_ENOUGH = 0.01  # of the table's variance: what further components may gain and still be left out
RIDGE = 1e-12  # for a row with fewer cells than components
# Of a column's variance. One that is nearly a component of its own has errors without bound. Over 1, so
# that such a component costs a little.
WORST_ERROR = 1.25


@dataclass(frozen=True)
class HeldOut:
    """Errors on cells that the fit did not see, as shares of the table's variance. Row i is for k = i + 1."""

    error: Floats  # (K, p) mean square of each column
    bias: Floats  # (K,) the part of the total that is a steady offset within a held-out block

    @property
    def total(self) -> Floats:
        return self.error.sum(axis=1)

    @property
    def best(self) -> int:
        return 1 + int(np.argmax(self.total <= self.total.min() + CLOSE_ENOUGH))


def held_out_errors(components: Components, cleaned: Floats, at_least: int = 0) -> HeldOut:
    """Fit on four fifths of the rows; in the other fifth, predict each cell from the rest of its row.

    Training error never rises with k, so only this can choose it. The blocks are contiguous, because
    neighbouring rows are not independent.
    """
    Z = components.standardise(some_rows(cleaned, HELD_OUT_ROWS))
    n, p = Z.shape
    Z /= np.sqrt(components.column_variances.sum()) * np.sqrt(n)
    most = max(1, min(max(MOST_AUTOMATIC, at_least), p - 1, len(components), n - n // FOLDS - 3))
    error, bias = np.zeros((most, p)), np.zeros(most)
    for unseen, values, axes in _folds(Z, most):
        scores = unseen @ axes.T
        both, own = scores.T @ unseen, scores.T @ scores
        squares, means, mean_scores = (
            np.einsum("ij,ij->j", unseen, unseen),
            unseen.mean(axis=0),
            scores.mean(axis=0),
        )
        for k in range(1, most + 1):
            # Under probabilistic PCA with precision P, the residual of a cell left out is (P z)_j / P_jj.
            noise = max(values[k:].sum() / max(p - k, 1), LEAST_NOISE * values[0], TINY)
            pull = axes[:k] * (1 - noise / np.maximum(values[:k], noise))[:, None]
            diagonal = 1 - np.einsum("kp,kp->p", pull, axes[:k])
            press = squares + np.einsum("kp,kp->p", pull, own[:k, :k] @ pull - 2 * both[:k])
            error[k - 1] += np.maximum(press, 0) / diagonal**2
            bias[k - 1] += len(unseen) * (((means - mean_scores[:k] @ pull) / diagonal) ** 2).sum()
    return HeldOut(error, bias)


def _folds(Z: Floats, count: int) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Each block of rows, centred on the other rows, with the `leading_axes` of those."""
    n, p = Z.shape
    if n <= 2:
        return
    tests = np.array_split(np.arange(n), min(FOLDS, n))
    trains = [np.delete(np.arange(n), test) for test in tests]
    centres = np.array([np.bincount(train, minlength=n) / len(train) for train in trains]) @ Z
    spectra = (
        _wide_axes(Z, trains, count)
        if n < p
        else (leading_axes(Z[train] - centre, count) for train, centre in zip(trains, centres, strict=True))
    )
    for test, centre, (values, axes) in zip(tests, centres, spectra, strict=True):
        yield Z[test] - centre, values, axes


def _wide_axes(Z: Floats, trains: Sequence[Ints], count: int) -> Iterator[tuple[Floats, Floats]]:
    """The `leading_axes` of each set of rows, centred. Its Gram matrix is a part of the whole table's."""
    gram, values, weights = Z @ Z.T, [], np.zeros((len(trains), count, len(Z)))
    for train, own_weights in zip(trains, weights, strict=True):
        own = gram[np.ix_(train, train)]
        own -= own.mean(axis=0)
        squares, left = leading_vectors(own - own.mean(axis=1, keepdims=True), count)
        values.append(squares)
        own_weights[:, train] = left - left.mean(axis=1, keepdims=True)
    axes = weights.reshape(-1, len(Z)) @ Z  # one product, so that the table is read once
    return zip(values, map(unit_rows, np.split(axes, len(trains))), strict=True)


def prediction_errors(components: Components, X: Floats) -> Floats:
    """(2, p): each column's squared errors and its squares, with a cell predicted from the rest of its row.

    The scores are fitted by least squares, with no shrinkage, so a component that is only noise costs.
    """
    Z, axes = components.standardise(X), components.axes
    observed, Z = ~np.isnan(Z), zero_gaps(Z)
    scores, leverage = Z @ axes.T, np.tile((axes**2).sum(axis=0), (len(Z), 1))
    needy = np.flatnonzero(~observed.all(axis=1))
    for part in blocks(len(needy), axes.size):
        rows = needy[part]
        own = axes * observed[rows, None]
        weights = np.linalg.solve(own @ axes.T + RIDGE * np.eye(len(axes)), own)
        scores[rows], leverage[rows] = np.einsum("nkp,np->nk", weights, Z[rows]), (weights * own).sum(axis=1)
    # A cell that alone decides a score cannot be predicted, and counts as the worst.
    alone = leverage > 1 - RIDGE**0.5
    errors = np.divide((Z - scores @ axes) * observed, 1 - leverage, out=WORST_ERROR**0.5 * Z, where=~alone)
    return np.array([(errors**2).sum(axis=0), (Z**2).sum(axis=0)])


def predicted_share(errors: Floats, squares: Floats) -> float:
    """Q², from the sums of `prediction_errors`. With nothing to predict it is 0."""
    total = squares.sum()
    return float(1 - np.minimum(errors, WORST_ERROR * squares).sum() / total) if total else 0.0


def check_request(request: object) -> None:
    whole = isinstance(request, Integral) and not isinstance(request, bool) and int(request) >= 1
    share = isinstance(request, Real) and not isinstance(request, Integral) and 0 < float(request) <= 1
    if not (request is None or whole or share):
        raise InputError(
            f"the number of components is {request!r}. Give a count such as 3, a share of variance such as "
            "0.95, or nothing to have it chosen."
        )


def _automatic(components: Components, best: int) -> tuple[int, str]:
    """Held-out cells find the noise floor where there is one. Real spectra often fade with no floor."""
    worth = np.append(components.variances / components.column_variances.mean(), 0.0)
    k = max(min(best, int((worth >= LEAST_COLUMNS).sum())), 1)
    above = max(int((worth >= 1).sum()), 1)
    # A weak last component counts if the spectrum drops after it about as clearly as after the strong ones.
    drop = max(CLEAR_DROP, worth[above - 1] / max(worth[above], TINY) / 2)
    if len(components) == 1:
        return 1, "the table has no more"
    if k == best and (k <= above or worth[k - 1] >= drop * worth[k]):
        return k, f"further ones add under {CLOSE_ENOUGH:.0%} of the variance on held-out cells"
    return min(k, above), "each further one carries less variance than an average column"


def choose_count(
    components: Components,
    held_out: Callable[[], HeldOut],
    request: float | None,
    max_error: float | None = None,
) -> tuple[int, str]:
    """The number of components, never above the rank, and the reason for it."""
    check_request(request)
    rank = len(components)
    if max_error is not None:
        if request is not None or not max_error > 0:
            raise InputError("--max-error must be positive, and cannot be combined with -k.")
        k = 1 + int(np.argmax(components.rebuild_errors() <= max_error))
        return k, f"the fewest that rebuild the table to within {amount(max_error)} (root mean square)"
    if request is None:
        return _automatic(components, held_out().best)
    if isinstance(request, Integral):
        if request > rank:
            return rank, f"{count(request, 'component')} were asked for, but the table's rank is {rank}"
        return int(request), "as asked"
    if request == 1:
        return rank, "all of them, as asked"
    k = min(rank, 1 + int(np.searchsorted(np.cumsum(components.ratios), request - 1e-12)))
    return k, f"the fewest that explain {percent(request)} of the variance"
