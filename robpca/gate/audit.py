"""A table held against a model's baseline. Each fault is named once, and set aside for the later rules."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.chunks import Masked
from robpca.execution.timeline import Timeline
from robpca.faults.holds import Holds
from robpca.gate.batch import Batch
from robpca.gate.breaks import all_breaks
from robpca.gate.outcome import Fault
from robpca.gate.sentences import faults_of
from robpca.gate.time_axis import clock_faults
from robpca.io.table import Table
from robpca.io.values.censored import stretches_of
from robpca.models.baseline.profile import Profile
from robpca.models.saved.model import (
    Saved,
    all_columns,
    baselines_of,
    constant_limits,
    constants_of,
    live_columns,
)
from robpca.models.saved.tables import matched, positions_in
from robpca.monitoring.profile_fit import Stretches
from robpca.monitoring.stream import statistics_of
from robpca.numerics.arrays import Bools
from robpca.wording import percent

MOSTLY_ELSEWHERE = 0.5  # share of the rows: a table of which other periods accept more is not of this one
LEAST_FILLED = 0.5  # of the share of cells that the baseline had
MOSTLY_BLANK = 0.9  # in the baseline: such a column, a lab value perhaps, may well lack a whole night


@dataclass(frozen=True)
class Audit:
    model: Saved
    profile: Profile  # of the period that finds the fewest faults
    faults: tuple[Fault, ...]
    sound: Table  # the model's live columns, with the faulty ones blank
    timeline: Timeline

    @classmethod
    def of(cls, table: Table, model: Saved) -> Audit:
        own = replace(matched(table, model, lenient=True), columns=tuple(live_columns(model)))
        faults = [*_gone(table, model), *_moved_constants(table, model)]
        timeline = Timeline.of(table.rows, table.clock.seconds if table.clock else None)
        tried = []
        for profile, elsewhere in _periods(_without(own, faults), model):
            found = [*faults, *_blank(own, profile, {name for fault in faults for name in fault.columns})]
            tried.append((profile, [*found, *_broken(_without(own, found), timeline, profile, elsewhere)]))
        profile, faults = min(tried, key=lambda own: len(own[1]))
        if table.cut:
            faults.append(Fault("cut", (), "the file ends in the middle of a row"))
        return cls(model, profile, (*faults, *clock_faults(table, profile)), _without(own, faults), timeline)


def _periods(table: Table, model: Saved) -> Iterator[tuple[Profile, Bools]]:
    """The profile of each period that the table may be of, and the rows that another period accepts."""
    if len(baselines := baselines_of(model)) == 1:
        yield baselines[0].profile, np.zeros(table.rows, bool)
        return
    statistics = statistics_of(table, model)
    elsewhere = [(statistics.period != number) & ~statistics.alarm for number in range(len(baselines))]
    least = min(own.mean() for own in elsewhere)
    for baseline, own in zip(baselines, elsewhere, strict=True):
        if own.mean() <= max(least, MOSTLY_ELSEWHERE):
            yield baseline.profile, own


def _without(table: Table, faults: list[Fault]) -> Table:
    """The table with their columns blank."""
    names = {name for fault in faults for name in fault.columns}
    blank = tuple(j for j, name in enumerate(table.columns) if name in names)
    return replace(table, selection=replace(table.selection, blank=blank))


def _gone(table: Table, model: Saved) -> Iterator[Fault]:
    for name, position in zip(all_columns(model), positions_in(table, model), strict=True):
        if position is None and model.columns:
            yield Fault("gone", (name,), f"{name} is not in the file")


def _moved_constants(table: Table, model: Saved) -> Iterator[Fault]:
    names, positions = all_columns(model), positions_in(table, model)
    ends = np.vstack([constants_of(model), constant_limits(model)]).T
    for name, j, (low, high, least, most) in zip(names, positions, ends, strict=True):
        if j is None or np.isnan(low):
            continue
        if np.isnan(table.low[j]):
            yield Fault("blank", (name,), f"{name} has no value")
        elif table.low[j] < least or table.high[j] > most:
            value = table.low[j] if table.low[j] < least else table.high[j]
            was = f"always {low:.10g}" if low == high else f"from {low:.10g} to {high:.10g}"
            yield Fault("shifted", (name,), f"{name} reads {value:.10g}, and in the baseline was {was}")


def _blank(table: Table, profile: Profile, named: Collection[str]) -> Iterator[Fault]:
    unlogged = np.array([table.held.get(name, 0) for name in table.columns])  # before a tag's first change
    blank = (table.gaps - unlogged) / np.maximum(table.rows - unlogged, 1)
    sparse = (1 - blank < LEAST_FILLED * (1 - profile.usual_blank(table.rows))) | (blank == 1)
    for j in np.flatnonzero(sparse & (profile.blank < MOSTLY_BLANK)):
        if (name := table.columns[j]) not in named:
            yield Fault("blank", (name,), f"{name} is blank in {percent(blank[j])} of the rows")


def _broken(table: Table, timeline: Timeline, profile: Profile, elsewhere: Bools) -> Iterator[Fault]:
    measured = Masked(table, stretches_of(table.censored))
    sample = Stretches.of(measured, timeline, len(table.columns))
    batch = Batch.of(profile, np.where(elsewhere[sample.rows, None], np.nan, sample.values), sample.follows)
    held = np.array([name in table.held for name in table.columns])
    holds = Holds.read(measured, profile.scale).without(held)
    return faults_of(all_breaks(batch, sample.rows, holds, table.rows), table, batch, sample.rows)
