"""Which cells to change. Whatever may be a real event stays, unless it is asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.subject import Subject
from robpca.faults.spikes import excursions, spike_cells
from robpca.io.table import Table
from robpca.models.judgement import CLEAR
from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.spans import lengths, spans_of, within
from robpca.pipeline import Results

OUTAGE_ROWS = 12  # more gaps in a row than this are an outage

# Why a cell may be changed, and the name under which the doubtful kinds are asked for.
REASONS = {"gap": None, "spike": None, "doubtful": "doubtful", "excursion": "excursions"}
REASONS |= {"outlying row": "rows", "outage": "outages", "empty row": "outages"}
OPTIONAL = ("doubtful", "excursions", "rows", "outages")
# What always stays.
SAMPLED = "blank of a sampled column"
UNFITTED, WORDY = "gap in a constant or empty column", "gap or word in a column that is mostly words"


@dataclass(frozen=True)
class Plan:
    """The cells to change, in row order. Columns are the fitted ones."""

    row: Ints
    column: Ints
    reason: Ints  # positions in REASONS
    left: dict[str, int]  # cells that stay as they are, by reason


def plan_changes(subject: Subject, results: Results, include: Collection[str], only_gaps: bool) -> Plan:
    chosen, left = [np.zeros((3, 0), np.int32)], Counter[str]()
    wordy = mostly_words(subject.fitted)
    left[UNFITTED] = int(subject.table.gaps[~subject.live].sum())
    left[WORDY] = int(subject.fitted.gaps[wordy].sum())
    for reason, column, rows, blank in _candidates(subject.fitted, results):
        if wordy[column]:
            continue
        if (
            reason in REASONS
            and (REASONS[reason] is None or REASONS[reason] in include)
            and (blank or not only_gaps)
        ):
            chosen.append(np.array(np.broadcast_arrays(rows, column, list(REASONS).index(reason)), np.int32))
        else:
            left[reason] += len(rows)
    row, columns, reasons = np.hstack(chosen)
    order = np.lexsort((columns, row))
    return Plan(row[order], columns[order], reasons[order], dict(+left))


def mostly_words(table: Table) -> Bools:
    """Such a column may be notes with a few numbers among them, and a note is no gap to fill."""
    words = np.zeros(len(table.columns), int)
    for unread in table.words:
        words[unread.column] = unread.tally.count
    return words > table.rows - table.gaps


def _candidates(table: Table, results: Results) -> Iterator[tuple[str, int, Ints, bool]]:
    """(reason, column, rows, whether they are gaps). No cell comes twice."""
    verdicts, faults, total = results.verdicts, results.faults, table.rows
    outlying, kept = np.flatnonzero(verdicts.row_flags), verdicts.kept
    spikes = spike_cells(verdicts, faults)
    ill, sampled = {event.column for event in faults.events}, results.model.kinds.are("sampled")
    for j in range(len(table.columns)):
        gaps = results.census.gaps_in(j)
        yield "outlying row", j, outlying[~gaps[outlying]], False
        if sampled[j]:
            yield SAMPLED, j, np.flatnonzero(gaps), True
        elif len(blank := np.flatnonzero(gaps)):
            spans = spans_of(blank)
            outage = within(blank, spans[lengths(spans) > OUTAGE_ROWS])
            yield "outlying row", j, blank[verdicts.row_flags[blank]], True
            yield "empty row", j, blank[verdicts.empty[blank]], True
            yield "outage", j, blank[kept[blank] & outage], True
            yield "gap", j, blank[kept[blank] & ~outage], True
        if j in ill:
            yield "excursion", j, np.flatnonzero(faults.explains(j, np.arange(total)) & kept & ~gaps), False
        if own := spikes.get(j):
            rows = own.row.astype(int)
            sustained = within(rows, excursions(rows, total))
            clear = own.grade >= CLEAR
            yield "excursion", j, rows[sustained], False
            yield "spike", j, rows[clear & ~sustained], False
            yield "doubtful", j, rows[~clear & ~sustained], False
