from __future__ import annotations

from pathlib import Path
from typing import Any

from click import option

from .command import command
from .options import (
    CLUSTER,
    COUNT,
    READING,
    SEGMENTS,
    TAGS,
    listed,
    with_files,
    with_json,
    with_out,
    with_report,
)
from .streams import print_json


@command(COUNT, SEGMENTS, TAGS, READING, CLUSTER)
@with_files
@option(
    "--method",
    multiple=True,
    metavar="A,B",
    help="To set beside standard PCA: robust (default), pcp, zscore-knn, "
    "isolation-forest, or all. The first is the reference.",
)
@with_json
@with_report
@with_out
def run(
    files: list[str], method: list[str], json: bool, report: Path | None, out: Path | None, **options: Any
) -> None:
    """Standard against robust components, and why they differ.

    Example: robpca compare data.csv --method robust,pcp,zscore-knn
    """
    from robpca import Analysis
    from robpca.documents import document
    from robpca.io.write import write_text
    from robpca.models.pca_methods import METHODS

    named = listed(method)
    methods = [name for name in (METHODS if "all" in named else named) if name != "standard"] or ["robust"]
    analysis = Analysis.of(files, method=methods[0], **options)
    comparison = analysis.compare(*methods)
    if report is not None:
        from robpca.report.comparison import comparison_page

        write_text(report, comparison_page(analysis, comparison))
    if out is not None:
        from robpca.report.folder import save_comparison

        save_comparison(analysis, comparison, out)
    if json:
        print_json(document(table=analysis.summary, components=comparison, segments=analysis.segments))
        return
    from .views import compare as view

    view.show(analysis, comparison, report, out)
