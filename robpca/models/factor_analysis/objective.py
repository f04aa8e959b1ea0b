"""The one objective that ranks starts: the log-likelihood a row gained by setting a group of rows aside.

The start that keeps every row scores 0. A search works it out on raw values, and a fit again on clean ones.
"""

from __future__ import annotations

import numpy as np

from robpca.models.factor_analysis.cells import first_trust, judge_cells
from robpca.models.factor_analysis.factors import infer
from robpca.models.factor_analysis.model import RobustModel
from robpca.models.factor_analysis.regime import Mode
from robpca.numerics.arrays import MAD_TO_SD, Bools, Floats

LEAST_GAIN = 0.2  # a skewed or flat cloud gains a little from any cut
LIMIT_DEVIATIONS = 5.0  # what a row limit amounts to along one axis
WIDEST = 5.0  # a group that is wider than this many times the majority counts as that wide
ONE_COLUMN = 0.75  # the most of a squared distance that one column may supply


def split_gain(inflation: Floats, share: Floats) -> Floats:
    """The gain of two Gaussians over one, which must multiply its variance along an axis by `inflation`.

    The two pay for saying which row is whose. Their prior falls to zero at half of the rows, so the larger
    a group, the further off it must be.
    """
    entropy = -share * np.log(share) - (1 - share) * np.log(1 - share)
    return 0.5 * np.log(inflation * np.maximum(np.abs(1 - 2 * share), 1e-9)) - entropy - LEAST_GAIN


def group_gain(Z: Floats, seen: Bools, suspect: Bools, group: Mode, model: RobustModel) -> float:
    """The gain of the group of rows `Z`, under a model that was fitted without them."""
    factors, limits, p = model.factors, model.limits, Z.shape[1]
    centre = infer(group.shift[None] / np.sqrt(factors.noise), np.ones((1, p)), factors)
    scores, residual = centre.scores[0], centre.residual[0]
    squared = max(scores @ scores + residual @ residual, 1e-9)
    # In a wide or heavy-tailed table good rows lie far out too, which the row limits know.
    apart = (
        scores @ scores / limits.score**2
        + residual @ residual / max(p - factors.rank, 1) / limits.residual**2
    )
    # Rows with a spike in the same column are a matter of cells.
    others = 1 - (residual**2 / (1 - centre.leverage[0])).max() / squared
    apart *= np.clip(others / (1 - ONE_COLUMN), 0, 1)

    # A group that is long in the direction of the majority, as batches of a product are, is less clearly apart.
    moved = (Z - group.shift) * seen
    cells = judge_cells(moved, seen, first_trust(moved, seen), factors, model.tails, rounds=3)
    own = (moved - factors.mean) / np.sqrt(factors.noise) - cells.scores @ factors.white.T
    along = cells.scores @ scores + (own * cells.trusted) @ residual
    width = np.clip(MAD_TO_SD * np.median(np.abs(along)) / np.sqrt(squared), 1, WIDEST)

    # Only suspect rows can ever be flagged, so leaving out the others gains nothing.
    between = group.share * (1 - group.share) * apart * (LIMIT_DEVIATIONS / width) ** 2 * suspect.mean()
    return float(split_gain(1 + between, np.array(group.share)))
