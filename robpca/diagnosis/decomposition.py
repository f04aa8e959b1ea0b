"""A table as a low-rank and a sparse table, in its own units."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from robpca.diagnosis.subject import Subject
from robpca.execution.runtime import ordered_map
from robpca.execution.sampling import Sample
from robpca.io.table import Table
from robpca.io.write import atomic, numbers_table, write_frames_to
from robpca.models.fitted_pca import split_rows
from robpca.models.pursuit import low_rank_plus_sparse, refuse_size
from robpca.models.pursuit_model import fit_pursuit
from robpca.numerics.arrays import Floats, blocks, median_and_spread


@dataclass(frozen=True)
class Split:
    rank: int  # of the low-rank table, after centring
    sparse_cells: int
    sparse_share: float
    converged: bool
    steps: int
    low_rank: Floats  # over the columns that vary
    sparse: Floats


def decompose(table: Table, sample: Sample, exact: bool = False, sparsity: float | None = None) -> Split:
    """With `exact`, L + S is the table, so noise goes into S. Otherwise it is left out of both."""
    refuse_size(table.rows, len(table.columns))
    X = table.values
    if exact:
        centre, spread = median_and_spread(sample.values)
        found = low_rank_plus_sparse((X - centre) / spread, sparsity=sparsity, tol=1e-6)
        low_rank, sparse = found.low_rank * spread + centre, found.sparse * spread
        rank, converged, steps = found.rank, found.converged, found.steps
    else:
        model, chunks = fit_pursuit(X, sparsity), (X[rows] for rows in blocks(*X.shape))
        low_rank, sparse, _ = map(
            np.concatenate, zip(*ordered_map(partial(split_rows, model), chunks), strict=True)
        )
        rank, converged, steps = model.factors.rank, model.converged, model.steps
    cells = int(np.count_nonzero(sparse))
    return Split(rank, cells, cells / sparse.size, converged, steps, low_rank, sparse)


def split_paths(folder: Path) -> list[Path]:
    return [folder / "low_rank.csv", folder / "sparse.csv"]


def write_split(subject: Subject, split: Split, folder: Path) -> None:
    """A column that does not vary is all low rank."""
    table = subject.table

    def chunks(values: Floats, rest: Floats) -> Iterator[pa.Table]:
        for rows in blocks(*values.shape):
            whole = np.tile(rest, (rows.stop - rows.start, 1))
            whole[:, subject.live] = values[rows]
            yield numbers_table(table.row_frame(np.arange(rows.start, rows.stop)), whole, table.columns)

    parts = chunks(split.low_rank, table.low), chunks(split.sparse, np.zeros(len(table.columns)))
    with ExitStack() as stack:
        for path, part in zip(split_paths(folder), parts, strict=True):
            write_frames_to(stack.enter_context(atomic(path)), path, part)
