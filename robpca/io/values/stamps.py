"""What time stamps look like as text, and the formats that fit one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from robpca.durations import HOUR, MINUTE
from robpca.io.values.numbers import matches

_MONTH = r"[a-zäçéûū]{3,9}\.?"
_YEAR = r"(18|19|20)\d\d"
_MONTH_NAMES = (  # English and German; other languages' would take "Set 2001" for a date
    "jan(uary?)?|feb(ruary?)?|mar(ch)?|märz?|apr(il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(ust)?"
    "|sep(t|tember)?|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?"
)
_DATE_STARTS = (
    r"\d{1,4}([-/.]\d\d?[-/.]|\. \d\d?\. |年\d\d?月)\d",  # 2024-03-14, 14. 3. 2024
    rf"\d{{1,4}}([-/. ]|\. | de ){_MONTH}([-/. ]| de )\d",  # 14-Mar-24, 14 de marzo de 2024
    rf"{_MONTH} \d\d?,? \d{{4}}",  # March 14, 2024
    r"\d{4}-\d\d$",  # 2024-03
    rf"((0?[1-9]|1[0-2])[-/]{_YEAR}|{_YEAR}(/|[- ]?m)(0?[1-9]|1[0-2]))$",  # 03/2024, 2024/03, 2024M03
    rf"({_MONTH_NAMES})\.?[-/ ]{_YEAR}$",  # Mar 2024
    rf"({_YEAR}[-/ ]?(q[1-4]|[ck]?w ?[0-5]?\d(-[1-7])?)|(q[1-4]|[ck]?w ?[0-5]?\d)[-/ ]{_YEAR})$",  # 2024-W11
    r"\d{8}[T _:]\d\d|\d{10}:\d\d$",  # 20240314 10, 2024031410:30
    r"\d\d?[a-z]{3}((19|20)\d\d\b|\d\d:\d\d:)",  # 14MAR2024, 14MAR24:10:30
    r"(19|20)\d\d[_:][01]\d[_:][0-3]\d($|[ _T]\d\d:)",  # 2024_03_14, 2024:03:14
    r"\d\d?[ :]\d\d?[ :]\d{4}($| \d\d?:)",  # 14 03 2024
    r"\d\d?:[\d:.]+,? \d{1,4}[-/.]\d\d?[-/.]\d",  # 10:30 14.03.2024
    r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ([a-z]{3,9} +\d|\d\d? [a-z]{3}|\d\d?[-/.]\d)",  # Thu Mar 14
)
_OPENER = r"""(\[|'|=")"""  # of a log's stamp, or one that a spreadsheet is to leave alone
DATE = rf"^{_OPENER}?(" + "|".join(_DATE_STARTS) + ")"
_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"
_DAYS = r"(\d+ days?,? |\d+\.)"  # of a duration, as Python and .NET write it
_HOURS = rf"\d{{1,4}}:(\d\d|\d\d?:\d\d?([.,:]\d+)?)( ?[ap](\.?m\.?)?| ?{_ZONE})?"
CLOCK = rf"^({_HOURS}|{_DAYS}\d\d?:\d\d:[\d.]+|\d\d?\.\d\d\.\d\d)$"
TIME_NAME = (
    r"^time|(time|date|stamp)(?-i:[^a-z]|$)|zeit|datum|epoch|elapsed|\b(fecha|hora|tiempo|temps|seconds)\b"
    r"|\b(czas|tijd|tid|aika|tempo|zaman|tarih)\b|время|дата|時間|時刻|日時|시간|일시"
    r"|时间|日期|^t ?[(\[_]m?s[)\]]?$|yymmdd|hh:mm|^x[ _]?(value|axis)$"
)
_NO_DATE = r"^\d\d?\.(00|1[3-9]|[2-5]\d)\.\d\d$|^\d+ days? "
_NO_DATE += r"|^(1[3-9]|[2-9]\d)[-/]\d{4}$|^\d{4}/(00|1[3-9]|[2-9]\d)$"  # samples of a year, and seasons
LEAST_MINUTES, RISING = 10, 0.8  # stamps, and the share of their steps; by chance half of them rise

_DATES = [f"%Y{s}%m{s}%d" for s in "-/."] + ["%Y年%m月%d日", "%Y%m%d", "%Y-%b-%d", "%d%b%Y"]
_DATES += [f"%d{s}{month}{s}{year}" for month in ("%m", "%b", "%B") for s in "/.- " for year in ("%Y", "%y")]
_DATES += [f"%m{s}%d{s}{year}" for s in "/.-" for year in ("%Y", "%y")]
_DATES += [f"%y{s}%m{s}%d" for s in "/.-"]
_DATES += [f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")]
_DATES += ["%m/%Y", "%m-%Y", "%Y/%m", "%G-W%V-%u"]
_CLOCKS = ["%H:%M:%S", "%H:%M", *(f"%H:%M:%S{mark}%f" for mark in ".,:"), "%H.%M.%S", "%H-%M-%S"]
_CLOCKS += [f"%I:%M{seconds}{space}%p" for seconds in (":%S", "", ":%S.%f") for space in (" ", "")]
_PACKED_CLOCKS = {4: "%H%M", 6: "%H%M%S"}  # by their digits
_STAMP = (
    r"(?P<date>.+?)((?P<joint>,? +|[T_]|(?<=\d{4}):)"
    r"(?P<clock>(\d\d?[:.][\d:.,]+|\d\d-\d\d-\d\d|\d{6}|(?<=\d{8}.)\d{4})( ?[APap][Mm])?)"
    r"((?P<space> ?)(?P<zone>Z|[-+]\d\d:?\d\d))?)?"
)
# How months begin in German, French, Spanish, Italian, Portuguese, Dutch and the Nordic languages.
_MONTHS = {
    "Jan": "j[aä]n|ene|gen",
    "Feb": "f[eé][bv]",
    "Mar": "m[aä]r|mrz|maa|mrt",
    "Apr": "a[pvb]r",
    "May": "ma[yijg]|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|ao[uû]|ago",
    "Sep": "se[pt]",
    "Oct": "o[cktu]t",
    "Nov": "nov",
    "Dec": "d[eé][czs]|dic",
}
# A stamp that needs no respelling.
_PLAIN = rf"^([\d/.-]|-({'|'.join(_MONTHS)})-){{1,14}}([ T]\d+:[\d:.]+( [AP]M|Z|[-+]\d\d:\d\d)?)?$"
_RESPELLINGS = (
    (r"[\x{a0}\x{202f}]", " "),
    (rf"""^{_OPENER}(.*?)[]'"]?$""", r"\2"),
    (r"(\d)[时時시] ?(\d\d?)[分분] ?(\d\d?)[秒초]", r"\1:\2:\3"),
    (r"(?:上午|午前|오전) ?([\d:.]+)$", r"\1 AM"),
    (r"(?:下午|午後|오후) ?([\d:.]+)$", r"\1 PM"),
    (r"^(\d\d)(\pL{3})(\d\d):", r"\1 \2 \3 "),  # SAS's
    (r"^\pL{3} (\pL{3}) +(\d\d?) ([\d:.]+) [A-Z]*([-+][\d:]+)? ?(\d{4})$", r"\2 \1 \5 \3\4"),  # C's, Java's
    (r"(?i)^(\d{4})[- ]?m(\d\d?)$", r"\1/\2"),
    (r"(?i)^(q\d|[ck]?w ?\d\d?)[-/ ](\d{4})$", r"\2-\1"),
    *((rf"(?i)^(\d{{4}})[-/ ]?q{n + 1}$", rf"\1/{3 * n + 1}") for n in range(4)),
    (r"(?i)^(\d{4})[-/ ]?[ck]?w ?(\d\d?)$", r"\1-W\2-1"),
    (r"^(\pL{3,9})\.?[-/ ](\d{4})$", r"1 \1 \2"),
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? (\d)", r"\2"),
    *(
        (rf"(?i)^(\d\d?)(?:[-/. ]|\. | de )(?:{own})\pL*\.?(?: de |[-/. ])", rf"\1 {name} ")
        for name, own in _MONTHS.items()
    ),
    (r"^(\d\d?)\. (\d\d?)\. ", r"\1.\2."),
    (r"^(\d\d?)[ :](\d\d?)[ :](\d{4})", r"\1/\2/\3"),
    (r"^(\d\d?:[\d:.]+),? ([\d/.-]+)$", r"\2 \1"),
    (r"^(\d{4})[_:](\d\d)[_:](\d\d)", r"\1-\2-\3"),
    (r"^([\d/.-]+),(\d\d?:)", r"\1 \2"),
    (r"^([\d/.-]{6,}) (\d\d?)\.(\d\d)$", r"\1 \2:\3"),
    (r"^(\d{4}-\d\d-\d\d)-(\d\d[.:]\d\d[.:])", r"\1 \2"),
    (r"^([^:]*\d),? (?:@|at|-) (\d\d?:)", r"\1 \2"),
    (r" (\d\d)\.(\d\d)\.(\d\d\.\d{1,6})\d*", r" \1:\2:\3"),
    (r"^(\d{8})(\d\d:\d\d)$", r"\1 \2"),
    (r"(?i)(:\d\d) ?([ap])(\. ?m\.)?$", r"\1 \2m"),
    (r"(:\d\d) [-–] \d.*|/\d{4}-\d\d-.*", r"\1"),  # an interval is read by its start
    (r" \(.*\)$| \pL+/[\pL_/]+$", ""),
    (r" ?(?:UTC|GMT)([-+]\d)", r"\1"),
    (r" ([A-Z]{3,4}|Uhr)$", ""),  # a zone such as CET, too ambiguous to give an offset
    (r"(:\d\d(?:[.,]\d+)? ?[-+])(\d)$", r"\10\2"),
    (r"(:\d\d(?:[.,]\d+)? ?[-+]\d\d)$", r"\1:00"),
)


def respelt(stamps: pa.Array) -> pa.Array:
    """With months in English, offsets in full and no names of zones, as the formats expect."""
    if not (odd := ~matches(stamps, _PLAIN)).any():
        return stamps
    own = stamps.filter(odd)
    for pattern, replacement in _RESPELLINGS:
        own = pc.replace_substring_regex(own, pattern, replacement)
    return pc.replace_with_mask(stamps, pa.array(odd), own)


def is_time_name(name: str) -> bool:
    return bool(re.search(TIME_NAME, name, re.IGNORECASE))


def holds_dates(text: pa.Array) -> bool:
    """18.30.00 and "2 days 10:00" have the shape of a date, but no month."""
    return bool(matches(text, DATE).mean() > 0.5) and not matches(text, _NO_DATE).any()


def holds_clocks(text: pa.Array) -> bool:
    return bool(matches(text, CLOCK).mean() > 0.5) and not holds_dates(text)


def holds_minutes(text: pa.Array) -> bool:
    """A spreadsheet saves stamps with fractions as 59:58.5, without the hour. Lap times do not rise so."""
    if not matches(text, r"^\d\d:\d\d[.,]\d+$").all():
        return False
    return len(text) >= LEAST_MINUTES and pc.mean(pc.greater_equal(text[1:], text[:-1])).as_py() > RISING


def utc_offset(stamp: str) -> float:
    zone = re.search(r":\d\d(?:[.,]\d+)? ?([-+])(\d\d):?(\d\d)$", stamp)
    return float(zone[1] + "1") * (HOUR * int(zone[2]) + MINUTE * int(zone[3])) if zone else 0.0


def order_of(form: str | None) -> str | None:
    """ "dmy", "mdy" or "ymd" for a format whose dates could also be in another order."""
    starts = {"%d%m%Y": "dmy", "%d%m%y": "dmy", "%m%d%Y": "mdy", "%m%d%y": "mdy", "%y%m%d": "ymd"}
    return starts.get(re.sub("[-/. ]", "", form or "")[:6])


def formats_of(stamp: str) -> Iterator[str]:
    if re.match(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d)?([.+Z-][\d:+Z-]*)?)?)?$", stamp):
        yield "ISO8601"
    elif parts := re.fullmatch(_STAMP, stamp):
        zone = f"{parts['space']}%z" if parts["zone"] else ""
        clock = parts["clock"] or ""
        clocks = [_PACKED_CLOCKS[len(clock)]] if clock.isdigit() else _CLOCKS
        endings = [parts["joint"] + form + zone for form in _fitting(clock, clocks)] if clock else [""]
        yield from (date + ending for date in _fitting(parts["date"], _DATES) for ending in endings)


def _fitting(stamp: str, forms: Sequence[str]) -> Iterator[str]:
    marks = set(re.sub(r"[\w\s]", "", stamp))
    for form in forms:
        if marks <= set(form):  # spares compiling most of the forms
            with suppress(ValueError):
                datetime.strptime(stamp, form)
                yield form
