from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from click import Option, option

from .command import command
from .options import CLUSTER, FITTING, READING, TAGS, take, with_files, with_json
from .streams import complain, print_json

ALARMS = (
    Option(["--alpha"], type=float, help="The share of healthy rows that may raise an alarm. Default 0.01."),
    Option(
        ["--lags"], type=int, help="Judge each row against what this many earlier rows predict. Default 0."
    ),
    Option(["--smoothing"], type=float, help="The newest row's weight in the alarm statistic. Default 1."),
    Option(["--window"], type=int, help="Rows in each window of the loading alarm."),
)


@command(ALARMS, FITTING, TAGS, READING, CLUSTER)
@with_files
@option("-o", "--output", type=Path, required=True, metavar="MODEL", help="The model file to write.")
@option(
    "--add-to",
    type=Path,
    metavar="MODEL",
    help="Add these rows to a model as normal too, after the plant has changed.",
)
@with_json
def run(files: list[str], output: Path, add_to: Path | None, json: bool, **options: Any) -> None:
    """Save a model for transform, check and monitor.

    Example: robpca fit healthy.csv -o plant.model
    """
    from robpca import Analysis
    from robpca.documents import document
    from robpca.gate.rehearsal import rehearse
    from robpca.models.saved.model import describe
    from robpca.models.saved.storage import save_model
    from robpca.models.saved.tables import recipe_of
    from robpca.monitoring.baseline_fit import check_options, reference_of
    from robpca.monitoring.saved_fit import fit_saved

    if add_to is not None:
        _add(files, add_to, output, json, **options)
        return
    monitoring = take(ALARMS, options)
    analysis = Analysis.of(files, **options)
    check_options(**monitoring)  # before the fit, which may be long
    reference = reference_of(analysis.job, analysis.results)
    model, refusal = fit_saved(
        analysis.subject, analysis.settings, reference, analysis.projection, **monitoring
    )
    save_model(model := replace(model, reading=recipe_of(analysis.table)), output)
    if refusal:
        complain(f"warning: this model can transform, but not monitor: {refusal}")
    rehearsal = None if refusal else rehearse(reference, analysis.fitted)
    if json:
        described = describe(model) | {"method": analysis.settings.method, "gate": rehearsal}
        print_json(document(table=analysis.summary, model=described))
        return
    from .views import fit as view

    view.show_model(analysis, model, rehearsal, output)


def _add(
    files: list[str],
    path: Path,
    output: Path,
    json: bool,
    tags: Path | None = None,
    random_state: int = 0,
    **reading: Any,
) -> None:
    from robpca import InputError
    from robpca.documents import document
    from robpca.models.saved.model import describe
    from robpca.models.saved.storage import load_model, save_model
    from robpca.models.saved.tables import read_for
    from robpca.monitoring.saved_fit import with_table, with_tags

    if reading.keys() - {option.name for option in READING}:
        raise InputError(
            "with --add-to the model keeps its method, components and alarm settings. Leave those out."
        )
    model = with_tags(load_model(path), tags)
    table = read_for(files, model, **reading)
    model = with_table(model, table, random_state)
    save_model(model, output)
    if json:
        print_json(document(table=table.summary(), model=describe(model)))
        return
    from .views import fit as view

    view.show_added(table, model, output)
