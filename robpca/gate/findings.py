"""The findings of a table that has a baseline, which is the judge of what is usual."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.checks.cells import spikes
from robpca.diagnosis.findings import Finding, numbered, place, ranked
from robpca.diagnosis.subject import Subject
from robpca.faults.events import Faults
from robpca.gate.baseline import Trial
from robpca.io.values.censored import stretches_of
from robpca.models.normal import Normal
from robpca.models.saved import all_columns, baselines_of
from robpca.models.scan import Verdicts
from robpca.monitoring.episodes import episodes_of
from robpca.monitoring.stream import readings_of
from robpca.numerics.spans import spans_of
from robpca.pipeline import Job
from robpca.wording import count, listing, percent

OF_THE_FILE = ("duplicate_rows", "time_order", "time_gap", "out_of_range", "censored")  # which need no model
GAPS = ("missing", "sentinel", "non_numeric")
SPIKE_ROWS = 3  # on average
MORE_GAPS = 0.05  # share of a column, beyond 1.5 times its share in the baseline


def findings_under(trial: Trial, analysis: Analysis) -> tuple[tuple[Finding, ...], Verdicts]:
    """The findings, and the verdicts on the cells and rows."""
    found, verdicts = [*_of_the_table(trial, analysis), *_novel(trial)], analysis.results.verdicts
    model, table = trial.model.projection.model, trial.sound
    if isinstance(model, Normal):
        subject = Subject(table, np.ones(len(table.columns), bool), table, {})
        job = Job(table, trial.timeline, subject.fitted_tags, chunk_rows=analysis.settings.chunk_rows)
        verdicts = job.judge(model, partial(Verdicts.of, model.scale.spread, np.zeros(0, int)))
        faults = Faults(int(model.in_order), censored=stretches_of(table.censored))
        results = replace(analysis.results, model=model, verdicts=verdicts, faults=faults)
        for own in spikes(subject, results, analysis.settings.shares):
            # Cells at a new operating point look bad too, unless time shows them to stand alone.
            certain = model.in_order and SPIKE_ROWS * len(own.rows) >= own.count
            own = replace(own, rows=table.renumbered(own.rows))
            found.append(own if certain else replace(own, severity="warning"))
    return ranked(found), verdicts


def _of_the_table(trial: Trial, analysis: Analysis) -> Iterator[Finding]:
    """Those of its own diagnosis that do not hold it against itself, or are of columns that are new."""
    table, names = analysis.table, all_columns(trial.model)
    positions = table.find(names) if trial.model.columns else range(len(table.columns))
    usual = trial.model.projection.widened(trial.profile.blank, 1.0)
    blank = {table.columns[j]: share for j, share in zip(positions, usual, strict=False) if j is not None}
    shares = dict(zip(table.columns, table.gaps / table.rows, strict=True))
    named = {name.casefold() for fault in trial.faults for name in fault.columns}
    for finding in analysis.findings:
        new = tuple(name for name in finding.columns if name not in blank)
        if finding.code in GAPS:
            more = [name for name in finding.columns if shares[name] > 1.5 * blank.get(name, 0) + MORE_GAPS]
            if {name.casefold() for name in more} - named:
                yield finding
            elif finding.code != "missing" or not more:
                yield replace(finding, severity="info" if finding.code == "missing" else "warning")
        elif finding.code in OF_THE_FILE or (
            new and (new == finding.columns or finding.code == "empty_column")
        ):
            yield replace(finding, columns=new) if finding.code == "empty_column" else finding


def _novel(trial: Trial) -> Iterator[Finding]:
    table, baselines = trial.sound, baselines_of(trial.model)
    readings = readings_of(table, baselines, trial.model.projection)
    rows = np.flatnonzero(readings.alarm)
    if len(rows) > baselines[0].allowed_alarms(table.rows):
        longest = max(episodes_of(readings, baselines[0].limit), key=lambda episode: episode.alarms)
        columns, spans = tuple(table.columns[own.column] for own in longest.departures), spans_of(rows)
        message = (
            f"{count(len(rows), 'row')} ({percent(len(rows) / table.rows)}) are unlike the baseline, "
            f"most in {listing(columns) or 'no one column'}: {place(table, spans)}."
        )
        advice = "If the plant has changed for good, add these rows to the model with `robpca fit --add-to`."
        yield Finding(
            "novel", "warning", columns, table.renumbered(numbered(spans)), len(rows), message, advice
        )
