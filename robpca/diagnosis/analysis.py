"""The sections of a diagnosis, each computed when first asked for."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from robpca import pipeline
from robpca.diagnosis.checks import run_checks
from robpca.diagnosis.comparison import Comparison, compare_methods
from robpca.diagnosis.findings import Finding
from robpca.diagnosis.interpretation import Interpretation, interpret
from robpca.diagnosis.outliers import Detectors, Outliers, compare_detectors, detect
from robpca.diagnosis.rank import Rank, measure_rank
from robpca.diagnosis.reconstruction import Reconstruction, measure_reconstruction
from robpca.diagnosis.segments import Segments, fit_segments
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.stability import Stability, measure_stability
from robpca.diagnosis.subject import Subject
from robpca.execution.chunks import Sample
from robpca.faults.events import Faults
from robpca.io.formats.sources import blamed_on
from robpca.io.read import read_table
from robpca.io.table import Table, TableSummary
from robpca.models.factor_analysis.model import RobustModel
from robpca.models.methods import Fit, check_method, fit_method, standard_cleaner
from robpca.models.projection import Projection
from robpca.models.pursuit import refuse_size
from robpca.numerics.choice import HeldOut, choose_count, held_out_errors
from robpca.pipeline import Results
from robpca.survey import Survey


class Analysis:
    """A table with every section of its diagnosis as an attribute. Only what is asked for is computed.

    >>> from robpca.datasets import correlated
    >>> Analysis.of(correlated().frame).rank.relations[0].equation
    'C = A + B'
    """

    def __init__(self, table: Table, settings: Settings) -> None:
        self.subject, self.settings = Subject.of(table, settings.tags), settings
        self.table, self.live, self.fitted = self.subject.table, self.subject.live, self.subject.fitted
        if settings.method == "pcp":
            with blamed_on(table.name):
                refuse_size(table.rows, len(self.fitted.columns))
        self._fits: dict[str, Fit] = {}

    @classmethod
    def of(cls, source: Any, **options: Any) -> Analysis:
        """`source` and `options` are those of `diagnose`."""
        own = {field.name for field in fields(Settings)}
        settings = Settings(**{name: value for name, value in options.items() if name in own})
        return cls(
            read_table(source, **{name: value for name, value in options.items() if name not in own}),
            settings,
        )

    # The stages of `pipeline.run`, one at a time, since some questions need only the first few.

    @cached_property
    def sample(self) -> Sample:
        return pipeline.draw_sample(self.fitted, self.settings.random_state)

    @cached_property
    def model(self) -> RobustModel:
        return pipeline.fit_normal(self.sample, self.settings.random_state)

    @cached_property
    def survey(self) -> Survey:
        seed, chunk_rows, gaps = self.settings.random_state, self.settings.chunk_rows, self.fitted.gaps.any()
        return pipeline.scan(
            self.fitted, self.sample, self.model, seed, complete_rows=bool(gaps), chunk_rows=chunk_rows
        )

    @cached_property
    def faults(self) -> Faults:
        seconds = self.table.clock.seconds if self.table.clock else None
        return pipeline.find_faults(self.fitted, self.sample, self.model, self.survey, seconds)

    @cached_property
    def results(self) -> Results:
        earlier = self.sample, self.model, self.survey, self.faults
        scale, seed = self.settings.scale, self.settings.random_state
        return Results(*earlier, pipeline.fit_components(self.fitted, *earlier, scale, seed))

    # The chosen method's components, and how many to keep.

    def fit(self, method: str) -> Fit:
        if method not in self._fits:
            scale, seed = self.settings.scale, self.settings.random_state
            if method == "robust":
                fit = self.results.robust
            elif method == "standard":
                fit = self.survey.standard.fit(standard_cleaner(self.fitted, self.sample, seed), scale)
            else:
                with blamed_on(f"{self.table.name}, by the method {method}"):
                    fit = fit_method(method, self.fitted, self.sample, scale, seed)
            self._fits[method] = fit
        return self._fits[method]

    @property
    def chosen(self) -> Fit:
        return self.fit(self.settings.method)

    @cached_property
    def held_out(self) -> HeldOut:
        asked = self.settings.n_components is not None or self.settings.max_error is not None
        return held_out_errors(self.chosen.components, self.chosen.cleaned, self.k + 3 if asked else 0)

    @cached_property
    def choice(self) -> tuple[int, str]:
        """The number of components, and why."""
        settings = self.settings
        return choose_count(
            self.chosen.components, lambda: self.held_out, settings.n_components, settings.max_error
        )

    @property
    def k(self) -> int:
        return self.choice[0]

    @cached_property
    def projection(self) -> Projection:
        return Projection(self.live, self.table.low, self.chosen.components.top(self.k), self.chosen.model)

    # The sections.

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
        return measure_rank(self.subject, self.results, self.settings.tolerance)

    @cached_property
    def components(self) -> Comparison:
        return self.compare()

    @cached_property
    def reconstruction(self) -> Reconstruction:
        return measure_reconstruction(self.chosen.components, self.held_out, self.k)

    @cached_property
    def stability(self) -> Stability:
        standard, ordered = self.fit("standard"), bool(self.faults.direction)
        return measure_stability(self.chosen, standard, self.k, ordered, self.settings)

    @cached_property
    def interpretation(self) -> Interpretation:
        return interpret(self.subject, self.chosen, self.k, self.sample.rows, self.survey.verdicts.empty)

    @cached_property
    def segments(self) -> Segments | None:
        return fit_segments(self.fitted, len(self.sample.rows), self.settings)

    @cached_property
    def detectors(self) -> Detectors:
        return compare_detectors(self.results, self.settings.random_state)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return run_checks(
            self.subject,
            self.settings,
            self.results,
            standard=self.fit("standard").components,
            chosen=self.projection.components,
            rank=self.rank,
            reconstruction=self.reconstruction,
            stability=self.stability,
        )

    def compare(self, *methods: str) -> Comparison:
        """The chosen method and standard PCA, with any further methods beside them."""
        for method in methods:
            check_method(method)
        main = "robust" if self.settings.method == "standard" else self.settings.method
        fits = {name: self.fit(name).components for name in (main, "standard", *methods)}
        return compare_methods(self.fitted, self.results, fits, *self.choice)

    def outliers(
        self, method: str = "robust", threshold: float | None = None, contamination: float | None = None
    ) -> Outliers:
        """The arguments are those of `find_outliers`."""
        return detect(
            self.subject, self.sample, lambda: self.model, self.settings, method, threshold, contamination
        )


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
    return Analysis.of(source, **options).outliers(method, threshold, contamination)
