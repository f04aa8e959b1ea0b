"""Which of the columns that were parsed as numbers measure something. It takes the whole file to tell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Protocol

import numpy as np
import pyarrow as pa

from robpca.io.columns.counters import is_counter
from robpca.io.columns.roles import MOST_STATUS_WORDS, Roles
from robpca.io.formats.grid import Grid
from robpca.io.options import ReadOptions
from robpca.io.values.censored import Censored
from robpca.io.values.numbers import STATUS, matches
from robpca.io.values.words import FAILURE, TELLING
from robpca.numerics.arrays import Floats, Ints, zero_gaps
from robpca.numerics.spans import Tally

# The name of a column that holds words such as "Bad" by design.
QUALITY = re.compile(r"qual|stat(us|e)|flag|result|grade|class|label|rating|condition", re.IGNORECASE)
NOTES = re.compile(
    r"(^|[\W_])(notes?|comments?|remarks?|bemerkung(en)?|kommentar|annotations?)$", re.IGNORECASE
)
FLAGS = re.compile(r"flags?$", re.IGNORECASE)  # blank as long as all is well
LEAST_READINGS = 5  # among words; fewer numbers may be slips in a column of text


class Contents(Protocol):
    """What each candidate column holds."""

    numbers: Ints
    low: Floats
    high: Floats

    @property
    def words(self) -> Mapping[int, Tally]: ...
    @property
    def censored(self) -> Mapping[int, Censored]: ...
    @property
    def vocabulary(self) -> Mapping[int, Mapping[str, int]]: ...


def not_measurements(
    grid: Grid, roles: Roles, census: Contents, head: Floats, options: ReadOptions
) -> Iterator[tuple[int, str]]:
    """Candidates that turn out to be text, padding or counters. Columns that the caller chose all stay."""
    counters, kept = [], set(options.keep)
    whole = (zero_gaps(head) == zero_gaps(head).round()).all(axis=0)
    for j, position in enumerate(() if options.columns else roles.candidates):
        name, numbers = grid.layout.names[position], census.numbers[j]
        if name in kept:
            continue
        if _is_text(name, census, j, bool(whole[j])):
            yield j, "text"
        elif not numbers and not name:
            yield j, "empty, with no name"
        elif whole[j] and j not in census.censored and is_counter(head[:, j], grid.layout, position):
            counters.append(j)
    if len(counters) < (census.numbers > 0).sum():
        yield from ((j, "counter") for j in counters)


def _is_text(name: str, census: Contents, j: int, whole: bool) -> bool:
    numbers = census.numbers[j]
    if j not in census.words:
        return not numbers and bool(NOTES.search(name) or FLAGS.search(name))
    vocabulary, words = census.vocabulary[j], census.words[j].count
    if all(map(FAILURE.fullmatch, vocabulary)) and not QUALITY.search(name):
        return False  # a dead tag
    classes = j in census.censored and len(census.censored[j].row) == numbers  # such as <5, 5-10 and >10
    if NOTES.search(name) or (classes and matches(pa.array(vocabulary), r"\d").any()):
        return True
    # A sensor may say "Bad" for most of a file, but it has few words and many different readings.
    known = matches(pa.array(vocabulary), f"{STATUS}|{TELLING}") @ np.array([*vocabulary.values()])
    few = len(vocabulary) <= (MOST_STATUS_WORDS if known > words / 2 else 1 if whole else 2)
    return words > numbers and not (few and numbers >= LEAST_READINGS and census.low[j] < census.high[j])
