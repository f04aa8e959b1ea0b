"""Which of the columns that were parsed as numbers measure something. It takes the whole file to tell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Protocol

from robpca.io.columns.counters import is_counter
from robpca.io.columns.roles import MOST_STATUS_WORDS, Roles
from robpca.io.formats.grid import Grid
from robpca.io.options import ReadOptions
from robpca.numerics.arrays import Floats, Ints, zero_gaps
from robpca.numerics.spans import Tally

# What a historian writes in place of a reading, and the name of a column that holds such words by design.
FAILURE = re.compile(
    r"\W*(bad( ?(input|value|data|quality))?|i/?o timeout|(comm|calc) ?fail(ed|ure)?|no (data|sample|result)"
    r"|not connect(ed)?|scan off|out of serv(ice)?|pt created|(over|under) ?range"
    r"|(sensor )?(error|failed))\W*",
    re.IGNORECASE,
)
QUALITY = re.compile(r"qual|stat(us|e)|flag|result|grade|class|label|rating|condition", re.IGNORECASE)


class Contents(Protocol):
    """What each candidate column holds."""

    numbers: Ints
    low: Floats
    high: Floats

    @property
    def words(self) -> Mapping[int, Tally]: ...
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
        words = census.words[j].count if j in census.words else 0
        # A sensor may say "Bad" for most of a file, but it has few words and many different readings.
        status = words and len(census.vocabulary[j]) <= MOST_STATUS_WORDS and census.low[j] < census.high[j]
        dead = words and all(map(FAILURE.fullmatch, census.vocabulary[j])) and not QUALITY.search(name)
        if words > numbers and not (status and numbers >= 5) and not dead:
            yield j, "text"
        elif not numbers and not name:
            yield j, "empty, with no name"
        elif whole[j] and numbers and is_counter(head[:, j], grid.layout, position):
            counters.append(j)
    if len(counters) < (census.numbers > 0).sum():
        yield from ((j, "counter") for j in counters)
