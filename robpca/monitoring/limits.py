"""Alarm limits from held-out values, and whether a baseline is long enough to have any."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import special

from robpca.errors import InputError
from robpca.models.baseline.model import smoothed
from robpca.numerics.arrays import Bools, Floats, leading_axes, mean_and_deviation, quantiles

# Two rows for each held-out block; ten, where rows lean on earlier ones; two beyond the default quantile.
LEAST_ROWS, LEAST_ROWS_WITH_MEMORY, AMPLE_ROWS = 10, 50, 200
LEAST_INDEPENDENT, LEAST_SLOW_ROWS = 4, 100  # fewer show no range; from so many rows that is only a warning
LEAST_BEYOND = 2  # held-out rows above a quantile, for it to mean anything
LEAST_MARGIN, LEAST_LIMIT = 1.01, 0.5  # for a statistic that never moves, as in a table of flags
HABIT = 0.002  # a sensor's limit is in proportion to the residual that this share of its readings pass
LONG_ROWS = LEAST_BEYOND / HABIT  # enough to measure that
# The row's share of the false alarms; the sensors have the rest. In one cloud the row's distance is the
# sharper test. Among modes, its limit is set by the wildest column.
ROW_SHARE, ROW_SHARE_AMONG_MODES = 0.9, 0.1


@dataclass(frozen=True)
class Limits:
    row: float
    sensors: Floats | None  # a short baseline gives none

    @classmethod
    def of(
        cls, distance: Floats, residual: Floats, X: Floats, alpha: float, smoothing: float, modal: bool
    ) -> Limits:
        """From the held-out `distance` and `residual` of rows `X`."""
        distance, square = _smoothed(distance, residual, smoothing)
        if len(X) < (AMPLE_ROWS if modal else LONG_ROWS):
            return cls(alarm_limit(distance, X, alpha, smoothing), None)
        habit = quantiles(np.where(residual != 0, square, np.nan), 1 - HABIT)
        habit = np.fmax(habit, _by_chance(1, HABIT, smoothing))
        share = ROW_SHARE_AMONG_MODES if modal else ROW_SHARE
        worst = alarm_limit((square / habit).max(axis=1), X, alpha * (1 - share), smoothing)
        return cls(alarm_limit(distance, X, alpha * share, smoothing), habit * worst)

    @classmethod
    def of_borrower(cls, distance: Floats, residual: Floats, alpha: float, smoothing: float) -> Limits:
        """For a short period that has borrowed its variation. Its own rows would set them too tight."""
        (distance, square), q = _smoothed(distance, residual, smoothing), residual.shape[1]
        row = max(held_out_limit(distance, alpha / 2), _by_chance(q, alpha / 2, smoothing))
        return cls(row, np.maximum(square.max(axis=0), _by_chance(1, alpha / 2 / q, smoothing)))

    def alarms(self, distance: Floats, residual: Floats, smoothing: float) -> Bools:
        distance, square = _smoothed(distance, residual, smoothing)
        sensors = np.inf if self.sensors is None else self.sensors
        return (distance > self.row) | (square > sensors).any(axis=1)


def _by_chance(dimensions: int, alpha: float, smoothing: float) -> float:
    """The limit on the smoothed squared distance of independent Gaussian rows."""
    rows = (2 - smoothing) / smoothing
    return float(special.chdtri(dimensions * rows, alpha) / rows)


def _smoothed(distance: Floats, residual: Floats, smoothing: float) -> tuple[Floats, Floats]:
    return smoothed(distance, smoothing, float(distance.mean())), smoothed(residual**2, smoothing, 0.0)


def check_baseline(X: Floats, lags: int, smoothing: float, alone: bool) -> None:
    """Refuse usable rows that are too few, or that stand `alone` and show a process that barely moves."""
    rows, least = len(X), LEAST_ROWS_WITH_MEMORY if lags or smoothing < 1 else LEAST_ROWS
    if rows < least:
        raise InputError(
            f"the baseline has {rows} usable rows, too few to measure the residual and set a limit on it. "
            f"Give at least {least}, and better {AMPLE_ROWS}."
        )
    if alone and independent_rows(X) < LEAST_INDEPENDENT:
        if rows < LEAST_SLOW_ROWS:
            raise InputError(
                f"the baseline's {rows} usable rows are too few, or change too slowly, to show the range of "
                "the process. Give more rows, from a longer stretch."
            )
        # A row's lags tell where a slow process has got to, and a slow cycle shows its range by repeating.
        if not lags and _crossings(_first_scores(X)) < LEAST_INDEPENDENT:
            warnings.warn(
                f"the baseline's {rows:,} usable rows change too slowly to show the range of the process. "
                "Expect more false alarms, or give a longer stretch.",
                stacklevel=6,
            )


def independent_rows(X: Floats) -> float:
    """How many independent rows these are worth, by the autocorrelation of their first component."""
    scores = _first_scores(X)
    correlation = scores[1:] @ scores[:-1] / np.maximum(scores @ scores, np.finfo(float).tiny)
    correlation = np.clip(correlation * (1 + 3 / len(X)), 0, 1)  # a short series understates it
    return float(len(X) * (1 - correlation) / (1 + correlation))


def _first_scores(X: Floats) -> Floats:
    mean, deviation = mean_and_deviation(X)
    Z = (X - mean) / deviation
    return Z @ leading_axes(Z, 1)[1][0]


def _crossings(scores: Floats) -> int:
    """How often they go from their lowest quarter to their highest, or back."""
    low, high = np.quantile(scores, [0.25, 0.75])
    return int(np.count_nonzero(np.diff(scores[(scores <= low) | (scores >= high)] >= high)))


def held_out_limit(values: Floats, alpha: float) -> float:
    """A quantile; where too few rows lie beyond it, that of a gamma distribution with the same moments."""
    mean, variance = values.mean(), values.var(ddof=1)
    if len(values) * alpha >= LEAST_BEYOND or not variance > 0:
        return float(np.quantile(values, 1 - alpha))
    return float(variance / mean * special.gammaincinv(mean**2 / variance, 1 - alpha))


def distance_limit(distance: Floats, p: int, alpha: float) -> float:
    """For held-out squared distances in `p` dimensions. If they are few, it is at least Hotelling's limit."""
    n, limit = len(distance), held_out_limit(distance, alpha)
    if n * alpha >= LEAST_BEYOND or 2 * p > n:
        return limit
    return max(limit, float(p * (n * n - 1) / (n * (n - p)) * special.fdtri(p, n - p, 1 - alpha)))


def alarm_limit(statistic: Floats, X: Floats, alpha: float, smoothing: float) -> float:
    """The limit for the held-out `statistic` of rows `X`, raised if it rests on few independent values."""
    (n, p), mean = X.shape, float(statistic.mean())
    short = smoothing == 1 and n < AMPLE_ROWS
    limit = distance_limit(statistic, p, alpha) if short else held_out_limit(statistic, alpha)
    limit = max(limit, LEAST_MARGIN * mean, LEAST_LIMIT)
    if n >= AMPLE_ROWS and smoothing == 1:
        return limit
    independent = min(n * smoothing / (2 - smoothing), independent_rows(X) if n < AMPLE_ROWS else n)
    return mean + (limit - mean) * _widening(max(independent, LEAST_INDEPENDENT), alpha)


def _widening(count: float, alpha: float) -> float:
    """How much wider Student's prediction limit from `count` values is than the normal quantile."""
    return float(special.stdtrit(count - 1, alpha) / special.ndtri(alpha) * np.sqrt(1 + 1 / count))
