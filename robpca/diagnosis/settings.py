"""What a caller can ask of a diagnosis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from robpca.diagnosis.findings import Shares
from robpca.errors import InputError
from robpca.execution.seeds import seed_of
from robpca.models.pca_methods import check_method
from robpca.numerics.choice import check_request
from robpca.numerics.components import RANK_TOLERANCE


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `diagnose`, apart from those of `read_table`.

    Parameters
    ----------
    n_components : int, float or None
        A count, a share of the variance, or None to choose by held-out cells.
    max_error : float, optional
        In place of `n_components`: the fewest that rebuild the table to within this root mean square.
    method : "robust", "pcp", "zscore-knn", "isolation-forest" or "standard"
        What gives the components. Findings about the data always come from the robust model.
    scale : bool
        Divide each column by its population standard deviation.
    random_state : int, numpy generator or None
        Seeds the samples and the stability tests. None draws a new seed.
    tolerance : float
        Singular values under this share of the largest do not count in the numerical rank.
    tags : path or DataFrame, optional
        A table with `name` and any other columns of a tags file.
    noise_levels : sequence of float
        The noise that the stability test adds, as shares of each column's spread.
    noise_level : float
        The level at which `noise_limit` applies.
    noise_limit : float
        The most that a stable component's loadings change under that noise.
    resampling_limit : float
        The most that they change when the rows are resampled.
    repeats : int, optional
        Refits for each stability test; by default as many as are cheap.
    shares : Shares
        The shares of bad cells or rows from which a finding is a warning and an error.
    by_mode : bool
        The modes are the segments, where no column gives any. `by="mode"` sets it.
    detectors : bool
        Also compare the outlier detectors, which takes a second to import scikit-learn.
    chunk_rows : int, optional
        Rows that are processed at a time. It changes memory and speed, never the result.
    """

    n_components: float | None = None
    max_error: float | None = None
    method: str = "robust"
    scale: bool = True
    random_state: int = 0
    tolerance: float = RANK_TOLERANCE
    tags: Any = None
    noise_levels: Sequence[float] = (0.01, 0.05, 0.10, 0.20)
    noise_level: float = 0.10
    noise_limit: float = 0.05
    resampling_limit: float = 0.20
    repeats: int | None = None
    shares: Shares = field(default_factory=Shares)
    by_mode: bool = False
    detectors: bool = False
    chunk_rows: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "random_state", seed_of(self.random_state))
        check_request(self.n_components)
        check_method(self.method)
        if not 0 <= self.tolerance < 1:
            raise InputError("--tolerance must be from 0 to 1.")
        if not all(level > 0 for level in (*self.noise_levels, self.noise_level)):
            raise InputError("noise levels must be shares above 0, such as 0.1.")
        if not (self.noise_limit > 0 and self.resampling_limit > 0):
            raise InputError("stability limits must be shares above 0, such as 0.05.")
        if self.repeats is not None and self.repeats < 2:
            raise InputError("--repeats must be at least 2.")
        if self.chunk_rows is not None and self.chunk_rows < 1:
            raise InputError("chunk_rows must be at least 1.")
