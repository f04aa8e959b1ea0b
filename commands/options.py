"""Options that several commands share, each declared once. Their names are the library's keywords."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from click import BadParameter, Context, Option, Parameter, argument, option

Function = TypeVar("Function", bound=Callable[..., None])

with_files = argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    help="A table, or - for standard input. Several files, or a folder, are read as one.",
)
with_json = option("--json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
with_report = option("--report", type=Path, metavar="PAGE.html", help="Also write one HTML page.")
with_out = option("--out", type=Path, metavar="DIR", help="Also write plots and tables into this folder.")


def with_model(
    text: str = "A model from `robpca fit`.", required: bool = True
) -> Callable[[Function], Function]:
    """The option is repeatable only so that a second one is refused, and not ignored."""

    def only(_: Context, __: Parameter, models: tuple[Path, ...]) -> Path | None:
        if len(models) > 1:
            raise BadParameter("give one model, and run the command again for another.")
        return models[0] if models else None

    return option(
        "--model", type=Path, multiple=True, required=required, callback=only, metavar="MODEL", help=text
    )


def take(group: Iterable[Option], given: dict[str, Any]) -> dict[str, Any]:
    """Move one group's options out of those that were given."""
    return {own.name: given.pop(own.name) for own in group if own.name in given}


def listed(entries: Iterable[str]) -> list[str]:
    """The words of an option that may be repeated, or hold several with commas between."""
    return [word.strip() for entry in entries for word in entry.split(",")]


def _components(text: str) -> float:
    try:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        raise BadParameter("give a count such as 3, or a share of variance such as 0.95.") from None


def _levels(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise BadParameter("give shares such as 0.01,0.05,0.1.") from None


def _kinds(text: str) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in text.split(",")]
    if not all(name for name, _, _ in pairs):
        raise BadParameter("give columns with their kinds, such as WD=angle,Fan=state.")
    return {name.strip(): kind.strip() for name, _, kind in pairs}


READING = (
    Option(
        ["--columns"],
        multiple=True,
        metavar="A,B",
        help="Use only these columns, or a range such as 1100:1300.",
    ),
    Option(["--exclude"], multiple=True, metavar="A,B", help="Leave these columns out."),
    Option(["--time"], metavar="COLUMN", help="The time column, or none."),
    Option(
        ["--label"], metavar="COLUMN", help="A column that is no measurement, such as a class or a fault."
    ),
    Option(["--sep"], metavar="CHAR", help="The separator: a character, tab or space."),
    Option(["--decimal"], metavar="CHAR", help="The decimal mark: . or ,"),
    Option(["--encoding"], metavar="NAME", help="The text encoding, such as cp1252."),
    Option(
        ["--header"],
        type=int,
        metavar="LINE",
        help="The line of the column names, from 1; 0 if there is none.",
    ),
    Option(
        ["--missing"],
        multiple=True,
        metavar="VALUE",
        help="A word or code for no value; repeatable. Replaces the guessed codes.",
    ),
    Option(["--sheet"], metavar="NAME", help="The sheet of a workbook, by name or number."),
    Option(["--day-first/--month-first"], default=None, help="How to read 01/02/2024."),
    Option(["--shape"], metavar="NAME", help="wide, long, stacked, pairs or sheets. Default: guessed."),
    Option(["--transpose"], is_flag=True, default=None, help="Each column is a sample."),
    Option(["--series"], multiple=True, metavar="A,B", help="The columns that name each row's tag or asset."),
    Option(["--value"], multiple=True, metavar="COLUMN", help="The column of readings, in long form."),
    Option(
        ["--good"], multiple=True, metavar="VALUE", help="A quality that counts as good, or any; repeatable."
    ),
    Option(["--step"], metavar="LENGTH", help="One grid for tags with stamps of their own, such as 1min."),
    Option(["--held"], multiple=True, metavar="A,B", help="The tags that are logged on change, or none."),
    Option(["--from", "start"], metavar="TIME", help="The first time to take, such as 2026-03-01."),
    Option(["--to", "end"], metavar="TIME", help="The last time to take. A date includes its whole day."),
    Option(
        ["--where"], multiple=True, metavar="TEST", help='Take only rows such as "Unit == A and Flow > 5".'
    ),
    Option(["--every"], metavar="LENGTH", help="Take the mean of every 10min, 1h or 1d."),
    Option(
        ["--kinds"],
        type=_kinds,
        metavar="A=KIND,B=KIND",
        help="For --every: continuous, angle, state or counter.",
    ),
    Option(["--preprocess"], multiple=True, metavar="A,B", help="Any of log, snv, derivative, derivative2."),
)
CLUSTER = (
    Option(["--workers"], type=int, metavar="N", help="Run on a local Dask cluster of this many processes."),
    Option(["--scheduler"], metavar="ADDRESS", help="Run on the Dask cluster at this address."),
)
SEED = (
    Option(
        ["--seed", "random_state"], type=int, metavar="N", help="Seeds samples and simulations. Default 0."
    ),
)
COUNT = (
    Option(
        ["-k", "--components", "n_components"],
        type=_components,
        metavar="K",
        help="A count, or a share of variance such as 0.95. Default: chosen.",
    ),
    Option(
        ["--max-error"],
        type=float,
        metavar="E",
        help="The fewest components that rebuild the table to this RMS error.",
    ),
    Option(
        ["--scale/--no-scale"],
        default=None,
        help="Divide each column by its deviation (the default), or only centre it.",
    ),
    *SEED,
)
FITTING = (
    Option(
        ["--method"], metavar="NAME", help="robust (default), pcp, zscore-knn, isolation-forest or standard."
    ),
    *COUNT,
)
SEGMENTS = (
    Option(
        ["--by"],
        metavar="COLUMN",
        help="Also fit each value of this column on its own, or each mode with: --by mode.",
    ),
)
TAGS = (
    Option(
        ["--tags"],
        type=Path,
        metavar="FILE",
        help="What each column is: its kind, limits and instrument. `robpca tags` writes one.",
    ),
)
TOLERANCE = (
    Option(
        ["--tolerance"],
        type=float,
        metavar="T",
        help="Of the numerical rank, relative to the largest singular value. Default 1e-12.",
    ),
)
STABILITY = (
    Option(
        ["--levels", "noise_levels"],
        type=_levels,
        metavar="A,B",
        help="Noise to add, as shares of each column's spread. Default 0.01,0.05,0.1,0.2.",
    ),
    Option(
        ["--level", "noise_level"], type=float, metavar="SHARE", help="The level that decides. Default 0.1."
    ),
    Option(
        ["--noise-limit"],
        type=float,
        metavar="SHARE",
        help="How far a stable component may move at that level. Default 0.05.",
    ),
    Option(
        ["--resampling-limit"],
        type=float,
        metavar="SHARE",
        help="How far it may move under resampling. Default 0.2.",
    ),
    Option(
        ["--repeats"],
        type=int,
        metavar="N",
        help="Refits for each test. Default: up to 60, by the table's size.",
    ),
)
