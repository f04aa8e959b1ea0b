"""A saved model applied to a table: read it, match its columns, and score it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.formats.sources import blamed_on
from robpca.io.options import ReadOptions
from robpca.io.read import read_table
from robpca.io.rows.derived import with_values
from robpca.io.rows.preprocess import preprocessed, steps_in
from robpca.io.rows.resample import resampled
from robpca.io.table import Table
from robpca.io.write import numbers_table
from robpca.models.fitted_pca import FittedPCA
from robpca.models.saved.censoring import estimated_by
from robpca.models.saved.model import Recipe, Saved, all_columns, constants_of, live_columns
from robpca.numerics.arrays import Floats
from robpca.wording import component_names, listing


def recipe_of(table: Table) -> Recipe | None:
    kinds = [table.recipe["kinds"][name] for name in table.columns] if "kinds" in table.recipe else []
    return Recipe(**{**table.recipe, "kinds": kinds}) if table.recipe else None


def options_for(model: Saved, **options: Any) -> dict[str, Any]:
    """The caller's options, with those that the model keeps. Only its preprocessing cannot be overridden."""
    recipe = model.reading or Recipe()
    _refuse_other_steps(model, ReadOptions(**options).preprocess)
    kept = vars(recipe) | {"kinds": dict(zip(all_columns(model), recipe.kinds, strict=False))}
    del kept["seldom"]
    return {name: value for name, value in (kept | {"keep": model.columns}).items() if value} | options


def _refuse_other_steps(model: Saved, entries: Sequence[str]) -> None:
    own = list(model.reading.preprocess) if model.reading else []
    if entries and steps_in(entries) != own:
        if not own:
            raise InputError("the model was fitted with no --preprocess. Leave it out, or fit again with it.")
        raise InputError(
            f"the model was fitted with --preprocess {','.join(own)}, and applies that itself. Leave it out."
        )


def read_for(source: Any, model: Saved, **options: Any) -> Table:
    """Read a table as the baseline was. The model's columns are measurements, however they look here."""
    if not isinstance(source, Table):
        table = read_table(source, **options_for(model, **options))
    else:
        table = read_table(source, **options)
        wanted = ReadOptions(**options_for(model))
        _refuse_other_steps(model, done := table.recipe.get("preprocess", ()))
        with blamed_on(table.name):
            table = table if "every" in table.recipe else resampled(table, wanted)
            table = table if done else preprocessed(table, wanted.preprocess, wanted.keep)
    table = estimated_by(model, _with_unchanged(table, model))
    absent = _absent(table, model)
    return replace(table, notes=(*table.notes, f"no reading of {listing(absent)}")) if absent else table


def _with_unchanged(table: Table, model: Saved) -> Table:
    """With the tags that are absent because they seldom change: blank, or at the baseline's one value."""
    seldom = model.reading.seldom if model.reading and table.origin else ()
    if not (names := [name for name, j in zip(seldom, table.find(seldom), strict=True) if j is None]):
        return table
    levels = constants_of(model)[0, [all_columns(model).index(name) for name in names]]
    wider = replace(
        table,
        columns=(*table.columns, *names),
        units=(*table.units, *[""] * len(names)),
        held={**table.held, **dict.fromkeys(names, table.rows)},
        notes=(*table.notes, f"no change of {listing(names)} was logged"),
    )
    return with_values(wider, table.map(partial(_beside, levels)))


def _beside(levels: Floats, _: int, X: Floats) -> Floats:
    return np.hstack([X, np.tile(levels, (len(X), 1))])


def _absent(table: Table, model: Saved) -> list[str]:
    """Where tags are rows, a batch may well lack some. It is another export if it lacks them all."""
    names = live_columns(model)
    if not (table.origin and table.origin.shape in ("long", "stacked")):
        return []
    absent = [name for name, j in zip(names, table.find(names), strict=True) if j is None]
    return absent if len(absent) < len(names) else []


def positions_in(table: Table, model: Saved) -> list[int | None]:
    """Of each of the model's columns: by name, or in order for a model that was fitted on an array."""
    names = all_columns(model)
    in_order = model.columns is None and len(table.columns) == len(names)
    return [*range(len(names))] if in_order else table.find(names)


def matched(table: Table, model: Saved, constants: Sequence[int] = (), lenient: bool = False) -> Table:
    """The model's live columns, in its order, and then these `constants`.

    An absent tag is all gaps. So is any named column that the table lacks, if that is to be `lenient`.
    """
    wanted = [*np.flatnonzero(model.projection.live).tolist(), *constants]
    names, found = (np.array(own, object)[wanted] for own in (all_columns(model), positions_in(table, model)))
    gone = np.array([j is None for j in found])
    if gone.any() and not (_absent(table, model) or (lenient and model.columns)):
        return table.named(names.tolist())  # which refuses it
    own = table.select(np.where(gone, 0, found).astype(int))
    if not gone.any():
        return own
    low, high = np.where(gone, np.nan, [own.low, own.high])
    selection = replace(own.selection, blank=tuple(np.flatnonzero(gone).tolist()))
    gaps = np.where(gone, own.rows, own.gaps)
    return replace(own, columns=tuple(names), low=low, high=high, gaps=gaps, selection=selection)


def transformed(table: Table, model: Saved, reconstruct: bool) -> Iterator[pa.Table]:
    """The scores or the rebuilt table, chunk by chunk."""
    projection = model.projection
    names = all_columns(model) if reconstruct else component_names(len(projection.components))
    for first, values in matched(table, model).map(partial(_transform, projection, reconstruct)):
        yield numbers_table(table.row_frame(np.arange(first, first + len(values))), values, names)


def _transform(projection: FittedPCA, reconstruct: bool, first: int, X: Floats) -> tuple[int, Floats]:
    scores = projection.scores(projection.widened(X, np.nan))
    return first, projection.rebuild(scores) if reconstruct else scores
