"""A table's time axis."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from robpca.durations import DAY, MINUTE
from robpca.io.values.cells import TICKS
from robpca.io.values.times import Spelling
from robpca.numerics.arrays import Floats, Ints
from robpca.wording import amount, duration


@dataclass(frozen=True)
class Clock:
    name: str
    seconds: Floats  # NaN where a stamp is absent
    kind: str  # "date", "clock" (times of day) or "number" (in the column's own unit)
    offset: float = 0.0  # from UTC to the zone of its first stamp, if that has one
    restarts: Ints = field(default_factory=lambda: np.zeros(0, int))  # rows where a batch or a segment begins

    @classmethod
    def of(cls, name: str, seconds: Floats, spelling: Spelling) -> Clock:
        if spelling.dated or spelling.format is None:
            offset = spelling.shift * (spelling.scale == 1)
            return cls(name, seconds, "date" if spelling.dated else "number", offset)
        seconds, known = seconds.copy(), ~np.isnan(seconds)
        period = spelling.period  # a long step back has passed midnight
        seconds[known] += period * np.cumsum(np.diff(seconds[known], prepend=0) < -period / 2)
        return cls(name, seconds, "clock")

    @classmethod
    def of_index(cls, index: pd.DatetimeIndex) -> Clock:
        """In its local time."""
        return cls("", (index.tz_localize(None) - pd.Timestamp(0)).total_seconds().to_numpy(), "date")

    @cached_property
    def _unit(self) -> str:
        known = self.seconds[~np.isnan(self.seconds)]
        sizes = {"D": DAY, "m": MINUTE, "s": 1} if self.kind == "date" else {"m": MINUTE, "s": 1}
        whole = next(
            (unit for unit, size in sizes.items() if (np.rint(known / size) * size == known).all()), ""
        )
        return whole or ("us" if (np.round(known * 1e6) % 1000).any() else "ms")

    def stamps(self, rows: np.ndarray | slice = slice(None)) -> list[str]:
        seconds = self.seconds[rows]
        if self.kind == "number":
            return ["" if np.isnan(second) else f"{second:.12g}" for second in seconds]
        text = np.datetime_as_string(self.datetimes(rows), self._unit)  # type: ignore[call-overload]
        return [
            "" if t == "NaT" else t.replace("T", " ")[11 * (self.kind == "clock") :] for t in text.tolist()
        ]

    def datetimes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        unit = "us" if self._unit == "us" else "ms"
        return np.round(self.seconds[rows] * TICKS[unit]).astype(f"datetime64[{unit}]")

    def duration(self, seconds: float) -> str:
        return amount(seconds) if self.kind == "number" else duration(seconds)
