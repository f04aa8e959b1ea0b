"""A fitted robust model, and what it makes of any rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.execution.caching import cached_property
from robpca.execution.runtime import by_columns
from robpca.models.factor_analysis.cells import Cells, first_trust, judge_cells, search_again
from robpca.models.factor_analysis.curves import CurveEnds, learn_curve_ends, suspect_ends
from robpca.models.factor_analysis.factors import Factors
from robpca.models.factor_analysis.regime import Regime, in_regime, is_a_tail
from robpca.models.factor_analysis.rows import RowLimits, Rows, judge_rows
from robpca.models.factor_analysis.tails import Tails, learn_tails
from robpca.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    flags_at,
    median_and_distances,
    quantiles,
    row_sums,
    sorted_quantiles,
    spread_of,
)
from robpca.numerics.scatter import Scatter, compress

DWARFS, OTHERS = 5.0, 0.8  # a residual dwarfs the others of its row at so many times this quantile of them
VAGUE = 0.05  # of a row's variance: less doubt about its imputed cells hardly moves a covariance
FURTHER, FURTHER_TO_SD = 0.7, 0.6  # a quantile of the distances; its part that is under a Gaussian's MAD
FARTHEST = 1e6  # in column spreads; keeps squares finite, and no verdict depends on more


@dataclass(frozen=True)
class Scaling:
    """From the table's units to the model's."""

    centre: Floats
    spread: Floats
    ordinary: Floats  # (2, p): see `levels.ordinary_ranges`

    @classmethod
    def of(cls, X: Floats, ordinary: Floats) -> Scaling:
        """A column that is half at one level and half scattered has a tiny MAD, so look further out too."""

        def of_columns(X: Floats) -> Floats:
            centre, distances = median_and_distances(X)
            further = FURTHER_TO_SD * sorted_quantiles(distances, FURTHER)
            return np.array([centre, np.fmax(spread_of(centre, distances), further)])

        centre, spread = by_columns(of_columns, X)
        return cls(centre, spread, ordinary)

    def apply(self, X: Floats) -> tuple[Floats, Bools, Bools]:
        """Standardised values with 0 for gaps, the cells that are there, and those that can be flagged."""
        observed = ~np.isnan(X)
        with np.errstate(over="ignore"):
            Z = X - self.centre
            Z /= self.spread
        Z[~observed] = 0.0
        testable = observed
        if not np.isnan(self.ordinary).all():
            testable = observed & ~((self.ordinary[0] <= X) & (self.ordinary[1] >= X))
        return np.clip(Z, -FARTHEST, FARTHEST, out=Z), observed, testable


@dataclass(frozen=True)
class FactorModel:
    scaling: Scaling
    factors: Factors
    tails: Tails
    limits: RowLimits
    regime: Regime | None
    steps: int
    converged: bool
    curves: CurveEnds | None = None

    def inspect(self, X: Floats) -> Inspection:
        """Judge each row of `X` on its own: no verdict depends on the other rows."""
        Z, observed, testable = self.scaling.apply(X)
        factors, tails = self.factors, self.tails
        cells = judge_cells(Z, observed, first_trust(Z, observed), factors, tails)
        rows = judge_rows(cells, testable, self.limits, tails.rate)
        second = in_regime(Z, observed, cells, rows.suspect, factors, tails, self.regime)
        changed = search_again(Z, observed, cells, ~second & (rows.bad_cells > 0), factors, tails)
        if self.curves:
            testable = testable & ~self.curves.explain(Z, cells.scores)
        if changed or self.curves:
            rows = judge_rows(cells, testable, self.limits, tails.rate)
        return Inspection(self, X, observed, testable, cells, rows, second)

    def repaired(self, X: Floats) -> Floats:
        return self.inspect(X).repaired

    def retuned(self, X: Floats) -> FactorModel:
        """A warm-started refit: the same factors, with the cells' limits learnt again from `X`."""
        found, factors = self.inspect(X), self.factors
        use = found.testable & found.kept[:, None]
        readings = factors.rows * found.observed.mean(axis=0)
        return replace(self, tails=learn_tails(found.cells.z, use, factors, readings))


