from __future__ import annotations

from pathlib import Path
from typing import Any

from click import option

from .command import command
from .options import CLUSTER, READING, SEED, TAGS, listed, with_files, with_json
from .streams import print_json


@command(SEED, TAGS, READING, CLUSTER)
@with_files
@option("-o", "--output", type=Path, required=True, help="The copy: .csv, .xlsx or .parquet.")
@option("--log", type=Path, help="The list of changes. Default: beside the copy, as NAME.changes.csv.")
@option("--flags", type=Path, help="Also write a table of the input's shape, with a code for each cell.")
@option("--fill", metavar="NAME", default="auto", help="auto (default), model, linear, knn, median or blank.")
@option("--only-gaps", is_flag=True, help="Change no value that is there.")
@option(
    "--include",
    multiple=True,
    metavar="A,B",
    help="Also change these: doubtful, excursions, rows, outages, remarks, sampled, "
    "stuck, drift, offset, gain, noise, or all.",
)
@with_json
def run(
    files: list[str],
    output: Path,
    log: Path | None,
    flags: Path | None,
    include: list[str],
    json: bool,
    **options: Any,
) -> None:
    """Write a repaired copy, and a log of each change.

    Example: robpca clean data.csv -o clean.csv
    """
    from robpca import clean
    from robpca.documents import document

    log = log or output.with_name(f"{Path(output.name.removesuffix('.gz')).stem}.changes.csv")
    result = clean(files, output, log=log, flags=flags, include=listed(include), **options)
    if json:
        names = ("filler", "fillers", "trial_errors", "changed", "left", "not_kept", "notes")
        figures = {name: getattr(result, name) for name in names}
        files_written = {"output": str(output), "log": str(log), "flags": flags and str(flags)}
        print_json(document(table=result.analysis.summary, clean=figures | files_written))
        return
    from .views import clean as view

    view.show_cleaning(result, output, log, flags)
