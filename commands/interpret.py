from __future__ import annotations

from typing import Any

from .command import command
from .options import CLUSTER, FITTING, READING, SEGMENTS, TAGS, with_files, with_json
from .streams import print_json


@command(TAGS, SEGMENTS, FITTING, READING, CLUSTER)
@with_files
@with_json
def run(files: list[str], json: bool, **options: Any) -> None:
    """What each component says, in the table's units.

    Example: robpca interpret data.csv --tags tags.csv --label fault
    """
    from robpca import Analysis
    from robpca.diagnosis.checks.components import pseudo_dominance
    from robpca.documents import document

    analysis = Analysis.of(files, **options)
    findings = tuple(pseudo_dominance(analysis.subject, analysis.chosen.components.top(analysis.k)))
    if json:
        sections = {
            "components": analysis.components,
            "interpretation": analysis.interpretation,
            "segments": analysis.segments,
        }
        print_json(document(table=analysis.summary, findings=findings, **sections))
        return
    from .views import interpret as view

    view.show(analysis, findings)
