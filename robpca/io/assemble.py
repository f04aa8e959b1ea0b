"""The decisions that need the whole file: which columns measure, which codes are gaps, how dates read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.measurements import not_measurements
from robpca.io.columns.roles import Roles
from robpca.io.formats.grid import Grid
from robpca.io.options import ReadOptions
from robpca.io.parse import Census, Parsed
from robpca.io.store import Spool, Store
from robpca.io.table import Ignored, Selection, Table, TextColumn, Unread
from robpca.io.values.date_order import day_month_swapped, is_half_swapped, likeliest
from robpca.io.values.sentinels import true_sentinels
from robpca.io.values.times import Spelling
from robpca.io.values.units import unit_in
from robpca.io.values.words import Words
from robpca.numerics.arrays import Floats, extremes, spread_sample
from robpca.wording import count, listing

LOOKED_AT = 2000  # rows, to judge counters and sentinels


class Gathered:
    """What is kept of each parsed block, apart from its numbers."""

    def __init__(self, blocks: Iterable[Parsed]) -> None:
        kept = [
            replace(block, values=block.values[:0].copy(), is_data=block.is_data[:0].copy())
            for block in blocks
        ]
        self.census = kept[0].census
        for block in kept[1:]:
            self.census.absorb(block.census)
        self.times = [np.concatenate(pieces) for pieces in zip(*(block.times for block in kept), strict=True)]
        self.texts = {i: pa.chunked_array([block.texts[i] for block in kept]) for i in kept[0].texts}


def assemble(
    name: str, grid: Grid, roles: Roles, gathered: Gathered, store: Store, options: ReadOptions
) -> Table:
    census, names = gathered.census, grid.names
    notes = [*grid.notes, *grid.layout.notes]
    if not census.rows:
        raise InputError("there are no rows of numbers. Check the export, or give --sep or --header.")
    if isinstance(store, Spool) and grid.preamble is not None and _ends_in_sums(census, store):
        _drop_last_row(census, store)
    head = store.take(np.arange(min(census.rows, LOOKED_AT, 20 + 400_000 // max(len(roles.candidates), 1))))
    reasons = dict(not_measurements(grid, roles, census, head, options))
    kept = np.array([j for j in range(len(roles.candidates)) if j not in reasons], int)
    if not census.numbers[kept].any():
        raise InputError("no column holds numbers. If some should, give --sep, --decimal or --header.")
    ignored = roles.ignored | {roles.candidates[j]: reason for j, reason in reasons.items()}
    place = {j: i for i, j in enumerate(kept.tolist())}

    found = [pair for pair in census.codes if pair[0] in place]
    coded = found
    if found and options.missing is None:
        coded = true_sentinels(found, store.take(spread_sample(census.rows, LOOKED_AT, 0)))
    low, high, gaps = census.low.copy(), census.high.copy(), census.rows - census.numbers
    for column, code in found:
        if (column, code) in coded:
            gaps[column] += census.codes[column, code].count
        else:
            low[column], high[column] = np.fmin(low[column], code), np.fmax(high[column], code)

    clock = None
    if roles.time:
        clock, _, said = clock_of(names, roles, [times[: census.rows] for times in gathered.times], options)
        if roles.spellings[1:] and clock.kind == "clock" and not np.nan_to_num(clock.seconds).any():
            said, clock = [f"no time: {clock.name!r} is one date, which fits both orders (--day-first)"], None
        notes += said
    notes += _row_notes(census, grid)

    def side(position: int | None) -> TextColumn | None:
        return (
            None if position is None else TextColumn(names[position], gathered.texts[position][: census.rows])
        )

    columns = [roles.candidates[j] for j in kept]
    return Table(
        name=name,
        rows=census.rows,
        columns=tuple(names[i] for i in columns),
        header=tuple(names),
        identifiers=frozenset(names[i] for i in roles.identifiers),
        units=tuple(roles.units.get(i) or grid.layout.units[i] or unit_in(names[i]) for i in columns),
        low=low[kept],
        high=high[kept],
        gaps=gaps[kept],
        words=tuple(
            Unread(
                place[j],
                tuple(word for word, _ in census.vocabulary[j].most_common()),
                tally,
                Words.joined(census.word_cells[j]),
            )
            for j, tally in sorted(census.words.items())
            if j in place
        ),
        # A code that the caller named is a plain gap, and no finding.
        sentinels=tuple(
            Unread(place[j], (f"{code:.10g}",), census.codes[j, code]) for j, code in sorted(coded)
        )
        * (options.missing is None),
        censored={place[j]: own for j, own in census.censored.items() if j in place},
        clock=clock,
        row_labels=side(roles.row_label),
        label=side(roles.label),
        segments=side(roles.segment),
        ignored=tuple(Ignored(names[i], reason) for i, reason in sorted(ignored.items())),
        notes=tuple(notes),
        cut=census.cut,
        has_clutter=bool(census.left_out),
        sides={
            names[i]: TextColumn(names[i], cells[: census.rows], grid.layout.decimals[i])
            for i, cells in gathered.texts.items()
        },
        store=store,
        selection=Selection(kept, tuple((place[j], code) for j, code in coded)),
    )


def clock_of(
    names: Sequence[str], roles: Roles, times: Sequence[Floats], options: ReadOptions
) -> tuple[Clock, Callable[[Sequence[Floats]], Clock], list[str]]:
    """From the stamps in each spelling: the clock, a way to read other stamps alike, and notes."""
    best = likeliest(times, roles.spellings)
    name, spelling = " + ".join(names[i] for i in roles.time), roles.spellings[best]
    turn = (
        spelling.dated and not spelling.parts and options.day_first is None and is_half_swapped(times[best])
    )

    def read(stamps: Sequence[Floats]) -> Clock:
        return Clock.of(name, day_month_swapped(stamps[best]) if turn else stamps[best], spelling)

    notes = list(_time_notes(clock := read(times), spelling, options))
    if turn:
        notes.append("day and month exchanged up to the 12th, which puts the rows in order (--day-first)")
    return clock, read, notes


def _ends_in_sums(census: Census, store: Store) -> bool:
    """Whether the last row holds the column sums, with no label to say so."""
    if census.rows < 5:
        return False
    last = store.take(np.array([census.rows - 1]))[0]
    there = ~np.isnan(last) & (last != 0)
    if there.sum() < 2 or (
        census.rows > LOOKED_AT and not ((last >= census.high) | (last <= census.low)).any()
    ):
        return False
    sums = sum(store.map(_column_sums)) - np.nan_to_num(last)
    return bool(np.isclose(last, sums, rtol=1e-3, atol=0)[there].mean() > 0.7)


def _column_sums(_: int, X: Floats) -> Floats:
    return np.nansum(X, axis=0)


def _drop_last_row(census: Census, store: Spool) -> None:
    census.rows -= 1
    census.numbers = census.numbers - ~np.isnan(store.take(np.array([census.rows]))[0])
    store.rows -= 1
    census.low, census.high = extremes(np.vstack(list(store.map(_extremes))))
    census.left_out["totals"] += 1


def _extremes(_: int, X: Floats) -> Floats:
    return np.array(extremes(X))


def _time_notes(clock: Clock, spelling: Spelling, options: ReadOptions) -> Iterator[str]:
    yield f"time from {clock.name!r}" + " (--time)" * (options.time is None)
    order = {True: "day first (--month-first)", False: "month first (--day-first)", None: spelling.note}
    if options.day_first is None and (how := order[spelling.day_first]):
        yield f"dates read {how}"
    if unread := np.isnan(clock.seconds).sum():
        yield f"{count(unread, 'row')} without a readable time"


def _row_notes(census: Census, grid: Grid) -> Iterator[str]:
    if census.left_out:
        yield "left out " + listing(
            [count(rows, f"{reason} row") for reason, rows in census.left_out.items()]
        )
    if census.short_rows:
        yield f"{count(census.short_rows, 'row')} ended early; the rest is read as gaps"
    if renamed := [new for old, new in zip(grid.layout.names, grid.names, strict=True) if old and old != new]:
        yield f"repeated names became {listing(renamed)}"
