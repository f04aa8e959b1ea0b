"""Whether a departure is a sensor's fault: how large, how clean and how abrupt it is.

A column's wander is how far the level of its residual moves in the rest of the history. The limits were set
on faults that were put into real histories, and on the same histories as they stand.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.faults.regression import TINY, block_means
from robpca.faults.signatures import Signature
from robpca.numerics.arrays import Floats

# How large. Sizes are in deviations of the column.
STRETCHES = 8  # of the rest of the history, over which the wander is measured
TIMES_WANDER = 4.0
LEAST_WANDER, LEAST_GRADUAL_WANDER = 0.07, 0.13  # higher without a jump, since seasons come by degrees too
TIMES_USUAL, LEAST_SIZE = 5.0, 0.3  # times the usual residual, which also makes a fault
TIMES_PREDICTION_ERROR = 6.5  # which is the wander times the root of 1 + leverage
BRIEF, STRICTER = 0.03, 1.6  # share of the history; times the evidence that so brief a fault needs
GLARING, GROSS = 3.0, 6.0  # an offset that needs few rows; one that needs no prediction

# How clean: what may remain once the error is taken out.
SAME_RESIDUAL, SLACK = 1.5, 0.15  # times the usual residual; and this share of the error more
LOOSEST = 0.6  # share of an offset with a jump, since a season loosens the fit
LARGE_GAIN = 3.0  # one beyond this excuses no larger residual
CROSSED = 0.25  # a negative gain is within this of -1: crossed wires make that, and nothing else does

# How abrupt.
ABRUPT = 0.6  # share of the error that must come in one step
NEARBY, STEP_FREEDOM = 20, 3  # rows on each side that give the scale of a step; of its Student t
ROUGHNESS_WEIGHT = 8.0  # log-likelihood for each log of a roughness that is unlike the column's usual one
SELF_EVIDENT, CONTRADICTED = 5.0, -6.0  # log-likelihoods, by the column's own course
LASTING = 0.1  # share of the history from which an offset stands though its course shows no onset

# How far the regression can be trusted.
PREDICTED, CLOSELY_PREDICTED = 0.5, 0.2  # the usual residual
RELATED, CHANGES = 0.5, 200  # correlation with the changes expected, between so many averages
UNSEEN = 0.6  # share of the expected values that may lie past those of the rest of the history
SETTLED = 0.45  # share of the usual residual that may be wander; more leaves few independent rows
UNCOUPLED = 0.15  # a living column with a lower gain has stopped following, as a loop does in a new recipe
ALIVE = 0.005  # the median step of a measurement, and not of a setting

# Noise.
LEAST_NOISE = 0.35
WHITE = 0.6  # share of it that is new at each row
LOUDER, QUIETEST = 1.5, 0.2  # times the loudest stretch elsewhere, for this quantile of its own stretches
PERVASIVE = 0.25  # the median step over the mean: 0.85 for Gaussian noise, and near 0 for rare pulses


@dataclass(frozen=True)
class Evidence:
    """Sizes are in deviations of the column outside the stretch."""

    code: str
    share: float  # of the history
    size: float  # root mean square of the error
    usual: float  # the same of the residual outside
    wander: float
    leverage: float  # how far the other columns are from where the regression was learnt
    remainder: float  # what is left inside once the error is taken out
    factor: float  # of a gain, which scales the usual residual too
    abrupt: bool  # it begins and ends with a jump, wherever that can be seen
    stays: bool  # it lasts to the end of the history, or ends with a jump, as a repair makes it
    extrapolated: bool  # most of what is expected lies where the rest of the history never goes
    singular: bool  # the column makes no other such jump, as it does if a last digit dithers
    alive: bool  # the column goes on moving, as a measurement does and a setting does not
    related: bool  # the column moves with what is expected, and not just alongside it
    own_likelihood: float  # see `_own_likelihood`
    noisy: bool  # white noise throughout, louder than anywhere else

    @classmethod
    def of(cls, signature: Signature, residual: Floats, z: Floats, leverage: float) -> Evidence:
        part, code, steps = signature.part, signature.code, np.abs(np.diff(z))
        others, left = np.delete(z, part), np.delete(residual, part)
        unit, width = others.std() + TINY, max(min(len(signature.error), len(others) // STRETCHES), 1)
        expected, learnt = z[part] - residual[part], others - left
        jumps = [abs(_jump(residual, edge) / (error + TINY)) for edge, error in signature.edges(len(z))]
        own_steps = steps[part.start : part.stop - 1]
        # In a storm every column is rougher, and so is what the others leave of each.
        livelier = max(_roughness(expected) / _roughness(learnt), 1) if code == "noise" else np.inf
        return cls(
            code=code,
            factor=signature.size if code == "gain" else 1.0,
            share=len(expected) / len(z),
            own_likelihood=_own_likelihood(signature, z, steps),
            size=_rms(signature.error) / unit,
            usual=_rms(left) / unit,
            wander=_rms(block_means(left, width)) / unit,
            leverage=leverage,
            remainder=_rms(residual[part] - signature.error) / unit,
            abrupt=bool(jumps) and min(jumps) > ABRUPT,
            stays=part.stop == len(z) or min(jumps[-1:], default=0) > ABRUPT,
            extrapolated=bool(np.mean((expected < learnt.min()) | (expected > learnt.max())) > UNSEEN),
            singular=bool((steps > ABRUPT * _rms(signature.error)).sum() <= len(jumps)),
            alive=bool(np.mean(own_steps > ALIVE * unit) > 0.5),
            related=_change_together(others, learnt),
            noisy=code == "noise" and _is_noise(residual[part], own_steps, livelier * left, width),
        )

    @property
    def glaring(self) -> bool:
        """A jump and a jump back so large that even a few rows are a fault."""
        return self.code == "offset" and self.abrupt and self.size > GLARING

    @property
    def settled(self) -> bool:
        """Whether the rest of the history is long enough, for how slowly it moves, to make one certain."""
        if self.code == "gain" and abs(self.factor) < UNCOUPLED:
            return False
        if self.code == "noise" and not self.related:  # no other column says that the process was calm
            return False
        return self.abrupt or self.wander < SETTLED * self.usual

    @property
    def strength(self) -> float:
        """Above 1 for a fault."""
        if self.code == "noise":
            return self.size / LEAST_NOISE * self.noisy
        if not (self._possible and self._clean):
            return 0.0
        if self.abrupt and self.own_likelihood > SELF_EVIDENT:  # whatever the regression is worth
            return self._departure
        prediction_error = self.wander * np.sqrt(1 + self.leverage) + TINY
        return min(self._departure, self.size / prediction_error / TIMES_PREDICTION_ERROR)

    @property
    def _possible(self) -> bool:
        """Whether a sensor can fail so, and the other columns or its own course can show it."""
        if self.factor < -UNCOUPLED and abs(self.factor + 1) > CROSSED:
            return False
        if self.code == "gain" and self.extrapolated:  # as likely the relation bends out there
            return False
        gross = self.abrupt and self.singular and self.size > GROSS
        # What only climbs and is reset, as the pressure over a filter does, needs a prediction.
        gross = gross and self.code != "drift" and self.remainder < SAME_RESIDUAL * self.usual
        return gross or (self.usual < PREDICTED and self.related)

    @property
    def _clean(self) -> bool:
        """Once the error is taken out, the column must be much as it is elsewhere."""
        if self.code == "offset" and self.abrupt and self.own_likelihood > 0:
            return self.remainder < LOOSEST * self.size
        allowed = SAME_RESIDUAL * self.usual * np.clip(abs(self.factor), 1, LARGE_GAIN) + SLACK * self.size
        return self.remainder < min(allowed, self.size / (LARGE_GAIN if abs(self.factor) > LARGE_GAIN else 2))

    @property
    def _departure(self) -> float:
        """The strength of a drift, an offset or a gain, if the regression holds in the stretch."""
        reach = self.size * (np.sqrt(3) if self.code == "drift" else 1)  # a ramp's error at its end
        by_residual = reach / max(TIMES_USUAL * self.usual, LEAST_SIZE)
        if self.own_likelihood < CONTRADICTED:  # unless it is long and plain, and only its onset was gradual
            return by_residual * (self.share > LASTING and self.code == "offset" and self.stays)
        wander = self.wander + (LEAST_WANDER if self.abrupt else LEAST_GRADUAL_WANDER)
        strength = max(self.size / wander / TIMES_WANDER, by_residual)
        if self.share >= BRIEF:
            return strength
        # A history has many short stretches. Some are odd by chance, and in some a setting was changed.
        return strength / STRICTER * (self.alive and (self.abrupt or self.usual < CLOSELY_PREDICTED))


def _is_noise(inside: Floats, steps: Floats, outside: Floats, width: int) -> bool:
    """By the residuals inside a stretch and outside, and by the column's own `steps` inside."""
    rough = np.abs(np.diff(inside))
    quietest = np.quantile(block_means(rough, max(len(rough) // STRETCHES, 1)), QUIETEST)
    loudest = block_means(np.abs(np.diff(outside, prepend=0)), width).max()
    white = _rms(rough) ** 2 / 2 > WHITE * inside.var()
    return bool(white and quietest > LOUDER * loudest and np.median(steps) > PERVASIVE * steps.mean())


def _change_together(a: Floats, b: Floats) -> bool:
    """Two slow series can look related for a while by chance. Only a true relation shows in their changes."""
    a, b = (np.diff(block_means(x, max(len(x) // CHANGES, 1))) for x in (a, b))
    return bool(a @ b > RELATED * np.sqrt((a @ a) * (b @ b)))


def _own_likelihood(signature: Signature, z: Floats, steps: Floats) -> float:
    """The log-likelihood that a column's own course gains once the error is taken out.

    Of two twins that part, only the one that is wrong jumps at the onset, or grows rougher.
    """
    part, gain = signature.part, 0.0
    for edge, error in signature.edges(len(z)):
        scale = np.median(steps[max(edge - NEARBY, 0) : edge + NEARBY]) + steps.mean() / 4 + TINY
        step = _jump(z, edge) * (1 if edge == part.start else -1)
        before, after = np.log1p((np.array([step, step - error]) / scale) ** 2 / STEP_FREEDOM)
        gain += (STEP_FREEDOM + 1) / 2 * float(before - after)
    if signature.code in ("gain", "noise"):
        usual = np.delete(steps, part).mean() + TINY
        before, after = (abs(np.log(_roughness(x) / usual)) for x in (z[part], z[part] - signature.error))
        gain += ROUGHNESS_WEIGHT * float(before - after)
    return gain


def _jump(x: Floats, edge: int) -> float:
    return float(x[edge] - x[edge - 1])


def _roughness(x: Floats) -> float:
    return float(np.abs(np.diff(x)).mean()) + TINY


def _rms(x: Floats) -> float:
    return float(np.sqrt(x @ x / len(x)))
