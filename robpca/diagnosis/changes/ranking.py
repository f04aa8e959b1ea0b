"""One verdict for each column that changed, from its own course and from its relation to the others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.diagnosis.changes.contrast import FINEST, Contrast, Evidence, Level
from robpca.diagnosis.changes.relations import Relation, find_relations
from robpca.diagnosis.changes.signals import Signals

NOISIER = 1.5  # times the limit of a spread, since steps grow with a plant's activity
CLEAR = 2.0  # the strength of a step whose onset can be trusted
FOLLOWED = 0.5  # share of a move that the others must predict, for it to be expected


@dataclass(frozen=True)
class Verdict:
    column: int
    form: str  # "level", "spread", "noise" or "relation"
    evidence: Evidence  # of numbers, and no arrays
    relation: Relation | None
    unexpected: bool | None  # None where nothing predicts the column

    @property
    def is_clear_step(self) -> bool:
        return bool(self.form == "level" and self.evidence.strength > CLEAR and not self.evidence.gradual)

    @property
    def strength(self) -> float:
        return float(max(self.evidence.strength, self.relation.evidence.strength if self.relation else 0))


def rank_columns(signals: Signals) -> list[Verdict]:
    """The strongest first."""
    before, after = signals.before, signals.after
    own = Contrast(before, after, signals.in_order, len(signals.kinds), signals.adjoining)
    level, spread = own.level(), own.spread()
    # A state's spread only restates how often it is at each value, and a burst's is its largest event.
    spreads = (spread.strength > 1) & ~signals.are("state", "burst")
    moves = (level.strength > 1) & ~(spreads & own.swings(level))
    noise = _noise(signals)
    noisy = np.zeros_like(moves) if noise is None else noise.strength > 1
    relations = find_relations(signals, moves | spreads | noisy)
    verdicts = []
    for j in sorted({*np.flatnonzero(moves | spreads | noisy).tolist(), *relations}):
        relation = relations.get(j)
        if moves[j] or spreads[j]:
            form, evidence = ("level", level.of(j)) if moves[j] else ("spread", spread.of(j))
            verdicts.append(Verdict(j, form, evidence, relation, _is_unexpected(form, evidence, relation)))
        elif relation and relation.predicted and relation.broken:
            verdicts.append(Verdict(j, "relation", relation.evidence, relation, True))
        elif noise and noisy[j]:
            verdicts.append(Verdict(j, "noise", noise.of(j), relation, relation.broken if relation else None))
    return sorted(verdicts, key=lambda verdict: -verdict.strength)


def _noise(signals: Signals) -> Evidence | None:
    """Larger steps from row to row, which a column's slow swings would hide from its spread."""
    if signals.steps is None:
        return None
    found = Contrast(*signals.steps, True, len(signals.kinds)).spread(NOISIER)
    louder = (found.ratio > 1) & np.isfinite(found.ratio) & signals.are("continuous")
    return replace(found, strength=found.strength * louder)


def _is_unexpected(form: str, evidence: Evidence, relation: Relation | None) -> bool | None:
    if relation is None:
        return None
    if relation.broken:
        return True
    was, now = Level.of(relation.expected[0]), Level.of(relation.expected[1][evidence.rows])
    if form == "level":
        return not (now.mean - was.mean) / evidence.shift > FOLLOWED
    predicted, observed = np.log(np.clip([now.ratio_to(was), float(evidence.ratio)], FINEST, 1 / FINEST))
    return not predicted * np.sign(observed) > FOLLOWED * abs(observed)
