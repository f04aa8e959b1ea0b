"""`--preprocess`: steps that each row goes through on its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robpca.errors import InputError
from robpca.io.rows.derived import with_values
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, zero_gaps
from robpca.wording import count, listing

STEP = re.compile(r"log|snv|(derivative2?)(?::(\d{1,4}))?")
WINDOW, DEGREE = 11, 2  # of the Savitzky-Golay filter: columns, and the polynomial that is fitted to them


def steps_in(entries: Sequence[str]) -> list[str]:
    steps = [step.strip().lower() for entry in entries for step in str(entry).split(",")]
    for step in steps:
        if not (found := STEP.fullmatch(step)):
            raise InputError(f"--preprocess has {step!r}. Give any of log, snv, derivative and derivative2.")
        if found[2] and (int(found[2]) % 2 == 0 or int(found[2]) <= DEGREE):
            raise InputError(f"--preprocess has {step!r}. Give an odd window from 3, as in derivative:15.")
    return steps


def preprocess(steps: Sequence[str], X: Floats) -> Floats:
    """Gaps stay gaps, and so does what has no logarithm, or no spread to divide by."""
    for step in steps:
        if step == "log":
            X = np.log(np.where(X > 0, X, np.nan))
        else:
            X = _snv(X) if step == "snv" else _derivative(X, step)
    return X


def _snv(X: Floats) -> Floats:
    counts = (~np.isnan(X)).sum(axis=1, keepdims=True)
    centred = X - zero_gaps(X).sum(axis=1, keepdims=True) / np.maximum(counts, 1)
    deviation = np.sqrt((zero_gaps(centred) ** 2).sum(axis=1, keepdims=True) / np.maximum(counts - 1, 1))
    flat = np.fmax.reduce(X, axis=1, keepdims=True) == np.fmin.reduce(X, axis=1, keepdims=True)
    return centred / np.where(flat | (deviation == 0), np.nan, deviation)


def _derivative(X: Floats, step: str) -> Floats:
    """From column to column. A straight line stands in for a gap while its neighbours are worked out."""
    from scipy.signal import savgol_filter

    name, _, given = step.partition(":")
    width = X.shape[1]
    window = int(given) if given else min(WINDOW, width - 1 + width % 2)
    if not DEGREE < window <= width:
        raise InputError(
            f"--preprocess {step} needs at least {max(window, DEGREE + 1)} columns, and there are {width}."
        )
    gaps, filled = np.isnan(X), zero_gaps(X).copy()
    for row in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        there = np.flatnonzero(~gaps[row])
        filled[row] = np.interp(np.arange(width), there, X[row, there])
    return np.where(gaps, np.nan, savgol_filter(filled, window, DEGREE, deriv=1 + name.endswith("2")))


def preprocessed(table: Table, entries: Sequence[str], of_model: Sequence[str] = ()) -> Table:
    """For a model the steps see its columns alone, in its order, as they did when it was fitted."""
    if not (steps := steps_in(entries)):
        return table
    found = table.find(of_model)
    if set(steps) != {"log"} and of_model:
        if None in found:
            gone = [name for name, j in zip(of_model, found, strict=True) if j is None]
            raise InputError(
                f"it lacks {listing(gone)}, which the model's {listing(steps)} needs. Check the export."
            )
        table = table.select(np.array(found))
    made = with_values(table, table.map(partial(_of_chunk, steps)))
    lost, notes = made.gaps - table.gaps, [f"preprocessed by {listing(steps, len(steps))} (--preprocess)"]
    if "log" in steps and lost.any() and not of_model and (steps[0] != "log" or (table.low <= 0).any()):
        names = listing([name for name, cells in zip(table.columns, lost, strict=True) if cells])
        raise InputError(
            f"--preprocess log needs positive values, and {count(lost.sum(), 'value')} of {names} would be "
            "lost. Leave those columns out with --exclude, or those rows with --where."
        )
    if lost.any():
        notes.append(f"{count(lost.sum(), 'value')} could not be preprocessed, and became gaps")
    return replace(
        made,
        units=("",) * len(table.columns),
        notes=(*table.notes, *notes),
        recipe={**table.recipe, "preprocess": steps},
    )


def _of_chunk(steps: Sequence[str], _: int, X: Floats) -> Floats:
    return preprocess(steps, X)
