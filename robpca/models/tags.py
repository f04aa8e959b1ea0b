"""What is known of a column besides its values: a row of the user's tags file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.numerics.arrays import Floats


@dataclass(frozen=True)
class Tag:
    name: str = ""
    description: str = ""
    unit: str = ""
    controlled: bool = False
    kind: str = ""  # empty to have it inferred
    min: float | None = None
    max: float | None = None
    instrument: str = ""  # shared by the channels of one
    held: bool = False  # it is logged on change, so the reader has repeated its values


def limits_of(tags: Sequence[Tag]) -> Floats | None:
    """(2, p) with NaN where no limit is stated, or None if none is."""
    limits = np.array([[tag.min for tag in tags], [tag.max for tag in tags]], float)
    return None if np.isnan(limits).all() else limits
