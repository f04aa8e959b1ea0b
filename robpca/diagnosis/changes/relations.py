"""What the other columns predict of each, by the first period's relations, and which columns leave that."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robpca.diagnosis.changes.contrast import PARTS, Contrast, Evidence
from robpca.diagnosis.changes.random_walk import MIDDLE_SCALE, RandomWalk
from robpca.diagnosis.changes.signals import Signals
from robpca.faults.instruments import channels
from robpca.faults.regression import RIDGE
from robpca.models.kinds import TURN, wrapped
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, mean_and_deviation, varies, zero_gaps
from robpca.numerics.circles import circular_mean
from robpca.numerics.contributions import group_contribution
from robpca.numerics.gaussian import FARTHEST, Gaussian
from robpca.numerics.moments import RunningSums

LEAST_READINGS = 15  # for a relation: two in each held-out part
ROWS_FOR_COLUMN, EM_ROUNDS = 4, 3  # with fewer complete rows, the gaps are filled in so many rounds
MOST_PARTNERS = 3  # that a sentence can name
MOST_BLAMED, BLAME_CELLS = 12, 6_000_000  # rounds, and the cells that all of them may go through
CURVED = 0.3  # share of a predicted move by which a straight line may be off
PREDICTED = 0.8  # the most that is left of a column's deviation, if it has a relation to lose
STEPS_LEFT = 0.5  # the same, of its longer steps, which are few enough to fit by chance
PARTNER = 0.25  # of the largest part in a prediction
NEGLIGIBLE = 1e-9  # keeps a suspect that explains nothing ahead of the columns that are none
TOGETHER = 1.5  # times what any one of its channels explains, for a whole instrument to be suspect
TWIN = 0.9  # share of what the blamed column explains that makes another as likely
OTHER_GAIN = 1.3  # times by which the spread of one such twin has changed more, for it to be the likelier


@dataclass(frozen=True)
class Relation:
    """Of one column."""

    expected: tuple[Floats, Floats]  # in each period; in the first, from a fit on its other stretches
    kind: str  # of the change in the column's residual: "level" or "spread"
    evidence: Evidence  # of numbers, and no arrays
    predicted: bool  # the others say much of it
    partners: Ints  # the columns that say most
    rival: int | None  # a column that would explain the broken relation as well

    @property
    def broken(self) -> bool:
        return bool(self.evidence.strength > 1)


def find_relations(signals: Signals, wanted: Bools) -> dict[int, Relation]:
    """For the `wanted` columns and those that left the others, as far as they can be predicted."""
    readings = (~np.isnan(signals.before)).sum(axis=0)
    usable = varies(*extremes(signals.before)) & (readings >= LEAST_READINGS) & ~signals.are("burst")
    usable &= ~np.isnan(signals.after).all(axis=0)
    # No straight line leads from a dial to a quantity, so angles are held against each other.
    groups = (np.flatnonzero(usable & own) for own in (~signals.are("angle"), signals.are("angle")))
    return {j: own for group in groups if len(group) > 1 for j, own in _blame(signals, group, wanted).items()}


def _blame(signals: Signals, columns: Ints, wanted: Bools) -> dict[int, Relation]:
    """One column that is off pulls on the prediction of all its partners.

    So the one that explains most is blamed and taken out, and the other suspects are judged again without it.
    """
    fitted = _Regressions(signals, columns)
    suspects = columns[fitted.strength > 1]
    found = fitted.relations(wanted[columns])
    rounds = np.clip(BLAME_CELLS // (signals.before.size + signals.after.size), 2, MOST_BLAMED)
    for _ in range(rounds):
        if not (left := (fitted.strength > 1) & np.isin(columns, suspects)).any():
            break
        # A column that went far beyond its range spoils predictions too, even if its own relation holds.
        first, rival = fitted.most_to_blame(left | wanted[columns])
        failed = _failed_channels(signals, columns, first)
        if left[first]:
            failed.setdefault(int(columns[first]), fitted.relation(first))
        found |= {
            j: replace(own, rival=rival if rival in own.partners else None) for j, own in failed.items()
        }
        if len(columns := np.setdiff1d(columns, [columns[first], *failed])) < 2:
            return {j: own for j, own in found.items() if j not in columns}
        fitted = _Regressions(signals, columns)
    return found | fitted.relations(np.isin(columns, suspects) & (wanted[columns] | (fitted.strength > 1)))


def _failed_channels(signals: Signals, columns: Ints, i: int) -> dict[int, Relation]:
    """Those of a column's instrument that left the other instruments. They would vouch for each other."""
    own = signals.instrument[columns] == signals.instrument[columns[i]]
    if own.sum() == 1 or own.all():
        return {}
    found = {j: _Regressions(signals, np.r_[j, columns[~own]]).relation(0) for j in columns[own].tolist()}
    return {j: relation for j, relation in found.items() if relation.broken}


