"""What a monitor learns from its baseline.

The statistic is the Mahalanobis distance of a row from what its last `lags` rows predict, smoothed over
time. Its limit comes from contiguous blocks of the baseline that the fit did not see.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy import special

from robpca.core.arrays import Bools, Floats, Ints, mean_and_deviation, row_sums, spread_sample, zero_gaps
from robpca.core.chunks import SAMPLE_CELLS, SAMPLE_ROWS, Chunked, merge
from robpca.core.components import Components, principal_components
from robpca.core.runs import Repeats
from robpca.core.scatter import Scatter
from robpca.errors import InputError
from robpca.monitoring.gaussian import Gaussian
from robpca.monitoring.loadings import LoadingLimits
from robpca.robust.model import RobustModel

FOLDS = 5
LEAST_ROWS = 20
STRETCHES = 10  # a long baseline is sampled in this many runs of rows
STEP_VARIANCE = 0.25  # added to a set point or a flag, whose every change would otherwise be an alarm
HELD_ROWS = 5
MOSTLY_COMPLETE = 0.6


@dataclass(frozen=True)
class Habits:
    """How each column behaved in the baseline."""

    blank: Floats  # share of gaps
    mean_run: Floats  # of one repeated value
    longest_run: Ints
    wander: Floats  # the largest mean miss over a held-out stretch
    stretch: int  # rows in such a stretch
    stepped: Bools


@dataclass(frozen=True)
class Watch:
    lags: int
    smoothing: float
    alpha: float
    joint: Gaussian  # of a row and its lags
    past: Gaussian | None  # of the lags alone
    usual: float  # the statistic's mean
    limit: float
    t2_limit: float
    q_limit: float
    held_out_alarms: Bools
    habits: Habits
    loadings: LoadingLimits | None

    def allowed_alarms(self, rows: int) -> int:
        """Alarms come in bursts, so go by the worst held-out stretch of that length as well as by chance."""
        counts = np.r_[0, np.cumsum(self.held_out_alarms)]
        length = min(rows, len(counts) - 1)
        worst, expected = (counts[length:] - counts[:-length]).max() * rows / length, self.alpha * rows
        return int(min(max(1.5 * worst, 2 * expected + 4 * expected**0.5) + 3, rows / 2))

    def distances(self, windows: Floats) -> tuple[Floats, Floats]:
        return _distances(self.joint, self.past, windows)


def check_options(alpha: float, lags: int, smoothing: float, window: int | None) -> None:
    for problem, valid in {
        "alpha must be between 0 and 0.5, such as 0.01": 0 < alpha < 0.5,
        "lags must be a whole number from 0 to 50": lags in range(51),
        "smoothing is the newest row's weight, above 0 and at most 1": 0 < smoothing <= 1,
        "window must be at least 10 rows": window is None or window >= 10,
    }.items():
        if not valid:
            raise InputError(f"{problem}.")


def lagged(X: np.ndarray, lags: int) -> np.ndarray:
    """Each row from the `lags`-th on, followed by the rows before it, newest first."""
    return np.hstack([X[lags - i : len(X) - i] for i in range(lags + 1)]) if lags else X


def smoothed(values: Floats, weight: float, start: float) -> Floats:
    if weight == 1:
        return values
    return np.fromiter(
        accumulate(values.tolist(), lambda old, new: old + weight * (new - old), initial=start), float
    )[1:]


def t2_and_q(components: Components, X: Floats) -> tuple[Floats, Floats]:
    """Hotelling's T² within the components, and the squared residual Q off them."""
    with np.errstate(over="ignore", invalid="ignore"):
        scores = components.scores(X)
        residual = zero_gaps(components.standardise(X) - scores @ components.axes)
        return row_sums(scores**2 / components.variances), row_sums(residual**2)


def _distances(joint: Gaussian, past: Gaussian | None, windows: Floats) -> tuple[Floats, Floats]:
    """The unsmoothed statistic, and the miss of each cell of the newest row. A gap adds its expected 1."""
    p = windows.shape[1] - (len(past.mean) if past else 0)
    distance, miss = joint.measure(windows)
    if past:
        distance = np.maximum(distance - past.measure(windows[:, p:])[0], 0)
    return distance + row_sums(np.isnan(windows[:, :p])), miss[:, :p]


