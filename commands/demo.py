from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .diagnose import present
from .options import Json, Report
from .shell import command, print_json


@command()
def run(
    name: Annotated[str, typer.Argument(help="reactor, plant, iris, wide, correlated or all.")] = "plant",
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The folder for the table and its report.")
    ] = Path("robpca-demo"),
    seed: Annotated[int, typer.Option(min=0)] = 0,
    json: Json = False,
    report: Report = None,
) -> None:
    """Write a sample table and diagnose it.

    Example: robpca demo plant --report plant.html
    """
    from robpca import InputError, diagnose
    from robpca.datasets import DEMOS
    from robpca.documents import document
    from robpca.io.write import protect, write_text

    from .views import outputs as view

    if name != "all" and name not in DEMOS:
        raise InputError(f"there is no demo {name!r}. Give one of {', '.join(DEMOS)}, or all.")
    documents = {}
    for own in DEMOS if name == "all" else [name]:
        data, path = DEMOS[own](seed), out / f"{own}.csv"
        text = data.frame.to_csv(index=data.frame.index.name is not None, lineterminator="\n")
        page = report and (report.with_stem(f"{report.stem}-{own}") if name == "all" else report)
        protect((), path, page)
        if path.is_file() and path.read_bytes() != text.encode():
            raise InputError("another table has this name. Move it, or give --out another folder.", str(path))
        write_text(path, text)
        diagnosis = diagnose(path, label=data.label)
        if not json:
            view.show_planted(data, path)
            present(diagnosis, False, page, None)
        elif page:
            write_text(page, diagnosis.to_html())
        documents[own] = diagnosis.to_dict() | document(planted=data.planted)
    if json:
        print_json(document(demos=documents) if name == "all" else documents[name])
