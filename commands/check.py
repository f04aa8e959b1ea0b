from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import CLUSTER, FITTING, READING, TAGS, Json, only
from .shell import CANNOT, command, complain, print_json


@command(FITTING, TAGS, READING, CLUSTER)
def run(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Tables to check, each on its own. A folder is one table."),
    ],
    models: Annotated[
        list[Path] | None,
        typer.Option("--model", metavar="MODEL", help="Also hold each table against this baseline."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Rules. Default: robpca.toml, or [tool.robpca] in pyproject.toml.")
    ] = None,
    fail_on: Annotated[
        str | None, typer.Option(metavar="SEVERITY", help="error (default), warning, info or never.")
    ] = None,
    fail: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE[:COLUMN]", help="A finding that fails at any severity, such as novel; repeatable."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE[:COLUMN]", help="A finding to ignore; repeatable.")
    ] = None,
    max_missing: Annotated[float | None, typer.Option(help="Share of cells that may be gaps.")] = None,
    max_bad_cells: Annotated[float | None, typer.Option(help="Share of cells that may be bad.")] = None,
    max_outlying_rows: Annotated[
        float | None, typer.Option(help="Share of rows that may be outlying.")
    ] = None,
    min_rows: Annotated[int | None, typer.Option(help="Least number of rows with values.")] = None,
    min_rank: Annotated[int | None, typer.Option(help="Least number of independent columns.")] = None,
    max_angle: Annotated[
        float | None, typer.Option(help="Degrees between standard and robust components.")
    ] = None,
    max_loading_change: Annotated[
        float | None, typer.Option(help="How far a loading vector may move.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Check each part on its own: 1d, 8h, 30min or 500rows."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Also write the results as an HTML page.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Also write the results as JUnit XML.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """The gate: exit 0 passed, 1 failed, 2 could not check.

    Example: robpca check tonight.csv --model plant.model --junit gate.xml
    """
    from robpca import InputError, Rules, check, check_parts
    from robpca.gate.junit import junit as as_junit
    from robpca.gate.outcome import GateResult, combined
    from robpca.gate.rules import FILES
    from robpca.io.write import protect, write_text
    from robpca.models.storage import load_model

    model = only(models) if models else None
    protect(FILES, junit, report)
    rules = Rules.load(
        config,
        fail_on=fail_on,
        fail=fail,
        ignore=ignore,
        max_missing=max_missing,
        max_bad_cells=max_bad_cells,
        max_outlying_rows=max_outlying_rows,
        min_rows=min_rows,
        min_rank=min_rank,
        max_angle=max_angle,
        max_loading_change=max_loading_change,
    )
    saved = None if model is None else load_model(model)
    results: dict[str, GateResult | str] = {}
    for file in files:
        try:
            if split is None:
                results[file] = check(file, rules, model=saved, **options)
            else:
                results |= check_parts(file, split, rules, model=saved, **options)
        except InputError as error:
            results[file] = str(error)
    for result in results.values():
        if isinstance(result, str):
            complain(result)

    checked = [result for result in results.values() if not isinstance(result, str)]
    if junit is not None:
        write_text(junit, as_junit(results))
    if report is not None:
        from robpca.report.gate import gate_page

        write_text(report, gate_page(results))
    if json:
        print_json(combined(results, several=split is not None))
    else:
        from .views import gate as view

        (view.show_gate if split is None else view.show_parts)(checked)
    raise typer.Exit(CANNOT if len(checked) < len(results) else int(not all(checked)))
