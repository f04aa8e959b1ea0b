"""`clean`: plan, fill, and write the copy and its log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import zip_longest
from os import PathLike
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca import pipeline
from robpca.cleaning.copies.original import Changes, Original, Overlay
from robpca.cleaning.copies.rewrite import Copy, rehearse, rewrite
from robpca.cleaning.flags import beside_names, flag_frame, flag_overlays, flag_tables
from robpca.cleaning.placing import Placing, only
from robpca.cleaning.plan import REASONS, Plan, included, plan_changes
from robpca.cleaning.values import FILLS, NewValues, new_values
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.settings import Settings
from robpca.errors import InputError
from robpca.execution.chunks import merge
from robpca.execution.cluster import is_dask
from robpca.execution.runtime import report
from robpca.io.formats.sources import blamed_on, rereadable
from robpca.io.keywords import keywords
from robpca.io.options import ReadOptions
from robpca.io.table import Table
from robpca.io.write import atomic, protect, refuse_oversize, write_frames_to
from robpca.numerics.arrays import Floats, Ints, blocks

LOG_ROWS = 50_000  # in a block: few, so that one is spelt out while the next is made
READ_OPTIONS = {option.name for option in fields(ReadOptions)}


@dataclass(frozen=True, repr=False)
class Cleaning:
    analysis: Analysis = field(compare=False)
    plan: Plan
    new: NewValues
    copy: Copy
    fill: str  # as asked for
    notes: tuple[str, ...] = ()  # on a copy of a reshaped table, or of chosen rows
    _rows: Ints | None = None  # of each change in a reshaped copy, from 1

    def __repr__(self) -> str:
        return f"<Cleaning: changed {self.changed}, left {self.left}, filled by {self.filler}>"

    @property
    def changed(self) -> dict[str, int]:
        """Cells, by reason."""
        return {why: int(n) for why, n in zip(REASONS, np.bincount(self.plan.reason), strict=False) if n}

    @property
    def left(self) -> dict[str, int]:
        """Cells that are absent or in doubt and stay as they were, by reason."""
        return self.plan.left

    @property
    def fillers(self) -> dict[str, str]:
        """The usual method of each column that has a fill."""
        columns, fills = self.analysis.table.columns, self.plan.fills
        pairs = self.plan.column[fills].astype(int) * len(FILLS) + self.new.method[fills]
        counts = np.bincount(pairs, minlength=len(columns) * len(FILLS)).reshape(len(columns), -1)
        return {name: FILLS[own.argmax()] for name, own in zip(columns, counts, strict=True) if own.any()}

    @property
    def filler(self) -> str:
        """The method of most columns."""
        commonest = Counter(self.fillers.values()).most_common(1)
        return commonest[0][0] if commonest else "model" if self.fill == "auto" else self.fill

    @property
    def trial_errors(self) -> dict[str, float]:
        """With "auto", each method's root mean square error on hidden cells, in column deviations."""
        return self.new.trial_errors

    @property
    def not_kept(self) -> tuple[str, ...]:
        """What the input has and the copy's format cannot hold."""
        return self.copy.not_kept

    def log(self, part: slice = slice(None)) -> pd.DataFrame:
        """Every change: row (from 1), time or label, column, old, new, why, method and uncertainty."""
        table = self.analysis.table
        frame = table.row_frame(self.plan.row[part])
        return frame.assign(
            row=frame["row"] if self._rows is None else self._rows[part],
            column=pd.Categorical.from_codes(self.plan.column[part], table.columns).astype("str"),
            old=self.copy.old[part].to_pandas().fillna(""),
            new=self.new.value[part],
            why=pd.Categorical.from_codes(self.plan.reason[part], list(REASONS)).astype("str"),
            method=pd.Categorical.from_codes(self.new.method[part], FILLS).astype("str"),
            uncertainty=self.new.uncertainty[part],
        )

    def flags(self) -> pd.DataFrame:
        """A code for each cell of `to_frame`, such as "ok", "filled gap" or "left outage"."""
        return flag_frame(self.analysis.table, self.plan)

    def to_frame(self) -> pd.DataFrame:
        """The measurement columns, repaired."""
        frame = self.analysis.table.to_frame()
        values = frame.to_numpy(copy=True)
        values[self.plan.row, self.plan.column] = self.new.value
        return pd.DataFrame(values, frame.index, frame.columns)


