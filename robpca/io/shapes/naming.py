"""From collected readings to series with a name and a unit, in which a bad quality is a gap."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from robpca.io.columns.name_hints import is_quality, is_unit_column
from robpca.io.columns.quality import bad_values
from robpca.io.shapes.collect import Collector
from robpca.io.shapes.key_columns import grouped
from robpca.io.shapes.series import CELL, TIME, UNCHOSEN, VALUE, WORD, Series
from robpca.io.values.units import unit_in
from robpca.numerics.arrays import Floats
from robpca.wording import count, listing


class SeriesMaker:
    """`naming` are the columns that tell the series apart, and so say nothing else."""

    def __init__(
        self, collector: Collector, keys: Sequence[int], naming: Sequence[int], judged: bool
    ) -> None:
        self.collector, self.naming, self._keys = collector, naming, collector.keys
        self._names = [grid.names for grid, _ in collector.groups]
        counts = defaultdict[str, Counter[str]](Counter)
        for key in keys if judged or collector.options.good else ():
            for name, text in self._said(key).items():
                if is_quality(name):
                    counts[name][text] += int(collector.store.counts[key])
        self._used: set[int] = set()
        self.qualities = bad_values(counts, collector.options.good)
        self.bad = {k for k in keys if any(t in self.qualities.get(n, ()) for n, t in self._said(k).items())}

    def _said(self, key: int) -> dict[str, str]:
        number, _, described, _ = self._keys[key]
        columns = zip(self.collector.groups[number][1].descriptors, described, strict=True)
        return {self._names[number][i]: text for i, text in columns if i not in self.naming}

    def notes(self) -> Iterator[str]:
        if used := list(self.bad & self._used):
            said = [f"{name} is {listing(sorted(bad))}" for name, bad in self.qualities.items() if bad]
            readings = count(self.collector.store.counts[used].sum(), "reading")
            yield f"{readings} read as gaps, where {' or '.join(said[:3])} (--good)"

    def series(self, name: str, keys: Sequence[int], with_units: bool = True) -> Iterator[Series]:
        """One, or one for each unit if the tag has several."""
        units = {key: self._unit(key) if with_units else "" for key in keys}
        self._used.update(key for key in keys if self._keys[key].chosen)
        known = list(dict.fromkeys(filter(None, units.values())))
        number, column, *_ = self._keys[keys[0]]
        stated = self.collector.groups[number][0].layout.units[column] or unit_in(self._names[number][column])
        for unit, own in grouped(keys, lambda key: units[key] or next(iter(known), stated)).items():
            title, thinned = f"{name} ({unit})" if known[1:] else name, not self._used.issuperset(own)
            yield Series(title, str(unit), partial(self._load, own), thinned=thinned)

    def _unit(self, key: int) -> str:
        return next((text for name, text in self._said(key).items() if text and is_unit_column(name)), "")

    def _load(self, keys: Sequence[int]) -> Floats:
        readings = self.collector.load(keys)
        for field, mark, marked in (
            (VALUE, np.nan, [key for key in keys if key in self.bad]),
            (WORD, UNCHOSEN, [key for key in keys if not self._keys[key].chosen]),
        ):
            if marked:
                readings[np.isin(readings[:, CELL], self.collector.store.load(marked)[:, CELL]), field] = mark
        return readings

    def carried(self, name: str, texts: Mapping[int, str]) -> Series:
        """A column that describes the rows, from its text beside the readings of these keys."""
        words = dict(zip(texts, self.collector.store.numbers_of(list(texts.values())).tolist(), strict=True))
        return Series(name, "", partial(self._load_text, words), text=True)

    def _load_text(self, words: Mapping[int, int]) -> Floats:
        parts = [self.collector.load([key]) for key in words]
        for part, word in zip(parts, words.values(), strict=True):
            part[:, VALUE], part[:, WORD], part[:, CELL] = np.nan, word, -1
        readings = np.vstack(parts)
        return readings[np.argsort(readings[:, TIME], kind="stable")]
