"""Whether each tag has a time column of its own: beside it, on its sheet, or in its file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from robpca.errors import InputError
from robpca.io.columns.name_hints import is_quality, is_start_or_end, is_tag, is_value, words_of
from robpca.io.formats.sources import open_grid, parts_of
from robpca.io.options import ReadOptions
from robpca.io.shapes.collect import TimeGroup
from robpca.io.shapes.preview import LOOKED_AT, Preview
from robpca.io.values.cells import as_text, is_numeric
from robpca.io.values.numbers import is_missing, tidy
from robpca.io.values.stamps import holds_clocks, holds_dates, is_time_name
from robpca.wording import listing

WIDEST_GROUP = 6  # columns: a tag, a time, a value, a unit, a quality and a blank
OVERLAP = 0.5  # of the shorter of two sheets' times; parts of one series share only their ends


def pairs_in(preview: Preview) -> list[TimeGroup]:
    """A group for each time column, if there is one beside each tag."""
    forced, names, width = preview.options.shape == "pairs", preview.names, len(preview.names)
    if not forced and sum(_is_time(preview, i) for i in range(min(width, 2 * WIDEST_GROUP))) < 2:
        return []
    found = [i for i in range(width) if _is_time(preview, i)]
    if forced and len(found) < 2:
        found = list(range(0, width - 1, 2))
    times = [(i, i + 1) if _is_clock_of(preview, i, found) else (i,) for i in found]
    times = [time for time in times if not _is_clock_of(preview, time[0] - 1, found)]
    if len(times) < 2 and not forced:
        return []
    spacings = np.diff([time[0] for time in times]).tolist()
    # What the last group lacks after its time, each has before it. An index may stand before them all.
    lead = min(times[0][0], max(0, min(spacings, default=0) - (width - times[-1][0]))) if times else 0
    starts = [0, *(time[0] - lead for time in times[1:])][: len(times)]
    named = replace(preview, options=replace(preview.options, columns=(), exclude=()))
    groups = [
        named.time_group(t, range(a, b)) for t, (a, b) in zip(times, pairwise([*starts, width]), strict=True)
    ]
    groups = [_with_readings(preview, group) for group in groups]
    if forced:
        if not any(group.values for group in groups):
            raise InputError("no column of times has values beside it. Check --shape and --header.")
        return [group for group in groups if group.values]
    if not all(group.values and len(preview.text(group.time[-1]).unique()) > 1 for group in groups):
        return []
    even, first = len(set(spacings)) == 1 and times[0][0] < spacings[0], preview.cells[times[0][-1]]
    if even and _named_over_times(preview, groups):
        return groups
    if all(preview.cells[time[-1]].equals(first) for time in times) and (
        len(preview.cells) < LOOKED_AT or not even
    ):
        return []  # the rows are paired already
    if len({_time_title(names, preview.given, group) for group in groups} - {""}) <= 1:
        return groups
    if even:
        _refuse_if_unclear(preview, groups)
    return []


def _is_time(preview: Preview, column: int) -> bool:
    cells = preview.cells[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return True
    first = pa.array([], pa.string()) if is_numeric(cells.type) else tidy(as_text(cells.drop_null()[:20]))
    first = first.filter(~is_missing(first))
    if len(first) and (holds_dates(first) or holds_clocks(first)):
        return True
    if not is_time_name(preview.names[column]):
        return False
    numbers = preview.numbers(column)
    steps = np.diff(numbers[np.isfinite(numbers)])
    return len(steps) > 2 and bool((steps > 0).all())


def _is_clock_of(preview: Preview, date: int, times: Sequence[int]) -> bool:
    """Whether the next column has the time of day for this one."""
    return date in times and date + 1 in times and holds_clocks(preview.text(date + 1)[:3])


def _with_readings(preview: Preview, group: TimeGroup) -> TimeGroup:
    names = preview.given
    values = [i for i in group.values if not (i in group.descriptors and is_quality(names[i]))]
    return replace(
        group, values=tuple(i for i in values if names[i] or np.isfinite(preview.numbers(i)).any())
    )


def _time_title(names: Sequence[str], given: Sequence[str], group: TimeGroup) -> str:
    """What the name of a time column says, apart from its number and the name of its tag."""
    words = set(words_of(given[group.time[0]]).split()) - set(words_of(names[group.values[0]]).split())
    return re.sub(r"\d", "", "".join(sorted(words)))


def _named_over_times(preview: Preview, groups: Sequence[TimeGroup]) -> bool:
    """Whether the tags' names stand over the times, and the values have none that differ."""
    values = [preview.given[group.values[0]] for group in groups]
    return len(set(map(words_of, values))) == 1 and (not values[0] or is_value(values[0]))


