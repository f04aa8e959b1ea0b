"""Codes that loggers write for "no value", such as -9999."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robpca.numerics.arrays import Bools, Floats
from robpca.numerics.levels import most_at_one_value

# A field filled with nines; and the fill values of NetCDF, instruments and floats at their limit.
_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999, 99999999, 999999999)
_HUGE = (1e20, 1e30, 1e32, 1e36, 9.96921e36, 9.9e37, 9.99e37, 1e38, 3.4028235e38, 1e99)
PLAUSIBLE = (99, 99.9, 99.99)  # as readings too, so each column must prove them for itself
LEAST_REPEATS = 3  # fewer may be spikes
UNMISTAKABLE = (
    *(sign * code for code in (*_NINES, *_HUGE, 32767, 2147483647) for sign in (-1, 1)),
    *(-99, -99.9, -99.99, -200, -999.25, -6999, -7999, -8888, -32768, 65535, -2147483648),
    *(6999, 7999),
)
CODES = (*UNMISTAKABLE, *PLAUSIBLE)
APART_SPREADS = 8.0  # from a baseline's centre: no reading lies so far by chance
FLOAT32_ERROR = 2e-6  # relative, after printing with six or seven digits


def is_code(X: Floats, code: float) -> Bools:
    """A code that has been through a 32-bit float is only close to itself."""
    if abs(code) > 1e10:
        return np.abs(X - code) <= FLOAT32_ERROR * abs(code)
    rounded = float(np.float32(code))
    return np.equal(X, code) | np.equal(X, rounded) if rounded != code else np.equal(X, code)


def find_codes(
    X: Floats, low: Floats, high: Floats, codes: Sequence[float]
) -> dict[tuple[int, float], Bools]:
    """Where each code occurs, by column. `low` and `high` are the columns' ranges."""
    listed = np.array(codes, float)[:, None]
    slack = FLOAT32_ERROR * np.abs(listed)
    possible = (low - slack <= listed) & (listed <= high + slack)
    found: dict[tuple[int, float], Bools] = {}
    for which in np.flatnonzero(possible.any(axis=1)).tolist():
        columns = np.flatnonzero(possible[which])
        hits = is_code(X.T[columns], codes[which])
        found |= {(int(columns[i]), float(codes[which])): hits[i] for i in np.flatnonzero(hits.any(axis=1))}
    return found


def true_sentinels(found: Sequence[tuple[int, float]], sample: Floats) -> list[tuple[int, float]]:
    """Those of the (column, code) pairs that mean "no value".

    A code is proved by one column in which it lies apart from the readings. It then holds in the others,
    except where it lies among readings and is no more common than they are: 999 hPa is a pressure.
    """
    apart, ordinary = set(), set()
    for column, code in found:
        values = sample[:, column]
        coded = np.any([is_code(values, other) for where, other in found if where == column], axis=0)
        rest = values[~coded & ~np.isnan(values)]
        if not len(rest):
            apart |= {code} if code <= -999 or code > 1e9 else set()
            continue
        low, high = np.quantile(rest, [0.005, 0.995], method="nearest")
        distance = max(low - code, code - high)
        margin = max(high - low, 0.1 * abs(code))
        if code in PLAUSIBLE:
            repeated = is_code(values, code).sum() >= LEAST_REPEATS
            if distance > margin and repeated and len(np.unique(rest)) > 2:
                apart.add(code)
            else:
                ordinary.add((column, code))
        elif distance > margin or (code < 0 <= low and distance > 0.05 * margin):
            apart.add(code)
        elif distance <= 0.1 * (high - low) and is_code(values, code).sum() <= 1.5 * _commonest(rest):
            ordinary.add((column, code))
    return [pair for pair in found if pair[1] in apart and pair not in ordinary]


def _commonest(values: Floats) -> int:
    """How often the commonest reading occurs; 0 if none repeats, so that an exact code is no chance."""
    most = most_at_one_value(values)
    return most if most > 1 or (values == values.round()).all() else 0


def blank_codes_far_from(X: Floats, centre: Floats, spread: Floats, codes: Sequence[float] | None) -> None:
    """For a stream, where no whole column can prove a code: blank those far from a baseline, in place."""
    with np.errstate(over="ignore"):
        far = np.abs(X - centre) > APART_SPREADS * spread if codes is None else ~np.isnan(X)
    if far.any():
        values, sought = X[far], UNMISTAKABLE if codes is None else codes
        far[far] = np.any([is_code(values, code) for code in sought], axis=0)
        X[far] = np.nan
