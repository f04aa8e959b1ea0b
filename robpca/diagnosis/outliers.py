"""A score and a flag for every row, and the flagged cells, by any of the detectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from robpca import pipeline
from robpca.diagnosis.subject import Subject
from robpca.errors import InputError
from robpca.execution.chunks import merge
from robpca.execution.sampling import Sample
from robpca.io.table import Table, TableSummary
from robpca.job import Job
from robpca.models.detectors import MAD_LIMIT, Z_LIMIT, Forest, column_moments
from robpca.models.normal.judgement import Judgement
from robpca.models.normal.scan import Scores
from robpca.numerics.arrays import Bools, Floats, Ints, median_and_spread, row_sums
from robpca.pipeline import Results

DETECTORS = ("robust", "zscore", "mad", "isolation-forest")


@dataclass(frozen=True)
class Scored:
    """What a detector makes of a chunk. Chunks merge."""

    row_scores: Floats
    row_flags: Bools
    cell_row: Ints
    cell_column: Ints
    cell_value: Floats
    cell_expected: Floats
    cell_score: Floats

    @classmethod
    def of(
        cls, first: int, X: Floats, scores: Floats, flags: Bools, cells: Bools, expected: Floats, z: Floats
    ) -> Scored:
        row, column = np.nonzero(cells)
        expected = np.broadcast_to(expected, X.shape)
        return cls(scores, flags, row + first, column, X[cells], expected[cells], z[cells])


@dataclass(frozen=True)
class Outliers:
    """What `find_outliers` found. Rows count from 0 in the arrays, and from 1 in the DataFrames.

    Attributes
    ----------
    method, rule : str
        The detector, and what it flags.
    row_scores, row_flags : (n,) array
    cell_flags : (n, p) array
    """

    method: str
    rule: str
    summary: TableSummary = field(repr=False)
    table: Table = field(repr=False)
    scored: Scored = field(repr=False)

    @property
    def row_scores(self) -> Floats:
        """Higher is more outlying. NaN for a row with no value."""
        return self.scored.row_scores

    @property
    def row_flags(self) -> Bools:
        return self.scored.row_flags

    @property
    def cell_flags(self) -> Bools:
        """Over `table.columns`, which are the columns that vary."""
        flags = np.zeros((self.table.rows, len(self.table.columns)), bool)
        flags[self.scored.cell_row, self.scored.cell_column] = True
        return flags

    def flag_frame(self) -> pd.DataFrame:
        """`cell_flags` with the labels of the rows and columns."""
        return pd.DataFrame(self.cell_flags, self.table.index(), list(self.table.columns))

    def rows(self, rows: Ints | None = None) -> pd.DataFrame:
        """These rows, or all, with their score, flag and number of flagged cells."""
        rows = np.arange(self.table.rows) if rows is None else rows
        cells = cells_in(self.scored.cell_row, rows)
        return self.table.row_frame(rows).assign(
            score=self.row_scores[rows], flag=self.row_flags[rows], flagged_cells=cells
        )

    def worst_rows(self, most: int | None = None, *, flagged: bool = True) -> pd.DataFrame:
        """The flagged rows, or with `flagged=False` the others, highest score first."""
        rows = np.flatnonzero((self.row_flags == flagged) & ~np.isnan(self.row_scores))
        return self.rows(rows[np.argsort(-self.row_scores[rows], kind="stable")[:most]])

    def worst_cells(self, most: int | None = None) -> pd.DataFrame:
        """The flagged cells with their expected values, highest score first."""
        scored = self.scored
        order = np.argsort(-np.abs(scored.cell_score), kind="stable")[:most]
        return self.table.row_frame(scored.cell_row[order]).assign(
            column=np.array(self.table.columns, object)[scored.cell_column[order]],
            value=scored.cell_value[order],
            expected=scored.cell_expected[order],
            score=scored.cell_score[order],
        )

    def to_dict(self, most: int | None = 1000) -> dict[str, object]:
        return {
            "method": self.method,
            "rule": self.rule,
            "flagged_rows": int(self.row_flags.sum()),
            "flagged_cells": len(self.scored.cell_row),
            "rows": self.worst_rows(most).to_dict("records"),
            "cells": self.worst_cells(most).to_dict("records"),
        }


def cells_in(cell_rows: NDArray[np.integer], rows: Ints) -> Ints:
    """How many flagged cells each of `rows` has. `cell_rows` is sorted."""
    return np.searchsorted(cell_rows, rows, "right") - np.searchsorted(cell_rows, rows)


def detect(
    subject: Subject,
    job: Job,
    sample: Sample,
    results: Callable[[], Results],
    method: str,
    threshold: float | None,
    contamination: float | None,
) -> Outliers:
    """`results` is called only for the robust method, so that the others do not wait for its scan."""
    if method not in DETECTORS:
        raise InputError(f"the detector is {method!r}. Give one of {', '.join(DETECTORS)}.")
    if threshold is not None and (method not in ("zscore", "mad") or not threshold > 0):
        raise InputError("--threshold must be positive, and applies to --method zscore and mad.")
    if contamination is not None and method != "isolation-forest":
        raise InputError("--contamination applies to --method isolation-forest.")
    if method == "robust":
        return robust_outliers(subject, job, results())
    if method == "isolation-forest":
        clean = pipeline.fit(job, sample).inspect(sample.values).sound
        forest = Forest.of(sample.values, clean, job.seed, contamination)
        detector, rule = partial(_by_isolation, forest), f"score over {forest.cut:.3f}"
    elif method == "zscore":
        limit = threshold or Z_LIMIT
        detector, rule = partial(by_distance, *column_moments(job.source, sample), limit), f"|z| > {limit:g}"
    else:
        limit = threshold or MAD_LIMIT
        detector = partial(by_distance, *median_and_spread(sample.values), limit)
        rule = f"over {limit:g} scaled MADs from the median"
    scored = merge(job.source.map(detector, job.chunk_rows))
    return Outliers(method, rule, subject.table.summary(), subject.fitted, scored)


def robust_outliers(subject: Subject, job: Job, results: Results) -> Outliers:
    rule = "cells that neither their row nor their neighbours in time predict, and rows that do not belong"
    verdicts, cells = results.verdicts, results.verdicts.cells
    scores = verdicts.scores or job.without(results.faults).judge(results.model, _scores)
    places = cells.row.astype(int), cells.column.astype(int)
    scored = Scored(scores.outlyingness, verdicts.row_flags, *places, scores.value, scores.expected, scores.z)
    return Outliers("robust", rule, subject.table.summary(), subject.fitted, scored)


def _scores(_: int, judged: Judgement) -> Scores:
    return Scores.of(judged)


def by_distance(centre: Floats, spread: Floats, limit: float, first: int, X: Floats) -> Scored:
    z = (X - centre) / spread
    cells = np.abs(z) > limit
    return Scored.of(first, X, np.fmax.reduce(np.abs(z), axis=1), row_sums(cells) > 0, cells, centre, z)


def _by_isolation(forest: Forest, first: int, X: Floats) -> Scored:
    scores = forest.scores(X)
    return Scored.of(first, X, scores, scores > forest.cut, np.zeros(X.shape, bool), X, X)
