"""Long form and stacked assets: one time column, and others that say whose reading each row is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.name_hints import is_quality, is_tag, is_unit_column, is_value
from robpca.io.rows.where import Condition, parse_where
from robpca.io.shapes.collect import Collector, Summary, TimeGroup, TooVaried, filled_blocks
from robpca.io.shapes.key_columns import KeySearch, grouped
from robpca.io.shapes.naming import SeriesMaker
from robpca.io.shapes.pivot import pivot
from robpca.io.shapes.preview import LOOKED_AT, Preview
from robpca.io.shapes.reshaped import with_spare_columns
from robpca.io.shapes.series import Series
from robpca.io.shapes.stacked_form import is_forced, measures_more
from robpca.io.table import Table
from robpca.wording import count, listing

TRIED_COLUMNS = 8  # of a large table with more, a few are collected first: it may well be an ordinary one


@dataclass(frozen=True)
class Plan:
    """The collected readings, and the parts that the source's columns play."""

    search: KeySearch  # among the readings that --where chooses
    clock: Clock
    keys: list[int]  # the columns that name the series
    spent_keys: list[int]  # others that tell series apart, of which --where leaves one value
    values: list[int]
    long: bool
    summaries: dict[int, Summary]  # by chosen key


def read_stacked(source: Any, preview: Preview, group: TimeGroup) -> Table | None:
    """None if it turns out to be an ordinary table."""
    options, names = preview.options, preview.names
    own = frozenset(names) - {names[i] for i in group.time}
    early, _ = parse_where(options.where).parted(own)
    if len(group.values) > TRIED_COLUMNS and len(preview.cells) == LOOKED_AT and not is_forced(preview):
        few = sorted(group.values, key=lambda i: (not is_value(names[i]), i in group.descriptors))
        if _plan(source, preview, replace(group, values=tuple(few[: TRIED_COLUMNS // 2])), early) is None:
            return None
    if (plan := _plan(source, preview, group, early)) is None:
        return None
    collector, sides = plan.search.collector, preview.sides
    _refuse_if_mostly_blank(plan)
    apart = [i for i in sides if (split := plan.search.split(plan.keys, i)) and split.shares_stamps(True)]
    used = _keys_of_chosen_series(plan)
    maker = SeriesMaker(collector, used, [*plan.keys, *sides], plan.long)
    segments = [list(_series(plan, maker, keys)) for keys in grouped(used, plan.search.says(apart)).values()]
    collector.notes += [_note(plan), *maker.notes()]
    if once := [repr(names[i]) for i in group.written_once if i in (*group.time, *plan.keys)]:
        collector.notes.append(f"a blank in {listing(once)} is read as the cell above it")
    if early:
        collector.notes.append(f"only the rows where {early.text} (--where)")
    columns, exclude = (preview.parted(given)[1] for given in (options.columns, options.exclude))
    later, shape = replace(options, columns=columns, exclude=exclude), "long" if plan.long else "stacked"
    table = pivot(collector, plan.clock, segments, later, shape, own if early else frozenset())
    spent = {*group.time, *plan.keys, *plan.values, *sides}
    spare = [name for i, name in enumerate(names) if i not in spent and name not in maker.qualities]
    return with_spare_columns(table, (name for name in spare if not (plan.long and is_unit_column(name))))


def _plan(source: Any, preview: Preview, group: TimeGroup, where: Condition) -> Plan | None:
    options, forced, sides = preview.options, is_forced(preview), preview.sides
    collector = Collector(preview.parser, options)
    try:
        fill = partial(filled_blocks, group) if group.written_once else None
        collector.collect(source, options, preview.parser, [group], where.located(preview.names), fill)
    except TooVaried:
        if forced:
            raise InputError("its rows are of too many sorts. Leave free text out with --exclude.") from None
        return None
    if not collector.keys:
        raise InputError("no row has a readable time. Check --time and --day-first, or give --shape wide.")
    if not (summaries := {i: collector.summary(i) for i, key in enumerate(collector.keys) if key.chosen}):
        raise InputError(f"no row with a time is left by --where {where.text}. Check it.")
    clock = collector.settle_times()
    moving = {collector.keys[i].column for i, own in summaries.items() if own.low < own.high}
    values, long = _value_columns(preview, group, collector, summaries, sorted(moving))
    if sides and not (long or forced):
        return None
    telling = values[:1] if long else sorted(values, key=lambda i: not is_value(preview.names[i]))
    among = partial(KeySearch, preview, collector, telling, clock.kind == "date")
    search, alone = among(summaries), moving <= set(values)
    # The rows that are chosen may be too few to show the stamps that the series share.
    of_all = among(range(len(collector.keys))).guess_keys(sides, forced, alone) if where else []
    keys = preview.find(options.series, "--series") or search.keys_of_model(options.keep)
    keys = keys or [i for i in of_all if search.sorts([i]) > 1] or search.guess_keys(sides, forced, alone)
    if keys and not set(keys) & set(sides) and (values := [i for i in values if i not in keys]):
        return Plan(search, clock, keys, [i for i in of_all if i not in keys], values, long, summaries)
    if forced:
        raise InputError("no column tells its series apart. Name one with --series, or give --shape wide.")
    return None


def _keys_of_chosen_series(plan: Plan) -> list[int]:
    """All the keys of each series that --where leaves a reading of."""
    search = plan.search
    units = [i for i in search.descriptors if plan.long and is_unit_column(search.preview.names[i])]
    series = search.says([*plan.keys, *plan.spent_keys, *search.preview.sides, *units])
    chosen = set(map(series, search.rows))
    return [
        i for i, key in enumerate(search.collector.keys) if key.column in plan.values and series(i) in chosen
    ]


def _refuse_if_mostly_blank(plan: Plan) -> None:
    """Where it is the first row that lacks them, nothing shows where a group begins."""
    search, names = plan.search, plan.search.preview.names
    collector, naming = search.collector, search.says(plan.keys)
    counts = collector.store.counts
    unnamed = sum(counts[key] for key in search.rows if not any(naming(key)))
    if unnamed > counts[search.rows].sum() / 2:
        blank = names[plan.keys[0]]
    elif collector.untimed >= collector.extents[0].lines * len(collector.groups[0][1].values) / 2:
        blank = plan.clock.name
    else:
        return
    raise InputError(
        f"{blank!r} is blank or unreadable in half of the rows or more, so their readings have no place. "
        "Fill it in, or give --shape wide."
    )


def _series(plan: Plan, maker: SeriesMaker, segment: Sequence[int]) -> Iterator[Series]:
    search, naming, summaries = plan.search, plan.search.says(plan.keys), plan.summaries
    collector, names = search.collector, search.preview.names

    def numbers(keys: Sequence[int]) -> int:
        return sum(summaries[key].numbers for key in keys if key in summaries)

    tags = grouped(segment, lambda key: " ".join(filter(None, naming(key))) or "unnamed")
    for tag, keys in tags.items():
        columns = grouped(keys, lambda key: collector.keys[key].column)
        if plan.long:  # each type of tag may have a value column of its own
            yield from maker.series(tag, max(columns.values(), key=numbers))
        else:
            for i in plan.values:
                yield from maker.series(f"{tag} {names[i]}", columns[i], with_units=False)
    longest = max(tags.values(), key=lambda keys: collector.store.counts[keys].sum())
    for i in search.preview.sides:
        yield maker.carried(names[i], {key: search.says([i])(key)[0] for key in longest if key in summaries})


def _value_columns(
    preview: Preview,
    group: TimeGroup,
    collector: Collector,
    summaries: Mapping[int, Summary],
    moving: list[int],
) -> tuple[list[int], bool]:
    """The columns that hold readings, and whether each row has just one."""
    names, options = preview.names, preview.options
    if options.value:
        return list(group.values), len(group.values) == 1
    by_column = grouped(summaries, lambda key: collector.keys[key].column)
    numbers = {i: sum(summaries[key].numbers for key in keys) for i, keys in by_column.items()}
    named = sorted((i for i in group.values if is_value(names[i]) and numbers[i]), key=lambda i: -numbers[i])
    plain = [i for i in group.values if numbers[i] and not (i in group.descriptors and is_quality(names[i]))]
    # Columns that were chosen, or that a model has for each asset, keep their names.
    known = any(name.endswith(f" {names[i]}") for name in options.keep for i in group.values)
    chosen = preview.parted(options.columns)[0] and not named and options.shape is None
    if options.shape == "stacked" or known or chosen:
        return (plain if plain and not known else list(group.values)), False
    # A value for each type of tag, or the same one again as text, but not Temperature value and Flow value.
    of_first_tag = {own for i in named if (own := summaries[by_column[i][0]]).numbers}
    tagged = any(is_tag(names[i]) for i in group.descriptors) and not measures_more(preview, group, moving)
    tagged |= options.shape == "long"
    if named and len(of_first_tag) <= 1 and (tagged or set(moving) <= set(named)):
        return named, True
    if len(moving) > 1 and options.shape == "long":
        raise InputError(f"any of {listing([names[i] for i in moving])} may hold the values. Give --value.")
    if len(moving) == 1 and (tagged or len(set(plain) - set(group.descriptors)) <= 1):
        return moving, True
    values = [i for i in group.values if numbers[i] or i not in group.descriptors]
    return values or list(group.values), len(values) == 1


def _note(plan: Plan) -> str:
    names, sorts = plan.search.preview.names, plan.search.sorts(plan.keys)
    named, valued = (listing([repr(names[i]) for i in own]) for own in (plan.keys, plan.values))
    if plan.long:
        return (
            f"long form (--shape): {count(sorts, 'tag')} in {named} (--series), values in {valued} (--value)"
        )
    return f"stacked: columns for each of {count(sorts, 'asset')} in {named} (--series, --shape, --by)"
