"""Whether a departure is a sensor's fault: how large, how clean and how abrupt it is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.faults.shapes import Shape
from robpca.numerics.arrays import Floats

STRETCHES = 8  # of the rest of the history, over which a column's wander is measured
# A departure must be this many times the column's wander. No wander counts as less than a floor, which is
# higher for a fault that came by degrees, as seasons and curved relations do.
TIMES_WANDER, FLOOR, GRADUAL_FLOOR = 4.0, 0.07, 0.13
# Far from where a regression was learnt, its error grows as the root of 1 + leverage. A departure must be so
# many times that, unless the column's own course shows the jump, by this log-likelihood.
TIMES_PREDICTION_ERROR, SELF_EVIDENT = 6.5, 5.0
LOOSEST = 0.6  # share of an offset with a jump that may remain, since a season loosens the fit
TIGHT, LEAST_SIZE = 5.0, 0.3  # times the usual residual that also makes a fault; deviations
CONTRADICTED, LASTING = -6.0, 0.1  # log-likelihood; share of the history
ALIVE = 0.005  # deviations a row
CLOSELY_PREDICTED = 0.2  # deviations
STRICTER = 1.6  # times the evidence that a brief fault needs
GLARING = 3.0  # deviations
BRIEF = 0.03  # share of the history
ABRUPT = 0.6  # share of the error that must come in one step
PREDICTED, GROSS = 0.5, 6.0  # deviations: the usual residual of a predicted column; an error that needs none
RELATED = 0.5  # correlation of a column's changes with those expected
LEAST_NOISE, LOUDER = 0.35, 1.5  # deviations; times the usual
UNSEEN = 0.6  # share of the expected values that may lie past those of the rest of the history
SETTLED = 0.45  # share of the usual residual that may be wander; more leaves few independent rows
UNCOUPLED = 0.15  # a living column with a lower gain has stopped following, as a loop does in a new recipe
PERVASIVE = 0.25  # the median step over the mean: 0.85 for Gaussian noise, and near 0 for rare pulses
WHITE = 0.6  # share of the noise that is new at each row


@dataclass(frozen=True)
class Evidence:
    """Sizes are in deviations of the column outside the stretch."""

    code: str
    share: float  # of the history
    size: float  # root mean square of the error
    usual: float  # the same of the residual outside
    wander: float  # of the residual's level outside
    leverage: (
        float  # of the stretch in the regression: how far the other columns are from where it was learnt
    )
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
    def of(cls, shape: Shape, residual: Floats, z: Floats, leverage: float) -> Evidence:
        part = shape.part
        others = np.delete(z, part)
        unit = others.std() + 1e-9
        inside, outside, error = residual[part] / unit, np.delete(residual, part) / unit, shape.error / unit
        stretches = _cut(outside, max(min(len(inside), len(outside) // STRETCHES), 1))
        expected, learnt = (z - residual)[part], others - outside * unit
        # Two slow series can look related for a while by chance. Only a true relation shows in their changes.
        changes = np.diff([_cut(x, max(len(x) // 200, 1)).mean(axis=1) for x in (others, learnt)])
        jumps = [
            abs(jump(residual, edge)) / unit / abs(size + 1e-9) for edge, size in shape.edges(len(z), error)
        ]
        roughness = np.abs(np.diff(inside))
        quietest = np.quantile(_cut(roughness, max(len(roughness) // STRETCHES, 1)).mean(axis=1), 0.2)
        loudest = np.abs(np.diff(stretches.ravel(), prepend=0)).reshape(stretches.shape).mean(axis=1).max()
        # In a storm every column is rougher, and so is what the others leave of each.
        livelier = max(_roughness(expected) / _roughness(learnt), 1)
        return cls(
            code=shape.code,
            factor=shape.size if shape.code == "gain" else 1.0,
            share=len(inside) / len(z),
            own_likelihood=_own_likelihood(shape, z),
            size=_rms(error),
            usual=_rms(outside),
            wander=_rms(stretches.mean(axis=1)),
            leverage=leverage,
            remainder=_rms(inside - error),
            abrupt=bool(jumps) and min(jumps) > ABRUPT,
            stays=part.stop == len(z) or min(jumps[-1:], default=0) > ABRUPT,
            extrapolated=bool(np.mean((expected < learnt.min()) | (expected > learnt.max())) > UNSEEN),
            singular=bool((np.abs(np.diff(z)) > ABRUPT * _rms(shape.error)).sum() <= len(jumps)),
            alive=bool(np.median(np.abs(np.diff(z[part]))) > ALIVE * unit),
            related=bool(changes[0] @ changes[1] > RELATED * np.linalg.norm(changes, axis=1).prod()),
            noisy=bool(
                _rms(roughness) ** 2 / 2 > WHITE * inside.var()
                and quietest > LOUDER * livelier * loudest
                and np.median(np.abs(np.diff(z[part]))) > PERVASIVE * _roughness(z[part])
            ),
        )

    @property
    def glaring(self) -> bool:
        """A jump and a jump back so large that even a few rows are a fault."""
        return self.code == "offset" and self.abrupt and self.size > GLARING

    @property
    def self_evident(self) -> bool:
        """Its jumps show in the column's own course, whatever the regression is worth."""
        return self.abrupt and self.own_likelihood > SELF_EVIDENT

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
        if self.self_evident:
            return self._departure
        prediction_error = self.wander * np.sqrt(1 + self.leverage) + 1e-9
        return min(self._departure, self.size / prediction_error / TIMES_PREDICTION_ERROR)

    @property
    def _departure(self) -> float:
        """The strength of a drift, an offset or a gain, if the regression holds in the stretch."""
        if self.factor < 0 and abs(self.factor + 1) > 0.25:  # crossed wires make -1, and nothing else does
            return 0.0
        if self.code == "gain" and self.extrapolated:  # as likely the relation bends out there
            return 0.0
        predicted = self.usual < PREDICTED and self.related
        # Once the error is taken out, the column must be much as it is elsewhere.
        allowed = 1.5 * self.usual * np.clip(abs(self.factor), 1, 3) + 0.15 * self.size
        clean = self.remainder < min(allowed, self.size / (3 if abs(self.factor) > 3 else 2))
        clean |= (
            self.code == "offset"
            and self.abrupt
            and self.own_likelihood > 0
            and self.remainder < LOOSEST * self.size
        )
        gross = self.abrupt and self.singular and self.size > GROSS and self.remainder < 1.5 * self.usual
        # What only climbs and is reset, as the pressure over a filter does, needs a prediction.
        if not clean or not (predicted or (gross and self.code != "drift")):
            return 0.0
        reach = self.size * (np.sqrt(3) if self.code == "drift" else 1)  # a ramp's error at its end
        tight = reach / max(TIGHT * self.usual, LEAST_SIZE)
        if self.own_likelihood < CONTRADICTED:  # unless it is long and plain, and only its onset was gradual
            return tight * (self.share > LASTING and self.code == "offset" and self.stays)
        by_wander = self.size / (self.wander + (FLOOR if self.abrupt else GRADUAL_FLOOR)) / TIMES_WANDER
        if self.share >= BRIEF:
            return max(by_wander, tight)
        plain = self.abrupt or self.usual < CLOSELY_PREDICTED
        # A history has many short stretches. Some are odd by chance, and in some a setting was changed.
        return max(by_wander, tight) / STRICTER * (plain and self.alive)


