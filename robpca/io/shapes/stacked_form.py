"""Whether the first rows look like long form or stacked assets, and which columns play which part."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robpca.errors import InputError
from robpca.io.columns.name_hints import is_device, is_quality, is_tag, is_unit_column, is_value
from robpca.io.shapes.collect import TimeGroup
from robpca.io.shapes.preview import Preview
from robpca.numerics.arrays import Floats

WIDEST = 500  # columns; a wider table is stacked only if the caller says so
WIDEST_TITLED = 4  # columns: a time, a value, a unit and a quality
CROWDED = 0.3  # share of the steps that are next to nothing; random stamps have a fifth
RETRACED = 1.4  # how far the stamps travel, over their range; one pass gives 1, and two give 3


def is_forced(preview: Preview) -> bool:
    options = preview.options
    return options.shape in ("long", "stacked") or bool(options.series or options.value)


def stacked_group(preview: Preview) -> TimeGroup | None:
    """The columns of a table that may be stacked. One that has a model's own columns is not."""
    forced, options, names = is_forced(preview), preview.options, preview.names
    if not forced and (len(names) > WIDEST or any(map(preview.has, options.keep))):
        return None
    if not forced and not any(map(preview.may_describe, range(len(names)))):
        return None
    group = preview.time_group(preview.roles.time, range(len(names)))
    if group.time and group.values and group.descriptors:
        once = preview.written_once([*group.time, *group.descriptors])
        return replace(group, written_once=once, signs=preview.signs(group.descriptors))
    if not group.time and options.time is None and (forced or _is_named_long(preview, group)):
        raise InputError(
            "it seems to be in long form, but no column of times or samples shows which readings belong "
            "together. Give --time such a column, or give --shape wide to leave it as it is."
        )
    if forced:
        raise InputError("it has no columns of times, tags and values. Give --time, --series and --value.")
    return None


def _is_named_long(preview: Preview, group: TimeGroup) -> bool:
    tags = [
        i
        for i in group.descriptors
        if is_tag(preview.names[i]) and preview.is_text(i) and i not in preview.sides
    ]
    repeated = any(1 < len(preview.text(i).unique()) <= len(preview.cells) / 3 for i in tags)
    valued = len(group.values) <= 2 and any(is_value(preview.names[i]) for i in group.values)
    return repeated and valued and not measures_more(preview, group, group.values)


def measures_more(preview: Preview, group: TimeGroup, moving: Sequence[int]) -> bool:
    """Whether the rows are of devices that measure more than the value, which long form would drop."""
    names = preview.names
    devices = all(is_device(names[i]) for i in group.descriptors if is_tag(names[i]))
    return devices and any(preview.measures(i) for i in moving if not is_value(names[i]))


def shows_at_once(preview: Preview, group: TimeGroup) -> bool:
    """Whether the first rows give reason to collect the readings before reading it as a wide table."""
    options, names = preview.options, preview.names
    named = [*options.columns, *options.exclude, *options.keep]
    naming = [names[i] for i in group.descriptors if preview.holds_names(i)]
    return (
        is_forced(preview)
        or (bool(naming) and len(set(group.values) - set(group.descriptors)) <= 1)
        or any(map(is_tag, naming))
        or bool(preview.parted(named)[1])
        or is_crowded(preview.seconds)
    )


def is_crowded(seconds: Floats) -> bool:
    """Whether rows come in bunches at one time, or go over the same times again."""
    known = seconds[~np.isnan(seconds)]
    steps = np.abs(np.diff(known))
    if not steps.any():
        return len(steps) > 0
    return bool(np.mean(steps < steps.mean() / 4) > CROWDED or steps.sum() > RETRACED * np.ptp(known))


def titled_group(preview: Preview) -> TimeGroup | None:
    """The columns of times and values under a title, which is to go into a column after the last."""
    names, width = preview.names, len(preview.names)
    if width > WIDEST_TITLED or preview.options.shape or not title_in(preview.grid.preamble or (), names):
        return None
    values = tuple(i for i, name in enumerate(names) if is_value(name))
    others = [i for i, name in enumerate(names) if is_quality(name) or is_unit_column(name)]
    if len(values) != 1 or not (time := preview.roles.time) or len({*time, *values, *others}) < width:
        return None
    return TimeGroup(time, values, (*others, width))


def title_in(rows: Sequence[Sequence[str]], names: Sequence[str]) -> str:
    """What a line such as "Tag: TI1" names, or else the last line that is no header."""
    lines = [
        ": ".join(filter(None, map(str.strip, row))) for row in rows if list(row[1:2]) != list(names[1:2])
    ]
    pairs = [re.split(r" *[:=]+ *", line, maxsplit=1) for line in lines]
    named = [pair[1] for pair in pairs if pair[1:] and is_tag(pair[0])]
    return next(filter(None, reversed(named or lines)), "")
