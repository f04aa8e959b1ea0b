"""A column as it was saved: as text, with one type, or with a type for each cell.

Each can be given as `text` for a text file, as `values` for a sheet, and `typed` for Parquet.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CellError

from robpca.io.values.cells import TICKS, is_numeric, spelling, spelt, values_of
from robpca.io.values.numbers import decimal_evidence, is_missing, matches, parse_numbers, tidy
from robpca.io.writers.sheet import WHOLE_LIMIT, fits_a_date
from robpca.numerics.arrays import Bools, Floats, Ints

# Outside the measurements, the like of 12E5, +4930123 and (5) are codes.
_PLAIN = r"^ *-?\d+([.,]\d+)*(e[-+]\d+)? *$"
_ISO_STAMP = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?)?$"
EXACT_WHOLE = 2**53  # past this a float rounds whole numbers
_DURATIONS = {timedelta, pd.Timedelta}


class Reading(NamedTuple):
    """How the reader took a column."""

    decimal: str = "."
    measured: bool = False
    missing_words: Sequence[str] = ()


class Typed(NamedTuple):
    cells: pa.Array
    more_than_text: bool  # whether anything is lost if the column is written as text
    nulled: bool = False  # whether words for a gap, such as n/a, became nulls


@dataclass(frozen=True)
class SpeltColumn:
    """Of a text file, where only its spelling tells a cell's type."""

    cells: pa.Array
    reading: Reading

    def take(self, rows: Ints) -> SpeltColumn:
        return replace(self, cells=self.cells.take(rows))

    def replaced(self, rows: Ints, values: Floats) -> SpeltColumn:
        return replace(self, cells=_with(self.cells, rows, new_text(values, self.reading.decimal)))

    def held(self, values: Floats) -> Floats:
        return values

    def text(self, decimal: str) -> pa.Array:
        if decimal == self.reading.decimal or not (
            self.reading.measured or is_numeric(self.typed().cells.type)
        ):
            return self.cells
        numbers = decimal_evidence(self.cells)[self.reading.decimal == ","]
        swapped = self.cells
        for old, new in ((".", "_"), (",", "."), ("_", ",")):
            swapped = pc.replace_substring(swapped, old, new)
        return pc.if_else(numbers, swapped, self.cells)

    def values(self, data: Ints) -> list[Any]:
        """The rows of `data` decide whether the column holds numbers."""
        numbers = self._numbers()
        whole, codes = self._whole_and_codes(numbers)
        codes |= whole & (np.abs(numbers) >= WHOLE_LIMIT)
        found, words = np.isfinite(numbers), self._words(numbers)[data].sum()
        plain = found & ~codes
        if (codes[data].any() and (whole == found)[data].all()) or (words and not self.reading.measured):
            plain[:] = False
        elif words > found[data].sum():  # among notes, 1.10 may be a version
            shortest = new_text(numbers, self.reading.decimal)
            plain &= pc.equal(shortest, self.cells).fill_null(False).to_numpy(zero_copy_only=False)
        cells = numbers.astype(object)
        cells[~plain] = [_stamp_or_text(text) for text in self.cells.filter(~plain).to_pylist()]
        return cells.tolist()

    def typed(self) -> Typed:
        numbers = self._numbers()
        whole, codes = self._whole_and_codes(numbers)
        gaps, measured = np.isnan(numbers), self.reading.measured
        if codes.any() or self._words(numbers).any():
            return Typed(self.cells if measured else _stamps_or_truths(self.cells), measured)
        nulled = gaps.sum() > self.cells.null_count
        if gaps.all():
            return Typed(pa.nulls(len(gaps)), False, nulled)
        if (whole | gaps).all():
            with suppress(pa.ArrowInvalid):
                digits = pc.utf8_ltrim(tidy(self.cells), "+")
                return Typed(pc.if_else(gaps, None, digits).cast(pa.int64()), True, nulled)
        if (np.abs(numbers[whole]) >= EXACT_WHOLE).any():
            return Typed(self.cells, True)
        return Typed(pa.array(numbers, from_pandas=True), True, nulled)

    def _numbers(self) -> Floats:
        cells = self.cells
        if not self.reading.measured:
            cells = pc.if_else(matches(cells, _PLAIN), cells, None)
        return parse_numbers(cells, self.reading.decimal)

    def _words(self, numbers: Floats) -> Bools:
        words = np.isnan(numbers)
        words[words] = ~is_missing(self.cells.filter(words), self.reading.missing_words)
        return words

    def _whole_and_codes(self, numbers: Floats) -> tuple[Bools, Bools]:
        """The cells that are just digits, and of those the ones with a leading zero."""
        whole = numbers == np.trunc(numbers)
        codes, text = whole.copy(), self.cells.filter(whole)
        codes[whole] = matches(text, r"^\s*[-+]?0\d+\s*$")
        whole[whole] = matches(text, r"^\s*[-+]?\d+\s*$")
        return whole, codes


