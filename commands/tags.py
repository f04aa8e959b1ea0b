from __future__ import annotations

from pathlib import Path
from typing import Any

from click import option

from .command import command
from .options import CLUSTER, READING, SEED, TAGS, with_files, with_json
from .streams import print_json


@command(TAGS, SEED, READING, CLUSTER)
@with_files
@option("-o", "--output", type=Path, help="The tags file to write.")
@with_json
def run(files: list[str], output: Path | None, json: bool, **options: Any) -> None:
    """Each column's kind, unit and instrument, for you to correct.

    Example: robpca tags data.csv -o tags.csv
    """
    from robpca import Analysis
    from robpca.documents import document
    from robpca.io.write import protect, write_frames

    protect(files, output, tables=True)
    analysis = Analysis.of(files, **options)
    if output is not None:
        write_frames(output, [analysis.tags])
    if json:
        print_json(document(table=analysis.summary, tags=analysis.tags.to_dict("records")))
        return
    from .views import tags as view

    view.show(analysis, output)
