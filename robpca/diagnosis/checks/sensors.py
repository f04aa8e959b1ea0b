"""Checks that need rows in time order: the time axis itself, and sensor health."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from robpca.diagnosis.findings import Finding, numbered, place
from robpca.diagnosis.tags import Tag
from robpca.faults.events import Faults
from robpca.io.table import Table
from robpca.numerics.spans import join, lengths, spans_of
from robpca.wording import amount, count, listing

REGULAR = 0.9  # share of the steps that are about the usual one
HOLE = 1.75  # times the usual step


def time_order(table: Table, direction: int) -> Iterator[Finding]:
    if not (clock := table.clock):
        return
    rows = np.flatnonzero(~np.isnan(clock.seconds))
    steps = np.diff(clock.seconds[rows]) * (direction or 1)
    repeated = (steps == 0) & ((steps == 0).sum() < 0.6 * len(steps))  # unless the stamps are simply coarse
    unread = np.flatnonzero(np.isnan(clock.seconds))
    kinds = {
        "repeat": rows[1:][repeated],
        "run backwards": rows[1:][steps < 0],
        "are absent or unreadable": unread,
    }
    if parts := [f"{what} in {place(table, spans_of(at))}" for what, at in kinds.items() if len(at)]:
        every = np.sort(np.concatenate(list(kinds.values())))
        advice = "Sort by time, and look for overlapping exports or a change of daylight saving time."
        message = f"Time stamps {'; and '.join(parts)}."
        yield Finding(
            "time_order", "warning", (clock.name,), numbered(spans_of(every)), len(every), message, advice
        )


def time_gap(table: Table, direction: int) -> Iterator[Finding]:
    if not (clock := table.clock) or not direction:
        return
    order = np.argsort(clock.seconds, kind="stable")
    steps = np.diff(clock.seconds[order])
    forward = steps[steps > 0]
    if len(forward) < 5:
        return
    usual = float(np.median(forward))
    holes = np.flatnonzero(steps > HOLE * usual)
    if not len(holes) or np.mean(np.abs(forward - usual) <= 0.25 * usual) < REGULAR:
        return
    sides = np.sort(np.column_stack([order[holes], order[holes + 1]]), axis=1)
    longest = steps[holes].argmax()
    absent = int(np.round(steps[holes] / usual - 1).sum())
    message = (
        f"The time axis has {count(len(holes), 'hole')}, {'the longest ' * (len(holes) > 1)}"
        f"{clock.duration(steps[holes[longest]])} at {place(table, sides[[longest]])}. "
        f"At the usual step of {clock.duration(usual)}, {count(absent, 'row is', 'rows are')} absent."
    )
    advice = "Check whether the logger was down. Rates and lags across a hole are wrong."
    yield Finding(
        "time_gap",
        "warning",
        (clock.name,),
        numbered(sides[sides[:, 0].argsort()]),
        len(holes),
        message,
        advice,
    )


def stuck(table: Table, faults: Faults) -> Iterator[Finding]:
    """Tags that froze over the same rows are one finding: their logger or their link did."""
    runs = faults.stuck
    together = defaultdict(list)
    for j in np.unique(runs.column).tolist():
        own = runs.where(runs.column == j)
        together[tuple(own.first // 4), tuple(own.last // 4)].append(j)
    for columns in sorted(together.values(), key=lambda group: -runs.count[runs.column == group[0]].sum()):
        own, names = runs.where(runs.column == columns[0]), tuple(table.columns[j] for j in columns)
        spans = join(np.column_stack([own.first, own.last]))
        if len(names) == 1:
            value = f"{own.value[own.count.argmax()]:.10g} {table.units[columns[0]]}".strip()
            message, advice = (
                f"{names[0]} is frozen at {value}" if len(spans) == 1 else f"{names[0]} is frozen",
                "Check the transmitter",
            )
        else:
            message, advice = f"{listing(names)} are frozen together", "Check their logger or link"
        rows = int(lengths(spans).sum())
        message += f" for {count(rows, 'row')}: {place(table, spans)}."
        yield Finding(
            "stuck",
            "error",
            names,
            numbered(spans),
            rows,
            message,
            f"{advice}, and treat those readings as gaps.",
        )


def drift(table: Table, faults: Faults) -> Iterator[Finding]:
    for found in faults.drifts:
        name, spans = table.columns[found.column], np.array([[found.first, found.last]])
        size = amount(found.size, table.units[found.column], signed=True)
        message = (
            f"{name} drifts away from what the other columns predict in {place(table, spans)}, "
            f"reaching {size}."
        )
        advice = "Check its calibration, and whether the process around it changed."
        yield Finding(
            "drift", "error", (name,), numbered(spans), found.last - found.first + 1, message, advice
        )


def trend(table: Table, faults: Faults, tags: Mapping[str, Tag]) -> Iterator[Finding]:
    for found in faults.trends:
        name = table.columns[found.column]
        size = amount(abs(found.size), table.units[found.column])
        message = (
            f"{name} creeps {'up' if found.size > 0 else 'down'} by {size} over the table, "
            "more than its own wander explains."
        )
        advice = (
            "No other column predicts it, so this may be the process or the sensor. "
            "Check it against a reference."
        )
        controlled = name in tags and tags[name].controlled
        rows = numbered(np.array([[found.first, found.last]]))
        yield Finding(
            "trend", "warning" if controlled else "info", (name,), rows, table.rows, message, advice
        )
