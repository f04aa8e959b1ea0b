"""Fault isolation: which instrument best explains a stretch whose rows leave the usual relations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robpca.faults.evidence import ABRUPT, CLOSELY_PREDICTED, Evidence
from robpca.faults.regression import BLOCKS, TINY, Blocks, StepRegression, block_means, curved_residuals
from robpca.faults.signatures import LONGEST, Signature, fit_signature
from robpca.faults.suspects import JUMP_ROWS, LEAST_ERROR, LEAST_SHARE, SUSPECTS, contributions, suspects
from robpca.models.kinds import wrapped
from robpca.models.normal.steps import LONGEST_RUN
from robpca.numerics.arrays import Bools, Floats, Ints

LEAST_ROWS = 150  # of a history, for some five in each block
FEWEST_ROWS = 8  # of a fault
# Share of a stretch's excess that one instrument must contribute; with those that fail at the same time.
ALONE, ALONE_TOGETHER = 0.6, 0.9
COLUMNS_FOR_CONCURRENT, MOST_CONCURRENT = 6, 2  # so few others may fail at the same time
CURVE = 0.25  # share of the squared error that is left, if a curved relation explains it
FEW_GAPS = 0.05  # share of the rows
SHARP, OWN_STEP = 5.0, 0.7  # deviations of a step that the others do not share; its share of the row's
LARGE_CHANGE = 0.85  # quantile of a column's changes of level: twice that is a jump
CERTAIN = 1.5  # the strength from which a fault is set aside
MOST_RELAPSES = 3  # stretches with the same offset; more are equipment that is switched, and so a mode
HOLE = 10  # usual steps in time
RIVAL = 0.6  # share of the suspect's contribution that makes another a suspect too
CONTRIBUTION_WEIGHT, DECISIVE = 8.0, 2.5  # log-likelihoods: for each log of a contribution; that settles it
STEP_FREEDOM = 4  # of the Student t that a plant's steps follow


@dataclass(frozen=True)
class Hypothesis:
    """That one column, or the channels of one instrument, are at fault in a stretch."""

    columns: Ints
    rows: Ints  # that it was examined in
    signatures: tuple[Signature, ...]  # one for each column, in those rows
    residual: Floats  # of the first column, in those rows
    part: slice
    strength: float  # above 1 if it stands
    evidence: Evidence  # of the first column
    rival: int | None = None  # a column that explains the stretch as well
    unseen: bool = False  # its only jumps lie in holes in time

    @property
    def code(self) -> str:
        """An offset that came by degrees is a drift."""
        code = self.signatures[0].code
        return "drift" if code == "offset" and not self.evidence.abrupt else code

    @property
    def settled(self) -> bool:
        """A season that begins and ends out of sight looks abrupt, where a column is loosely predicted."""
        loose = self.evidence.abrupt and self.evidence.usual > CLOSELY_PREDICTED
        return self.evidence.settled and not (loose and self.unseen)


@dataclass(frozen=True)
class Isolator:
    """Some columns of a history, oldest row first."""

    Z: Floats
    known: Bools  # readings that no fault has been found in
    bad: Bools  # cells that are flagged already
    time: Floats  # from 0 to 1
    turn: Floats  # of an angle, in its deviations
    candidates: list[Ints]  # what can be at fault: each judged column, then each instrument of several

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.Z)

    @cached_property
    def steps(self) -> StepRegression:
        return StepRegression.of(self.Z)

    @cached_property
    def holes(self) -> Bools:
        """The steps in time across which every column may jump."""
        steps = np.diff(self.time)
        return steps >= HOLE * np.median(steps)

    def clearest(self) -> Hypothesis | None:
        examined = (self._examine(*suspect) for suspect in suspects(self.Z, self.blocks, self.candidates))
        faults = (self._apart_from_relapses(fault) for fault in examined if fault)
        standing = (fault for fault in faults if fault.strength > 1)
        for fault in sorted(standing, key=lambda fault: -fault.strength):
            if fault.code == "noise" or (self._is_alone(fault) and not self._is_curve(fault)):
                return self._among_rivals(fault)
        return None

    def mended(self, fault: Hypothesis) -> Isolator:
        """With the error taken out, so that it hides no other. What the column says besides is kept, since
        a column that merely repeated its prediction would turn a change of the process into a fault.
        """
        Z, known = self.Z.copy(), self.known.copy()
        for j, signature in zip(fault.columns, fault.signatures, strict=True):
            error = signature.error
            if signature.code == "noise":  # its slow part is the process
                error = error - np.convolve(error, np.ones(FEWEST_ROWS) / FEWEST_ROWS, "same")
            Z[fault.rows[signature.part], j] -= error
        known[fault.part, fault.columns] = False
        return replace(self, Z=Z, known=known)

    def _apart_from_relapses(self, fault: Hypothesis) -> Hypothesis:
        """An offset that comes two or three times would pass for its own column's wander."""
        if fault.strength > CERTAIN or fault.signatures[0].code != "offset" or not fault.evidence.abrupt:
            return fault
        if not len(relapses := _relapses(fault.residual, fault.signatures[0])):
            return fault
        known = self.known.copy()
        known[np.ix_(fault.rows[relapses], fault.columns)] = False
        alone = replace(self, known=known)._examine(fault.columns, fault.part)
        return alone if alone and alone.evidence.related else fault  # a last digit that dithers relapses too

    def _examine(self, columns: Ints, part: slice, rounds: int = 2) -> Hypothesis | None:
        """The fit outside the stretch gives a better stretch, and that a better fit."""
        if len(rows := np.flatnonzero(self.known[:, columns].all(axis=1))) < LEAST_ROWS / 2:
            return None
        Z, time = self.Z[rows[:, None], columns].T, self.time[rows]
        # What was filled into a long gap has learnt from the fault, and would shrink it.
        own = Blocks.of(self.Z[rows]) if len(rows) < (1 - FEW_GAPS) * len(self.Z) else None
        for _ in range(rounds):
            near = slice(*np.searchsorted(rows, [part.start, part.stop]))
            if near.start == near.stop:
                return None
            fit = own.without(near) if own else self.blocks.without(part)
            residuals = wrapped(fit.residuals(self.Z, columns)[:, rows], self.turn[columns, None])
            found = tuple(fit_signature(r, z - r, time, near) for r, z in zip(residuals, Z, strict=True))
            before, part = part, slice(rows[found[0].part.start], rows[found[0].part.stop - 1] + 1)
            if max(abs(part.start - before.start), abs(part.stop - before.stop)) < len(self.Z) // BLOCKS:
                break
        length = min(len(signature.error) for signature in found)
        if length < FEWEST_ROWS or (length <= LONGEST_RUN and self.bad[part, columns].mean() > 0.5):
            return None
        leverage = fit.leverage(self.Z[part], columns)
        evidence = [Evidence.of(*channel, leverage) for channel in zip(found, residuals, Z, strict=True)]
        if length <= LONGEST_RUN and not evidence[0].glaring:
            return None
        strength = float(np.mean([each.strength for each in evidence]))
        return Hypothesis(columns, rows, found, residuals[0], part, strength, evidence[0])

    def _edges(self, part: slice) -> list[int]:
        """Those at which a jump tells."""
        return [i for i in (part.start, part.stop) if 0 < i < len(self.Z) and not self.holes[i - 1]]

    def _is_alone(self, fault: Hypothesis) -> bool:
        """If many columns leave at once, the process has moved. Two sensors may well fail together."""
        columns, edges = fault.columns, self._edges(fault.part) if fault.evidence.abrupt else []
        if edges:
            distance, own = self.steps.at(edges, columns)
            if (own > np.maximum(SHARP**2, OWN_STEP * distance)).all():
                return True
        fit = self.blocks.without(fault.part)
        others = min(len(self.turn) // COLUMNS_FOR_CONCURRENT, MOST_CONCURRENT)
        excess = max(fit.excess[0], TINY)
        share = float(fit.contribution_of(columns)[0] / excess)
        if edges and share < ALONE_TOGETHER:  # past that share, the others jumped in step with each other
            return share > LEAST_SHARE and np.delete(_jumps(self.Z, edges), columns).sum() <= others
        together = fit.contribution_of(fit.with_concurrent(columns, others))[0] / excess
        return bool(share > ALONE or (share > LEAST_SHARE and together > ALONE_TOGETHER))

    def _is_curve(self, fault: Hypothesis) -> bool:
        """A straight line through one part of a curved relation does not fit another part."""
        signature = fault.signatures[0]
        left = curved_residuals(self.Z[fault.rows], fault.columns, signature.part)
        return bool(left @ left < CURVE * signature.explained)

    def _among_rivals(self, fault: Hypothesis) -> Hypothesis:
        """Where another instrument contributes as much, the likelier is named; where neither is, both."""
        fit, edges = self.blocks.without(fault.part), self._edges(fault.part)
        shares, least = contributions(fit, self.candidates)[0], RIVAL * fit.contribution_of(fault.columns)[0]
        rivals = [self.candidates[i] for i in np.argsort(-shares)[: SUSPECTS + 1] if shares[i] > least]
        examined = (
            self._examine(own, fault.part, 1) for own in rivals if not np.isin(own, fault.columns).any()
        )
        rival = None
        if others := [other for other in examined if other]:
            scored = [(self._likelihood(own, edges), own) for own in (fault, *others)]
            (best, first), (next_best, second), *_ = sorted(scored, key=lambda pair: -pair[0])
            fault = replace(first, strength=fault.strength)
            rival = int(second.columns[0]) if best - next_best < DECISIVE else None
        return replace(fault, rival=rival, unseen=not self._edges(fault.part))

    def _likelihood(self, fault: Hypothesis, edges: list[int]) -> float:
        """Its jumps count once: half by the column's own course, half by what the others' steps leave."""
        distance, own = self.steps.at(edges, fault.columns)
        jumps = -(STEP_FREEDOM + len(self.turn)) / 2 * np.log(STEP_FREEDOM + distance - own).sum()
        contribution = max(self.blocks.without(fault.part).contribution_of(fault.columns)[0], TINY)
        return float((fault.evidence.own_likelihood + jumps) / 2 + CONTRIBUTION_WEIGHT * np.log(contribution))


def _relapses(residual: Floats, offset: Signature) -> Ints:
    """The rows of the few other stretches that the residual jumps into and out of by as much."""
    level = np.r_[0, np.cumsum(residual / offset.size)] / JUMP_ROWS
    lasting = np.pad(
        level[2 * JUMP_ROWS :] - 2 * level[JUMP_ROWS:-JUMP_ROWS] + level[: -2 * JUMP_ROWS], JUMP_ROWS
    )
    step = np.diff(residual / offset.size, prepend=np.nan, append=np.nan)
    edges = np.flatnonzero(
        (np.abs(np.abs([step, lasting]) - 1) < 1 - ABRUPT).all(axis=0) & (step * lasting > 0)
    )
    up = step[edges] > 0
    if not 2 < len(edges) <= 2 * MOST_RELAPSES or (up[1:] == up[:-1]).any():
        return edges[:0]
    inside = np.repeat(np.r_[not up[0], up], np.diff(edges, prepend=0, append=len(residual)))
    if inside.mean() > LONGEST:
        return edges[:0]
    inside[offset.part] = False
    return np.flatnonzero(inside)


def _jumps(Z: Floats, edges: list[int]) -> Bools:
    """The columns whose level changes at each of these rows far more than it does elsewhere."""
    usual = np.quantile(np.abs(np.diff(block_means(Z, JUMP_ROWS), axis=0)), LARGE_CHANGE, axis=0)
    changes = [
        Z[edge : edge + JUMP_ROWS].mean(axis=0) - Z[max(edge - JUMP_ROWS, 0) : edge].mean(axis=0)
        for edge in edges
    ]
    return (np.abs(changes) > 2 * usual + LEAST_ERROR).all(axis=0)
