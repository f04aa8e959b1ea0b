"""PCA of rows that arrive in batches."""

from __future__ import annotations

from collections import deque
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from robpca.core.arrays import Floats, varies
from robpca.core.choice import check_request
from robpca.core.components import principal_components, subspace_angle
from robpca.core.oja import Oja
from robpca.core.scatter import Scatter
from robpca.errors import InputError
from robpca.estimators.base import PCATransformer
from robpca.estimators.pca import RobustPCA
from robpca.methods import donors_of, filled
from robpca.projection import Projection

SPARE_AXES = 5  # Oja's rule tracks a few more than are asked for, which speeds up the last ones


class StreamingPCA(PCATransformer):
    """PCA with a running centre and scale. By default it equals `StandardPCA`, whatever the batches.

    Parameters
    ----------
    n_components : int, float or None
        None chooses by held-out cells of the last `window` rows. Oja's rule needs a count.
    scale : bool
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
        How many recent rows are kept. They also fill gaps, from 5 neighbours.
    random_state : int

    Attributes
    ----------
    n_samples_seen_ : int
    corrections_ : list of float
        The angle, in degrees, by which each recalibration turned the components.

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
        X = self._checked(X, reset=True, least_rows=2)
        self._start(X)._absorb(X)
        self._projection  # noqa: B018  # computed now, so that bad input fails in fit
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        first = not hasattr(self, "n_samples_seen_")
        X = self._checked(X, reset=first)
        (self._start(X) if first else self)._absorb(X)
        return self

    def _start(self, X: Floats) -> Self:
        check_request(self.n_components)
        for problem, valid in {
            "forgetting must be from 0 to under 0.5": 0 <= self.forgetting < 0.5,
            "solver must be 'exact' or 'oja'": self.solver in ("exact", "oja"),
            "Oja's rule needs a count for n_components": self.solver == "exact"
            or isinstance(self.n_components, Integral),
            "window and recalibrate_every must be at least 3": min(self.window, self.recalibrate_every or 3)
            >= 3,
        }.items():
            if not valid:
                raise InputError(f"{problem}.")
        screen = self.screen
        if screen is not None and not hasattr(screen, "n_features_in_"):
            screen = clone(screen).fit(X)
        self._screen = None if screen is None else screen.projection_
        self._state: Scatter | Oja = Scatter.of(X[:0])
        if self.solver == "oja":
            self._state = Oja.blank(int(self.n_components or 1) + SPARE_AXES, X.shape[1], self._seed())
        # Oja's rule is for tables so wide that a long window would defeat it.
        lean = self.solver == "oja" and not self.recalibrate_every
        self._recent: deque[Floats] = deque(maxlen=min(self.window, 50) if lean else self.window)
        self.n_samples_seen_ = 0
        self.corrections_: list[float] = []
        return self

    def _absorb(self, X: Floats) -> None:
        if self._screen is not None:
            X = self._screen.repair(X)[~self._screen.flags(X)[:, -1] & ~np.isnan(X).all(axis=1)]
        if np.isnan(X).any():
            X, kept = filled(donors_of(np.vstack([*self._recent, X]), self._seed()), X)
            X = X[kept]
        while len(X):
            every = self.recalibrate_every or self.n_samples_seen_ + len(X) + 1
            part, X = np.split(X, [every - self.n_samples_seen_ % every])
            self._state = self._updated(part)
            self._recent.extend(row.copy() for row in part[-self.window :])
            self.n_samples_seen_ += len(part)
            self.__dict__.pop("_projection", None)
            if self.n_samples_seen_ % every == 0:
                self._recalibrate()

    def _updated(self, X: Floats) -> Scatter | Oja:
        retention = 1 - self.forgetting
        if isinstance(self._state, Oja):
            return self._state.updated(X, self.scale, retention)
        if not self.forgetting:
            return self._state + Scatter.of(X)
        return self._state.faded(retention ** len(X)) + Scatter.weighted(
            X, retention ** np.arange(len(X))[::-1]
        )

    def _recalibrate(self) -> None:
        before, recent = self.components_, Scatter.of(np.array(self._recent))
        if isinstance(self._state, Oja):
            exact = principal_components(recent, self.scale).top(len(self._state.basis))
            self._state = Oja(recent.count, recent.mean, recent.deviation**2, exact.axes, exact.variances)
        else:
            self._state = recent
        del self._projection
        self.corrections_.append(subspace_angle(before, self.components_))

    @cached_property
    def _projection(self) -> Projection:  # type: ignore[override]
        """Computed when first needed, so that a batch costs no decomposition."""
        state = self._state
        if isinstance(state, Oja):
            leading = state.components(self.scale).top(int(self.n_components or 1))
            return Projection(np.ones(len(state.mean), bool), state.mean, leading)
        live = (
            varies(state.mean, state.mean + state.deviation)
            if state.count > 1
            else np.ones(len(state.mean), bool)
        )
        if not live.any():
            raise InputError("no column has varied yet, so there are no components.")
        own = Scatter(state.count, state.mean[live], state.root[:, live], state.hidden[live])
        components = principal_components(own, self.scale)
        return Projection(live, state.mean, self._leading(components, np.array(self._recent)[:, live]))
