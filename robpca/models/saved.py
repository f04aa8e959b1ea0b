"""What a model file holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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
