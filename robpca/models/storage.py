"""Models as files: a zip of JSON and .npy arrays. Loading runs no code. docs/models.md has the format."""

from __future__ import annotations

import io
import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from os import PathLike
from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.write import atomic
from robpca.models.factor_analysis.factors import Factors
from robpca.models.factor_analysis.model import RobustModel, Scaling
from robpca.models.factor_analysis.regime import Mode
from robpca.models.factor_analysis.rows import RowLimits
from robpca.models.factor_analysis.tails import Tails
from robpca.models.projection import Projection
from robpca.monitoring.loadings import LoadingLimits
from robpca.monitoring.watch import Habits, Watch
from robpca.numerics.components import Components
from robpca.numerics.gaussian import Gaussian

FORMAT, VERSION = "robpca model", 1
INDEX = "model.json"
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_DAMAGE = (*_UNREADABLE, LookupError, TypeError, ValueError, AttributeError)


@dataclass(frozen=True)
class Saved:
    estimator: str  # the class that `load` gives
    parameters: dict[str, Any]
    columns: list[str] | None  # None if it was fitted on an array
    projection: Projection
    watch: Watch | None = None
    sentinels: Sequence[tuple[int, float]] = ()  # (live column, code): what meant "no value" in the baseline


# The names and fields of these classes are the format: changing one needs a new version and a migration.
_TYPES = (Saved, Projection, Components, RobustModel, Scaling, Factors, Tails, RowLimits, Mode)
_KNOWN = {kind.__name__: kind for kind in (*_TYPES, Watch, Gaussian, Habits, LoadingLimits)}


def save_model(model: Saved, path: str | PathLike[str]) -> None:
    with atomic(path) as stream, zipfile.ZipFile(stream, "w") as archive:

        def encode(value: Any, name: str) -> Any:
            if isinstance(value, float) and not math.isfinite(value):  # JSON has no such number
                value = np.array(value)
            if isinstance(value, np.ndarray):
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
                return {"array": f"{name}.npy"}
            if is_dataclass(value):
                parts = {f.name: encode(getattr(value, f.name), f"{name}.{f.name}") for f in fields(value)}
                return {"type": type(value).__name__, **parts}
            return value

        index = {"format": FORMAT, "version": VERSION, "model": encode(model, "model")}
        archive.writestr(
            zipfile.ZipInfo(INDEX), json.dumps(index, indent=1, default=np.generic.item, allow_nan=False)
        )


def load_model(path: str | PathLike[str]) -> Saved:
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(INDEX))
            if index["format"] != FORMAT:
                raise ValueError(f"its format is {index['format']!r}")
            if index["version"] <= VERSION:
                return _tried(_decode(index["model"], archive))
    except FileNotFoundError:
        raise InputError("there is no such model. Make one with `robpca fit`.", str(path)) from None
    except _DAMAGE as error:
        message = f"this is no robpca model, or it is damaged ({error}). Fit it again."
        raise InputError(message, str(path)) from None
    raise InputError(
        f"the model has format version {index['version']}, and this robpca reads up to {VERSION}. "
        "Upgrade robpca.",
        str(path),
    )


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, dict) and "array" in value:
        # Read whole, so that the checksum is tested before NumPy sees a byte.
        return np.lib.format.read_array(io.BytesIO(archive.read(value["array"])), allow_pickle=False)
    if isinstance(value, dict) and "type" in value:
        return _KNOWN[value.pop("type")](**{name: _decode(part, archive) for name, part in value.items()})
    return value


def _tried(model: Saved) -> Saved:
    """Parts that do not fit together fail here, rather than in use."""
    projection, watch = model.projection, model.watch
    projection.scores(projection.mean[None])
    if watch is not None:
        watch.distances(np.tile(projection.components.mean, (1, watch.lags + 1)))
    if model.columns is not None and len(model.columns) != len(projection.live):
        raise ValueError("its names and its columns differ in number")
    return model