@keywords(Settings, ReadOptions)
def clean(
    source: Any,
    output: str | PathLike[str] | None = None,
    *,
    log: str | PathLike[str] | None = None,
    flags: str | PathLike[str] | None = None,
    fill: str = "auto",
    only_gaps: bool = False,
    include: Collection[str] = (),
    **options: Any,
) -> Cleaning:
    """Fill short gaps and replace isolated cells that are clearly wrong. The input is never changed.

    Parameters
    ----------
    source : path, DataFrame, array or Table
        Anything that `read_table` takes.
    output, log, flags : paths, optional
        Where to write the copy, the list of changes and a code for each cell: CSV, xlsx or Parquet.
    fill : "auto", "model", "linear", "knn", "median" or "blank"
        "auto" hides readings in gaps like the real ones, and takes the best method for each column.
    only_gaps : bool
        Change no value that is there.
    include : names, or "all"
        Also change these, which may be real: "doubtful", "excursions", "rows", "outages", "remarks",
        "sampled", "stuck", "drift", "offset", "gain", "noise".

    Returns
    -------
    Cleaning
        Counts of the cells that were `changed` and `left`, and `to_frame()`, `log()` and `flags()`.

    Examples
    --------
    >>> from robpca.datasets import reactor
    >>> clean(reactor().frame).log()[["row", "column", "why"]].values.tolist()
    [[34, 'P_out', 'spike'], [88, 'P_out', 'spike']]
    """
    asked = included(include)
    if fill not in FILLS:
        raise InputError(f"--fill is {fill!r}. Give one of {', '.join(FILLS)}.")
    saved = not (isinstance(source, Table) or is_dask(source))
    if not saved and (output is not None or flags is not None):
        raise InputError("a copy is made from the cells as they were saved. Give the file, or a DataFrame.")
    protect([source, options.get("tags")], output, log, flags, tables=True)

    with ExitStack() as stack:
        source = stack.enter_context(rereadable(source))
        analysis = Analysis.of(source, **options)
        table, placing = analysis.table, Placing.of(analysis.table)
        for path in (output, flags):
            whole = placing.origin.extents[0] if placing.fits(path) else None
            refuse_oversize(path, *(whole.rows, whole.width) if whole else (table.rows, len(table.columns)))
        with blamed_on(table.name):
            results = pipeline.run(analysis.job, analysis.sample, analysis.settings.scale)  # with no census
            plan = plan_changes(analysis.subject, results, asked, only_gaps, fill == "blank")
        refuse_oversize(log, len(plan.row) + 1, 1)
        with blamed_on(table.name):
            new = new_values(analysis, results, plan, fill)
        reading = ReadOptions(**{k: v for k, v in options.items() if k in READ_OPTIONS})
        originals = partial(_originals, source, reading, placing) if saved else None

        def draft(path: str | PathLike[str]) -> IO[bytes]:
            """They take their names together, once all are whole."""
            return stack.enter_context(atomic(path))

        if output is not None:
            report("Writing")
        if originals and placing.fits(output):
            changes, order = placing.changes(plan, new.value)
            own = originals(changes)
            copy = rehearse(*own) if output is None else rewrite(own, draft(output), output)
            result = Cleaning(analysis, plan, new, copy, fill)
            result = _in_plan_order(result, order, placing, written=output is not None)
        else:
            in_table = Changes(plan.row, plan.column, new.value)
            copy = _of_numbers(table, in_table)
            if output is not None:
                write_frames_to(draft(output), output, _repaired(table, in_table))
                copy = replace(copy, not_kept=(placing.instead(),))
            result = Cleaning(analysis, plan, new, copy, fill)
        if log is not None:
            parts = blocks(max(len(result.plan.row), 1), 1, LOG_ROWS)
            write_frames_to(draft(log), log, map(result.log, parts))
        if flags is not None and originals and placing.fits(flags):
            overlays = flag_overlays(placing, result.plan)
            rewrite(originals([Changes.none()] * len(overlays), overlays), draft(flags), flags)
        elif flags is not None:
            write_frames_to(draft(flags), flags, flag_tables(table, result.plan))
    return result


def _originals(
    source: Any,
    options: ReadOptions,
    placing: Placing,
    changes: Sequence[Changes],
    overlays: Sequence[Overlay] = (),
) -> list[Original]:
    clutter = placing.table.has_clutter
    return [
        Original(source, replace(options, sheet=extent.sheet or options.sheet), extent, own, overlay, clutter)
        for extent, own, overlay in zip_longest(placing.origin.extents, changes, overlays)
    ]


def _in_plan_order(result: Cleaning, order: Ints, placing: Placing, written: bool) -> Cleaning:
    """The copy met the changes in this `order`. A written one lacks those that it has no cell for."""
    plan, new, copy = result.plan, result.new, result.copy
    met, value = np.full(len(plan.row), -1), new.value.copy()
    met[order], value[order] = np.arange(len(order)), copy.new
    made = (met >= 0) | (not written)
    new = replace(new, value=value[made], uncertainty=new.uncertainty[made], method=new.method[made])
    copy = replace(copy, old=copy.old.take(pa.array(met[made], mask=met[made] < 0)), new=new.value)
    if not written:
        return replace(result, new=new, copy=copy)
    plan = only(plan, made)
    rows = placing.places(plan.row, plan.column)[1] + 1 if placing.table.origin else None
    return replace(result, plan=plan, new=new, copy=copy, notes=tuple(placing.notes()), _rows=rows)


def _repaired(table: Table, changes: Changes) -> Iterator[pa.Table]:
    for part in blocks(table.rows, len(table.columns)):
        rows, own = np.arange(part.start, part.stop), changes.among(part.start, part.stop - part.start)
        values = table.take(rows)
        values[own.row, own.column] = own.value
        yield beside_names(table, rows, [pa.array(column, from_pandas=True) for column in values.T])


def _of_numbers(table: Table, changes: Changes) -> Copy:
    """For a source whose cells are known only as they were read."""
    old = merge(table.as_written().map(partial(_old_values, changes)))
    return Copy(pa.chunked_array([pa.array(old, from_pandas=True).cast(pa.string())]), changes.value)


def _old_values(changes: Changes, first: int, X: Floats) -> Floats:
    own = changes.among(first, len(X))
    return X[own.row, own.column]
