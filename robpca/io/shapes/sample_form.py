"""Which columns of a table name the sample, name the tag, and hold the value, if it is of that form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.io.columns.name_hints import (
    is_about_a_reading,
    is_amount,
    is_axis,
    is_bare_name,
    is_device,
    is_quality,
    is_remark,
    is_sample,
    is_tag,
    is_test,
    is_unit_column,
    is_value,
)
from robpca.io.shapes.collect import filled_down, groups_of
from robpca.io.shapes.preview import NARROW, Preview
from robpca.io.values.cells import as_text
from robpca.io.values.numbers import matches, tidy

WIDEST = 100  # columns; a laboratory's export has dozens
LEAST_READINGS = 1.5  # of the average sample; with fewer, the rows are the samples
REPEATED = 0.1  # share of the readings that may be a sample's second of that tag, as after a retest
# An axis with no telling name must have so many places, and so many of the rows must go by its cycle.
LEAST_PLACES, CYCLED = 3, 0.9


@dataclass(frozen=True)
class Form:
    """Positions of columns."""

    samples: tuple[int, ...]
    tags: tuple[int, ...]
    value: int


def form_of(preview: Preview) -> Form | None:
    """None also where stamps pair the readings of named tags, which may then have clocks of their own."""
    options, names = preview.options, preview.names
    if len(names) > WIDEST or any(map(preview.has, options.keep)) or options.shape not in (None, "long"):
        return None
    values = preview.find(options.value, "--value") or [i for i, name in enumerate(names) if is_value(name)]
    tags = preview.find(options.series, "--series") or _tags(
        preview, bool(values) or any(map(is_amount, names))
    )
    timed = preview.roles.time if tags else ()
    if (
        not tags
        or not set(tags).isdisjoint(preview.sides)
        or (timed and not (preview.measures(tags[0]) or any(map(is_sample, names))))
    ):
        return None
    rest = [i for i in range(len(names)) if i not in (*tags, *timed) and not is_about_a_reading(names[i])]
    numbers = [i for i in rest if not (preview.holds_names(i) or is_sample(names[i]) or is_quality(names[i]))]
    measured = [i for i in numbers if preview.measures(i)]
    value = min(
        set(values) - set(tags) or measured or numbers, key=lambda i: (i not in measured, i), default=None
    )
    if value is None or not (keys := _samples(preview, tags, value)):
        return None
    form = Form(*_parted(preview, keys, tags), value)
    # A device may measure more than its value, and with no telling name any column may be a measurement.
    devices, of_samples = all(is_device(names[i]) for i in form.tags), any(is_sample(names[i]) for i in keys)
    sure = options.value or (not devices and (of_samples or any(is_tag(names[i]) for i in form.tags)))
    rivals = numbers if not values else [] if sure else measured
    named = bool(values) or not devices or of_samples
    return form if form.samples and named and set(rivals) <= {value, *keys} else None


def _tags(preview: Preview, valued: bool) -> list[int]:
    """The likeliest column, if any. Of a test and its components, the components are more."""
    names, columns = preview.names, range(len(preview.names))
    named = [i for i in columns if is_tag(names[i]) and preview.holds_names(i)]
    plain = [i for i in named if not is_device(names[i])]
    tests = [i for i in columns if valued and is_test(names[i]) and preview.is_text(i)]
    tests += [i for i in named if tests and is_bare_name(names[i])]
    axes = [i for i in columns if is_axis(names[i]) or (len(names) == NARROW and _is_cycled(preview, i))]
    found = plain or tests or axes or named
    return sorted(found, key=lambda i: (not preview.is_text(i), -len(preview.text(i).unique())))[:1]


def _is_cycled(preview: Preview, column: int) -> bool:
    """Whether it goes through the same fractions again and again, as the axis of spectra does."""
    numbers = preview.numbers(column)
    places = len(np.unique(numbers))
    again = LEAST_PLACES <= places <= len(numbers) / 2
    return bool(
        again and np.mean(numbers[places:] == numbers[:-places]) > CYCLED and preview.measures(column)
    )


def _samples(preview: Preview, tags: Sequence[int], value: int) -> list[int]:
    """The fewest columns under each value of which a tag comes once."""
    names, time = preview.names, preview.roles.time
    others = [
        i
        for i, name in enumerate(names)
        if i not in (*tags, value) and not (is_unit_column(name) or is_quality(name) or is_value(name))
    ]
    named = [i for i in others if is_sample(names[i]) and i not in time and not preview.options.time]
    rows = np.flatnonzero(matches(preview.text(tags[0]), "."))
    cells = filled_down(preview.cells, preview.written_once(others), [value]).take(rows)
    texts = {i: tidy(as_text(cells[i])) for i in (*others, *tags)}

    def groups(*columns: int) -> int:
        return int(groups_of([texts[i] for i in columns], len(rows)).max(initial=-1)) + 1

    def repeats(*columns: int) -> bool:
        return groups(*columns) * LEAST_READINGS <= len(rows)

    # In a long export that is sorted by tag, the first rows may show each sample once.
    by_tag = not preview.is_whole and repeats(*tags)
    free = [
        i
        for i in others
        if (i in time or not preview.measures(i)) and (repeats(i) or (by_tag and i in named))
    ]
    chosen: list[int] = []
    while not chosen or groups(*chosen, *tags) < (1 - REPEATED) * len(rows):
        best = max(free, key=lambda i: (i in named, groups(*chosen, i, *tags), -i), default=None)
        if best is None:
            return []
        free.remove(best)
        parts = groups(*chosen, best, *tags) > groups(*chosen, *tags)
        chosen += [best] * (parts or (best in named and not (chosen or time)))
    # Probes that are read at the same stamps are devices, and each has columns of its own.
    own = [i for i in chosen if i in named and (is_remark(names[i]) or set(time).isdisjoint(chosen))]
    by_stamps = time and not own and not preview.measures(tags[0])
    return chosen if not by_stamps and (by_tag or repeats(*_parted(preview, chosen, tags)[0])) else []


def _parted(
    preview: Preview, keys: Sequence[int], tags: Sequence[int]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those of the sample and of the tag. A test that tells two results apart is part of their names."""
    tests = [i for i in keys[1:] if is_test(preview.names[i]) or is_bare_name(preview.names[i])]
    return tuple(i for i in keys if i not in tests), tuple(sorted([*tests, *tags]))
