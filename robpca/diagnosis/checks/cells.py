"""The check of bad cells."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from robpca.diagnosis.findings import Finding, Shares
from robpca.diagnosis.places import numbered, place
from robpca.diagnosis.spectra import are_spectra
from robpca.diagnosis.subject import Subject
from robpca.faults.spikes import SUSTAINED_CELLS, excursions, residuals_of, spike_cells
from robpca.io.table import Table
from robpca.models.normal.judgement import DOUBTFUL, OUT_OF_RANGE
from robpca.models.normal.scan import BadCells
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import spans_of, within
from robpca.pipeline import Results
from robpca.wording import amount, count, listing

CHECK_SAMPLES, CLEAN = "Check those samples at their source.", "`robpca clean` replaces the clear ones."
MOST_COMPANIONS = 100  # columns that are compared with each, which keeps a wide table quick


def spikes(subject: Subject, results: Results, shares: Shares) -> Iterator[Finding]:
    table, columns = subject.fitted, spike_cells(results.verdicts, results.faults)
    if results.model.kinds.limits is not None:
        columns = {j: own.where(own.grade != OUT_OF_RANGE) for j, own in columns.items()}
        columns = {j: own for j, own in columns.items() if len(own)}
    share = sum(map(len, columns.values())) / (table.rows * len(subject.table.columns))
    columns = dict(sorted(columns.items(), key=lambda item: -np.abs(item[1].residual).sum(dtype=float)))
    if columns and not table.clock and are_spectra(results.robust.cleaned):
        yield _in_spectra(table, columns, shares.severity(share, least="warning"))
        return
    events = _events(columns, table.rows) if results.faults.direction else {}
    timed = bool(table.clock or (results.faults.direction and not table.row_labels))
    told: set[int] = set()
    for j, own in columns.items():
        if j in told:
            continue
        rows, group = own.row.astype(int), [j]
        residuals = residuals_of(own, results.model.scale, table.take)
        worst = np.abs(residuals * within(rows, events[j]) if j in events else residuals).argmax()
        size = amount(float(residuals[worst]), table.units[j], signed=True)
        least = "warning"
        if j in events:
            others = (i for i in islice(events, MOST_COMPANIONS) if i != j and i not in told)
            group += [
                i
                for i in others
                if min(within(rows, events[i]).mean(), within(columns[i].row, events[j]).mean()) > 0.5
            ]
            where = place(table, events[j])
            usual = "relation to the others" if table.columns[1:] else "range"
            message = f"{table.columns[j]} is up to {size} off its usual {usual} in {where}."
            if company := [table.columns[i] for i in group[1:]]:
                message += f" So {'are' if len(company) > 1 else 'is'} {listing(company)}."
            advice = "A sustained excursion may be a real event. Check the log for those times."
        else:
            where = place(table, np.array([[rows[worst]] * 2]))
            message = (
                f"{table.columns[j]} has {count(len(own), 'bad cell')}, "
                f"{'the worst ' * (len(own) > 1)}{size} from expected at {where}."
            )
            # A table with no time has samples and no sensor.
            advice = "Check the sensor and its wiring." if timed else CHECK_SAMPLES
            advice += f" {CLEAN}"
            if results.model.dynamics is not None and (own.grade == DOUBTFUL).all():
                message, least = f"{message} None is beyond doubt.", "info"
                advice = "They may be the process, as passing clouds are, so they are best left."
        told.update(group)
        names = tuple(table.columns[i] for i in group)
        spans = spans_of(reduce(np.union1d, (columns[i].row for i in group[1:]), rows))
        severity = shares.severity(share, len(own) / table.rows, least)
        yield Finding(
            "spikes", severity, names, numbered(spans), sum(len(columns[i]) for i in group), message, advice
        )


def _in_spectra(table: Table, columns: dict[int, BadCells], severity: str) -> Finding:
    """One finding: a flaw in a spectrum spans channels, and none of them is a sensor."""
    rows = np.concatenate([own.row for own in columns.values()]).astype(int)
    names, spans = tuple(table.columns[j] for j in columns), spans_of(np.unique(rows))
    message = f"{count(len(rows), 'bad cell')} in {listing(names)}: {place(table, spans)}."
    advice = f"{CHECK_SAMPLES} {CLEAN}"
    return Finding("spikes", severity, names, numbered(spans), len(rows), message, advice)


def _events(columns: dict[int, BadCells], total_rows: int) -> dict[int, Ints]:
    """The excursions of the columns whose bad cells lie mostly in excursions."""
    spans = {
        j: excursions(own.row.astype(int), total_rows)
        for j, own in columns.items()
        if len(own) >= SUSTAINED_CELLS
    }
    return {j: found for j, found in spans.items() if within(columns[j].row, found).mean() > 0.5}
