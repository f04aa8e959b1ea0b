from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from .options import CLUSTER, FITTING, READING, TAGS, Files, Json
from .shell import command, complain, print_json


@command(FITTING, TAGS, READING, CLUSTER)
def run(
    files: Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    alpha: Annotated[float, typer.Option(help="The share of healthy rows that may raise an alarm.")] = 0.01,
    lags: Annotated[
        int, typer.Option(help="Judge each row against what this many earlier rows predict.")
    ] = 0,
    smoothing: Annotated[float, typer.Option(help="The newest row's weight in the alarm statistic.")] = 1.0,
    window: Annotated[int | None, typer.Option(help="Rows in each window of the loading alarm.")] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Save a model for transform, check and monitor.

    Example: robpca fit healthy.csv -o plant.model
    """
    from robpca import Analysis
    from robpca.documents import document
    from robpca.models.saved import describe
    from robpca.models.storage import save_model
    from robpca.monitoring.fitting import fit_saved
    from robpca.monitoring.learning import check_options

    analysis = Analysis.of(files, **options)
    watching: dict[str, Any] = {"alpha": alpha, "lags": lags, "smoothing": smoothing, "window": window}
    check_options(**watching)  # before the fit, which may be long
    model, refusal = fit_saved(
        analysis.subject, analysis.settings, analysis.job, analysis.results, analysis.projection, **watching
    )
    save_model(model, output)
    if refusal:
        complain(f"warning: this model can transform, but not monitor: {refusal}")
    if json:
        print_json(
            document(table=analysis.summary, model=describe(model) | {"method": analysis.settings.method})
        )
        return
    from .views import outputs as view

    view.show_model(analysis, model, output)
