"""Long form and stacked assets: one time column, and others that say whose reading each row is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.names import is_device, is_quality, is_tag, is_unit_column, is_value
from robpca.io.rows.where import Condition, parse_where
from robpca.io.shapes.gather import Harvest, Strand, TooVaried, filled_blocks, numbers_in
from robpca.io.shapes.keys import Stack, grouped
from robpca.io.shapes.peek import LOOKED_AT, Peek
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.series import Series
from robpca.io.shapes.tags import Tags
from robpca.io.table import Ignored, Table
from robpca.numerics.arrays import Floats
from robpca.wording import count, listing

WIDEST = 500  # columns; a wider table is stacked only if the caller says so
TRIED_COLUMNS = 8  # of a large table with more, a few are gathered first: it may well be an ordinary one
CROWDED = 0.3  # share of the steps that are next to nothing; random stamps have a fifth
NO_CONDITION = parse_where(())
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
        once = peek.written_once([*strand.time, *strand.descriptors])
        return replace(strand, written_once=once, signs=peek.signs(strand.descriptors))
    if not strand.time and options.time is None and (forced or _is_named_long(peek, strand)):
        raise InputError(
            "it seems to be in long form, but no column of times or samples shows which readings belong "
            "together. Give --time such a column, or give --shape wide to leave it as it is."
        )
    if forced:
        raise InputError("it has no columns of times, tags and values. Give --time, --series and --value.")
    return None


def _is_named_long(peek: Peek, strand: Strand) -> bool:
    tags = [
        i for i in strand.descriptors if is_tag(peek.names[i]) and peek.is_text(i) and i not in peek.sides
    ]
    repeated = any(1 < len(peek.text(i).unique()) <= len(peek.cells) / 3 for i in tags)
    valued = len(strand.values) <= 2 and any(is_value(peek.names[i]) for i in strand.values)
    return repeated and valued and not _measures_more(peek, strand, strand.values)


def _measures_more(peek: Peek, strand: Strand, moving: Sequence[int]) -> bool:
    """Whether the rows are of devices that measure more than the value, which long form would drop."""
    names = peek.names
    devices = all(is_device(names[i]) for i in strand.descriptors if is_tag(names[i]))
    return devices and any(peek.measures(i) for i in moving if not is_value(names[i]))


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


@dataclass(frozen=True)
class Plan:
    """The gathered readings, and the parts that the source's columns play."""

    stack: Stack
    clock: Clock
    keys: list[int]
    values: list[int]
    sides: list[int]  # of --by and --label
    long: bool
    numbers: list[int]  # of each key on the shelf


