"""Every section of a diagnosis: computed once, frozen, and only formatted from here on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.detectors import Detectors
from robpca.diagnosis.findings import Finding, verdict_of
from robpca.diagnosis.interpretation import Interpretation
from robpca.diagnosis.modes import Mode
from robpca.diagnosis.rank import Rank
from robpca.diagnosis.reconstruction import Reconstruction
from robpca.diagnosis.segments import Segments
from robpca.diagnosis.sensors import Sensor
from robpca.diagnosis.stability import Stability
from robpca.documents import document
from robpca.execution.garbage import seldom_collecting
from robpca.execution.runtime import blas_threads_for
from robpca.io.formats.sources import blamed_on
from robpca.io.table import TableSummary
from robpca.wording import count


@dataclass(frozen=True, repr=False)
class Sections:
    """A `Diagnosis` as the plots and the report take it: without the methods that call them."""

    table: TableSummary
    findings: tuple[Finding, ...]  # worst first
    modes: tuple[Mode, ...]  # largest first
    sensors: tuple[Sensor, ...]
    rank: Rank
    components: Comparison
    reconstruction: Reconstruction
    stability: Stability
    interpretation: Interpretation
    detectors: Detectors | None  # only if they were asked for
    segments: Segments | None
    analysis: Analysis = field(compare=False)  # the rows and models that plots draw

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        with (
            blamed_on(analysis.table.name),
            blas_threads_for(len(analysis.fitted.columns)),
            seldom_collecting(),
        ):
            return cls(
                rank=analysis.rank,
                components=analysis.components,
                reconstruction=analysis.reconstruction,
                stability=analysis.stability,
                interpretation=analysis.interpretation,
                table=analysis.summary,
                findings=analysis.findings,
                modes=analysis.modes,
                sensors=analysis.sensors,
                detectors=analysis.detectors if analysis.settings.detectors else None,
                segments=analysis.segments,
                analysis=analysis,
            )

    @property
    def verdict(self) -> str:
        """The worst severity among the findings, or "ok" if there is only `info`."""
        return verdict_of(self.findings)

    def __repr__(self) -> str:
        found, components = count(len(self.findings), "finding"), count(self.components.count, "component")
        return f"<Diagnosis of {self.table.name}: {self.verdict}, {found}, {components}>"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for strict JSON."""
        sections = {name: section for name, section in vars(self).items() if name != "analysis"}
        return document(verdict=self.verdict, **sections)
