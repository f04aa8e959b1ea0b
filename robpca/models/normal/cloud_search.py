"""Find a table's clouds, with the groups of rows that do not belong set aside."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.models.factor_analysis.model import Inspection
from robpca.models.kinds import Kinds
from robpca.models.mixture.clouds import Mixture
from robpca.models.mixture.conditionals import condition
from robpca.models.mixture.fit import grow_mixture, held_out_rows, of_groups, refine
from robpca.models.normal.modes import OUTLYING, merge_clouds, modes_of
from robpca.models.normal.outlying import Rows, set_aside
from robpca.models.scale import Scale
from robpca.numerics.arrays import Bools, Floats, Ints, blocks, leading_axes, row_sums, zero_gaps

ROWS_FOR_COLUMN = 15  # that a full covariance needs
LEADING, ROWS_FOR_AXIS = 8, 30  # components in which the clouds of other tables are sought
GLANCE_CLOUDS = 4  # two rounds of splits, since the first cut may miss
RIDGE = 1e-2  # of a column's variance: no relation is taken to be tighter
WIDEST = 6.0  # deviations at which a value is cut, so that a spike cannot bend the single cloud
SEARCHES = 3  # a shutdown inflates every deviation, and so hides the clouds and any lesser event


@dataclass(frozen=True)
class Search:
    scale: Scale  # of the normal rows
    axes: Floats | None  # the leading components, if the clouds lie in those
    points: Floats  # every row's coordinates, with gaps filled
    observed: Bools  # the cells that were no gaps, nor set aside
    floor: Floats  # the least variance of each coordinate
    mixture: Mixture  # of the normal rows, without their held-out stretches
    outlying: Ints  # for each row, a number for its outlying cloud, or -1

    @property
    def normal(self) -> Bools:
        return self.outlying < 0

    def clouds(self) -> tuple[Mixture, Ints]:
        """The normal clouds, fitted to all their rows, then the outlying ones; and the mode of each."""
        normal = self.normal
        mixture = refine(self.mixture, self.points[normal], self.floor)
        mode = modes_of(mixture)
        if normal.all():
            return mixture, mode
        rest = of_groups(self.points[~normal], self.outlying[~normal], self.floor)
        weights = np.r_[mixture.weights * normal.mean(), rest.weights * (1 - normal.mean())]
        both = Mixture(
            weights, np.r_[mixture.means, rest.means], np.r_[mixture.covariances, rest.covariances]
        )
        return both, np.r_[mode, np.full(len(rest), OUTLYING)]


def several_clouds(single: Inspection, kinds: Kinds) -> bool:
    """A quick look at the leading components of the rows that the factor model has kept and repaired."""
    # Single precision is ample for a glance, and halves its time for a wide table.
    Z: Floats = np.empty(single.sound.shape, np.float32)
    for rows in blocks(len(Z), Z.shape[1]):
        Z[rows] = single.model.scaling.apply(single.sound[rows])[0]
    Z -= Z.mean(axis=0)
    Z *= kinds.smooth / np.maximum(np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z)), 1e-9)
    points = (Z @ _leading(Z).T).astype(float)
    return len(grow_mixture(points, np.full(points.shape[1], RIDGE), GLANCE_CLOUDS)) > 1


def search_clouds(
    X: Floats, kinds: Kinds, in_order: bool, seed: int, rejected: Bools | None = None
) -> Search:
    """Given the rows that a factor model `rejected`, it looks in the leading components of complete rows."""
    outlying = np.full(len(X), -1)
    floor: Floats
    points: Floats
    for search in range(SEARCHES):
        normal, axes = outlying < 0, None
        scale = Scale.of(X[normal], kinds)
        if rejected is not None:
            Z = scale.linear(X)
            axes = _leading((Z[normal] - Z[normal].mean(axis=0)) * kinds.smooth)
            points, floor = Z @ axes.T, np.full(len(axes), RIDGE)
        else:
            X, floor = _without_gross_cells(X, scale), _floor(kinds, scale)
            points = Z = _completed(scale.apply(X), normal, floor, seed)
        mixture = grow_mixture(points[normal], floor)
        for _ in range(2 if len(mixture) > 1 and np.isnan(X).any() else 0):
            points[normal] = _drawn(mixture, points[normal], ~np.isnan(X[normal]), seed)
            mixture = refine(mixture, points[normal][~held_out_rows(normal.sum())], floor)
        if search == SEARCHES - 1 or len(mixture) == 1:
            break
        cloud = mixture.place(points[normal]).cloud
        rows = Rows(
            Z[normal][:, kinds.smooth],
            points[normal],
            floor,
            None if rejected is None else rejected[normal],
            in_order,
        )
        aside = set_aside(rows, merge_clouds(mixture)[cloud], int((~normal).sum()))
        if not (aside.rows.any() or aside.cells.any()):
            break
        outlying[np.flatnonzero(normal)[aside.rows]] = outlying.max() + 1 + cloud[aside.rows]
        if aside.cells.any():
            X = X.copy()
            X[normal] = np.where(aside.cells, np.nan, X[normal])
    return Search(scale, axes, points, ~np.isnan(X), floor, mixture, outlying)


def _without_gross_cells(X: Floats, scale: Scale) -> Floats:
    """A run of them would earn a cloud of its own. Where a whole row is as far out, it may be a shutdown."""
    gross = scale.beyond(X, np.arange(X.shape[1]))
    gross &= (row_sums(gross) == 1)[:, None]
    return np.where(gross, np.nan, X) if gross.any() else X


def _floor(kinds: Kinds, scale: Scale) -> Floats:
    """A state, a burst or a counter gets so much that no cloud can gain by following it."""
    rounding = np.minimum(kinds.resolution / scale.spread, 2) ** 2 / 4
    return np.where(kinds.are("continuous", "angle"), RIDGE + rounding, 1.0)


def _leading(centred: Floats) -> Floats:
    return leading_axes(centred, max(min(LEADING, len(centred) // ROWS_FOR_AXIS), 1))[1]


def _completed(Z: Floats, normal: Bools, floor: Floats, seed: int) -> Floats:
    """With the gaps drawn from a single cloud."""
    observed = ~np.isnan(Z)
    if observed.all():
        return Z
    Z, complete = zero_gaps(Z), normal & observed.all(axis=1)
    enough = complete.sum() >= ROWS_FOR_COLUMN * Z.shape[1]
    for _ in range(1 if enough else 3):
        known = np.clip(Z[complete if enough else normal], -WIDEST, WIDEST)
        Z = _drawn(of_groups(known, np.zeros(len(known), int), floor), Z, observed, seed)
    return Z


def _drawn(mixture: Mixture, Z: Floats, observed: Bools, seed: int) -> Floats:
    """Gaps get a draw from what their row predicts. Expected values would make a flat cloud."""
    rows, Z = np.flatnonzero(row_sums(~observed)), Z.copy()
    cells = condition(mixture, Z[rows], observed[rows], ~observed[rows])
    noise = np.random.default_rng(seed).standard_normal(cells.expected.shape)
    Z[rows] = np.where(observed[rows], Z[rows], cells.expected + np.minimum(cells.deviation, 1) * noise)
    return Z
