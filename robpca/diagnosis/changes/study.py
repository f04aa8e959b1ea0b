"""Two periods compared, from the sources to the result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np

from robpca.diagnosis.changes.change import Change, describe
from robpca.diagnosis.changes.periods import Period, Readings
from robpca.diagnosis.changes.ranking import Verdict, rank_columns
from robpca.diagnosis.changes.rotation import Rotation, measure_rotation
from robpca.diagnosis.changes.signals import Signals
from robpca.diagnosis.places import Span, numbered, place
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.subject import LEAST_ROWS
from robpca.diagnosis.tags import read_tags
from robpca.documents import document
from robpca.errors import InputError
from robpca.execution.runtime import blas_threads_for, ordered_map, report
from robpca.io.table import Table, TableSummary
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.spans import spans_of
from robpca.wording import count, listing


@dataclass(frozen=True)
class PeriodSummary:
    table: TableSummary
    rows: int
    first: str  # the time stamp or label of its oldest row, or else its number
    last: str
    rows_compared: int  # fewer for a long period, which is sampled
    bad_cells: int  # among those
    upset_rows: tuple[Span, ...]

    def __str__(self) -> str:
        return f"{count(self.rows, 'row')}, {self.first} to {self.last}"


@dataclass(frozen=True)
class Workings:
    """What the plots draw."""

    readings: tuple[Readings, Readings]
    signals: Signals
    verdicts: list[Verdict]  # one for each change
    settings: Settings


@dataclass(frozen=True, repr=False)
class Study:
    before: PeriodSummary
    after: PeriodSummary
    columns: tuple[str, ...]  # that were compared
    only_before: tuple[str, ...]  # columns that the other period lacks, or has no readings of
    only_after: tuple[str, ...]
    changes: tuple[Change, ...]
    components: Rotation | None
    notes: tuple[str, ...]
    workings: Workings = field(compare=False)

    @classmethod
    def of(cls, before: Period, after: Period, settings: Settings) -> Self:
        sources, names = (before.table, after.table), (*before.table.columns, *after.table.columns)
        stated = {} if settings.tags is None else read_tags(settings.tags, names)
        before, after = _matched(before, after, stated)
        columns = zip(after.table.columns, after.table.units, strict=True)
        tags = [replace(stated.get(name, Tag(name)), unit=unit) for name, unit in columns]
        report("Fitting")
        judge = partial(Readings.of, tags=tags, seed=settings.random_state)
        first, second = ordered_map(judge, (before, after))
        pair = first, second
        report("Comparing")
        with blas_threads_for(len(tags)):
            signals = Signals.of(*pair, tags)
            verdicts = rank_columns(signals)
        had, has = (~np.isnan(own.values).all(axis=0) for own in pair)
        shared = np.array(after.table.columns)
        if not (had & has).any():
            raise InputError("no column has readings in both periods, so there is nothing to compare.")
        return cls(
            before=_summary(sources[0], pair[0], signals.upsets[0]),
            after=_summary(sources[1], pair[1], signals.upsets[1]),
            columns=tuple(shared[had & has].tolist()),
            only_before=(*_lacking(sources[0], before.table), *shared[had & ~has].tolist()),
            only_after=(*_lacking(sources[1], after.table), *shared[has & ~had].tolist()),
            changes=tuple(describe(own, signals, pair[1], tags[own.column].description) for own in verdicts),
            components=measure_rotation(*pair, settings),
            notes=tuple(_notes(pair, signals)),
            workings=Workings(pair, signals, verdicts, settings),
        )

    @property
    def headline(self) -> str:
        changes, total = self.changes, count(len(self.columns), "column")
        if not changes:
            return f"Of {total}, none changed by more than it wanders."
        wander = "they wander" if len(changes) > 1 else "it wanders"
        text = f"Of {total}, {len(changes):,} changed by more than {wander}."
        if unexpected := [change.column for change in changes if change.unexpected]:
            text += f" The other columns do not explain {listing(unexpected)}."
        # The largest change is often an effect, and the earliest its cause.
        pairs = zip(self.workings.verdicts, changes, strict=True)
        if len(steps := [(own.evidence.start, change) for own, change in pairs if own.is_clear_step]) > 1:
            start, first = min(steps, key=lambda step: step[0])
            text += f" The earliest clear step is in {first.column}, {first.onset}." * bool(start)
        return text

    @property
    def remarks(self) -> list[str]:
        """What a reader must know besides the changes."""
        sides = (("before", self.only_before), ("after", self.only_after))
        only = [f"Only the period {side} has readings of {listing(own, 12)}." for side, own in sides if own]
        return [*only, *self.notes]

    @property
    def reading(self) -> TableSummary:
        """Both tables' guesses as one table's, each said once."""
        first, second = self.before.table, self.after.table
        notes = dict.fromkeys(first.notes + second.notes)
        ignored = dict.fromkeys(first.ignored + second.ignored)
        gaps = second.missing_cells + first.missing_cells * (first != second)
        return replace(second, notes=tuple(notes), ignored=tuple(ignored), missing_cells=gaps)

    def to_dict(self) -> dict[str, Any]:
        """What `robpca changes --json` prints."""
        return document(**{f.name: getattr(self, f.name) for f in fields(self) if f.name != "workings"})

    def __repr__(self) -> str:
        lines = (f"{change.column} {change.message}" for change in self.changes)
        return "\n".join([self.headline, *lines, *self.remarks])


def _matched(before: Period, after: Period, tags: dict[str, Tag]) -> tuple[Period, Period]:
    """With the columns that both have, in the second's order, and the tags' units."""
    for period in (before, after):
        if len(period.rows) < LEAST_ROWS:
            raise InputError(
                f"it has only {count(len(period.rows), 'row')}, and at least {LEAST_ROWS} are needed.",
                period.table.name,
            )
    first, second = before.table, after.table
    found = zip(first.find(second.columns), range(len(second.columns)), strict=True)
    back = second.find(first.columns)
    pairs = [(i, j) for i, j in found if i is not None and back[i] == j]
    if not pairs:
        raise InputError(
            f"{first.name} and {second.name} have no column in common: one has {listing(first.columns)}, and "
            f"the other {listing(second.columns)}. Columns are matched by name."
        )

    def narrowed(period: Period, columns: Ints) -> Period:
        table = period.table.select(columns)
        units = (
            tags.get(name, Tag()).unit or own for name, own in zip(table.columns, table.units, strict=True)
        )
        return replace(period, table=replace(table, units=tuple(units)))

    return narrowed(before, np.array(pairs)[:, 0]), narrowed(after, np.array(pairs)[:, 1])


def _lacking(source: Table, compared: Table) -> list[str]:
    shared = set(compared.columns)
    return [name for name in source.columns if name not in shared]


def _upset_spans(readings: Readings, upset: Bools) -> Ints:
    """In the table's rows. A span of a sample takes in the rows between its stretches."""
    order = np.argsort(readings.rows)
    return readings.rows[order][spans_of(np.flatnonzero(upset[order]))]


