"""The `robpca` command."""

from __future__ import annotations

import os

import click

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


class InOrder(click.Group):
    """Lists the commands as they were added, the usual ones first."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=InOrder,
    help=(
        "Find what is wrong with a table of measurements, "
        "and its principal components once that is set aside."
    ),
    epilog=(
        "Start with: robpca diagnose data.csv. Exit status: 0 done or passed, "
        "1 the gate failed, 2 could not do it."
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, message="robpca %(version)s", help="Show the version.")
def app() -> None:
    # Commands only write files. Under a notebook, this names a backend that may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    # Idle BLAS threads spin for 2 to this power of cycles, by default a tenth of a second, beside our own.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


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
    app.add_command(module.run)
