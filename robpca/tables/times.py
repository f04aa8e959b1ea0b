"""Time stamps: how a column spells them, and the time axis that results."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.core.arrays import Floats
from robpca.tables.numbers import matches, parse_numbers, tidy
from robpca.wording import amount, duration

DATE = (
    r"^(\d{1,4}([-/.]\d{1,2}[-/.]|[-/. ][a-z]{3,9}[-/. ]|年\d\d?月)\d{1,4}"
    r"|[a-z]{3,9} \d\d?,? \d{4}|\d{4}-\d\d$)"
)
CLOCK = r"^\d\d?(:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?|\.\d\d\.\d\d)$"
TIME_NAME = (
    r"time|date|stamp|epoch|elapsed|zeit|datum|fecha|hora|tiempo|temps|时间|日期|^t( ?[(\[_]m?s[)\]]?)$"
)
DAY = 86400.0
EXCEL_EPOCH = 25569  # the serial number of 1970-01-01

_DATES = [f"%Y{s}%m{s}%d" for s in "-/."] + ["%Y年%m月%d日", "%Y%m%d"]
_DATES += [f"%d{s}{month}{s}{year}" for month in ("%m", "%b", "%B") for s in "/.- " for year in ("%Y", "%y")]
_DATES += [f"%m{s}%d{s}{year}" for s in "/.-" for year in ("%Y", "%y")]
_DATES += [f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")]
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%S,%f", "%H.%M.%S", "%I:%M:%S %p", "%I:%M %p", "%H%M%S"]
_OFFSET = r"(?<=\d) ?([-+])(\d\d):?(\d\d)$"


@dataclass(frozen=True)
class Spelling:
    """One way to read a time column as seconds since 1970, in the zone of its first stamp."""

    format: str | None = None  # None: the column holds numbers or typed stamps
    scale: float = 1.0
    shift: float = 0.0
    dated: bool = True
    decimal: str = "."
    note: str = ""

    def read(self, columns: Sequence[pa.Array], leniently: bool = False) -> Floats:
        if pa.types.is_timestamp(kind := columns[0].type):
            return _seconds(columns[0].cast(pa.timestamp(kind.unit)).to_pandas()) + self.shift
        text = joined(columns)
        if self.format is None:
            seconds = parse_numbers(text, self.decimal) * self.scale + self.shift
            return seconds.round(1) if self.scale == DAY else seconds  # a serial number has few digits
        day_first = self.format.startswith("%d")
        form = "mixed" if leniently else self.format
        seconds = _seconds(
            pd.to_datetime(text.to_pandas(), format=form, dayfirst=day_first, errors="coerce", utc=True)
        )
        return seconds + self.shift if self.dated else seconds % DAY

    @property
    def day_first(self) -> bool | None:
        """None where the question does not arise."""
        return {"%d%m": True, "%m%d": False}.get(re.sub("[-/. ]", "", self.format or "")[:4])


def read_times(readings: Sequence[Spelling], columns: Sequence[pa.Array]) -> list[Floats]:
    """The stamps in each reading. Those that fit none get a slow, lenient try: spreadsheets drop the time at
    midnight, and loggers the fraction at a whole second."""
    times = [np.array(reading.read(columns)) for reading in readings]
    if readings and readings[0].format and len(rest := np.flatnonzero(np.isnan(times).all(axis=0))):
        rest = rest[
            matches(joined([column.take(rest) for column in columns]), DATE if readings[0].dated else CLOCK)
        ]
        for reading, seconds in zip(readings, times, strict=True):
            seconds[rest] = reading.read([column.take(rest) for column in columns], leniently=True)
    return times


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    parts = [tidy(column.cast(pa.string())) for column in columns]
    return parts[0] if len(parts) == 1 else tidy(pc.binary_join_element_wise(*parts, " "))


def _seconds(stamps: pd.Series) -> Floats:
    naive = stamps.dt.tz_localize(None).to_numpy("datetime64[us]")
    return (naive - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def spellings(columns: Sequence[pa.Array], decimal: str) -> list[Spelling]:
    """The readings that fit a sample. There are two while day and month could be either way round."""
    if pa.types.is_timestamp(columns[0].type):
        offset = columns[0].drop_null()[0].as_py().utcoffset()
        return [Spelling(shift=offset.total_seconds() if offset else 0.0)]
    text = joined(columns)
    stamps = [stamp for stamp in text.to_pylist() if stamp]
    numbers = parse_numbers(text, decimal)
    if len(columns) == 1 and np.isfinite(numbers).sum() > len(stamps) / 2:
        return [_numeric_spelling(float(np.nanmedian(numbers)), decimal)]
    if matches(text, CLOCK).sum() > len(stamps) / 2:
        return [Spelling(next(_fitting(stamps[0], _CLOCKS), _CLOCKS[0]), dated=False)]
    shift = 0.0
    if stamps and ":" in stamps[0] and (zone := re.search(_OFFSET, stamps[0][10:])):
        shift = float(zone[1] + "1") * (3600 * int(zone[2]) + 60 * int(zone[3]))
    votes = Counter(form for stamp in stamps[:: len(stamps) // 3 + 1] for form in _formats(stamp))
    best: dict[bool | None, Spelling] = {}
    for form, _ in votes.most_common():
        spelling = Spelling(form, shift=shift)
        best.setdefault(spelling.day_first, spelling)
    return list(best.values()) or [Spelling("mixed", shift=shift)] * bool(matches(text, DATE).any())


def _formats(stamp: str) -> Iterator[str]:
    if re.match(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d[\d:.+Z-]*)?)?$", stamp):
        yield "ISO8601"
        return
    zone = re.search(r":.*?( ?)(Z|[-+]\d\d:?\d\d)$", stamp)
    ending = f"{zone[1]}%z" if zone else ""
    shape = re.sub(r"\w", "", stamp)
    dates = [date for date in _DATES if shape.startswith(re.sub(r"%.|\w", "", date))]
    forms = [*dates, *(f"{date} {clock}{ending}" for date in dates for clock in _CLOCKS)]
    forms += [" ".join(["%Y", "%m", "%d", "%H", "%M", "%S"][: stamp.count(" ") + 1])]
    yield from _fitting(stamp, forms)


def _fitting(stamp: str, forms: Sequence[str]) -> Iterator[str]:
    for form in forms:
        with suppress(ValueError):
            datetime.strptime(stamp, form)
            yield form


def _numeric_spelling(typical: float, decimal: str) -> Spelling:
    if 30_000 < typical < 60_000:
        return Spelling(None, DAY, -EXCEL_EPOCH * DAY, True, decimal, "as spreadsheet serial dates")
    if 19_500_000 < typical < 21_000_000:
        return Spelling("%Y%m%d")
    if 1.95e13 < typical < 2.1e13:
        return Spelling("%Y%m%d%H%M%S")
    for scale, unit in (
        (1.0, "seconds"),
        (1e-3, "milliseconds"),
        (1e-6, "microseconds"),
        (1e-9, "nanoseconds"),
    ):
        if 5e8 < typical * scale < 4e9:
            return Spelling(None, scale, 0.0, True, decimal, f"as Unix {unit}")
    return Spelling(dated=False, decimal=decimal)


def likeliest(readings: Sequence[Floats]) -> int:
    """The reading that fits most stamps and, of those, travels least: rows are close in time."""
    known = [reading[~np.isnan(reading)] for reading in readings]
    return min(range(len(known)), key=lambda i: (-len(known[i]), np.abs(np.diff(known[i])).sum()))


@dataclass(frozen=True)
class Clock:
    """A table's time axis."""

    name: str
    seconds: Floats  # NaN where a stamp is absent
    kind: str  # "date", "clock" (times of day) or "number" (in the column's own unit)

    @classmethod
    def of(cls, name: str, seconds: Floats, spelling: Spelling) -> Clock:
        if spelling.dated or spelling.format is None:
            return cls(name, seconds, "date" if spelling.dated else "number")
        midnights = np.cumsum(np.diff(seconds, prepend=seconds[:1]) < -DAY / 2)
        return cls(name, seconds + DAY * midnights, "clock")

    @cached_property
    def _unit(self) -> str:
        known = self.seconds[~np.isnan(self.seconds)]
        return next(
            (unit for unit, size in (("D", DAY), ("m", 60), ("s", 1)) if not (known % size).any()), "ms"
        )

    def stamps(self, rows: np.ndarray | slice = slice(None)) -> list[str]:
        seconds = self.seconds[rows]
        if self.kind == "number":
            return ["" if np.isnan(second) else f"{second:.12g}" for second in seconds]
        text = np.datetime_as_string(self.datetimes(rows), self._unit)  # type: ignore[call-overload]
        return [
            "" if t == "NaT" else t.replace("T", " ")[11 * (self.kind == "clock") :] for t in text.tolist()
        ]

    def datetimes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.round(self.seconds[rows] * 1e3).astype("datetime64[ms]")

    def duration(self, seconds: float) -> str:
        return amount(seconds) if self.kind == "number" else duration(seconds)
