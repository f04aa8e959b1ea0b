"""One whole number seeds a run, so that every worker draws the same."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from robpca.errors import InputError

SEEDS = 2**32  # as many as scikit-learn takes


def seed_of(random_state: Any) -> int:
    """A whole number stands. Otherwise one is drawn: from a NumPy generator, or afresh for None."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < SEEDS:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEEDS // 2))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEEDS // 2))
    raise InputError(f"--seed (random_state) must be a whole number from 0, not {random_state!r}.")
