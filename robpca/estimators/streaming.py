"""PCA of rows that arrive in batches."""

from __future__ import annotations

from collections import deque
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from robpca.diagnosis.subject import LEAST_ROWS
from robpca.errors import InputError
from robpca.estimators.base_pca import PCATransformer
from robpca.estimators.chunks import rows_of
from robpca.estimators.pca import RobustPCA
from robpca.models.fitted_pca import FittedPCA
from robpca.models.gap_filler import GapFiller, donors_of
from robpca.numerics.arrays import Floats, blocks, varies
from robpca.numerics.choice import check_request
from robpca.numerics.components import principal_components, subspace_angle
from robpca.numerics.oja import Oja
from robpca.numerics.scatter import Scatter

BATCH_CELLS = 8_000_000  # 64 MB, about a Dask partition, which is computed for each batch in it
LEAN_WINDOW = 50  # rows that are kept where memory must stay small
MOST_FORGETTING = 0.5  # from there, all the rows together weigh no more than two
SPARE_AXES = 5  # Oja's rule tracks a few more than are asked for, which speeds up the last ones


class StreamingPCA(PCATransformer):
    """PCA with a running centre and scale. By default it equals `StandardPCA`, whatever the batches.

    It has the attributes of `StandardPCA` too.

    Parameters
    ----------
    n_components : int, float or None
        None chooses by held-out cells of the last `window` rows. Oja's rule needs a count.
    scale : bool
        Divide each column by its running standard deviation.
    forgetting : float
        The share of its weight that the past loses at each row: 0.001 remembers about 1,000 rows.
    solver : "exact" or "oja"
        "oja" is approximate, and needs memory for k rows instead of p.
    screen : RobustPCA, optional
        Leave out the rows that this model flags, and repair the cells. If it is not fitted, a copy is
        fitted on the first batch.
    recalibrate_every : int, optional
        After so many rows, start again from the exact PCA of the last `window` rows.
    window : int
        How many recent rows are kept. They also help to fill gaps, as in `StandardPCA`.
    random_state : int, numpy generator or None
        Seeds the start of Oja's rule, and the rows that fill gaps.

    Attributes
    ----------
    n_samples_seen_ : int
    corrections_ : list of float
        The angle, in degrees, by which each recalibration turned the components.

    References
    ----------
    Oja (1982). Simplified neuron model as a principal component analyzer. Journal of Mathematical Biology 15.

    Examples
    --------
    >>> pca = StreamingPCA(1)
    >>> for row in [[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]:
    ...     _ = pca.partial_fit([row])
    >>> pca.explained_variance_.round(3)
    array([3.])
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        scale: bool = True,
        forgetting: float = 0.0,
        solver: str = "exact",
        screen: RobustPCA | None = None,
        recalibrate_every: int | None = None,
        window: int = 2000,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.forgetting = forgetting
        self.solver = solver
        self.screen = screen
        self.recalibrate_every = recalibrate_every
        self.window = window
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Forget any earlier rows, and take in these.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection
        y : ignored

        Returns
        -------
        self
        """
        self._feed(self._checked(X, reset=True, least_rows=2), afresh=True)
        self._projection  # noqa: B018  # computed now, so that bad input fails in fit
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Take in one or more further rows.

        Parameters
        ----------
        X : (n, p) array, table or Dask collection
        y : ignored

        Returns
        -------
        self
        """
        first = not hasattr(self, "n_samples_seen_")
        self._feed(self._checked(X, reset=first), afresh=first)
        return self

    def _feed(self, X: Any, afresh: bool) -> None:
        """Arrays and Dask collections are cut alike, so that their gaps are filled alike."""
        source = rows_of(X, np.ones(self.n_features_in_, bool))
        if not source.rows:
            raise InputError("the Dask collection has no rows.")
        for rows in blocks(source.rows, self.n_features_in_, BATCH_CELLS):
            batch = source.take(np.arange(rows.start, rows.stop))
            if afresh and not rows.start:
                self._start(batch)
            self._absorb(batch)

    def _check_options(self) -> None:
        check_request(self.n_components)
        if not 0 <= self.forgetting < MOST_FORGETTING:
            raise InputError(
                f"forgetting is {self.forgetting}. Give a share from 0 to under {MOST_FORGETTING}."
            )
        if self.solver not in ("exact", "oja"):
            raise InputError(f"solver is {self.solver!r}. Give 'exact' or 'oja'.")
        if self.solver == "oja" and not isinstance(self.n_components, Integral):
            raise InputError("Oja's rule needs a count for n_components.")
        lengths = {"window": self.window, "recalibrate_every": self.recalibrate_every or LEAST_ROWS}
        for name, rows in lengths.items():
            if not (isinstance(rows, Integral) and rows >= LEAST_ROWS):
                raise InputError(f"{name} is {rows}. Give a whole number of rows from {LEAST_ROWS}.")

    def _start(self, X: Floats) -> None:
        self._check_options()
        self._screen = self.screen
        if self.screen is not None and not hasattr(self.screen, "n_features_in_"):
            self._screen = clone(self.screen).fit(self._named(X))
        self._state: Scatter | Oja = Scatter.of(X[:0])
        if self.solver == "oja":
            self._state = Oja.blank(int(self.n_components or 1) + SPARE_AXES, X.shape[1], self._seed())
        # Oja's rule is for tables so wide that a long window would defeat it.
        lean = self.solver == "oja" and not self.recalibrate_every
        self._recent: deque[Floats] = deque(maxlen=min(self.window, LEAN_WINDOW) if lean else self.window)
        self._observed = np.zeros(X.shape[1], bool)  # the columns that have had a value
        self.__dict__.pop("_projection", None)
        self.n_samples_seen_ = 0
        self.corrections_: list[float] = []

    def _named(self, X: Floats) -> Any:
        """So that the screen matches columns by name."""
        return X if self._labels is None else pd.DataFrame(X, columns=self._labels)

    def _absorb(self, X: Floats) -> None:
        X = X[~np.isnan(X).all(axis=1)]
        if self._screen is not None and len(X):
            named = self._named(X)
            X = np.asarray(self._screen.repair(named))[~self._screen.flags(named)[1]]
        X = self._without_gaps(X)
        while len(X):
            every = self.recalibrate_every
            part, X = np.split(X, [every - self.n_samples_seen_ % every if every else len(X)])
            self._state = self._updated(part)
            self._recent.extend(row.copy() for row in part[-self.window :])
            self.n_samples_seen_ += len(part)
            self.__dict__.pop("_projection", None)
            if every and self.n_samples_seen_ % every == 0:
                self._recalibrate()

    def _without_gaps(self, X: Floats) -> Floats:
        """A column that starts late counts as having rested at the mean of its first values until then."""
        gaps = np.isnan(X)
        if (late := ~self._observed & ~gaps.all(axis=0)).any():
            level = np.nanmean(X[:, late], axis=0)
            for earlier in (self._state.mean, *self._recent):
                earlier[late] = level
            self._observed |= late
        if not gaps.any():
            return X
        return GapFiller(donors_of(np.vstack([*self._recent, X]), self._seed()), len(X))(X)[0]

    def _updated(self, X: Floats) -> Scatter | Oja:
        retention = 1 - self.forgetting
        if isinstance(self._state, Oja):
            return self._state.updated(X, self.scale, retention)
        if not self.forgetting:
            return self._state + Scatter.of(X)
        weights = retention ** np.arange(len(X))[::-1]
        return self._state.faded(retention ** len(X)) + Scatter.weighted(X, weights)

    def _recalibrate(self) -> None:
        recent = Scatter.of(np.array(self._recent))
        if not varies(recent.mean, recent.mean + recent.deviation).any():
            return  # a plant at rest has no components to start again from
        before = self.components_
        if isinstance(self._state, Oja):
            exact = principal_components(recent, self.scale).top(len(self._state.basis))
            self._state = Oja(recent.count, recent.mean, recent.deviation**2, exact.axes, exact.variances)
        else:
            self._state = recent
        del self._projection
        self.corrections_.append(subspace_angle(before, self.components_))

    @cached_property
    def _projection(self) -> FittedPCA:  # type: ignore[override]
        """Computed when first needed, so that a batch costs no decomposition."""
        state = self._state
        if isinstance(state, Oja):
            leading = state.components(self.scale).top(int(self.n_components or 1))
            return FittedPCA(np.ones(len(state.mean), bool), state.mean, leading)
        live = varies(state.mean, state.mean + state.deviation) if state.count else self._observed
        if not live.any():
            raise InputError("no column has varied yet, so there are no components.")
        own = Scatter(state.count, state.mean[live], state.root[:, live], state.hidden[live])
        components = principal_components(own, self.scale)
        return FittedPCA(live, state.mean, self._leading(components, np.array(self._recent)[:, live]))
