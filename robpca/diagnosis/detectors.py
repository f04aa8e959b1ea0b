"""What the other detectors flag, beside the robust model."""

from __future__ import annotations

from dataclasses import dataclass

from robpca.diagnosis.outliers import by_distance, cells_in
from robpca.models.detectors import MAD_LIMIT, Z_LIMIT, Forest
from robpca.numerics.arrays import Bools, median_and_spread, spread_sample
from robpca.pipeline import Results

QUICK_TREES, COMPARED_ROWS = 40, 4000  # enough to compare counts of flags


@dataclass(frozen=True)
class DetectorCounts:
    method: str
    cells: int | None  # None for a detector of rows
    rows: int  # flagged, or with a flagged cell
    shared: int  # of those, the rows that the robust model also marks
    alone: int
    missed: int  # rows that only the robust model marks


@dataclass(frozen=True)
class Detectors:
    rows: int  # that were compared
    opinions: tuple[DetectorCounts, ...]


def compare_detectors(results: Results, seed: int) -> Detectors:
    """What each detector sees in the same rows."""
    some = spread_sample(len(results.sample.rows), COMPARED_ROWS, 0)
    X, rows, verdicts = results.sample.values[some], results.sample.rows[some], results.verdicts
    bad = cells_in(verdicts.cells.row, rows)
    robust = verdicts.row_flags[rows] | (bad > 0)
    forest = Forest.of(X, results.robust.cleaned, seed, trees=QUICK_TREES)
    marks: dict[str, tuple[int | None, Bools]] = {"robust": (int(bad.sum()), robust)}
    standard = results.census.standard.scatter
    for method, scored in (
        ("zscore", by_distance(standard.mean, standard.deviation, Z_LIMIT, 0, X)),
        ("mad", by_distance(*median_and_spread(X), MAD_LIMIT, 0, X)),
    ):
        marks[method] = len(scored.cell_row), scored.row_flags
    marks["isolation-forest"] = None, forest.scores(X) > forest.cut
    opinions = []
    for method, (cells, own) in marks.items():
        counts = (int(rows.sum()) for rows in (own, own & robust, own & ~robust, robust & ~own))
        opinions.append(DetectorCounts(method, cells, *counts))
    return Detectors(len(X), tuple(opinions))
