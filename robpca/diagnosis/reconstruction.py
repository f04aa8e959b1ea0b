"""How well k components rebuild the table, and whether more would help."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Floats
from robpca.numerics.choice import HeldOut
from robpca.numerics.components import Components
from robpca.wording import percent

MORE_STRUCTURE = 0.8  # share of the held-out error past which a larger k is advised


@dataclass(frozen=True)
class ErrorAtK:
    k: int
    fitted: float  # share of the variance left over
    held_out: float  # the same, on cells that the fit did not see
    error: float  # root mean square on fitted cells, in the table's units


@dataclass(frozen=True)
class Reconstruction:
    curve: tuple[ErrorAtK, ...]
    column_errors: Floats  # root mean square at the chosen k, in each column's units
    column_unexplained: Floats  # share of each column's variance that is missed on held-out cells
    # The held-out error at the chosen k, as shares that add up to 1.
    bias: float  # a steady offset in the held-out stretch
    noise: float  # what no number of components predicts
    structure: float  # what more components would predict
    advice: str


def measure_reconstruction(components: Components, held: HeldOut, k: int) -> Reconstruction:
    """Each k's error, and the held-out error at the chosen k split into bias, noise and structure."""
    left = np.maximum(1 - np.cumsum(components.ratios), 0)
    errors = components.rebuild_errors()
    curve = (ErrorAtK(i, left[i - 1], error, float(errors[i - 1])) for i, error in enumerate(held.total, 1))
    at = min(k, len(held.total)) - 1
    variance = held.total - held.bias
    total = max(held.total[at], 1e-300)
    bias, structure = held.bias[at] / total, (variance[at] - variance[at:].min()) / total
    advice = ""
    if structure > MORE_STRUCTURE:
        advice = f"{percent(structure)} of the held-out error is structure. Try -k {max(held.best, k + 1)}."
    shares = components.column_variances / components.column_variances.sum()
    unexplained = held.error[at] / np.where(shares > 0, shares, 1)
    return Reconstruction(
        tuple(curve), components.errors(k), unexplained, bias, 1 - bias - structure, structure, advice
    )