@dataclass(frozen=True)
class TypedColumn:
    """Of Parquet, Arrow or a DataFrame. A change keeps its type, so one of integers gets whole numbers."""

    cells: pa.Array
    reading: Reading

    def take(self, rows: Ints) -> TypedColumn:
        if len(rows) == len(self.cells):
            return self
        return replace(self, cells=_unviewed(self.cells).take(rows))

    def replaced(self, rows: Ints, values: Floats) -> TypedColumn:
        cells, kind = self.cells, self.cells.type
        if pa.types.is_null(kind):
            cells, kind = cells.cast(pa.float64()), pa.float64()
        if pa.types.is_dictionary(kind):
            return replace(self, cells=_with_categories(cells, rows, self._new(values, kind.value_type)))
        cells = _unviewed(cells)
        return replace(self, cells=_with(cells, rows, self._new(values, cells.type)).cast(kind))

    def held(self, values: Floats) -> Floats:
        """What these values become in this column's type."""
        kind = self.cells.type.value_type if pa.types.is_dictionary(self.cells.type) else self.cells.type
        if not (is_numeric(kind) or pa.types.is_duration(kind)):
            return values
        new = self._new(values, kind)
        numbers = new if pa.types.is_floating(kind) else spelt(new)
        return np.asarray(numbers.cast(pa.float64()))

    def _new(self, values: Floats, kind: pa.DataType) -> pa.Array:
        new = pa.array(values, from_pandas=True)
        if pa.types.is_duration(kind):
            return pc.round(pc.multiply(new, TICKS[kind.unit])).cast(pa.int64()).cast(kind)
        if pa.types.is_integer(kind):
            limits = np.iinfo(kind.to_pandas_dtype())
            new = pa.array(np.clip(values.round(), limits.min, limits.max), from_pandas=True)
        return (
            new.cast(kind, safe=False)
            if is_numeric(kind)
            else new_text(values, self.reading.decimal).cast(kind)
        )

    def text(self, decimal: str) -> pa.Array:
        """Or a column that spells itself as it should."""
        cells = self.cells.dictionary_decode() if pa.types.is_dictionary(self.cells.type) else self.cells
        if is_numeric(cells.type) or pa.types.is_duration(cells.type):
            return cells if decimal == "." else pc.replace_substring(spelt(cells), ".", decimal)
        return SpeltColumn(spelt(cells), self.reading).text(decimal) if self.reading.measured else cells

    def values(self, data: Ints) -> list[Any]:
        return values_of(self.cells)

    def typed(self) -> Typed:
        return Typed(self.cells, not (is_text(self.cells.type) or pa.types.is_null(self.cells.type)))


