"""The simple detectors: distance from the mean or the median, and Isolation Forest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robpca.errors import InputError
from robpca.execution.chunks import Chunked, merge
from robpca.execution.sampling import Sample
from robpca.numerics.arrays import (
    SQUARE_SAFE,
    Floats,
    mean_and_deviation,
    median_and_spread,
    spread_sample,
    zero_gaps,
)

Z_LIMIT, MAD_LIMIT = 3.0, 3.5  # the customary limits, so that results compare with other tools
FOREST_TREES = 100  # scikit-learn's default
FOREST_ALPHA = 0.005  # share of clean rows past the cut
CALIBRATION_ROWS = 5000  # enough to place a cut in the tail of the clean rows' scores


def column_moments(source: Chunked, sample: Sample) -> tuple[Floats, Floats]:
    """Mean and population deviation of each column, over every row."""
    if sample.whole:
        return mean_and_deviation(sample.values)
    centre, unit = mean_and_deviation(sample.values)
    count, total, squares = merge(source.map(partial(_power_sums, centre, unit))).sum(axis=0)
    shift = total / np.maximum(count, 1)
    deviation = unit * np.sqrt(np.maximum(squares / np.maximum(count, 1) - shift**2, 0))
    return centre + unit * shift, np.where(deviation > 0, deviation, 1.0)


def _power_sums(centre: Floats, unit: Floats, _: int, X: Floats) -> Floats:
    Z = np.clip(zero_gaps((X - centre) / unit), -SQUARE_SAFE, SQUARE_SAFE)
    return np.array([[(~np.isnan(X)).sum(axis=0), Z.sum(axis=0), np.einsum("ij,ij->j", Z, Z)]])


@dataclass(frozen=True)
class Forest:
    """scikit-learn's Isolation Forest, with a cut that leaves clean rows alone."""

    trees: Any
    centre: Floats
    spread: Floats
    cut: float

    @classmethod
    def of(
        cls,
        X: Floats,
        clean: Floats,
        seed: int,
        contamination: float | None = None,
        trees: int = FOREST_TREES,
    ) -> Forest:
        """Grow the trees on `X`. The cut comes from the scores of `clean`, or leaves `contamination` of `X`.

        The library's own cut flags about a seventh of clean rows, and no fixed one does better: the 99th
        percentile of clean scores runs from 0.54 to 0.72 with the table's shape.
        """
        from sklearn.ensemble import IsolationForest  # takes a second to import

        if contamination is not None and not 0 < contamination <= 0.5:
            raise InputError(f"--contamination is {contamination}. Give a share above 0 and at most 0.5.")
        X = X[~np.isnan(X).all(axis=1)]
        centre, spread = median_and_spread(X)
        forest = IsolationForest(n_estimators=trees, random_state=seed).fit(_standardised(X, centre, spread))
        reference = X if contamination else clean[spread_sample(len(clean), CALIBRATION_ROWS, seed)]
        scores = -forest.score_samples(_standardised(reference, centre, spread))
        cut = np.quantile(
            scores, 1 - (contamination or FOREST_ALPHA), method="linear" if contamination else "higher"
        )
        return cls(forest, centre, spread, float(cut))

    def scores(self, X: Floats) -> Floats:
        """From 0 to 1, higher for rows that are easier to isolate; NaN for a row with no value."""
        scores = -self.trees.score_samples(_standardised(X, self.centre, self.spread))
        return np.where(np.isnan(X).all(axis=1), np.nan, scores)


def _standardised(X: Floats, centre: Floats, spread: Floats) -> Floats:
    """The trees work in float32, which would lose a small signal on a large offset. A gap is the median."""
    return np.nan_to_num(np.clip((X - centre) / spread, -1e30, 1e30)).astype(np.float32)
