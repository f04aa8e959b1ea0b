"""Options that several commands share, each declared once. Their names are the library's keywords."""

from __future__ import annotations

from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="A table, or - for standard input. Several files, or a folder, are read as one.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Report = Annotated[
    Path | None, typer.Option("--report", metavar="PAGE.html", help="Also write one HTML page.")
]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Also write plots and tables into this folder.")
]
Model = Annotated[list[Path], typer.Option("--model", metavar="MODEL", help="A model from `robpca fit`.")]


def only(models: list[Path]) -> Path:
    """The option is repeatable only so that a second one is refused, and not ignored."""
    if len(models) > 1:
        raise typer.BadParameter(
            "give one model, and run the command again for another.", param_hint="--model"
        )
    return models[0]


def _option(name: str, kind: Any, flags: str, text: str, metavar: str | None = None) -> Parameter:
    declared = typer.Option(*flags.split(), help=text, metavar=metavar, show_default=False)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, declared])


def _components(text: str) -> float:
    try:
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except ValueError:
        raise typer.BadParameter("give a count such as 3, or a share of variance such as 0.95.") from None


def _levels(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise typer.BadParameter("give shares such as 0.01,0.05,0.1.") from None


def _kinds(text: str) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in text.split(",")]
    if not all(name for name, _, _ in pairs):
        raise typer.BadParameter("give columns with their kinds, such as WD=angle,Fan=state.")
    return {name.strip(): kind.strip() for name, _, kind in pairs}


PARSERS = {"n_components": _components, "kinds": _kinds, "noise_levels": _levels}

READING = (
    _option(
        "columns", list[str], "--columns", "Use only these columns, or a range such as 1100:1300.", "A,B"
    ),
    _option("exclude", list[str], "--exclude", "Leave these columns out.", "A,B"),
    _option("time", str, "--time", "The time column, or none.", "COLUMN"),
    _option(
        "label", str, "--label", "A column that is no measurement, such as a class or a fault.", "COLUMN"
    ),
    _option("sep", str, "--sep", "The separator: a character, tab or space.", "CHAR"),
    _option("decimal", str, "--decimal", "The decimal mark: . or ,", "CHAR"),
    _option("encoding", str, "--encoding", "The text encoding, such as cp1252.", "NAME"),
    _option("header", int, "--header", "The line of the column names, from 1; 0 if there is none.", "LINE"),
    _option(
        "missing",
        list[str],
        "--missing",
        "A word or code for no value; repeatable. Replaces the guessed codes.",
        "VALUE",
    ),
    _option("sheet", str, "--sheet", "The sheet of a workbook, by name or number.", "NAME"),
    _option("day_first", bool, "--day-first/--month-first", "How to read 01/02/2024."),
    _option("shape", str, "--shape", "wide, long, stacked, pairs or sheets. Default: guessed.", "NAME"),
    _option("transpose", bool, "--transpose", "Each column is a sample."),
    _option("series", list[str], "--series", "The columns that name each row's tag or asset.", "A,B"),
    _option("value", list[str], "--value", "The column of readings, in long form.", "COLUMN"),
    _option("good", list[str], "--good", "A quality that counts as good, or any; repeatable.", "VALUE"),
    _option("step", str, "--step", "One grid for tags with stamps of their own, such as 1min.", "LENGTH"),
    _option("held", list[str], "--held", "The tags that are logged on change, or none.", "A,B"),
    _option("start", str, "--from", "The first time to take, such as 2026-03-01.", "TIME"),
    _option("end", str, "--to", "The last time to take. A date includes its whole day.", "TIME"),
    _option("where", list[str], "--where", 'Take only rows such as "Unit == A and Flow > 5".', "TEST"),
    _option("every", str, "--every", "Take the mean of every 10min, 1h or 1d.", "LENGTH"),
    _option("kinds", str, "--kinds", "For --every: continuous, angle, state or counter.", "A=KIND,B=KIND"),
    _option("preprocess", list[str], "--preprocess", "Any of log, snv, derivative, derivative2.", "A,B"),
)
CLUSTER = (
    _option("workers", int, "--workers", "Run on a local Dask cluster of this many processes.", "N"),
    _option("scheduler", str, "--scheduler", "Run on the Dask cluster at this address.", "ADDRESS"),
)
SEED = (_option("random_state", int, "--seed", "Seeds samples and simulations. Default 0.", "N"),)
COUNT = (
    _option(
        "n_components",
        str,
        "-k --components",
        "A count, or a share of variance such as 0.95. Default: chosen.",
        "K",
    ),
    _option(
        "max_error",
        float,
        "--max-error",
        "The fewest components that rebuild the table to this RMS error.",
        "E",
    ),
    _option(
        "scale",
        bool,
        "--scale/--no-scale",
        "Divide each column by its deviation (the default), or only centre it.",
    ),
    *SEED,
)
FITTING = (
    _option(
        "method", str, "--method", "robust (default), pcp, zscore-knn, isolation-forest or standard.", "NAME"
    ),
    *COUNT,
)
SEGMENTS = (
    _option(
        "by",
        str,
        "--by",
        "Also fit each value of this column on its own, or each mode with: --by mode.",
        "COLUMN",
    ),
)
TAGS = (
    _option(
        "tags",
        Path,
        "--tags",
        "What each column is: its kind, limits and instrument. `robpca tags` writes one.",
        "FILE",
    ),
)
TOLERANCE = (
    _option(
        "tolerance",
        float,
        "--tolerance",
        "Of the numerical rank, relative to the largest singular value. Default 1e-12.",
        "T",
    ),
)
STABILITY = (
    _option(
        "noise_levels",
        str,
        "--levels",
        "Noise to add, as shares of each column's spread. Default 0.01,0.05,0.1,0.2.",
        "A,B",
    ),
    _option("noise_level", float, "--level", "The level that decides. Default 0.1.", "SHARE"),
    _option(
        "noise_limit",
        float,
        "--noise-limit",
        "How far a stable component may move at that level. Default 0.05.",
        "SHARE",
    ),
    _option(
        "resampling_limit",
        float,
        "--resampling-limit",
        "How far it may move under resampling. Default 0.2.",
        "SHARE",
    ),
    _option(
        "repeats", int, "--repeats", "Refits for each test. Default: up to 60, by the table's size.", "N"
    ),
)
