"""`clean`: plan, fill, and write the copy and its log."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.cleaning.fillers import FILLERS, Filler, make_filler, trial_errors
from robpca.cleaning.plan import OPTIONAL, REASONS, Plan, plan_changes
from robpca.cleaning.rewrite import Changes, rewrite
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.relations import rounding_noise
from robpca.errors import InputError
from robpca.execution.runtime import report
from robpca.io.formats.sources import blamed_on, rereadable
from robpca.io.options import ReadOptions
from robpca.io.read import is_dask
from robpca.io.table import Table
from robpca.io.write import atomic, protect, write_frames_to
from robpca.numerics.arrays import Floats, blocks
from robpca.pipeline import Results

LOG_ROWS = 200_000
READ_OPTIONS = {option.name for option in fields(ReadOptions)}


@dataclass(frozen=True, repr=False)
class Cleaning:
    filler: str
    trial_errors: dict[str, float]  # of each filler on hidden cells, in deviations; only for "auto"
    changed: dict[str, int]  # cells, by reason
    left: dict[str, int]  # cells that stay as they were, by reason
    analysis: Analysis = field(compare=False)
    plan: Plan
    new: Floats
    old: pa.ChunkedArray  # as text

    def __repr__(self) -> str:
        return f"<Cleaning: changed {self.changed}, left {self.left}, filled by {self.filler}>"

    def log(self, part: slice = slice(None)) -> pd.DataFrame:
        """Every change: row (from 1), time or label, column, old, new and why."""
        table = self.analysis.fitted
        return table.row_frame(self.plan.row[part]).assign(
            column=pd.Categorical.from_codes(self.plan.column[part], table.columns).astype("str"),
            old=self.old[part].to_pandas().fillna(""),
            new=self.new[part],
            why=pd.Categorical.from_codes(self.plan.reason[part], list(REASONS)).astype("str"),
        )

    def to_frame(self) -> pd.DataFrame:
        """The measurement columns, repaired."""
        frame = self.analysis.table.to_frame()
        values = frame.to_numpy(copy=True)
        values[self.plan.row, np.flatnonzero(self.analysis.live)[self.plan.column]] = self.new
        return pd.DataFrame(values, frame.index, frame.columns)


def clean(
    source: Any,
    output: str | PathLike[str] | None = None,
    *,
    log: str | PathLike[str] | None = None,
    fill: str = "auto",
    only_gaps: bool = False,
    include: Collection[str] = (),
    **options: Any,
) -> Cleaning:
    """Fill short gaps and replace isolated cells that are clearly wrong. The input is never changed.

    Parameters
    ----------
    output, log : paths, optional
        Where to write the copy and the list of changes: CSV, xlsx or Parquet, by the name.
    fill : "auto", "model", "knn" or "median"
        "auto" hides some known cells and takes the filler that restores them best.
    only_gaps : bool
        Change no value that is there.
    include : any of "doubtful", "excursions", "rows", "outages", or "all"
        Also change these, which may be real events.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> clean(reactor().frame).log()[["row", "column", "why"]].values.tolist()
    [[34, 'P_out', 'spike'], [88, 'P_out', 'spike']]
    """
    include = [include] if isinstance(include, str) else include
    if fill not in ("auto", *FILLERS):
        raise InputError(f"--fill is {fill!r}. Give one of auto, {', '.join(FILLERS)}.")
    if unknown := set(include) - {*OPTIONAL, "all"}:
        raise InputError(f"--include has {unknown.pop()!r}. Give any of {', '.join(OPTIONAL)}, or all.")
    if output is not None and (isinstance(source, Table) or is_dask(source)):
        raise InputError("a copy is made from the cells as they were saved. Give the file, or a DataFrame.")
    protect(source, output, log, tables=True)

    with ExitStack() as stack:
        source = stack.enter_context(rereadable(source))
        analysis = Analysis.of(source, **options)
        with blamed_on(analysis.table.name):
            results, seed = analysis.results, analysis.settings.random_state
            plan = plan_changes(
                analysis.subject, results, OPTIONAL if "all" in include else include, only_gaps
            )
            errors = trial_errors(results, seed) if fill == "auto" else {}
        fill = min(errors, key=errors.__getitem__) if errors else fill
        filler = make_filler(fill, results, results.sound_sample, seed)
        old, new = _new_values(analysis.fitted, results, plan, filler, analysis.settings.chunk_rows)
        text = pa.chunked_array([pa.array(old, from_pandas=True).cast(pa.string())])
        if output is not None:
            report("Writing")
            reading = ReadOptions(**{k: v for k, v in options.items() if k in READ_OPTIONS})
            changes = Changes(plan.row, np.flatnonzero(analysis.live)[plan.column], new)
            stream = stack.enter_context(atomic(output))
            text = rewrite(source, reading, analysis.table, changes, stream, output).old
        changed = {why: int(n) for why, n in zip(REASONS, np.bincount(plan.reason), strict=False) if n}
        result = Cleaning(fill, errors, changed, plan.left, analysis, plan, new, text)
        if log is not None:
            parts = blocks(max(len(new), 1), 1, LOG_ROWS)
            write_frames_to(stack.enter_context(atomic(log)), log, map(result.log, parts))
    return result


def _new_values(
    table: Table, results: Results, plan: Plan, filler: Filler, chunk_rows: int | None
) -> tuple[Floats, Floats]:
    """The old and new value of each planned cell. A new one has no more digits than its column."""
    old, new = np.hstack(list(table.map(partial(_fill_chunk, plan, filler), chunk_rows)))
    resolution = rounding_noise(results.sound_sample) * np.sqrt(12)
    step = np.maximum(resolution, 1e-6 * results.model.scale.spread)
    digits = -np.floor(np.log10(step) + 0.01).astype(int)[plan.column]
    for places in np.unique(digits[np.abs(digits) < 22]):
        new[digits == places] = new[digits == places].round(places)
    return old, np.clip(new, table.low[plan.column], table.high[plan.column]) + 0.0  # which turns -0 into 0


def _fill_chunk(plan: Plan, filler: Filler, first: int, X: Floats) -> Floats:
    part = slice(*np.searchsorted(plan.row, [first, first + len(X)]))
    rows, row = np.unique(plan.row[part] - first, return_inverse=True)
    X, column = X[rows], plan.column[part]
    old, X[row, column] = X[row, column], np.nan
    return np.array([old, filler(X)[row, column] if len(rows) else old])
