"""Rows from a pipe, as soon as each is whole. They are parsed as those of a file are."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from io import BufferedIOBase
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.durations import DAY
from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import is_time_beside_values, may_count_time
from robpca.io.columns.roles import guess_roles, time_cells
from robpca.io.formats.delimited import load_text
from robpca.io.formats.grid import Block
from robpca.io.formats.sources import blamed_on
from robpca.io.layout.search import HEAD_ROWS
from robpca.io.options import ReadOptions
from robpca.io.parse import Parser
from robpca.io.piped_lines import BadLine, Start, await_rows, runs_of_rows
from robpca.io.rows.choice import in_period
from robpca.io.rows.time_options import is_zoned
from robpca.io.rows.where import holds_in_cells, parse_where
from robpca.io.shapes.piped_readings import RowBuilder
from robpca.io.values.cells import all_text
from robpca.io.values.censored import Censored
from robpca.io.values.date_order import likeliest
from robpca.io.values.numbers import decimal_evidence, matches
from robpca.io.values.stamps import is_time_name
from robpca.io.values.times import Spelling, joined
from robpca.numerics.arrays import Bools, Floats

LATE = "its time is unreadable, or before that of the last row. Send the readings in time order"


@dataclass(frozen=True)
class Batch:
    values: Floats
    times: list[str | None]  # as they were written
    clock: Clock | None
    wanted: Bools  # by --from, --to and --where
    censored: Mapping[int, Censored] = field(default_factory=dict)


class _Calendar:
    """Dates that fit both orders of day and month are times of day, until another day settles the order."""

    def __init__(self) -> None:
        self.first: list[Floats] = []  # the first day's stamps, in each spelling
        self.settled: int | None = None

    def clock(self, name: str, times: Sequence[Floats], spellings: Sequence[Spelling]) -> Clock:
        best = self.settled
        if best is None:
            earlier = self.first or [np.zeros(0)] * len(times)
            self.first = [np.r_[a[-HEAD_ROWS:], b] for a, b in zip(earlier, times, strict=True)]
            one_day = spellings[1:] and not spellings[-1].dated and not np.ptp(self.first[0] // DAY)
            best = self.settled = None if one_day else likeliest(self.first, spellings)
        best = -1 if best is None else best
        return Clock.of(name, times[best], spellings[best])


def read_piped(
    stream: BufferedIOBase,
    names: Sequence[str],
    options: ReadOptions,
    sparse: Collection[str] = (),
    step: float = 0.0,
    optional: Sequence[str] = (),
) -> Iterator[Batch | BadLine]:
    """Batches of the named columns, each with its time stamps as they were written, and the lines between
    them that are no rows. A line may end before columns that are `sparse`, or not named. Long lines
    make a row for each `step` of time. The `optional` columns come last, and are gaps if they are absent.
    """
    with blamed_on("standard input"):
        start, arrivals = await_rows(stream, names, options, step > 0)
        stacking, columns = start.stacking, start.grid.names
        needed = [i + 1 for i, name in zip(start.positions, names, strict=False) if name not in sparse]
        builder = stacking and RowBuilder(stacking, columns, names, optional, options, step)
        found = [*start.positions, *(() if stacking else map(Names(columns).find, optional))]
        places = [j for j, position in enumerate(found) if position is not None]
        start = replace(start, positions=tuple(position for position in found if position is not None))
        where = parse_where(options.where).located(columns)
        runs = runs_of_rows(arrivals, start, max(needed, default=1))
        parser, clock, decimal, calendar = None, None, options.decimal, _Calendar()
        timed = builder or options.every or options.start is not None or options.end is not None
        for run in runs:
            if isinstance(run, BadLine):
                yield run
                continue
            line, lines = run
            block = load_text("\n".join(lines) + "\n", start.sep, start.width, line)
            parser = parser or _parser(start, block, options)
            decimal = decimal or _decimal_mark(block.cells, start)
            decimals = [decimal or "."] * start.width
            parsed = replace(parser, decimals=decimals)(partial(replace, block))
            if not len(cells := block.cells.filter(parsed.is_data)):
                continue
            times: list[Any] = [None] * len(cells)
            if time := parser.roles.time:
                times = joined(time_cells(cells, time)).to_pylist()
            if time and timed:
                clock = calendar.clock(columns[time[0]], parsed.times, parser.roles.spellings)
            wanted = holds_in_cells(where, cells, decimals) if where else np.ones(len(cells), bool)
            if clock:
                wanted &= in_period(clock, options, partial(is_zoned, times[0]))
            elif timed:
                raise InputError("its first row has no time, which these options need. Give --time.")
            values = np.full((len(cells), len(found)), np.nan)
            values[:, places] = parsed.values
            censored = {places[j]: own for j, own in parsed.census.censored.items()}
            batch = Batch(values, times, clock, wanted, censored)
            yield from _built_rows(builder, batch, cells, line) if builder else [batch]
        if builder and clock:
            yield from _batches(list(builder.close()), clock)
        if parser is None:
            raise InputError("there are no rows of numbers. Check what writes to the pipe.")


def _built_rows(builder: RowBuilder, lines: Batch, cells: pa.Table, first: int) -> Iterator[Batch | BadLine]:
    assert lines.clock is not None
    places = np.flatnonzero(lines.wanted)
    times = [lines.times[i] or "" for i in places]
    found = builder.push(cells.take(places), lines.values[places], lines.clock.seconds[places], times)
    for are_late, run in groupby(found, lambda own: isinstance(own, int)):
        entries: list[Any] = list(run)
        if are_late:
            yield from (BadLine(first + int(places[i]), LATE) for i in entries)
        else:
            yield from _batches(entries, lines.clock)


def _batches(rows: Sequence[tuple[Floats, float, str]], clock: Clock) -> Iterator[Batch]:
    if rows:
        values, seconds, times = zip(*rows, strict=True)
        clock = replace(clock, seconds=np.array(seconds))
        yield Batch(np.array(values), list(times), clock, np.ones(len(rows), bool))


def _parser(start: Start, first: Block, options: ReadOptions) -> Parser:
    """For the wanted columns, in their order. Codes such as -9999 are left for the caller to judge."""
    wanted = [start.grid.names[i] for i in start.positions]
    options = replace(options, columns=wanted, keep=wanted)
    roles = guess_roles(start.grid, first.cells, options)
    # One row cannot show that numbers run like time, and nor can tags that take turns at one stamp.
    others = (name for name in start.grid.names if name not in wanted and options.time is None)
    timely = [
        name for name in others if is_time_name(name) or may_count_time(name) or is_time_beside_values(name)
    ]
    if timely and not roles.time:
        with suppress(InputError):
            roles = guess_roles(start.grid, first.cells, replace(options, time=timely[0]))
    roles = replace(roles, candidates=start.positions, row_label=None)
    return replace(Parser.of(start.grid, roles, options), codes=())


def _decimal_mark(cells: pa.Table, start: Start) -> str | None:
    """None until a number shows one. A program that writes 1,234 or 1.234 seldom means thousands."""
    if start.sep == ",":
        return "."
    text = all_text([cells[i] for i in start.positions])
    point, comma = decimal_evidence(text)
    points, commas = (point & matches(text, r"\.")).sum(), (comma & matches(text, ",")).sum()
    return None if points == commas else "." if points > commas else ","
