from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import CLUSTER, READING, SEED, TAGS, Files, Json
from .shell import command, print_json


@command(SEED, TAGS, READING, CLUSTER)
def run(
    files: Files,
    output: Annotated[Path, typer.Option("-o", "--output", help="The copy: .csv, .xlsx or .parquet.")],
    log: Annotated[
        Path | None, typer.Option(help="The list of changes. Default: beside the copy, as NAME.changes.csv.")
    ] = None,
    fill: Annotated[str, typer.Option(metavar="NAME", help="auto, model, knn or median.")] = "auto",
    only_gaps: Annotated[bool, typer.Option("--only-gaps", help="Change no value that is there.")] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Also change these: doubtful, excursions, rows, outages, or all."),
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a repaired copy, and a log of each change.

    Example: robpca clean data.csv -o clean.csv
    """
    from robpca import clean
    from robpca.documents import document

    log = log or output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.changes.csv")
    kinds = [kind.strip() for entry in include or () for kind in entry.split(",")]
    result = clean(files, output, log=log, fill=fill, only_gaps=only_gaps, include=kinds, **options)
    if json:
        figures = {name: getattr(result, name) for name in ("filler", "trial_errors", "changed", "left")}
        print_json(
            document(table=result.analysis.summary, clean=figures | {"output": str(output), "log": str(log)})
        )
        return
    from .views import outputs as view

    view.show_cleaning(result, output, log)