def learn_watch(
    source: Chunked,
    model: RobustModel,
    components: Components,
    *,
    alpha: float = 0.01,
    lags: int = 0,
    smoothing: float = 1.0,
    window: int | None = None,
) -> Watch:
    """`model` sets the baseline's own bad cells and rows aside. `components` give T² and Q."""
    check_options(alpha, lags, smoothing, window)
    p = len(components.mean)
    sound, repaired = _baseline(source, model, lags)
    n = len(sound)
    if components.rows - 1 <= len(components) < p:
        raise InputError(
            f"{len(components)} components of {components.rows:.0f} rows leave no residual to monitor. "
            "Give more rows, or fewer components."
        )
    if n < LEAST_ROWS:
        raise InputError(
            f"the baseline has {n} usable rows, too few to measure the residual and set a limit on it. "
            f"Give at least {LEAST_ROWS}, and better 200."
        )
    blank, mean_run, longest_run = _runs(source)
    stepped = ~np.isnan(model.scaling.ordinary[0]) & (mean_run >= HELD_ROWS)
    scale = np.tile(mean_and_deviation(repaired[:, :p])[1], lags + 1)
    complete = ~np.isnan(sound).any(axis=1)
    train = complete if complete.mean() >= MOSTLY_COMPLETE else np.ones(n, bool)
    # A repaired cell lacks its noise, which would make the rest look tighter than it is.
    lost = (
        np.isnan(sound[train, :p]).mean(axis=0)
        * model.factors.miss_variance
        * (model.scaling.spread / scale[:p]) ** 2
    )
    extra = np.tile(STEP_VARIANCE * stepped + lost, lags + 1)

    def fit(rows: Bools) -> tuple[Gaussian, Gaussian | None]:
        X = repaired[rows & train if (rows & train).sum() >= rows.sum() / 3 else rows]
        return Gaussian.of(X, scale, extra), Gaussian.of(X[:, p:], scale[p:], extra[p:]) if lags else None

    def unseen() -> Iterator[tuple[Floats, ...]]:
        for block in np.array_split(np.arange(n), FOLDS):
            others = np.ones(n, bool)
            others[block] = False
            own = principal_components(Scatter.of(repaired[others, :p]), bool((components.scale != 1).any()))
            yield (
                *_distances(*fit(others), sound[block]),
                *t2_and_q(own.top(len(components)), sound[block, :p]),
            )

    distance, miss, t2, q = map(np.concatenate, zip(*unseen(), strict=True))
    usual = float(distance.mean())
    statistic = smoothed(distance, smoothing, usual)
    limit = _limit(statistic, alpha)
    if n * alpha < 2 and not lags and smoothing == 1 and 2 * p <= n:  # exact for independent Gaussian rows
        limit = max(limit, p * (n * n - 1) / (n * (n - p)) * special.fdtri(p, n - p, 1 - alpha))

    stretches = np.array_split(miss, STRETCHES)
    wander = np.abs([stretch.mean(axis=0) for stretch in stretches]).max(axis=0)
    habits = Habits(blank, mean_run, longest_run, wander, len(stretches[0]), stepped)
    limits = limit, _limit(t2, alpha), _limit(q, alpha)
    loadings = LoadingLimits.of(sound[:, :p], window)
    return Watch(
        lags, smoothing, alpha, *fit(np.ones(n, bool)), usual, *limits, statistic > limit, habits, loadings
    )


def _baseline(source: Chunked, model: RobustModel, lags: int) -> tuple[Floats, Floats]:
    """Lagged rows with no outlying row in them: with NaN for bad cells, and repaired."""
    size = min(SAMPLE_ROWS, max(SAMPLE_CELLS // len(model.scaling.centre), 500))
    length = source.rows if source.rows <= size else size // STRETCHES
    starts = [0] if source.rows <= size else length * spread_sample(source.rows // length, STRETCHES, 0)
    sound, repaired = [], []
    for start in starts:
        seen = model.inspect(source.take(np.arange(start, start + length)))
        # A row with one bad cell is often part of an event that has moved its other cells a little too.
        spotless = seen.kept & ~seen.cell_flags.any(axis=1)
        usable = spotless if spotless.mean() >= MOSTLY_COMPLETE else seen.kept
        whole = lagged(usable[:, None], min(lags, length)).all(axis=1)
        sound.append(lagged(np.where(seen.lost, np.nan, seen.values), min(lags, length))[whole])
        repaired.append(lagged(seen.repaired, min(lags, length))[whole])
    return np.vstack(sound), np.vstack(repaired)


def _limit(held_out: Floats, alpha: float) -> float:
    """A quantile; where too few rows lie beyond it, that of a gamma distribution with the same moments."""
    mean, variance = held_out.mean(), held_out.var(ddof=1)
    if len(held_out) * alpha >= 2 or not variance > 0:
        return float(np.quantile(held_out, 1 - alpha))
    return float(variance / mean * special.gammaincinv(mean**2 / variance, 1 - alpha))


def _runs(source: Chunked) -> tuple[Floats, Floats, Ints]:
    runs, readings, total = merge(source.map(Repeats.of)).joined()
    longest = np.zeros(len(total), int)
    np.maximum.at(longest, runs.column, runs.count)
    return 1 - readings / source.rows, readings / np.maximum(total, 1), longest
