"""`check`: hold a table against rules, and perhaps a baseline."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Protocol, runtime_checkable

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.codes import FINDING_CODES
from robpca.diagnosis.findings import Finding, grouped
from robpca.diagnosis.settings import Settings
from robpca.errors import InputError
from robpca.execution.runtime import one_blas_thread
from robpca.gate.audit import Audit
from robpca.gate.findings import findings_under
from robpca.gate.outcome import Fault, GateResult, Outcome
from robpca.gate.parts import parts_of
from robpca.gate.rules import FAULT_CODES, Rules
from robpca.io.formats.sources import blamed_on
from robpca.io.keywords import keywords
from robpca.io.options import ReadOptions
from robpca.io.read import read_table
from robpca.io.table import Table
from robpca.models.normal.scan import Verdicts
from robpca.models.saved.model import Saved
from robpca.models.saved.storage import load_model
from robpca.models.saved.tables import read_for
from robpca.models.tags import Tag
from robpca.monitoring.saved_fit import with_tags
from robpca.numerics.arrays import varies

MOST_MESSAGES = 5  # for one rule; its columns are all listed
SETTINGS = {setting.name for setting in fields(Settings)}


@runtime_checkable
class Fitted(Protocol):
    """An estimator. Those stand above the gate, which must not import scikit-learn."""

    def _saved(self) -> Saved: ...


Model = str | PathLike[str] | Saved | Fitted


@keywords(Settings, ReadOptions, without=["shares"])
def check(
    source: Any,
    rules: Rules | None = None,
    *,
    model: Model | None = None,
    **options: Any,
) -> GateResult:
    """Pass or fail a table. One that cannot be checked raises `InputError`: checking nothing never passes.

    Parameters
    ----------
    source : path, DataFrame, array or Table
        Anything that `read_table` takes.
    rules : Rules, optional
        By default, any finding of severity "error" fails.
    model : path or Monitor, optional
        A baseline: a file from `robpca fit` or `Monitor.save`, or a fitted `Monitor`.

    Returns
    -------
    GateResult
        True if the table `passed`. It has the `failures` in words, the outcome of all the `rules`, the
        `findings`, and `to_dict()`.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> check(reactor().frame).passed, check(reactor().frame, Rules(fail_on="warning")).passed
    (True, False)
    """
    gate = Gate.of(rules, model, options)
    return gate(gate.read(source))


@keywords(Settings, ReadOptions, without=["shares"])
def check_parts(
    source: Any,
    split: str,
    rules: Rules | None = None,
    *,
    model: Model | None = None,
    **options: Any,
) -> dict[str, GateResult | str]:
    """`check` each day, or other part, of a table: how a gate would have done on past data.

    Parameters
    ----------
    source : path, DataFrame, array or Table
        Anything that `read_table` takes.
    split : str
        A length of time such as "1d", "8h" or "30min", or a number of rows such as "500rows".
    rules, model
        As for `check`.

    Returns
    -------
    dict
        By the name of each part, its result, or why it could not be checked.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> [result.passed for result in check_parts(reactor().frame, "60rows").values()]
    [True, True]
    """
    gate, results = Gate.of(rules, model, options), dict[str, GateResult | str]()
    table = gate.read(source)
    with blamed_on(table.name):
        for part in parts_of(table, split):
            try:
                results[part.name] = gate(part)
            except InputError as error:
                results[part.name] = str(error)
    return results


@dataclass(frozen=True)
class Gate:
    rules: Rules
    model: Saved | None
    settings: Settings
    reading: dict[str, Any]

    @classmethod
    def of(cls, rules: Rules | None, model: Model | None, options: dict[str, Any]) -> Gate:
        if not isinstance(rules, Rules | None):
            raise InputError(f"rules is a {type(rules).__name__}. Give Rules, or a model by name, as model=.")
        rules, options = rules or Rules(), dict(options)
        saved = model._saved() if isinstance(model, Fitted) else model
        saved = saved if saved is None or isinstance(saved, Saved) else load_model(saved)
        if saved:
            saved = with_tags(saved, options.get("tags"))
            options["tags"] = tuple(Tag(**tag) for tag in saved.tags)
        settings = Settings(shares=rules.shares, **{k: options.pop(k) for k in SETTINGS & options.keys()})
        return cls(rules, saved, settings, options)

    def read(self, source: Any) -> Table:
        return (
            read_for(source, self.model, **self.reading) if self.model else read_table(source, **self.reading)
        )

    def __call__(self, table: Table) -> GateResult:
        rules = self.rules
        with blamed_on(table.name), one_blas_thread():
            audit = Audit.of(table, self.model) if self.model else None
            faults = tuple(f for f in (audit.faults if audit else ()) if not rules.ignores(f.code, f.columns))
            departures = tuple(_on_faults(faults, rules)) if audit else ()
            # A logger that has frozen altogether leaves nothing to diagnose, but it has failed.
            if faults and not varies(table.low, table.high).any():
                return GateResult(table.summary(), departures, (), faults)
            analysis = Analysis(table, self.settings)
            found, verdicts = (
                findings_under(audit, analysis) if audit else (analysis.findings, analysis.results.verdicts)
            )
            findings = tuple(f for f in found if not rules.ignores(f.code, f.columns))
            outcomes = (*_on_findings(findings, rules), *_on_figures(analysis, verdicts, rules), *departures)
            if not outcomes:
                raise InputError("no rule is left to check. Give a rule or a model, or ignore less.")
        return GateResult(analysis.summary, outcomes, findings, faults)


def _on_faults(faults: tuple[Fault, ...], rules: Rules) -> Iterator[Outcome]:
    for code in FAULT_CODES:
        if not rules.ignores(code):
            own = [fault for fault in faults if fault.code == code]
            columns = tuple(dict.fromkeys(name for fault in own for name in fault.columns))
            message = "; ".join(fault.message for fault in own[:MOST_MESSAGES])
            yield Outcome(code, len(columns) or len(own), 0, not own, columns, message)


def _on_findings(findings: tuple[Finding, ...], rules: Rules) -> Iterator[Outcome]:
    if rules.fail or (rules.fail_on != "never" and not all(map(rules.ignores, FINDING_CODES))):
        failing = list(filter(rules.fails, findings))
        columns = tuple(dict.fromkeys(name for finding in failing for name in finding.columns))
        message = "\n".join(f"{finding.code}: {finding.message}" for finding in grouped(failing))
        rule = "findings" if rules.fail_on == "never" else f"findings from {rules.fail_on}"
        yield Outcome(rule, len(failing), 0, not failing, columns, message)


def _on_figures(analysis: Analysis, verdicts: Verdicts, rules: Rules) -> Iterator[Outcome]:
    table = analysis.table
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
