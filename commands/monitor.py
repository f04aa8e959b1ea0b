from __future__ import annotations

import sys
from io import BufferedIOBase
from json import dumps
from pathlib import Path
from typing import Any, cast

from click import echo, option

from .command import command
from .options import CLUSTER, READING, TAGS, with_files, with_json, with_model, with_out, with_report
from .streams import before_output, print_json


@command(TAGS, READING, CLUSTER)
@with_files
@with_model()
@option("-o", "--output", type=Path, help="Write every row's statistics and alarm.")
@with_json
@with_report
@with_out
def run(
    files: list[str],
    model: Path,
    output: Path | None,
    json: bool,
    report: Path | None,
    out: Path | None,
    **options: Any,
) -> None:
    """Alarms against a baseline, with the columns to blame.

    With - it answers each row of a pipe at once, as a line of JSON.

    Example: robpca monitor today.csv --model plant.model
    """
    from robpca import InputError
    from robpca.io.options import ReadOptions
    from robpca.io.write import protect, write_frames, write_text
    from robpca.models.saved.storage import load_model
    from robpca.models.saved.tables import options_for, read_for
    from robpca.monitoring.live import follow
    from robpca.monitoring.result import monitor_table
    from robpca.monitoring.saved_fit import with_tags

    protect(files, output, tables=True)
    saved = with_tags(load_model(model), options.pop("tags", None))
    if files == ["-"]:
        if output or report or out:
            raise InputError(
                "a live stream has no end, so it only answers on standard output. Redirect that."
            )
        reading = ReadOptions(**options_for(saved, **options))
        before_output()
        for answers in follow(cast(BufferedIOBase, sys.stdin.buffer), saved, reading):
            echo("\n".join(map(dumps, answers)))
        return

    table = read_for(files, saved, **options)
    result = monitor_table(table, saved)
    if output is not None:
        write_frames(output, map(result.to_frame, table.row_blocks()))
    if report is not None:
        from robpca.report.monitoring import monitoring_page

        write_text(report, monitoring_page(result))
    if out is not None:
        from robpca.report.folder import save_monitoring

        save_monitoring(result, out)
    if json:
        print_json(result.to_dict())
        return
    from .views import monitor as view

    view.show_monitoring(table, result, output, report, out)
