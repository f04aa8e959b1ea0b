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
    flags: Annotated[
        Path | None, typer.Option(help="Also write a table of the input's shape, with a code for each cell.")
    ] = None,
    fill: Annotated[
        str, typer.Option(metavar="NAME", help="auto, model, linear, knn, median or blank.")
    ] = "auto",
    only_gaps: Annotated[bool, typer.Option("--only-gaps", help="Change no value that is there.")] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Also change these: doubtful, excursions, rows, outages, remarks, sampled, "
            "stuck, drift, offset, gain, noise, or all.",
        ),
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
    result = clean(
        files, output, log=log, flags=flags, fill=fill, only_gaps=only_gaps, include=kinds, **options
    )
    if json:
        names = ("filler", "fillers", "trial_errors", "changed", "left", "not_kept", "notes")
        figures = {name: getattr(result, name) for name in names}
        files_written = {"output": str(output), "log": str(log), "flags": flags and str(flags)}
        print_json(document(table=result.analysis.summary, clean=figures | files_written))
        return
    from .views import outputs as view

    view.show_cleaning(result, output, log, flags)
