"""The whole table in one picture: a lane for each column, coloured by its state, under a band of modes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from robpca.diagnosis.attention import Attention
from robpca.diagnosis.codes import OF_CELLS
from robpca.diagnosis.findings import SEVERITIES, Finding
from robpca.diagnosis.places import spans_in
from robpca.diagnosis.sensors import Sensor
from robpca.diagnosis.subject import Subject
from robpca.models.normal.scan import Verdicts
from robpca.numerics.arrays import Bools, Floats
from robpca.pipeline import Results
from robpca.report.charts import Tick, bars, rules
from robpca.report.row_axis import RowAxis

MOST_LANES = 60  # which fit one screen
# A wider table has so many lanes that neighbouring columns share, and so many for single faulty ones.
SHARED_LANES, FAULTY_LANES = 15, 15
LEGEND = {  # from back to front
    "outlying": "outlying rows",
    "gap": "gap",
    "spike": "spike",
    "drifting": "drifting or off",
    "frozen": "frozen",
}
# A state scattered over more of a lane's bins than this has tones, each from a share of a bin's cells.
CROWDED, TONES = 0.15, {"faint": 0.0, "pale": 0.03, "": 0.5}
MODE_SLICES = 5  # of the band's height, so that a mode with short visits shows in a long history


@dataclass(frozen=True)
class Lane:
    column: int  # the first of them
    columns: int
    status: str
    paths: dict[str, str]  # by CSS class


@dataclass(frozen=True)
class States:
    modes: dict[str, str]  # paths by CSS class; empty for a steady plant
    lanes: list[Lane]
    holes: str
    ticks: list[Tick]
    legend: dict[str, str]

    @property
    def pale(self) -> bool:
        return any(path and kind not in LEGEND for lane in self.lanes for kind, path in lane.paths.items())

    @classmethod
    def of(
        cls,
        subject: Subject,
        results: Results,
        findings: Sequence[Finding],
        sensors: Sequence[Sensor],
        attention: Sequence[Attention],
    ) -> States:
        axis = RowAxis(subject.table, 0, subject.table.rows - 1, results.faults.direction)
        edges = _lane_edges(sensors, attention)
        shares = _shares(subject, results, findings, axis, edges)
        crowded = {
            state
            for state, own in shares.items()
            if ((own > 0) & (own < TONES[""])).mean(axis=1).max() > CROWDED
        }
        lanes = []
        for i, (first, end) in enumerate(pairwise(edges)):
            status = sensors[first].status if end - first == 1 else ""
            paths = _paths({state: own[i] for state, own in shares.items()}, crowded)
            lanes.append(Lane(first, end - first, status, paths))
        legend = {state: label for state, label in LEGEND.items() if shares[state].any()}
        jumps = holes(findings, axis)
        legend = {"healthy": "healthy"} | legend | ({"hole": "hole in time"} if jumps else {})
        return cls(_modes(results.verdicts, axis), lanes, jumps, axis.ticks(), legend)


def holes(findings: Sequence[Finding], axis: RowAxis) -> str:
    """Where time jumps between two rows."""
    spans = [span for finding in findings if finding.code == "time_gap" for span in finding.rows]
    at = axis.share(spans_in(axis.table, spans)).mean(axis=1)
    return rules(at[(at > 0) & (at < 1)])


def _lane_edges(sensors: Sequence[Sensor], attention: Sequence[Attention]) -> list[int]:
    """The first column of each lane, and then the number of columns."""
    if len(sensors) <= MOST_LANES:
        return list(range(len(sensors) + 1))
    urgent = {name for own in attention for name in own.finding.columns[:FAULTY_LANES]}
    faulty = [j for j, sensor in enumerate(sensors) if sensor.status != "ok"]
    faulty.sort(key=lambda j: (sensors[j].column not in urgent, -SEVERITIES.index(sensors[j].status)))
    alone = [edge for j in faulty[:FAULTY_LANES] for edge in (j, j + 1)]
    return sorted({*range(0, len(sensors), -(-len(sensors) // SHARED_LANES)), len(sensors), *alone})


def _shares(
    subject: Subject, results: Results, findings: Sequence[Finding], axis: RowAxis, edges: list[int]
) -> dict[str, Floats]:
    """(lanes, bins) for each state: the share of the cells that are in it."""
    table, widths = subject.table, np.diff(edges)
    lane = np.repeat(np.arange(len(widths)), widths)
    fitted_lane, bin_of = lane[subject.live], axis.bin(np.arange(table.rows))
    rows = np.bincount(bin_of)
    cells = {state: np.zeros((len(widths), axis.bins)) for state in LEGEND}

    def mark(state: str, where: int, which: Bools | slice) -> None:
        cells[state][where] += np.bincount(bin_of[which], minlength=axis.bins)

    outlying = np.bincount(bin_of[results.verdicts.row_flags], minlength=axis.bins)
    cells["outlying"] += widths[:, None] * outlying
    for j in np.flatnonzero(~subject.live).tolist():
        cells["gap" if np.isnan(table.low[j]) else "frozen"][lane[j]] += rows
    for j in np.flatnonzero((subject.fitted.gaps > 0) & ~results.model.kinds.are("sampled")).tolist():
        mark("gap", fitted_lane[j], results.census.gaps_in(j))
    for event in results.faults.events:
        state = "frozen" if event.code == "stuck" else "drifting"
        mark(state, fitted_lane[event.column], slice(event.first, event.last + 1))
    # The bad cells of a column that no finding names are as few as chance gives.
    told = {name for f in findings if f.code in OF_CELLS for name in f.columns}
    named, bad = np.array([name in told for name in subject.fitted.columns]), results.verdicts.cells
    own = named[bad.column] & ~results.verdicts.row_flags[bad.row]
    np.add.at(cells["spike"], (fitted_lane[bad.column[own]], bin_of[bad.row[own]]), 1)
    return {state: counts / (widths[:, None] * rows) for state, counts in cells.items()}


def _paths(shares: dict[str, Floats], crowded: set[str]) -> dict[str, str]:
    """A single cell shows, yet a table that is dirty all over still shows where it is worst."""
    paths: dict[str, str] = {}
    for state, share in shares.items():
        tone = np.digitize(share, list(TONES.values())) - 1 if state in crowded else len(TONES) - 1
        paths |= {f"{state} {name}".strip(): bars((share > 0) & (tone == i)) for i, name in enumerate(TONES)}
    return paths


def _modes(verdicts: Verdicts, axis: RowAxis) -> dict[str, str]:
    """Stacked in each bin by their shares of it."""
    rows = np.flatnonzero(verdicts.kept)
    if (modes := int(verdicts.mode[rows].max(initial=0)) + 1) < 2:
        return {}
    counts = np.bincount(axis.bin(rows) * modes + verdicts.mode[rows], minlength=axis.bins * modes)
    totals = counts.reshape(axis.bins, modes).cumsum(axis=1)
    paths = {f"mode{i}": "" for i in range(modes)}
    for top, bottom in pairwise(np.linspace(0, 1, MODE_SLICES + 1)):
        mode = (totals <= totals[:, -1:] * (top + bottom) / 2).sum(axis=1)  # past the last in an empty bin
        for i in range(modes):
            paths[f"mode{i}"] += bars(mode == i, top, bottom)
    return paths
