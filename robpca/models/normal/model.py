"""The model of normal: kinds of column, modes and time. docs/method.md derives it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.models.constraints import Constraints
from robpca.models.factor_analysis.model import FactorModel, Inspection
from robpca.models.kinds import Kinds, wrapped
from robpca.models.mixture.cells import USUAL_RATE
from robpca.models.mixture.clouds import Mixture
from robpca.models.normal.dynamics import REACH, Dynamics
from robpca.models.normal.judgement import CLEAR, DOUBTFUL, OUT_OF_RANGE, Imputed, Judgement
from robpca.models.normal.modes import OUTLYING
from robpca.models.normal.row_evidence import FactorEvidence, MixtureEvidence, RowEvidence
from robpca.models.normal.steps import LONGEST_RUN
from robpca.models.normal.time_evidence import BURSTY, TimeEvidence
from robpca.models.scale import Scale
from robpca.numerics.arrays import Bools, Floats, Ints, row_sums

GROSS, ABSURD = 6.0, 20.0  # deviations: of the one bad cell in a familiar row; of any
PREDICTED = 0.1  # share of its variance that the others leave, at most, of a column whose peaks they can deny
TWINS_AGREE = 0.25  # of its residual: a cell that is so near its twin is vouched for


@dataclass(frozen=True)
class Clouds:
    """Where the rows lie, and the mode that each cloud is part of."""

    mixture: Mixture
    mode: Ints  # or OUTLYING
    # Where the factor model judges, the clouds lie in the leading components and only tell the modes.
    axes: Floats | None = None
    foreign: Bools | None = None  # the clouds of modes that the factor model does not know
    habitual: Bools | None = None  # the columns in which it takes such a mode for bad cells
    limits: Floats | None = None  # (2, p): where the mixture judges, the surprisal that makes a cell bad

    def modes_beside(self, single: Inspection, scale: Scale) -> tuple[Ints, Bools]:
        """Where the factor model judges: each row's mode, and whether that model knows it."""
        assert self.axes is not None
        assert self.foreign is not None
        assert self.habitual is not None
        rows = np.where(single.observed & self.habitual, single.values, single.standing)
        cloud = self.mixture.place(scale.linear(rows) @ self.axes.T).cloud
        return self.mode[cloud], ~self.foreign[cloud]


