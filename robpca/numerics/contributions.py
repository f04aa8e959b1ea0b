"""What a group of columns adds to a row's Mahalanobis distance."""

from __future__ import annotations

import numpy as np

from robpca.numerics.arrays import Floats, Ints, row_sums
from robpca.numerics.gaussian import Gaussian


def group_contribution(model: Gaussian, group: Ints, studentised: Floats) -> Floats:
    """Each row's squared distance that goes if the `group` is left out, from its columns' residuals."""
    axes = model.axes[:, group]
    precision = (axes.T * model.weights) @ axes + model.rest * np.eye(len(group))
    pull = studentised * np.sqrt(np.diag(precision))
    return row_sums(pull * np.linalg.solve(precision, pull.T).T)
