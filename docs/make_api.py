"""Write api.md from the docstrings. Run `python docs/make_api.py` after changing a public one."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import robpca
from robpca.diagnosis.settings import Settings
from robpca.io.options import ReadOptions

PAGE = Path(__file__).with_name("api.md")
LEAD = """# API

`python docs/make_api.py` writes this page from the docstrings. [Python](python.md) is the guide.
Functions also take the keywords under [Options](#options), as their signatures show. The examples leave out
`import numpy as np` and the import of the name that they show."""
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
LISTS = ("Parameters", "Attributes", "Returns")


def public() -> dict[str, Any]:
    """Every public function and class, by its name under `robpca`."""
    names = {name: getattr(robpca, name) for name in sorted(robpca.__all__, key=str.casefold)}
    return (
        {name: thing for name, thing in names.items() if callable(thing)}
        | {f"datasets.{name}": function for name, function in robpca.datasets.DEMOS.items()}
        | {f"plots.{name}": getattr(robpca.plots, name) for name in robpca.plots.__all__}
    )


def sections(thing: Any) -> dict[str, str]:
    """A numpydoc docstring by its headings. The summary has none."""
    parts = ["", *HEADING.split(inspect.getdoc(thing) or "")]
    return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(text: str) -> Iterator[tuple[str, str, str]]:
    """The names, the type and the description of each entry of a numpydoc list."""
    for entry in filter(None, re.split(r"\n+(?=\S)", text)):
        head, _, description = entry.partition("\n")
        names, _, kind = head.partition(" : ")
        yield names, kind, " ".join(description.split())


def call(name: str, thing: Any) -> str:
    """Without annotations, whose spelling differs from one version of Python or NumPy to the next."""
    own = (p for p in inspect.signature(thing).parameters.values() if p.name != "self")
    return f"{name}{inspect.Signature([p.replace(annotation=p.empty) for p in own])}"


def described(thing: Any) -> Iterator[str]:
    for heading, text in sections(thing).items():
        if heading in LISTS:
            yield f"**{heading}**"
            yield "\n".join(
                f"- `{names}`" + f" ({kind})" * bool(kind) + f": {description}" * bool(description)
                for names, kind, description in entries(text)
            )
        elif heading == "Examples":
            yield f"```pycon\n{text}\n```"
        elif heading != "Other Parameters":  # which are given once, under Options
            yield f"**{heading}**\n\n{text}" if heading else text


def in_brief(method: Any) -> str:
    """Its summary and what it returns, on one line."""
    parts = sections(method)
    returned = [
        " ".join(filter(None, [f"`{names}`", kind and f"({kind})"])) + (f": {text}" if text else ".")
        for names, kind, text in entries(parts.get("Returns", ""))
        if names != "self"
    ]
    return " ".join([*parts[""].split(), *(["Returns"] if returned else []), *returned])


def methods(name: str, kind: type, homes: dict[Any, str]) -> Iterator[str]:
    """Those that robpca documents. One that an earlier class has too is only linked."""
    for own, method in inspect.getmembers(kind, inspect.isroutine):
        function = inspect.unwrap(method)
        ours = inspect.isfunction(function) and function.__module__.startswith("robpca")
        if ours and function.__doc__ and not own.startswith("_"):
            home = homes.setdefault(function, name)
            told = in_brief(function) if home == name else f"As for [{home}](#{home.lower()})."
            yield f"- `{call(own, method)}`: {told}"


def blocks() -> Iterator[str]:
    yield LEAD
    homes: dict[Any, str] = {}
    for name, thing in public().items():
        yield f"## {name}"
        if inspect.isfunction(thing) or "Parameters" in sections(thing):
            yield f"`{call(name, thing)}`"
        yield from described(thing)
        if inspect.isclass(thing) and (lines := list(methods(name, thing, homes))):
            yield from ("**Methods**", "\n".join(lines))
    yield "## Options"
    for group in (ReadOptions, Settings):
        yield from described(group)


def page() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
