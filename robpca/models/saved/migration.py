"""From the JSON of an older model file to that of the present version. No Python class takes part."""

from __future__ import annotations

from typing import Any

# Every type of record in version 1, with the entries that version 2 names differently.
_RENAMED: dict[str, dict[str, str]] = {
    "Saved": {"watch": "baselines"},
    "Projection": {"model": "factor_model"},
    "Components": {},
    "RobustModel": {
        "tails": "residuals",
        "limits": "row_cutoffs",
        "mode": "second_regime",
        "steps": "iterations",
    },
    "Scaling": {"spread": "scale", "ordinary": "ordinary_range"},
    "Factors": {"noise": "noise_variance"},
    "Tails": {"limit": "cutoff", "freedom": "degrees_of_freedom", "rate": "contamination"},
    "RowLimits": {"score": "score_distance", "residual": "orthogonal_distance"},
    "Mode": {},
    "Watch": {
        "usual": "statistic_mean",
        "limit": "statistic_limit",
        "habits": "column_statistics",
        "loadings": "loading_limits",
    },
    "Gaussian": {"weights": "axis_precision", "rest": "isotropic_precision"},
    "Habits": {"blank": "missing_share", "wander": "largest_bias", "stretch": "bias_rows"},
    "LoadingLimits": {},
}


def migrate(model: Any, version: int) -> Any:
    if version != 1:
        return model
    model = _from_version_1(model)
    if only := model.get("baselines"):
        only["envelope"] = {name: only.pop(name) for name in ("joint", "past")}
    return model | {"baselines": [only] if only else []}


def _from_version_1(value: Any) -> Any:
    if not (isinstance(value, dict) and "type" in value):
        return value
    renamed = _RENAMED[value["type"]]
    return {renamed.get(name, name): _from_version_1(part) for name, part in value.items() if name != "type"}