def read_stacked(source: Any, peek: Peek, strand: Strand) -> Table | None:
    """None if it turns out to be an ordinary table."""
    options, names = peek.options, peek.names
    own = frozenset(names) - {names[i] for i in strand.time}
    early, late = parse_where(options.where).parted(own)
    if len(strand.values) > TRIED_COLUMNS and len(peek.cells) == LOOKED_AT and not is_forced(peek):
        few = sorted(strand.values, key=lambda i: (not is_value(names[i]), i in strand.descriptors))
        if _plan(source, peek, replace(strand, values=tuple(few[: TRIED_COLUMNS // 2])), early) is None:
            return None
    if (plan := _plan(source, peek, strand, early)) is None:
        return None
    harvest, sides = plan.stack.harvest, plan.sides
    _refuse_if_mostly_blank(plan)
    used = [k for k, key in enumerate(harvest.keys) if key.column in plan.values]
    tags = Tags(harvest, used, [*plan.keys, *sides], plan.long)
    apart = [i for i in sides if (split := plan.stack.split(plan.keys, i)) and split.shares_stamps(True)]
    segments = [list(_series(plan, tags, keys)) for keys in grouped(used, plan.stack.says(apart)).values()]
    harvest.notes += [_note(plan), *tags.notes()]
    if once := [repr(names[i]) for i in strand.written_once if i in (*strand.time, *plan.keys)]:
        harvest.notes.append(f"a blank in {listing(once)} is read as the cell above it")
    later = replace(options, columns=peek.parted(options.columns)[1], exclude=peek.parted(options.exclude)[1])
    if early and not (plan.long or options.held):  # a row that was not chosen is no sign of a steady value
        later = replace(later, held=["none"], step=options.step or _own_step(peek.seconds, plan.clock))
    table = pivot(harvest, plan.clock, segments, later, "long" if plan.long else "stacked", late)
    spent = {*strand.time, *plan.keys, *plan.values, *sides}
    spare = [name for i, name in enumerate(names) if i not in spent and name not in tags.qualities]
    ignored = (Ignored(n, "beside the readings") for n in spare if not (plan.long and is_unit_column(n)))
    table = replace(table, ignored=(*table.ignored, *ignored))
    if early and table.origin:
        note = f"only the rows where {early.text} (--where)"
        return replace(table, notes=(*table.notes, note), origin=replace(table.origin, chosen_by=own))
    return table


def _own_step(seconds: Floats, clock: Clock) -> str | None:
    """That of the rows before any were chosen, if they are all on one beat. A few would show a longer one."""
    steps = np.diff(np.unique(seconds[~np.isnan(seconds)]))
    if not len(steps) or np.median(steps) != steps.min() or (steps % steps.min()).any():
        return None
    return f"{steps.min():f}{'' if clock.kind == 'number' else 's'}"


def _plan(source: Any, peek: Peek, strand: Strand, where: Condition) -> Plan | None:
    options, forced, harvest = peek.options, is_forced(peek), Harvest(peek.parser, peek.options)
    try:
        fill = partial(filled_blocks, strand) if strand.written_once else None
        harvest.gather(
            source, options, peek.parser, [strand], where.located(peek.names) if where else None, fill
        )
    except TooVaried:
        if forced:
            raise InputError("its rows are of too many sorts. Leave free text out with --exclude.") from None
        return None
    if not harvest.shelf.keys:
        if where:
            raise InputError(f"no row with a time is left by --where {where.text}. Check it.")
        raise InputError("no row has a readable time. Check --time and --day-first, or give --shape wide.")
    clock, contents = harvest.settle_times(), list(numbers_in(harvest))
    moving = {key.column for key, (_, low, high) in zip(harvest.keys, contents, strict=True) if low < high}
    values, long = _values(peek, strand, harvest, contents, sorted(moving))
    telling = values[:1] if long else sorted(values, key=lambda i: not is_value(peek.names[i]))
    stack = Stack(peek, harvest, telling, clock.kind == "date")
    if (sides := peek.sides) and not (long or forced):
        return None
    keys = peek.find(options.series, "--series") or stack.keys_of_model(options.keep)
    keys = keys or stack.guess_keys(sides, forced, moving <= set(values))
    # The rows that were chosen may no longer show the stamps that the assets share.
    if not keys and where and stack.rows[1:] and (whole := _plan(source, peek, strand, NO_CONDITION)):
        keys = whole.keys if stack.sorts(whole.keys) > 1 else []
    if keys and not set(keys) & set(sides) and (values := [i for i in values if i not in keys]):
        return Plan(stack, clock, keys, values, sides, long, [numbers for numbers, _, _ in contents])
    if forced:
        raise InputError("no column tells its series apart. Name one with --series, or give --shape wide.")
    return None


def _refuse_if_mostly_blank(plan: Plan) -> None:
    """Where it is the first row that lacks them, nothing shows where a group begins."""
    stack, names = plan.stack, plan.stack.peek.names
    harvest, naming = stack.harvest, stack.says(plan.keys)
    counts = harvest.shelf.counts
    unnamed = sum(counts[key] for key in stack.rows if not any(naming(key)))
    if unnamed > counts[stack.rows].sum() / 2:
        blank = names[plan.keys[0]]
    elif harvest.untimed >= harvest.extents[0].lines * len(harvest.strands[0][1].values) / 2:
        blank = plan.clock.name
    else:
        return
    raise InputError(
        f"{blank!r} is blank or unreadable in half of the rows or more, so their readings have no place. "
        "Fill it in, or give --shape wide."
    )


def _series(plan: Plan, tags: Tags, segment: Sequence[int]) -> Iterator[Series]:
    stack, naming = plan.stack, plan.stack.says(plan.keys)
    every, names = stack.harvest.keys, stack.peek.names
    groups = grouped(segment, lambda key: " ".join(filter(None, naming(key))) or "unnamed")
    for tag, group in groups.items():
        columns = grouped(group, lambda key: every[key].column)
        if plan.long:  # each type of tag may have a value column of its own
            yield from tags.series(
                str(tag), max(columns.values(), key=lambda c: sum(plan.numbers[k] for k in c))
            )
        else:
            yield from (
                own for i in plan.values for own in tags.series(f"{tag} {names[i]}", columns[i], False)
            )
    longest = max(groups.values(), key=lambda group: stack.harvest.shelf.counts[group].sum())
    for i in plan.sides:
        yield tags.carried(names[i], {key: stack.says([i])(key)[0] for key in longest})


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
    tagged = any(is_tag(names[i]) for i in strand.descriptors) and not _measures_more(peek, strand, moving)
    tagged |= options.shape == "long"
    if named and once and (tagged or set(moving) <= set(named)):
        return named, True
    if len(moving) > 1 and options.shape == "long":
        raise InputError(f"any of {listing([names[i] for i in moving])} may hold the values. Give --value.")
    if len(moving) == 1 and (tagged or len(set(plain) - set(strand.descriptors)) <= 1):
        return moving, True
    values = [i for i in strand.values if numbers[i] or i not in strand.descriptors]
    return values or list(strand.values), len(values) == 1


def _note(plan: Plan) -> str:
    names, sorts = plan.stack.peek.names, plan.stack.sorts(plan.keys)
    named, valued = (listing([repr(names[i]) for i in own]) for own in (plan.keys, plan.values))
    if plan.long:
        return (
            f"long form (--shape): {count(sorts, 'tag')} in {named} (--series), values in {valued} (--value)"
        )
    return f"stacked: columns for each of {count(sorts, 'asset')} in {named} (--series, --shape, --by)"
