"""One block of cells to numbers, with a census that merges with the next block's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.columns.quality import without_bad
from robpca.io.columns.roles import Roles, guess_roles, time_cells
from robpca.io.formats.clutter import find_clutter
from robpca.io.formats.grid import Block, Grid
from robpca.io.layout.decimals import mark_in
from robpca.io.options import ReadOptions
from robpca.io.values.cells import all_text, as_text, is_numeric
from robpca.io.values.censored import Censored, limits_in
from robpca.io.values.numbers import is_missing, parse_numbers, tidy
from robpca.io.values.quantities import in_unit
from robpca.io.values.sentinels import CODES, find_codes
from robpca.io.values.times import read_times
from robpca.io.values.words import Words
from robpca.numerics.arrays import Bools, Floats, Ints, extremes
from robpca.numerics.spans import Tally

MOST_WORDS = 30  # distinct ones of a column that are remembered, so that free text takes no memory


def missing_codes(options: ReadOptions) -> list[float] | None:
    """The numbers among the caller's spellings of "missing"; None if the codes are to be guessed."""
    if options.missing is None:
        return None
    numbers = parse_numbers(pa.array([str(entry) for entry in options.missing], pa.string()), ".")
    return numbers[np.isfinite(numbers)].tolist()


@dataclass
class Census:
    """What the candidate columns hold. Rows count from the first one seen."""

    rows: int
    numbers: Ints  # cells with a number, codes included
    low: Floats  # codes left out
    high: Floats
    words: dict[int, Tally] = field(default_factory=dict)
    vocabulary: dict[int, Counter[str]] = field(default_factory=dict)
    word_cells: dict[int, list[Words]] = field(default_factory=dict)
    codes: dict[tuple[int, float], Tally] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    short_rows: int = 0
    cut: bool = False
    censored: dict[int, Censored] = field(default_factory=dict)

    def absorb(self, later: Census) -> None:
        for column, tally in later.words.items():
            self.words[column] = self.words.get(column, Tally()) + tally.shifted(self.rows)
            known = self.vocabulary.get(column, Counter()) + later.vocabulary[column]
            self.vocabulary[column] = Counter(dict(known.most_common(MOST_WORDS)))
            shifted = (replace(own, row=own.row + self.rows) for own in later.word_cells[column])
            self.word_cells.setdefault(column, []).extend(shifted)
        for column, bounded in later.censored.items():
            self.censored[column] = self.censored.get(column, Censored()).followed_by(bounded, self.rows)
        for key, tally in later.codes.items():
            self.codes[key] = self.codes.get(key, Tally()) + tally.shifted(self.rows)
        self.rows += later.rows
        self.numbers = self.numbers + later.numbers
        self.low, self.high = np.fmin(self.low, later.low), np.fmax(self.high, later.high)
        self.left_out += later.left_out
        self.short_rows += later.short_rows
        self.cut |= later.cut


@dataclass(frozen=True)
class Parsed:
    values: Floats  # data rows by candidate columns; words and infinities are NaN, codes are still there
    is_data: Bools  # for each row of the block
    census: Census
    times: tuple[Floats, ...]  # one for each spelling
    texts: dict[int, pa.Array]  # row labels, the label and the segments, by position


@dataclass(frozen=True)
class _WordCells:
    """The cells of a block that hold something other than a number. Those of a column lie together."""

    row: Ints
    column: Ints
    text: pa.Array

    def in_rows(self, keep: Bools) -> _WordCells:
        kept = keep[self.row]
        return _WordCells((np.cumsum(keep) - 1)[self.row[kept]], self.column[kept], self.text.filter(kept))

    def by_column(self, among: Bools) -> Iterator[tuple[int, Ints, pa.Array]]:
        row, column, text = self.row[among], self.column[among], self.text.filter(among)
        for first, last in pairwise(np.flatnonzero(np.diff(column, prepend=-1, append=-1)).tolist()):
            yield int(column[first]), row[first:last], text[first:last]


