"""Hide readings in gaps like the real ones: which method restores each column best, and how well."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robpca.filling.filler import METHODS, Filler, Rows
from robpca.models.kinds import wrapped
from robpca.models.normal.model import Normal
from robpca.models.scale import FARTHEST
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.groups import positions_by_value

COVERAGE = 0.95  # of the log's uncertainty
HIDDEN_SHARE, ENOUGH_GAPS = 0.06, 150  # of a column, in one fold
FOLD_CELLS, MOST_FOLDS = 60_000, 8  # a small table has few cells to hide, but is quick to learn again
AMPLE_CELLS = 100_000  # from here on, to learn again with the hidden cells gains under 1%
LONGEST_SHARE = 0.1  # of the sample's rows
CONVINCING = 2.0  # standard errors by which another method must beat the model


@dataclass(frozen=True)
class Trial:
    choice: Ints  # (p,) positions in METHODS
    errors: dict[str, float]  # root mean square, in column deviations
    reach: Floats  # (p,) half an interval's width, in a fill's `error_scale`; NaN if nothing could be hidden
    filler: Filler | None = None  # the one that was tried, if it lacked nothing for the hidden cells


def try_methods(
    learn: Callable[[Rows], Filler],
    sample: Rows,
    fair: Bools,
    wanted: Ints,
    methods: Sequence[str],
    seed: int,
) -> Trial:
    """Cells are hidden in the `fair` rows of the sample, as the `wanted` ones (sorted flat positions) lie.

    The first method has the benefit of the doubt.
    """
    X, rng, parts = sample.values, np.random.default_rng(seed), []
    p, numbers = X.shape[1], np.array([METHODS.index(name) for name in methods])
    lengths = _run_lengths(wanted, p)
    for fold in range(int(np.clip(FOLD_CELLS // X.size, 1, MOST_FOLDS))):
        gap = _hide(~np.isnan(X) & fair[:, None], wanted, lengths, rng)
        if (hidden := gap > 0).any():
            rows = replace(sample, values=np.where(hidden, np.nan, X))
            filler, column = learn(rows), np.nonzero(hidden)[1]
            fills, scale = filler.fill(rows, hidden, [np.full(p, k) for k in numbers]), filler.model.scale
            error = np.abs(wrapped(np.array([own.value for own in fills]) - X[hidden], scale.turn[column]))
            with np.errstate(over="ignore"):
                error = np.minimum(error / scale.spread[column], FARTHEST)
            parts.append((column, gap[hidden] + fold * X.size, fills[0].error_scale, error))
    choice, reach = np.full(p, numbers[0]), np.full(p, np.nan)
    if not parts:
        return Trial(choice, {}, reach)
    column, gap, error_scale, error = map(np.hstack, zip(*parts, strict=True))
    for j, own in positions_by_value(column):
        which = np.unique(gap[own], return_inverse=True)[1]
        best = _convincing(np.array([np.bincount(which, each) for each in error[:, own]]))
        # Cells of one gap err together, so the gaps are the sample that a conformal quantile counts.
        level = min(COVERAGE * (1 + 1 / (which.max() + 1)), 1)
        choice[j], reach[j] = numbers[best], np.quantile(error[best, own] / error_scale[own], level)
    errors = np.sqrt(np.mean(error**2, axis=1))
    return Trial(
        choice,
        dict(zip(methods, errors.tolist(), strict=True)),
        reach * scale.spread * _optimism(filler.model, len(X)),
        filler if X.size >= AMPLE_CELLS else None,
    )


def _optimism(model: Normal, rows: int) -> float:
    """How much larger errors are on cells that the model was not fitted to, as in Akaike's final prediction
    error. In order, the fills are learnt again without the hidden cells.
    """
    if model.in_order or model.factors or model.clouds is None:
        return 1.0
    return 1 + model.clouds.mixture.means.size / rows


def _convincing(totals: Floats) -> int:
    """From each method's error on each gap: the first, unless another is better beyond chance."""
    gains, count = totals[0] - totals, totals.shape[1]
    sure = gains.mean(axis=1) * np.sqrt(max(count - 3, 0)) > CONVINCING * gains.std(axis=1)
    return int(np.argmax(gains.mean(axis=1) * sure))


def _run_lengths(cells: Ints, width: int) -> Ints:
    """For each cell, how many there are in its run down the column."""
    order = np.argsort(cells % width, kind="stable")
    run = np.cumsum(np.diff(cells[order], prepend=cells[order[0]]) != width)
    lengths = np.empty(len(cells), int)
    lengths[order] = np.bincount(run)[run]
    return lengths


def _hide(observed: Bools, wanted: Ints, lengths: Ints, rng: np.random.Generator) -> Ints:
    """A number for each gap that is put in, and 0 elsewhere.

    Each copies a real one, with the other columns that were absent along with it.
    """
    (n, p), gap = observed.shape, np.zeros(observed.shape, int)
    row, column = np.divmod(wanted, p)
    lengths = np.minimum(lengths, max(int(LONGEST_SHARE * n), 1))
    cells, gaps, number = np.zeros(p), np.zeros(p), 0
    for j, own in positions_by_value(column):
        # Long gaps hold many cells each, so fewer are drawn for as large a share.
        drawn = rng.choice(own, ENOUGH_GAPS, p=(odds := 1 / lengths[own]) / odds.sum())
        starts = rng.integers(n - lengths[drawn] + 1)
        same_row = np.searchsorted(row, [row[drawn], row[drawn] + 1]).T
        for length, first, (a, b) in zip(
            lengths[drawn].tolist(), starts.tolist(), same_row.tolist(), strict=True
        ):
            if cells[j] >= HIDDEN_SHARE * n or gaps[j] >= ENOUGH_GAPS:
                break
            along = column[a:b][2 * lengths[a:b] >= length]
            gap[first : first + length, along] = number = number + 1
            cells[along] += length
            gaps[along] += 1
    return gap * observed
