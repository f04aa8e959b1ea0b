"""A table that has been read: its measurements, and everything that was guessed or set aside."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.origin import Origin
from robpca.io.store import Store
from robpca.io.values.censored import Censored
from robpca.io.values.sentinels import is_code
from robpca.io.values.words import Words
from robpca.numerics.arrays import Floats, Ints, blocks
from robpca.numerics.spans import Tally
from robpca.wording import listing

R = TypeVar("R")


@dataclass(frozen=True)
class Ignored:
    column: str
    reason: str


@dataclass(frozen=True)
class TextColumn:
    name: str
    cells: pa.ChunkedArray
    decimal: str = "."

    def take(self, rows: Ints) -> list[str]:
        return self.cells.take(rows).to_pylist()


@dataclass(frozen=True)
class Unread:
    """Cells of one column that were read as gaps, and what they said."""

    column: int
    texts: tuple[str, ...]
    tally: Tally
    cells: Words | None = None  # of words; the place of a code is found from the numbers


@dataclass(frozen=True)
class Selection:
    """From the parsed columns to the measurements: pick them out, and blank their sentinels."""

    positions: Ints
    sentinels: tuple[tuple[int, float], ...]  # (measurement column, code)
    blank: tuple[int, ...] = ()  # measurement columns to leave out of account

    def __call__(self, parsed: Floats) -> Floats:
        whole = np.array_equal(self.positions, np.arange(parsed.shape[1]))
        X = parsed if whole and not (self.sentinels or self.blank) else parsed.take(self.positions, axis=1)
        for column, code in self.sentinels:
            X[is_code(X[:, column], code), column] = np.nan
        for column in self.blank:
            X[:, column] = np.nan
        return X


@dataclass(frozen=True)
class TableSummary:
    name: str
    rows: int
    columns: tuple[str, ...]
    units: dict[str, str]
    time_column: str | None
    missing_cells: int
    ignored: tuple[Ignored, ...]
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        """The name without its folders, for a page that may be forwarded."""
        return PurePath(self.name).name or self.name

    @property
    def remarks(self) -> list[str]:
        """The notes, then the columns that were left out."""
        reasons = defaultdict(list)
        for entry in self.ignored:
            reasons[entry.reason].append(entry.column)
        return [*self.notes, *(f"left out {listing(names)} ({reason})" for reason, names in reasons.items())]


@dataclass(frozen=True, repr=False)
class Table:
    """Measurements by row and column. A large table stays on disk; `map` and `take` reach it in pieces.

    Attributes
    ----------
    name : str
    rows : int
    columns, units : tuple of str
        Of the measurements.
    values : (n, p) array
    time_column : str or None
    notes : tuple of str
        Each guess, with the option that overrides it.
    ignored : tuple
        Each `column` that was left out, with its `reason`.

    Examples
    --------
    >>> from robpca import read_table
    >>> table = read_table({"T": [20.5, 21.7, 22.1], "p": [1.2, 1.4, 1.3]})
    >>> table.take([2, 0]).tolist()
    [[22.1, 1.3], [20.5, 1.2]]
    """

    name: str
    rows: int
    columns: tuple[str, ...]
    header: tuple[str, ...]  # every column of the source, measurement or not
    identifiers: frozenset[str]  # columns whose numbers seem to be names
    units: tuple[str, ...]
    low: Floats  # of each column; NaN for an empty one
    high: Floats
    gaps: Ints  # in each column: blanks, words, infinities and sentinels
    words: tuple[Unread, ...]
    sentinels: tuple[Unread, ...]
    clock: Clock | None
    row_labels: TextColumn | None
    label: TextColumn | None
    segments: TextColumn | None
    ignored: tuple[Ignored, ...]
    notes: tuple[str, ...]  # each guess, with the option that overrides it
    cut: bool  # a file ends in the middle of a row
    store: Store
    selection: Selection
    censored: Mapping[int, Censored] = field(default_factory=dict)  # by column; entered as numbers
    origin: Origin | None = None  # if the source has another shape
    held: Mapping[str, int] = field(default_factory=dict)  # tags logged on change, and their first rows
    sampled: frozenset[str] = frozenset()  # tags logged less often than the rows
    source_rows: Ints | None = None  # if rows were chosen: where each was, or the first of those in its mean
    rows_read: int | None = None  # and how many there were
    recipe: Mapping[str, Any] = field(default_factory=dict)  # the options that read a later batch alike
    sides: Mapping[str, TextColumn] = field(default_factory=dict)  # only while its rows are being chosen
    has_clutter: bool = True  # some of its source's rows may be blanks, remarks or totals

    def __repr__(self) -> str:
        return f"<Table {self.name}: {self.rows:,} rows, {len(self.columns):,} measurement columns>"

    @property
    def time_column(self) -> str | None:
        return self.clock.name if self.clock else None

    @property
    def values(self) -> Floats:
        """All the measurements as one array, with NaN for gaps."""
        return self.take(np.arange(self.rows))

    def summary(self) -> TableSummary:
        units = {name: unit for name, unit in zip(self.columns, self.units, strict=True) if unit}
        gaps = int(self.gaps.sum())
        return TableSummary(
            self.name, self.rows, self.columns, units, self.time_column, gaps, self.ignored, self.notes
        )

    def take(self, rows: ArrayLike) -> Floats:
        """The measurements of these rows, which count from 0 and may come in any order."""
        rows = np.asarray(rows)
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= self.rows)).any():
            rows = np.arange(self.rows)[rows if rows.size else slice(0)]  # a mask or negatives, as in NumPy
        if (rows[1:] > rows[:-1]).all():
            return self.selection(self.store.take(rows))
        distinct, order = np.unique(rows, return_inverse=True)
        return self.take(distinct)[order]

    def map(
        self, function: Callable[[int, Floats], R], chunk_rows: int | None = None, margin: int = 0
    ) -> Iterator[R]:
        """`function(first row, chunk)` for each chunk, in order, on all cores."""
        return self.store.map(partial(_selected, function, self.selection), chunk_rows, margin)

    def select(self, columns: Ints) -> Table:
        """The same rows with only these columns, in this order."""
        place = {old: new for new, old in enumerate(columns.tolist())}
        sentinels = self.selection.sentinels
        coded = tuple((int(new), code) for old, code in sentinels for new in np.flatnonzero(columns == old))
        return replace(
            self,
            columns=tuple(self.columns[j] for j in columns),
            units=tuple(self.units[j] for j in columns),
            low=self.low[columns],
            high=self.high[columns],
            gaps=self.gaps[columns],
            words=tuple(replace(u, column=place[u.column]) for u in self.words if u.column in place),
            sentinels=tuple(replace(u, column=place[u.column]) for u in self.sentinels if u.column in place),
            censored={new: self.censored[old] for old, new in place.items() if old in self.censored},
            selection=Selection(self.selection.positions[columns], coded),
        )

    def as_written(self) -> Table:
        """With codes such as -9999 as the numbers that they are."""
        return replace(self, selection=replace(self.selection, sentinels=()))

    def named(self, columns: Sequence[str]) -> Table:
        """The same rows with just these columns, matched by name in any letter case."""
        found = self.find(columns)
        if gone := [name for name, j in zip(columns, found, strict=True) if j is None]:
            raise InputError(f"it lacks {listing(gone)}, which the model needs. Check the export.", self.name)
        return self.select(np.array(found))

    def find(self, columns: Sequence[str]) -> list[int | None]:
        return Names(self.columns).find_each(columns)

    def numbers(self, rows: ArrayLike) -> Ints:
        """What users call these rows: their numbers from 1, before any were chosen."""
        return (np.asarray(rows) if self.source_rows is None else self.source_rows[np.asarray(rows)]) + 1

    def renumbered(self, spans: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
        """Spans that count this table's rows from 1, in its `numbers`."""
        return tuple(map(tuple, self.numbers(np.array(spans, int).reshape(-1, 2) - 1).tolist()))

    def rows_numbered(self, numbers: ArrayLike) -> Ints:
        """The reverse of `numbers`. A row that was left out gives the next that is there."""
        if self.source_rows is None:
            return np.asarray(numbers) - 1
        order = np.argsort(self.source_rows)
        return order[
            np.searchsorted(self.source_rows[order], np.asarray(numbers) - 1).clip(max=self.rows - 1)
        ]

    @property
    def is_computed(self) -> bool:
        """Whether its values are means or were preprocessed, and so are no cells of the source."""
        return bool(self.recipe.keys() & {"every", "preprocess"})

    def row_names(self, rows: Ints) -> list[str]:
        """The time stamp or label of each row; empty strings if the table has neither."""
        if self.clock:
            return self.clock.stamps(rows)
        return [""] * len(rows) if self.row_labels is None else self.row_labels.take(rows)

    def row_blocks(self) -> Iterator[Ints]:
        """All the rows, in blocks that suit a table of results."""
        return (np.arange(part.start, part.stop) for part in blocks(self.rows, 1))

    def row_frame(self, rows: Ints) -> pd.DataFrame:
        """The first columns of any table of results: the row's number from 1, and its time or label."""
        frame = pd.DataFrame({"row": self.numbers(rows)})
        if self.clock or self.row_labels:
            frame["time" if self.clock else "label"] = self.row_names(rows)
        return frame

    def words_in(self, column: int) -> Words | None:
        return next((unread.cells for unread in self.words if unread.column == column), None)

    def index(self) -> pd.Index | None:
        if clock := self.clock:
            return pd.Index(clock.datetimes() if clock.kind == "date" else clock.seconds, name=clock.name)
        labels = self.row_labels
        return None if labels is None else pd.Index(labels.cells.to_pylist(), name=labels.name)

    def to_frame(self) -> pd.DataFrame:
        """The measurements, indexed by time or by row label where there is one."""
        return pd.DataFrame(self.values, self.index(), list(self.columns))


def _selected(function: Callable[[int, Floats], R], selection: Selection, first: int, parsed: Floats) -> R:
    return function(first, selection(parsed))
