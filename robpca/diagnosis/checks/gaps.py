"""Checks of cells that hold no reading: blanks, codes and words. A shared outage is one finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from robpca.diagnosis.findings import Finding, Shares
from robpca.diagnosis.places import numbered, place
from robpca.diagnosis.subject import Subject
from robpca.io.table import Table, Unread
from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.schedules import come_daily, take_turns
from robpca.numerics.spans import coinciding, lengths, spans_of, union, within
from robpca.pipeline import Results
from robpca.wording import agreeing, count, listing, percent, quoted

LONG_GAP, LEAST_OUTAGE = 0.05, 10  # a gap of this share of the rows, and of so many, gets its own finding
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
            held = listing([quoted(text) for text in texts], 3)
        cells, spans = sum(entry.tally.count for entry in own), union([entry.tally.spans for entry in own])
        message = (
            f"{listing(names)} {agreeing(names, 'has', 'have')} {held} in {count(cells, 'cell')} "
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
        f"{table.columns[j]} ({percent(share)}, as {quoted(own.texts[0])})"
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
    """Blanks. A long outage or many blanks in a column stand out, and all the others are one finding."""
    table, blanks = subject.table, _blank_counts(subject, results)
    long = max(LONG_GAP * table.rows, LEAST_OUTAGE)
    outages: dict[int, Ints] = {}
    scattered, anywhere = [], np.zeros(table.rows, bool)
    for j, rows in _blank_rows(subject, results, blanks):
        spans = spans_of(np.flatnonzero(rows))
        if blanks[j] >= shares.column_error * table.rows or lengths(spans).max(initial=0) >= long:
            outages[j] = spans
        else:
            scattered.append(j)
            anywhere |= rows

    out = np.array(list(outages), int)
    if len(out) > 1 and results.faults.direction:
        in_turn = take_turns(~np.isnan(table.take(results.sample.rows)[:, out]))
        if in_turn.any():
            yield _in_turn(table, out[in_turn], blanks)
        out = out[~in_turn]
    for group in coinciding([outages[j] for j in out]):
        yield _outage(table, out[group], union([outages[j] for j in out[group]]), blanks, shares)
    if scattered:
        yield _scattered(table, np.array(scattered), spans_of(np.flatnonzero(anywhere)), blanks, shares)


def _outage(table: Table, columns: Ints, spans: Ints, blanks: Ints, shares: Shares) -> Finding:
    names, rows, cells = tuple(table.columns[j] for j in columns), blanks[columns[0]], blanks[columns].sum()
    are = agreeing(names, "is blank", "are blank together")
    message = f"{listing(names)} {are} in {count(rows, 'row')} ({percent(rows / table.rows)})"
    message += f": {place(table, spans)}." if len(spans) else "."
    advice = "The fit uses the other cells. For blanks by design, give the kind `sampled` in --tags."
    severity = shares.severity(cells / (table.rows * len(table.columns)), rows / table.rows, "warning")
    if severity == "error" and _are_daily(table, spans):
        message, severity = f"{message} That is at the same hours each day.", "warning"
    return Finding("missing", severity, names, numbered(spans), int(cells), message, advice)


def _scattered(table: Table, columns: Ints, spans: Ints, blanks: Ints, shares: Shares) -> Finding:
    names, cells = tuple(table.columns[j] for j in columns), int(blanks[columns].sum())
    share = cells / (table.rows * len(table.columns))
    message = f"{count(cells, 'blank cell')} ({percent(share)} of the table), in {listing(names)}."
    advice = "The fit uses the other cells. `robpca clean --only-gaps` fills the short gaps."
    return Finding("missing", shares.severity(share), names, numbered(spans), cells, message, advice)


def _are_daily(table: Table, spans: Ints) -> bool:
    if not table.clock or table.clock.kind == "number":
        return False
    return come_daily(within(np.arange(table.rows), spans), table.clock.seconds)


def _in_turn(table: Table, columns: Ints, blanks: Ints) -> Finding:
    names, cells = tuple(table.columns[j] for j in columns), int(blanks[columns].sum())
    message = f"{listing(names)} take turns, and are blank in {percent(cells / (len(names) * table.rows))}"
    advice = "If they are registers of one meter, add them up into one column."
    return Finding("missing", "warning", names, (), cells, f"{message} of their cells.", advice)


def _blank_counts(subject: Subject, results: Results) -> Ints:
    """Each column's gaps, but for words, codes, those by design and those before a held tag's start."""
    table = subject.table
    blanks = table.gaps - np.array([table.held.get(name, 0) for name in table.columns])
    for entry in (*table.words, *table.sentinels):
        blanks[entry.column] -= entry.tally.count
    blanks[np.isnan(table.low) | np.isin(table.columns, list(table.sampled))] = 0
    blanks[np.flatnonzero(subject.live)[results.model.kinds.are("sampled")]] = 0
    return np.maximum(blanks, 0)


def _blank_rows(subject: Subject, results: Results, blanks: Ints) -> Iterator[tuple[int, Bools]]:
    """Each column that has blanks, the most first, and its rows with one. A constant's are not known."""
    table, position = subject.table, np.cumsum(subject.live) - 1
    unread: dict[int, list[list[int]]] = defaultdict(list)
    for entry in (*table.words, *table.sentinels):
        unread[entry.column] += entry.tally.spans.tolist()
    for j in np.argsort(-blanks, kind="stable")[: np.count_nonzero(blanks)].tolist():
        rows = results.census.gaps_in(position[j]) if subject.live[j] else np.zeros(table.rows, bool)
        rows[: table.held.get(table.columns[j], 0)] = False
        for first, last in unread[j]:
            rows[first : last + 1] = False
        yield j, rows
