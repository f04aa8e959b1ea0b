"""What a caller can tell the reader. Each option overrides one guess."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from robpca.errors import InputError

MAX_COLUMNS = 100_000  # each costs time and memory, however few the rows
MAX_LINE = 4_000_000  # characters: 40 for each of the most columns
BY_MODE = "mode"  # for `by`: the modes that are found, unless a column has this name
SHAPES = ("wide", "long", "stacked", "pairs", "sheets")
LISTS = ("missing", "columns", "exclude", "series", "value", "good", "held", "where", "preprocess")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `read_table`. docs/reading.md has each guess.

    Parameters
    ----------
    sep : str, optional
        The character between cells, or "tab" or "space".
    decimal : "." or ",", optional
    encoding : str, optional
    header : int, optional
        The line of the column names, from 1; 0 for none.
    missing : sequence of str or float, optional
        The codes for a gap. They replace the guessed ones, such as -9999.
    sheet : str or int, optional
        A name, or a number from 1.
    time : str, optional
        The time column, or "none".
    day_first : bool, optional
        Whether 03/04 is the third of April.
    label : str, optional
        A column of classes, which is no measurement.
    by : str, optional
        A column that names each row's segment, or "mode" for the modes that are found.
    columns : sequence of str
        Take only these as measurements.
    exclude : sequence of str
        Leave these out.
    keep : sequence of str
        Measurements whatever they look like, if they are there.
    shape : "wide", "long", "stacked", "pairs" or "sheets", optional
        How the readings are laid out. docs/shapes.md has each shape.
    transpose : bool
        Each column is a sample.
    series : sequence of str
        The columns of a long or stacked table that name the tag or the asset.
    value : sequence of str
        Its columns of readings.
    good : sequence of str
        The qualities that count as good, or "any".
    step : str, float or timedelta, optional
        The step of the grid for tags with stamps of their own, such as "1min". A number is in seconds.
    held : sequence of str
        The tags that are logged on change, or "none".
    start, end : str, float or datetime, optional
        The first and the last time to take, both included; row numbers if there is no time column.
    where : str or sequence of str
        Take the rows that meet this, such as "Unit == A and Flow > 5".
    every : str, float or timedelta, optional
        Take the mean of each such length of time, such as "1h".
    kinds : mapping of str to str, optional
        For `every`: the columns that are "continuous", "angle", "state" or "counter".
    preprocess : str or sequence of str
        Any of "log", "snv", "derivative" and "derivative2", in the order given.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    missing: Sequence[str | float] | None = None
    sheet: str | int | None = None
    time: str | None = None
    day_first: bool | None = None
    label: str | None = None
    by: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    shape: str | None = None
    transpose: bool = False
    series: Sequence[str] = ()
    value: Sequence[str] = ()
    good: Sequence[str] = ()
    step: str | float | timedelta | None = None
    held: Sequence[str] = ()
    start: str | float | date | None = None
    end: str | float | date | None = None
    where: Sequence[str] = ()
    every: str | float | timedelta | None = None
    kinds: Mapping[str, str] | None = None
    preprocess: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.sep is not None:
            object.__setattr__(self, "sep", sep := SEPARATOR_NAMES.get(self.sep, self.sep))
            if len(sep.encode()) != 1 or sep in '"\r\n':
                raise InputError(f"--sep is {sep!r}. Give one ASCII character, or 'tab' or 'space'.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. Give '.' or ','.")
        if self.header is not None and self.header < 0:
            raise InputError("--header is the line of the column names, from 1, or 0 for none.")
        if self.shape not in (None, *SHAPES):
            raise InputError(f"--shape is {self.shape!r}. Give one of {', '.join(SHAPES)}.")
        for name in LISTS:
            if isinstance(value := getattr(self, name), str | int | float):
                object.__setattr__(self, name, [value])


def refuse_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"the table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If each sample is a column, save it with a row for each."
        )
