from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import CLUSTER, READING, SEED, TAGS, Files, Json
from .shell import command, print_json


@command(SEED, TAGS, READING, CLUSTER)
def run(
    files: Files,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="robust, zscore, mad or isolation-forest.")
    ] = "robust",
    threshold: Annotated[
        float | None, typer.Option(help="The cut for zscore (default 3) or mad (3.5).")
    ] = None,
    contamination: Annotated[
        float | None, typer.Option(help="The share of rows that isolation-forest flags.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write every row's score and flag.")
    ] = None,
    cells: Annotated[Path | None, typer.Option(help="Write every flagged cell.")] = None,
    top: Annotated[int, typer.Option(min=0, help="How many rows and cells to list.")] = 10,
    json: Json = False,
    **options: Any,
) -> None:
    """Outlying rows and cells, worst first, and what other detectors make of them.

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
