"""Whether the day or the month comes first, judged by how the stamps run when they are read each way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from robpca.durations import DAY
from robpca.errors import InputError
from robpca.numerics.arrays import Floats

MONTHS = 12  # in a year, and so the last day that may pass for a month
CLEARLY = 2.0  # times as even as another order of day and month; one leap at a month's end gives more


class Spelt(Protocol):
    """What matters here of a `Spelling`."""

    @property
    def format(self) -> str | None: ...
    @property
    def order(self) -> str | None: ...


def likeliest(readings: Sequence[Floats], spelt: Sequence[Spelt] = ()) -> int:
    """The reading that the calendar settles on: it fits most stamps, or else runs clearly most evenly.

    Monthly dates, read the wrong way round, are twelve days in a row and then a leap.
    """
    known = [reading[~np.isnan(reading)] for reading in readings]
    # Times of day lie on the first day of 1970.
    clocks = [i for i, own in enumerate(known) if i and len(own) and 0 <= own.min() <= own.max() < DAY]
    rivals = [i for i, own in enumerate(known) if len(own) == max(map(len, known)) and i not in clocks]
    if all(np.array_equal(known[i], known[rivals[0]]) for i in rivals):
        return rivals[0]
    for measure in (_reversals, _unevenness):
        sizes = {i: measure(known[i]) for i in rivals}
        rivals = [i for i in rivals if sizes[i] < CLEARLY * min(sizes.values())]
    if spelt:
        rivals = _by_custom(rivals, known, spelt)
    first = known[rivals[0]]
    if all(np.array_equal(known[i], first) for i in rivals):
        return rivals[0]
    if clocks and np.ptp(first // DAY) == 0:
        return clocks[0]
    row = int(np.argmax(first != known[rivals[1]]))
    one, other = (f"{pd.Timestamp(known[i][row], unit='s'):%d %B %Y}".lstrip("0") for i in rivals[:2])
    raise InputError(
        f"the dates fit both orders of day and month: one could be {one} or {other}. "
        "Give --day-first or --month-first."
    )


def day_month_swapped(seconds: Floats) -> Floats:
    """With day and month exchanged in the dates up to the 12th."""
    known, result = np.isfinite(seconds), seconds.copy()
    days = (seconds[known] // DAY).astype(int).astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    day, month = (days - months).astype(int), (months - years).astype(int)  # from 0
    other = (years.astype("datetime64[M]") + day).astype("datetime64[D]") + month
    result[known] += DAY * np.where(day < MONTHS, (other - days).astype(int), 0)
    return result


def is_half_swapped(seconds: Floats) -> bool:
    """Whether the stamps run far more steadily once they are `day_month_swapped`.

    A spreadsheet that expects the other order turns the dates that it can read, and keeps the rest as text.
    """
    known = seconds[np.isfinite(seconds)]
    if (reversals := _reversals(known)) < CLEARLY:
        return False
    back = day_month_swapped(known)
    return bool(CLEARLY * _reversals(back) <= reversals and np.ptp(back) <= np.ptp(known))


def _reversals(seconds: Floats) -> float:
    """One more than the steps against the usual direction."""
    steps = np.diff(seconds)
    return 1.0 + min((steps > 0).sum(), (steps < 0).sum())


def _unevenness(seconds: Floats) -> float:
    steps = np.diff(np.unique(seconds))
    return float(steps.mean() / np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0


def _by_custom(rivals: list[int], known: Sequence[Floats], spelt: Sequence[Spelt]) -> list[int]:
    """Nobody writes the month first between dots. A short year comes first if days would pass for years."""
    others = [i for i in rivals if spelt[i].order != "ymd"]
    for i in set(rivals) - set(others):
        if all(100 * np.ptp(known[i]) < np.ptp(known[other]) for other in others):
            return [i]
    return [i for i in others if not (spelt[i].format or "").startswith("%m.")] or others
