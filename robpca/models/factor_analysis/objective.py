"""The one objective that ranks starts: the log-likelihood a row gained by setting a group of rows aside.

The start that keeps every row scores 0. A search works it out on raw values, and a fit again on clean ones.
"""

from __future__ import annotations

import numpy as np

from robpca.models.factor_analysis.cells import first_trust, judge_cells
from robpca.models.factor_analysis.factors import infer
from robpca.models.factor_analysis.model import FactorModel
from robpca.models.factor_analysis.regime import MOST_COMPARED, Regime, shift_of
from robpca.models.factor_analysis.rows import judge_rows
from robpca.numerics.arrays import MAD_TO_SD, Floats, spread_sample

LEAST_GAIN = 0.2  # a skewed or flat cloud gains a little from any cut
SCORE_LIMIT, RESIDUAL_LIMIT = 5.0, 6.0  # what each row limit counts as, in deviations along one axis
WIDEST = 5.0  # a group that is wider than this many times the majority counts as that wide
ONE_COLUMN = 0.75  # the most of a squared distance that one column may supply


def split_gain(inflation: Floats, share: Floats) -> Floats:
    """The gain of two Gaussians over one, which must multiply its variance along an axis by `inflation`.

    The two pay for saying which row is whose. Their prior falls to zero at half of the rows, so the larger
    a group, the further off it must be.
    """
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    return 0.5 * np.log(inflation * np.maximum(np.abs(1 - 2 * share), 1e-9)) - entropy - LEAST_GAIN


def weigh_group(X: Floats, share: float, model: FactorModel) -> tuple[Regime, float]:
    """The rows `X` as a second regime, and its gain under a model that was fitted without them."""
    Z, observed, testable = model.scaling.apply(X[spread_sample(len(X), MOST_COMPARED, 0)])
    factors, limits, p = model.factors, model.limits, X.shape[1]
    shift = shift_of(Z, testable, factors)
    centre = infer(shift[None] / np.sqrt(factors.noise), np.ones((1, p)), factors)
    scores, residual = centre.scores[0], centre.residual[0]
    t2, q = scores @ scores, residual @ residual
    squared = max(t2 + q, 1e-9)

    # In a wide or heavy-tailed table good rows lie far out too, which the row limits know.
    apart = t2 * (SCORE_LIMIT / limits.score) ** 2
    apart += q / max(p - factors.rank, 1) * (RESIDUAL_LIMIT / limits.residual) ** 2
    # Rows with a spike in the same column are a matter of cells.
    worst = (residual**2 / (1 - centre.leverage[0])).max() / squared
    apart *= np.clip((1 - worst) / (1 - ONE_COLUMN), 0, 1)
    # A group that is long in the direction of the majority, as batches of a product are, is less apart.
    moved = (Z - shift) * observed
    both, present = np.vstack([moved, Z]), np.vstack([observed, observed])
    judged = judge_cells(both, present, first_trust(both, present), factors, model.tails, rounds=2)
    cells, unmoved = map(judged.of, np.arange(len(both)).reshape(2, -1))
    residuals = (moved - factors.mean) / np.sqrt(factors.noise) - cells.scores @ factors.white.T
    along = (cells.scores @ scores + (residuals * cells.trusted) @ residual) / np.sqrt(squared)
    apart /= np.clip(MAD_TO_SD * np.median(np.abs(along)), 1, WIDEST) ** 2
    # Only suspect rows can ever be flagged, so leaving out the others gains nothing.
    apart *= judge_rows(unmoved, testable, limits, model.tails.rate).suspect.mean()
    return Regime(shift, share), float(split_gain(1 + share * (1 - share) * apart, np.array(share)))
