"""The page of `diagnose`. It stays under `MOST_BYTES` whatever the table, and says what it leaves out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.attention import Attention
from robpca.diagnosis.codes import OF_TIME
from robpca.diagnosis.findings import Finding, alike
from robpca.diagnosis.places import Span, span_name, spans_in, when
from robpca.diagnosis.sections import Sections
from robpca.diagnosis.sensors import Sensor
from robpca.io.table import Table
from robpca.numerics.arrays import spread_sample
from robpca.plots.series import view_range
from robpca.plots.style import MODE_COLOURS
from robpca.report import figures
from robpca.report.charts import Chart, Range, band
from robpca.report.closeups import CloseUps
from robpca.report.pages import options_of, render
from robpca.report.row_axis import RowAxis
from robpca.report.states import States
from robpca.wording import amount, listing

MOST_BYTES = 2_900_000  # so that the page can be mailed
# What a page holds at most. If it is still too large, as with very long names, it holds less of each.
MOST_COLUMNS, MOST_FINDINGS, MOST_LISTED, CHART_BYTES = 2000, 700, 8000, 1_200_000
SHRINK = 0.6  # of each, at a time
CHART_CELLS = 8_000_000  # that the close-ups may read and predict, which takes a few seconds
TREND_POINTS, TREND_ROWS, TREND_CELLS = 50, 5000, 2_000_000  # a column's trend is a thumbnail, from a sample
OPEN_COLUMNS = 40  # in a longer table of columns, the healthy ones are folded
SECTIONS = {  # that show the findings which have no rows of their own
    "modes": ("modes", "the modes"),
    "distorted_components": ("components", "the components"),
    "pseudo_dominance": ("meaning", "the loadings"),
    "unstable_loadings": ("stability", "how far they move"),
}


@dataclass(frozen=True)
class Entry:
    """A finding as the page shows it."""

    number: int
    finding: Finding
    chart: Chart | None
    cut: bool  # the page had no room left for close-ups
    columns: Sequence[str]  # as many as there is room for
    places: Sequence[str]


@dataclass(frozen=True)
class Column:
    number: int
    sensor: Sensor
    unit: str
    range: str
    trend: str  # a path
    findings: Sequence[Entry]


def diagnosis_page(diagnosis: Sections) -> str:
    analysis = diagnosis.analysis
    table, findings, sensors = analysis.table, diagnosis.findings, diagnosis.sensors
    results, direction = analysis.results, analysis.results.faults.direction
    close_ups = CloseUps(analysis.fitted, analysis.job, results, findings, diagnosis.rank, analysis.spectra)
    charts, trends = _charts(close_ups, findings), _trends(table, sensors, direction)
    fixed = {
        "result": diagnosis,
        "table": diagnosis.table,
        "analysis": analysis,
        "states": States.of(analysis.subject, results, findings, sensors, analysis.attention),
        "pictures": figures.diagnosis_pictures(analysis, diagnosis.components),
        "mode_colours": MODE_COLOURS,
        "sections": SECTIONS,
        "options": options_of(analysis.settings),
    }
    share = 1.0
    while True:
        entries = _entries(table, findings, charts, share)
        columns = _columns(table, sensors, trends, entries, share)
        by_finding = {id(entry.finding): entry for entry in entries}
        folded = len(columns) > OPEN_COLUMNS
        faulty = [column for column in columns if column.sensor.status != "ok"][:OPEN_COLUMNS]
        shown = {column.number for column in faulty}
        page = render(
            "diagnosis.html",
            attention=[
                (own, by_finding[id(own.finding)])
                for own in analysis.attention
                if id(own.finding) in by_finding
            ],
            groups=[[by_finding[id(f)] for f in same] for same in alike(entry.finding for entry in entries)],
            others=_others(table, 0 if analysis.spectra else direction, analysis.attention, entries),
            entries=entries,
            open_columns=faulty if folded else columns,
            folded_columns=[column for column in columns if column.number not in shown] if folded else [],
            numbers={column.sensor.column: column.number for column in columns},
            most_listed=int(share * MOST_FINDINGS),
            **fixed,
        )
        if len(page.encode()) <= MOST_BYTES or not (entries or columns):
            return page
        share *= SHRINK


def _charts(close_ups: CloseUps, findings: Sequence[Finding]) -> list[Chart | None]:
    """Of the worst findings, as far as time and room allow."""
    charts, size = [], 0
    for finding in findings[:MOST_FINDINGS]:
        charts.append(chart := close_ups.of(finding))
        size += chart.size if chart else 0
        if size > CHART_BYTES or close_ups.cells_read > CHART_CELLS:
            break
    return charts


def _entries(
    table: Table, findings: Sequence[Finding], charts: list[Chart | None], share: float
) -> list[Entry]:
    findings, entries = findings[: int(share * MOST_FINDINGS)], []
    room = share * CHART_BYTES
    most = _fair_share([len(own) for f in findings for own in (f.rows, f.columns)], int(share * MOST_LISTED))
    for number, finding in enumerate(findings):
        cut = number >= len(charts) or room <= 0
        chart = None if cut else charts[number]
        room -= chart.size if chart else 0
        places = _places(table, finding.rows[:most]) if len(finding.rows) > 1 else []
        entries.append(Entry(number + 1, finding, chart, cut, finding.columns[:most], places))
    return entries


def _places(table: Table, spans: Sequence[Span]) -> list[str]:
    places = []
    for (first, last), span in zip(spans, spans_in(table, spans), strict=True):
        rows, name = f"row {first}" if first == last else f"rows {first}-{last}", span_name(table, span)
        places.append(f"{name} ({rows})" if name else rows)
    return places


def _others(
    table: Table, direction: int, attention: Sequence[Attention], entries: list[Entry]
) -> list[tuple[Entry, str]]:
    """The errors and warnings on no instrument's card: the first of each code, and its columns or times."""
    listed = {id(own.finding) for own in attention}
    by_code = defaultdict(list)
    for entry in entries:
        if entry.finding.severity != "info" and id(entry.finding) not in listed:
            by_code[entry.finding.code].append(entry)
    others = []
    for code, same in by_code.items():
        columns = list(dict.fromkeys(name for entry in same for name in entry.finding.columns))
        if (rows := same[0].finding.rows) and (not columns or code in ("outlying_rows", *OF_TIME)):
            others.append((same[0], when(table, rows, direction)))
        else:
            others.append((same[0], listing(columns)))
    return others


