"""Alarm limits from held-out values, and whether a baseline is long enough to have any."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import special

from robpca.errors import InputError
from robpca.numerics.arrays import Floats, leading_axes, mean_and_deviation

LEAST_ROWS, LEAST_ROWS_WITH_MEMORY, AMPLE_ROWS = 10, 50, 200
LEAST_INDEPENDENT, LEAST_SLOW_ROWS = 4, 100
LEAST_BEYOND = 2  # held-out rows above a quantile, for it to mean anything


def check_baseline(X: Floats, lags: int, smoothing: float) -> None:
    """Refuse usable rows that are too few, or in which the process has barely moved."""
    rows, least = len(X), LEAST_ROWS_WITH_MEMORY if lags or smoothing < 1 else LEAST_ROWS
    if rows < least:
        raise InputError(
            f"the baseline has {rows} usable rows, too few to measure the residual and set a limit on it. "
            f"Give at least {least}, and better {AMPLE_ROWS}."
        )
    if independent_rows(X) < LEAST_INDEPENDENT:
        problem = f"the baseline's {rows:,} usable rows change too slowly to show the range of the process"
        if rows < LEAST_SLOW_ROWS:
            raise InputError(f"{problem}. Give a longer stretch.")
        if not lags:  # a row's lags tell where a slow process has got to
            warnings.warn(f"{problem}. Expect more false alarms, or give a longer stretch.", stacklevel=5)


def independent_rows(X: Floats) -> float:
    """How many independent rows these are worth, by the autocorrelation of their first component."""
    mean, deviation = mean_and_deviation(X)
    Z = (X - mean) / deviation
    scores = Z @ leading_axes(Z, 1)[1][0]
    memory = scores[1:] @ scores[:-1] / max(scores @ scores, 1e-300)
    memory = np.clip(memory * (1 + 3 / len(X)), 0, 1)  # a short series understates it
    return float(len(X) * (1 - memory) / (1 + memory))


def held_out_limit(values: Floats, alpha: float) -> float:
    """A quantile; where too few rows lie beyond it, that of a gamma distribution with the same moments."""
    mean, variance = values.mean(), values.var(ddof=1)
    if len(values) * alpha >= LEAST_BEYOND or not variance > 0:
        return float(np.quantile(values, 1 - alpha))
    return float(variance / mean * special.gammaincinv(mean**2 / variance, 1 - alpha))


def alarm_limit(statistic: Floats, X: Floats, alpha: float, smoothing: float) -> float:
    """The limit for the held-out `statistic` of rows `X`, raised if it rests on few independent values."""
    (n, p), limit, mean = X.shape, held_out_limit(statistic, alpha), float(statistic.mean())
    if n * alpha < LEAST_BEYOND and smoothing == 1 and 2 * p <= n:
        # Hotelling's limit, which is exact for independent Gaussian rows.
        limit = max(limit, float(p * (n * n - 1) / (n * (n - p)) * special.fdtri(p, n - p, 1 - alpha)))
    if n >= AMPLE_ROWS and smoothing == 1:
        return limit
    independent = min(n * smoothing / (2 - smoothing), independent_rows(X) if n < AMPLE_ROWS else n)
    return mean + (limit - mean) * _widening(max(independent, LEAST_INDEPENDENT), alpha)


def _widening(count: float, alpha: float) -> float:
    """How much wider Student's prediction limit from `count` values is than the normal quantile."""
    return float(special.stdtrit(count - 1, alpha) / special.ndtri(alpha) * np.sqrt(1 + 1 / count))
