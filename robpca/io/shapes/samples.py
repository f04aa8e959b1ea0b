"""Long form whose rows belong together by a sample's name: a laboratory's results, or spectra end to end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import (
    is_quality,
    is_unit_column,
)
from robpca.io.columns.quality import bad_rows, bad_values
from robpca.io.columns.roles import time_cells
from robpca.io.formats.grid import Block, Grid, numbered
from robpca.io.layout.search import Layout
from robpca.io.options import ReadOptions, refuse_width
from robpca.io.origin import Extent, Origin
from robpca.io.rows.where import Condition, holds_in_cells, parse_where
from robpca.io.shapes.alignment import refuse_size
from robpca.io.shapes.collect import filled_down, groups_of, with_signs
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.reshaped import reshaped_table, with_spare_columns
from robpca.io.shapes.sample_form import LEAST_READINGS, REPEATED, Form
from robpca.io.shapes.time_axis import LEAST_FILLED
from robpca.io.table import Table
from robpca.io.values.cells import as_text
from robpca.io.values.date_order import likeliest
from robpca.io.values.numbers import matches, parse_numbers, tidy
from robpca.io.values.times import read_times
from robpca.numerics.arrays import Bools, Ints
from robpca.wording import count, listing


def read_samples(source: Any, preview: Preview, form: Form) -> Table | None:
    """None if it turns out to be an ordinary table."""
    lines, names = _Lines.of(source, preview, form), preview.names
    if not lines.are_long():
        return None
    about, tagged = lines.about_the_samples(), lines.used
    own = frozenset(names) - {names[i] for i in about}
    early, late = parse_where(preview.options.where).parted(own)
    if early:
        lines = lines.where(early)
    tag, titles, units = lines.columns()
    at, bad = lines.placed(tag, about), lines.are_bad()
    readings = lines.cells[form.value].combine_chunks()
    cells = [lines.said_of(at, i) for i in about]
    cells += [readings.take(pa.array(own, mask=(own < 0) | bad[own])) for own in at.T]
    marks = [preview.grid.layout.decimals[i] for i in (*about, *[form.value] * len(titles))]
    header = (*(names[i] for i in about), *titles)
    layout = Layout(header, (*[""] * len(about), *units), tuple(marks), 0, (), tuple(range(len(about))))
    block = partial(Block, pa.table(cells, numbered(len(cells))))
    notes = [*_notes(lines, len(titles), int(bad[lines.used].sum()), len(lines.used) - int((at >= 0).sum()))]
    notes += [f"only the rows where {early.text} (--where)"] * bool(early)
    spare = [names[i] for i in lines.others if i not in (*about, *lines.units, *lines.qualities)]
    places = np.c_[np.full((len(at), len(about)), -1), np.where(at < 0, -1, at * len(names) + form.value)]
    asides = np.setdiff1d(np.arange(len(lines.cells)), tagged)
    extent = Extent(len(lines.cells), len(names), frozenset([form.value]), preview.parser, asides)
    origin = Origin("long", [extent], partial(_source_cells, places), own if early else frozenset())
    wide = Grid(layout, iter([block]), notes=notes)
    table = reshaped_table(wide, preview.grid, origin, _later(preview, header), late.comparisons())
    return with_spare_columns(table, spare)


@dataclass(frozen=True)
class _Lines:
    """The whole export."""

    preview: Preview
    form: Form
    cells: pa.Table
    texts: Mapping[int, pa.Array]  # of every column but the value's
    used: Ints  # the lines that hold a reading

    @classmethod
    def of(cls, source: Any, preview: Preview, form: Form) -> _Lines:
        others, tag = [i for i in range(len(preview.names)) if i != form.value], form.tags[-1]
        once = preview.written_once([*form.samples, *form.tags])
        cells = filled_down(preview.all_cells(source), once, [form.value])
        cells = with_signs(cells, preview.signs(others), [form.value])
        texts = {i: tidy(as_text(cells[i])) for i in others}
        headers = pc.equal(texts[tag], preview.grid.layout.names[tag]).to_numpy(zero_copy_only=False)
        named = np.any([matches(texts[i], ".") for i in form.samples], axis=0)
        return cls(preview, form, cells, texts, np.flatnonzero(named & matches(texts[tag], ".") & ~headers))

    def text(self, column: int) -> pa.Array:
        return self.texts[column].take(self.used)

    @cached_property
    def sample(self) -> Ints:
        return groups_of(list(map(self.text, self.form.samples)), len(self.used))

    @property
    def others(self) -> list[int]:
        return [i for i in self.texts if i not in (*self.form.samples, *self.form.tags)]

    @property
    def units(self) -> list[int]:
        named = (i for i in self.others if is_unit_column(self.preview.names[i]))
        return sorted(named, key=lambda i: not matches(self.texts[i], ".").any())[:1]

    @property
    def qualities(self) -> list[int]:
        return [i for i in self.others if is_quality(self.preview.names[i])]

    def are_long(self) -> bool:
        """Whether samples have several tags and share them. A wavelength may also be what was measured."""
        tags, readings = self.text(self.form.tags[-1]).unique(), len(self.used)
        samples, known = self.sample.max(initial=0) + 1, Names(self.preview.options.keep)
        shared = readings >= LEAST_READINGS * len(tags)
        if not self.preview.is_text(self.form.tags[-1]):
            shared &= readings >= LEAST_FILLED * samples * len(tags)
        return readings >= LEAST_READINGS * samples and (
            shared or any(tag in known for tag in tags.to_pylist())
        )

    def about_the_samples(self) -> list[int]:
        """The columns that say one thing of each, at most."""

        def is_constant(column: int) -> bool:
            said = matches(text := self.text(column), ".")
            pairs = groups_of([pa.array(self.sample[said]), text.filter(said)], int(said.sum()))
            return bool(said.any() and pairs.max() + 1 == len(np.unique(self.sample[said])))

        spare = (i for i in self.others if i not in (*self.units, *self.qualities))
        return [*self.form.samples, *filter(is_constant, spare)]

    def where(self, condition: Condition) -> _Lines:
        located, decimals = condition.located(self.preview.names), self.preview.grid.layout.decimals
        holds = holds_in_cells(located, self.cells, decimals)
        if not holds[self.used].any():
            raise InputError(f"no row is left by --where {condition.text}. Check it.")
        return replace(self, used=self.used[holds[self.used]])

    def columns(self) -> tuple[Ints, list[str], list[str]]:
        """The column of each line; and each column's name and unit. A tag in two units is two columns."""
        layout, length = self.preview.grid.layout, len(self.used)
        name = pc.binary_join_element_wise(*map(self.text, self.form.tags), " ")
        unit = self.text(self.units[0]) if self.units else pa.repeat(layout.units[self.form.value], length)
        tag, stated = groups_of([name], length), matches(unit, ".")
        usual = np.unique(tag, return_index=True)[1]
        usual[tag[stated]] = np.flatnonzero(stated)
        unit = pc.if_else(stated, unit, unit.take(usual[tag]))
        column = groups_of([name, unit], length)
        first = np.unique(column, return_index=True)[1]
        refuse_width(len(first))
        axis = parse_numbers(name.take(first), layout.decimals[self.form.tags[-1]])
        if np.isfinite(axis).all() and not (np.diff(axis) < 0).all():  # the first sample may lack part of it
            order = np.argsort(axis, kind="stable")
            first, column = first[order], np.argsort(order)[column]
        names, units = name.take(first).to_pylist(), unit.take(first).to_pylist()
        uses = Counter(names)
        return column, [f"{n} ({u})" if uses[n] > 1 else n for n, u in zip(names, units, strict=True)], units

    def placed(self, column: Ints, about: Sequence[int]) -> Ints:
        """The line of each cell of the table, or -1. Samples go by their times, if they have any."""
        shape = int(self.sample.max()) + 1, int(column.max()) + 1
        refuse_size(shape[0] * shape[1], len(self.used), "Choose some tags with --where.")
        at = np.full(shape, -1)
        at[self.sample, column] = self.used  # the later of two counts
        if (at >= 0).sum() < (1 - REPEATED) * len(self.used):
            raise InputError(
                "its samples often have several readings of one tag. Add the column that tells them apart to "
                "--series, or give --shape wide."
            )
        time, spellings = self.preview.roles.time, self.preview.roles.spellings
        if not time or not set(time) <= set(about):
            return at
        stamps = [self.said_of(at, i) for i in time]
        readings = read_times(spellings, time_cells(pa.table(stamps, numbered(len(time))), range(len(time))))
        best = likeliest(readings, spellings)
        return at[np.argsort(readings[best], kind="stable")] if spellings[best].dated else at

    def said_of(self, at: Ints, column: int) -> pa.ChunkedArray:
        """For each sample, the cell of one of its lines in which this column is not blank."""
        said = (at >= 0) & matches(self.texts[column], ".")[at]
        return self.cells[column].take(
            pa.array(at[np.arange(len(at)), said.argmax(axis=1)], mask=~said.any(axis=1))
        )

    def are_bad(self) -> Bools:
        said = {self.preview.names[i]: self.texts[i] for i in self.qualities}
        counts = {name: Counter(text.to_pylist()) for name, text in said.items()}
        return bad_rows(said, bad_values(counts, self.preview.options.good), len(self.cells))


def _later(preview: Preview, header: Sequence[str]) -> ReadOptions:
    """The options without the export's columns that the table no longer has."""
    options, known = preview.options, Names(header)
    columns, exclude = (
        [name for name in names if name in known or not preview.has(name)]
        for names in (options.columns, options.exclude)
    )
    return replace(options, columns=columns, exclude=exclude)


def _notes(lines: _Lines, tags: int, bad: int, repeated: int) -> Iterator[str]:
    def called(columns: Sequence[int]) -> str:
        return listing([repr(lines.preview.names[i]) for i in columns])

    form = lines.form
    yield (
        f"long form (--shape): {count(tags, 'tag')} in {called(form.tags)} (--series), values in "
        f"{called([form.value])} (--value), a row for each {called(form.samples)}"
    )
    if bad:
        yield f"{count(bad, 'reading')} read as gaps, by {called(lines.qualities)} (--good)"
    if repeated:
        yield f"left out {count(repeated, 'reading')}: of two for one sample and tag, the later counts"


def _source_cells(places: Ints, rows: Ints, columns: Ints) -> Ints:
    return places[rows, columns]
