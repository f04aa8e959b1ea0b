"""How a column spells its time stamps, and reading them as seconds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.values.numbers import matches, parse_numbers, tidy
from robpca.numerics.arrays import Floats

DATE = (
    r"^(\d{1,4}([-/.]\d{1,2}[-/.]|[-/. ][a-z]{3,9}[-/. ]|年\d\d?月)\d{1,4}"
    r"|[a-z]{3,9} \d\d?,? \d{4}|\d{4}-\d\d$|\d{8}[T _]\d\d"
    r"|(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ([a-z]{3,9} +\d|\d\d? [a-z]{3}))"
)
CLOCK = r"^(\d{1,4}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?|\d\d?\.\d\d\.\d\d)$"
DAY = 86400.0
EXCEL_EPOCH = 25569  # the serial number of 1970-01-01

_DATES = [f"%Y{s}%m{s}%d" for s in "-/."] + ["%Y年%m月%d日", "%Y%m%d"]
_DATES += [f"%d{s}{month}{s}{year}" for month in ("%m", "%b", "%B") for s in "/.- " for year in ("%Y", "%y")]
_DATES += [f"%m{s}%d{s}{year}" for s in "/.-" for year in ("%Y", "%y")]
_DATES += [f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")]
_CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%S,%f", "%H.%M.%S", "%H-%M-%S", "%H%M%S"]
_CLOCKS += [f"%I:%M{seconds}{space}%p" for seconds in (":%S", "", ":%S.%f") for space in (" ", "")]
_STAMP = (
    r"(?P<date>.+?)((?P<joint>,? +|[T_])(?P<clock>(\d\d?[:.][\d:.,]+|\d\d-\d\d-\d\d|\d{6})( ?[APap][Mm])?)"
    r"((?P<space> ?)(?P<zone>Z|[-+]\d\d:?\d\d))?)?"
)
_CLOCK_PARTS = r"(?i)^(?P<h>\d+)[:.](?P<m>\d\d)[:.]?(?P<s>[\d.,]*) ?(?P<half>[ap]?)m?$"
_DOTTED_CLOCK = r"^\d\d?\.(00|1[3-9]|[2-5]\d)\.\d\d$"
_OFFSET = r"(?<=\d) ?([-+])(\d\d):?(\d\d)$"
_ZONE_NAME = r" [A-Z]{3,4}$"  # such as CET; too ambiguous to give an offset
_TIME_OF_DAY = "time of day"
_PACKED = {"%Y%m%d": 1, "%Y%m%d%H%M": 1e4, "%Y%m%d%H%M%S": 1e6}  # and what follows the day, as a factor
_UNIX = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


@dataclass(frozen=True)
class Spelling:
    """One way to read a time column as seconds since 1970, in the zone of its first stamp."""

    format: str | None = None  # None: the column holds numbers or typed stamps
    scale: float = 1.0
    shift: float = 0.0
    dated: bool = True
    decimal: str = "."
    note: str = ""
    zone_named: bool = False

    def read(self, columns: Sequence[pa.Array]) -> Floats:
        if pa.types.is_timestamp(kind := columns[0].type):
            return _seconds(columns[0].cast(pa.timestamp(kind.unit)).to_pandas()) + self.shift
        text = joined(columns)
        if self.format is None:
            seconds = parse_numbers(text, self.decimal) * self.scale + self.shift
            return seconds.round(1) if self.scale == DAY else seconds  # a serial number has few digits
        return _since_midnight(text) if self.format == _TIME_OF_DAY else self._parse(text, self.format)

    def read_leniently(self, text: pa.Array) -> Floats:
        """Slow, for the odd stamp: spreadsheets drop the time at midnight, and loggers write it as 24:00."""
        end_of_day = matches(text, "[ T]24:00")
        return (
            self._parse(pc.replace_substring_regex(text, "[ T]24:00", " 00:00"), "mixed") + DAY * end_of_day
        )

    def _parse(self, text: pa.Array, form: str) -> Floats:
        text = pc.replace_substring_regex(text, _ZONE_NAME, "") if self.zone_named else text
        day_first = bool(self.day_first)
        stamps = pd.to_datetime(text.to_pandas(), format=form, dayfirst=day_first, errors="coerce", utc=True)
        return _seconds(stamps) + self.shift

    @property
    def day_first(self) -> bool | None:
        """None where the question does not arise."""
        return {"%d%m": True, "%m%d": False}.get(re.sub("[-/. ]", "", self.format or "")[:4])


def read_times(readings: Sequence[Spelling], columns: Sequence[pa.Array]) -> list[Floats]:
    """The stamps in each reading. Dates that fit none get a lenient try."""
    times = [np.array(reading.read(columns)) for reading in readings]
    if readings and readings[0].format and len(rest := np.flatnonzero(np.isnan(times).all(axis=0))):
        text = joined([column.take(rest) for column in columns])
        dates = matches(text, DATE) & readings[0].dated
        for reading, seconds in zip(readings, times, strict=True):
            seconds[rest[dates]] = reading.read_leniently(text.filter(dates))
    return times


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    parts = [tidy(column.cast(pa.string())) for column in columns]
    return parts[0] if len(parts) == 1 else tidy(pc.binary_join_element_wise(*parts, " "))


def _seconds(stamps: pd.Series) -> Floats:
    naive = stamps.dt.tz_localize(None).to_numpy("datetime64[us]")
    return (naive - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def holds_dates(text: pa.Array) -> bool:
    """18.00.00 and 18.30.00 have the shape of a date, but no month."""
    return bool(matches(text, DATE).mean() > 0.5) and not matches(text, _DOTTED_CLOCK).any()


def holds_clocks(text: pa.Array) -> bool:
    return bool(matches(text, CLOCK).mean() > 0.5) and not holds_dates(text)


def _since_midnight(text: pa.Array) -> Floats:
    """Hours may pass 24, as they do on a stopwatch."""
    hour, minute, second, half = pc.extract_regex(text, _CLOCK_PARTS).flatten()
    hours = parse_numbers(hour, ".")
    hours = np.where(matches(half, "."), hours % 12 + 12 * matches(half, "p"), hours)
    seconds = np.nan_to_num(parse_numbers(pc.replace_substring(second, ",", "."), "."))
    return 3600 * hours + 60 * parse_numbers(minute, ".") + seconds


def spellings(columns: Sequence[pa.Array], decimal: str) -> list[Spelling]:
    """The readings that fit a sample. There are two while day and month could be either way round."""
    if pa.types.is_timestamp(columns[0].type):
        offset = columns[0].drop_null()[0].as_py().utcoffset()
        return [Spelling(shift=offset.total_seconds() if offset else 0.0)]
    text = joined(columns)
    stamps = [stamp for stamp in text.to_pylist() if stamp]
    numbers = parse_numbers(text, decimal)
    if len(columns) == 1 and np.isfinite(numbers).sum() > len(stamps) / 2:
        return [numeric_spelling(numbers[np.isfinite(numbers)], decimal)]
    if not stamps:
        return []
    if holds_clocks(pa.array(stamps)):
        return [Spelling(_TIME_OF_DAY, dated=False)]
    examples = stamps[:: len(stamps) // 3 + 1]
    zone_named = any(re.search(_ZONE_NAME, stamp) for stamp in examples)
    votes = Counter(form for stamp in examples for form in _formats(re.sub(_ZONE_NAME, "", stamp)))
    forms = [form for form, _ in votes.most_common()] or ["mixed"] * bool(matches(text, DATE).any())
    best: dict[bool | None, Spelling] = {}
    for form in forms:
        spelling = Spelling(form, shift=_utc_offset(stamps[0]), zone_named=zone_named)
        best.setdefault(spelling.day_first, spelling)
    return list(best.values())


def _utc_offset(stamp: str) -> float:
    zone = re.search(_OFFSET, stamp[10:]) if ":" in stamp else None
    return float(zone[1] + "1") * (3600 * int(zone[2]) + 60 * int(zone[3])) if zone else 0.0


def _formats(stamp: str) -> Iterator[str]:
    if re.match(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d[\d:.+Z-]*)?)?$", stamp):
        yield "ISO8601"
    elif re.fullmatch(r"\d{4}( \d\d?){2,5}", stamp):  # joined from a column for each part
        yield " ".join(["%Y", "%m", "%d", "%H", "%M", "%S"][: stamp.count(" ") + 1])
    elif parts := re.fullmatch(_STAMP, stamp):
        zone = f"{parts['space']}%z" if parts["zone"] else ""
        clock = parts["clock"]
        endings = [parts["joint"] + form + zone for form in _fitting(clock, _CLOCKS)] if clock else [""]
        yield from (date + ending for date in _fitting(parts["date"], _DATES) for ending in endings)


def _fitting(stamp: str, forms: Sequence[str]) -> Iterator[str]:
    marks = set(re.sub(r"[\w\s]", "", stamp))
    for form in forms:
        if marks <= set(form):  # spares compiling most of the forms
            with suppress(ValueError):
                datetime.strptime(stamp, form)
                yield form


def numeric_spelling(values: Floats, decimal: str = ".") -> Spelling:
    """Numbers are dates if nearly all of them fall in recent decades, on one of the usual scales."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    if low > 30_000 and high < 60_000:
        return Spelling(None, DAY, -EXCEL_EPOCH * DAY, True, decimal, "as spreadsheet serial dates")
    for form, factor in _PACKED.items():
        if low > 1950_00_00 * factor and high < 2100_00_00 * factor:
            return Spelling(form)
    for unit, scale in _UNIX.items():
        if low * scale > 5e8 and high * scale < 4e9:
            return Spelling(None, scale, 0.0, True, decimal, f"as Unix {unit}")
    return Spelling(dated=False, decimal=decimal)


def likeliest(readings: Sequence[Floats]) -> int:
    """Of the readings that fit most stamps, the one that travels least, unless its steps are far less even.

    Monthly dates, read the wrong way round, are twelve days in a row and then a leap.
    """
    if len(readings) == 1:
        return 0
    known = [reading[~np.isnan(reading)] for reading in readings]
    steps = {i: np.abs(np.diff(k)) for i, k in enumerate(known) if len(k) == max(map(len, known))}
    unevenness = {i: s[s > 0].mean() / np.median(s[s > 0]) if s.any() else 1.0 for i, s in steps.items()}
    even = (i for i in steps if unevenness[i] <= 2 * min(unevenness.values()))
    return min(even, key=lambda i: steps[i].sum())