def jump(x: Floats, edge: int) -> float:
    return float(x[edge] - x[edge - 1])


def _own_likelihood(shape: Shape, z: Floats) -> float:
    """The log-likelihood that a column's own course gains once the error is taken out.

    Of two twins that part, only the one that is wrong jumps at the onset, or grows rougher.
    """
    steps, part = np.abs(np.diff(z)), shape.part
    gain = 0.0
    for edge, error in shape.edges(len(z), shape.error):
        scale = np.median(steps[max(edge - 20, 0) : edge + 20]) + steps.mean() / 4 + 1e-9
        step = jump(z, edge) * (1 if edge == part.start else -1)
        gain += 2 * float(np.log1p((step / scale) ** 2 / 3) - np.log1p(((step - error) / scale) ** 2 / 3))
    if shape.code in ("gain", "noise"):
        mended = z[part] - shape.error
        usual = np.delete(steps, slice(part.start, part.stop)).mean() + 1e-9
        before, after = (abs(np.log(_roughness(x) / usual)) for x in (z[part], mended))
        gain += 8 * float(before - after)
    return gain


def _roughness(x: Floats) -> float:
    return float(np.abs(np.diff(x)).mean()) + 1e-9


def _cut(x: Floats, width: int) -> Floats:
    return x[: len(x) // width * width].reshape(-1, width)


def _rms(x: Floats) -> float:
    return float(np.sqrt(np.mean(x**2)))
