from __future__ import annotations

from pathlib import Path
from typing import Any

from click import argument, option

from .command import command
from .options import COUNT, READING, TAGS, with_json, with_report
from .streams import print_json


@command(TAGS, COUNT, READING)
@argument(
    "files",
    nargs=-1,
    required=True,
    metavar="BEFORE [AFTER]",
    help="Two tables, or one with --at. Each may be a folder, and one may be - for standard input.",
)
@option(
    "--at",
    metavar="TIME",
    help="Where the second period of one table begins: a time, or a row number if it has no time.",
)
@with_json
@with_report
def run(files: list[str], json: bool, report: Path | None, **options: Any) -> None:
    """What differs between two periods, by how much, and since when.

    Example: robpca changes last-week.csv this-week.csv --report changes.html
    """
    from robpca import InputError, changes
    from robpca.io.write import write_text

    if len(files) > 2:
        raise InputError(
            "give at most two tables. To read several files as one period, put them in a folder."
        )
    result = changes(*files, **options)
    if report is not None:
        write_text(report, result.to_html())
    if json:
        print_json(result.to_dict())
        return
    from .views.changes import show_changes

    show_changes(result, report)
