"""What the pages share. Each is one file with no script and no outside request, and escapes everything."""

from __future__ import annotations

import re
from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from robpca import wording
from robpca.diagnosis.settings import Settings
from robpca.report import sentences
from robpca.version import __version__

COMMAND = re.compile(r"`((?:robpca|--)[^`]*)`")
STAMP = re.compile(r"\b\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?")
LONGEST_TEXT = 2000  # characters: a cell or a name can be of any length, and a page cannot


def framed(page: str) -> str:
    """For a notebook: the page in a frame, so that its style stays its own."""
    # Without a base of its own, a link within the page would load the notebook into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<iframe sandbox srcdoc="{escape(page)}" title="robpca report" '
        'style="width:100%;height:48rem;border:0"></iframe>'
    )


def options_of(settings: Settings) -> dict[str, Any]:
    """The method, scaling and seed, and whatever else is not the default."""
    always, default = ("method", "scale", "random_state"), Settings()
    return {
        name.replace("random_state", "seed"): value
        for name, value in vars(settings).items()
        if name != "tags" and (name in always or value != getattr(default, name))
    }


def _prose(text: str) -> Markup:
    """With its commands as code, and its time stamps unbroken."""
    marked = COMMAND.sub(r"<code>\1</code>", escape(_text(text)))
    return Markup(STAMP.sub(r"<time>\g<0></time>", marked))


def _text(value: Any) -> Any:
    if type(value) is not str:
        return value
    return wording.printable(value[:LONGEST_TEXT]) + ("…" if len(value) > LONGEST_TEXT else "")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("robpca.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_text,
    )
    environment.filters |= {
        "prose": _prose,
        "lookup": lambda key, mapping: mapping[key],
        "with_unit": wording.with_unit,
        "percent": wording.percent,
        "amount": wording.amount,
        "listing": wording.listing,
    }
    environment.globals |= {"say": sentences, "count": wording.count, "version": __version__}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
