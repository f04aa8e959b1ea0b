"""A table as the detectors of sensor faults see it: whole if it is small enough, or else in stretches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.faults.excerpt import Excerpt
from robpca.faults.instruments import channels, numbered_instruments
from robpca.faults.regression import BLOCKS, RIDGE, WIDEST, Blocks
from robpca.models.kinds import Kinds
from robpca.models.normal.dynamics import WIDEST_SPIKE
from robpca.models.normal.judgement import OUT_OF_RANGE
from robpca.models.normal.model import Normal
from robpca.models.normal.scan import BadCells, Verdicts
from robpca.models.scale import Scale
from robpca.models.tags import Tag
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.gaussian import Gaussian

GOES_ON = 0.25  # of its residual: a bad cell so near the next reading is part of the same movement
ORDINARY, USUAL_ROWS = 2.0, 2000  # times the squared distance that 99% of so many kept rows stay within


@dataclass(frozen=True)
class History:
    """The rows of an excerpt that were kept, or that one instrument alone makes outlying."""

    rows: Ints  # their positions in the table
    Z: Floats  # in deviations from the centre, with spikes mended and gaps filled
    observed: Bools
    bad: Bools  # the cells that were flagged
    zero: Bools  # the readings of exactly 0
    spread: Floats  # one deviation, in the table's units
    kinds: Kinds
    instrument: Ints  # the same number for the channels of one
    length: int  # of the table
    read: Callable[[Ints], Floats]  # any of its rows as they stand, for the exact edges of a fault

    @classmethod
    def of(
        cls,
        excerpt: Excerpt,
        model: Normal,
        verdicts: Verdicts,
        tags: Sequence[Tag],
        read: Callable[[Ints], Floats],
    ) -> History:
        kept, length = verdicts.kept[excerpt.rows], len(verdicts.mode)
        instrument, outlying = numbered_instruments(tags, excerpt.values), verdicts.row_flags[excerpt.rows]
        usual = excerpt.repaired[np.flatnonzero(kept)[:: len(kept) // USUAL_ROWS + 1]]
        kept[outlying] = _ordinary_but_for_one(excerpt.repaired[outlying], usual, model.scale, instrument)
        rows, raw, X = excerpt.rows[kept], excerpt.values[kept], excerpt.repaired[kept]
        raw.put(model.kinds.out_of_range(raw), np.nan)
        observed = ~np.isnan(raw)
        bad = observed & (raw != X)
        X = _with_runs_put_back(X, raw, bad, _long_runs(verdicts.cells, rows, length))
        Z, spread = model.scale.linear(X), model.scale.spread
        return cls(rows, Z, observed, bad, raw == 0, spread, model.kinds, instrument, length, read)

    def at(self, rows: Bools) -> History:
        observed, bad, zero = self.observed[rows], self.bad[rows], self.zero[rows]
        return replace(self, rows=self.rows[rows], Z=self.Z[rows], observed=observed, bad=bad, zero=zero)

    def trace(self, column: int) -> Floats:
        """A column with lines across its gaps: a fill moves during a hold, and passes the column's limits."""
        z, observed = self.Z[:, column], self.observed[:, column]
        return np.interp(self.rows, self.rows[observed], z[observed]) if observed.any() else z

    @cached_property
    def blocks(self) -> Blocks | None:
        """For regressions of each column on the others, unless the columns are too many."""
        return Blocks.of(self.Z) if self.Z.shape[1] <= min(WIDEST, len(self.Z) / BLOCKS) else None

    def between(self, first: int, last: int) -> slice:
        """Its rows in a stretch of the table."""
        return slice(*np.searchsorted(self.rows, [first, last + 1]).tolist())

    def to_the_ends(self, first: int, last: int) -> tuple[int, int]:
        """A stretch that reaches an end of the excerpt goes on to that of the table."""
        return 0 if first == self.rows[0] else first, self.length - 1 if last == self.rows[-1] else last


def _long_runs(cells: BadCells, rows: Ints, length: int) -> tuple[Ints, Ints]:
    """The places among these rows, and the columns, of bad cells in runs that are too long for a spike."""
    place = np.sort((cells.column * np.int64(length + 1) + cells.row)[cells.grade != OUT_OF_RANGE])
    starts = place[:-WIDEST_SPIKE][place[WIDEST_SPIKE:] - place[:-WIDEST_SPIKE] == WIDEST_SPIKE]
    column, row = np.divmod((starts[:, None] + np.arange(WIDEST_SPIKE + 1)).ravel(), length + 1)
    here = np.isin(row, rows)
    return np.searchsorted(rows, row[here]), column[here]


def _with_runs_put_back(X: Floats, raw: Floats, bad: Bools, runs: tuple[Ints, Ints]) -> Floats:
    """They may be part of a longer fault, and so may a cell that goes on from a reading that stands."""
    X[runs] = raw[runs]
    own = row, column = np.nonzero(bad)
    for way in (-1, 1) * (WIDEST_SPIKE - 1):
        beside = np.clip(row + way, 0, len(X) - 1), column
        goes_on = (X[beside] == raw[beside]) & (
            abs(raw[own] - raw[beside]) < GOES_ON * abs(raw[own] - X[own])
        )
        X[own] = np.where(goes_on, raw[own], X[own])
    return X


def _ordinary_but_for_one(X: Floats, usual: Floats, scale: Scale, instrument: Ints) -> Bools:
    """Channels that fail together bear each other out, so the model takes their rows for an upset."""
    ordinary, several, p = np.zeros(len(X), bool), channels(instrument), X.shape[1]
    if not (several and len(X)) or p > min(WIDEST, len(usual) / 4):
        return ordinary
    Z, usual = scale.linear(X), scale.linear(usual)
    cloud = Gaussian.of(usual, np.ones(p), np.full(p, RIDGE))
    limit = ORDINARY * np.quantile(cloud.measure(usual)[0], 0.99)
    for own in (own for own in several if len(own) < p):
        ordinary |= cloud.measure(np.where(np.isin(np.arange(p), own), np.nan, Z))[0] < limit
    return ordinary
