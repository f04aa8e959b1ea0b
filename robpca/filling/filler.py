"""The ways to fill, learnt from a sample and applied to any rows."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.caching import cached_property
from robpca.execution.timeline import Timeline
from robpca.filling.autoregression import daily_inputs, running_mean
from robpca.filling.bridge import Bridge
from robpca.filling.holes import Edges, Holes
from robpca.filling.smoother import Effort, Smoother
from robpca.filling.space import Space
from robpca.models.constraints import Constraints
from robpca.models.gap_filler import donors_of, filled
from robpca.models.neighbours import Donors
from robpca.models.normal.model import Normal
from robpca.numerics.arrays import Bools, Floats, Ints, quantiles, row_sums, zero_gaps

METHODS = ("model", "linear", "knn", "median")
WIDEST_SMOOTHER = 120  # columns: its time and its need of rows grow with their square
PREDICTED_ROWS = 5000  # that the bridge is learnt from
MOSTLY_BLANK = 0.6  # such a column would teach the smoother its own guesses
NEAR = 4  # rows on each side of a wanted cell that the smoother is shown


@dataclass(frozen=True)
class Rows:
    """Some rows of a table, with NaN for every cell that has no reading to go by."""

    values: Floats
    numbers: Ints  # their positions in the table
    seconds: Floats | None  # their times
    outside: Edges | None = None

    @property
    def inputs(self) -> Floats:
        return daily_inputs(self.seconds, len(self.values))


@dataclass(frozen=True)
class Fills:
    """Of the wanted cells, in row order."""

    value: Floats
    error_scale: Floats  # in proportion to the usual error of a column's fills


@dataclass(frozen=True)
class Filler:
    model: Normal
    constraints: Constraints
    timeline: Timeline
    donors: Donors
    median: Floats
    bridge: Bridge | None = None  # if the rows are in order
    smoother: Smoother | None = None  # and if there are enough of them

    @cached_property
    def space(self) -> Space:
        return Space(self.model.scale)

    @classmethod
    def learn(
        cls, model: Normal, constraints: Constraints, timeline: Timeline, sample: Rows, effort: Effort
    ) -> Filler:
        space, X = Space(model.scale), sample.values
        Z, follows = space.embed(X), timeline.follows(sample.numbers)
        filler = cls(model, constraints, timeline, donors_of(Z, effort.seed), zero_gaps(quantiles(Z, 0.5)))
        if not model.in_order:
            return filler
        stride = 2 ** int(np.log2(max(2 * len(Z) / PREDICTED_ROWS, 1)))
        predicted = space.embed(model.expected(X[::stride], np.ones(X[::stride].shape, bool))[0])
        filler = replace(filler, bridge=Bridge.learn(Z, predicted, follows, stride))
        columns = ~model.kinds.are("counter", "sampled")[space.column]
        columns &= np.isnan(Z).mean(axis=0) < MOSTLY_BLANK
        if not (effort.passes and 0 < columns.sum() <= WIDEST_SMOOTHER):
            return filler
        unknown = np.isnan(Z) & columns
        guessed = _Estimates(filler, sample, Z, unknown, np.ones(len(Z), bool)).guessed(np.arange(len(Z)))
        return replace(
            filler, smoother=Smoother.learn(guessed, unknown, follows, sample.inputs, columns, effort)
        )

    def fill(self, rows: Rows, wanted: Bools, choices: Collection[Ints]) -> list[Fills]:
        """The `wanted` cells by each choice, which gives every column a position in METHODS."""
        space, X, unwound = self.space, rows.values, self.model.kinds.unwound
        Z, cells, touched = space.embed(X), wanted[:, space.column], row_sums(wanted) > 0
        near = running_mean(touched, 2 * NEAR + 1) > 0
        if self.smoother:
            cells = cells | (np.isnan(Z) & self.smoother.columns & near[:, None])
        found, at = _Estimates(self, rows, Z, cells, near), np.flatnonzero(touched)
        constraints, free = self.constraints.widened(unwound(X)), wanted[at]
        if rows.outside:
            constraints = constraints.widened(unwound(space.restore(rows.outside.value)))
        error_scale, fills = found.put_in(at, found.error_scale)[:, : X.shape[1]][free], []
        for choice in choices:
            method = choice[space.column[found.holes.column]]
            estimates = np.empty(len(method))
            for number in np.unique(method).tolist():
                estimates[method == number] = found.by(METHODS[number])[method == number]
            completed = np.where(free, space.restore(found.put_in(at, estimates)), X[at])
            fills.append(Fills(self.model.conformed(completed, free, constraints)[free], error_scale))
        return fills


@dataclass(frozen=True)
class _Estimates:
    """Of some `cells`, by each method when it is first asked for."""

    filler: Filler
    rows: Rows
    Z: Floats
    cells: Bools
    near: Bools  # the rows that the smoother is shown, which hold all the cells

    @cached_property
    def holes(self) -> Holes:
        outside = self.rows.outside or Edges.none(self.Z.shape[1])
        return Holes.of(self.Z, self.cells, self.rows.numbers, self.filler.timeline.seams, outside)

    def put_in(self, rows: Ints, values: Floats) -> Floats:
        """These rows, with a value for each hole."""
        place = np.full(len(self.Z), -1)
        place[rows] = np.arange(len(rows))
        Z, row = self.Z.take(rows, axis=0), place[self.holes.row]
        Z[row[row >= 0], self.holes.column[row >= 0]] = values[row >= 0]
        return Z

    def by(self, method: str) -> Floats:
        holes, filler = self.holes, self.filler
        if method == "model":
            values = self._modelled
        elif method == "knn":
            values = self._neighbours
        else:
            values = holes.line if method == "linear" else filler.median[holes.column]
        if filler.bridge:
            values = np.where(self._are("counter"), self._counted, values)
        return np.where(np.isnan(values), filler.median[holes.column], values)

    @property
    def error_scale(self) -> Floats:
        if self.filler.bridge:
            return self.filler.bridge.error_scale(self.holes)
        return self._predicted[1][self.holes.row, self.filler.space.column[self.holes.column]]

    def guessed(self, rows: Ints) -> Floats:
        """These rows, filled without the smoother."""
        return self.put_in(rows, self._guesses)

    @cached_property
    def _guesses(self) -> Floats:
        holes, bridge, predicted = self.holes, self.filler.bridge, self._predicted[0]
        return bridge.fill(holes, predicted) if bridge else predicted[holes.row, holes.column]

    @cached_property
    def _modelled(self) -> Floats:
        holes, filler, values = self.holes, self.filler, self._guesses
        if filler.smoother:
            near = np.flatnonzero(self.near)
            Z, follows = self.guessed(near), filler.timeline.follows(self.rows.numbers[near])
            filler.smoother.fill(Z, self.cells[near], follows, self.rows.inputs[near])
            values = Z[np.cumsum(self.near)[holes.row] - 1, holes.column]
        return np.where(filler.bridge.held(holes), holes.edge[0], values) if filler.bridge else values

    @cached_property
    def _predicted(self) -> tuple[Floats, Floats]:
        """From the rest of their rows: the holes that need it and their edges, with deviations."""
        holes, space, bridge = self.holes, self.filler.space, self.filler.bridge
        asked, column = np.zeros(self.rows.values.shape, bool), space.column[holes.column]
        deep = holes.depth * np.sqrt(2) > (bridge.least_depth if bridge else 0)
        asked[holes.row[deep], column[deep]] = True
        for edge in holes.edge_row if bridge else ():
            asked[edge[deep & (edge >= 0)], column[deep & (edge >= 0)]] = True
        rows = np.flatnonzero(row_sums(asked))
        found = self.filler.model.expected(self.rows.values[rows], asked[rows])
        expected, deviation = np.full(self.Z.shape, np.nan), np.full(asked.shape, np.nan)
        expected[rows], deviation[rows] = space.embed(found[0]), found[1] / space.scale.spread
        return expected, deviation

    @cached_property
    def _neighbours(self) -> Floats:
        rows, place = np.unique(self.holes.row, return_inverse=True)
        return filled(self.filler.donors, self.Z[rows])[0][place, self.holes.column]

    @cached_property
    def _counted(self) -> Floats:
        """A counter lies between its neighbours. Across a reset, it stands as the nearer one does."""
        holes, rises = self.holes, self.filler.model.kinds.direction
        reset = (holes.edge[1] - holes.edge[0]) * rises[self.filler.space.column[holes.column]] < 0
        return np.where(reset, np.where(holes.away[0] <= holes.away[1], *holes.edge), holes.line)

    def _are(self, kind: str) -> Bools:
        return self.filler.model.kinds.are(kind)[self.filler.space.column[self.holes.column]]
