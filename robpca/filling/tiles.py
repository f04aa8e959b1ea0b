"""Fill chosen cells of a whole table: learn on a sample, then go through it in tiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from robpca.execution.caching import cached_property
from robpca.execution.chunks import Chunked, merge
from robpca.execution.runtime import one_blas_thread, report
from robpca.execution.sampling import stretches
from robpca.execution.timeline import Timeline
from robpca.filling.filler import METHODS, NEAR, Filler, Fills, Rows
from robpca.filling.holes import Edges
from robpca.filling.smoother import Effort
from robpca.filling.space import Space
from robpca.filling.trial import Trial, try_methods
from robpca.models.constraints import Constraints
from robpca.models.normal.model import Normal
from robpca.numerics.arrays import Bools, Floats, Ints

SAMPLE_ROWS, SAMPLE_CELLS, LEAST_SAMPLE_ROWS = 30_000, 400_000, 300  # bound the time of learning
SAMPLE_STRETCHES = 16  # few, so that each is longer than the gaps that are tried in it
# The tiles depend on the table's width alone, so that no chunk size changes a fill.
TILE_CELLS, LEAST_TILE_ROWS = 1 << 18, 512
REACH = 128  # rows by which tiles overlap, so that a gap at a border is seen from both sides
MOST_REGIMES, MOST_PASSES = 24, 4  # the time of a fill grows with both
WORK = 1e9  # regimes, times the rows to fill, times the columns squared


@dataclass(frozen=True)
class Cells:
    """Sorted flat positions in a table."""

    wanted: Ints  # to fill
    unsound: Ints  # to leave as they are, though they are no readings to go by
    width: int
    seconds: Floats | None = None  # the time of each row

    def wanted_in(self, numbers: Ints) -> Bools:
        wanted = np.zeros((len(numbers), self.width), bool)
        wanted.put(self._among(self.wanted, numbers), True)
        return wanted

    def blanked(self, X: Floats, numbers: Ints) -> Floats:
        """`X` holds the rows with these sorted `numbers`."""
        X = X.copy()
        X.put(np.r_[self._among(self.wanted, numbers), self._among(self.unsound, numbers)], np.nan)
        return X

    def rows(self, X: Floats, numbers: Ints, outside: Edges | None = None) -> Rows:
        seconds = None if self.seconds is None else self.seconds[numbers]
        return Rows(self.blanked(X, numbers), numbers, seconds, outside)

    def _among(self, cells: Ints, numbers: Ints) -> Ints:
        part = slice(*np.searchsorted(cells, (numbers[[0, -1]] + [0, 1]) * self.width))
        row, column = np.divmod(cells[part], self.width)
        place = np.searchsorted(numbers, row)
        here = numbers[place] == row
        return place[here] * self.width + column[here]


@dataclass(frozen=True)
class Filling:
    source: Chunked
    timeline: Timeline
    model: Normal
    constraints: Constraints
    cells: Cells
    methods: Sequence[str] = ("model",)  # to choose among
    seed: int = 0

    def filled(self, choice: Ints, filler: Filler | None = None) -> Fills:
        """`choice` gives each column a position in METHODS."""
        report("Filling")
        filler = filler or self._learn(self._sample)
        rows = max(TILE_CELLS // self.cells.width, LEAST_TILE_ROWS)
        timed = self.model.in_order or METHODS.index("linear") in choice
        margin, outside = REACH * timed, self._outside(rows) if timed else None
        work = partial(_fill_tile, self.cells, filler, choice, rows, margin, outside)
        return merge(self.source.map(work, rows, margin))

    def tried(self, outlying: Bools) -> Trial:
        """A shutdown would decide the trial, so it takes part only if `outlying` rows are to be filled."""
        report("Trying the fills")
        sample, wanted = self._sample, self.cells.wanted
        # In a table with no order, a row to be filled may be one of them that lost its telling cell.
        stays = self.model.in_order and not outlying[wanted // self.cells.width].any()
        fair = ~(outlying[sample.numbers] & stays)
        with one_blas_thread():
            return try_methods(self._learn, sample, fair, wanted, self.methods, self.seed)

    @cached_property
    def _sample(self) -> Rows:
        size = int(np.clip(SAMPLE_CELLS // self.cells.width, LEAST_SAMPLE_ROWS, SAMPLE_ROWS))
        numbers = stretches(self.source.rows, size, self.seed, SAMPLE_STRETCHES)
        return self.cells.rows(self.source.take(numbers), numbers)

    @one_blas_thread()
    def _learn(self, sample: Rows) -> Filler:
        rows = min(2 * NEAR * len(self.cells.wanted), self.source.rows)
        regimes = int(np.clip(WORK / (rows * self.cells.width**2), 1, MOST_REGIMES))
        passes = MOST_PASSES if regimes == MOST_REGIMES else MOST_PASSES // 2
        effort = Effort(regimes, passes * ("model" in self.methods), self.seed)
        return Filler.learn(self.model, self.constraints, self.timeline, sample, effort)

    def _outside(self, rows: int) -> list[Edges]:
        """For each tile, the nearest readings in other tiles: the edges of a gap that outlasts it."""
        offers = list(self.source.map(partial(_offer, self.cells, Space(self.model.scale)), rows))
        none = Edges.none(offers[0].row.shape[1])
        earlier = accumulate(offers[:-1], Edges.nearer, initial=none)
        later = [*accumulate(offers[:0:-1], Edges.nearer, initial=none)][::-1]
        return [
            Edges(np.array([a.row[0], b.row[1]]), np.array([a.value[0], b.value[1]]))
            for a, b in zip(earlier, later, strict=True)
        ]


def _offer(cells: Cells, space: Space, first: int, X: Floats) -> Edges:
    numbers = first + np.arange(len(X))
    observed = ~np.isnan(X := cells.blanked(X, numbers))
    # No other row is offered.
    ends = np.union1d(observed.argmax(axis=0), len(X) - 1 - observed[::-1].argmax(axis=0))
    return Edges.offered_by(space.embed(X[ends]), numbers[ends])


def _fill_tile(
    cells: Cells,
    filler: Filler,
    choice: Ints,
    rows: int,
    margin: int,
    outside: list[Edges] | None,
    first: int,
    X: Floats,
) -> Fills:
    numbers = np.arange(max(first - margin, 0), min(first - margin + len(X), filler.timeline.rows))
    X = X[numbers[0] - first + margin :][: len(numbers)]
    wanted = cells.wanted_in(numbers)
    own = ((numbers >= first) & (numbers < first + rows))[np.flatnonzero(wanted) // cells.width]
    if not own.any():
        return Fills(np.zeros(0), np.zeros(0))
    tile = cells.rows(X, numbers, outside[first // rows] if outside else None)
    [fills] = filler.fill(tile, wanted, [choice])
    return Fills(fills.value[own], fills.error_scale[own])
