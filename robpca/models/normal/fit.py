"""Learn the model of normal from a sample: set bad cells aside, find the clouds, and choose a judge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from robpca.execution.runtime import one_blas_thread
from robpca.models.factor_analysis.fit import fit_factor_model
from robpca.models.factor_analysis.model import Inspection
from robpca.models.kinds import Kinds, infer_kinds
from robpca.models.mixture.cells import learn_limits
from robpca.models.mixture.fit import held_out_rows
from robpca.models.normal.cloud_search import (
    ROWS_FOR_AXIS,
    ROWS_FOR_COLUMN,
    Search,
    search_clouds,
    several_clouds,
)
from robpca.models.normal.dynamics import first_dynamics, learn_dynamics
from robpca.models.normal.gross_errors import (
    APART,
    DIRTY,
    HABIT,
    at_random_times,
    rejects_a_curve,
    scattered_spikes,
    without_gross_errors,
)
from robpca.models.normal.model import Clouds, Normal
from robpca.models.normal.modes import OUTLYING, visits
from robpca.models.normal.outlying import MINORITY, MOST_EVENTS, is_routine
from robpca.models.normal.steps import Steps, shows_order, usual_steps
from robpca.models.scale import Scale
from robpca.models.tags import Tag, limits_of
from robpca.numerics.arrays import Bools, Floats, row_sums, rows_at, some_rows, zero_gaps

CLOUD_ROWS, LEAST_ROWS = 4000, 120  # that clouds are fitted on; that time and full covariances need
GLANCE_ROWS = 1200  # enough to see whether there is more than one cloud
AGREED = 0.95  # share of the outlying rows
WIDEST_MIXTURE, WIDEST_DYNAMICS = 64, 300  # columns
MOST_GAPS = 6  # in the average row; past it, conditioning every cloud is slow and says little
CALMEST = 0.1  # share of the columns; if so many hardly jump, the table cannot be very dirty
RESTLESS = 0.06  # share of a column's steps; with so many jumps, time alone may take spikes for its habit
LEAST_GROUP = 0.02  # share of the rows that could be a mode
INFLATED = 2.0  # times a column's deviation, once outlying rows count towards it
FOREIGN = 0.25  # share of a cloud's rows that the factor model rejects
TWIN, LONE_TWIN = 0.995, 5.0  # correlation; times further from 1 that those of the rest are
MOST_TWINS = 4  # a reading, its filled copy, and those in other units


@one_blas_thread()
def fit_normal(
    X: Floats, follows: Bools, tags: Sequence[Tag], seed: int = 0
) -> tuple[Normal, Inspection | None]:
    """`X` is stretches of rows, with NaN for gaps. `follows` marks the rows that continue a stretch.

    Where the factor model judges and has seen all of `X` as it stands, its inspection comes too.
    """
    given, X = X, _within_limits(X, tags)
    in_order = shows_order(X, follows)
    kinds = infer_kinds(X, follows if in_order else None, tags)
    timed = in_order and _is_tall(X) and X.shape[1] <= WIDEST_DYNAMICS
    first = _FirstLook.by_time(X, follows, kinds) if timed else _FirstLook(X, X)
    normal, rate, single = _fit_rows(X, first, kinds, in_order, seed)
    known = single if single and single.values is given else None
    X, sound = first.values, first.sound
    normal = replace(normal, usual_step=usual_steps(X, follows) if in_order else None)
    if not timed:
        return normal, known
    if (first.spread > INFLATED * normal.scale.spread).any():
        # Beside a shutdown every spike looked small, and would now pass for its column's habit.
        X = np.where(normal.inspect(X).row_flags[:, None], np.nan, X)
        sound = _without_spikes(X, follows, kinds, normal.scale)[0]
    return replace(normal, dynamics=learn_dynamics(X, sound, follows, kinds, normal.scale, rate)), known


def _within_limits(X: Floats, tags: Sequence[Tag]) -> Floats:
    """With gaps for the readings that the tags rule out, unless nothing of a column would be left."""
    if (limits := limits_of(tags)) is None:
        return X
    outside = (limits[0] > X) | (limits[1] < X)
    return np.where(outside & (~outside & ~np.isnan(X)).any(axis=0), np.nan, X)


def _is_tall(X: Floats) -> bool:
    return len(X) >= max(ROWS_FOR_COLUMN * X.shape[1], LEAST_ROWS)


@dataclass(frozen=True)
class _FirstLook:
    """Bad cells must be out before clouds are counted. Time shows them best, unless they are everywhere."""

    values: Floats  # with gaps for spikes that are so many that time would take them for a habit
    sound: Floats  # with the other spikes mended
    rate: float = 0.0  # the share of those
    clean: bool = False  # so few cells jump that no other witness is needed
    spread: Floats | float = 0.0  # of each column, against which the spikes were held

    @classmethod
    def by_time(cls, X: Floats, follows: Bools, kinds: Kinds) -> _FirstLook:
        scale = Scale.of(X, kinds)
        jumps = (np.abs(Steps.of(X, follows, kinds, scale.spread).size) > 1).mean(axis=1) * kinds.smooth
        calm = np.quantile(jumps[kinds.smooth], CALMEST) if kinds.smooth.any() else 1.0
        if (restless := jumps > RESTLESS + APART * calm).any():
            X = np.where(at_random_times(scattered_spikes(X, kinds) & restless), np.nan, X)
            scale = Scale.of(X, kinds)
        return cls(X, *_without_spikes(X, follows, kinds, scale), bool(calm < 2 * DIRTY), scale.spread)


def _fit_rows(
    X: Floats, first: _FirstLook, kinds: Kinds, in_order: bool, seed: int
) -> tuple[Normal, float, Inspection | None]:
    """The model that judges each row alone, the share of bad cells, and a factor model's view of some rows.

    That is the factor model for a single cloud, and for a table too wide, short or empty for a mixture.
    """
    linear, p, rate = kinds.unwound(X), X.shape[1], first.rate
    some = some_rows(np.flatnonzero(row_sums(~np.isnan(X))), CLOUD_ROWS, seed)
    suits_mixture = _is_tall(X) and p <= WIDEST_MIXTURE and np.isnan(X[some]).mean() * p <= MOST_GAPS
    factors = cache(partial(fit_factor_model, linear, seed))
    glance = cache(lambda: factors().inspect(rows_at(linear, some_rows(some, GLANCE_ROWS, seed))))
    mixture_first = suits_mixture and (first.clean or rejects_a_curve(glance()))
    if not mixture_first and _is_one_cloud(glance(), kinds, in_order):
        return _by_one_cloud(glance(), kinds, rate)
    if not suits_mixture:
        single = factors().inspect(rows_at(linear, some)).with_curves()
        rows = np.where(_habits(single), single.values, single.standing)
        search = search_clouds(rows, kinds, in_order, seed, single.row_flags)
        return _by_factors(single, kinds, search), rate, single
    rows = first.sound[some]
    if not first.clean:
        rows, rate = without_gross_errors(rows, factors().inspect(linear[some]), kinds, rate)
    if not in_order:
        rows = np.where(scattered_spikes(first.sound[some], kinds), np.nan, rows)
    search = search_clouds(rows, kinds, in_order, seed)
    # The factor model serves a single cloud, provided that it rejects the outlying ones too.
    if len(search.mixture) == 1 and (
        search.normal.all() or factors().inspect(linear[some[~search.normal]]).row_flags.mean() > AGREED
    ):
        return _by_one_cloud(glance(), kinds, rate)
    return _by_mixture(search, kinds, rate), rate, None


def _by_one_cloud(single: Inspection, kinds: Kinds, rate: float) -> tuple[Normal, float, Inspection]:
    single = single.with_curves()
    return _by_factors(single, kinds), rate, single


def _without_spikes(X: Floats, follows: Bools, kinds: Kinds, scale: Scale) -> tuple[Floats, float]:
    """The rows with the spikes mended that time alone shows, and their share of the cells."""
    spikes = first_dynamics(X, follows, kinds, scale).find(X, follows, kinds, scale)
    sound = X.copy()
    sound[spikes.row, spikes.column] = spikes.expected
    return sound, len(spikes.row) / X.size


def _is_one_cloud(single: Inspection, kinds: Kinds, in_order: bool) -> bool:
    """Whether the factor model has told all: what it rejects is no mode, and the rest has none."""
    if len(single.values) < 2 * ROWS_FOR_AXIS:
        return True
    recurs = in_order and (
        visits(np.flatnonzero(single.row_flags)) > MOST_EVENTS or is_routine(single.row_flags)
    )
    if single.row_flags.mean() > (LEAST_GROUP if recurs else MINORITY):
        return False
    return not (_habits(single).any() or several_clouds(single, kinds))


def _habits(single: Inspection) -> Bools:
    """The flagged cells of columns that have so many that their repair would hide a mode."""
    flagged = single.cell_flags.mean(axis=0)
    usual = np.quantile(flagged, 0.5, method="lower") if len(flagged) > 1 else 0.0
    return single.cell_flags & (flagged > HABIT + 2 * usual)


def _by_mixture(search: Search, kinds: Kinds, rate: float) -> Normal:
    normal = np.flatnonzero(search.normal)
    unseen = normal[held_out_rows(len(normal))]
    limits, unexplained = learn_limits(search.mixture, search.points[unseen], search.observed[unseen], rate)
    return Normal(kinds, search.scale, unexplained, None, Clouds(*search.clouds(), limits=limits))


def _by_factors(single: Inspection, kinds: Kinds, search: Search | None = None) -> Normal:
    model, clouds = single.model, None
    scale = (
        search.scale if search else Scale.of(single.sound if single.kept.any() else single.repaired, kinds)
    )
    if search and (len(search.mixture) > 1 or not search.normal.all()):
        mixture, mode = search.clouds()
        cloud, count = mixture.place(search.points).cloud, len(mixture)
        strange = single.row_flags | _habits(single).any(axis=1)
        rejected = np.bincount(cloud, strange, count) > FOREIGN * np.bincount(cloud, minlength=count)
        clouds = Clouds(
            mixture, mode, search.axes, rejected & (mode != OUTLYING), _habits(single).sum(axis=0) > 0
        )
    unexplained = np.minimum(model.factors.residual_variance * (model.scaling.spread / scale.spread) ** 2, 1)
    return Normal(kinds, scale, unexplained, model, clouds, _twins(single, scale))


def _twins(single: Inspection, scale: Scale) -> Floats | None:
    """Each column's closest copy, where a few repeat each other far more closely than the rest do."""
    p = single.values.shape[1]
    if not 2 < p <= WIDEST_DYNAMICS or single.kept.sum() < max(ROWS_FOR_AXIS, p):
        return None
    Z = scale.linear(single.values[single.kept])
    observed, Z = (~np.isnan(Z)).astype(float), zero_gaps(np.clip(Z, -6, 6))
    pairs, sums = np.maximum(observed.T @ observed, 1), Z.T @ observed
    squares = np.maximum((Z**2).T @ observed - sums**2 / pairs, 1e-9)
    correlation = (Z.T @ Z - sums * sums.T / pairs) / np.sqrt(squares * squares.T)
    correlation *= pairs >= ROWS_FOR_AXIS
    np.fill_diagonal(correlation, 0)
    if np.abs(correlation).max() <= TWIN:
        return None
    family = np.clip(len(pairs) // 4, 2, MOST_TWINS)
    second, first = np.sort(np.abs(correlation), axis=0)[[-family, -1]]
    paired = (first > TWIN) & (1 - second > LONE_TWIN * (1 - first))
    # Of several, the one that is most often there to vouch.
    twin = (np.abs(correlation) + pairs * (np.abs(correlation) > TWIN)).argmax(axis=0)
    own = np.arange(len(twin))
    slope = correlation[twin, own] * np.sqrt(squares[own, twin] / squares[twin, own])
    intercept = (sums[own, twin] - slope * sums[twin, own]) / pairs[own, twin]
    return np.array([np.where(paired, twin, -1), slope, intercept]) if paired.any() else None
