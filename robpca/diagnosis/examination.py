"""A table under examination: its sample, its robust model and its survey, each computed when first needed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from robpca.diagnosis.health import Health, assess_health
from robpca.diagnosis.settings import Settings
from robpca.diagnosis.survey import Survey, Surveyor, bin_rows
from robpca.diagnosis.tags import Tag, read_tags
from robpca.errors import InputError
from robpca.execution.chunks import Masked, Sample, merge
from robpca.execution.runtime import report
from robpca.io.formats.sources import blamed_on
from robpca.io.table import Table
from robpca.models.factor_analysis.fit import fit_model
from robpca.models.factor_analysis.model import RobustModel
from robpca.models.methods import Cleaner, Fit, donors_of, filled, fit_method, robust_fit
from robpca.models.pursuit import refuse_size
from robpca.numerics.arrays import Bools, Floats, varies
from robpca.numerics.choice import HeldOut, choose_count, held_out_errors
from robpca.wording import count

LEAST_ROWS = 3
IN_ORDER = 0.9  # share of time steps that go one way
SERIAL = 0.3  # correlation between neighbouring rows that shows them to be in time order


class Examination:
    """Column positions refer to `fitted`: the table's columns that vary."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.live = varies(table.low, table.high)
        if (rows := table.rows - int(table.gaps.min())) < LEAST_ROWS:
            raise InputError(
                f"it has only {count(rows, 'row')} of numbers, and at least {LEAST_ROWS} are needed.",
                table.name,
            )
        if not self.live.any():
            raise InputError("no column varies, so there are no components. Check the export.", table.name)
        self.tags: dict[str, Tag] = {} if settings.tags is None else read_tags(settings.tags, table.columns)
        units = (
            self.tags.get(name, Tag()).unit or unit
            for name, unit in zip(table.columns, table.units, strict=True)
        )
        self.table, self.settings = replace(table, units=tuple(units)), settings
        self.fitted = self.table.select(np.flatnonzero(self.live))
        if settings.method == "pcp":
            with blamed_on(table.name):
                refuse_size(table.rows, len(self.fitted.columns))
        self._fits: dict[str, Fit] = {}

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.fitted, len(self.fitted.columns), self.settings.random_state)

    @cached_property
    def model(self) -> RobustModel:
        report("Fitting")
        return fit_model(self.sample.values, self.settings.random_state)

    @cached_property
    def _fill(self) -> Cleaner:
        return partial(filled, donors_of(self.sample.values, self.settings.random_state))

    @cached_property
    def survey(self) -> Survey:
        table = self.fitted
        whole = self._fill(self.sample.values)[0] if self.sample.whole else None
        surveyor = Surveyor(self.model, self.sample.rows, whole, bin_rows(table.rows), bool(table.gaps.any()))

        def scanned() -> Iterator[Survey]:
            done = 0
            for part in table.map(surveyor, self.settings.chunk_rows):
                report("Scanning", done := done + len(part.hashes), table.rows)
                yield part

        survey = merge(scanned())
        report("Diagnosing")
        return survey

    def fit(self, method: str) -> Fit:
        if method not in self._fits:
            scale, seed = self.settings.scale, self.settings.random_state
            if method == "robust":
                fit = self._robust_fit()
            elif method == "standard":
                fit = self.survey.standard.fit(self._fill, scale)
            else:
                with blamed_on(f"{self.table.name}, by the method {method}"):
                    fit = fit_method(method, self.fitted, self.sample, scale, seed)
            self._fits[method] = fit
        return self._fits[method]

    def _robust_fit(self) -> Fit:
        """The model judges each row alone, so it lets frozen and drifting readings through. They go too."""
        scale, seed = self.settings.scale, self.settings.random_state
        if not len(self.health.stretches):
            return robust_fit(self.model, self.survey.verdicts, self.sample, scale)
        source = Masked(self.fitted, self.health.stretches)
        return fit_method("robust", source, Sample.of(source, len(self.fitted.columns), seed), scale, seed)

    @cached_property
    def health(self) -> Health:
        return assess_health(self)

    @property
    def robust(self) -> Fit:
        return self.fit("robust")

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
    def sound_sample(self) -> Floats:
        """The sample's kept rows, with NaN for bad cells."""
        values = self.sample.values
        return np.where(values == self.robust.sample, values, np.nan)[self.robust.kept]

    def gaps_in(self, column: int) -> Bools:
        return (self.survey.gaps[:, column // 8] & (128 >> column % 8)) > 0

    @cached_property
    def direction(self) -> int:
        """1 if the rows run forward in time, -1 if backward, 0 if nothing says that they are in order."""
        if clock := self.table.clock:
            steps = np.diff(clock.seconds[~np.isnan(clock.seconds)])
            return 1 if (steps >= 0).sum() >= IN_ORDER * len(steps) else -int((steps <= 0).mean() >= IN_ORDER)
        rows = np.arange(min(self.table.rows, 2000, len(self.sample.rows)))
        Z = np.clip(self.model.scaling.apply(self.fitted.take(rows))[0], -3, 3)
        Z -= Z.mean(axis=0)
        serial = (Z[1:] * Z[:-1]).sum(axis=0) / np.maximum((Z * Z).sum(axis=0), 1e-300)
        return int(np.quantile(serial, 0.9) > max(SERIAL, 4 / np.sqrt(len(Z))))
