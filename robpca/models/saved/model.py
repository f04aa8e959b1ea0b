"""What a model file holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.models.baseline.model import Baseline
from robpca.models.fitted_pca import FittedPCA
from robpca.models.saved.period import Period
from robpca.numerics.arrays import Floats, Ints
from robpca.version import __version__

WRITER = f"robpca {__version__}"
SINGLE_PRECISION = 1e-6  # share of a value that a float32 may be off by, with a margin


@dataclass(frozen=True)
class Recipe:
    """The options of `read_table` that made the baseline, and make every later table alike."""

    step: float | None = None
    held: Sequence[str] = ()
    seldom: Sequence[str] = ()  # no option: the held tags that may not change in a whole batch
    every: float | None = None
    kinds: Sequence[str] = ()  # of each column, for `every`
    preprocess: Sequence[str] = ()


@dataclass(frozen=True)
class Saved:
    estimator: str  # the class that `load` gives
    parameters: dict[str, Any]
    columns: list[str] | None  # None if it was fitted on an array
    projection: FittedPCA
    baselines: Sequence[Baseline] = ()  # one for each period, in the order that they were given
    sentinels: Sequence[tuple[int, float]] = ()  # (live column, code): what meant "no value" in the baseline
    tags: Sequence[dict[str, Any]] = ()  # the rows of its tags file
    periods: Sequence[Period] = ()  # the one that was fitted, then those that were added
    constants: Floats | None = None  # (2, all columns) the range of each constant, over all the periods
    reading: Recipe | None = None


def all_columns(model: Saved) -> list[str]:
    """A model that was fitted on an array has the names that a file with no header gets."""
    return model.columns or [f"column_{j + 1}" for j in range(len(model.projection.live))]


def live_columns(model: Saved) -> list[str]:
    return [name for name, live in zip(all_columns(model), model.projection.live, strict=True) if live]


def constants_of(model: Saved) -> Floats:
    """(2, all columns): the least and the greatest value of each that is constant. NaN for the others."""
    ends = np.array([model.projection.level] * 2) if model.constants is None else model.constants
    return np.where(model.projection.live, np.nan, ends)


def constant_limits(model: Saved) -> Floats:
    """`constants_of`, with room for the rounding of a file in single precision."""
    ends = constants_of(model)
    return ends + np.outer([-1, 1], SINGLE_PRECISION * np.abs(ends).max(axis=0))


def watched_constants(model: Saved) -> Ints:
    """The positions among all the columns of those that raise an alarm if they move."""
    return np.flatnonzero(~np.isnan(constants_of(model)[0]) & (not baseline_of(model).is_version_1))


def baselines_of(model: Saved) -> Sequence[Baseline]:
    if not model.baselines:
        raise InputError(
            "the model has no baseline to monitor against. Make one with `robpca fit` on more rows."
        )
    return model.baselines


def baseline_of(model: Saved) -> Baseline:
    """Of the period that the model was fitted on."""
    return baselines_of(model)[0]


def describe(model: Saved) -> dict[str, Any]:
    components, options = model.projection.components, ("alpha", "lags", "smoothing", "limit")
    return {
        "columns": live_columns(model),
        "count": len(components),
        "explained_variance_ratio": components.ratios,
        "monitor": {name: getattr(baseline_of(model), name) for name in options} if model.baselines else None,
        "periods": model.periods,
        "written_by": WRITER,
    }