@dataclass(frozen=True)
class Inspection:
    model: FactorModel
    values: Floats
    observed: Bools
    testable: Bools
    cells: Cells
    rows: Rows
    in_regime: Bools

    def with_curves(self) -> Inspection:
        """By a model that has learnt which of the rejected cells are only the ends of curves.

        Where several columns bend together, their ends have passed for a second regime.
        """
        model = self.model
        if (
            model.regime
            and self.in_regime.any()
            and is_a_tail(model.scaling.apply(self.values)[0], model.factors, model.regime)
        ):
            whole = replace(model, regime=None).inspect(self.values).with_curves()
            if np.mean((whole.rows.far | (whole.rows.bad_cells > 0))[self.in_regime]) < 1 / 2:
                return whole
        rows = np.flatnonzero(~(self.rows.far | self.in_regime | self.empty))
        suspects = suspect_ends((self.testable & ~self.cells.trusted)[rows], self.cells.scores[rows])
        if suspects is None:
            return self
        Z, observed, _ = model.scaling.apply(self.values[rows])
        curves = learn_curve_ends(suspects, Z, observed, self.cells.of(rows), model.factors, model.tails.rate)
        return replace(model, curves=curves).inspect(self.values) if curves else self

    @cached_property
    def row_flags(self) -> Bools:
        return self.rows.far | self.rows.broken | self.in_regime

    @cached_property
    def empty(self) -> Bools:
        """Rows with no value at all."""
        return row_sums(self.observed) == 0

    @cached_property
    def cell_flags(self) -> Bools:
        """Bad cells. In a row that is wrong as a whole, only a residual that dwarfs the others counts."""
        flags = self.testable & ~self.cells.trusted
        flags[self.in_regime] = False
        broken = np.flatnonzero(self.rows.broken)
        size = np.where(self.observed[broken], np.abs(self.cells.z[broken]), np.nan)
        flags[broken] &= size > DWARFS * quantiles(size.T, OTHERS)[:, None]
        return flags

    @cached_property
    def expected(self) -> Floats:
        """Each cell as the factors alone see it, in the table's units: the low-rank part."""
        factors, scaling, regime = self.model.factors, self.model.scaling, self.model.regime
        fitted = self.cells.scores @ factors.loadings.T + factors.mean
        if regime is not None:
            fitted[self.in_regime] = factors.mean + regime.shift
        return fitted * scaling.spread + scaling.centre

    @cached_property
    def imputed(self) -> Bools:
        """Gaps and bad cells."""
        return ~self.observed | self.cell_flags

    @cached_property
    def replacements(self) -> tuple[Ints, Floats]:
        """The flat positions of the imputed cells and their expected values, without working out the rest."""
        at = np.flatnonzero(self.imputed)
        return at, self.fitted(at)

    def fitted(self, at: Ints) -> Floats:
        factors, scaling, regime = self.model.factors, self.model.scaling, self.model.regime
        row, column = np.divmod(at, self.values.shape[1])
        fitted = np.einsum("ij,ij->i", self.cells.scores[row], factors.loadings[column])
        if regime is not None:
            fitted = np.where(self.in_regime[row], regime.shift[column], fitted)
        fitted = (fitted + factors.mean[column]) * scaling.spread[column] + scaling.centre[column]
        return fitted + self.bend(at)

    def bend(self, at: Ints) -> Floats | float:
        """What the end of a curve adds to these cells' straight line, in the table's units."""
        if self.model.curves is None:
            return 0.0
        row, column = np.divmod(at, self.values.shape[1])
        bend = self.model.curves.bend(self.cells.scores, row, column) * ~self.in_regime[row]
        return bend * self.model.scaling.spread[column]

    @cached_property
    def repaired(self) -> Floats:
        repaired = self.values.copy()
        repaired.put(*self.replacements)
        return repaired

    @property
    def standing(self) -> Floats:
        """Repaired, but for the readings of outlying rows: they show where those rows are."""
        return np.where(self.row_flags[:, None] & self.observed, self.values, self.repaired)

    @cached_property
    def sound(self) -> Floats:
        """The kept rows, repaired."""
        return self.repaired if self.kept.all() else self.repaired[self.kept]

    @cached_property
    def kept(self) -> Bools:
        """The rows that the components are made of."""
        return ~(self.row_flags | self.empty)

    @cached_property
    def outlyingness(self) -> Floats:
        """One score a row: its distance from the centre of the model, bad cells included. NaN if empty."""
        bad = np.where(self.testable & ~self.cells.trusted, self.cells.z, 0.0)
        squares = self.rows.score_distance**2 + self.cells.q + row_sums(bad * bad)
        return np.sqrt(squares / np.where(self.empty, np.nan, row_sums(self.observed)))

    def scatter_of(self, rows: Floats, at: Ints) -> Scatter:
        """Of repaired `rows`. The expected values `at` vary too little, so their covariance is added."""
        factors, spread = self.model.factors, self.model.scaling.spread
        (n, p), k = self.values.shape, factors.rank
        row, column = np.divmod(at, p)
        noise = factors.noise[column]
        doubt = self.cells.leverage.take(at) * noise
        # Doubt about a row's scores moves its imputed cells together. If slight, the diagonal will do.
        vague = np.bincount(row, doubt, n) > VAGUE * p
        hidden = np.sqrt(np.bincount(column, noise + doubt * ~vague[row], p)) * spread
        scatter = Scatter.of(rows, hidden)
        if not vague.any():
            return scatter
        roots = np.linalg.cholesky(self.cells.covariance[vague].reshape(-1, k, k))
        joint = (
            roots.transpose(0, 2, 1)
            @ factors.loadings.T
            * (flags_at(row, column, (n, p))[vague] * spread)[:, None]
        )
        return replace(scatter, root=compress(np.vstack([scatter.root, *joint])))
