"""`--out DIR`: the plots as PNG, and the numbers as CSV."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.outliers import robust_outliers
from robpca.diagnosis.sections import Sections
from robpca.io.write import atomic, numbers_table, protect, write_frames
from robpca.models.saved import Saved
from robpca.models.tables import transformed
from robpca.monitoring.report import Monitoring
from robpca.report import figures
from robpca.report.figures import Picture
from robpca.wording import component_names

MOST_COLUMNS = 24


def table_paths(folder: Path) -> list[Path]:
    return [folder / f"{name}.csv" for name in ("scores", "loadings", "row_flags", "cell_flags", "alarms")]


def save_diagnosis(diagnosis: Sections, folder: str | PathLike[str]) -> list[Path]:
    analysis, folder = diagnosis.analysis, Path(folder)
    scores, loadings, rows, cells, _ = paths = table_paths(folder)
    protect(analysis.table.name, *paths)
    write_frames(
        scores,
        transformed(analysis.table, Saved("", {}, list(analysis.table.columns), analysis.projection), False),
    )
    write_frames(loadings, _loadings(diagnosis.components))
    found = robust_outliers(analysis.subject, analysis.job, analysis.results)
    write_frames(rows, map(found.rows, analysis.table.row_blocks()))
    write_frames(cells, [found.worst_cells()])
    pictures = [
        *figures.general_pictures(analysis).values(),
        *figures.loading_pictures(analysis, diagnosis.components),
        *(figures.column_picture(analysis, name) for name in figures.worst_columns(analysis, MOST_COLUMNS)),
        *[figures.pursuit_picture(analysis)] * (analysis.settings.method == "pcp"),
    ]
    return [scores, loadings, rows, cells, *_save(pictures, folder)]


def save_comparison(analysis: Analysis, comparison: Comparison, folder: Path) -> None:
    protect(analysis.table.name, loadings := table_paths(folder)[1])
    write_frames(loadings, _loadings(comparison))
    _save(
        [figures.general_pictures(analysis)["scree"], *figures.loading_pictures(analysis, comparison)], folder
    )


def save_monitoring(result: Monitoring, folder: Path) -> None:
    assert result.table is not None
    protect(result.table.name, alarms := table_paths(folder)[-1])
    write_frames(alarms, map(result.to_frame, result.table.row_blocks()))
    _save(figures.monitoring_pictures(result), folder)


def _loadings(comparison: Comparison) -> Iterator[pa.Table]:
    for method in comparison.methods:
        lead = pd.DataFrame({"method": method.method, "column": comparison.columns})
        yield numbers_table(lead, np.transpose(method.loadings), component_names(comparison.count))


def _save(pictures: Iterable[Picture], folder: Path) -> list[Path]:
    paths = []
    for picture in pictures:
        paths.append(folder / f"{picture.name}.png")
        with atomic(paths[-1]) as stream:
            stream.write(picture.render("png"))
    return paths
