from __future__ import annotations

from pathlib import Path
from typing import Any

from click import IntRange, option

from .command import command
from .options import CLUSTER, READING, SEED, TAGS, with_files, with_json
from .streams import print_json


@command(SEED, TAGS, READING, CLUSTER)
@with_files
@option(
    "--method", default="robust", metavar="NAME", help="robust (default), zscore, mad or isolation-forest."
)
@option("--threshold", type=float, help="The cut for zscore (default 3) or mad (3.5).")
@option("--contamination", type=float, help="The share of rows that isolation-forest flags.")
@option("-o", "--output", type=Path, help="Write every row's score and flag.")
@option("--cells", type=Path, help="Write every flagged cell.")
@option(
    "--top", type=IntRange(0), default=10, metavar="N", help="How many rows and cells to list. Default 10."
)
@with_json
def run(
    files: list[str],
    method: str,
    threshold: float | None,
    contamination: float | None,
    output: Path | None,
    cells: Path | None,
    top: int,
    json: bool,
    **options: Any,
) -> None:
    """Outlying rows and cells, worst first, beside other detectors.

    Example: robpca outliers data.csv --method zscore -o scores.csv
    """
    from robpca import Analysis
    from robpca.documents import document
    from robpca.io.write import protect, write_frames

    protect(files, output, cells, tables=True)
    analysis = Analysis.of(files, **options)
    found = analysis.outliers(method, threshold, contamination)
    # The others are compared with the robust model, which a quick z-score should not wait for.
    detectors = analysis.detectors if method == "robust" else None
    if output is not None:
        write_frames(output, map(found.rows, found.table.row_blocks()))
    if cells is not None:
        write_frames(cells, [found.worst_cells()])
    if json:
        print_json(document(table=found.summary, outliers=found.to_dict(), detectors=detectors))
        return
    from .views import outliers as view

    view.show(found, detectors, top, output, cells)