@dataclass(frozen=True)
class Parser:
    """Everything that is guessed once, so that any block can be parsed anywhere."""

    roles: Roles
    decimals: Sequence[str]
    preamble: Sequence[Sequence[str]] | None
    missing_words: Sequence[str]
    codes: Sequence[float]
    decimals_open: bool = False

    @classmethod
    def of(cls, grid: Grid, roles: Roles, options: ReadOptions) -> Parser:
        codes, words = missing_codes(options), [str(entry) for entry in options.missing or ()]
        layout, codes_sought = grid.layout, CODES if codes is None else codes
        return cls(roles, layout.decimals, grid.preamble, words, codes_sought, layout.decimals_open)

    def __call__(self, load: Callable[[], Block]) -> Parsed:
        block, roles = load(), self.roles
        values, words = self._numbers(without_bad(block.cells, roles.qualities))
        times = read_times(roles.spellings, time_cells(block.cells, roles.time) if roles.time else [])
        keep, clutter = np.ones(len(values), bool), self._clutter(block, values, times, words)
        if clutter:
            keep[np.concatenate(list(clutter.values()))] = False
            values, times, words = values[keep], [seconds[keep] for seconds in times], words.in_rows(keep)
        census = self._census(values, words)
        census.left_out.update({reason: len(rows) for reason, rows in clutter.items()})
        census.short_rows, census.cut = block.short_rows, block.cut
        side = {roles.row_label, roles.label, roles.segment}
        texts = {i: tidy(as_text(block.cells[i])).filter(keep) for i in side if i is not None}
        return Parsed(np.ascontiguousarray(values), keep, census, tuple(times), texts)

    def _clutter(
        self, block: Block, values: Floats, times: Sequence[Floats], words: _WordCells
    ) -> dict[str, Ints]:
        """The rows that are no data, by their reason. Only text and sheets have any."""
        if self.preamble is None:
            return {}
        timed = np.isfinite(times).sum(axis=0) > 0 if times else None
        numeric_lead = self.roles.candidates[:1] == (0,) and np.isfinite(values[:, 0]).any()
        return find_clutter(
            block, values, timed, words.row[(words.column == 0) & numeric_lead], self.preamble
        )

    def _numbers(self, cells: pa.Table) -> tuple[Floats, _WordCells]:
        """A censored cell is a word, and has its limit for a value."""
        if (plain := _plain_floats(cells.select(self.roles.candidates))) is not None:
            return plain, _WordCells(np.zeros(0, int), np.zeros(0, int), pa.array([], pa.string()))
        n, everything = len(cells), cells.columns
        columns = [everything[i] for i in self.roles.candidates]
        values = np.empty((len(columns), n))
        decimals = [self.decimals[i] for i in self.roles.candidates]
        marks = np.where([is_numeric(column.type) for column in columns], "", decimals)  # "" needs no parsing
        places, words = [np.zeros(0, int)], [pa.array([], pa.string())]
        for mark in np.unique(marks) if n else ():
            group = np.flatnonzero(marks == mark)
            if mark:
                flat = all_text([columns[i] for i in group])
                mark = mark_in(flat) if self.decimals_open else mark
                numbers = self._with_quantities(parse_numbers(flat, mark), flat, group, mark)
                odd = np.flatnonzero(~np.isfinite(numbers))
                odd = odd[flat.take(odd).is_valid().to_numpy(zero_copy_only=False)]
            else:
                floats = (_as_floats(columns[i]) for i in group)
                flat = pa.concat_arrays([part for column in floats for part in column.chunks])
                numbers = flat.to_numpy(zero_copy_only=False)
                odd = np.flatnonzero(np.isinf(numbers))
            values[group] = numbers.reshape(-1, n)
            if len(odd):
                text = tidy(flat.take(odd).cast(pa.string()))
                said = ~is_missing(text, self.missing_words)
                places.append(group[odd[said] // n] * n + odd[said] % n)
                words.append(text.filter(said))
                values[group[odd // n], odd % n] = np.where(said, limits_in(text, mark or "."), np.nan)
        column, row = np.divmod(np.concatenate(places), max(n, 1))
        return values.T, _WordCells(row, column, pa.concat_arrays(words))

    def _with_quantities(self, numbers: Floats, flat: pa.Array, group: Ints, mark: str) -> Floats:
        """`flat` has the cells of the candidates in `group`, one column after the other."""
        n, units = len(flat) // len(group), self.roles.units
        numbers = numbers.copy() if units else numbers
        for k, j in enumerate(group.tolist() if units else ()):
            if unit := units.get(self.roles.candidates[j]):
                own = slice(k * n, (k + 1) * n)
                numbers[own] = np.fmin(numbers[own], in_unit(flat[own], unit, mark))
        return numbers

    def _census(self, values: Floats, words: _WordCells) -> Census:
        low, high = extremes(values)
        codes = find_codes(values, low, high, self.codes)
        for column in {column for column, _ in codes}:
            coded = np.any([hits for (own, _), hits in codes.items() if own == column], axis=0)
            low[[column]], high[[column]] = extremes(values[~coded, column, None])
        tallies = {key: Tally.of(np.flatnonzero(hits)) for key, hits in codes.items()}
        census = Census(len(values), len(values) - np.isnan(values).sum(axis=0), low, high, codes=tallies)
        bounded = ~np.isnan(values[words.row, words.column])
        for column, rows, text in words.by_column(bounded):
            census.censored[column] = Censored.of(rows, values[rows, column], text)
        for column, rows, text in words.by_column(~bounded):
            census.words[column], census.word_cells[column] = Tally.of(rows), [Words.of(rows, text)]
            counts = pc.value_counts(text)[:MOST_WORDS].to_pylist()
            census.vocabulary[column] = Counter({entry["values"]: entry["counts"] for entry in counts})
        return census


def _plain_floats(cells: pa.Table) -> Floats | None:
    """The values in one step, if the cells are one batch of floats with no infinity, as an array's are."""
    if set(cells.schema.types) != {pa.float64()} or len(batches := cells.to_batches()) != 1:
        return None
    values = batches[0].to_tensor(null_to_nan=True).to_numpy()
    return None if np.isinf(values).any() else values


def _as_floats(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)


def begin(grid: Grid, options: ReadOptions) -> tuple[Parser, Iterator[Callable[[], Block]]]:
    """The parser that a grid's first block calls for, and the loaders of all its blocks."""
    load = next(grid.loaders, None)
    if load is None or not len((block := load()).cells) or not block.cells.num_columns:
        raise InputError("there are no rows of numbers. Check the export, or give --sep or --header.")
    roles = guess_roles(grid, block.cells, options)
    if not roles.candidates:
        raise InputError("no column is left that holds numbers. Check --sep, --columns and --exclude.")
    return Parser.of(grid, roles, options), chain([partial(replace, block)], grid.loaders)
