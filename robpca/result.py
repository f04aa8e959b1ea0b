"""`diagnose`, and its result. That can draw itself, so it stands above the plots and the report."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.sections import Sections


@dataclass(frozen=True, repr=False)
class Diagnosis(Sections):
    """Everything that `diagnose` found. docs/json.md describes each field."""

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from robpca.report.pages import diagnosis_page  # imports matplotlib

        return diagnosis_page(self)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the plots as PNG, and the scores, loadings and flags as CSV."""
        from robpca.report.folder import save_diagnosis

        return save_diagnosis(self, folder)

    def _repr_html_(self) -> str:
        from robpca.report.pages import framed

        return framed(self.to_html())


def diagnose(source: Any, **options: Any) -> Diagnosis:
    """Find what is wrong with a table, its components once that is set aside, and how far to trust them.

    Parameters
    ----------
    source
        Anything that `read_table` takes, or a `Table`.
    **options
        Those of `read_table`, and those of `Settings`: `n_components`, `max_error`, `method`, `scale`,
        `random_state`, `tolerance`, `tags` and the stability limits.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> result = diagnose(reactor().frame)
    >>> result.verdict, result.findings[0].code, result.findings[0].columns
    ('warning', 'spikes', ('P_out',))
    """
    return Diagnosis.of(Analysis.of(source, **options))
