"""The other columns as a witness: what the factor model or the mixture makes of each row alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from robpca.execution.caching import cached_property
from robpca.models.factor_analysis.model import Inspection
from robpca.models.kinds import Kinds
from robpca.models.mixture.cells import Cells, judge_cells
from robpca.models.mixture.clouds import FREEDOM, Mixture
from robpca.models.mixture.conditionals import Conditionals, condition
from robpca.models.scale import Scale
from robpca.numerics.arrays import Bools, Floats, Ints, flags_at, row_sums
from robpca.numerics.scatter import Scatter

CLEAR_Z, CLEAR_MARGIN, CLEAR_RESIDUAL = 4.5, 1.15, 0.3  # deviations; times the limit; column spreads
FAMILIAR = 2.0  # squared distance for each reading
CLEAR_EXCESS = 2.0  # times the mixture's limit
# Good cells of real histories pass the mixture's limit about this often, and fall off as this power.
AT_THE_LIMIT, TAIL_POWER = 3e-4, 4.0


@dataclass(frozen=True)
class Prediction:
    """Of some cells, each from the other trusted cells of its row."""

    expected: Floats  # in the table's units
    deviation: Floats
    surprisal: Floats  # minus the log density of the value, in the model's units


class RowEvidence(Protocol):
    """Cells are named by their flat positions, `at`."""

    @property
    def cell_flags(self) -> Bools: ...

    @property
    def row_flags(self) -> Bools: ...

    @property
    def outlyingness(self) -> Floats:
        """One score a row, higher for a more outlying one."""

    @property
    def familiar(self) -> Bools:
        """The rows that are like those of the fit, once their bad cells are out."""

    def predict(self, at: Ints) -> Prediction: ...

    def grade(self, at: Ints) -> tuple[Floats, Bools]:
        """Of flagged cells: the chance that a good one looks as bad, and whether that is beyond doubt."""

    def scatter(self, rows: Floats, at: Ints, deviation: Floats) -> Scatter:
        """Of repaired `rows`, with the variation that their filled cells, `at`, lack."""


@dataclass(frozen=True)
class FactorEvidence:
    inspection: Inspection
    spread: Floats  # the model's unit for each column

    @property
    def cell_flags(self) -> Bools:
        return self.inspection.cell_flags

    @property
    def row_flags(self) -> Bools:
        return self.inspection.row_flags

    @property
    def outlyingness(self) -> Floats:
        return self.inspection.outlyingness

    @property
    def familiar(self) -> Bools:
        return ~self.row_flags

    def predict(self, at: Ints) -> Prediction:
        model, cells, column = self.inspection.model, self.inspection.cells, at % len(self.spread)
        leverage, trusted, z = cells.leverage.take(at), cells.trusted.take(at), cells.z.take(at)
        deviation = np.sqrt(model.factors.noise[column] * np.where(trusted, 1 / (1 - leverage), 1 + leverage))
        deviation *= model.scaling.spread[column]
        # A trusted cell drew its fitted value towards itself.
        expected = np.where(
            trusted, self.inspection.values.take(at) - z * deviation, self.inspection.fitted(at)
        )
        width = np.sqrt(2 * np.pi) * deviation / self.spread[column]
        return Prediction(expected, deviation, np.log(width) + (FREEDOM + 1) / 2 * np.log1p(z**2 / FREEDOM))

    def grade(self, at: Ints) -> tuple[Floats, Bools]:
        model, column = self.inspection.model, at % len(self.spread)
        z, limit = self.inspection.cells.z.take(at), model.tails.limit
        far = np.abs(z) >= np.maximum(CLEAR_Z, CLEAR_MARGIN * limit[1 * (z > 0), column])
        large = np.abs(z) * np.sqrt(model.factors.residual_variance[column]) >= CLEAR_RESIDUAL
        return model.tails.chance(z, column), far & large

    def scatter(self, rows: Floats, at: Ints, deviation: Floats) -> Scatter:
        return self.inspection.scatter_of(rows, at)


@dataclass(frozen=True)
class MixtureEvidence:
    mixture: Mixture
    scale: Scale
    values: Floats
    cells: Cells

    @classmethod
    def of(
        cls, mixture: Mixture, limits: Floats, kinds: Kinds, scale: Scale, X: Floats, timed: bool
    ) -> MixtureEvidence:
        cells = judge_cells(mixture, limits, X, kinds.testable(X), scale, timed)
        return cls(mixture, scale, X, cells)

    @property
    def cell_flags(self) -> Bools:
        return self.cells.bad

    @property
    def row_flags(self) -> Bools:
        return self.cells.broken

    @cached_property
    def readings(self) -> Floats:
        """In each row."""
        return row_sums(~np.isnan(self.values))

    @property
    def familiar(self) -> Bools:
        return self.cells.placement.distance < FAMILIAR * self.readings + 10

    @cached_property
    def outlyingness(self) -> Floats:
        return np.sqrt(self.cells.distance / np.where(self.readings, self.readings, np.nan))

    def predict(self, at: Ints) -> Prediction:
        cells, p = self.cells, len(self.scale.spread)
        known, column = cells.conditionals, at % p
        if len(new := at[~cells.examined.take(at)]):
            rows, row = np.unique(new // p, return_inverse=True)
            wanted = flags_at(row, new % p, (len(rows), p))
            found = condition(self.mixture, cells.Z[rows], cells.trusted[rows], wanted)
            known.put(new, Conditionals(*(own[row, new % p] for own in vars(found).values())))
            cells.examined.put(new, True)
        restored = self.scale.restore(known.expected.take(at), known.deviation.take(at), column)
        return Prediction(*restored, known.surprisal.take(at))

    def grade(self, at: Ints) -> tuple[Floats, Bools]:
        excess = self.cells.excess.take(at)
        return AT_THE_LIMIT * np.exp(-TAIL_POWER * (excess - 1)), excess > CLEAR_EXCESS

    def scatter(self, rows: Floats, at: Ints, deviation: Floats) -> Scatter:
        spread = self.scale.spread
        column = at % len(spread)
        variance = np.bincount(column, (deviation / spread[column]) ** 2, len(spread))
        return Scatter.of(rows, np.sqrt(variance) * spread)
