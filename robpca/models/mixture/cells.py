"""Judge each row alone: a cell is bad if no cloud explains it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.models.kinds import wrapped
from robpca.models.mixture.clouds import Mixture, Placement
from robpca.models.mixture.conditionals import Conditionals, condition, marginals
from robpca.models.scale import Scale
from robpca.numerics.arrays import Bools, Floats, Ints, quantiles, row_sums, zero_gaps

LEAST_RESIDUAL = 0.5  # deviations of the column: a smaller error misleads nobody
# A row with no cell this far from its likeliest cloud needs no closer look: where it is the only witness,
# and where time will show the spikes that a broad cloud hides.
SUSPECT_Z, TIMED_SUSPECT_Z = 1.5, 2.5
USUAL_RATE = 0.002  # of bad cells, at which the limits and odds of both witnesses were measured
HABIT_SHARE, WILDEST_HABIT = 0.01, 10.0  # a side's habit is the z that this share of the rows pass
LEAST_READINGS = 10  # held out; a column with fewer has shown no habit, so it is allowed the wildest
OVERSHOOT_POWER = 0.6  # a cell past the usual range of its column needs less evidence, by this power
LIMIT = 7.4  # surprisal, for a side whose habit is 1
LEAST_BROKEN = 3  # cells; two spikes may meet in a row by chance
FAR_ROW, FAR_BEYOND = 6.0, 40.0  # for each column, and more: a squared distance that no good row has
BROKEN_SHARE, GROSS_RESIDUAL = 0.4, 2.0  # of a row's cells; deviations of the column


@dataclass(frozen=True)
class Cells:
    bad: Bools  # (n, p)
    broken: Bools  # (n,) so many cells are far off that the row is wrong as a whole
    placement: Placement  # of the rows without their bad cells
    distance: Floats  # (n,) squared, with them
    Z: Floats  # in the model's units, with 0 for gaps
    trusted: Bools
    excess: Floats  # (n, p) of the cells that were left out: their evidence, in times the limit
    conditionals: Conditionals  # given the trusted cells
    examined: Bools  # (n, p) the cells for which those were worked out


def learn_limits(mixture: Mixture, Z: Floats, trusted: Bools, rate: float) -> tuple[Floats, Floats]:
    """(2, p): the surprisal past which a low or a high cell is bad, from rows that the mixture has not seen.

    A side that often strays gets a higher limit, and a table with many bad cells a lower one.
    """
    cells = condition(mixture, Z, trusted)
    z = np.where(trusted, (Z - cells.expected) / cells.deviation, np.nan)
    habit = np.abs(zero_gaps(quantiles(z, [HABIT_SHARE, 1 - HABIT_SHARE])))
    habit[:, trusted.sum(axis=0) < LEAST_READINGS] = WILDEST_HABIT
    limits = LIMIT * np.sqrt(np.clip(habit, 1, WILDEST_HABIT)) * (USUAL_RATE / max(rate, USUAL_RATE)) ** 0.2
    return limits, np.minimum(((Z - cells.expected) ** 2).mean(axis=0), 1)


def judge_cells(
    mixture: Mixture, limits: Floats, X: Floats, testable: Bools, scale: Scale, timed: bool
) -> Cells:
    """Leave out each row's most surprising cell until the rest agree. `X` has NaN for gaps.

    Starting from all the cells lets columns that move together vouch for each other.
    """
    gaps, Z, p = np.isnan(X), scale.apply(X), X.shape[1]
    Z[gaps], observed = 0.0, ~gaps
    trusted, examined, final = observed.copy(), gaps.copy(), np.empty(Z.shape)
    placement, conditionals, rows = screen(mixture, Z, observed, TIMED_SUSPECT_Z if timed else SUSPECT_Z)
    most = max(p // 2, 1)
    bad, gross, distance = np.zeros(Z.shape, bool), np.zeros(len(Z)), placement.distance.copy()
    for step in range(most + 1):
        if not len(rows):
            break
        examined[rows] = False
        for part, block in marginals(mixture, Z[rows], trusted[rows]):
            own, far = rows[part], _far(block.placement.distance, p)
            # A cell within the usual range of its column is bad only past a limit.
            possible = (scale.usual[0] > (values := X[own])) | (scale.usual[1] < values) | far[:, None]
            possible |= block.surprisal_bound() > limits.min(axis=0)
            row, column = np.divmod(np.flatnonzero((possible & testable[own]) | ~block.trusted), p)
            at = own[row] * p + column
            conditionals.put(at, block.conditionals(row, column, Z.take(at)))
            examined.put(at, True)
            placement.put(own, block.placement)
        size, excess = _excess(conditionals, rows, examined[rows] & observed[rows], X, Z, limits, scale)
        excess *= testable[rows]
        left_out = observed[rows] & ~trusted[rows]
        bad[rows], gross[rows] = left_out & (excess > 1), row_sums(left_out & (size > GROSS_RESIDUAL))
        final[rows] = excess
        excess *= trusted[rows]
        worst = excess.argmax(axis=1)
        again = (excess[np.arange(len(rows)), worst] > ~_far(placement.distance[rows], p)) & (step < most)
        rows = rows[again]
        trusted[rows, worst[again]] = False
    broken = gross >= max(LEAST_BROKEN, BROKEN_SHARE * p)
    bad[broken] = False
    return Cells(bad, broken, placement, distance, Z, trusted, final, conditionals, examined)


def screen(mixture: Mixture, Z: Floats, observed: Bools, z: float) -> tuple[Placement, Conditionals, Ints]:
    """A first look: each row's likeliest cloud, the conditionals of the gaps, and the suspect rows.

    In that cloud, a suspect has a cell that is `z` deviations from what the others expect of it.
    """
    (n, p), complete = Z.shape, row_sums(observed) == Z.shape[1]
    placement, conditionals, suspect = Placement.blank(n), Conditionals.blank(Z.shape), np.zeros(n, bool)

    def look(rows: Ints, cloud: Ints, values: Floats, variances: Floats, which: Ints) -> None:
        """Each row has the variances that `which` names."""
        order, distance, gradient = mixture.within(cloud, values)
        least = np.maximum(z / np.sqrt(variances), LEAST_RESIDUAL / 2 / variances).take(which[order], axis=0)
        placement.put(rows := rows[order], Placement(cloud[order], distance))
        suspect[rows[np.flatnonzero(np.abs(gradient, out=gradient) > least) // p]] = True

    cloud = mixture.likeliest(values := Z.compress(complete, axis=0))
    look(np.flatnonzero(complete), cloud, values, mixture.variances, cloud)
    gappy = np.flatnonzero(~complete)
    for part, block in marginals(mixture, Z.take(gappy, axis=0), observed.take(gappy, axis=0)):
        rows = gappy[part]
        conditionals.put(rows[block.gaps[0]] * p + block.gaps[1], block.of_gaps())
        look(rows, block.placement.cloud, *block.in_likeliest())
    return placement, conditionals, np.flatnonzero(suspect)


def _far(distance: Floats, columns: int) -> Bools:
    """Several bad cells hide each other, but not that their row is far from every cloud."""
    return distance > FAR_ROW * columns + FAR_BEYOND


def _excess(
    cells: Conditionals, rows: Ints, among: Bools, X: Floats, Z: Floats, limits: Floats, scale: Scale
) -> tuple[Floats, Floats]:
    """For these cells of the `rows`: the size of the residual, and the evidence in times the limit."""
    here = np.flatnonzero(among)
    row, column = np.divmod(here, Z.shape[1])
    at = rows[row] * Z.shape[1] + column
    values, residual = X.take(at), Z.take(at) - cells.expected.take(at)
    on_the_dial = (scale.usual[0, column] - 1 <= values) & (scale.usual[1, column] + 1 >= values)
    residual = wrapped(residual, (scale.turn / scale.spread)[column] * on_the_dial)
    sign = np.sign(residual)
    evidence = cells.surprisal.take(at) * (1 + scale.overshoot(values, column, sign)) ** OVERSHOOT_POWER
    size, excess = np.zeros((2, *among.shape))
    size.put(here, np.abs(residual))
    excess.put(here, (np.abs(residual) > LEAST_RESIDUAL) * evidence / limits[1 * (sign > 0), column])
    return size, excess
