"""The `Diagnosis`: computed once, frozen, and only formatted from here on."""

from __future__ import annotations

from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.findings import Finding, verdict_of
from robpca.diagnosis.interpretation import Interpretation
from robpca.diagnosis.outliers import Detectors
from robpca.diagnosis.rank import Rank
from robpca.diagnosis.reconstruction import Reconstruction
from robpca.diagnosis.segments import Segments
from robpca.diagnosis.stability import Stability
from robpca.documents import document
from robpca.io.table import TableSummary
from robpca.wording import count

if TYPE_CHECKING:
    from pathlib import Path

    from robpca.diagnosis.analysis import Analysis


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Everything that `diagnose` found. docs/json.md describes each field."""

    table: TableSummary
    findings: tuple[Finding, ...]  # worst first
    rank: Rank
    components: Comparison
    reconstruction: Reconstruction
    stability: Stability
    interpretation: Interpretation
    detectors: Detectors
    segments: Segments | None
    analysis: Analysis = field(compare=False)  # the rows and models that plots draw

    @property
    def verdict(self) -> str:
        """ "ok", "warning" or "error"."""
        return verdict_of(self.findings)

    def __repr__(self) -> str:
        found, components = count(len(self.findings), "finding"), count(self.components.count, "component")
        return f"<Diagnosis of {self.table.name}: {self.verdict}, {found}, {components}>"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for strict JSON."""
        return document(
            verdict=self.verdict, **{name: v for name, v in vars(self).items() if name != "analysis"}
        )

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
