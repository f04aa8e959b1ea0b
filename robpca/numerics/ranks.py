"""Readings by their ranks, which no skew or bend affects."""

from __future__ import annotations

import numpy as np
from scipy import special

from robpca.numerics.arrays import Floats


def normal_scores(X: Floats) -> Floats:
    """The Gaussian quantile of each cell's rank in its column. NaN for a gap."""
    rank = np.argsort(np.argsort(X, axis=0, kind="stable"), axis=0)
    observed = ~np.isnan(X)
    return special.ndtri(np.where(observed, (rank + 1) / (observed.sum(axis=0) + 1), np.nan))
