"""Which cells to change. Whatever may be a real event stays, unless it is asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from robpca.cleaning.certainty import Doubts
from robpca.diagnosis.subject import Subject
from robpca.errors import InputError
from robpca.execution.chunks import merge
from robpca.faults.spikes import excursions, spike_cells
from robpca.io.table import Table
from robpca.io.values.numbers import says_no_value
from robpca.io.values.sentinels import is_code
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.spans import lengths, spans_of, within
from robpca.pipeline import Results

OUTAGE_ROWS = 12  # more gaps in a row are an outage, in which the plant may have done anything
SENSOR_FAULTS = ("stuck", "drift", "offset", "gain", "noise")

# Why a cell may be changed, and the name under which that is asked for; None if it need not be.
REASONS: dict[str, str | None] = {"gap": None, "spike": None, "code": None, "doubtful": "doubtful"}
REASONS |= {"excursion": "excursions", "outlying row": "rows", "outage": "outages", "empty row": "outages"}
REASONS |= {"remark": "remarks", "not sampled": "sampled"} | {code: code for code in SENSOR_FAULTS}
OPTIONAL = tuple(dict.fromkeys(filter(None, REASONS.values())))
# What always stays.
UNFITTED, WORDY = "gap in a constant or empty column", "gap or word in a column that is mostly words"
IDENTIFIER = "gap or odd value in a column of identifiers"
CENSORED = "censored"


@dataclass(frozen=True)
class Marked:
    """Cells of one of the table's columns."""

    reason: str
    column: int
    rows: Ints
    absent: bool  # they hold no number


@dataclass(frozen=True)
class Plan:
    """The cells to change, in row order, and those that are at fault but stay."""

    row: Ints
    column: Ints
    reason: Ints  # positions in REASONS
    fills: Bools  # or it becomes a blank
    kept: tuple[Marked, ...]
    amid_fault: Bools  # it lies in a sensor fault that stays

    @cached_property
    def left(self) -> dict[str, int]:
        counts = Counter[str]()
        for marked in self.kept:
            counts[marked.reason] += len(marked.rows)
        return dict(+counts)


def included(names: Collection[str]) -> set[str]:
    """The kinds that these names ask for. The blanks of a sampled column are no fault, and not in "all"."""
    asked = {names} if isinstance(names, str) else set(names)
    if unknown := asked - {*OPTIONAL, "all"}:
        raise InputError(f"--include has {min(unknown)!r}. Give any of {', '.join(OPTIONAL)}, or all.")
    asked |= set(OPTIONAL) - {"sampled"} if "all" in asked else set()
    return asked | set(SENSOR_FAULTS) if "excursions" in asked else asked


def plan_changes(subject: Subject, results: Results, include: set[str], only_gaps: bool, blank: bool) -> Plan:
    """With `blank`, nothing is filled, so a cell that is blank already has nothing to change."""
    table, chosen, kept = subject.table, [np.zeros((4, 0), np.int32)], []
    codes, numbers = _coded_rows(table), list(REASONS)

    def choose(reason: str, column: int, rows: Ints, fills: bool) -> None:
        chosen.append(np.array(np.broadcast_arrays(rows, column, numbers.index(reason), fills), np.int32))

    for marked in _marked(subject, results):
        j, rows, option = marked.column, marked.rows, REASONS.get(marked.reason, "")
        asked = (option is None or option in include) and (marked.absent or not only_gaps)
        if asked and not (blank and marked.absent):
            choose(marked.reason, j, rows, not blank)
            continue
        if marked.absent and j in codes and marked.reason != IDENTIFIER:
            coded = np.isin(rows, codes[j])
            choose("code", j, rows[coded], False)
            rows = rows[~coded]
        if asked and (words := table.words_in(j)):
            wordy = np.isin(rows, words.row)
            choose(marked.reason, j, rows[wordy], False)
            rows = rows[~wordy]
        kept.append(replace(marked, rows=rows))
    row, column, reason, fills = np.hstack(chosen)
    amid = np.zeros(len(row), bool)
    for own in (marked for marked in kept if marked.reason in SENSOR_FAULTS):
        amid |= (column == own.column) & (row > own.rows[0]) & (row < own.rows[-1])
    order = np.lexsort((column, row))
    return Plan(row[order], column[order], reason[order], fills[order] > 0, tuple(kept), amid[order])


