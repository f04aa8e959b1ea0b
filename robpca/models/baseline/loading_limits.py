"""The loading alarm: a sensor that no longer takes part in the leading components."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Bools, Floats, leading_axes, mean_and_deviation, zero_gaps

COMPONENTS, DEVIATIONS, WINDOWS_IN_A_ROW = 3, 3.0, 5  # watched; of the band; outside it for an alarm
LEAST_WINDOW, LONGEST_WINDOW, LEAST_WINDOWS = 30, 300, 5  # rows; rows; windows that show a band
USUAL_WINDOWS = 10  # end to end in a baseline, unless that makes them too short or too long
OVERLAP, MOST_WINDOWS = 3, 60  # windows that each row lies in; more than so many hardly move the band


def participation(X: Floats) -> Floats:
    """Each column's sum of absolute loadings on the window's first components; NaN if it is mostly blank."""
    mean, deviation = mean_and_deviation(X)
    axes = leading_axes(zero_gaps((X - mean) / deviation), COMPONENTS)[1]
    return np.where(np.isnan(X).mean(axis=0) > 0.5, np.nan, np.abs(axes).sum(axis=0))


@dataclass(frozen=True)
class LoadingLimits:
    window: int  # rows
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, X: Floats, window: int | None, smooth: Bools) -> LoadingLimits | None:
        """None if the baseline has too few windows, or too few columns to leave any out.

        Only the `smooth` columns have a lower limit: a state or a burst may rest for any time.
        """
        window = window or int(np.clip(len(X) // USUAL_WINDOWS, LEAST_WINDOW, LONGEST_WINDOW))
        if len(X) < LEAST_WINDOWS * window or X.shape[1] <= COMPONENTS:
            return None
        starts = np.unique(
            np.linspace(0, len(X) - window, min(OVERLAP * len(X) // window, MOST_WINDOWS)).astype(int)
        )
        mean, deviation = mean_and_deviation(np.array([participation(X[i : i + window]) for i in starts]))
        return cls(window, (mean - DEVIATIONS * deviation) * smooth, mean + DEVIATIONS * deviation)
