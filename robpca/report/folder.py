"""`--out DIR`: the plots as PNG, and the numbers as CSV."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.outliers import robust_outliers
from robpca.diagnosis.sections import Sections
from robpca.io.write import atomic, numbers_table, protect, write_frames_to
from robpca.models.saved import Saved
from robpca.models.saved_tables import transformed
from robpca.monitoring.result import Monitoring
from robpca.report import figures
from robpca.report.figures import Picture
from robpca.wording import component_names

MOST_COLUMNS = 24  # that get a file each, so that a wide table does not flood the folder

Tables = dict[Path, Iterable[pd.DataFrame | pa.Table]]


def table_paths(folder: Path) -> list[Path]:
    return [folder / f"{name}.csv" for name in ("scores", "loadings", "row_flags", "cell_flags", "alarms")]


def save_diagnosis(diagnosis: Sections, folder: str | PathLike[str]) -> list[Path]:
    analysis, folder = diagnosis.analysis, Path(folder)
    table = analysis.table
    scores, loadings, rows, cells, _ = table_paths(folder)
    found = robust_outliers(analysis.subject, analysis.job, analysis.results)
    tables: Tables = {
        scores: transformed(table, Saved("", {}, list(table.columns), analysis.projection), False),
        loadings: _loadings(diagnosis.components),
        rows: map(found.rows, table.row_blocks()),
        cells: [found.worst_cells()],
    }
    pictures = [
        *figures.general_pictures(analysis).values(),
        *figures.loading_pictures(analysis, diagnosis.components),
        *figures.column_pictures(analysis, MOST_COLUMNS),
    ]
    return _save([table.store.origins, analysis.settings.tags], tables, pictures, folder)


def save_comparison(analysis: Analysis, comparison: Comparison, folder: Path) -> None:
    pictures = [figures.general_pictures(analysis)["scree"], *figures.loading_pictures(analysis, comparison)]
    _save(analysis.table.store.origins, {table_paths(folder)[1]: _loadings(comparison)}, pictures, folder)


def save_monitoring(result: Monitoring, folder: Path) -> None:
    assert result.table is not None
    tables: Tables = {table_paths(folder)[-1]: map(result.to_frame, result.table.row_blocks())}
    _save(result.table.store.origins, tables, figures.monitoring_pictures(result), folder)


def _loadings(comparison: Comparison) -> Iterator[pa.Table]:
    for method in comparison.methods:
        lead = pd.DataFrame({"method": method.method, "column": comparison.columns})
        yield numbers_table(lead, np.transpose(method.loadings), component_names(comparison.count))


def _save(inputs: Any, tables: Tables, pictures: Iterable[Picture], folder: Path) -> list[Path]:
    """No file takes its name until all are written, so that a failure does not mix two runs."""
    named = {folder / f"{picture.name}.png": picture for picture in pictures}
    protect(inputs, *tables, *named)
    with ExitStack() as stack:
        for path, frames in tables.items():
            write_frames_to(stack.enter_context(atomic(path)), path, frames)
        for path, picture in named.items():
            stream = stack.enter_context(atomic(path))
            stream.write(picture.render("png"))
            stream.flush()
    return [*tables, *named]
