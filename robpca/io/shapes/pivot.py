"""Series as the columns of one table, which is then parsed as any other is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.blocks import table_of_grid
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.formats.typed import block_cells
from robpca.io.layout.search import Layout
from robpca.io.options import ReadOptions, refuse_width
from robpca.io.origin import Origin
from robpca.io.rows.time_options import is_the_time, length_of
from robpca.io.rows.where import Condition
from robpca.io.shapes.collect import Collector
from robpca.io.shapes.sampling import distinct
from robpca.io.shapes.series import BLANK, CELL, TIME, VALUE, WORD, Series
from robpca.io.shapes.time_axis import HELD, LEAST_FILLED, SAMPLED, Alignment, Policy
from robpca.io.store import Spool
from robpca.io.table import Table
from robpca.numerics.arrays import Floats, Ints, blocks
from robpca.wording import count, listing

SELDOM = 20  # rows for each change: such a tag has none in a night now and then
FILLED_FOR_MEANS = 0.01  # before --every, a finer axis costs little and loses fewer readings


@dataclass
class Columns:
    """The aligned readings, one column after the other."""

    rows: int
    spool: Spool = field(default_factory=lambda: Spool(len(BLANK)))

    def between(self, column: int, start: int, stop: int) -> Floats:
        return self.spool.between(column * self.rows + start, column * self.rows + stop)

    def cells(self, rows: Ints, columns: Ints) -> Ints:
        found = np.empty(len(rows), int)
        for column in np.unique(columns).tolist():
            own = columns == column
            found[own] = self.between(column, 0, self.rows)[rows[own], CELL]
        return found


def pivot(
    collector: Collector,
    clock: Clock,
    segments: Sequence[Sequence[Series]],
    options: ReadOptions,
    shape: str,
    where: Condition,
) -> Table:
    """Each of the `segments` gets a time axis of its own, and they follow each other."""
    units = {own.name: own.unit for series in segments for own in series}
    refuse_width(len(units))
    policy = _policy(clock, list(units), options)
    alignments = [Alignment.of(series, policy) for series in segments]
    lengths = [len(alignment.stamp) for alignment in alignments]
    places = [{own.name: i for i, own in enumerate(series)} for series in segments]
    columns, modes, unused = Columns(sum(lengths)), dict[str, str](), dict[str, int]()
    unlogged, paces = dict[str, int](), dict[str, float]()
    for tag in units:
        for series, alignment, place in zip(segments, alignments, places, strict=True):
            cells = np.tile(BLANK, (len(alignment.stamp), 1))
            if (i := place.get(tag)) is not None:
                readings = series[i].load()
                taken = alignment.readings_at_rows(i, readings)
                cells[taken >= 0] = readings[taken[taken >= 0], :TIME]
                cells[1:, CELL][taken[1:] == taken[:-1]] = -1  # a held value has no cell of its own
                if not series[i].text:
                    modes.setdefault(tag, alignment.modes[i])
                    paces.setdefault(tag, len(taken) / len(readings))
                    unlogged.setdefault(tag, int(np.argmax(taken >= 0)))
                    unused[tag] = (
                        unused.get(tag, 0) + len(readings) - len(distinct(np.sort(taken[taken >= 0])))
                    )
            columns.spool.append(cells)

    source, _ = collector.groups[0]
    decimal = source.layout.decimals[collector.keys[0].column]
    layout = Layout(tuple(units), tuple(units.values()), (decimal,) * len(units), 0, ())
    grid = Grid(
        layout, _loaders(columns, len(units), pa.array(list(collector.store.words), pa.string()), decimal)
    )
    # The time is no column of this grid, and the other comparisons need only the text of theirs.
    compared = [f'`{own.column}` == ""' for own in where.comparisons() if not is_the_time(own.column, clock)]
    table = table_of_grid("", grid, replace(options, time="none", day_first=None, where=compared))
    axis, seconds = alignments[0].axis, np.concatenate([alignment.seconds for alignment in alignments])
    held, sampled = ([n for n in table.columns if modes.get(n) == mode] for mode in (HELD, SAMPLED))
    notes = [*source.notes, *source.layout.notes, *collector.notes]
    notes += _notes(clock, axis.exact, axis.step, held, sampled, {n: unused.get(n, 0) for n in table.columns})
    if collector.untimed:
        notes.append(f"left out {count(collector.untimed, 'reading')} without a readable time")
    return replace(
        table,
        clock=replace(clock, seconds=seconds, restarts=np.cumsum(lengths)[:-1]),
        notes=(*notes, *table.notes),
        cut=collector.cut,
        has_clutter=True,  # of the source, and not of the pivoted grid
        held={tag: unlogged[tag] for tag in held},
        sampled=frozenset(sampled),
        origin=Origin(shape, collector.extents, columns.cells),
        recipe={"held": held or ["none"], "seldom": [tag for tag in held if paces[tag] >= SELDOM]}
        | ({} if axis.origin is None else {"step": axis.step}),
    )


def _policy(clock: Clock, names: list[str], options: ReadOptions) -> Policy:
    step = None if options.step is None else length_of(options.step, clock, "--step")
    held = held_among(names, options)
    return Policy(clock.kind != "number", step, held, FILLED_FOR_MEANS if options.every else LEAST_FILLED)


def held_among(names: Sequence[str], options: ReadOptions) -> set[str] | None:
    """The tags that the caller says are logged on change. A model's need not all be in every batch."""
    known = [*options.keep, *names, "none"]
    told = {known[i] for i in Names(known).locate(options.held, "--held")}
    return told & set(names) if told else None


def _loaders(columns: Columns, width: int, words: pa.Array, decimal: str) -> Iterator[Callable[[], Block]]:
    for rows in blocks(columns.rows, width, block_cells(width)):
        cells = [_cells(columns.between(j, rows.start, rows.stop), words, decimal) for j in range(width)]
        yield partial(Block, pa.table(cells, numbered(width)))


def _cells(readings: Floats, words: pa.Array, decimal: str) -> pa.Array:
    numbers, word = pa.array(readings[:, VALUE], from_pandas=True), readings[:, WORD].astype(int)
    if (word < 0).all():
        return numbers
    text = pc.replace_substring(numbers.cast(pa.string()), ".", decimal)
    return pc.coalesce(words.take(pa.array(word, mask=word < 0)), text)


def _notes(
    clock: Clock, exact: bool, step: float, held: list[str], sampled: list[str], unused: dict[str, int]
) -> Iterator[str]:
    if not exact:
        yield f"stamps put on one grid of {clock.duration(step)} (--step)"
    if held:
        yield f"{listing(held)} logged on change: each value is held until the next (--held)"
    if sampled:
        yield f"{listing(sampled)} logged less often: blank between readings (--held)"
    if crowded := [name for name, number in unused.items() if number]:
        yield (
            f"left out {count(sum(unused.values()), 'reading')} of {listing(crowded)}: "
            "a row takes one reading of each tag (--step)"
        )
