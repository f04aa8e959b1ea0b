"""Checks of cells that hold no reading: blanks, codes and words. A shared outage is one finding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from robpca.diagnosis.findings import Finding, Shares
from robpca.diagnosis.places import numbered, place
from robpca.diagnosis.subject import Subject
from robpca.io.table import Table, Unread
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import coinciding, lengths, spans_of, union
from robpca.pipeline import Results
from robpca.wording import count, listing, percent

LONG_GAP, LEAST_OUTAGE = 0.05, 10  # share of the rows; rows
MOSTLY_CENSORED = 0.5  # of a column's readings; from there on, even its median is unknown


def sentinel(table: Table, shares: Shares) -> Iterator[Finding]:
    advice = "Read as gaps here, but other tools will take them for readings. Export them as blanks."
    return _unread(table, shares, "sentinel", table.sentinels, advice)


def non_numeric(table: Table, shares: Shares) -> Iterator[Finding]:
    advice = "Read as gaps. Find out why there was no value; --missing declares a word to be expected."
    return _unread(table, shares, "non_numeric", table.words, advice)


def _unread(
    table: Table, shares: Shares, code: str, entries: Sequence[Unread], advice: str
) -> Iterator[Finding]:
    entries = [entry for entry in entries if not np.isnan(table.low[entry.column])]  # others are dead tags
    share = sum(entry.tally.count for entry in entries) / (table.rows * len(table.columns))
    entries = sorted(entries, key=lambda entry: -entry.tally.count)
    for group in coinciding([entry.tally.spans for entry in entries]):
        own = [entries[i] for i in group]
        names = tuple(dict.fromkeys(table.columns[entry.column] for entry in own))
        texts = dict.fromkeys(text for entry in own for text in entry.texts)
        held = f"the code {listing(list(texts), 3)}"
        if code == "non_numeric":
            held = listing([repr(text[:30]) for text in texts], 3)
        cells, spans = sum(entry.tally.count for entry in own), union([entry.tally.spans for entry in own])
        message = (
            f"{listing(names)} {'have' if len(names) > 1 else 'has'} {held} in {count(cells, 'cell')} "
            f"({percent(cells / (len(names) * table.rows))}): {place(table, spans)}."
        )
        severity = shares.severity(share, own[0].tally.count / table.rows, "warning")
        yield Finding(code, severity, names, numbered(spans), cells, message, advice)


def censored(table: Table) -> Iterator[Finding]:
    """One finding for all columns: a laboratory's limits are a fact of its method, and no fault."""
    columns = sorted(table.censored.items(), key=lambda entry: -len(entry[1].row))
    if not columns:
        return
    shares = [len(own.row) / (table.rows - table.gaps[j]) for j, own in columns]
    told = [
        f"{table.columns[j]} ({percent(share)}, as {own.texts[0][:30]!r})"
        for (j, own), share in zip(columns, shares, strict=True)
    ]
    names, cells = tuple(table.columns[j] for j, _ in columns), sum(len(own.row) for _, own in columns)
    message = f"{count(cells, 'reading')} known only by a limit, in {listing(told)}."
    advice = "Each counts as what the rest of its row predicts, as far as its limit allows."
    severity = "warning" if shares[0] >= MOSTLY_CENSORED else "info"
    if severity == "warning":
        advice += " A column with so many says little; --exclude leaves it out."
    spans = union([spans_of(own.row) for _, own in columns])
    yield Finding("censored", severity, names, numbered(spans), cells, message, advice)


def missing(subject: Subject, results: Results, shares: Shares) -> Iterator[Finding]:
    """Blanks. Those of a sampled column are by design, and a long outage or many blanks stand out."""
    table, size = subject.table, subject.table.rows * len(subject.table.columns)
    blanks = np.where(np.isnan(table.low), 0, table.gaps)
    unlogged = np.array([table.held.get(name, 0) for name in table.columns])  # before a tag's first change
    blanks = np.maximum(blanks - unlogged, 0) * ~np.isin(table.columns, list(table.sampled))
    blanks[np.flatnonzero(subject.live)[results.model.kinds.are("sampled")]] = 0
    unread = [entry for entry in (*table.words, *table.sentinels) if blanks[entry.column]]
    for entry in unread:
        blanks[entry.column] -= entry.tally.count
    scattered, anywhere, position = [], np.zeros(table.rows, bool), np.cumsum(subject.live) - 1
    outages: dict[int, Ints] = {}
    for j in np.argsort(-blanks, kind="stable")[: np.count_nonzero(blanks)].tolist():
        gaps = results.census.gaps_in(position[j]) if subject.live[j] else np.zeros(table.rows, bool)
        gaps[: unlogged[j]] = False
        for first, last in (span for entry in unread if entry.column == j for span in entry.tally.spans):
            gaps[first : last + 1] = False
        spans, long = spans_of(np.flatnonzero(gaps)), max(LONG_GAP * table.rows, LEAST_OUTAGE)
        if blanks[j] >= shares.column_error * table.rows or lengths(spans).max(initial=0) >= long:
            outages[j] = spans
        else:
            scattered.append(j)
            anywhere |= gaps

    for group in coinciding(list(outages.values())):
        columns = [list(outages)[i] for i in group]
        names, rows = tuple(table.columns[j] for j in columns), blanks[columns[0]]
        spans, are = union([outages[j] for j in columns]), "are blank together" if columns[1:] else "is blank"
        message = f"{listing(names)} {are} in {count(rows, 'row')} ({percent(rows / table.rows)})"
        message += f": {place(table, spans)}." if len(spans) else "."
        advice = "The fit uses the rows that are there. If that is by design, make it `sampled` in --tags."
        cells = int(blanks[columns].sum())
        severity = shares.severity(cells / size, rows / table.rows, "warning")
        yield Finding("missing", severity, names, numbered(spans), cells, message, advice)
    if scattered:
        cells, names = int(blanks[scattered].sum()), tuple(table.columns[j] for j in scattered)
        message = f"{count(cells, 'blank cell')} ({percent(cells / size)} of the table), in {listing(names)}."
        advice = "The fit uses the cells that are there. `robpca clean --only-gaps` fills the short gaps."
        rows_of = numbered(spans_of(np.flatnonzero(anywhere)))
        yield Finding("missing", shares.severity(cells / size), names, rows_of, cells, message, advice)
