"""Checks of single cells: spikes, gaps, codes and words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from robpca.diagnosis.findings import Finding, Shares, numbered, place
from robpca.diagnosis.subject import Subject
from robpca.faults.spikes import SUSTAINED_CELLS, excursions, spike_cells
from robpca.io.table import Table, Unread
from robpca.models.scan import BadCells
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import lengths, spans_of, within
from robpca.pipeline import Results
from robpca.survey import Survey
from robpca.wording import amount, count, listing, percent

MOST_COMPANIONS = 100
LONG_GAP = 0.05  # of the rows


def spikes(subject: Subject, results: Results, shares: Shares) -> Iterator[Finding]:
    table, columns = subject.fitted, spike_cells(results.survey.verdicts, results.model.tails, results.faults)
    share = sum(map(len, columns.values())) / (table.rows * len(subject.table.columns))
    columns = dict(sorted(columns.items(), key=lambda item: -np.abs(item[1].miss).sum(dtype=float)))
    events = _events(columns, table.rows) if results.faults.direction else {}
    for j, own in columns.items():
        rows, worst, name = own.row.astype(int), np.abs(own.miss).argmax(), table.columns[j]
        size = amount(float(own.miss[worst]) * results.model.scaling.spread[j], table.units[j], signed=True)
        if j in events:
            message = (
                f"{name} is up to {size} off its usual relation to the others in {place(table, events[j])}."
            )
            others = (i for i in islice(events, MOST_COMPANIONS) if i != j)
            if company := [table.columns[i] for i in others if within(rows, events[i]).mean() > 0.5]:
                message += f" So {'are' if len(company) > 1 else 'is'} {listing(company)}."
            advice = "A sustained excursion may be a real event. Check the log for those times."
        else:
            where = place(table, spans_of(rows[[worst]]))
            message = (
                f"{name} has {count(len(own), 'bad cell')}, "
                f"{'the worst ' * (len(own) > 1)}{size} from expected at {where}."
            )
            advice = "Check the sensor and its wiring. `robpca clean` replaces the clear ones."
        severity = shares.severity(share, len(own) / table.rows, "warning")
        yield Finding("spikes", severity, (name,), numbered(spans_of(rows)), len(own), message, advice)


def _events(columns: dict[int, BadCells], total_rows: int) -> dict[int, Ints]:
    """The excursions of the columns whose bad cells lie mostly in excursions."""
    spans = {
        j: excursions(own.row.astype(int), total_rows)
        for j, own in columns.items()
        if len(own) >= SUSTAINED_CELLS
    }
    return {j: found for j, found in spans.items() if within(columns[j].row, found).mean() > 0.5}


def _unread(
    table: Table, shares: Shares, code: str, entries: Sequence[Unread], what: str, advice: str
) -> Iterator[Finding]:
    share = sum(entry.tally.count for entry in entries) / (table.rows * len(table.columns))
    for entry in sorted(entries, key=lambda entry: -entry.tally.count):
        name, cells, spans = table.columns[entry.column], entry.tally.count, entry.tally.spans
        texts = listing([text if code == "sentinel" else repr(text[:30]) for text in entry.texts], 3)
        message = (
            f"{name} has {what}{texts} in {count(cells, 'cell')} ({percent(cells / table.rows)}): "
            f"{place(table, spans)}."
        )
        severity = shares.severity(share, cells / table.rows, "warning")
        yield Finding(code, severity, (name,), numbered(spans), cells, message, advice)


def sentinel(table: Table, shares: Shares) -> Iterator[Finding]:
    advice = "Read as gaps here, but other tools will take them for readings. Export them as blanks."
    return _unread(table, shares, "sentinel", table.sentinels, "the code ", advice)


def non_numeric(table: Table, shares: Shares) -> Iterator[Finding]:
    advice = "Read as gaps. Find out why there was no value; --missing declares a word to be expected."
    return _unread(table, shares, "non_numeric", table.words, "", advice)


def missing(subject: Subject, survey: Survey, shares: Shares) -> Iterator[Finding]:
    """Blanks. A column with a long outage or many blanks gets a finding of its own."""
    table = subject.table
    blanks = np.where(np.isnan(table.low), 0, table.gaps)
    unread = [entry for entry in (*table.words, *table.sentinels) if blanks[entry.column]]
    for entry in unread:
        blanks[entry.column] -= entry.tally.count
    share = blanks.sum() / (table.rows * len(table.columns))
    scattered, anywhere = [], np.zeros(table.rows, bool)
    position = np.cumsum(subject.live) - 1
    for j in np.argsort(-blanks, kind="stable")[: np.count_nonzero(blanks)]:
        gaps = survey.gaps_in(position[j]) if subject.live[j] else np.zeros(table.rows, bool)
        for first, last in (span for entry in unread if entry.column == j for span in entry.tally.spans):
            gaps[first : last + 1] = False
        spans, name, own = spans_of(np.flatnonzero(gaps)), table.columns[j], blanks[j] / table.rows
        if own < shares.column_error and lengths(spans).max(initial=0) < max(LONG_GAP * table.rows, 10):
            scattered.append(j)
            anywhere |= gaps
            continue
        message = f"{name} is blank in {count(blanks[j], 'row')} ({percent(own)})" + (
            f": {place(table, spans)}." if len(spans) else "."
        )
        advice = "Its loadings rest on the other rows. If it is sampled less often on purpose, --exclude it."
        yield Finding(
            "missing",
            shares.severity(share, own, "warning"),
            (name,),
            numbered(spans),
            int(blanks[j]),
            message,
            advice,
        )
    if scattered:
        cells, names = int(blanks[scattered].sum()), tuple(table.columns[j] for j in scattered)
        own = cells / (table.rows * len(table.columns))
        message = f"{count(cells, 'blank cell')} ({percent(own)} of the table), in {listing(names)}."
        advice = "The fit uses the cells that are there. `robpca clean --only-gaps` fills the rest."
        yield Finding(
            "missing",
            shares.severity(own),
            names,
            numbered(spans_of(np.flatnonzero(anywhere))),
            cells,
            message,
            advice,
        )
