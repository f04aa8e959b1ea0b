"""The five ways to get components from a table. Estimators and commands both come here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from robpca.errors import InputError
from robpca.execution.chunks import Chunked, merge
from robpca.execution.runtime import blas_threads_for
from robpca.execution.sampling import Sample, sampled_in
from robpca.models.detectors import Z_LIMIT, Forest, column_moments
from robpca.models.factor_analysis.fit import fit_factor_model
from robpca.models.factor_analysis.model import FactorModel
from robpca.models.gap_filler import GapFiller, donors_of, filled
from robpca.models.neighbours import Donors
from robpca.models.normal.model import Normal
from robpca.models.normal.scan import Verdicts
from robpca.models.pursuit import refuse_size
from robpca.models.pursuit_model import fit_pursuit
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.components import Components, principal_components
from robpca.numerics.scatter import Scatter

FEW_DONORS = 5  # readings of a column; fewer are not even one set of neighbours

# Cleans any rows as a method would: their values with no gap left, and which of them to fit on.
Cleaner = Callable[[Floats], tuple[Floats, Bools]]


@dataclass(frozen=True)
class Fit:
    components: Components  # all of them, up to the rank
    sample: Floats  # the sample's rows as the method cleaned them
    kept: Bools  # which of those count
    cleaner: Cleaner
    model: Normal | FactorModel | None = None  # repairs new rows

    @cached_property
    def cleaned(self) -> Floats:
        return self.sample if self.kept.all() else self.sample[self.kept]

    def cleaner_for(self, X: Floats) -> Cleaner:
        """The cleaner, tuned to a table with another rate of bad cells. Only the robust fit drops rows."""
        if self.model is None:
            return self.cleaner
        return partial(_repaired, self.model.retuned(X), isinstance(self.model, Normal))


@dataclass(frozen=True)
class Cleaned:
    """A cleaned chunk, in a form that merges."""

    scatter: Scatter
    sample: Floats
    kept: Bools

    @classmethod
    def of(cls, values: Floats, kept: Bools, first: int, sample_rows: Ints) -> Cleaned:
        here = sampled_in(sample_rows, first, len(values))
        return cls(Scatter.of(values if kept.all() else values[kept]), values[here], kept[here])

    def fit(self, cleaner: Cleaner, scale: bool, model: FactorModel | None = None) -> Fit:
        return Fit(_components(self.scatter, scale), self.sample, self.kept, cleaner, model)


def _components(scatter: Scatter, scale: bool) -> Components:
    with blas_threads_for(len(scatter.mean)):
        return principal_components(scatter, scale)


def fit_method(method: str, source: Chunked, sample: Sample, scale: bool, seed: int) -> Fit:
    """By any method but the robust one, which has a pipeline. Every column of `source` must vary."""
    if method == "pcp":
        return pursuit_fit(source, sample, scale)
    return _scan(_CLEANERS[method](source, sample, seed), source, sample, scale)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"the method is {method!r}. Give one of {', '.join(METHODS)}.")


def robust_fit(model: Normal, verdicts: Verdicts, sample: Sample, scale: bool) -> Fit:
    components = _components(verdicts.scatter, scale)
    kept = verdicts.kept[sample.rows]
    return Fit(components, verdicts.repaired_sample, kept, partial(_repaired, model, True), model)


def pursuit_fit(source: Chunked, sample: Sample, scale: bool, sparsity: float | None = None) -> Fit:
    refuse_size(source.rows, sample.values.shape[1])
    model = fit_pursuit(source.take(np.arange(source.rows)), sparsity)
    return _scan(partial(_repaired, model, False), source, sample, scale, model)


def _scan(
    cleaner: Cleaner, source: Chunked, sample: Sample, scale: bool, model: FactorModel | None = None
) -> Fit:
    return merge(source.map(partial(_clean_chunk, cleaner, sample.rows))).fit(cleaner, scale, model)


def _clean_chunk(cleaner: Cleaner, sample_rows: Ints, first: int, X: Floats) -> Cleaned:
    return Cleaned.of(*cleaner(X), first, sample_rows)


def _repaired(model: Normal | FactorModel, drop_rows: bool, X: Floats) -> tuple[Floats, Bools]:
    judged = model.inspect(X)
    return judged.repaired, judged.kept if drop_rows else ~judged.empty


def _blanked(mean: Floats, deviation: Floats, X: Floats) -> Floats:
    return np.where(np.abs(X - mean) > Z_LIMIT * deviation, np.nan, X)


def _blank_and_fill(mean: Floats, deviation: Floats, donors: Donors, X: Floats) -> tuple[Floats, Bools]:
    return filled(donors, _blanked(mean, deviation, X))


def _fill_and_drop(forest: Forest, donors: Donors, X: Floats) -> tuple[Floats, Bools]:
    return filled(donors, X)[0], forest.scores(X) <= forest.cut


def standard_cleaner(source: Chunked, sample: Sample, seed: int) -> Cleaner:
    donors = donors_of(sample.values, seed)
    scarce = (~np.isnan(donors.values)).sum(axis=0) < FEW_DONORS
    if scarce.any() and len(donors.values) < source.rows:  # the mean of all its readings fills it better
        donors = Donors(
            np.where(scarce, np.nan, donors.values), column_moments(source, sample)[0], donors.unit
        )
    return GapFiller(donors, source.rows)


def _zscore_knn(source: Chunked, sample: Sample, seed: int) -> Cleaner:
    moments = column_moments(source, sample)
    return partial(_blank_and_fill, *moments, donors_of(_blanked(*moments, sample.values), seed))


def _isolation_forest(source: Chunked, sample: Sample, seed: int) -> Cleaner:
    judged = fit_factor_model(sample.values, seed).inspect(sample.values)
    forest = Forest.of(sample.values, judged.repaired[judged.kept], seed)
    return partial(_fill_and_drop, forest, donors_of(sample.values, seed))


_CLEANERS = {"zscore-knn": _zscore_knn, "isolation-forest": _isolation_forest, "standard": standard_cleaner}
METHODS = ("robust", "pcp", *_CLEANERS)
