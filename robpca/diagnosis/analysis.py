"""The sections of a diagnosis, each computed when first asked for."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import pandas as pd

from robpca import pipeline
from robpca.diagnosis.attention import Attention, needing_attention
from robpca.diagnosis.checks import run_checks
from robpca.diagnosis.comparison import Comparison, compare_methods
from robpca.diagnosis.detectors import Detectors, compare_detectors
from robpca.diagnosis.findings import Finding
from robpca.diagnosis.interpretation import Interpretation, interpret
from robpca.diagnosis.modes import Mode, describe_modes
from robpca.diagnosis.outliers import Outliers, detect
from robpca.diagnosis.rank import Rank, measure_rank
from robpca.diagnosis.reconstruction import Reconstruction, measure_reconstruction
from robpca.diagnosis.segments import Segments, segments_by_column, segments_by_mode
from robpca.diagnosis.sensors import Sensor, describe_sensors, kinds_of
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.spectra import are_spectra
from robpca.diagnosis.stability import Stability, measure_stability
from robpca.diagnosis.subject import Subject
from robpca.diagnosis.tags import inferred_tags
from robpca.execution.garbage import seldom_collecting
from robpca.execution.sampling import Sample
from robpca.execution.timeline import Timeline
from robpca.io.formats.sources import blamed_on
from robpca.io.keywords import keywords
from robpca.io.options import BY_MODE, ReadOptions
from robpca.io.read import read_table
from robpca.io.table import Table, TableSummary
from robpca.io.values.censored import stretches_of
from robpca.job import Job
from robpca.models.fitted_pca import FittedPCA
from robpca.models.pca_methods import Cleaner, Fit, check_method, fit_method, standard_cleaner
from robpca.models.pursuit import refuse_size
from robpca.numerics.choice import HeldOut, choose_count, held_out_errors
from robpca.pipeline import Results
from robpca.survey import CensusTaker

FURTHER_COMPONENTS = 3  # past a k that was asked for, whose errors show what more would gain


class Analysis:
    """A table with every section of its diagnosis as an attribute. Only what is asked for is computed.

    `Analysis.of` makes one.

    Attributes
    ----------
    findings, sensors, modes, rank, components, reconstruction, stability, interpretation, detectors, segments
        As in a `Diagnosis`.
    table : Table
    tags : DataFrame
        A tags file of what was stated or inferred.

    Examples
    --------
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
    @keywords(Settings, ReadOptions)
    def of(cls, source: Any, **options: Any) -> Analysis:
        """Read a table, and compute nothing yet. The arguments are those of `diagnose`."""
        own = {field.name for field in fields(Settings)}
        if str(options.get("by")).casefold() == BY_MODE:
            options["by_mode"] = True
            if isinstance(source, Table):
                del options["by"]
        settings = Settings(**{name: value for name, value in options.items() if name in own})
        reading = {name: value for name, value in options.items() if name not in own}
        with seldom_collecting():
            return cls(read_table(source, **reading), settings)

    @cached_property
    def job(self) -> Job:
        table, settings = self.fitted, self.settings
        timeline = Timeline.of(table.rows, table.clock.seconds if table.clock else None)
        tags, censored = self.subject.fitted_tags, stretches_of(table.censored)
        return Job(table, timeline, tags, settings.random_state, settings.chunk_rows, censored)

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.fitted, len(self.fitted.columns), self.settings.random_state)

    @cached_property
    def _standard_cleaner(self) -> Cleaner:
        return standard_cleaner(self.fitted, self.sample, self.settings.random_state)

    @cached_property
    def results(self) -> Results:
        return self._run(scored=False)

    def _scored_results(self) -> Results:
        """With the scores of outliers, unless the table has been scanned already."""
        if "results" not in vars(self):
            self.results = self._run(scored=True)
        return self.results

    def _run(self, scored: bool) -> Results:
        sample = self.sample
        filled = self._standard_cleaner(sample.values)[0] if sample.whole else None
        census = CensusTaker(sample.rows, filled, bool(self.fitted.gaps.any()))
        return pipeline.run(self.job, sample, self.settings.scale, census, scored)

    # The chosen method's components, and how many to keep.

    def fit(self, method: str) -> Fit:
        if method not in self._fits:
            scale, seed = self.settings.scale, self.settings.random_state
            if method == "robust":
                fit = self.results.robust
            elif method == "standard":
                fit = self.results.census.standard.fit(self._standard_cleaner, scale)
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
        at_least = self.k + FURTHER_COMPONENTS if asked else 0
        return held_out_errors(self.chosen.components, self.chosen.cleaned, at_least)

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
    def projection(self) -> FittedPCA:
        components, model = self.chosen.components.top(self.k), self.chosen.model
        constraints = self.results.constraints if self.settings.method == "robust" else None
        return FittedPCA(self.live, self.table.low, components, model, constraints)

    # The sections.

    @cached_property
    def summary(self) -> TableSummary:
        summary = self.table.summary()
        if self.sample.whole:
            return summary
        rows = len(self.sample.rows)
        note = f"the model is fitted on a sample of {rows:,} rows (--seed), and then judges every row"
        return replace(summary, notes=(*summary.notes, note))

    @cached_property
    def modes(self) -> tuple[Mode, ...]:
        return describe_modes(self.fitted, self.results)

    @cached_property
    def sensors(self) -> tuple[Sensor, ...]:
        return describe_sensors(self.subject, self.results.model.kinds, self.findings)

    @cached_property
    def attention(self) -> list[Attention]:
        return needing_attention(self.subject, self.results.faults, self.findings, self.settings.shares)

    @cached_property
    def spectra(self) -> bool:
        """Whether the rows are spectra."""
        return are_spectra(self.results.robust.cleaned)

    @cached_property
    def tags(self) -> pd.DataFrame:
        """A tags file of what was stated or inferred."""
        model = pipeline.fit(self.job, self.sample)
        return inferred_tags(self.table, self.subject.tags, kinds_of(self.subject, model.kinds))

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
        standard, ordered = self.fit("standard"), bool(self.results.faults.direction)
        return measure_stability(self.chosen, standard, self.k, ordered, self.settings)

    @cached_property
    def interpretation(self) -> Interpretation:
        return interpret(self.subject, self.chosen, self.k, self.sample.rows, self.results.verdicts.empty)

    @cached_property
    def segments(self) -> Segments | None:
        if self.table.segments is not None:
            return segments_by_column(self.job, self.table.segments, self.settings)
        return segments_by_mode(self.job, self.results, self.settings) if self.settings.by_mode else None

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
            chosen=self.chosen.components.top(self.k),
            modes=self.modes,
            rank=self.rank,
            reconstruction=self.reconstruction,
            stability=self.stability,
            spectra=self.spectra,
        )

    def compare(self, *methods: str) -> Comparison:
        """The chosen method and standard PCA, with any further methods beside them.

        Parameters
        ----------
        *methods : "robust", "pcp", "zscore-knn" or "isolation-forest"

        Returns
        -------
        Comparison
            As the section `components`.
        """
        for method in methods:
            check_method(method)
        main = "robust" if self.settings.method == "standard" else self.settings.method
        fits = {name: self.fit(name).components for name in (main, "standard", *methods)}
        return compare_methods(self.fitted, self.results, fits, *self.choice)

    def outliers(
        self, method: str = "robust", threshold: float | None = None, contamination: float | None = None
    ) -> Outliers:
        """Score and flag every row. The arguments and the result are those of `find_outliers`."""
        return detect(
            self.subject, self.job, self.sample, self._scored_results, method, threshold, contamination
        )


@keywords(Settings, ReadOptions)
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
    source : path, DataFrame, array or Table
        Anything that `read_table` takes.
    method : "robust", "zscore", "mad" or "isolation-forest"
    threshold : float, default 3 for "zscore" and 3.5 for "mad"
    contamination : float, optional
        The share of rows that Isolation Forest flags. By default it flags about 0.5% of clean rows.

    Returns
    -------
    Outliers
        The arrays `row_scores`, `row_flags` and `cell_flags`, and the DataFrames `rows()`, `flag_frame()`,
        `worst_rows()` and `worst_cells()`.

    References
    ----------
    Liu, Ting and Zhou (2008). Isolation forest. IEEE International Conference on Data Mining.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> find_outliers(reactor().frame).worst_cells(2)["column"].tolist()
    ['P_out', 'P_out']
    """
    return Analysis.of(source, **options).outliers(method, threshold, contamination)
