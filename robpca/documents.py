"""Results as plain data: ready for strict JSON, or as a DataFrame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

SCHEMA = 1  # it rises only when a key goes or changes its meaning


def document(**sections: Any) -> dict[str, Any]:
    return {"schema": SCHEMA, **plain(sections)}


def plain(value: Any) -> Any:
    """Dataclasses become dicts, sequences lists, and numbers that JSON lacks None."""
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else plain(value.tolist())
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value


def frame_of(records: Sequence[Any], kind: type) -> pd.DataFrame:
    """A row for each record, and a column for each field of `kind` even where there is no record."""
    return pd.DataFrame(map(vars, records), columns=[field.name for field in fields(kind)])
