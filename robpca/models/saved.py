"""What a model file holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from robpca.errors import InputError
from robpca.models.projection import Projection
from robpca.models.watch import Watch


@dataclass(frozen=True)
class Saved:
    estimator: str  # the class that `load` gives
    parameters: dict[str, Any]
    columns: list[str] | None  # None if it was fitted on an array
    projection: Projection
    watch: Watch | None = None
    sentinels: Sequence[tuple[int, float]] = ()  # (live column, code): what meant "no value" in the baseline
    tags: Sequence[dict[str, Any]] = ()  # the rows of its tags file


def all_columns(model: Saved) -> list[str]:
    """A model that was fitted on an array has the names that a file with no header gets."""
    return model.columns or [f"column_{j + 1}" for j in range(len(model.projection.live))]


def live_columns(model: Saved) -> list[str]:
    return [name for name, live in zip(all_columns(model), model.projection.live, strict=True) if live]


def watch_of(model: Saved) -> Watch:
    if model.watch is None:
        raise InputError(
            "the model has no baseline to monitor against. Make one with `robpca fit` on more rows."
        )
    return model.watch


def describe(model: Saved) -> dict[str, Any]:
    components, watch = model.projection.components, model.watch
    limits = watch and {name: getattr(watch, name) for name in ("alpha", "lags", "smoothing", "limit")}
    return {
        "columns": live_columns(model),
        "count": len(components),
        "explained_variance_ratio": components.ratios,
        "monitor": limits,
    }
