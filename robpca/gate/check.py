"""`check`: hold a table against rules, and perhaps a baseline."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator
from dataclasses import fields
from os import PathLike
from typing import Any

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.checks import FINDING_CODES
from robpca.diagnosis.findings import SEVERITIES, Finding, grouped
from robpca.diagnosis.settings import Settings
from robpca.errors import InputError
from robpca.gate.baseline import against_baseline
from robpca.gate.outcome import GateResult, Outcome
from robpca.gate.rules import Rules
from robpca.io.formats.sources import blamed_on
from robpca.io.read import read_table
from robpca.models.saved import Saved
from robpca.models.storage import load_model
from robpca.models.tables import read_for
from robpca.models.tags import Tag
from robpca.monitoring.fitting import with_tags
from robpca.numerics.arrays import varies

SETTINGS = {setting.name for setting in fields(Settings)}


def check(
    source: Any,
    rules: Rules | None = None,
    *,
    model: str | PathLike[str] | Saved | None = None,
    **options: Any,
) -> GateResult:
    """Pass or fail a table. One that cannot be checked raises `InputError`: checking nothing never passes.

    Parameters
    ----------
    rules : Rules, default: fail on any finding of severity "error"
    model : path, optional
        A baseline from `robpca fit` or `Monitor.save`.
    **options
        Those of `diagnose`.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> check(reactor().frame).passed, check(reactor().frame, Rules(fail_on="warning")).passed
    (True, False)
    """
    rules = rules or Rules()
    saved = model if model is None or isinstance(model, Saved) else load_model(model)
    if saved:
        saved = with_tags(saved, options.get("tags"))
        options["tags"] = tuple(Tag(**tag) for tag in saved.tags)
    settings = Settings(shares=rules.shares, **{k: options.pop(k) for k in SETTINGS & options.keys()})
    table = read_for(source, saved, **options) if saved else read_table(source, **options)
    with blamed_on(table.name):
        departures = tuple(against_baseline(table, saved, rules)) if saved else ()
        # A logger that has frozen altogether leaves nothing to diagnose, but it has failed.
        if not varies(table.low, table.high).any() and not all(outcome.passed for outcome in departures):
            return GateResult(table.summary(), departures, ())
        analysis, known = Analysis(table, settings), (saved.columns or table.columns) if saved else ()
        findings = tuple(f for f in analysis.findings if _counts(f, rules, known))
        outcomes = (*_on_findings(findings, rules), *_on_figures(analysis, rules), *departures)
        if not outcomes:
            raise InputError("no rule is left to check. Give a rule or a model, or ignore less.")
    return GateResult(analysis.summary, outcomes, findings)


def _counts(finding: Finding, rules: Rules, in_baseline: Collection[str]) -> bool:
    """Only a baseline knows how long a tag may rest, so it replaces the table's own judgement of that."""
    known = {name.casefold() for name in in_baseline}
    resting = finding.code in ("stuck", "constant_column")
    superseded = resting and all(name.casefold() in known for name in finding.columns)
    return not (superseded or rules.ignores(finding.code, finding.columns))


def _on_findings(findings: tuple[Finding, ...], rules: Rules) -> Iterator[Outcome]:
    if rules.fail_on != "never" and not all(map(rules.ignores, FINDING_CODES)):
        failing = [f for f in findings if SEVERITIES.index(f.severity) >= SEVERITIES.index(rules.fail_on)]
        columns = tuple(dict.fromkeys(name for finding in failing for name in finding.columns))
        message = "\n".join(f"{finding.code}: {finding.message}" for finding in grouped(failing))
        yield Outcome(f"findings from {rules.fail_on}", len(failing), 0, not failing, columns, message)


def _on_figures(analysis: Analysis, rules: Rules) -> Iterator[Outcome]:
    table, verdicts = analysis.table, analysis.results.verdicts
    cells = table.rows * len(table.columns)
    figures = {
        "min_rows": lambda: int((~verdicts.empty).sum()),
        "max_missing": lambda: table.gaps.sum() / cells,
        "max_bad_cells": lambda: len(verdicts.cells) / cells,
        "max_outlying_rows": lambda: verdicts.row_flags.mean(),
        "min_rank": lambda: analysis.rank.largest_safe_k,
        "max_angle": lambda: analysis.components.angle_degrees,
        "max_loading_change": lambda: max(
            max(c.noise_change, c.resampling_change) for c in analysis.stability.components
        ),
    }
    for rule, measure in figures.items():
        if (limit := getattr(rules, rule)) is not None:
            value, holds = float(measure()), operator.ge if rule.startswith("min") else operator.le
            yield Outcome(rule, value, limit, bool(holds(value, limit)))
