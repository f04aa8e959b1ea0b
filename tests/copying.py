"""Copies with changes of a test's own choosing."""

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from robpca import read_table
from robpca.cleaning.copies.original import Changes, Original
from robpca.cleaning.copies.rewrite import rewrite
from robpca.cleaning.placing import Placing
from robpca.io.options import ReadOptions
from robpca.io.write import atomic


def copy(source, path, changes=None, **options):
    """`changes` has the new value of each (row, column name)."""
    table = read_table(source, **options)
    cells = sorted((row, table.columns.index(name), new) for (row, name), new in (changes or {}).items())
    row, column, value = np.array(cells, float).reshape(-1, 3).T
    placing = Placing.of(table)
    with atomic(path) as stream:
        wanted = Changes(row.astype(int), placing.positions[column.astype(int)], value)
        return rewrite(
            [Original(source, ReadOptions(**options), *placing.origin.extents, wanted)], stream, path
        )


def readings(rows=40, **more):
    X = np.random.default_rng(0).uniform(10, 90, (rows, 2)).round(2)
    return pd.DataFrame(X, columns=["a", "b"]).assign(**{k: np.resize(v, rows) for k, v in more.items()})


def read(path):
    if path.suffix == ".xlsx":
        names, *rows = sheet_rows(path)
        return pd.DataFrame(rows, columns=names)
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def sheet_rows(path):
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
