"""Whether rows are in time order: 1 if they run forward, -1 if backward, 0 if nothing says so."""

from __future__ import annotations

import numpy as np

from robpca.numerics.arrays import Floats

IN_ORDER = 0.9  # share of time steps that go one way
SERIAL = 0.3  # correlation between neighbouring rows that shows them to be in time order
SERIAL_ROWS = 2000  # are enough to measure it


def direction_of_stamps(seconds: Floats) -> int:
    steps = np.diff(seconds[~np.isnan(seconds)])
    return 1 if (steps >= 0).sum() >= IN_ORDER * len(steps) else -int((steps <= 0).mean() >= IN_ORDER)


def direction_of_values(Z: Floats) -> int:
    """`Z` is successive rows, standardised, with 0 for gaps. Values cannot tell backward from forward."""
    Z = np.clip(Z, -3, 3)
    Z -= Z.mean(axis=0)
    serial = (Z[1:] * Z[:-1]).sum(axis=0) / np.maximum((Z * Z).sum(axis=0), 1e-300)
    return int(np.quantile(serial, 0.9) > max(SERIAL, 4 / np.sqrt(len(Z))))
