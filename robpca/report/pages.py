"""The HTML pages. Each is one file with no script and no outside request; templates escape everything."""

from __future__ import annotations

from base64 import b64encode
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from robpca import wording
from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.findings import grouped
from robpca.diagnosis.sections import Sections
from robpca.diagnosis.settings import Settings
from robpca.monitoring.report import Monitoring
from robpca.report import figures, sentences
from robpca.report.figures import Picture
from robpca.version import __version__

MOST_ILLUSTRATED = 10


def diagnosis_page(diagnosis: Sections) -> str:
    analysis = diagnosis.analysis
    general, findings = figures.general_pictures(analysis), grouped(diagnosis.findings)
    pictures = [
        figures.finding_picture(analysis, finding, general) for finding in findings[:MOST_ILLUSTRATED]
    ]
    beside = {i: picture for i, picture in enumerate(pictures) if picture not in pictures[:i]}
    used = {picture.name for picture in pictures if picture}
    further = [*figures.loading_pictures(analysis, diagnosis.components)[:1], *general.values()]
    further += [figures.pursuit_picture(analysis)] * (analysis.settings.method == "pcp")
    return render(
        "diagnosis.html",
        result=diagnosis,
        table=diagnosis.table,
        findings=findings,
        beside=beside,
        pictures={picture.name: picture for picture in further if picture.name not in used},
        options=options_of(analysis.settings),
    )


def comparison_page(analysis: Analysis, comparison: Comparison) -> str:
    general = figures.general_pictures(analysis)
    pictures = [
        general["scree"],
        *figures.loading_pictures(analysis, comparison),
        general["outlier_map"],
        general["cell_map"],
    ]
    return render(
        "comparison.html",
        comparison=comparison,
        table=analysis.summary,
        pictures=pictures,
        options=options_of(analysis.settings),
    )


def monitoring_page(result: Monitoring) -> str:
    assert result.table is not None
    options = {name: getattr(result.watch, name) for name in ("alpha", "lags", "smoothing")}
    pictures = figures.monitoring_pictures(result)
    return render(
        "monitoring.html", result=result, table=result.table.summary(), pictures=pictures, options=options
    )


def framed(page: str) -> str:
    """For a notebook: the page in a frame, so that its style stays its own."""
    return (
        f'<iframe sandbox srcdoc="{escape(page)}" title="robpca diagnosis" '
        'style="width:100%;height:48rem;border:0"></iframe>'
    )


def options_of(settings: Settings) -> dict[str, Any]:
    """The method, scaling and seed, and whatever else is not the default."""
    always, default = ("method", "scale", "random_state"), Settings()
    own = {name: value for name, value in vars(settings).items() if name != "tags"}
    return {
        name.replace("random_state", "seed"): v
        for name, v in own.items()
        if name in always or v != getattr(default, name)
    }


def _image(picture: Picture) -> str:
    return "data:image/svg+xml;base64," + b64encode(picture.render("svg")).decode()


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("robpca.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "image": _image,
        "percent": wording.percent,
        "amount": wording.amount,
        "listing": wording.listing,
    }
    environment.globals |= {"say": sentences, "count": wording.count, "version": __version__}
    return environment.get_template(template).render(**values)
