from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import CLUSTER, READING, Files, Json, Model, only
from .shell import command, print_json


@command(READING, CLUSTER)
def run(
    files: Files,
    models: Model,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="The table to write: .csv, .xlsx or .parquet.")
    ],
    reconstruct: Annotated[
        bool, typer.Option("--reconstruct", help="Write the table as the components rebuild it.")
    ] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Write the scores of a table, or the rebuilt table.

    Example: robpca transform today.csv --model plant.model -o scores.csv
    """
    from robpca.documents import document
    from robpca.io.write import protect, write_frames
    from robpca.models.saved import describe
    from robpca.models.storage import load_model
    from robpca.models.tables import read_for, transformed

    model = only(models)
    protect(files, output, tables=True)
    saved = load_model(model)
    table = read_for(files, saved, **options)
    write_frames(output, transformed(table, saved, reconstruct))
    if json:
        print_json(document(table=table.summary(), model=describe(saved), output=str(output)))
        return
    from .views import outputs as view

    view.show_written(table, output)
