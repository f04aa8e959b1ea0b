"""Whether a table's rows are spectra, and so best drawn across their columns."""

from __future__ import annotations

import numpy as np

from robpca.numerics.arrays import Floats, mean_and_deviation, some_rows

LEAST_CHANNELS = 50  # fewer can still be drawn by name
JUDGED_ROWS = 200  # enough for a median correlation
ALIKE = 0.5  # the middle correlation of neighbouring channels. Noisy X-ray counts give 0.8
SMOOTH = 0.2  # their middle difference, over the spread of all the channels. Unrelated columns give about 0.5


def are_spectra(X: Floats) -> bool:
    """Many columns, of which neighbours have nearly the same level and move together. `X` has no gaps."""
    if X.shape[1] < LEAST_CHANNELS:
        return False
    X = some_rows(X, JUDGED_ROWS)
    mean, deviation = mean_and_deviation(X)
    Z, row = (X - mean) / deviation, X[len(X) // 2]
    alike = np.median((Z[:, 1:] * Z[:, :-1]).mean(axis=0)) > ALIKE
    return bool(alike and np.median(np.abs(np.diff(row))) < SMOOTH * np.ptp(np.quantile(row, [0.25, 0.75])))
