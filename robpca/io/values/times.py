"""How a column spells its time stamps, and reading them as seconds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from robpca.durations import DAY, HOUR, MINUTE
from robpca.io.values.date_order import likeliest
from robpca.io.values.numbers import matches, parse_numbers, tidy
from robpca.io.values.stamps import (
    DATE,
    formats_of,
    holds_clocks,
    holds_minutes,
    order_of,
    respelt,
    utc_offset,
)
from robpca.numerics.arrays import Floats

EXCEL_EPOCH = 25569  # the serial number of 1970-01-01
SERIALS = (30_000, 60_000)  # 1982 to 2064
LEAST_STEPS = 5  # fewer may be even by chance
QUARTER = 3  # months: the longest step of a series that is dated by them
MOST_FORMATS = 8  # that are sought among the stamps of a block which do not fit the usual one

_CLOCK_PARTS = r"(?i)^(?P<h>\d+)[:.](?P<m>\d\d?)[:.]?(?P<s>[\d.,:]*) ?(?P<half>[ap]?)"
_LEADING_DAYS = r"^(?P<days>\d+)(?: days?,? |\.)(?P<rest>\d+:.*)"
_TIME_OF_DAY, _MINUTES = "time of day", "minutes and seconds"
# Dates as one number, and its size beside that of 20240314.
_PACKED = {"%Y%m": 1e-2, "%Y%m%d": 1, "%Y%m%d%H": 1e2, "%Y%m%d%H%M": 1e4, "%Y%m%d%H%M%S": 1e6}
# For 03.1990 and 1990.03: the format of the first day of a month or a week, and how many a year has.
_PERIODS = {"%Y%m%w": 12, "%G%V%u": 53}
_EPOCHS = {  # the seconds in one unit, and those from 1970 to the count's start
    ".NET ticks": (1e-7, -62_135_596_800),  # they would pass for nanoseconds in 1990
    "Windows file times": (1e-7, -11_644_473_600),
    "Unix seconds": (1.0, 0),
    "Unix milliseconds": (1e-3, 0),
    "Unix microseconds": (1e-6, 0),
    "Unix nanoseconds": (1e-9, 0),
}
RECENT = (5e8, 4e9)  # 1985 to 2096, in seconds from 1970
_SECONDS_IN = {"hour": HOUR, "minute": MINUTE, "second": 1, "millisecond": 1e-3}
_SECONDS_IN |= {"microsecond": 1e-6, "nanosecond": 1e-9}
_OFFSET = r":[\d.,]+ ?(Z|[-+][\d:]+)$"
_NUMERIC_DATE = r"^\d\d?[-/.]\d\d?[-/.]\d"


@dataclass(frozen=True)
class Spelling:
    """One way to read the time columns as seconds since 1970, in the zone of their first stamp."""

    format: str | None = None  # None: the column holds numbers or typed stamps
    scale: float = 1.0
    shift: float = 0.0
    dated: bool = True
    decimal: str = "."
    note: str = ""
    respell: bool = False
    order: str | None = None  # of day, month and year, where there is a question
    parts: tuple[str, ...] = ()  # what each column is, if they are not the pieces of one stamp

    @property
    def day_first(self) -> bool | None:
        """None where the question does not arise."""
        return {"dmy": True, "mdy": False}.get(self.order or "") if self.dated else None

    @property
    def period(self) -> float:
        """After which a time with no date starts again."""
        return HOUR if self.format == _MINUTES else DAY

    def read(self, columns: Sequence[pa.Array]) -> Floats:
        if self.parts:
            return self._from_parts(dict(zip(self.parts, columns, strict=True)))
        if pa.types.is_timestamp(kind := columns[0].type):
            return _seconds(columns[0].cast(pa.timestamp(kind.unit))) + self.shift
        text = joined(columns)
        if self.format == _TIME_OF_DAY:
            return _since_midnight(text)
        if self.format == _MINUTES:
            return _since_midnight(pc.utf8_replace_slice(text, 0, 0, "0:"))
        if self.format in _PERIODS:
            year, period = _year_and_period(parse_numbers(text, self.decimal))
            days = np.nan_to_num(1000 * year + 10 * period + 1).clip(0, 1e7).astype(int)
            seconds = self._parse(pa.array(days).cast(pa.string()), self.format)
        elif self.format is None:
            seconds = parse_numbers(text, self.decimal) * self.scale + self.shift
            if not self.dated:
                return seconds
            seconds = seconds.round(1) if self.scale == DAY else seconds  # a serial number has few digits
        else:
            seconds = self._parse(respelt(text) if self.respell else text, self.format)
        if len(rest := np.flatnonzero(np.isnan(seconds))):
            seconds[rest] = self._read_others(text.take(rest))
        return seconds

    def _parse(self, text: pa.Array, form: str) -> Floats:
        if form == "ISO8601":  # Arrow is quicker and lets other threads run, but refuses zones and any flaw
            with suppress(pa.ArrowInvalid):
                return _seconds(text.cast(pa.timestamp("us"))) + self.shift
        stamps = pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc=True)
        return _seconds(stamps.dt.tz_localize(None)) + self.shift

    def _read_others(self, text: pa.Array) -> Floats:
        """Spreadsheets respell some stamps and drop the time at midnight, and loggers write it as 24:00."""
        serial = parse_numbers(text, self.decimal)
        days = np.where((serial > SERIALS[0]) & (serial < SERIALS[1]), serial - EXCEL_EPOCH, np.nan)
        seconds = (days * DAY).round(1)
        if (dates := matches(text, DATE)).any():
            end_of_day = matches(text := text.filter(dates), "[ T]24:00")
            text = respelt(pc.replace_substring_regex(text, "[ T]24:00", " 00:00"))
            orders = ["dmy", "mdy"] if not self.order and matches(text, _NUMERIC_DATE).any() else [self.order]
            readings = [self._in_order(text, order) + DAY * end_of_day for order in orders]
            seconds[dates] = readings[likeliest(readings)]
        return seconds

    def _in_order(self, text: pa.Array, order: str | None) -> Floats:
        """Each format that a stamp fits is tried on all that are left."""
        seconds, left = np.full(len(text), np.nan), np.arange(len(text))
        for attempt in range(MOST_FORMATS):
            if not len(left):
                return seconds
            stamp = text[int(left[len(left) * attempt // MOST_FORMATS])].as_py()
            if form := next((own for own in formats_of(stamp) if order_of(own) in (None, order)), None):
                naive = not re.search(_OFFSET, stamp)  # and so in the zone of the first stamp already
                seconds[left] = self._parse(text.take(left), form) - self.shift * naive
                left = left[np.isnan(seconds[left])]
        left = left[~matches(text.take(left), _NUMERIC_DATE)]  # pandas would turn day and month round at will
        seconds[left] = self._parse(text.take(left), "mixed")
        return seconds

    def _from_parts(self, columns: dict[str, pa.Array]) -> Floats:
        def numbers(part: str, otherwise: float = 0.0) -> Floats:
            if part not in columns:
                return np.array(otherwise)
            return parse_numbers(joined([columns[part]]), self.decimal)

        if "date" in columns:
            seconds = replace(self, parts=()).read([columns["date"]])
        elif "year" not in columns:
            seconds = np.zeros(1)
        else:
            year, day = numbers("year"), numbers("day", 1)
            year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)  # as POSIX has it
            packed = np.nan_to_num(year * 1e4 + numbers("month", 1) * 100 + day).clip(0, 1e8).astype(int)
            seconds = self._parse(pa.array(packed).cast(pa.string()), "%Y%m%d") - self.shift
            seconds = seconds + DAY * (numbers("day of year", 1) - 1) * ("day" not in columns)
        hours, rest = np.divmod(100 * numbers("hhmm") + numbers("hhmmss"), 10_000)
        minutes, odd_seconds = np.divmod(rest, 100)
        within_day = sum(size * numbers(part) for part, size in _SECONDS_IN.items())
        within_day = within_day + (DAY * numbers("day fraction")).round(1)
        seconds = seconds + HOUR * hours + MINUTE * minutes + odd_seconds + within_day
        if "clock" in columns:
            seconds += _since_midnight(joined([columns["clock"]]))
        return seconds + self.shift * ("date" not in columns)


def read_times(readings: Sequence[Spelling], columns: Sequence[pa.Array]) -> list[Floats]:
    """The stamps in each reading. A later one without dates is the time of day of the first."""
    times: list[Floats] = []
    for reading in readings:
        times.append(times[0] % DAY if times and not reading.dated else np.array(reading.read(columns)))
    return times


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    parts = [tidy(column.cast(pa.string())) for column in columns]
    return parts[0] if len(parts) == 1 else tidy(pc.binary_join_element_wise(*parts, " "))


def _seconds(naive: pa.Array | pd.Series) -> Floats:
    return (np.asarray(naive).astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _since_midnight(text: pa.Array) -> Floats:
    """Hours may pass 24, as they do on a stopwatch."""
    days, rest = pc.extract_regex(text, _LEADING_DAYS).flatten()
    hour, minute, second, half = pc.extract_regex(pc.coalesce(rest, text), _CLOCK_PARTS).flatten()
    hours = parse_numbers(hour, ".") + 24 * np.nan_to_num(parse_numbers(days, "."))
    hours = np.where(matches(half, "."), hours % 12 + 12 * matches(half, "p"), hours)
    seconds = np.nan_to_num(parse_numbers(pc.replace_substring_regex(second, "[,:]", "."), "."))
    return HOUR * hours + MINUTE * parse_numbers(minute, ".") + seconds


def spellings(columns: Sequence[pa.Array], decimal: str, parts: tuple[str, ...] = ()) -> list[Spelling]:
    """The readings that fit a sample. There are several while the order of day and month is open."""
    if parts[:1] == ("date",):
        return [replace(own, parts=parts) for own in spellings([joined(columns[:1])], decimal)]
    if parts[:1] == ("hour",):
        return [Spelling(_TIME_OF_DAY, dated=False, decimal=decimal, parts=parts)]
    if parts:
        # Where minutes run to 60, as in weather files for buildings, hour 1 is the first of the day.
        late = "minute" in parts and "60" in joined([columns[parts.index("minute")]]).to_pylist()
        return [Spelling(shift=-float(HOUR) * late, decimal=decimal, parts=parts)]
    if pa.types.is_timestamp(columns[0].type):
        offset = columns[0].drop_null()[0].as_py().utcoffset()
        return [Spelling(shift=offset.total_seconds() if offset else 0.0)]
    text = joined(columns)
    if not len(stamps := text.filter(matches(text, "."))):
        return []
    numbers = parse_numbers(stamps, decimal)
    if len(columns) == 1 and np.isfinite(numbers).mean() > 0.5:
        return [numeric_spelling(numbers[np.isfinite(numbers)], decimal)]
    if holds_clocks(stamps) or holds_minutes(stamps):
        return [Spelling(_TIME_OF_DAY if holds_clocks(stamps) else _MINUTES, dated=False)]
    return _dated_spellings(stamps, decimal)


def _dated_spellings(stamps: pa.Array, decimal: str) -> list[Spelling]:
    numeric = stamps.filter(matches(stamps, _NUMERIC_DATE))  # even a few of them raise the question
    examples = pa.concat_arrays([stamps[:: len(stamps) // 3 + 1], numeric[:1]])
    plain = respelt(examples)
    votes = Counter(form for stamp in plain.to_pylist() for form in formats_of(stamp))
    forms = [form for form, _ in votes.most_common()] or ["mixed"] * bool(matches(stamps, DATE).any())
    usual = Spelling(shift=utc_offset(plain[0].as_py()), decimal=decimal, respell=plain != examples)
    found = []
    orders: list[str | None] = [own for own in ("dmy", "mdy", "ymd") if own in map(order_of, forms)]
    for order in orders or [None] * bool(forms):
        form = next(form for form in forms if order_of(form) in (None, order))
        found.append(replace(usual, format=form, order=order, note="year first" * (order == "ymd")))
    return found


def undated(readings: Sequence[Spelling], columns: Sequence[pa.Array]) -> list[Spelling]:
    """One more reading for a sample of one day, such as 03/04/2025, whose date may never be settled."""
    if not {"dmy", "mdy"} <= {own.order for own in readings}:
        return []
    days = readings[0].read(columns) // DAY
    note = "as times of day, since the one date fits both orders (--day-first, --month-first)"
    return [replace(readings[0], dated=False, note=note)] * (len(np.unique(days[~np.isnan(days)])) == 1)


def numeric_spelling(values: Floats, decimal: str = ".") -> Spelling:
    """Numbers are dates if nearly all of them fall in recent decades, on one of the usual scales."""
    if form := periods_in(values):
        return Spelling(form, decimal=decimal, note=f"as {'weeks' if '%V' in form else 'months'}")
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    if low > SERIALS[0] and high < SERIALS[1] and _steps_like_days(values):
        return Spelling(None, DAY, -EXCEL_EPOCH * DAY, True, decimal, "as spreadsheet serial dates")
    for form, factor in _PACKED.items():
        if low > 1800_00_00 * factor and high < 2100_00_00 * factor:
            digits = pd.Index(values[:100].astype(int)).astype(str)  # Unix seconds have as many as 2024030112
            if pd.to_datetime(digits, format=form, errors="coerce").notna().mean() > 0.9:
                return Spelling(form)
    for name, (scale, start) in _EPOCHS.items():
        if low * scale + start > RECENT[0] and high * scale + start < RECENT[1]:
            return Spelling(None, scale, start, True, decimal, f"as {name}")
    return Spelling(dated=False, decimal=decimal)


def periods_in(values: Floats) -> str | None:
    """The format of numbers such as 03.1990 or 1990.03, if they go through the months or the weeks.

    A voltage near 3.1990 does not, as its whole part never moves. Nor are 1.2, 2.2 and 3.2 of 2000.
    """
    year, period = _year_and_period(values)
    if not (((year >= 1800) & (year < 2100) & (period >= 1)).all() and (year % 100).any()):
        return None
    for form, most in _PERIODS.items():
        if period.max() <= most and np.ptp(values // 1):
            count = pd.Index(year * most + period)
            steps, ordered = np.diff(np.unique(count)), count.is_monotonic_increasing
            enough = len(steps) >= (2 if ordered or count.is_monotonic_decreasing else LEAST_STEPS)
            return form if enough and np.median(steps) <= QUARTER else None
    return None


def _year_and_period(values: Floats) -> tuple[Floats, Floats]:
    """NaN where there are more digits than those."""
    whole, year_first = np.trunc(values), values > 100
    digits = np.modf(values)[0] * np.where(year_first, 100, 10_000)
    digits = np.where(np.abs(digits - digits.round()) < 1e-6, digits.round(), np.nan)
    return np.where(year_first, whole, digits), np.where(year_first, digits, whole)


def _steps_like_days(values: Floats) -> bool:
    """No calendar goes evenly by 0.1 or by 20 days, as a count of seconds or milliseconds does."""
    steps = np.abs(np.diff(values))
    if len(steps) < LEAST_STEPS or not np.allclose(steps, step := np.median(steps), rtol=0.01):
        return True
    hours = 24 * step
    if hours < 2 or step > 360:  # minutes, or years
        return True
    return bool(abs(hours - round(hours)) < 0.01 and (step <= 10 or step % 7 == 0))