@dataclass(frozen=True)
class MixedColumn:
    """Of a sheet, or of a DataFrame's objects. None is a blank."""

    cells: list[Any]
    reading: Reading

    @classmethod
    def of_sheet(cls, cells: list[Any], reading: Reading) -> MixedColumn:
        if any(type(cell) is datetime for cell in cells):  # calamine gives a stamp at midnight as a date
            cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        return cls([None if cell == "" else cell for cell in cells], reading)

    def take(self, rows: Ints) -> MixedColumn:
        return replace(self, cells=[self.cells[row] for row in rows.tolist()])

    def replaced(self, rows: Ints, values: Floats) -> MixedColumn:
        cells, kinds = list(self.cells), _kinds(self.cells)
        for row, value in zip(rows.tolist(), values.tolist(), strict=True):
            if np.isnan(value):
                cells[row] = None
            elif kinds & _DURATIONS:
                cells[row] = timedelta(milliseconds=round(1000 * value))
            elif kinds == {str}:
                cells[row] = new_text(np.array([value]), self.reading.decimal)[0].as_py()
            elif Decimal in kinds:
                cells[row] = Decimal(repr(value))
            else:
                cells[row] = int(value) if kinds == {int} and value.is_integer() else value
        return replace(self, cells=cells)

    def held(self, values: Floats) -> Floats:
        return values.round(3) if _kinds(self.cells) & _DURATIONS else values

    def text(self, decimal: str) -> pa.Array:
        text = pa.array([spelling(cell) for cell in self.cells], pa.string())
        numbers = np.array([isinstance(cell, float | Decimal | timedelta) for cell in self.cells], bool)
        others = SpeltColumn(text, self.reading).text(decimal) if self.reading.measured else text
        return pc.if_else(numbers, pc.replace_substring(text, ".", decimal), others)

    def values(self, data: Ints) -> list[Any]:
        return self.cells

    def typed(self) -> Typed:
        cells = [cell.value if isinstance(cell, CellError) else cell for cell in self.cells]
        if _kinds(cells) == {str}:
            return Typed(pa.array(cells, pa.string()), False)
        words = list({cell for cell in cells if isinstance(cell, str)})
        if is_missing(pa.array(words, pa.string()), self.reading.missing_words).all():
            cells = [None if isinstance(cell, str) else cell for cell in cells]
            if len(kinds := _kinds(cells)) <= 1 or kinds == {int, float}:
                with suppress(pa.ArrowException, OverflowError):  # objects that Arrow has no type for
                    # As a Series, stamps keep their nanoseconds.
                    typed = pa.array(pd.Series(cells) if kinds == {pd.Timestamp} else cells)
                    return Typed(typed, bool(kinds), bool(words))
        return Typed(self.text("."), True)


Column = SpeltColumn | TypedColumn | MixedColumn


def column_of(series: pd.Series, reading: Reading) -> Column:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if series.dtype != object:
        with suppress(pa.ArrowException):  # such as complex numbers, or categories of several types
            typed = pa.chunked_array(pa.array(series)).combine_chunks()
            # Parquet cannot hold categories of intervals, as from `cut`.
            if not isinstance(getattr(typed.type, "value_type", None), pa.BaseExtensionType):
                return TypedColumn(typed, reading)
    cells = (cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell for cell in series)
    return MixedColumn([None if gap else c for c, gap in zip(cells, series.isna(), strict=True)], reading)


def written_over(column: Column, rows: Ints, text: pa.Array) -> SpeltColumn:
    """As text, with other text in these rows."""
    if len(rows) < len(column.cells):
        text = _with(spelt(column.text(column.reading.decimal)), rows, text)
    return SpeltColumn(text, Reading())


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def new_text(values: Floats, decimal: str) -> pa.Array:
    """Null for NaN."""
    return pc.replace_substring(pa.array(values, from_pandas=True).cast(pa.string()), ".", decimal)


def _kinds(cells: list[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _unviewed(cells: pa.Array) -> pa.Array:
    """Few of Arrow's functions take a view."""
    return cells.cast(pa.string()) if cells.type == pa.string_view() else cells


def _with(cells: pa.Array, rows: Ints, new: pa.Array) -> pa.Array:
    sources = np.arange(len(cells))
    sources[rows] = len(cells) + np.arange(len(rows))
    return pa.concat_arrays([cells, new]).take(sources)


def _with_categories(cells: pa.Array, rows: Ints, new: pa.Array) -> pa.Array:
    """The categories keep their order, and any new ones follow."""
    known = pa.concat_arrays([cells.dictionary, new.drop_null()]).unique()
    codes = _with(cells.indices.cast(pa.int32()), rows, pc.index_in(new, known))
    with suppress(pa.ArrowInvalid):  # they may have outgrown their type
        codes = codes.cast(cells.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, known, ordered=cells.type.ordered)


def _stamp_or_text(text: str | None) -> Any:
    if text and re.match(_ISO_STAMP, text):
        with suppress(ValueError):
            stamp = datetime.fromisoformat(text) if ":" in text else date.fromisoformat(text)
            return stamp if fits_a_date(stamp) else text
    return text


def _stamps_or_truths(text: pa.Array) -> pa.Array:
    """As the type that another file of the same table may have given the column, or else as it is."""
    for pattern, kind in ((_ISO_STAMP, pa.timestamp("us")), ("^(true|false)$", pa.bool_())):
        if matches(text.drop_null()[:1], pattern).all():
            with suppress(pa.ArrowInvalid):
                return text.cast(kind)
    return text
