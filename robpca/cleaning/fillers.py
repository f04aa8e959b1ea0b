"""What to put into a cell, and which way of filling restores this table best."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from robpca.models.methods import donors_of, filled
from robpca.models.neighbours import Donors
from robpca.models.normal import Normal
from robpca.numerics.arrays import Floats, mean_and_deviation, quantiles, spread_sample
from robpca.pipeline import Results

FILLERS = ("model", "knn", "median")
HIDDEN_CELLS, HIDDEN_SHARE = 3000, 0.05

Filler = Callable[[Floats], Floats]


def make_filler(name: str, results: Results, sound: Floats, seed: int) -> Filler:
    """`sound` are the rows to learn from, with NaN for gaps and bad cells."""
    model = results.model
    if name == "model":
        return partial(_by_model, model)
    if name == "knn":
        # Every row gives, unless the table is so long that the search would dominate.
        if results.sample.whole:
            return partial(_by_neighbours, model, Donors(sound, *mean_and_deviation(sound)))
        return partial(_by_neighbours, model, donors_of(sound, seed))
    median = quantiles(sound, 0.5)
    return partial(_by_constant, np.where(np.isnan(median), model.scale.centre, median))


def _by_model(model: Normal, X: Floats) -> Floats:
    return model.inspect(X).filled


def _by_neighbours(model: Normal, donors: Donors, X: Floats) -> Floats:
    """A bad cell that stays in the row must not choose its neighbours."""
    return filled(donors, np.where(model.inspect(X).cell_flags, np.nan, X))[0]


def _by_constant(values: Floats, X: Floats) -> Floats:
    return np.broadcast_to(values, X.shape)


def trial_errors(results: Results, seed: int) -> dict[str, float]:
    """Hide some known cells: each filler's root mean square error on them, in column deviations."""
    sound = results.sound_sample
    known = np.flatnonzero(~np.isnan(sound))
    size = int(np.clip(HIDDEN_SHARE * len(known), 1, HIDDEN_CELLS))
    hidden = known[spread_sample(len(known), size, seed)]
    row, column = np.divmod(hidden, sound.shape[1])
    trial = sound.copy()
    trial[row, column] = np.nan
    rows, place = np.unique(row, return_inverse=True)
    deviation = mean_and_deviation(sound)[1][column]
    guesses = {name: make_filler(name, results, trial, seed)(trial[rows])[place, column] for name in FILLERS}
    return {
        name: float(np.sqrt(np.mean(((guess - sound[row, column]) / deviation) ** 2)))
        for name, guess in guesses.items()
    }
