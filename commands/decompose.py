from __future__ import annotations

from pathlib import Path
from typing import Any

from click import option

from .command import command
from .options import READING, SEED, TAGS, with_files, with_json
from .streams import print_json


@command(SEED, TAGS, READING)
@with_files
@option("--out", type=Path, required=True, metavar="DIR", help="The folder for low_rank.csv and sparse.csv.")
@option("--exact", is_flag=True, help="Allow no noise: the two tables add up to the input.")
@option("--sparsity", type=float, help="The weight of the sparse part. Default 1/sqrt(max(n, p)).")
@with_json
def run(files: list[str], out: Path, exact: bool, sparsity: float | None, json: bool, **options: Any) -> None:
    """Split a table into a low-rank and a sparse table.

    Example: robpca decompose data.csv --out parts
    """
    from robpca import Analysis
    from robpca.diagnosis.decomposition import decompose, split_paths, write_split
    from robpca.documents import document
    from robpca.io.write import protect

    protect(files, *split_paths(out))
    analysis = Analysis.of(files, **options)
    split = decompose(analysis.fitted, analysis.sample, exact, sparsity)
    write_split(analysis.subject, split, out)
    if json:
        figures = {name: value for name, value in vars(split).items() if name not in ("low_rank", "sparse")}
        print_json(document(table=analysis.table.summary(), decomposition=figures))
        return
    from .views import decompose as view

    view.show(analysis, split, split_paths(out))