class _Regressions:
    """Each of some columns against the rest of them."""

    def __init__(self, signals: Signals, columns: Ints) -> None:
        self.columns, self.pair = columns, (signals.before[:, columns], signals.after[:, columns])
        before, after = map(_side_by_side, self.pair) if signals.are("angle")[columns[0]] else self.pair
        centre, self.scale = mean_and_deviation(before)
        filled = self._filled(before, centre)
        self.model, held_out = self._fit(filled), np.empty_like(before)
        for part in np.array_split(np.arange(len(before)), PARTS):
            held_out[part] = _residual(self._fit(np.delete(filled, part, axis=0)), before[part])
        self.residuals = held_out, _residual(self.model, after)
        tests, in_order = len(signals.kinds), signals.in_order
        contrast = Contrast(*self.residuals, in_order, tests, signals.adjoining)
        # The further the others take a prediction from where it was learnt, the less it is worth.
        was, usual = mean_and_deviation(before - held_out)
        moved, swing = mean_and_deviation(after - self.residuals[1] - was)
        self.level = contrast.level(CURVED * np.abs(moved))
        reach = np.hypot(swing * varies(*extremes(after - self.residuals[1])), moved)
        self.spread = contrast.spread(np.maximum(np.minimum(reach, FARTHEST * usual) / usual, 1))
        # A column that follows the others more closely than it did has lost nothing.
        wider = self.spread.strength * (self.spread.ratio > 1)
        self.strength = np.maximum(self.level.strength, wider)
        # A gain shows most where the column is highest, but it began where the residual first strayed.
        swings = contrast.swings(self.level) | contrast.strayed_before(self.level)
        self.by_level = (self.level.strength > 1) & ~((wider > 1) & swings)
        walk = RandomWalk.of(RunningSums((before - centre) / self.scale), in_order)
        spurious = _adds_to_steps(contrast.walk.steps * contrast.scale, walk.steps * self.scale) & in_order
        self.predicted = (contrast.scale < PREDICTED * self.scale) & ~spurious
        squares = [np.mean(zero_gaps(own / self.scale) ** 2, axis=0) for own in self.residuals]
        self.explained = np.maximum((squares[1] - squares[0]) * self.model.diagonal, NEGLIGIBLE)
        self.instrument, self.in_concert = signals.instrument[columns], np.zeros(len(columns), bool)
        for group in channels(self.instrument):
            together = self._explained_together(group)
            if len(group) < len(columns) and together > TOGETHER * self.explained[group].max():
                self.explained[group], self.in_concert[group] = together, True

    def most_to_blame(self, among: Bools) -> tuple[int, int | None]:
        """A position among the columns, and a column of another instrument that explains as much."""
        explained = self.explained * (among | self.in_concert)
        first = int(explained.argmax())
        explained[self.instrument == self.instrument[first]] = 0
        second = int(explained.argmax())
        if not explained[second] > TWIN * self.explained[first]:
            return first, None
        # Distance blames the twin that swings more, though a sensor is as likely to lose gain as to add it.
        before, after = (mean_and_deviation(X[:, [first, second]])[1] for X in self.pair)
        if np.diff(np.abs(np.log(after / before)))[0] > np.log(OTHER_GAIN):
            first, second = second, first
        return first, int(self.columns[second])

    def _explained_together(self, group: Ints) -> float:
        """By how much these columns have come to lengthen a row's squared distance."""
        unit = self.scale[group] / np.sqrt(self.model.diagonal[group])
        earlier, later = (
            group_contribution(self.model, group, zero_gaps(own[:, group] / unit)).mean()
            for own in self.residuals
        )
        return float(later - earlier)

    def _fit(self, X: Floats) -> Gaussian:
        return Gaussian.of(X, self.scale, np.full(len(self.scale), RIDGE))

    def _filled(self, X: Floats, centre: Floats) -> Floats:
        """A few rounds of expectation and maximisation."""
        gaps = np.isnan(X)
        filled = np.where(gaps, centre, X)
        if (complete := ~gaps.any(axis=1)).all():
            return X
        if complete.sum() >= max(LEAST_READINGS, ROWS_FOR_COLUMN * X.shape[1]):
            return self._fit(X[complete]).expected(X)
        for _ in range(EM_ROUNDS):
            filled = self._fit(filled).expected(X)
        return filled

    def relations(self, which: Bools) -> dict[int, Relation]:
        return {int(self.columns[i]): self.relation(i) for i in np.flatnonzero(which).tolist()}

    def relation(self, i: int) -> Relation:
        evidence, model = self.level if self.by_level[i] else self.spread, self.model
        weights = np.abs(model.axes[:, i] * model.weights @ model.axes)
        weights[i] = 0
        most = np.argsort(-weights)[:MOST_PARTNERS]
        return Relation(
            (self.pair[0][:, i] - self.residuals[0][:, i], self.pair[1][:, i] - self.residuals[1][:, i]),
            "level" if self.by_level[i] else "spread",
            replace(evidence.of(i), strength=self.strength[i]),
            bool(self.predicted[i]),
            self.columns[most[weights[most] > PARTNER * weights.max()]],
            None,
        )


def _adds_to_steps(residual: Floats, own: Floats) -> Bools:
    """Any two series that walk seem related. A true relation also explains their steps: the shortest, or
    where noise hides those, much of the longer ones.
    """
    return (residual[0] >= own[0]) & (residual[MIDDLE_SCALE] > STEPS_LEFT * own[MIDDLE_SCALE])


def _side_by_side(angles: Floats) -> Floats:
    """Each row's angles within half a turn of their mean, so that they pass north together."""
    mean = circular_mean(angles.T)[:, None]
    return mean + wrapped(angles - mean, TURN)


def _residual(model: Gaussian, X: Floats) -> Floats:
    """Each reading less what the rest of its row predicts."""
    return model.residuals(X) * model.scale
