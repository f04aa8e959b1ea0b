"""The instruments that someone should go and look at: which, when, and how badly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from robpca.diagnosis.codes import FAULTS, GAPS, LOSSES, WORDING
from robpca.diagnosis.findings import Finding, Shares
from robpca.diagnosis.places import Span, spans_in, when
from robpca.diagnosis.subject import Subject
from robpca.faults.events import Event, Faults
from robpca.io.table import Table
from robpca.wording import amount, percent

NO_READINGS = "Find out why there was no reading: check the instrument, and its link to the historian."
STANDS_OUT = 3  # times the median loss of the columns: dirt all over a table is no one instrument's


@dataclass(frozen=True)
class Attention:
    finding: Finding
    state: str
    when: str
    size: str  # of the error, in the column's unit; empty where a fault has none
    extent: str  # how much of the history it touches
    advice: str


def needing_attention(
    subject: Subject, faults: Faults, findings: Sequence[Finding], shares: Shares
) -> list[Attention]:
    """Worst first."""
    table, fitted = subject.table, subject.fitted
    events = sorted(faults.events, key=lambda event: event.rows)
    longest = {(event.code, fitted.columns[event.column]): event for event in events}
    # Every sensor loses a reading now and then. It needs a visit if its losses would be an error.
    least = {
        code: max(shares.error * table.rows, STANDS_OUT * _usual_loss(table, findings, code))
        for code in LOSSES
    }
    found = []
    for finding in (finding for finding in findings if _blames_an_instrument(finding, least)):
        event = longest.get((finding.code, finding.columns[0]))
        rows = finding.count / len(finding.columns) if finding.code in LOSSES else finding.count
        share = 1.0 if finding.code == "empty_column" else rows / table.rows
        entry = Attention(
            finding,
            state=_state(finding, event),
            when=when(table, finding.rows, faults.direction),
            size=_size(event, fitted.units[event.column], finding) if event else "",
            extent=f"{_lasting(table, finding.rows)}{percent(share)} of the readings",
            advice=NO_READINGS if finding.code in GAPS else finding.advice,
        )
        found.append(entry)
    return found


def _state(finding: Finding, event: Event | None) -> str:
    if event and event.form == "clipped":
        return "clipped"
    may_rest = finding.code == "stuck" and finding.severity != "error" and event and not event.certain
    return "dead or at rest" if may_rest else WORDING[finding.code].state


def _blames_an_instrument(finding: Finding, least_loss: dict[str, float]) -> bool:
    if finding.code not in LOSSES:
        return finding.code in FAULTS
    if finding.code == "spikes" and len(finding.columns) > 1:  # columns that leave together tell of an event
        return False
    return finding.severity != "info" and finding.count >= least_loss[finding.code] * len(finding.columns)


def _usual_loss(table: Table, findings: Sequence[Finding], code: str) -> float:
    """The median number of readings that a column loses in this way."""
    lost = dict.fromkeys(table.columns, 0.0)
    for finding in findings:
        for name in finding.columns if finding.code == code else ():
            lost[name] += finding.count / len(finding.columns)
    return median_low(lost.values())


def _lasting(table: Table, spans: Sequence[Span]) -> str:
    if not (clock := table.clock) or clock.kind == "number" or len(spans) != 1:
        return ""
    seconds = np.ptp(clock.seconds[spans_in(table, spans)[0]])
    return f"{clock.duration(seconds)}, " if seconds > 0 else ""


def _size(event: Event, unit: str, finding: Finding) -> str:
    if event.code == "stuck":
        one_value = len(finding.columns) == len(finding.rows) == 1 and event.form != "line"
        return f"held at {event.size:.7g} {unit}".strip() if one_value else ""
    return {
        "drift": f"off by {amount(event.size, unit, signed=True)} at the end",
        "offset": f"off by {amount(event.size, unit, signed=True)}",
        "gain": f"moves {amount(event.size)} times as much as it should",
        "noise": f"noise of {amount(event.size, unit)}",
    }.get(event.code, "")