def _fair_share(lengths: list[int], room: int) -> int:
    """The length to which lists must be cut for all of them to fit."""
    for i, length in enumerate(sorted(lengths)):
        if length * (len(lengths) - i) > room:
            return max(room // (len(lengths) - i), 1)
        room -= length
    return max(lengths, default=0)


def _worst_first(sensors: Sequence[Sensor]) -> list[int]:
    order = {"error": 0, "warning": 1, "ok": 2}
    return sorted(range(len(sensors)), key=lambda j: order[sensors[j].status])[:MOST_COLUMNS]


def _trends(table: Table, sensors: Sequence[Sensor], direction: int) -> dict[int, str]:
    """Each column's range through time, from rows spread over the table."""
    most = int(np.clip(TREND_CELLS // len(table.columns), TREND_POINTS, TREND_ROWS))
    rows = spread_sample(table.rows, most, 0)
    x, X = RowAxis(table, 0, table.rows - 1, direction).share(rows), table.take(rows)
    trends = {}
    for j in _worst_first(sensors):
        y = Range(*view_range(X[:, j])).share(X[:, j])
        trends[j] = band(x, y, y, TREND_POINTS)
    return trends


def _columns(
    table: Table, sensors: Sequence[Sensor], trends: dict[int, str], entries: list[Entry], share: float
) -> list[Column]:
    about = defaultdict(list)
    for entry in entries:
        for name in entry.finding.columns if entry.finding.code != "modes" else ():
            about[name].append(entry)
    columns = []
    for j in sorted(list(trends)[: int(share * MOST_COLUMNS)]):
        low, high, sensor = float(table.low[j]), float(table.high[j]), sensors[j]
        ends = dict.fromkeys(amount(end, step=high / 2 - low / 2) for end in (low, high) if not np.isnan(end))
        extremes = " to ".join(ends)
        columns.append(Column(j + 1, sensor, table.units[j], extremes, trends[j], about[sensor.column]))
    return columns
