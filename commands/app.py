"""The `robpca` command."""

from __future__ import annotations

import os
from typing import Annotated

import typer

from robpca import __version__

from . import (
    changes,
    check,
    clean,
    compare,
    decompose,
    demo,
    diagnose,
    fit,
    interpret,
    monitor,
    outliers,
    rank,
    stability,
    tags,
    transform,
)

app = typer.Typer(
    help=(
        "Find what is wrong with a table of measurements, "
        "and its principal components once that is set aside."
    ),
    epilog=(
        "Start with: robpca diagnose data.csv. Exit status: 0 done or passed, "
        "1 the gate failed, 2 could not do it."
    ),
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for module in (
    diagnose,
    check,
    changes,
    compare,
    outliers,
    clean,
    decompose,
    rank,
    stability,
    interpret,
    tags,
    fit,
    transform,
    monitor,
    demo,
):
    app.command(module.__name__.rpartition(".")[2])(module.run)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"robpca {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    # Commands only write files. Under a notebook, this names a backend that may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
