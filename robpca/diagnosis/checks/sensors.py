"""Checks of instruments: dead, off, mis-scaled, noisy, creeping, or outside their limits."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.diagnosis.findings import Finding, Shares
from robpca.diagnosis.places import numbered, place
from robpca.diagnosis.subject import Subject
from robpca.faults.events import Event, Faults
from robpca.faults.instruments import by_cause, instruments_of, spans_of_events
from robpca.io.table import Table
from robpca.models.normal.judgement import OUT_OF_RANGE
from robpca.models.normal.scan import Verdicts
from robpca.numerics.spans import lengths, spans_of
from robpca.wording import agreeing, amount, count, listing, percent

DEAD_WEIGHT = 2.5  # a dead stretch is certain, so a shorter one is an error
DEAD = {
    "frozen": ("frozen", ""),
    "flicker": ("dead", ", with only its last digit moving,"),
    "hiss": ("dead", ", with only noise left,"),
    "clipped": ("clipped", ", a level that it passes at other times,"),
}
ADVICE = {
    "drift": "Check its calibration, and whether the process around it changed.",
    "offset": "Check its zero, and what was done to it when this began.",
    "gain": "Check its span and units, and whether it is fouled or shaded.",
    "noise": "Check its wiring and earthing.",
}


def faulty_sensors(subject: Subject, faults: Faults, shares: Shares) -> Iterator[Finding]:
    table = subject.fitted
    for events in by_cause(faults.events, instruments_of(subject.fitted_tags)) if faults.events else ():
        lead, spans = max(events, key=lambda event: event.rows), spans_of_events(events)
        columns = list(dict.fromkeys([lead.column, *sorted(event.column for event in events)]))
        names, rows = [table.columns[j] for j in columns], int(lengths(spans).sum())
        certain = 2 * sum(e.rows for e in events if e.certain) > sum(e.rows for e in events)
        if lead.code == "stuck":
            how = _dead(table, lead, events, names, len(spans))
            message = f"{how} for {count(rows, 'row')}: {place(table, spans)}."
            cause = "what they share: instrument, link or logger" if names[1:] else "the transmitter"
            advice = f"Check {cause}, and treat those readings as gaps."
            if lead.form == "clipped":
                advice = "Check the transmitter's range, and whether a limit was set."
            elif not certain:
                message += " The data cannot tell whether that is a fault or a rest."
                advice = f"If the process was moving then, check {cause}."
        else:
            message, advice = f"{_departure(table, lead)} in {place(table, spans)}.", ADVICE[lead.code]
            if others := names[1:]:
                go = "go" if others[1:] else "goes"
                message += f" {listing(others)}, of the same instrument, {go} with it."
        large = rows * (DEAD_WEIGHT if lead.code == "stuck" else 1) >= shares.error * table.rows
        if lead.rival is not None:
            names.append(table.columns[lead.rival])
            message += f" The data cannot tell whether {names[0]} or {names[-1]} is the one that is wrong."
            advice = "Check both against a reference."
        yield Finding(
            lead.code,
            "error" if large and certain else "warning",
            tuple(names),
            numbered(spans),
            rows,
            message,
            advice,
        )


def _dead(table: Table, event: Event, events: list[Event], names: list[str], stretches: int) -> str:
    if event.form == "frozen" and not any(event.size for event in events):
        return f"{listing(names)} {agreeing(names, 'reads 0', 'read 0 together')}"
    if event.form == "line":
        alone = "runs in a straight line, as if drawn across an outage,"
        return f"{listing(names)} {agreeing(names, alone, 'run in straight lines together')}"
    state, detail = DEAD[event.form]
    if len(names) > 1:
        return f"{listing(names)} are {state} together"
    one_value = stretches == 1 or event.form == "clipped"
    value = f" at {event.size:.10g} {table.units[event.column]}".rstrip() if one_value else ""
    return f"{names[0]} is {state}{value}{detail}"


def _departure(table: Table, event: Event) -> str:
    name, unit = table.columns[event.column], table.units[event.column]
    if event.code == "gain":
        return f"{name} moves {amount(event.size)} times as much as the other columns predict"
    if event.code == "noise":
        return f"{name} has added noise with a deviation of {amount(event.size, unit)}"
    if event.code == "drift":
        return f"{name} drifts by {amount(event.size, unit, signed=True)} from what the other columns predict"
    return f"{name} reads {amount(abs(event.size), unit)} too {'high' if event.size > 0 else 'low'}"


def out_of_range(subject: Subject, verdicts: Verdicts, shares: Shares) -> Iterator[Finding]:
    table, cells = subject.fitted, verdicts.cells.where(verdicts.cells.grade == OUT_OF_RANGE)
    tags = dict(zip(table.columns, subject.fitted_tags, strict=True))
    rows = {table.columns[j]: cells.row[cells.column == j].astype(int) for j in np.unique(cells.column)}
    for name, low, high in zip(subject.table.columns, subject.table.low, subject.table.high, strict=True):
        if not (tag := subject.tags.get(name)):
            continue
        below, above = tag.min is not None and low < tag.min, tag.max is not None and high > tag.max
        # A column that never changes takes no part in the scan.
        own = rows.get(name, np.arange(table.rows * ((below or above) and name not in tags)))
        if len(own):
            ends = [f"down to {low:.10g} against a min of {tag.min:.10g}"] if below else []
            ends += [f"up to {high:.10g} against a max of {tag.max:.10g}"] if above else []
            share, spans = len(own) / table.rows, spans_of(own)
            message = (
                f"{name} is outside its limits in {count(len(own), 'row')} ({percent(share)}), "
                f"{' and '.join(ends)}: {place(table, spans)}."
            )
            advice = (
                "Check the sensor, or the limits in the tags file. `robpca clean` replaces isolated ones."
            )
            severity = "error" if share * DEAD_WEIGHT >= shares.error else "warning"
            yield Finding("out_of_range", severity, (name,), numbered(spans), len(own), message, advice)


def trend(subject: Subject, faults: Faults) -> Iterator[Finding]:
    table, tags = subject.fitted, subject.fitted_tags
    for found in faults.trends:
        name, size = table.columns[found.column], amount(abs(found.size), table.units[found.column])
        message = (
            f"{name} creeps {'up' if found.size > 0 else 'down'} by {size} over the table, "
            "more than its own wander explains."
        )
        advice = (
            "No other column predicts it, so this may be the process or the sensor. "
            "Check it against a reference."
        )
        severity = "warning" if tags[found.column].controlled else "info"
        yield Finding(
            "trend", severity, (name,), numbered(spans_of_events([found])), table.rows, message, advice
        )
