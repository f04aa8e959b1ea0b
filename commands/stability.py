from __future__ import annotations

from typing import Any

from .command import command
from .options import CLUSTER, FITTING, READING, STABILITY, TAGS, with_files, with_json
from .streams import print_json


@command(STABILITY, FITTING, TAGS, READING, CLUSTER)
@with_files
@with_json
def run(files: list[str], json: bool, **options: Any) -> None:
    """How far the loadings move under noise, spikes and resampling.

    Example: robpca stability data.csv -k 3 --levels 0.05,0.1,0.3
    """
    from robpca import Analysis
    from robpca.documents import document

    analysis = Analysis.of(files, **options)
    if json:
        sections = {"components": analysis.components, "stability": analysis.stability}
        print_json(document(table=analysis.summary, **sections))
        return
    from .views import stability as view

    view.show(analysis)
