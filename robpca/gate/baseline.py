"""A table held against a model's baseline. Each fault is named once, and set aside for the later rules."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from robpca.faults.holds import Holds
from robpca.faults.stuck import is_dead
from robpca.gate.moved import moved_columns
from robpca.gate.outcome import Fault, Outcome
from robpca.gate.rules import FAULT_CODES, Rules
from robpca.io.table import Table
from robpca.models.saved import Saved, live_columns, watch_of
from robpca.models.tables import matched
from robpca.models.watch import Watch
from robpca.monitoring.report import monitor_rows
from robpca.numerics.runs import LEAST_RUN
from robpca.wording import count, listing, percent

LEAST_FILLED = 0.5  # of the share of cells that the baseline had
MOSTLY_BLANK = 0.9  # in the baseline: such a column, a lab value perhaps, may well miss a whole night
MOST_MESSAGES = 5


def against_baseline(table: Table, model: Saved, rules: Rules) -> Iterator[Outcome]:
    watch, faults = watch_of(model), list(_gone(table, model))
    table = _in_model_order(table, model)
    faults += _blank_or_frozen(table, watch, _columns(faults))
    faults += moved_columns(_without(table, _columns(faults)), watch)
    for code in FAULT_CODES:
        if not rules.ignores(code):
            own = [f for f in faults if f.code == code and not rules.ignores(code, f.columns)]
            message = "; ".join(fault.message for fault in own[:MOST_MESSAGES])
            yield Outcome(code, len(_columns(own)), 0, not own, _columns(own), message)
    if not rules.ignores("alarms"):
        quiet = [name for name in table.columns if rules.ignores("alarms", [name])]
        yield _alarms(_without(table, [*_columns(faults), *quiet]), model)


def _columns(faults: list[Fault]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for fault in faults for name in fault.columns))


def _without(table: Table, names: Collection[str]) -> Table:
    """The table with these columns blank."""
    blank = tuple(j for j, name in enumerate(table.columns) if name in names)
    return replace(table, selection=replace(table.selection, blank=blank))


def _in_model_order(table: Table, model: Saved) -> Table:
    """The model's columns under the model's names. Any column stands in for one that is gone."""
    names = live_columns(model)
    own = (
        table.select(np.array([j or 0 for j in table.find(names)]))
        if model.columns
        else matched(table, model)
    )
    return replace(own, columns=tuple(names))


def _gone(table: Table, model: Saved) -> Iterator[Fault]:
    names = model.columns or []
    for name, position in zip(names, table.find(names), strict=True):
        if position is None:
            yield Fault("gone", (name,), f"{name} is not in the file")


def _blank_or_frozen(table: Table, watch: Watch, gone: Collection[str]) -> Iterator[Fault]:
    habits = watch.habits
    holds = Holds.read(_without(table, gone), watch.joint.scale[: len(table.columns)])
    filled = holds.readings / table.rows
    blank = (filled < LEAST_FILLED * (1 - habits.blank)) & (habits.blank < MOSTLY_BLANK)
    for j in np.flatnonzero(blank).tolist():
        if (name := table.columns[j]) not in gone:
            yield Fault("blank", (name,), f"{name} is blank in {percent(1 - filled[j])} of the rows")

    rests = [habits.longest_run]
    if habits.longest_hold is not None:
        rests += [
            np.maximum(habits.longest_hold[0], habits.longest_run),
            np.maximum(habits.longest_hold[1], LEAST_RUN),
        ]
    dead: dict[int, tuple[int, str]] = {}
    for runs, rest, how in zip(
        holds.forms, rests, ("stays at", "only flickers around", "runs straight from"), strict=False
    ):
        runs = runs.where(is_dead(runs.count, habits.mean_run[runs.column], rest[runs.column]))
        for j, first, _, rows, value in zip(*(part.tolist() for part in vars(runs).values()), strict=True):
            told = f"{table.columns[j]} {how} {value:.10g} for {count(rows, 'row')} from row {first + 1}"
            dead[j] = max(dead.get(j, (0, "")), (rows, told), key=lambda hold: hold[0])
    for j in sorted(dead):
        yield Fault("frozen", (table.columns[j],), dead[j][1])


def _alarms(table: Table, model: Saved) -> Outcome:
    result = monitor_rows(table, watch_of(model), model.projection, table.columns)
    alarms, allowed = int(result.readings.alarm.sum()), result.watch.allowed_alarms(table.rows)
    if alarms <= allowed:
        return Outcome("alarms", alarms, allowed, True)
    (worst,) = result.longest(1)
    message = f"the longest episode, rows {worst.span}, points to {listing(worst.columns)}"
    return Outcome("alarms", alarms, allowed, False, worst.columns, message)
