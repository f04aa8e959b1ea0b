"""Long or stacked lines from a pipe, gathered into the rows that a model takes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pyarrow as pa

from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import is_asset, is_quality, is_tag, is_value
from robpca.io.columns.quality import bad_rows, bad_values
from robpca.io.options import ReadOptions
from robpca.io.shapes.key_columns import MOST_KEY_COLUMNS
from robpca.io.values.cells import as_text
from robpca.io.values.numbers import parse_numbers, tidy
from robpca.io.values.stamps import is_time_name
from robpca.numerics.arrays import Bools, Floats

EARLY = 0.25  # of a step, by which a reading may come before its row; late ones are the commoner


@dataclass(frozen=True)
class Stacking:
    """Positions in a header that names none of the model's columns."""

    keys: tuple[int, ...]
    values: tuple[int, ...]

    @classmethod
    def of(
        cls, header: Sequence[str], row: Sequence[str], wanted: Sequence[str], options: ReadOptions
    ) -> Stacking | None:
        """By the header's names, or else by a first `row` that has a model's name and one number."""
        keys = _among(header, options.series) or _where(header, lambda name: is_tag(name) or is_asset(name))
        values = (
            _among(header, options.value)
            or _where(header, lambda name: any(own.endswith(f" {name}") for own in wanted))
            or _where(header, is_value)
        )
        if options.shape == "wide":
            return None
        if keys and values and (options.time or any(map(is_time_name, header))):
            return cls(keys, values)
        cells, keys = pa.array(row, pa.string()), _where(row, Names(wanted).__contains__)
        numbers = np.flatnonzero(np.isfinite(parse_numbers(cells[: len(header)], "."))).tolist()
        spare = tuple(i for i in numbers if i not in keys and not is_time_name(header[i]))
        return cls(keys, values or spare) if len(keys) == 1 and (values or len(spare) == 1) else None


def _where(cells: Sequence[str], test: Callable[[str], bool]) -> tuple[int, ...]:
    return tuple(i for i, cell in enumerate(cells) if test(cell))


def _among(header: Sequence[str], told: Sequence[str]) -> tuple[int, ...]:
    known = Names(header)
    found = (known.find(name) for entry in told for name in known.split(entry))
    return tuple(i for i in found if i is not None)


class RowBuilder:
    """A row is given as soon as it has every tag, or a later one begins."""

    def __init__(
        self,
        stacking: Stacking,
        header: Sequence[str],
        needed: Sequence[str],
        optional: Sequence[str],
        options: ReadOptions,
        step: float,
    ) -> None:
        wanted = [*needed, *optional]
        self.awaited = np.arange(len(wanted)) < len(needed)  # an optional tag is, once it has come
        self.stacking, self.header, self.step, self.good = stacking, header, step, options.good
        self.places = Names(wanted)
        self.held = np.isin(wanted, options.held)
        self.row, self.seen = np.full(len(wanted), np.nan), np.zeros(len(wanted), bool)
        self.start, self.time, self.is_open = -np.inf, "", False
        self.qualities = defaultdict[str, Counter[str]](Counter)

    def push(
        self, cells: pa.Table, values: Floats, seconds: Floats, times: Sequence[str]
    ) -> Iterator[tuple[Floats, float, str] | int]:
        """Each row that is now whole, with its time; or the place of a line that has come too late."""
        keys = zip(*(tidy(as_text(cells[i])).to_pylist() for i in self.stacking.keys), strict=True)
        values = np.where(self._are_bad(cells)[:, None], np.nan, values)
        for line, (key, own, second) in enumerate(zip(keys, values, seconds.tolist(), strict=True)):
            if not (found := self._columns(key, own)):
                continue
            if not second >= self.start - EARLY * self.step:
                yield line
                continue
            if second > self.start and second >= self.start + (1 - EARLY) * self.step:
                yield from self.close()
                self.start, self.time, self.is_open = second, times[line], True
                self.row, self.seen = np.where(self.held, self.row, np.nan), np.zeros_like(self.seen)
            self.row[list(found)], self.seen[list(found)] = list(found.values()), True
            self.awaited |= self.seen
            if self.seen[self.awaited].all():
                yield from self.close()

    def close(self) -> Iterator[tuple[Floats, float, str]]:
        if self.is_open:
            self.is_open = False
            yield self.row.copy(), self.start, self.time

    def _columns(self, key: tuple[str, ...], values: Floats) -> dict[int, float]:
        """The model's columns that a line has readings of."""
        for size in range(min(len(key), MOST_KEY_COLUMNS), 0, -1):
            for tag in map(" ".join, permutations(key, size)):
                if (place := self.places.find(tag)) is not None:
                    return {place: values[np.argmax(~np.isnan(values))]}
                places = (self.places.find(f"{tag} {self.header[i]}") for i in self.stacking.values)
                if found := {j: value for j, value in zip(places, values, strict=True) if j is not None}:
                    return found
        return {}

    def _are_bad(self, cells: pa.Table) -> Bools:
        long = self.good or all(is_value(self.header[i]) for i in self.stacking.values)
        columns = (i for i, name in enumerate(self.header) if long and is_quality(name))
        said = {self.header[i]: tidy(as_text(cells[i])) for i in columns}
        for name, texts in said.items():
            self.qualities[name].update(texts.to_pylist())
        return bad_rows(said, bad_values(self.qualities, self.good), len(cells))
