"""`--from`, `--to` and `--where`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from robpca.errors import InputError
from robpca.execution.chunks import merge
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.options import ReadOptions
from robpca.io.rows.derived import named_as, with_values
from robpca.io.rows.time_options import is_the_time, moment_of
from robpca.io.rows.where import Comparison, parse_where
from robpca.io.table import Table, Unread
from robpca.io.values.sentinels import is_code
from robpca.io.values.words import Words
from robpca.numerics.arrays import Bools, Floats
from robpca.numerics.spans import Tally
from robpca.wording import count, listing

SHOWN_VALUES = 8  # fit in one line of a message


def chosen_rows(table: Table, options: ReadOptions, is_zoned: Callable[[], bool]) -> Table:
    where = parse_where(options.where).parted(table.origin.chosen_by if table.origin else ())[1]
    if options.start is None and options.end is None and not where:
        return table
    clock = table.clock or Clock("row", np.arange(1.0, table.rows + 1), "number")
    wanted = in_period(clock, options, is_zoned)
    flags = [flag for flag, given in (("--from", options.start), ("--to", options.end)) if given is not None]
    if not wanted.any():
        first, last = clock.stamps(np.array([np.nanargmin(clock.seconds), np.nanargmax(clock.seconds)]))
        raise InputError(
            f"no row is left by {' and '.join(flags)}. Its {clock.name} runs from {first} to {last}."
        )
    if where:
        wanted &= where.holds(partial(_meets, table, is_zoned))
        flags.append("--where")
    if not wanted.any():
        raise InputError(
            f"no row is left by --where {where.text}. {_values_of(table, next(where.comparisons()))}"
        )
    note = (
        f"{count(wanted.sum(), 'row')} of {table.rows:,} chosen ({', '.join(flags)}); they keep their numbers"
    )
    return replace(_only(table, wanted), notes=(*table.notes, note))


def in_period(clock: Clock, options: ReadOptions, is_zoned: Callable[[], bool]) -> Bools:
    wanted = np.ones(len(clock.seconds), bool)
    if options.start is not None:
        wanted &= clock.seconds >= moment_of(options.start, clock, "--from", is_zoned)[0]
    if options.end is not None:
        wanted &= clock.seconds <= moment_of(options.end, clock, "--to", is_zoned)[1]
    return wanted


def _meets(table: Table, is_zoned: Callable[[], bool], comparison: Comparison) -> Bools:
    if table.clock and is_the_time(comparison.column, table.clock):
        first, last = moment_of(comparison.value, table.clock, "--where", is_zoned)
        seconds = table.clock.seconds
        return comparison.of_numbers(np.where((seconds >= first) & (seconds <= last), first, seconds), first)
    (column,) = table.find([comparison.column])
    # Only the table knows that -9999 is no reading, and only the text has the words.
    if column is not None and not (comparison.value and np.isnan(comparison.number)):
        return merge(table.select(np.array([column])).map(partial(_among_numbers, comparison)))
    side = list(table.sides.values())[Names(table.sides).locate([comparison.column], "--where")[0]]
    return comparison.of_cells(side.cells, side.decimal)


def _among_numbers(comparison: Comparison, _: int, X: Floats) -> Bools:
    return comparison.of_numbers(X[:, 0])


def _values_of(table: Table, comparison: Comparison) -> str:
    if (column := table.find([comparison.column])[0]) is not None:
        return f"{table.columns[column]} runs from {table.low[column]:.6g} to {table.high[column]:.6g}."
    sides = (side for name, side in table.sides.items() if comparison.column in Names([name]))
    values = [text for side in sides for text in side.cells.unique().to_pylist() if text]
    return f"{comparison.column} is {listing(values, SHOWN_VALUES)}." if values else "Check it."


def _only(table: Table, wanted: Bools) -> Table:
    rows, codes = np.flatnonzero(wanted), table.selection.sentinels
    chunks = table.as_written().map(partial(_rows_of, wanted))
    censored = {j: own.among(rows) for j, own in table.censored.items()}
    new = with_values(named_as(table, rows), chunks, codes)
    return replace(
        new,
        words=tuple(_words(table, wanted)),
        sentinels=tuple(_sentinels(new)) if table.sentinels else (),
        censored={j: own for j, own in censored.items() if len(own.row)},
        cut=table.cut and bool(wanted[-1]),
    )


def _rows_of(wanted: Bools, first: int, X: Floats) -> Floats:
    return X[wanted[first : first + len(X)]]


def _words(table: Table, wanted: Bools) -> Iterator[Unread]:
    place = np.cumsum(wanted) - 1
    for unread in table.words:
        if (cells := unread.cells) and (stay := wanted[cells.row]).any():
            own = Words(place[cells.row[stay]], cells.telling[stay])
            yield replace(unread, tally=Tally.of(own.row), cells=own)


def _sentinels(table: Table) -> Iterator[Unread]:
    codes = sorted(table.selection.sentinels)
    found = list(table.as_written().map(partial(_tallies, codes)))
    for (column, code), tallies in zip(codes, zip(*found, strict=True), strict=True):
        if (tally := sum(tallies, Tally())).count:
            yield Unread(column, (f"{code:.10g}",), tally)


def _tallies(codes: list[tuple[int, float]], first: int, X: Floats) -> list[Tally]:
    return [Tally.of(first + np.flatnonzero(is_code(X[:, column], code))) for column, code in codes]
