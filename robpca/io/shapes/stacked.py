"""Long form and stacked assets: one time column, and others that say whose reading each row is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.columns.names import is_quality, is_tag, is_unit_column, is_value
from robpca.io.rows.where import parse_where
from robpca.io.shapes.gather import Harvest, Strand, TooVaried, numbers_in
from robpca.io.shapes.keys import Stack, grouped
from robpca.io.shapes.peek import Peek
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.series import Series
from robpca.io.shapes.tags import Tags
from robpca.io.table import Ignored, Table
from robpca.numerics.arrays import Floats
from robpca.wording import count, listing

WIDEST = 500  # columns; a wider table is stacked only if the caller says so
CROWDED = 0.3  # share of the steps that are next to nothing; random stamps have a fifth
RETRACED = 1.4  # how far the stamps travel, over their range


def is_forced(peek: Peek) -> bool:
    options = peek.options
    return options.shape in ("long", "stacked") or bool(options.series or options.value)


def strand_of(peek: Peek) -> Strand | None:
    """The columns of a table that may be stacked. One that has a model's own columns is not."""
    forced, options, names = is_forced(peek), peek.options, peek.names
    if not forced and (len(names) > WIDEST or any(map(peek.has, options.keep))):
        return None
    if not forced and not any(map(peek.may_describe, range(len(names)))):
        return None
    strand = peek.strand(peek.roles.time, range(len(names)))
    if strand.time and strand.values and strand.descriptors:
        return strand
    if not strand.time and options.time is None and (forced or _is_named_long(peek, strand)):
        raise InputError(
            "it seems to be in long form, but has no time column by which to pair the readings. "
            "Give --time a column of times or of sample numbers, or give --shape wide to leave it as it is."
        )
    if forced:
        raise InputError("it has no columns of times, tags and values. Give --time, --series and --value.")
    return None


def _is_named_long(peek: Peek, strand: Strand) -> bool:
    tags = [i for i in strand.descriptors if is_tag(peek.names[i]) and peek.is_text(i)]
    repeated = any(1 < len(peek.text(i).unique()) <= len(peek.cells) / 3 for i in tags)
    return repeated and len(strand.values) <= 2 and any(is_value(peek.names[i]) for i in strand.values)


def shows_at_once(peek: Peek, strand: Strand) -> bool:
    """Whether the first rows give reason to gather the readings before reading it as a wide table."""
    options, names = peek.options, peek.names
    named = [*options.columns, *options.exclude, *options.keep]
    naming = [names[i] for i in strand.descriptors if peek.holds_names(i)]
    return (
        is_forced(peek)
        or (bool(naming) and len(set(strand.values) - set(strand.descriptors)) <= 1)
        or any(map(is_tag, naming))
        or bool(peek.parted(named)[1])
        or is_crowded(peek.seconds)
    )


def is_crowded(seconds: Floats) -> bool:
    """Whether rows come in bunches at one time, or go over the same times again."""
    known = seconds[~np.isnan(seconds)]
    steps = np.abs(np.diff(known))
    if not steps.any():
        return len(steps) > 0
    return bool(np.mean(steps < steps.mean() / 4) > CROWDED or steps.sum() > RETRACED * np.ptp(known))


