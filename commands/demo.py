from __future__ import annotations

from pathlib import Path

from click import IntRange, argument, option

from .command import command
from .diagnose import present
from .options import with_json, with_report
from .streams import print_json


@command()
@argument("name", default="plant", help="reactor, plant (default), iris, wide, correlated or all.")
@option(
    "--out",
    type=Path,
    default="robpca-demo",
    metavar="DIR",
    help="The folder for the table and its report. Default robpca-demo.",
)
@option("--seed", type=IntRange(0), default=0, metavar="N", help="Seeds the table. Default 0.")
@with_json
@with_report
def run(name: str, out: Path, seed: int, json: bool, report: Path | None) -> None:
    """Write a sample table and diagnose it.

    Example: robpca demo plant --report plant.html
    """
    from robpca import InputError, diagnose
    from robpca.datasets import DEMOS
    from robpca.documents import document
    from robpca.io.write import protect, write_text

    from .views import demo as view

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