def _summary(source: Table, readings: Readings, upset: Bools) -> PeriodSummary:
    rows = readings.period.rows
    ends = zip(source.row_names(rows[[0, -1]]), rows[[0, -1]], strict=True)
    first, last = (name or f"row {source.numbers(row):,}" for name, row in ends)
    spans = source.renumbered(numbered(_upset_spans(readings, upset)))
    return PeriodSummary(source.summary(), len(rows), first, last, len(upset), readings.bad_cells, spans)


def _notes(pair: tuple[Readings, Readings], signals: Signals) -> Iterator[str]:
    first, second = (own.period.table for own in pair)
    for name, was, now in zip(second.columns, first.units, second.units, strict=True):
        if was and now and was != now:
            yield f"The unit of {name} was {was}, and is {now}. Its readings are compared as they stand."
    for side, own, upset in zip(("before", "after"), pair, signals.upsets, strict=True):
        if upset.any():
            where = place(own.period.table, _upset_spans(own, upset))
            yield f"Set aside {side}, as far out in most columns, like a shutdown: {where}."
        if len(own.places) < len(own.period.rows):
            yield f"The period {side} is judged by a sample of {len(own.places):,} rows (--seed)."
    if bad := sum(own.bad_cells for own in pair):
        yield f"Set aside as spikes or out of range: {count(bad, 'cell')}."
