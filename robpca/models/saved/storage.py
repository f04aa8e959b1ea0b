"""Models as files: a zip of JSON and .npy arrays. Loading runs no code. docs/models.md has the format."""

from __future__ import annotations

import io
import json
import math
import zipfile
import zlib
from os import PathLike
from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.write import atomic
from robpca.models.saved.migration import migrate
from robpca.models.saved.model import WRITER, Saved
from robpca.models.saved.schema import MODEL, VERSION

FORMAT = "robpca model"
INDEX = "model.json"
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_DAMAGE = (*_UNREADABLE, LookupError, TypeError, ValueError, AttributeError)


def save_model(model: Saved, path: str | PathLike[str]) -> None:
    with atomic(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        content = _write_arrays(MODEL.encode(model), "model", archive)
        index = {"format": FORMAT, "version": VERSION, "written_by": WRITER, "model": content}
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
                content = migrate(index["model"], index["version"])
                return _tried(MODEL.decode(_read_arrays(content, archive)))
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


def _write_arrays(value: Any, name: str, archive: zipfile.ZipFile) -> Any:
    """`value`, with each array put into the archive and replaced by a reference to it."""
    if isinstance(value, dict):
        return {key: _write_arrays(part, f"{name}.{key}", archive) for key, part in value.items()}
    if isinstance(value, list):
        return [_write_arrays(part, f"{name}.{i}", archive) for i, part in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such number
        value = np.array(value)
    if not isinstance(value, np.ndarray):
        return value
    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
        np.save(member, value, allow_pickle=False)
    return {"array": f"{name}.npy"}


def _read_arrays(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_read_arrays(part, archive) for part in value]
    if not isinstance(value, dict):
        return value
    if "array" not in value:
        return {key: _read_arrays(part, archive) for key, part in value.items()}
    # Read whole, so that the checksum is tested before NumPy sees a byte.
    return np.lib.format.read_array(io.BytesIO(archive.read(value["array"])), allow_pickle=False)


def _tried(model: Saved) -> Saved:
    """Parts that do not fit together fail here, rather than in use."""
    projection = model.projection
    projection.scores(projection.mean[None])
    for baseline in model.baselines:
        baseline.sensor_ratios(
            baseline.envelope.measure(np.tile(projection.components.mean, (1, baseline.memory + 1)))[1]
        )
    if model.columns is not None and len(model.columns) != len(projection.live):
        raise ValueError("its names and its columns differ in number")
    return model
