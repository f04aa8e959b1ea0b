from __future__ import annotations

from pathlib import Path
from typing import Any

from click import option

from .command import command
from .options import CLUSTER, READING, with_files, with_json, with_model
from .streams import print_json


@command(READING, CLUSTER)
@with_files
@with_model()
@option("-o", "--output", type=Path, required=True, help="The table to write: .csv, .xlsx or .parquet.")
@option("--reconstruct", is_flag=True, help="Write the table as the components rebuild it.")
@with_json
def run(files: list[str], model: Path, output: Path, reconstruct: bool, json: bool, **options: Any) -> None:
    """Write the scores of a table, or the rebuilt table.

    Example: robpca transform today.csv --model plant.model -o scores.csv
    """
    from robpca.documents import document
    from robpca.io.write import protect, write_frames
    from robpca.models.saved.model import describe
    from robpca.models.saved.storage import load_model
    from robpca.models.saved.tables import read_for, transformed

    protect(files, output, tables=True)
    saved = load_model(model)
    table = read_for(files, saved, **options)
    write_frames(output, transformed(table, saved, reconstruct))
    if json:
        print_json(document(table=table.summary(), model=describe(saved), output=str(output)))
        return
    from .views import transform as view

    view.show(table, output)
