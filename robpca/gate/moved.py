"""Columns that steadily miss what the baseline predicts from the others: shifted, rescaled or swapped."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.gate.outcome import Fault
from robpca.io.table import Table
from robpca.models.watch import Habits, Watch
from robpca.numerics.arrays import Floats, quantiles, spread_sample, zero_gaps
from robpca.wording import amount

LEAST_SHIFT = 1.5  # of a column's usual miss
NEW_LEVEL = 6.0  # the same, for a set point, which may move to a level that the baseline never saw
WIDER, NARROWER = 1.5, 1 / 3  # spreads beyond these, against the expected one, are another scale
COMPARED_ROWS, SWAP_ROWS = 2000, 200
MOST_MOVED, MOST_PARTNERS = 10, 30


def moved_columns(table: Table, watch: Watch) -> Iterator[Fault]:
    """Worst first. Each is taken out before the next is judged, so that its neighbours are not blamed."""
    lags, names = watch.lags, table.columns
    if table.rows <= lags:
        return
    ends = lags + spread_sample(table.rows - lags, COMPARED_ROWS, 0)
    X = np.stack([table.take(ends - lag) for lag in range(lags + 1)], axis=1)  # (row, lag, column)
    limit = _limits(watch.habits, table.rows)
    for _ in range(MOST_MOVED):
        sizes = _misses(X, watch)
        if not (sizes > limit).any():
            return
        j = int((sizes * (sizes > limit)).argmax())
        suspects = (i for i in np.argsort(-sizes)[:MOST_PARTNERS].tolist() if i != j and sizes[i] > 0)
        partner = next((i for i in suspects if _fit_exchanged(X[:SWAP_ROWS], [i, j], watch, limit)), None)
        if partner is None:
            yield _shifted_or_rescaled(X, j, watch, names[j], table.units[j])
        else:
            pair = names[j], names[partner]
            yield Fault("swapped", pair, f"{' and '.join(pair)} fit only when exchanged")
            X[..., partner] = np.nan
        X[..., j] = np.nan


def _limits(habits: Habits, rows: int) -> Floats:
    """Twice as far as each column wandered in the baseline. A short table wanders further."""
    usual = np.maximum(2 * habits.wander, LEAST_SHIFT + NEW_LEVEL * habits.stepped)
    brevity = np.clip(np.sqrt(habits.stretch / rows), 1, 3)
    return usual * brevity + 3 / np.sqrt(min(rows, COMPARED_ROWS))


def _misses(X: Floats, watch: Watch) -> Floats:
    """Of each column, in its usual misses: its steady offset, or half its scatter if that is more."""
    z = np.where(np.isnan(X[:, 0]), np.nan, watch.distances(X.reshape(len(X), -1))[1])
    return zero_gaps(np.maximum(np.abs(quantiles(z, 0.5)), quantiles(np.abs(z), 0.5) / 2))


def _fit_exchanged(X: Floats, pair: list[int], watch: Watch, limit: Floats) -> bool:
    exchanged = X.copy()
    exchanged[..., pair] = X[..., pair[::-1]]
    return bool((_misses(exchanged, watch) <= limit)[pair].all())


def _shifted_or_rescaled(X: Floats, j: int, watch: Watch, name: str, unit: str) -> Fault:
    others = X[~np.isnan(X[:, 0, j])]
    actual, others[..., j] = others[:, 0, j].copy(), np.nan
    expected = watch.joint.expected(others.reshape(len(others), -1))[:, j]
    noise = watch.joint.scale[j] ** 2 / watch.joint.diagonal[j]
    factor = actual.std() / np.sqrt(expected.var() + noise)
    if NARROWER < factor < WIDER or not factor:
        offset = amount(float(np.median(actual - expected)), unit, signed=True)
        return Fault("shifted", (name,), f"{name} is {offset} from what the baseline predicts")
    # Where the levels tell the same story as the spreads, they tell it more precisely.
    level, usual = np.median(actual), np.median(expected)
    if abs(usual) * factor / 2 < abs(level) < abs(usual) * factor * 2:
        return Fault(
            "rescaled",
            (name,),
            f"{name} is about {amount(float(level / usual))} times as large as in the baseline",
        )
    return Fault(
        "rescaled", (name,), f"{name} moves about {amount(factor)} times as much as the baseline predicts"
    )
