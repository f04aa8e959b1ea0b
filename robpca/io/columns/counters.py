"""Columns of whole numbers that count rows instead of measuring something."""

from __future__ import annotations

import re
from itertools import islice

import numpy as np

from robpca.io.layout.search import Layout
from robpca.io.values.units import unit_in
from robpca.numerics.arrays import Floats

COUNTER_NAME = (
    r"^(?-i:(?!NO$))"  # nitric oxide
    r"(unnamed: \d+|#|n[or]\.?|index|idx|id|row|record|rec|sample|obs|observation|scan|number)"
    r"( ?_?(n[or]\.?|id|number|#))?$"
)
LEAST_STEPS = 10  # fewer may all be 1 by chance
BY_ONE = 0.95  # share of the steps; a counter skips rows that were deleted, and may start again


def is_counter(values: Floats, layout: Layout, position: int) -> bool:
    """Whether whole numbers are a key by their name, or step by one and have no unit."""
    values = values[~np.isnan(values)]
    name, steps = layout.names[position], np.diff(values)
    if not len(steps):
        return False
    unnamed_lead = not any(islice(layout.names, position + 1)) and any(layout.names)
    if unnamed_lead or re.search(COUNTER_NAME, name, re.IGNORECASE):
        return len(set(values)) == len(values) or bool((steps == 1).mean() > 0.5)
    if len(steps) < LEAST_STEPS or layout.units[position] or unit_in(name):
        return False
    return bool(max((steps == 1).mean(), (steps == -1).mean()) >= BY_ONE)