def _refuse_if_unclear(preview: Preview, groups: Sequence[TimeGroup]) -> None:
    """Times that are named in other ways may be the stages of an order, or the ends of an interval."""
    names = [preview.names[group.time[0]] for group in groups]
    timed = all(map(is_time_name, names)) and not any(map(is_start_or_end, names))
    lengths = {int((~is_missing(preview.text(group.time[0]))).sum()) for group in groups}
    if timed and all(len(group.values) == 1 for group in groups) and len(lengths) > 1:
        raise InputError(
            f"{listing(names)} each hold times, in different numbers of rows. If each is the time of the "
            "column beside it, give --shape pairs, and if the rows belong together, --shape wide."
        )


def sheets_in(source: Any, preview: Preview) -> list[tuple[Any, Preview]]:
    """The sheets or the files, if each is of one tag and they cover the same times."""
    options, forced, parts = preview.options, preview.options.shape == "sheets", parts_of(source)
    several = len(parts) > 1 or (len(preview.grid.sheets) > 1 and options.sheet is None)
    if not forced and not (several and not preview.grid.keys and len(preview.names) <= WIDEST_GROUP):
        return []
    if not forced and only_group(preview).values[1:]:
        return []
    found: list[tuple[Any, Preview]] = []
    for part, own in _previews(parts, preview, options):
        group = only_group(own)
        if not forced and group.values and (group.values[1:] or _names_tags(own, group)):
            return []
        if group.values:
            found.append((part, own))
            if not forced and len(found) == 2 and not _overlap(found[0][1], own):
                return []
    if forced and not found:
        raise InputError("no sheet or file has a column of times and one of values. Check --shape.")
    return found if forced or found[1:] else []


def _previews(parts: Sequence[Any], first: Preview, options: ReadOptions) -> Iterator[tuple[Any, Preview]]:
    for part in parts:
        for sheet in first.grid.sheets if len(parts) == 1 and first.grid.sheets else [options.sheet]:
            own = replace(options, sheet=sheet, columns=(), exclude=())
            try:
                with open_grid(part, own) as grid:
                    preview = Preview.of(grid, own)[0]
            except InputError:
                if len(parts) > 1:
                    raise
                continue  # an empty sheet
            if len(preview.cells):
                yield part, preview


def only_group(preview: Preview) -> TimeGroup:
    time = preview.roles.time
    return _with_readings(preview, preview.time_group(time, range(len(preview.names)) if time else ()))


def _names_tags(preview: Preview, group: TimeGroup) -> bool:
    """Whether it is in long form itself. Files that each name their one tag are so together."""
    tags = [i for i in group.descriptors if is_tag(preview.names[i]) and preview.holds_names(i)]
    if any(len(preview.text(i).unique()) > 1 or not preview.grid.sheets for i in tags):
        return True
    return len(np.unique(preview.seconds)) <= len(preview.seconds) / 2


def _overlap(first: Preview, second: Preview) -> bool:
    """Parts of one series follow each other, and a copy of it has the same values."""
    ends = np.array([[np.fmin.reduce(p.seconds), np.fmax.reduce(p.seconds)] for p in (first, second)])
    values = [preview.numbers(only_group(preview).values[0]) for preview in (first, second)]
    _, a, b = np.intersect1d(first.seconds, second.seconds, return_indices=True)
    if len(a) and np.mean(values[0][a] == values[1][b]) > 0.9 and len(np.unique(values[0][a])) > 2:
        return False
    return bool(ends[:, 1].min() - ends[:, 0].max() >= OVERLAP * np.diff(ends).min())
