from __future__ import annotations

from typing import Annotated, Any

import typer

from .options import CLUSTER, COUNT, READING, SEGMENTS, TAGS, Files, Json, Out, Report
from .shell import command, print_json

Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="A,B",
        help=(
            "To set beside standard PCA: robust (default), pcp, zscore-knn, "
            "isolation-forest, or all. The first is the reference."
        ),
    ),
]


@command(COUNT, SEGMENTS, TAGS, READING, CLUSTER)
def run(
    files: Files,
    method: Methods = None,
    json: Json = False,
    report: Report = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Standard against robust components, and why they differ.

    Example: robpca compare data.csv --method robust,pcp,zscore-knn
    """
    from robpca import Analysis
    from robpca.documents import document
    from robpca.io.write import write_text
    from robpca.models.methods import METHODS

    named = [name.strip() for entry in method or () for name in entry.split(",")]
    methods = [name for name in (METHODS if "all" in named else named) if name != "standard"] or ["robust"]
    analysis = Analysis.of(files, method=methods[0], **options)
    comparison = analysis.compare(*methods)
    if report is not None:
        from robpca.report.pages import comparison_page

        write_text(report, comparison_page(analysis, comparison))
    if out is not None:
        from robpca.report.folder import save_comparison

        save_comparison(analysis, comparison, out)
    if json:
        print_json(document(table=analysis.summary, components=comparison, segments=analysis.segments))
        return
    from .views import components as view

    view.show_comparison(analysis, comparison, report, out)