@dataclass(frozen=True)
class Normal:
    kinds: Kinds
    scale: Scale
    unexplained: Floats  # (p,) the share of each column's variance that the others do not predict
    factors: FactorModel | None  # judges the cells, if the mixture does not
    clouds: Clouds | None  # None for a single cloud
    twins: Floats | None = None  # (3, p): each column's copy, or -1, and its slope and intercept on that
    usual_step: Floats | None = None  # (p,) from row to row, if the rows were in order
    dynamics: Dynamics | None = None

    @property
    def in_order(self) -> bool:
        return self.usual_step is not None

    @property
    def contamination(self) -> float:
        """The share of the fitted cells that were bad, as far as it is known."""
        return max(
            self.dynamics.rate if self.dynamics else 0.0, self.factors.tails.rate if self.factors else 0.0
        )

    @property
    def margin(self) -> int:
        """How many rows on each side can bear on a verdict."""
        return self.in_order * (LONGEST_RUN + REACH + 2 * REACH * (self.dynamics is not None))

    def inspect(self, X: Floats, follows: Bools | None = None, known: Inspection | None = None) -> Judgement:
        """Judge rows with NaN for gaps. With `follows`, which marks the rows that come straight after the
        one before, their neighbours in time are heard too. Without it, each row is judged alone.
        `known` is the factor model's inspection of these rows, if it has been made.
        """
        values, outside = X, self.kinds.out_of_range(X)
        if len(outside):
            X = X.copy()
            X.put(outside, np.nan)
        timed = self.dynamics is not None and follows is not None
        evidence, mode, trusted = self._row_evidence(X, timed, known)
        bad = self._flagged(evidence, X, trusted)
        if self.usual_step is not None and follows is not None:
            time = TimeEvidence(self.kinds, self.scale, evidence, X, follows)
            bad = time.upheld(bad, self.usual_step, self.contamination)
            bad = time.with_spikes(bad, self.dynamics) if self.dynamics else bad
        bad = bad.where(~self._are_surges(bad, evidence, X))
        bad |= _predicted(evidence, outside, 0.0, OUT_OF_RANGE)
        gaps = _predicted(evidence, np.flatnonzero(np.isnan(values)), 1.0, DOUBTFUL)
        return Judgement(values, self._possible(bad), self._possible(gaps), mode, evidence, self.kinds)

    def repaired(self, X: Floats) -> Floats:
        """Each row mended alone, where one witness is enough.

        A plant with modes or seasons will do what its history has not shown, and a row alone cannot tell
        that from a fault. So there only gross cells are replaced. The commoner bad cells were in the fit,
        the less it takes to be gross.
        """
        judged = self.inspect(X)
        if not self._changeable.any():
            return judged.repaired
        bad, (row, column) = judged.bad, np.divmod(judged.bad.at, X.shape[1])
        with np.errstate(over="ignore"):
            size = np.abs(judged.residual) / self.scale.spread[column]
            size *= np.sqrt(max(self.contamination / USUAL_RATE, 1))
        lone = (np.bincount(row)[row] == 1) & judged.evidence.familiar[row]
        gross = (size > ABSURD) | (lone & ((size > GROSS) | self.scale.beyond(X.take(bad.at), column)))
        sure = gross | ~self._changeable[column] | (bad.grade == OUT_OF_RANGE)
        return replace(judged, bad=bad.where(sure)).repaired

    @property
    def _changeable(self) -> Bools:
        """The columns that may yet do something new: all in a history with modes, and any whose residual
        wanders. One that is mere noise has steps of twice its variance.
        """
        wanders = self.dynamics.deviation**2 < self.unexplained if self.dynamics else False
        return np.broadcast_to(wanders | (self.in_order and self.clouds is not None), self.unexplained.shape)

    def expected(self, X: Floats, cells: Bools) -> tuple[Floats, Floats]:
        """What the rest of its row says of each of these cells, and the deviation of that. NaN elsewhere."""
        found, rows = np.full((2, *X.shape), np.nan), np.flatnonzero(row_sums(cells))
        if len(rows):
            by_row = self._row_evidence(X[rows])[0].predict(np.flatnonzero(cells[rows]))
            found[:, cells] = by_row.expected, by_row.deviation
        return found[0], found[1]

    def conformed(self, X: Floats, fills: Bools, constraints: Constraints) -> Floats:
        """With the `fills` made to respect their kinds and ranges, and the relations."""
        column = np.nonzero(fills)[1]
        X = X.copy()
        X[fills] = self.kinds.nearest_possible(X[fills], column)
        free = fills & ~self.kinds.are("state")  # which cannot give way a little
        X = np.where(free, constraints.imposed(self.kinds.unwound(X), free, self.scale.spread), X)
        X[fills] = self.kinds.nearest_possible(X[fills], column)
        return X

    def _are_surges(self, bad: Imputed, evidence: RowEvidence, X: Floats) -> Bools:
        """Peaks of a skewed column that is given to them, as turbidity is in a storm: its habit."""
        if self.dynamics is None:
            return np.zeros(len(bad.at), bool)
        values, column = X.take(bad.at), bad.at % X.shape[1]
        surging = (self.dynamics.burstiness > BURSTY) & (self.scale.bend > 0)
        # Columns that predict it would have shown the storm.
        belied = (self.unexplained[column] < PREDICTED) & evidence.cell_flags.take(bad.at)
        return surging[column] & (values > bad.expected) & ~self.scale.beyond(values, column) & ~belied

    def _possible(self, cells: Imputed) -> Imputed:
        if not self.kinds.kind.any() and self.kinds.limits is None:
            return cells
        return replace(
            cells, expected=self.kinds.nearest_possible(cells.expected, cells.at % len(self.kinds.kind))
        )

    def retuned(self, X: Floats) -> Normal:
        """For a table with another rate of bad cells."""
        return (
            self
            if self.factors is None
            else replace(self, factors=self.factors.retuned(self.kinds.unwound(X)))
        )

    def _row_evidence(
        self, X: Floats, timed: bool = False, known: Inspection | None = None
    ) -> tuple[RowEvidence, Ints, Bools]:
        """The row-wise witness, each row's mode, and the rows on which that witness can be trusted."""
        clouds, trusted = self.clouds, np.ones(len(X), bool)
        if self.factors is None:
            assert clouds is not None
            assert clouds.limits is not None
            local = MixtureEvidence.of(clouds.mixture, clouds.limits, self.kinds, self.scale, X, timed)
            mode = clouds.mode[local.cells.placement.cloud]
            return local, np.where(local.row_flags, OUTLYING, mode), trusted
        single = FactorEvidence(known or self.factors.inspect(self.kinds.unwound(X)), self.scale.spread)
        mode = np.zeros(len(X), int)
        if clouds:
            mode, trusted = clouds.modes_beside(single.inspection, self.scale)
        return single, np.where(single.row_flags & trusted, OUTLYING, mode), trusted

    def _flagged(self, evidence: RowEvidence, X: Floats, trusted: Bools) -> Imputed:
        at = np.flatnonzero(evidence.cell_flags)
        by_row, (chance, clear) = evidence.predict(at), evidence.grade(at)
        bad = Imputed(at, by_row.expected, by_row.deviation, chance, CLEAR * clear)
        if not isinstance(evidence, FactorEvidence):
            return bad
        # The factor model knows no kinds, skew or twins, so it is overruled here.
        X = self.kinds.unwound(X)
        (row, column), values = np.divmod(at, X.shape[1]), X.take(at)
        with np.errstate(over="ignore", invalid="ignore"):
            residual = (values - by_row.expected) / self.scale.spread[column]
            turn = (self.scale.turn / self.scale.spread)[column]
            stands = trusted[row] & (np.abs(wrapped(residual, turn)) >= np.abs(residual) / 2)
            stands &= ~self.kinds.is_habit(values, column) & ~self.kinds.are("counter")[column]
            on_the_line = by_row.expected - evidence.inspection.bend(at)
            stands &= ~self.scale.in_a_shared_tail(values, on_the_line, by_row.deviation, column)
            if self.twins is not None and len(at):
                twin, slope, intercept = self.twins[:, column]
                Z, cell = self.scale.linear(X[row]), np.arange(len(at))
                apart = Z[cell, column] - slope * Z[cell, twin.astype(int)] - intercept
                stands &= ~((twin >= 0) & (np.abs(apart) < TWINS_AGREE * np.abs(residual)))
        return bad.where(stands)


def _predicted(evidence: RowEvidence, at: Ints, chance: float, grade: int) -> Imputed:
    by_row = evidence.predict(at)
    return Imputed(at, by_row.expected, by_row.deviation, np.full(len(at), chance), np.full(len(at), grade))
