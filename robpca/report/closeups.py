"""The chart that shows each finding: its rows, measured against expected, and correlated columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robpca.diagnosis.codes import FAULTS, OF_CELLS, OF_TIME
from robpca.diagnosis.findings import Finding
from robpca.diagnosis.places import row_name, spans_in
from robpca.diagnosis.rank import Rank
from robpca.faults.spikes import SUSTAINED_CELLS
from robpca.io.table import Table
from robpca.job import Job
from robpca.models.kinds import wrapped
from robpca.numerics.arrays import Floats, Ints, spread_sample
from robpca.numerics.spans import MOST_SPANS, lengths, within
from robpca.pipeline import Results
from robpca.plots.series import view_range
from robpca.report.charts import Chart, Panel, Range, Tick, bars, line
from robpca.report.panels import MOST_DOTS, scatter_chart, signal_panel
from robpca.report.row_axis import NAMED_AT, RowAxis
from robpca.report.sentences import places
from robpca.report.states import holes
from robpca.wording import listing, time_unit, with_unit

MOST_COLUMNS, MOST_NEIGHBOURS = 3, 2  # signals that one small chart can hold
LEAST_CORRELATION = 0.5  # of a neighbour; under it, the eye sees no likeness
LEAST_MARGIN = 30  # rows or channels on each side, to show what is usual
MOST_ROWS, MOST_MARKED = 2400, 100  # more than a chart can tell apart
CHART_CELLS = 400_000  # so that a wide table's chart reads fewer rows
MOST_TERMS = 30  # of a relation, so that its rows can fit them
OF_WHOLE_ROWS = ("outlying_rows", "duplicate_rows")
LEGEND = {
    "measured": "measured",
    "expected": "expected",
    "usual": "likely range",
    "faulty": "at fault",
    "shade": "the rows in question",
    "marked": "bad reading",
    "hole": "hole in time",
}


class CloseUps:
    """Makes the charts, and counts the cells that they read, so that the page can set a limit."""

    def __init__(
        self, table: Table, job: Job, results: Results, findings: Sequence[Finding], rank: Rank, spectra: bool
    ) -> None:
        """`table` has the fitted columns."""
        self.table, self.results, self.findings = table, results, findings
        self.relations, self.spectra = rank.relations, spectra
        self.direction, self.components = results.faults.direction, results.robust.components
        self.position = {name: j for j, name in enumerate(self.table.columns)}
        self.sound = job.without(results.faults).source
        self.deviation = self.components.scale * np.sqrt(self.components.column_variances)
        self.most_rows = int(np.clip(CHART_CELLS // len(self.position), 2 * LEAST_MARGIN + 1, MOST_ROWS))
        self.cells_read = 0

    def of(self, finding: Finding) -> Chart | None:
        """None for a finding that is about the components, or about a column with nothing to draw."""
        columns = [self.position[name] for name in finding.columns if name in self.position]
        spans = spans_in(self.table, finding.rows)
        if finding.code in OF_TIME:
            return self._steps(spans)
        if finding.code == "correlated_columns":
            return self._relation(columns[:2])
        if finding.code == "dependent_columns":
            drop = next(own.drop for own in self.relations if own.columns == finding.columns)
            return self._relation(sorted(columns, key=lambda j: self.table.columns[j] != drop)[:MOST_TERMS])
        if finding.code == "poorly_explained":
            return self._against_expected(columns[:1], np.zeros(0, int))
        if finding.code == "duplicate_rows":
            columns = [0]
        if not (columns and len(spans)):
            return None
        bad = self._bad_rows(columns[0], spans) if finding.code in OF_CELLS else np.zeros(0, int)
        focus = spans[lengths(spans).argmax()]
        if len(bad) and np.ptp(focus) + 1 < SUSTAINED_CELLS:
            focus = bad[[0, 0]]
        if self.spectra and finding.code == "outlying_rows":
            return self._spectra(self._some_rows(spans, MOST_COLUMNS), finding.count)
        if self.spectra and len(bad):
            return self._channels(int(bad[0]), columns[0])
        if not self.direction and finding.code == "outlying_rows" and len(self.position) > 1:
            return self._apart(columns, self._some_rows(spans, MOST_MARKED))
        if not self.direction and len(bad):
            return self._against_expected(columns, bad[:MOST_MARKED])
        return self._stretch(finding.code, columns, spans, focus, bad)

    # What the charts are made from.

    def _read(self, rows: Ints) -> Floats:
        self.cells_read += len(rows) * len(self.position)
        return self.table.take(rows)

    def _expected(self, rows: Ints, hidden: Sequence[int], wanted: Sequence[int]) -> tuple[Floats, Floats]:
        """(rows, wanted) values and deviations, from the columns that are neither `hidden` nor at fault."""
        X, model = self.sound.take(rows).copy(), self.results.model
        X[:, hidden] = np.nan
        cells = np.zeros(X.shape, bool)
        cells[:, wanted] = True
        expected, deviation = (own[:, wanted] for own in model.expected(X, cells))
        possible = model.kinds.nearest_possible(expected.ravel(), np.tile(wanted, len(rows)))
        return possible.reshape(expected.shape), deviation

    def _bad_rows(self, column: int, spans: Ints) -> Ints:
        """Worst first."""
        cells = self.results.verdicts.cells
        own = cells.where(cells.column == column)
        if len(spans) < MOST_SPANS:  # or the worst may be among those that the finding leaves out
            own = own.where(within(own.row, spans))
        return own.row[np.argsort(-np.abs(own.residual), kind="stable")].astype(int)

    def _some_rows(self, spans: Ints, most: int) -> Ints:
        sizes = lengths(spans)
        ends, picked = sizes.cumsum(), spread_sample(int(sizes.sum()), most, 0)
        span = np.searchsorted(ends, picked, side="right")
        return spans[span, 1] + 1 - (ends[span] - picked)

    def _usual_rows(self) -> Ints:
        rows = self.results.sample.rows[self.results.robust.kept]
        return rows[spread_sample(len(rows), min(MOST_DOTS, self.most_rows), 0)]

    def _correlations(self, column: int) -> Floats:
        """Their sizes, in the rows that passed."""
        axes, spread = self.components.axes, np.sqrt(self.components.column_variances.clip(1e-300))
        return np.abs((axes[:, column] * self.components.variances) @ axes) / spread / spread[column]

    def _neighbours(self, columns: Sequence[int], focus: Ints) -> list[int]:
        """The healthy columns that follow the first of `columns` most closely."""
        closeness = self._correlations(columns[0])
        faulty, first, last = self.results.faults.stretches.T
        closeness[[*columns, *faulty[(first <= focus[1]) & (last >= focus[0])]]] = 0
        closest = np.argsort(-closeness)[:MOST_NEIGHBOURS].tolist()
        return [j for j in closest if closeness[j] >= LEAST_CORRELATION]

    def _company(self, neighbours: list[int]) -> str:
        names = listing([self.table.columns[j] for j in neighbours])
        return f"This column usually moves with {names}." if names else "No column follows this one closely."

    def _label(self, column: int) -> str:
        return with_unit(self.table.columns[column], self.table.units[column])

    def _around(self, focus: Ints) -> RowAxis:
        margin = max(int(np.ptp(focus)) // 2, LEAST_MARGIN)
        first, last = max(int(focus[0]) - margin, 0), min(int(focus[1]) + margin, self.table.rows - 1)
        return RowAxis(self.table, first, last, self.direction)

    # The charts.

    def _stretch(self, code: str, columns: list[int], spans: Ints, focus: Ints, bad: Ints) -> Chart:
        """Where whole rows are out, no column predicts another, so each has its usual range."""
        if not len(bad):  # an angle's line wraps, and is the hardest to read
            columns = sorted(columns, key=self.results.model.kinds.are("angle").tolist().__getitem__)
        axis, shown, whole_rows = self._around(focus), columns[:MOST_COLUMNS], code in OF_WHOLE_ROWS
        bad = bad[(bad >= axis.first) & (bad <= axis.last)][:MOST_MARKED]
        rows = np.union1d(axis.first + spread_sample(axis.rows, self.most_rows, 0), np.r_[focus, bad])
        X, x, unmarked = self._read(rows), axis.share(rows), np.zeros(len(rows), bool)
        neighbours = [] if whole_rows else self._neighbours(columns, focus)
        if whole_rows:
            centre, deviation = (
                np.tile(own[shown], (len(rows), 1)) for own in (self.components.mean, self.deviation)
            )
        else:
            centre, deviation = self._expected(rows, columns, shown)
        # A rough guess has a band that covers the whole plot.
        hidden = ("expected",) if whole_rows else () if neighbours else ("usual",)
        faulty = within(rows, spans) if code in FAULTS and not len(bad) else unmarked
        panels = []
        for i, j in enumerate(shown):
            marked = np.isin(rows, bad) if i == 0 else unmarked
            panel = signal_panel(self._label(j), x, X[:, j], centre[:, i], deviation[:, i], marked, faulty)
            panels.append(replace(panel, paths={k: v for k, v in panel.paths.items() if k not in hidden}))
        if code in ("drift", "offset"):  # which may be small beside the column's own movements
            residual = wrapped(X[:, shown[0]] - centre[:, 0], self.results.model.scale.turn[shown[0]])
            panel = signal_panel("measured − expected", x, residual, 0 * x, faulty=faulty)
            panels.insert(1, replace(panel, role="detail"))
        panels += [replace(signal_panel(self._label(j), x, X[:, j]), role="neighbour") for j in neighbours]
        caption = []
        if len(spans) > 1:
            worst = "worst" if len(bad) and focus[0] == focus[1] else "longest"
            caption.append(f"The {worst} of {places(len(spans))}.")
        if len(columns) > len(shown):
            caption.append(f"{len(shown)} of the {len(columns):,} columns.")
        if not whole_rows:
            caption.append(f"Expected is what the other columns predict. {self._company(neighbours)}")
        shaded = axis.covered(spans)
        behind = {"shade": "" if shaded.all() else bars(shaded), "hole": holes(self.findings, axis)}
        legend = LEGEND | {"usual": "usual range"} if whole_rows else LEGEND
        return Chart(panels, axis.ticks(), legend, " ".join(caption), behind=behind)

    def _steps(self, spans: Ints) -> Chart | None:
        clock = self.table.clock
        assert clock is not None
        axis = RowAxis(self.table, 0, self.table.rows - 1, self.direction)
        steps = np.diff(clock.seconds, prepend=np.nan) * (self.direction or 1)
        longest = float(np.fmax.reduce(np.abs(steps), initial=0.0))
        size, unit = (1.0, clock.name) if clock.kind == "number" else time_unit(longest)
        x, steps = axis.share(np.arange(axis.rows)), steps / size
        if np.isnan(steps).all():
            return None
        scale = Range(*view_range(np.r_[0, np.nanmin(steps), np.nanmax(steps)]))
        paths = {"measured": line(x, scale.share(steps))}
        panel = Panel(f"step from the row before ({unit})", paths, scale.ticks(4))
        legend, behind = {"shade": LEGEND["shade"]}, {"shade": bars(axis.covered(spans))}
        return Chart([panel], axis.ticks(), legend, "A regular record is a level line.", behind=behind)

    def _relation(self, columns: list[int]) -> Chart | None:
        if len(columns) < 2:
            return None
        X = self.results.robust.cleaned[:, columns]
        X, (own, *others) = X[spread_sample(len(X), MOST_DOTS, 0)], columns
        if len(others) == 1:
            across, x = self._label(others[0]), X[:, 1]
        else:
            mean, Z = X.mean(axis=0), (X - X.mean(axis=0)) / self.deviation[columns]
            x = mean[0] + self.deviation[own] * (Z[:, 1:] @ np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0])
            across = f"as computed from {listing([self.table.columns[j] for j in others])}"
        caption = "Each dot is a row. The thinner the line, the more one repeats the other."
        return scatter_chart((across, x), (self._label(own), X[:, 0]), caption, np.zeros(len(X), bool))

    def _against_expected(self, columns: list[int], bad: Ints) -> Chart:
        rows, j = np.union1d(self._usual_rows(), bad), columns[0]
        expected, measured = self._expected(rows, columns, [j])[0][:, 0], self._read(rows)[:, j]
        company = self._company(self._neighbours(columns, rows[[0, -1]]))
        caption = f"Each dot is a row. One that the other columns predict lies on the diagonal. {company}"
        across, up = ("expected", expected), (self._label(j), measured)
        return scatter_chart(across, up, caption, np.isin(rows, bad), LEGEND["marked"], diagonal=True)

    def _apart(self, columns: list[int], outlying: Ints) -> Chart:
        closest = np.argsort(-self._correlations(columns[0]))[:2].tolist()
        rows = np.union1d(self._usual_rows(), outlying)
        X, caption = self._read(rows), "Each dot is a row, in two of the columns that set these rows apart."
        up, across = ((self._label(j), X[:, j]) for j in list(dict.fromkeys([*columns, *closest]))[:2])
        return scatter_chart(across, up, caption, np.isin(rows, outlying), "outlying row")

    def _channel_ticks(self, channels: Ints) -> tuple[Floats, list[Tick]]:
        x = np.linspace(0, 1, len(channels))
        named = (NAMED_AT * len(channels)).astype(int)
        return x, [Tick(float(x[i]), self.table.columns[channels[i]]) for i in named]

    def _spectra(self, rows: Ints, outlying: int) -> Chart:
        (x, ticks), mean = self._channel_ticks(np.arange(len(self.position))), self.components.mean
        panels = []
        for row, values in zip(rows.tolist(), self._read(rows), strict=True):
            name = row_name(self.table, row)
            panels.append(signal_panel(name, x, values, mean, self.deviation))
            apart = signal_panel(f"{name}, less the mean", x, values - mean, 0 * mean, self.deviation)
            panels.append(replace(apart, role="detail"))
        legend = LEGEND | {
            "measured": "this sample",
            "expected": "mean of the others",
            "usual": "usual range",
        }
        which = f"{len(rows)} of the {outlying:,} outlying" if outlying > len(rows) else "Outlying"
        return Chart(panels, ticks, legend, f"{which} spectra beside the mean.")

    def _channels(self, row: int, column: int) -> Chart:
        near = np.arange(max(column - LEAST_MARGIN, 0), min(column + LEAST_MARGIN + 1, len(self.position)))
        (x, ticks), rows = self._channel_ticks(near), np.array([row])
        (expected,), (deviation,) = self._expected(rows, [column], near.tolist())
        name, measured = row_name(self.table, row), self._read(rows)[0, near]
        panel = signal_panel(name, x, measured, expected, deviation, near == column)
        caption = "The sample's spectrum around the channel, and what the rest of it predicts."
        return Chart([panel], ticks, LEGEND, caption)
