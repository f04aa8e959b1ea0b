"""What a caller can ask of a diagnosis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from robpca.diagnosis.findings import Shares
from robpca.errors import InputError
from robpca.models.methods import check_method
from robpca.numerics.choice import check_request
from robpca.numerics.components import RANK_TOLERANCE


@dataclass(frozen=True, kw_only=True)
class Settings:
    n_components: float | None = None  # a count, a share of variance, or None to choose
    max_error: float | None = None  # or the fewest components that rebuild the table this well
    method: str = "robust"
    scale: bool = True
    random_state: int = 0
    tolerance: float = RANK_TOLERANCE  # of the numerical rank
    tags: Any = None  # a table with `name` and any other columns of a tags file
    noise_levels: Sequence[float] = (0.01, 0.05, 0.10, 0.20)  # of each column's spread
    noise_level: float = 0.10  # the one at which `noise_limit` applies
    noise_limit: float = 0.05
    resampling_limit: float = 0.20
    repeats: int | None = None  # refits for each stability test; by default as many as are cheap
    shares: Shares = field(default_factory=Shares)
    by_mode: bool = False  # the modes are the segments, where no column gives any
    chunk_rows: int | None = None  # changes memory and speed, never the result

    def __post_init__(self) -> None:
        check_request(self.n_components)
        check_method(self.method)
        for option, valid in {
            "--tolerance must be from 0 to 1": 0 <= self.tolerance < 1,
            "--seed must be a whole number from 0": 0 <= self.random_state < 2**32,
            "noise levels must be shares above 0, such as 0.1": min((*self.noise_levels, self.noise_level))
            > 0,
            "stability limits must be shares above 0, such as 0.05": min(
                self.noise_limit, self.resampling_limit
            )
            > 0,
            "--repeats must be at least 2": self.repeats is None or self.repeats >= 2,
            "chunk_rows must be at least 1": self.chunk_rows is None or self.chunk_rows >= 1,
        }.items():
            if not valid:
                raise InputError(f"{option}.")
