"""A table held against a model's baseline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robpca.core.arrays import Floats, Ints, quantiles, spread_sample, zero_gaps
from robpca.core.chunks import merge
from robpca.core.runs import Repeats, frozen_after
from robpca.gate.outcome import Outcome
from robpca.gate.rules import BASELINE_CODES, Rules
from robpca.modelling import live_columns, matched, watch_of
from robpca.monitoring.report import monitor_rows
from robpca.monitoring.watch import Watch
from robpca.storage import Saved
from robpca.tables.table import Table
from robpca.wording import amount, count, listing, percent

BLANK = 0.5  # of the cells that the baseline had
LEAST_SHIFT = 1.5  # of a column's usual miss
NEW_LEVEL = 6.0
RESCALED = 1.5
COMPARED_ROWS = 2000
MOST_MOVED = 10

Fault = tuple[str, tuple[int, ...], str]  # code, live columns, message


def against_baseline(table: Table, model: Saved, rules: Rules) -> Iterator[Outcome]:
    watch, names = watch_of(model), live_columns(model)
    found = table.find(names) if model.columns else list(range(len(names)))
    absent = np.array([j is None for j in found])
    table = table.select(np.array([j or 0 for j in found])) if model.columns else matched(table, model)
    faults: list[Fault] = [
        ("gone", (j,), f"{names[j]} is not in the file") for j in np.flatnonzero(absent).tolist()
    ]
    faults += _blank_or_frozen(_without(table, np.flatnonzero(absent)), watch, names, absent)
    faults += _moved(_without(table, _columns(faults)), watch, names)
    for code in BASELINE_CODES[:-1]:
        own = [f for f in faults if f[0] == code and not rules.ignores(code, [names[j] for j in f[1]])]
        columns = tuple(names[j] for j in _columns(own))
        if not rules.ignores(code):
            yield Outcome(
                code, len(columns), 0, not own, columns, "; ".join(message for *_, message in own[:5])
            )

    if not rules.ignores("alarms"):
        # A column that has been named, or that the user ignores, must not fail the table a second time.
        quiet = [j for j, name in enumerate(names) if rules.ignores("alarms", [name])]
        result = monitor_rows(
            _without(table, np.union1d(_columns(faults), quiet).astype(int)), watch, model.projection, names
        )
        alarms, allowed = int(result.readings.alarm.sum()), watch.allowed_alarms(table.rows)
        worst = result.longest(1)[0] if alarms > allowed else None
        message = (
            f"the longest episode, rows {worst.span}, points to {listing(worst.columns)}" if worst else ""
        )
        yield Outcome("alarms", alarms, allowed, alarms <= allowed, worst.columns if worst else (), message)


def _columns(faults: list[Fault]) -> Ints:
    return np.array(list(dict.fromkeys(j for _, columns, _ in faults for j in columns)), int)


def _without(table: Table, columns: Ints) -> Table:
    """The table with these columns blank."""
    return replace(table, selection=replace(table.selection, blank=tuple(columns.tolist())))


def _blank_or_frozen(table: Table, watch: Watch, names: list[str], absent: np.ndarray) -> Iterator[Fault]:
    habits = watch.habits
    runs, readings, _ = merge(table.map(Repeats.of)).joined()
    blank = 1 - readings / table.rows
    for j in np.flatnonzero(
        (1 - blank < BLANK * (1 - habits.blank)) & ~absent & (habits.blank < 0.9)
    ).tolist():
        yield "blank", (j,), f"{names[j]} is blank in {percent(blank[j])} of the rows"
    limit = np.maximum(frozen_after(habits.mean_run), 2 * habits.longest_run)
    frozen = runs.where(runs.count >= limit[runs.column])
    for j in np.unique(frozen.column).tolist():
        own = frozen.where(frozen.column == j)
        at = own.count.argmax()
        yield (
            "frozen",
            (j,),
            f"{names[j]} stays at {own.value[at]:.10g} for {count(own.count[at], 'row')} "
            f"from row {own.first[at] + 1}",
        )


def _moved(table: Table, watch: Watch, names: list[str]) -> Iterator[Fault]:
    """Columns that miss steadily, worst first. Each is taken out before the next is judged."""
    p, lags, habits = len(names), watch.lags, watch.habits
    if table.rows <= lags:
        return
    ends = lags + spread_sample(table.rows - lags, COMPARED_ROWS, 0)
    X = np.hstack([table.take(ends - lag) for lag in range(lags + 1)])
    brevity = np.clip(np.sqrt(habits.stretch / table.rows), 1, 3)  # a short table wanders further
    # A set point may move to a level that the baseline never saw.
    limit = np.maximum(2 * habits.wander, LEAST_SHIFT + NEW_LEVEL * habits.stepped) * brevity + 3 / np.sqrt(
        len(X)
    )

    def misses(windows: Floats) -> Floats:
        """Of each column: its steady offset, or half its scatter if that is more."""
        z = np.where(np.isnan(windows[:, :p]), np.nan, watch.distances(windows)[1])
        return zero_gaps(np.maximum(np.abs(quantiles(z, 0.5)), quantiles(np.abs(z), 0.5) / 2))

    def exchanged(a: int, b: int) -> Floats:
        order = np.arange(p)
        order[[a, b]] = b, a
        return X[:200].reshape(-1, lags + 1, p)[:, :, order].reshape(-1, X.shape[1])

    for _ in range(MOST_MOVED):
        sizes = misses(X)
        if not (sizes > limit).any():
            return
        j = int((sizes * (sizes > limit)).argmax())
        others = [int(i) for i in np.argsort(-sizes)[:30] if i != j and sizes[i] > 0]
        partner = next((i for i in others if (misses(exchanged(i, j)) <= limit)[[i, j]].all()), None)
        if partner is not None:
            fault: Fault = "swapped", (j, partner), f"{names[j]} and {names[partner]} fit only when exchanged"
        else:
            fault = _shifted_or_rescaled(X, j, watch, names[j], table.units[j])
        yield fault
        X.reshape(len(X), lags + 1, p)[:, :, list(fault[1])] = np.nan


def _shifted_or_rescaled(X: Floats, j: int, watch: Watch, name: str, unit: str) -> Fault:
    without = X.copy()
    without[:, j :: len(watch.habits.stepped)] = np.nan
    there = ~np.isnan(X[:, j])
    actual, expected = X[there, j], watch.joint.expected(without[there])[:, j]
    usual = np.sqrt(expected.var() + (watch.joint.scale[j] ** 2 / watch.joint.diagonal[j]))
    factor = actual.std() / usual
    if not 1 / (2 * RESCALED) < factor < RESCALED:
        ratio = np.median(actual) / np.median(expected)
        factor = ratio if 0.5 < abs(ratio) / max(factor, 1e-300) < 2 else factor
        return "rescaled", (j,), f"{name} is about {amount(factor)} times as large as in the baseline"
    return (
        "shifted",
        (j,),
        f"{name} is {amount(float(np.median(actual - expected)), unit, signed=True)} "
        "from what the baseline predicts",
    )
