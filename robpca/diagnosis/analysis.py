"""The sections of a diagnosis, each computed when first asked for, and the functions that users call."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from robpca.diagnosis.checks import run_checks
from robpca.diagnosis.comparison import Comparison, compare_methods
from robpca.diagnosis.examination import Examination
from robpca.diagnosis.findings import Finding
from robpca.diagnosis.interpretation import Interpretation, interpret
from robpca.diagnosis.outliers import Outliers, compare_detectors, detect
from robpca.diagnosis.rank import Rank, measure_rank
from robpca.diagnosis.reconstruction import Reconstruction, measure_reconstruction
from robpca.diagnosis.result import Diagnosis
from robpca.diagnosis.segments import Segments, fit_segments
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.stability import Stability, measure_stability
from robpca.io.formats.sources import blamed_on
from robpca.io.read import read_table
from robpca.io.table import TableSummary
from robpca.models.methods import check_method


class Analysis(Examination):
    """A table with every section of its diagnosis as an attribute. Only what is asked for is computed.

    >>> from robpca.datasets import correlated
    >>> Analysis.of(correlated().frame).rank.relations[0].equation
    'C = A + B'
    """

    @classmethod
    def of(cls, source: Any, **options: Any) -> Analysis:
        """`source` and `options` are those of `diagnose`."""
        own = {field.name for field in fields(Settings)}
        settings = Settings(**{name: value for name, value in options.items() if name in own})
        return cls(
            read_table(source, **{name: value for name, value in options.items() if name not in own}),
            settings,
        )

    @cached_property
    def summary(self) -> TableSummary:
        summary = self.table.summary()
        if self.sample.whole:
            return summary
        note = (
            "the model, k, stability, relations and label figures come from "
            f"a sample of {len(self.sample.rows):,} "
            "rows (--seed); counts, flags, rank and components cover every row"
        )
        return replace(summary, notes=(*summary.notes, note))

    @cached_property
    def rank(self) -> Rank:
        return measure_rank(self)

    @cached_property
    def components(self) -> Comparison:
        return compare_methods(self)

    @cached_property
    def reconstruction(self) -> Reconstruction:
        return measure_reconstruction(self)

    @cached_property
    def stability(self) -> Stability:
        return measure_stability(self)

    @cached_property
    def interpretation(self) -> Interpretation:
        return interpret(self)

    @cached_property
    def segments(self) -> Segments | None:
        return fit_segments(self)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return run_checks(self)

    def compare(self, *methods: str) -> Comparison:
        """The chosen method and standard PCA, with any further methods beside them."""
        for method in methods:
            check_method(method)
        return compare_methods(self, methods)

    def diagnosis(self) -> Diagnosis:
        with blamed_on(self.table.name):
            sections = self.rank, self.components, self.reconstruction, self.stability, self.interpretation
            return Diagnosis(
                self.summary, self.findings, *sections, compare_detectors(self), self.segments, self
            )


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
    return Analysis.of(source, **options).diagnosis()


def find_outliers(
    source: Any,
    method: str = "robust",
    *,
    threshold: float | None = None,
    contamination: float | None = None,
    **options: Any,
) -> Outliers:
    """Score and flag every row, and list the flagged cells.

    Parameters
    ----------
    method : "robust", "zscore", "mad" or "isolation-forest"
    threshold : float, default 3 for "zscore" and 3.5 for "mad"
    contamination : float, optional
        The share of rows that Isolation Forest flags. By default it flags about 0.5% of clean rows.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> find_outliers(reactor().frame).worst_cells(2)["column"].tolist()
    ['P_out', 'P_out']
    """
    return detect(Analysis.of(source, **options), method, threshold, contamination)
