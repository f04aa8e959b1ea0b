"""Fault isolation: which instrument best explains a stretch whose rows leave the usual relations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from robpca.faults.edges import TIMES_ORDINARY, lasting_changes
from robpca.faults.evidence import CLOSELY_PREDICTED, Evidence
from robpca.faults.regression import BLOCKS, Blocks, Fits, curved_residuals
from robpca.faults.shapes import Shape, fit_shape
from robpca.models.kinds import wrapped
from robpca.models.steps import LONGEST_RUN
from robpca.numerics.arrays import Bools, Floats, Ints
from robpca.numerics.spans import lengths, spans_of

LEAST_ROWS = 150  # of a history
FEWEST_ROWS = 8  # of a fault
SUSPECTS = 3  # looked at closely
LEAST_EXCESS = 0.15  # deviations that a window must add to a column's residual, for a closer look
# Share of what is strange in a stretch that one instrument must explain. If many leave, the process moved.
ALONE, ALONE_IF_ABRUPT, ALONE_TOGETHER = 0.6, 0.25, 0.9
COLUMNS_FOR_CONCURRENT, MOST_CONCURRENT = 6, 2  # so few others may fail at the same time
CURVE = 0.25  # share of the squared error that is left, if a curved relation explains it
FEW_GAPS = 0.05  # share of the rows
SHARP, OWN_STEP = 5.0, 0.7  # deviations of a step that the others do not share; its share of the row's
HOLE = 10  # usual steps
JUMP_ROWS = 5  # averaged on each side of an edge
SMOOTH_ROWS = 2000  # that a history is averaged down to for the first look
TIMES_USUAL = 2.0  # a suspect is so much stranger in the window than in its ordinary blocks
RIVAL = 0.6  # share of what the suspect explains that makes another a suspect too
TWIN = 0.85  # the same, for one that is examined even if the suspect is cleared
EXPLAINED_WEIGHT, DECISIVE = 8.0, 2.5  # log-likelihoods: for each log of what is explained; that settles it
STEP_FREEDOM = 4  # of the Student t that a plant's steps follow

# Runs of blocks, of four lengths up to two fifths of the history, that overlap by half.
WINDOWS = np.array(
    [
        (np.arange(BLOCKS) >= min(start, BLOCKS - length)) & (np.arange(BLOCKS) < start + length)
        for length in (1, 3, 7, 13)
        for start in range(0, BLOCKS - length // 2, (length + 1) // 2)
    ]
)


@dataclass(frozen=True)
class Hypothesis:
    """That one column, or the channels of one instrument, are at fault in a stretch."""

    columns: Ints
    shapes: tuple[Shape, ...]  # one for each
    part: slice
    strength: float  # above 1 if it stands
    explained: float
    own_likelihood: float
    rival: int | None = None
    settled: bool = True  # see `Evidence`

    def likelihood(self, steps: Fits) -> float:
        """Its jumps count once: half by the column's own course, half by what the others' `steps` leave."""
        left = steps.strangeness - steps.explained_by(self.columns)
        jumps = -(STEP_FREEDOM + steps.centre.shape[1]) / 2 * np.log(STEP_FREEDOM + left).sum()
        return float((self.own_likelihood + jumps) / 2 + EXPLAINED_WEIGHT * np.log(max(self.explained, 1e-9)))


@dataclass(frozen=True)
class Isolator:
    """Some columns of a history, oldest row first."""

    Z: Floats
    known: Bools  # readings that no fault has been found in
    bad: Bools  # cells that are flagged already
    time: Floats  # from 0 to 1
    turn: Floats  # of an angle, in its deviations
    candidates: list[Ints]  # what can be at fault: each judged column, then each instrument of several
    blocks: Blocks

    def mended(self, fault: Hypothesis) -> Isolator:
        """With the error taken out, so that it hides no other. What the column says besides is kept, since
        a column that merely repeated its prediction would turn a change of the process into a fault.
        """
        Z, known = self.Z.copy(), self.known.copy()
        rows = np.flatnonzero(known[:, fault.columns].all(axis=1))
        for j, shape in zip(fault.columns, fault.shapes, strict=True):
            slow = np.convolve(shape.error, np.ones(FEWEST_ROWS) / FEWEST_ROWS, "same") * (
                shape.code == "noise"
            )
            Z[rows[shape.part], j] -= shape.error - slow
        known[fault.part, fault.columns] = False
        return replace(self, Z=Z, known=known, blocks=Blocks.of(Z))

    def clearest(self) -> Hypothesis | None:
        suspects = *self._strange(), *self._rough(), *self._stepped()
        hypotheses = [self._examine(columns, part) for columns, part in suspects]
        fault = max(hypotheses, key=lambda fault: fault.strength, default=None)
        return self._among_rivals(fault) if fault and fault.strength > 1 else None

    def _explained(self, fits: Fits) -> Floats:
        """(stretches, candidates). An instrument counts where it explains clearly more than one channel."""
        single = fits.explained()
        found = single[:, [columns[0] for columns in self.candidates]]
        for i, columns in enumerate(self.candidates):
            if len(columns) > 1:
                together = fits.explained_by(columns)
                found[:, i] = together * (together > 1.5 * single[:, columns].max(axis=1))
        return found

    def _strange(self) -> Iterator[tuple[Ints, slice]]:
        """In each window, what explains most of its strangeness; of those, the strangest."""
        # Averaging a few rows takes out noise that would hide a slight, steady error.
        width = len(self.Z) // SMOOTH_ROWS + 1
        smooth = self.Z[: len(self.Z) // width * width].reshape(-1, width, self.Z.shape[1]).mean(axis=1)
        fits = Blocks.of(smooth).fit(WINDOWS)
        explained = self._explained(fits)
        # A column that is often strange, as one that is calm by night and not by day, must be far stranger.
        usual = np.sort(explained[:BLOCKS], axis=0)[BLOCKS // 2 : BLOCKS * 7 // 8].mean(axis=0)
        best, most = explained.argmax(axis=1), explained.max(axis=1)
        at = np.arange(len(WINDOWS)), np.array([columns[0] for columns in self.candidates])[best]
        added = most / np.einsum("wii->wi", fits.precision)[at] / fits.variance[at]
        share = np.minimum(most / np.maximum(fits.strangeness, 1e-9), 1)
        times = most / (np.maximum(usual[best], 0) + 1)
        merit = times * np.sqrt(WINDOWS.sum(axis=1)) * share
        merit *= (added > LEAST_EXCESS**2) & (share > ALONE_IF_ABRUPT) & (times > TIMES_USUAL)
        for _ in range(SUSPECTS):
            if merit[w := merit.argmax()] <= 0:
                return
            for i in np.argsort(-explained[w])[:2]:  # of two twins, either may be the one that is wrong
                if explained[w, i] > TWIN * most[w]:
                    yield self.candidates[i], self.blocks.rows_of(WINDOWS[w])
            merit[(best == best[w]) & (WINDOWS & WINDOWS[w]).any(axis=1)] = 0

    def _rough(self) -> Iterator[tuple[Ints, slice]]:
        """Columns whose own steps are far larger for a while. Noise shows there, whatever the season."""
        width = (len(self.Z) - 1) // BLOCKS
        rows = self.blocks.edges[:-1, None] + np.arange(0, width, width // 48 + 1)
        roughness = np.sort(np.abs(self.Z[rows + 1] - self.Z[rows]), axis=1)[:, rows.shape[1] // 2]
        rough = roughness > 1.5 * np.median(roughness, axis=0) + LEAST_EXCESS
        for columns in self.candidates:
            if len(columns) == 1 and rough[:, columns[0]].sum() > 1:
                spans = spans_of(np.flatnonzero(rough[:, columns[0]]))
                first, last = spans[lengths(spans).argmax()]
                if last > first:
                    yield columns, slice(self.blocks.edges[first], self.blocks.edges[last + 1])

    def _stepped(self) -> Iterator[tuple[Ints, slice]]:
        """Columns whose residual or roughness changes at a stroke. A window may hide that in a season."""
        n, columns = len(self.Z), np.array([own[0] for own in self.candidates if len(own) == 1])
        precision = self.blocks.fit(np.arange(BLOCKS)[None] == 0).precision[0]
        width = max(n // SMOOTH_ROWS, JUMP_ROWS)
        tiles = self.Z[: n // width * width].reshape(-1, width, self.Z.shape[1])
        residuals = tiles.mean(axis=1) @ (precision / np.diag(precision))[:, columns]
        roughness = np.abs(np.diff(tiles, axis=1)).mean(axis=1)[:, columns]
        for times, suspects in ((lasting_changes(residuals), SUSPECTS), (lasting_changes(roughness), 1)):
            for i in np.argsort(-np.abs(times).max(axis=0))[:suspects]:
                own = times[:, i] * np.sign(times[np.abs(times[:, i]).argmax(), i])
                if own.max() > TIMES_ORDINARY:
                    edge, back = np.array([own.argmax(), own.argmin()]) * width
                    other = back if own.min() < -own.max() / 2 else n * (edge > n / 2)
                    yield columns[[i]], slice(min(edge, other), max(edge, other))

    def _examine(self, columns: Ints, part: slice, rounds: int = 2) -> Hypothesis:
        """The fit outside the stretch gives a better stretch, and that a better fit."""
        rows = np.flatnonzero(self.known[:, columns].all(axis=1))
        Z, time = self.Z[rows[:, None], columns].T, self.time[rows]
        # What was filled into a long gap has learnt from the fault, and would shrink it.
        own = Blocks.of(self.Z[rows]) if len(rows) < (1 - FEW_GAPS) * len(self.Z) else None
        rejected = Hypothesis(columns, (), part, 0, 0, 0)
        for _ in range(rounds):
            near = slice(*np.searchsorted(rows, [part.start, part.stop]))
            if len(rows) < LEAST_ROWS / 2 or near.start == near.stop:
                return rejected
            fits = own.without(near) if own else self.blocks.without(part)
            residuals = wrapped(fits.residuals(self.Z, columns)[:, rows], self.turn[columns, None])
            shapes = [fit_shape(r, z - r, time, near) for r, z in zip(residuals, Z, strict=True)]
            before, part = part, slice(rows[shapes[0].part.start], rows[shapes[0].part.stop - 1] + 1)
            if max(abs(part.start - before.start), abs(part.stop - before.stop)) < len(self.Z) // BLOCKS:
                break
        length = min(len(shape.error) for shape in shapes)
        if length < FEWEST_ROWS or (length <= LONGEST_RUN and self.bad[part, columns].mean() > 0.5):
            return rejected
        leverage = fits.leverage(self.Z[part], columns)
        evidence = [Evidence.of(*channel, leverage) for channel in zip(shapes, residuals, Z, strict=True)]
        if length <= LONGEST_RUN and not evidence[0].glaring:
            return rejected
        strength, fits = float(np.mean([each.strength for each in evidence])), self.blocks.without(part)
        explained = float(fits.explained_by(columns)[0])
        alone = strength > 1 and self._is_alone(fits, columns, part, evidence[0].abrupt)
        code = shapes[0].code
        if code == "offset" and not evidence[0].abrupt:  # it came by degrees
            shapes = [replace(shape, code="drift") for shape in shapes]
        strength *= code == "noise" or (alone and not self._is_curve(columns, rows, shapes[0]))
        lead = evidence[0]
        # A season that begins and ends out of sight looks abrupt, where a column is loosely predicted.
        unseen = lead.abrupt and lead.usual > CLOSELY_PREDICTED and not self._edges(part)
        return Hypothesis(
            columns,
            tuple(shapes),
            part,
            strength,
            explained,
            lead.own_likelihood,
            settled=lead.settled and not unseen,
        )

    def _edges(self, part: slice) -> list[int]:
        """Those at which a jump tells. Across a hole in time, every column may jump."""
        step = np.diff(self.time)
        inner = (i for i in (part.start, part.stop) if 0 < i < len(self.Z))
        return [i for i in inner if step[i - 1] < HOLE * np.median(step)]

    def _is_alone(self, fits: Fits, columns: Ints, part: slice, abrupt: bool) -> bool:
        """If many columns leave at once, the process has moved. Two sensors may well fail together."""
        others = min(len(self.turn) // COLUMNS_FOR_CONCURRENT, MOST_CONCURRENT)
        strangeness = max(fits.strangeness[0], 1e-9)
        share = float(fits.explained_by(columns)[0] / strangeness)
        edges = self._edges(part)
        if abrupt and edges and _stepped_alone(self.Z, columns, edges):
            return True
        # Past that share, the others jumped in step with each other.
        if abrupt and edges and share < ALONE_TOGETHER:
            return share > ALONE_IF_ABRUPT and np.delete(_jumps(self.Z, edges), columns).sum() <= others
        together = fits.explained_by(fits.with_concurrent(columns, others))[0] / strangeness
        return bool(share > ALONE or (share > ALONE_IF_ABRUPT and together > ALONE_TOGETHER))

    def _is_curve(self, columns: Ints, rows: Ints, shape: Shape) -> bool:
        """A straight line through one part of a curved relation does not fit another part."""
        left = curved_residuals(self.Z[rows], columns, shape.part)[0]
        return bool(left @ left < CURVE * shape.explained)

    def _among_rivals(self, fault: Hypothesis) -> Hypothesis:
        """Where another instrument would explain as much, the likelier is named; where neither is, both."""
        explained = self._explained(self.blocks.without(fault.part))[0]
        rivals = (
            self.candidates[i]
            for i in np.argsort(-explained)[: SUSPECTS + 1]
            if explained[i] > RIVAL * fault.explained
        )
        others = [
            self._examine(own, fault.part, 1) for own in rivals if not np.isin(own, fault.columns).any()
        ]
        steps = Fits.of_steps(self.Z, np.array(self._edges(fault.part), int))
        first, *rest = sorted(
            [fault, *(other for other in others if other.explained)], key=lambda own: -own.likelihood(steps)
        )
        undecided = rest and first.likelihood(steps) - rest[0].likelihood(steps) < DECISIVE
        return replace(first, strength=fault.strength, rival=int(rest[0].columns[0]) if undecided else None)


def _stepped_alone(Z: Floats, columns: Ints, edges: list[int]) -> bool:
    """Whether only these columns made the step to each edge strange. No season bears on a single step."""
    fits = Fits.of_steps(Z, np.array(edges))
    return bool((fits.explained_by(columns) > np.maximum(SHARP**2, OWN_STEP * fits.strangeness)).all())


def _jumps(Z: Floats, edges: list[int]) -> Bools:
    """The columns whose level changes at each of these rows far more than it does elsewhere."""
    levels = Z[: len(Z) // JUMP_ROWS * JUMP_ROWS].reshape(-1, JUMP_ROWS, Z.shape[1]).mean(axis=1)
    large = 2 * np.quantile(np.abs(np.diff(levels, axis=0)), 0.85, axis=0) + LEAST_EXCESS
    changes = [
        Z[edge : edge + JUMP_ROWS].mean(axis=0) - Z[max(edge - JUMP_ROWS, 0) : edge].mean(axis=0)
        for edge in edges
    ]
    return (np.abs(changes) > large).all(axis=0)
