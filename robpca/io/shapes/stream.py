"""Long or stacked lines from a pipe, gathered into the rows that a model takes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pyarrow as pa

from robpca.io.columns.names import is_asset, is_quality, is_tag, is_value
from robpca.io.columns.roles import as_text
from robpca.io.options import ReadOptions
from robpca.io.shapes.keys import MOST_KEY_COLUMNS
from robpca.io.shapes.quality import bad_values
from robpca.io.values.numbers import tidy
from robpca.io.values.stamps import is_time_name
from robpca.numerics.arrays import Floats

EARLY = 0.25  # of a step, by which a reading may come before its row


@dataclass(frozen=True)
class Stacking:
    """Positions in a header that names none of the model's columns."""

    keys: tuple[int, ...]
    values: tuple[int, ...]

    @classmethod
    def of(cls, header: Sequence[str], wanted: Sequence[str], options: ReadOptions) -> Stacking | None:
        def among(told: Sequence[str]) -> tuple[int, ...]:
            names = {name.strip().casefold() for entry in told for name in (entry, *entry.split(","))}
            return tuple(i for i, name in enumerate(header) if name.casefold() in names)

        keys = among(options.series) or tuple(i for i, n in enumerate(header) if is_tag(n) or is_asset(n))
        values = (
            among(options.value)
            or tuple(i for i, name in enumerate(header) if any(own.endswith(f" {name}") for own in wanted))
            or tuple(i for i, name in enumerate(header) if is_value(name))
        )
        timed = options.time or any(map(is_time_name, header))
        return cls(keys, values) if keys and values and timed and options.shape != "wide" else None


class Gatherer:
    """A row is given as soon as it has every tag, or a later one begins."""

    def __init__(
        self,
        stacking: Stacking,
        header: Sequence[str],
        wanted: Sequence[str],
        options: ReadOptions,
        step: float,
    ) -> None:
        self.stacking, self.header, self.step, self.good = stacking, header, step, options.good
        self.places = {name.casefold(): j for j, name in enumerate(wanted)}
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
            if self.seen.all():
                yield from self.close()

    def close(self) -> Iterator[tuple[Floats, float, str]]:
        if self.is_open:
            self.is_open = False
            yield self.row.copy(), self.start, self.time

    def _columns(self, key: tuple[str, ...], values: Floats) -> dict[int, float]:
        """The model's columns that a line has readings of."""
        for size in range(min(len(key), MOST_KEY_COLUMNS), 0, -1):
            for tag in (" ".join(parts).casefold() for parts in permutations(key, size)):
                if tag in self.places:
                    return {self.places[tag]: values[np.argmax(~np.isnan(values))]}
                names = (f"{tag} {self.header[i].casefold()}" for i in self.stacking.values)
                if found := {
                    self.places[n]: v for n, v in zip(names, values, strict=True) if n in self.places
                }:
                    return found
        return {}

    def _are_bad(self, cells: pa.Table) -> np.ndarray:
        long = self.good or all(is_value(self.header[i]) for i in self.stacking.values)
        columns = (i for i, name in enumerate(self.header) if long and is_quality(name))
        said = {self.header[i]: tidy(as_text(cells[i])).to_pylist() for i in columns}
        for name, texts in said.items():
            self.qualities[name].update(texts)
        bad = bad_values(self.qualities, self.good)
        return np.any(
            [np.zeros(len(cells)), *(np.isin(said[n], list(own)) for n, own in bad.items())], axis=0
        )
