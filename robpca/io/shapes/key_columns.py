"""Which columns of a stacked table say whose reading each row is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TypeVar

import numpy as np

from robpca.durations import MINUTE
from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import (
    is_asset,
    is_bare_name,
    is_batch,
    is_quality,
    is_remark,
    is_tag,
    is_unit_column,
    is_value,
)
from robpca.io.shapes.collect import Collector
from robpca.io.shapes.preview import Preview
from robpca.io.shapes.sampling import distinct, is_steady
from robpca.io.shapes.series import TIME, VALUE
from robpca.io.values.units import is_unit
from robpca.numerics.arrays import Floats

T = TypeVar("T")
MOST_GROUPS, MOST_PARTS, MOST_READINGS = 3, 60, 20_000  # enough to judge a column by, and quick
MOST_KEY_COLUMNS = 3  # as in site, machine and tag. Every order of them is tried against a model's names
LEAST_READINGS = 3  # of the usual series; fewer show no pace
A_HISTORY = 30  # readings of each asset; fewer may keep a schedule by chance, or be rounds of samples
CLOSE = 0.25  # of the wait that there would be if the parts took turns evenly
# The share of the parts that must be at the usual stamp, and of a part's stamps that may repeat. A column
# with the name of a tag or an asset needs less proof.
NAMED, UNNAMED = (0.2, 0.2), (0.7, 0.05)
TOGETHER = 1.5  # parts at the usual stamp: halfway from taking turns to a pair
PARTLY = 1.2  # the same for assets on schedules, one of which may start late
OVERLAPPING = 1.3  # parts under way at the usual reading; those that follow each other give 1
ALTERNATING = 0.3  # share of the rows that differ from the one before; two parts at random give a half
ONE_CLOCK = 0.9  # share of the steps that are alike, if the parts only take turns on one schedule
SCANNED = 0.8  # share of the stamps that hold as many readings as a steady scan gives; some are missed
APART = 3.0  # deviations between the levels of parts, for them to be different quantities


def grouped(keys: Iterable[int], by: Callable[[int], T]) -> dict[T, list[int]]:
    groups = defaultdict(list)
    for key in keys:
        groups[by(key)].append(key)
    return groups


def _is_unlikely(name: str) -> bool:
    return (is_quality(name) or is_remark(name) or is_batch(name)) and not is_tag(name)


def _repeats(seconds: Floats, dated: bool) -> int:
    """The readings at a stamp that the series already has, unless the stamps are only too coarse for it.

    A steady scan that has lost its seconds, or their fractions, gives each stamp n or n + 1 readings.
    """
    stamps = distinct(seconds)
    if (again := len(seconds) - len(stamps)) and len(stamps) >= LEAST_READINGS:
        unbroken = np.isin(np.diff(stamps).round(), (MINUTE, 1) if dated else MINUTE)
        counts = np.bincount(np.diff(np.searchsorted(seconds, stamps))[1:])  # the ends may be cut short
        if min(unbroken.mean(), np.convolve(counts, [1, 1]).max() / counts.sum()) >= SCANNED:
            return 0
    return again


@dataclass(frozen=True)
class Split:
    """How the parts into which a column cuts some readings lie in time."""

    side_by_side: float  # how many parts are under way at the usual reading
    together: float  # how many have a reading at about the usual stamp
    repeated: float  # share of a part's readings at a stamp that it already has
    alternating: float  # share of the readings that follow one of another part
    apart: float  # the deviation between the parts' levels, over that within them
    own_clocks: bool = False  # each part keeps a schedule, and together they keep none
    stamps: float = 0.0  # of the usual part

    @classmethod
    def of(cls, parts: Sequence[Floats], dated: bool) -> Split:
        end = min((p[-1, TIME] for p in parts if len(p) == MOST_READINGS), default=np.inf)
        parts = [p[p[:, TIME] <= end] for p in parts if p[0, TIME] <= end]
        stamps = [distinct(part[:, TIME]) for part in parts]
        if len(parts) < 2 or np.median([len(own) for own in stamps]) < LEAST_READINGS:
            return cls(1, 1, 0, 0, 0)
        seconds, owner = np.concatenate(stamps), np.repeat(np.arange(len(stamps)), [len(s) for s in stamps])
        order = np.argsort(seconds, kind="stable")
        firsts, lasts = (np.sort([own[end] for own in stamps]) for end in (0, -1))
        active = float(np.mean(np.searchsorted(firsts, seconds, "right") - np.searchsorted(lasts, seconds)))
        waits = np.concatenate([np.diff(own) for own in stamps])
        pace = np.median(waits)
        other = np.diff(owner[order]) != 0
        close = other & (np.diff(seconds[order]) <= CLOSE * pace / active)
        values = [part[np.isfinite(part[:, VALUE]), VALUE] for part in parts]
        values = list(filter(len, values)) or [np.zeros(1)]
        between, within = np.std([np.median(own) for own in values]), np.median([own.std() for own in values])
        return cls(
            active,
            len(seconds) / (len(seconds) - close.sum()),
            sum(_repeats(part[:, TIME], dated) for part in parts) / sum(map(len, parts)),
            float(other.mean()),
            between / within if within else np.inf if between else 0.0,
            is_steady(waits) and not is_steady(np.diff(seconds[order]), ONE_CLOCK),
            float(np.median([len(own) for own in stamps])),
        )

    def shares_stamps(self, named: bool) -> bool:
        share, repeats = NAMED if named else UNNAMED
        least = PARTLY if named and self.own_clocks else TOGETHER
        return self.together >= max(least, share * self.side_by_side) and (named or self.repeated <= repeats)

    @property
    def overlaps(self) -> bool:
        return self.side_by_side >= OVERLAPPING


class KeySearch:
    """The collected readings of a table with one time, and what its other columns say of them."""

    def __init__(
        self, preview: Preview, collector: Collector, values: Sequence[int], dated: bool, keys: Iterable[int]
    ) -> None:
        self.preview, self.collector, self.values, self.dated = preview, collector, values, dated
        self.descriptors, self._keys = collector.groups[0][1].descriptors, collector.keys
        self.rows = [i for i in keys if self._keys[i].column == values[0]]  # a key for each sort of row

    def says(self, columns: Sequence[int]) -> Callable[[int], tuple[str, ...]]:
        """From the number of a key to its text in these columns."""
        places = [self.descriptors.index(column) for column in columns]
        return lambda key: tuple(self._keys[key].described[place] for place in places)

    def sorts(self, columns: Sequence[int]) -> int:
        return len(set(map(self.says(columns), self.rows)))

    def split(self, keys: Sequence[int], column: int) -> Split | None:
        """What `column` does to the series that `keys` make, if it cuts any."""
        counts = self.collector.store.counts
        groups = [grouped(own, self.says([column])) for own in grouped(self.rows, self.says(keys)).values()]
        groups = [parts for parts in groups if len(parts.keys() - {("",)}) > 1]
        groups.sort(key=lambda parts: -sum(counts[own].sum() for own in parts.values()))
        splits = []
        for parts in groups[:MOST_GROUPS]:
            largest = sorted(parts.values(), key=lambda own: -counts[own].sum())[:MOST_PARTS]
            loaded = (self.collector.load(own)[:MOST_READINGS].copy() for own in largest)
            splits.append(Split.of([readings for readings in loaded if len(readings)], self.dated))
        return max(splits, key=lambda split: split.together, default=None)

    def repeats(self, keys: Sequence[int]) -> float:
        """In the longest series, the share of the readings at a stamp that it already has."""
        counts = self.collector.store.counts
        longest = max(grouped(self.rows, self.says(keys)).values(), key=lambda own: counts[own].sum())
        seconds = self.collector.load(longest)[:, TIME]
        return _repeats(seconds, self.dated) / max(len(seconds), 1)

    def keys_of_model(self, wanted: Sequence[str]) -> list[int]:
        """The columns whose text gives most of the names that a model has."""
        names, known = self.preview.names, Names(wanted)

        def found(keys: Sequence[int]) -> int:
            tags = {" ".join(filter(None, own)) for own in set(map(self.says(keys), self.rows))}
            made = tags | {f"{tag} {names[value]}" for tag in tags for value in self.values}
            return len(set(map(known.find, made)) - {None})

        joined = " ".join(wanted).casefold()
        useful = [i for i in self.descriptors if any(t.casefold() in joined for (t,) in self._texts(i) if t)]
        tries = (list(keys) for n in range(1, MOST_KEY_COLUMNS + 1) for keys in permutations(useful[:6], n))
        best = max(tries, key=found, default=[])
        return best if best and found(best) else []

    def _texts(self, column: int) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(map(self.says([column]), self.rows)))[:1000]

    def guess_keys(self, given: Sequence[int], forced: bool, alone: bool) -> list[int]:
        """Those that tell the series apart, besides the `given` ones. None, for an ordinary table.

        `alone` says that nothing but the value moves, so that one tag suffices to show the long form.
        """
        names, keys, certain = self.preview.names, list[int](), forced
        single, valued = len(self.values) == 1, any(is_value(names[i]) for i in self.values)
        candidates = (i for i in self.descriptors if self._may_be_key(i) or (single and valued))
        for column in sorted(set(candidates) - set(given), key=self._rank):
            name, split = names[column], self.split([*given, *keys], column)
            if split is None or self._names_rows(column) or (keys and single and self._holds_units(column)):
                continue
            if not self._may_be_key(column):
                # Whatever its name, it tells apart values that are of different quantities at each stamp.
                if single and valued and not keys and split.shares_stamps(False) and split.apart > APART:
                    keys.append(column)
                continue
            by_name = single and (valued or (split.overlaps and not is_bare_name(name)))
            by_readings = split.overlaps and (split.own_clocks or (valued and split.apart > APART))
            if is_tag(name) and self.preview.holds_names(column) and (by_name or by_readings):
                certain |= single
                keys.append(column)
            elif self._is_key(column, split, bool(keys), forced):
                keys.append(column)
        if not keys and single and ((valued and alone) or forced):  # a batch with one tag
            tags = (i for i in self.descriptors if is_tag(names[i]) and self.preview.holds_names(i))
            return [i for i in tags if i not in given and self.sorts([i]) == 1][:1]
        least = NAMED if any(is_tag(names[i]) or is_asset(names[i]) for i in keys) else UNNAMED
        if not certain and self.repeats([*given, *keys]) > least[1]:
            return []
        return keys[::-1]

    def _is_key(self, column: int, split: Split, is_further: bool, forced: bool) -> bool:
        name, value = self.preview.names[column], self.preview.names[self.values[0]]
        named, single = is_tag(name) or is_asset(name), len(self.values) == 1
        if is_further and single and named and not is_unit_column(name) and self.preview.holds_names(column):
            return True
        if forced and not is_further and split.overlaps:
            return True
        if self._are_batches(column):
            return False
        if named and self.dated and split.overlaps and split.own_clocks and split.stamps >= A_HISTORY:
            return True
        if split.shares_stamps(named):
            # Many subjects that are each measured a few times are the rows of a study.
            return named or is_further or (single and is_value(value)) or self.sorts([column]) <= split.stamps
        quantities = (
            split.alternating > ALTERNATING and split.apart > APART and self.preview.holds_names(column)
        )
        if is_further or not (single and quantities):
            return False
        if not is_value(value):
            raise InputError(
                f"{value!r} has a level of its own for each value of {name!r}, and those take turns. "
                "If they are tags, give --shape long, and if not, --shape wide."
            )
        return True

    def _names_rows(self, column: int) -> bool:
        """Whether most rows have a value of their own in it, though there are times enough for series."""
        if self.sorts([column]) <= self.collector.store.counts[self.rows].sum() / 2:
            return False
        return not self.preview.options.shape and len(np.unique(self.preview.seconds)) >= LEAST_READINGS

    def _holds_units(self, column: int) -> bool:
        """Not a plant's units, such as A and B. A tag in two units gets two columns without a key."""
        units = (text for (text,) in self._texts(column) if len(text) > 2 and is_unit(text))
        return is_unit_column(self.preview.names[column]) and any(units)

    def _may_be_key(self, column: int) -> bool:
        return bool(self.preview.options.shape) or not _is_unlikely(self.preview.names[column])

    def _rank(self, column: int) -> tuple[int, ...]:
        name = self.preview.names[column]
        return (
            _is_unlikely(name),
            not is_tag(name),
            is_unit_column(name),
            not is_asset(name),
            not self.preview.is_text(column),
            column,
        )

    def _are_batches(self, column: int) -> bool:
        """Runs that follow each other in the file, each timed from its own start."""
        text = self.preview.text(column).to_numpy(zero_copy_only=False)
        in_turn = np.mean(text[1:] != text[:-1]) < ALTERNATING
        return not self.dated and in_turn and len(self.values) > 1
