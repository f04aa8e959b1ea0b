from __future__ import annotations

from typing import Any

from .command import command
from .options import CLUSTER, FITTING, READING, TAGS, TOLERANCE, with_files, with_json
from .streams import print_json


@command(TOLERANCE, FITTING, TAGS, READING, CLUSTER)
@with_files
@with_json
def run(files: list[str], json: bool, **options: Any) -> None:
    """Rank, redundant columns, and the error against k.

    Example: robpca rank data.csv --tolerance 1e-6
    """
    from robpca import Analysis
    from robpca.documents import document

    analysis = Analysis.of(files, **options)
    if json:
        choice = {"count": analysis.k, "reason": analysis.choice[1], "columns": analysis.fitted.columns}
        sections = {"rank": analysis.rank, "components": choice, "reconstruction": analysis.reconstruction}
        print_json(document(table=analysis.summary, **sections))
        return
    from .views import rank as view

    view.show(analysis)
