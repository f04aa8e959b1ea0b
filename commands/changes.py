from __future__ import annotations

from typing import Annotated, Any

import typer

from .options import COUNT, READING, TAGS, Json, Report
from .shell import command, print_json

Periods = Annotated[
    list[str],
    typer.Argument(
        metavar="BEFORE [AFTER]",
        help="Two tables, or one with --at. Each may be a folder, and one may be - for standard input.",
    ),
]
At = Annotated[
    str | None,
    typer.Option(
        "--at",
        metavar="TIME",
        help="Where the second period of one table begins: a time, or a row number if it has no time.",
    ),
]


@command(TAGS, COUNT, READING)
def run(files: Periods, at: At = None, json: Json = False, report: Report = None, **options: Any) -> None:
    """What differs between two periods, by how much, and since when.

    Example: robpca changes last-week.csv this-week.csv --report changes.html
    """
    from robpca import InputError, changes
    from robpca.io.write import write_text

    if len(files) > 2:
        raise InputError(
            "give at most two tables. To read several files as one period, put them in a folder."
        )
    result = changes(*files, at=at, **options)
    if report is not None:
        write_text(report, result.to_html())
    if json:
        print_json(result.to_dict())
        return
    from .views.changes import show_changes

    show_changes(result, report)
