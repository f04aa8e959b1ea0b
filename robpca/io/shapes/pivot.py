"""Series as the columns of one table, which is then parsed as any other is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.clock import Clock
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.formats.typed import block_cells
from robpca.io.layout.search import Layout
from robpca.io.options import ReadOptions, refuse_width
from robpca.io.origin import Origin
from robpca.io.rows.time_options import is_the_time, length_of
from robpca.io.rows.where import parse_where
from robpca.io.shapes.alignment import HELD, SAMPLED, Alignment
from robpca.io.shapes.collect import Collector
from robpca.io.shapes.reshaped import reshaped_table
from robpca.io.shapes.sampling import distinct, held_among
from robpca.io.shapes.series import BLANK, CELL, TIME, UNCHOSEN, VALUE, WORD, Series
from robpca.io.shapes.time_axis import LEAST_FILLED, Axis, AxisOptions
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


@dataclass
class _Usage:
    """What became of a tag's readings."""

    mode: str
    first_row: int
    seldom: bool
    left_out: int = 0


def pivot(
    collector: Collector,
    clock: Clock,
    segments: Sequence[Sequence[Series]],
    options: ReadOptions,
    shape: str,
    chosen_by: frozenset[str] = frozenset(),
) -> Table:
    """Each of the `segments` gets a time axis of its own, and they follow each other."""
    units = {own.name: own.unit for series in segments for own in series}
    refuse_width(len(units))
    axis_options = _axis_options(clock, list(units), options)
    alignments = [Alignment.of(series, axis_options) for series in segments]
    lengths = [len(alignment.seconds) for alignment in alignments]
    places = [{own.name: i for i, own in enumerate(series)} for series in segments]
    columns, usage = Columns(sum(lengths)), dict[str, _Usage]()
    for tag in units:
        for series, alignment, place, rows in zip(segments, alignments, places, lengths, strict=True):
            if (i := place.get(tag)) is None:
                cells = np.tile(BLANK, (rows, 1))
            else:
                readings = series[i].load()
                taken = alignment.readings_at_rows(i, readings)
                cells = np.vstack([readings[:, :TIME], BLANK]).take(taken, axis=0)  # -1 takes the blank
                cells[1:, CELL][taken[1:] == taken[:-1]] = -1  # a held value has no cell of its own
                if not series[i].text:
                    chosen, first = int((readings[:, WORD] != UNCHOSEN).sum()), int(np.argmax(taken >= 0))
                    own = usage.setdefault(tag, _Usage(alignment.modes[i], first, rows >= SELDOM * chosen))
                    own.left_out += chosen - len(distinct(np.sort(taken[taken >= 0])))
            columns.spool.append(cells)

    source, _ = collector.groups[0]
    decimal = source.layout.decimals[collector.keys[0].column]
    layout = Layout(tuple(units), tuple(units.values()), (decimal,) * len(units), 0, ())
    loaders = _loaders(columns, len(units), pa.array(list(collector.store.words), pa.string()), decimal)
    _, late = parse_where(options.where).parted(chosen_by)
    table = reshaped_table(
        Grid(layout, loaders, notes=collector.notes),
        source,
        Origin(shape, collector.extents, columns.cells, chosen_by),
        replace(options, time="none", day_first=None),  # the time is no column of this grid
        (own for own in late.comparisons() if not is_the_time(own.column, clock)),
    )
    axis, seconds = alignments[0].axis, np.concatenate([alignment.seconds for alignment in alignments])
    usage = {tag: usage[tag] for tag in table.columns if tag in usage}
    held, sampled = ([tag for tag, own in usage.items() if own.mode == mode] for mode in (HELD, SAMPLED))
    return replace(
        table,
        clock=replace(clock, seconds=seconds, restarts=np.cumsum(lengths)[:-1]),
        notes=(*table.notes, *_notes(clock, axis, held, sampled), *_losses(usage, collector.untimed)),
        cut=collector.cut,
        held={tag: usage[tag].first_row for tag in held},
        sampled=frozenset(sampled),
        recipe={"held": held or ["none"], "seldom": [tag for tag in held if usage[tag].seldom]}
        | ({} if axis.origin is None else {"step": axis.step}),
    )


def _axis_options(clock: Clock, names: list[str], options: ReadOptions) -> AxisOptions:
    step = None if options.step is None else length_of(options.step, clock, "--step")
    held = held_among(names, options)
    return AxisOptions(
        clock.kind != "number", step, held, FILLED_FOR_MEANS if options.every else LEAST_FILLED
    )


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


def _notes(clock: Clock, axis: Axis, held: list[str], sampled: list[str]) -> Iterator[str]:
    if not axis.exact:
        yield f"stamps put on one grid of {clock.duration(axis.step)} (--step)"
    if held:
        yield f"{listing(held)} logged on change: each value is held until the next (--held)"
    if sampled:
        yield f"{listing(sampled)} logged less often: blank between readings (--held)"


def _losses(usage: dict[str, _Usage], untimed: int) -> Iterator[str]:
    if crowded := {tag: own.left_out for tag, own in usage.items() if own.left_out}:
        yield (
            f"left out {count(sum(crowded.values()), 'reading')} of {listing(list(crowded))}: "
            "a row takes one reading of each tag (--step)"
        )
    if untimed:
        yield f"left out {count(untimed, 'reading')} without a readable time"
