"""What each column is for, as far as its name and first rows tell."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.durations import DAY
from robpca.errors import InputError
from robpca.io.columns.identifiers import named_keys, plain_identifiers
from robpca.io.columns.matching import Names
from robpca.io.columns.name_hints import counts_from_a_start
from robpca.io.columns.quality import paired_qualities
from robpca.io.columns.time_columns import TimeColumns
from robpca.io.formats.grid import Grid
from robpca.io.options import BY_MODE, ReadOptions
from robpca.io.values.cells import as_text, is_numeric
from robpca.io.values.censored import limits_in
from robpca.io.values.numbers import is_missing, parse_numbers, tidy
from robpca.io.values.quantities import unit_throughout
from robpca.io.values.times import Spelling, joined, spellings, undated

ROW_LABELS = "row labels"
SAMPLE_ROWS = 300  # show what a column holds, and cost little
MOST_STATUS_WORDS = 8  # a column with more distinct words than this, and few numbers, is text
FEW_NUMBERS, MOSTLY_WORDS = 0.05, 0.9  # shares of all cells, and of filled ones; a name may happen to be 17
DISTINCT = 0.95  # share of the row labels; a sample may have been measured twice


@dataclass(frozen=True)
class Roles:
    """Positions of columns."""

    candidates: tuple[int, ...]  # parsed as numbers; the whole file decides which are measurements
    time: tuple[int, ...]  # one column, or those of the date and the time of day
    spellings: tuple[Spelling, ...]
    row_label: int | None
    label: int | None
    segment: int | None
    ignored: dict[int, str]
    identifiers: frozenset[int]  # among the candidates: lots and the like, which may yet matter
    units: Mapping[int, str] = field(default_factory=dict)  # of the columns that have one in each cell
    qualities: Mapping[int, int] = field(default_factory=dict)  # by the column that each judges


def guess_roles(grid: Grid, cells: pa.Table, options: ReadOptions) -> Roles:
    names, sample = grid.names, cells.slice(0, SAMPLE_ROWS)
    for name, own in grid.absent.items():
        sample = sample.set_column(
            names.index(name), name, own.head.take(np.arange(len(sample)) % len(own.head))
        )
    known = Names(names)
    label = known.locate([options.label], "--label")[0] if options.label else None
    chosen = set(known.locate(options.columns, "--columns"))
    ignored = dict.fromkeys(known.locate(options.exclude, "--exclude"), "excluded")
    by_mode = str(options.by).casefold() == BY_MODE and BY_MODE not in known
    segment = known.locate([options.by], "--by")[0] if options.by and not by_mode else None
    ignored |= {i: role for i, role in ((segment, "segments"), (label, "label")) if i is not None}

    kept = set(options.keep)
    undecided = [i for i, name in enumerate(names) if i not in ignored and name not in kept]
    free = [i for i in undecided if i not in chosen]
    wordy = _wordy_columns(sample, [i for i in range(len(names)) if i not in ignored])
    units = {i: unit for i, text in wordy.items() if (unit := unit_throughout(text))}
    wordy = {i: text for i, text in wordy.items() if i not in units and names[i] not in kept}

    time_columns = TimeColumns(grid, sample, wordy, free)
    parts: tuple[str, ...] = ()
    if options.time is None:
        time, parts = time_columns.best()
    else:
        time = [] if options.time.lower() == "none" else known.locate([options.time], "--time")
    spelt_as = _spellings(grid, sample, time, parts, options)
    time = time if spelt_as else []
    dated = bool(time_columns.counts and spelt_as) and spelt_as[0].dated
    times = time_columns.spare(spelt_as[0].read(time_cells(sample, time)) if dated else None)

    qualities = {} if "any" in options.good else paired_qualities(names, sample)
    ignored |= {i: "qualities; --good any keeps bad readings" for i in qualities.values() if i in free}
    spare = [i for i in free if i not in time and i not in ignored]
    unmeasured = dict(_unmeasured(grid, sample, spare, wordy, times, options.time is None))
    row_label = next((i for i, reason in unmeasured.items() if reason == ROW_LABELS), None)
    ignored |= unmeasured
    if chosen:
        ignored = {i: "not chosen" for i in range(len(names)) if i not in chosen and i not in time} | ignored
    candidates = tuple(i for i in range(len(names)) if i not in ignored and i not in time)
    keys = frozenset(named_keys(grid.layout, sample, candidates))
    return Roles(
        candidates, tuple(time), tuple(spelt_as), row_label, label, segment, ignored, keys, units, qualities
    )


def _unmeasured(
    grid: Grid, sample: pa.Table, among: list[int], wordy: dict[int, pa.Array], times: set[int], guessed: bool
) -> Iterator[tuple[int, str]]:
    """The columns that are no measurements, with the reason. Numbers are times only if `guessed`."""
    texts = {i: wordy[i] for i in among if i in wordy and i not in times}
    row_label = next((i for i, text in texts.items() if _names_rows(text, len(sample))), None)
    numbers = []
    for i in among:
        if i == row_label:
            yield i, ROW_LABELS
        elif i in times and (i in wordy or guessed):
            yield i, "dates or times"
        elif i in texts and pc.count_distinct(texts[i]).as_py() > MOST_STATUS_WORDS:
            yield i, "text"
        elif grid.names[i] in grid.keys:
            yield i, "folder names"
        elif i in grid.layout.index:
            yield i, "index"
        elif i not in wordy:
            numbers.append(i)
    yield from ((i, "identifier") for i in plain_identifiers(grid.layout, sample, numbers))


def _wordy_columns(sample: pa.Table, among: Sequence[int]) -> dict[int, pa.Array]:
    """The filled cells of each column in which next to none is a number."""
    columns = sample.columns
    texts = {i: as_text(columns[i]) for i in among if not is_numeric(columns[i].type)}
    if not texts:
        return {}
    numbers = np.isfinite(parse_numbers(pa.concat_arrays(list(texts.values())), ".")).reshape(len(texts), -1)
    few = (i for i, share in zip(texts, numbers.mean(axis=1), strict=True) if share < FEW_NUMBERS)
    filled = {i: tidy(texts[i]).filter(~is_missing(texts[i])) for i in few}
    unread = {
        i: np.isnan(parse_numbers(text, ".")) & np.isnan(limits_in(text, ".")) for i, text in filled.items()
    }
    return {i: text for i, text in filled.items() if unread[i].sum() > MOSTLY_WORDS * len(text)}


def _names_rows(text: pa.Array, rows: int) -> bool:
    """Whether nearly every cell differs, in too many rows for that to be a few status words."""
    distinct = pc.count_distinct(text).as_py()
    return distinct >= DISTINCT * len(text) and distinct > min(MOST_STATUS_WORDS, rows / 2)


def time_cells(cells: pa.Table, time: Sequence[int]) -> list[pa.Array]:
    if len(time) == 1:
        return [cells[time[0]].combine_chunks()]
    date, *rest = (as_text(cells[i]) for i in time)
    return [pc.replace_substring_regex(date, r" 00:00:00(\.0*)?$", ""), *rest]


def _spellings(
    grid: Grid, sample: pa.Table, time: list[int], parts: tuple[str, ...], options: ReadOptions
) -> list[Spelling]:
    if not time:
        return []
    columns = time_cells(sample, time)
    blank = columns[0].null_count == len(sample)
    found = [] if blank else spellings(columns, grid.layout.decimals[time[0]], parts)
    if found and found[0].scale == DAY and counts_from_a_start(grid.names[time[0]]) and not parts:
        found = [Spelling(dated=False, decimal=found[0].decimal)]
    fitted = {spelling: np.isfinite(spelling.read(columns)).sum() for spelling in found}
    found = [spelling for spelling in found if fitted[spelling]]
    if options.day_first is not None:
        best = (spelling for spelling in found if fitted[spelling] == max(fitted.values()))
        order = "dmy" if options.day_first else "mdy"
        found = [replace(spelling, order=order) for spelling in best if spelling.order in (None, order)]
    if not found and (options.time or options.day_first is not None):
        raise InputError(
            f"column {grid.names[time[0]]!r} starts with {joined(columns)[0].as_py()!r}, and does not hold "
            "times in the form asked for. Check --time and --day-first, or give --time none."
        )
    return found + undated(found, columns)
