"""`diagnose`, and its result. That can draw itself, so it stands above the plots and the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.findings import Finding
from robpca.diagnosis.modes import Mode
from robpca.diagnosis.sections import Sections
from robpca.diagnosis.sensors import Sensor
from robpca.diagnosis.settings import Settings
from robpca.documents import frame_of
from robpca.errors import InputError
from robpca.io.keywords import keywords
from robpca.io.options import ReadOptions
from robpca.io.table import Table


@dataclass(frozen=True, repr=False)
class Diagnosis(Sections):
    """Everything that `diagnose` found. A notebook shows it as the report.

    Attributes
    ----------
    verdict : "ok", "warning" or "error"
    findings : tuple of Finding
        Worst first.
    sensors : tuple
        The kind, status and availability of each column.
    modes : tuple
        Largest first.
    table, rank, components, reconstruction, stability, interpretation, detectors, segments
        The other sections. docs/json.md describes their fields.
    analysis : Analysis
        The rows and models behind them.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> result = diagnose(reactor().frame)
    >>> result.to_frame().loc[0, ["code", "columns", "start"]].tolist()
    ['spikes', ('P_out',), Timestamp('2026-03-01 05:30:00')]
    >>> result.to_frame("sensors").loc["P_out", "status"]
    'warning'
    """

    def to_frame(self, section: str = "findings") -> pd.DataFrame:
        """One section as a DataFrame.

        A finding also gets its `start` and `end`: a time, a row label, or else a row number from 1.

        Parameters
        ----------
        section : "findings", "sensors" or "modes"

        Returns
        -------
        DataFrame
            Sensors are indexed by column, and modes by name.
        """
        if section == "findings":
            return _findings_frame(self.findings, self.analysis.table)
        if section == "sensors":
            return frame_of(self.sensors, Sensor).set_index("column")
        if section == "modes":
            return frame_of(self.modes, Mode).set_index("name")
        raise InputError(f"the section is {section!r}. Give 'findings', 'sensors' or 'modes'.")

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from robpca.report.diagnosis import diagnosis_page  # imports matplotlib

        return diagnosis_page(self)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the plots as PNG, and the scores, loadings and flags as CSV.

        Parameters
        ----------
        folder : path

        Returns
        -------
        list of Path
            The files that were written.
        """
        from robpca.report.folder import save_diagnosis

        return save_diagnosis(self, folder)

    def _repr_html_(self) -> str:
        from robpca.report.pages import framed

        return framed(self.to_html())


def _findings_frame(findings: Sequence[Finding], table: Table) -> pd.DataFrame:
    frame, index = frame_of(findings, Finding), table.index()
    labels = pd.Series(table.numbers(range(table.rows)) if index is None else index).convert_dtypes()
    for name, end in (("start", 0), ("end", -1)):
        rows = [table.rows_numbered(finding.rows[end][end]) if finding.rows else -1 for finding in findings]
        frame[name] = labels.reindex(rows).array
    if table.clock:  # the newest row may come first
        ends = frame[["start", "end"]]
        frame = frame.assign(start=ends.min(axis=1), end=ends.max(axis=1))
    return frame


@keywords(Settings, ReadOptions)
def diagnose(source: Any, **options: Any) -> Diagnosis:
    """Find what is wrong with a table, its components once that is set aside, and how far to trust them.

    Parameters
    ----------
    source : path, DataFrame, array or Table
        Anything that `read_table` takes.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> result = diagnose(reactor().frame)
    >>> result.verdict, result.findings[0].code, result.findings[0].columns
    ('warning', 'spikes', ('P_out',))
    """
    return Diagnosis.of(Analysis.of(source, **options))
