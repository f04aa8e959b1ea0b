from __future__ import annotations

from pathlib import Path
from typing import Any

from click import Option, argument, option
from click.exceptions import Exit

from .command import command
from .exits import CANNOT
from .options import CLUSTER, FITTING, READING, TAGS, take, with_json, with_model, with_report
from .streams import complain, print_json

RULES = (
    Option(["--fail-on"], metavar="SEVERITY", help="error (default), warning, info or never."),
    Option(
        ["--fail"],
        multiple=True,
        metavar="CODE[:COLUMN]",
        help="A finding that fails at any severity, such as novel; repeatable.",
    ),
    Option(["--ignore"], multiple=True, metavar="CODE[:COLUMN]", help="A finding to ignore; repeatable."),
    Option(["--max-missing"], type=float, help="Share of cells that may be gaps."),
    Option(["--max-bad-cells"], type=float, help="Share of cells that may be bad."),
    Option(["--max-outlying-rows"], type=float, help="Share of rows that may be outlying."),
    Option(["--min-rows"], type=int, help="Least number of rows with values."),
    Option(["--min-rank"], type=int, help="Least number of independent columns."),
    Option(["--max-angle"], type=float, help="Degrees between standard and robust components."),
    Option(["--max-loading-change"], type=float, help="How far a loading vector may move."),
)


@command(RULES, FITTING, TAGS, READING, CLUSTER)
@argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    help="Tables to check, each on its own. A folder is one table.",
)
@with_model("Also hold each table against this baseline.", required=False)
@option("--config", type=Path, help="Rules. Default: robpca.toml, or [tool.robpca] in pyproject.toml.")
@option("--split", metavar="LENGTH", help="Check each part on its own: 1d, 8h, 30min or 500rows.")
@with_report
@option("--junit", type=Path, help="Also write the results as JUnit XML.")
@with_json
def run(
    files: list[str],
    model: Path | None,
    config: Path | None,
    split: str | None,
    report: Path | None,
    junit: Path | None,
    json: bool,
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
    from robpca.models.saved.storage import load_model

    protect(FILES, junit, report)
    rules = Rules.load(config, **take(RULES, options))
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
        from .views import check as view

        (view.show_gate if split is None else view.show_parts)(checked)
    raise Exit(CANNOT if len(checked) < len(results) else int(not all(checked)))
