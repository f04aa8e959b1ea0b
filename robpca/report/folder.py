"""`--out DIR`: the plots as PNG, and the numbers as CSV."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from robpca import plots
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.outliers import robust_outliers
from robpca.diagnosis.sections import Sections
from robpca.io.write import atomic, numbers_table, protect, write_frames_to
from robpca.models.saved.model import Saved
from robpca.models.saved.tables import transformed
from robpca.monitoring.result import Monitoring
from robpca.report.figures import general_pictures, loading_pictures
from robpca.report.monitoring import monitoring_pictures
from robpca.report.picture import Picture
from robpca.wording import component_names

MOST_COLUMNS = 24  # that get a file each, so that a wide table does not flood the folder
LONGEST_STEM = 80  # bytes, well within the 255 of a file name
TABLES = ("scores", "loadings", "row_flags", "cell_flags", "alarms")

Tables = dict[str, Iterable[pd.DataFrame | pa.Table]]


def table_paths(folder: Path) -> dict[str, Path]:
    return {name: folder / f"{name}.csv" for name in TABLES}


def save_diagnosis(diagnosis: Sections, folder: str | PathLike[str]) -> list[Path]:
    analysis, folder = diagnosis.analysis, Path(folder)
    table = analysis.table
    found = robust_outliers(analysis.subject, analysis.job, analysis.results)
    model = Saved("", {}, list(table.columns), analysis.projection)
    tables: Tables = {
        "scores": transformed(table, model, reconstruct=False),
        "loadings": _loadings(diagnosis.components),
        "row_flags": map(found.rows, table.row_blocks()),
        "cell_flags": [found.worst_cells()],
    }
    pictures = [
        *general_pictures(analysis).values(),
        *loading_pictures(analysis, diagnosis.components),
        *_column_pictures(analysis),
    ]
    return _save([table.store.origins, analysis.settings.tags], tables, pictures, folder)


def save_comparison(analysis: Analysis, comparison: Comparison, folder: Path) -> None:
    pictures = [general_pictures(analysis)["scree"], *loading_pictures(analysis, comparison)]
    _save(analysis.table.store.origins, {"loadings": _loadings(comparison)}, pictures, folder)


def save_monitoring(result: Monitoring, folder: Path) -> None:
    assert result.table is not None
    tables: Tables = {"alarms": map(result.to_frame, result.table.row_blocks())}
    _save(result.table.store.origins, tables, monitoring_pictures(result), folder)


def _column_pictures(analysis: Analysis) -> list[Picture]:
    caption = "The measured column, and what the components rebuild. Rings mark bad cells."
    columns = _worst_columns(analysis)[:MOST_COLUMNS]
    return [
        Picture(f"column_{stem}", caption, partial(plots.reconstruction, analysis, name))
        for name, stem in zip(columns, file_stems(columns), strict=True)
    ]


def file_stems(names: Sequence[str]) -> list[str]:
    """Names that any file system takes, that lead to no other folder, and that differ in any case."""
    stems: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", name)).strip("_")
        plain = plain.encode()[:LONGEST_STEM].decode(errors="ignore") or "unnamed"
        tries = chain([plain], (f"{plain}_{number}" for number in count(2)))
        stem = next(stem for stem in tries if stem.casefold() not in stems)
        stems[stem.casefold()] = stem
    return list(stems.values())


def _worst_columns(analysis: Analysis) -> list[str]:
    """Those named in findings first, then the least explained."""
    names, unexplained = analysis.fitted.columns, analysis.reconstruction.column_unexplained
    by_error = dict.fromkeys(names[j] for j in np.argsort(-unexplained))
    named = [name for finding in analysis.findings for name in finding.columns[:1] if name in by_error]
    return list(dict.fromkeys([*named, *by_error]))


def _loadings(comparison: Comparison) -> Iterator[pa.Table]:
    for method in comparison.methods:
        lead = pd.DataFrame({"method": method.method, "column": comparison.columns})
        yield numbers_table(lead, np.transpose(method.loadings), component_names(comparison.count))


def _save(inputs: Any, tables: Tables, pictures: Iterable[Picture], folder: Path) -> list[Path]:
    """No file takes its name until all are written, so that a failure does not mix two runs."""
    named = {folder / f"{picture.name}.png": picture for picture in pictures}
    written = {table_paths(folder)[name]: frames for name, frames in tables.items()}
    protect(inputs, *written, *named)
    with ExitStack() as stack:
        for path, frames in written.items():
            write_frames_to(stack.enter_context(atomic(path)), path, frames)
        for path, picture in named.items():
            stream = stack.enter_context(atomic(path))
            stream.write(picture.png())
            stream.flush()
    return [*written, *named]