def read_stacked(source: Any, peek: Peek, strand: Strand) -> Table | None:
    """None if it turns out to be an ordinary table."""
    options, names, forced = peek.options, peek.names, is_forced(peek)
    times = {names[i].casefold() for i in strand.time}
    own = frozenset(map(str.casefold, names)) - times
    early, late = parse_where(options.where).parted(own)
    harvest = Harvest(peek.parser, options)
    try:
        harvest.gather(source, options, peek.parser, [strand], early.located(names) if early else None)
    except TooVaried:
        if forced:
            raise InputError("its rows are of too many sorts. Leave free text out with --exclude.") from None
        return None
    if not harvest.shelf.keys:
        raise InputError("no row is left that has a time. Check --where and --time.")
    clock, contents = harvest.settle_times(), list(numbers_in(harvest))
    moving = {key.column for key, (_, low, high) in zip(harvest.keys, contents, strict=True) if low < high}
    values, long = _values(peek, strand, harvest, contents, sorted(moving))
    alone = moving <= set(values)
    stack = Stack(peek, harvest, values[:1] if long else values, clock.kind == "date")
    sides = peek.find(filter(peek.has, map(str, (options.by, options.label))), "--by")
    if sides and not (long or forced):
        return None
    keys = peek.find(options.series, "--series") or stack.keys_of_model(options.keep)
    if not (keys := keys or stack.guess_keys(sides, forced, alone)) or set(keys) & set(sides):
        if forced:
            raise InputError(
                "no column tells its series apart. Name one with --series, or give --shape wide."
            )
        return None

    if not (values := [i for i in values if i not in keys]):
        return None
    apart = [i for i in sides if (split := stack.split(keys, i)) and split.shares_stamps(True)]
    every, numbers = harvest.keys, [own[0] for own in contents]
    used = [k for k, key in enumerate(every) if key.column in values]
    tags = Tags(harvest, used, [*keys, *sides], long)
    segments: list[list[Series]] = []
    for segment in grouped(used, stack.says(apart)).values():
        series: list[Series] = []
        groups = grouped(segment, lambda key: " ".join(filter(None, stack.says(keys)(key))) or "unnamed")
        for tag, group in groups.items():
            columns = grouped(group, lambda key: every[key].column)
            if long:  # each type of tag may have a value column of its own
                series += tags.series(
                    str(tag), max(columns.values(), key=lambda c: sum(numbers[k] for k in c))
                )
            else:
                series += (s for i in values for s in tags.series(f"{tag} {names[i]}", columns[i], False))
        longest = max(groups.values(), key=lambda group: harvest.shelf.counts[group].sum())
        carried = [tags.carried(names[i], {k: stack.says([i])(k)[0] for k in longest}) for i in sides]
        segments.append(series + carried)

    harvest.notes += [_note(peek, keys, values, long, stack.sorts(keys)), *tags.notes()]
    later = replace(options, columns=peek.parted(options.columns)[1], exclude=peek.parted(options.exclude)[1])
    table = pivot(harvest, clock, segments, later, "long" if long else "stacked", late)
    assert table.origin is not None
    spent = {*strand.time, *keys, *values, *sides}
    spare = [n for i, n in enumerate(names) if i not in spent and n not in tags.qualities]
    ignored = (Ignored(name, "beside the readings") for name in spare if not (long and is_unit_column(name)))
    notes = [f"only the rows where {early.text} (--where)"] if early else []
    return replace(
        table,
        ignored=(*table.ignored, *ignored),
        notes=(*table.notes, *notes),
        origin=replace(table.origin, chosen_by=own if early else frozenset()),
    )


def _values(
    peek: Peek,
    strand: Strand,
    harvest: Harvest,
    contents: Sequence[tuple[int, float, float]],
    moving: list[int],
) -> tuple[list[int], bool]:
    """The columns that hold readings, and whether each row has just one."""
    names, options, every = peek.names, peek.options, harvest.keys
    if options.value:
        return list(strand.values), len(strand.values) == 1
    by_column = grouped(range(len(every)), lambda key: every[key].column)
    numbers = {i: sum(contents[k][0] for k in keys) for i, keys in by_column.items()}
    named = sorted((i for i in strand.values if is_value(names[i]) and numbers[i]), key=lambda i: -numbers[i])
    plain = [
        i for i in strand.values if numbers[i] and not (i in strand.descriptors and is_quality(names[i]))
    ]
    # Columns that were chosen, or that a model has for each asset, keep their names.
    known = any(name.endswith(f" {names[i]}") for name in options.keep for i in strand.values)
    chosen = peek.parted(options.columns)[0] and not named and options.shape is None
    if options.shape == "stacked" or known or chosen:
        return (plain if plain and not known else list(strand.values)), False
    # A value for each type of tag, or the same one again as text, but not Temperature value and Flow value.
    once = (
        len(named) == 1
        or len({contents[by_column[i][0]] for i in named if contents[by_column[i][0]][0]}) <= 1
    )
    tagged = options.shape == "long" or any(is_tag(names[i]) for i in strand.descriptors)
    if named and once and (tagged or set(moving) <= set(named)):
        return named, True
    if len(moving) > 1 and options.shape == "long":
        raise InputError(f"any of {listing([names[i] for i in moving])} may hold the values. Give --value.")
    if len(moving) == 1 and (tagged or len(set(plain) - set(strand.descriptors)) <= 1):
        return moving, True
    values = [i for i in strand.values if numbers[i] or i not in strand.descriptors]
    return values or list(strand.values), len(values) == 1


def _note(peek: Peek, keys: Sequence[int], values: Sequence[int], long: bool, sorts: int) -> str:
    named, valued = (listing([repr(peek.names[i]) for i in own]) for own in (keys, values))
    if long:
        return (
            f"long form (--shape): {count(sorts, 'tag')} in {named} (--series), values in {valued} (--value)"
        )
    return f"stacked: columns for each of {count(sorts, 'asset')} in {named} (--series, --shape, --by)"
