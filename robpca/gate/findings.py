"""The findings of a table that has a baseline, which is the judge of what is usual."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.checks.cells import spikes
from robpca.diagnosis.checks.clock import time_gap, time_order
from robpca.diagnosis.checks.gaps import censored, missing, non_numeric, sentinel
from robpca.diagnosis.checks.rows import duplicate_rows
from robpca.diagnosis.findings import Finding, Shares, ranked
from robpca.diagnosis.places import numbered, place
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.subject import Subject
from robpca.execution.sampling import Sample
from robpca.faults.events import Faults
from robpca.gate.audit import Audit
from robpca.io.columns.matching import Names
from robpca.io.table import Table
from robpca.io.values.censored import stretches_of
from robpca.job import Job
from robpca.models.normal.model import Normal
from robpca.models.normal.scan import Verdicts
from robpca.models.saved.model import baselines_of
from robpca.models.saved.tables import positions_in
from robpca.models.tags import Tag, limits_of
from robpca.monitoring.episodes import episodes_of
from robpca.monitoring.stream import statistics_of
from robpca.numerics.spans import lengths, spans_of
from robpca.pipeline import Results
from robpca.survey import CensusTaker, Surveyor
from robpca.wording import count, listing, percent

OF_THE_FILE = ("duplicate_rows", "time_order", "time_gap", "out_of_range", "censored")  # which need no model
GAPS = ("missing", "sentinel", "non_numeric")
SPIKE_ROWS = 3  # on average: longer runs of bad cells may be the process
TIMES_THE_GAPS, MORE_GAPS = 1.5, 0.05  # a column may have so many times the baseline's gaps, and more


def findings_under(audit: Audit, analysis: Analysis) -> tuple[tuple[Finding, ...], Verdicts]:
    """The findings, and the verdicts on the cells and rows."""
    model, shares = audit.model.projection.model, analysis.settings.shares
    if not isinstance(model, Normal):
        found = [*_graded(analysis.findings, audit, analysis.table), *_novel(audit)]
        return ranked(found), analysis.results.verdicts
    results = _scanned(audit, model, analysis.settings)
    own = (
        analysis.findings
        if _needs_diagnosis(audit, analysis.subject)
        else _of_the_file(audit, analysis.table, results, shares)
    )
    found = [*_graded(own, audit, analysis.table), *_novel(audit), *_spikes(audit.sound, results, shares)]
    return ranked(found), results.verdicts


def _scanned(audit: Audit, model: Normal, settings: Settings) -> Results:
    """The sound columns, by the baseline's model."""
    table = audit.sound
    job = Job(table, audit.timeline, (), chunk_rows=settings.chunk_rows)
    sample = Sample.of(table, len(table.columns), settings.random_state)
    surveyor = Surveyor(
        model.scale.spread, sample.rows, sample.rows[:0], CensusTaker(sample.rows, None, False)
    )
    survey = job.judge(model, surveyor)
    faults = Faults(int(model.in_order), censored=stretches_of(table.censored))
    return Results(sample, model, survey.verdicts, faults, settings.scale, survey.census)


def _needs_diagnosis(audit: Audit, subject: Subject) -> bool:
    """The baseline cannot speak for other columns than its own, or place the readings past a tag's limits."""
    table = subject.table
    limits = limits_of([subject.tags.get(name, Tag()) for name in table.columns])
    beyond = limits is not None and ((table.low < limits[0]) | (table.high > limits[1])).any()
    return beyond or set(positions_in(table, audit.model)) != set(range(len(table.columns)))


def _of_the_file(audit: Audit, table: Table, results: Results, shares: Shares) -> Iterator[Finding]:
    """Of a table with just the model's columns."""
    live, direction = audit.model.projection.live, audit.timeline.direction or 0
    ordered = table.select(np.array(positions_in(table, audit.model)))
    gaps = ordered.gaps.copy()
    gaps[np.flatnonzero(live)[list(audit.sound.selection.blank)]] = 0  # those have been named
    subject = Subject(replace(ordered, gaps=gaps), live, audit.sound, {})
    if table.clock or results.model.in_order:  # rows may well repeat at a new operating point
        results = replace(results, verdicts=replace(results.verdicts, mode=0 * results.verdicts.mode))
    for finding in chain(
        duplicate_rows(audit.sound, results, shares),
        time_order(table, direction),
        time_gap(table, direction),
        sentinel(table, shares),
        non_numeric(table, shares),
        censored(table),
        missing(subject, results, shares),
    ):
        yield replace(finding, rows=table.renumbered(finding.rows))


def _spikes(table: Table, results: Results, shares: Shares) -> Iterator[Finding]:
    """Cells at a new operating point look bad too. Only those that stand alone in time can make an error."""
    found = list(spikes(Subject(table, np.ones(len(table.columns), bool), table, {}), results, shares))
    lone = [results.model.in_order and lengths(np.array(own.rows)).mean() <= SPIKE_ROWS for own in found]
    share = sum(own.count for own in compress(found, lone)) / (table.rows * len(table.columns))
    for own, alone in zip(found, lone, strict=True):
        fails = alone and shares.severity(share, own.count / table.rows) == "error"
        severity = "warning" if own.severity == "error" and not fails else own.severity
        yield replace(own, rows=table.renumbered(own.rows), severity=severity)


def _graded(findings: Iterable[Finding], audit: Audit, table: Table) -> Iterator[Finding]:
    """Those that do not hold the table against itself, or are of columns that are new."""
    positions = positions_in(table, audit.model)
    usual = audit.model.projection.widened(audit.profile.usual_blank(table.rows), 1.0)
    blank = {table.columns[j]: share for j, share in zip(positions, usual, strict=False) if j is not None}
    shares = dict(zip(table.columns, table.gaps / table.rows, strict=True))
    named = Names(name for fault in audit.faults for name in fault.columns)
    for finding in findings:
        new = tuple(name for name in finding.columns if name not in blank)
        if finding.code in GAPS:
            more = [
                name
                for name in finding.columns
                if shares[name] > TIMES_THE_GAPS * blank.get(name, 0) + MORE_GAPS
            ]
            if any(name not in named for name in more):
                yield finding
            elif finding.code != "missing" or not more:
                yield replace(finding, severity="info" if finding.code == "missing" else "warning")
        elif finding.code in OF_THE_FILE or (
            new and (new == finding.columns or finding.code == "empty_column")
        ):
            yield replace(finding, columns=new) if finding.code == "empty_column" else finding


def _novel(audit: Audit) -> Iterator[Finding]:
    table, baselines = audit.sound, baselines_of(audit.model)
    statistics = statistics_of(table, audit.model)
    rows = np.flatnonzero(statistics.alarm)
    if len(rows) > baselines[0].allowed_alarms(table.rows):
        longest = max(episodes_of(statistics, baselines[0].limit), key=lambda episode: episode.alarms)
        columns, spans = tuple(table.columns[own.column] for own in longest.departures), spans_of(rows)
        message = (
            f"{count(len(rows), 'row')} ({percent(len(rows) / table.rows)}) are unlike the baseline, "
            f"most in {listing(columns) or 'no one column'}: {place(table, spans)}."
        )
        advice = "If the plant has changed for good, add these rows to the model with `robpca fit --add-to`."
        yield Finding(
            "novel", "warning", columns, table.renumbered(numbered(spans)), len(rows), message, advice
        )
