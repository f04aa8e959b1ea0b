from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import option

from .command import command
from .options import (
    CLUSTER,
    FITTING,
    READING,
    SEGMENTS,
    STABILITY,
    TAGS,
    TOLERANCE,
    with_files,
    with_json,
    with_out,
    with_report,
)
from .streams import print_json

if TYPE_CHECKING:
    from robpca import Diagnosis


@command(FITTING, SEGMENTS, TAGS, READING, TOLERANCE, STABILITY, CLUSTER)
@with_files
@with_json
@with_report
@with_out
@option(
    "--all",
    "everything",
    is_flag=True,
    help="Print every finding and section, not just what fits one screen.",
)
@option("--detectors", is_flag=True, help="Also compare z-scores, the MAD and Isolation Forest.")
def run(
    files: list[str], json: bool, report: Path | None, out: Path | None, everything: bool, **options: Any
) -> None:
    """What is wrong, the components, and how far to trust them.

    Example: robpca diagnose data.csv --report report.html
    """
    from robpca import diagnose
    from robpca.io.write import protect

    if out is not None:
        from robpca.report.folder import table_paths

        protect(files, report, *table_paths(out).values())
    present(diagnose(files, **options), json, report, out, everything)


def present(
    diagnosis: Diagnosis, json: bool, report: Path | None, out: Path | None, everything: bool = False
) -> None:
    from robpca.io.write import write_text

    if report is not None:
        write_text(report, diagnosis.to_html())
    if out is not None:
        diagnosis.save(out)
    if json:
        print_json(diagnosis.to_dict())
        return
    from .views import diagnose as view

    view.show(diagnosis, report, out, everything=everything)
