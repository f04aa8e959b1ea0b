"""A cell's neighbours in time as the second witness: either may flag it, and the other must agree."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.models.kinds import Kinds, wrapped
from robpca.models.normal.dynamics import Dynamics
from robpca.models.normal.judgement import CLEAR, Imputed
from robpca.models.normal.row_evidence import RowEvidence
from robpca.models.normal.steps import stands_alone
from robpca.models.scale import Scale
from robpca.numerics.arrays import Bools, Floats

AT_EVEN_ODDS = 2e-4  # about this share of a real history's good cells look as much like spikes as not
CLEAR_ODDS, BURSTY_ODDS = 2.5, 3.0  # log odds beyond doubt; so many more for each deviation of burstiness
BURSTY = 0.6  # deviations; past this, most of the peaks that look like spikes in a real column are its own
COMMON = 0.005  # share of bad cells from which a spike's neighbour may well be another


@dataclass(frozen=True)
class TimeEvidence:
    kinds: Kinds
    scale: Scale
    by_row: RowEvidence
    values: Floats
    follows: Bools  # the rows that come straight after the one before

    def upheld(self, flagged: Imputed, usual_step: Floats, contamination: float) -> Imputed:
        """Of the cells that their rows flag, those that are brief and abrupt, or far past all readings."""
        X, at = self.values, flagged.at
        alone = stands_alone(
            X,
            self.follows,
            at,
            lambda cells: self.by_row.predict(cells).expected,
            self.scale.turn,
            usual_step,
            contamination > COMMON,
        )
        return flagged.where(alone | self.scale.beyond(X.take(at), at % X.shape[1]))

    def with_spikes(self, bad: Imputed, dynamics: Dynamics) -> Imputed:
        """Also the cells that time shows first."""
        spikes = self._spikes(self.values, dynamics)
        # What is beyond doubt to the other columns stays so, unless the column is given to bursts.
        calm = dynamics.burstiness[spikes.at % self.values.shape[1]] < BURSTY
        clear = calm & np.isin(spikes.at, bad.at[bad.grade == CLEAR])
        bad = replace(spikes, grade=np.where(clear, CLEAR, spikes.grade)) | bad
        if not len(bad.at):
            return bad
        # One spike hides another that is near it, so look again without those that were found.
        rest = self.values.copy()
        rest.put(bad.at, np.nan)
        return bad | self._spikes(rest, dynamics)

    def _spikes(self, X: Floats, dynamics: Dynamics) -> Imputed:
        found = dynamics.find(
            X, self.follows, self.kinds, self.scale, lambda at: self.by_row.predict(at).surprisal
        )
        at = found.row * X.shape[1] + found.column
        by_row, by_time = self.by_row.predict(at), found.expected
        # Each witness counts by its precision.
        weight = 1 / (1 + (found.deviation / by_row.deviation) ** 2)
        expected = by_time + (1 - weight) * wrapped(by_row.expected - by_time, self.scale.turn[found.column])
        chance = AT_EVEN_ODDS * np.exp(-found.odds)
        clear = found.odds > CLEAR_ODDS + BURSTY_ODDS * dynamics.burstiness[found.column]
        spikes = Imputed(at, expected, found.deviation * np.sqrt(weight), chance, CLEAR * clear)
        order = np.argsort(at)
        return spikes.where(order[~self.by_row.row_flags[found.row[order]]])