def mostly_words(table: Table) -> Bools:
    """Such a column may be notes with a few numbers among them, unless its words all say "no reading"."""
    words = np.zeros(len(table.columns), int)
    for unread in table.words:
        words[unread.column] = unread.tally.count * (not says_no_value(pa.array(unread.texts)).all())
    return words > table.rows - table.gaps


def _coded_rows(table: Table) -> dict[int, Ints]:
    """The rows in which each column has a code such as -9999, which the table reads as a gap."""
    if not (codes := table.selection.sentinels):
        return {}
    row, column = merge(table.as_written().map(partial(_codes_in, codes))).T
    return {j: row[column == j] for j, _ in codes}


def _codes_in(codes: tuple[tuple[int, float], ...], first: int, X: Floats) -> Ints:
    rows = ((first + np.flatnonzero(is_code(X[:, j], code)), j) for j, code in codes)
    return np.vstack([np.column_stack(np.broadcast_arrays(*own)) for own in rows])


def _marked(subject: Subject, results: Results) -> Iterator[Marked]:
    """Every cell that is absent or in doubt, once."""
    table, live, wordy = subject.table, np.flatnonzero(subject.live), mostly_words(subject.table)
    bits = merge(table.map(_gap_bits))

    def gaps_in(column: int) -> Bools:
        return (bits[:, column // 8] >> column % 8 & 1).view(bool)

    for j in np.flatnonzero(~subject.live & (table.gaps > 0)).tolist():
        yield Marked(UNFITTED, j, np.flatnonzero(gaps_in(j)), True)
    for reason, fitted, rows, absent in _in_fitted_columns(
        subject.fitted, results, map(gaps_in, live.tolist())
    ):
        j = int(live[fitted])
        names = table.columns[j] in table.identifiers and not subject.fitted_tags[fitted].kind
        if len(rows) and (absent or not (wordy[j] or (names and reason == "outlying row"))):
            yield Marked(WORDY if wordy[j] else IDENTIFIER if names else reason, j, rows, absent)


def _gap_bits(_: int, X: Floats) -> np.ndarray:
    return np.packbits(np.isnan(X), axis=1, bitorder="little")


def _in_fitted_columns(
    table: Table, results: Results, gaps_of_each: Iterable[Bools]
) -> Iterator[tuple[str, int, Ints, bool]]:
    verdicts, faults, sampled = results.verdicts, results.faults, results.model.kinds.are("sampled")
    outlying, kept, spikes = verdicts.row_flags, verdicts.kept, spike_cells(verdicts, faults)
    doubts = Doubts.of(table, results)
    for j, gaps in enumerate(gaps_of_each):
        blank, sound = np.flatnonzero(gaps), ~gaps
        spans = spans_of(blank)
        if words := table.words_in(j):
            yield "remark", j, words.row[words.telling], True
            blank = np.setdiff1d(blank, words.row[words.telling], assume_unique=True)
        if censored := table.censored.get(j):
            yield CENSORED, j, censored.row, False
            sound[censored.row] = False
        if sampled[j]:
            yield "not sampled", j, blank, True
        else:
            outage = within(blank, spans[lengths(spans) > OUTAGE_ROWS])
            yield "outlying row", j, blank[outlying[blank]], True
            yield "empty row", j, blank[verdicts.empty[blank] & ~outlying[blank]], True
            yield "outage", j, blank[kept[blank] & outage], True
            yield "gap", j, blank[kept[blank] & ~outage], True
        for event in (event for event in faults.events if event.column == j):
            rows = event.first + np.flatnonzero(sound[event.first : event.last + 1])
            sound[rows] = False
            yield event.code, j, rows, False
        yield "outlying row", j, np.flatnonzero(outlying & sound), False
        if own := spikes.get(j):
            rows = own.row.astype(int)
            sustained, clear = within(rows, excursions(rows, table.rows)), doubts.clear(j, own)
            yield "excursion", j, rows[sustained], False
            yield "spike", j, rows[clear & ~sustained], False
            yield "doubtful", j, rows[~clear & ~sustained], False
