"""Checks of the time axis."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.diagnosis.findings import Finding
from robpca.diagnosis.places import numbered, place
from robpca.execution.timeline import LEAST_STEPS
from robpca.io.table import Table
from robpca.numerics.spans import spans_of
from robpca.wording import agreeing, count

REGULAR, JITTER = 0.9, 0.25  # a record is regular if this share of its steps is so close to the usual one
HOLE = 1.75  # times the usual step: a row is absent, though the stamps beside it jitter
COARSE = 0.6  # if this share of the stamps repeats, they are only coarser than the rows


def time_order(table: Table, direction: int) -> Iterator[Finding]:
    if not (clock := table.clock):
        return
    rows = np.flatnonzero(~np.isnan(clock.seconds))
    steps = np.diff(clock.seconds[rows]) * (direction or 1)
    steps[np.diff(np.searchsorted(clock.restarts, rows, "right")) > 0] = np.nan  # a new batch or segment
    repeated = (steps == 0) & ((steps == 0).sum() < COARSE * len(steps))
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
        spans = numbered(spans_of(every))
        yield Finding("time_order", "warning", (clock.name,), spans, len(every), message, advice)


def time_gap(table: Table, direction: int) -> Iterator[Finding]:
    if not (clock := table.clock) or not direction:
        return
    stamped = np.flatnonzero(~np.isnan(clock.seconds))
    rank = np.argsort(clock.seconds[stamped], kind="stable")
    order = stamped[rank]
    steps = np.diff(clock.seconds[order])
    forward = steps[steps > 0]
    if len(forward) < LEAST_STEPS or forward.max() <= HOLE * forward.min():
        return
    usual = float(np.median(forward))
    # A row that lacks only its stamp is not absent.
    unstamped = (np.abs(np.diff(order)) - 1) * (np.abs(np.diff(rank)) == 1)
    holes = np.flatnonzero(steps > (HOLE + unstamped) * usual)
    if not len(holes) or np.mean(np.abs(forward - usual) <= JITTER * usual) < REGULAR:
        return
    sides = np.sort(np.column_stack([order[holes], order[holes + 1]]), axis=1)
    longest = steps[holes].argmax()
    absent = int(np.round(steps[holes] / usual - 1 - unstamped[holes]).sum())
    message = (
        f"The time axis has {count(len(holes), 'hole')}, {agreeing(holes, '', 'the longest ')}"
        f"{clock.duration(steps[holes[longest]])} at {place(table, sides[[longest]])}. "
        f"At the usual step of {clock.duration(usual)}, {count(absent, 'row is', 'rows are')} absent."
    )
    advice = "Check whether the logger was down. Rates and lags across a hole are wrong."
    spans = numbered(sides[sides[:, 0].argsort()])
    yield Finding("time_gap", "warning", (clock.name,), spans, len(holes), message, advice)
