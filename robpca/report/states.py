"""The whole table in one picture: a lane for each column, coloured by its state, under a band of modes."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from robpca.diagnosis.analysis import Analysis
from robpca.diagnosis.findings import SEVERITIES
from robpca.diagnosis.places import spans_in
from robpca.numerics.arrays import Bools, Floats
from robpca.report.charts import Tick, bars, rules
from robpca.report.row_axis import RowAxis

MOST_LANES = 30  # beyond these, neighbouring columns share one, but for as many that need attention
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
    def of(cls, analysis: Analysis) -> States:
        table, results = analysis.table, analysis.results
        axis = RowAxis(table, 0, table.rows - 1, results.faults.direction)
        edges = _lane_edges(analysis)
        shares = _shares(analysis, axis, edges)
        crowded = {
            state
            for state, own in shares.items()
            if ((own > 0) & (own < TONES[""])).mean(axis=1).max() > CROWDED
        }
        status = [sensor.status for sensor in analysis.sensors]
        lanes = [
            Lane(
                a,
                b - a,
                status[a] if b - a == 1 else "",
                _paths({s: own[i] for s, own in shares.items()}, crowded),
            )
            for i, (a, b) in enumerate(pairwise(edges))
        ]
        legend = {state: label for state, label in LEGEND.items() if shares[state].any()}
        jumps = holes(analysis, axis)
        legend = {"healthy": "healthy"} | legend | ({"hole": "hole in time"} if jumps else {})
        return cls(_modes(analysis, axis), lanes, jumps, axis.ticks(), legend)


def holes(analysis: Analysis, axis: RowAxis) -> str:
    """Where time jumps between two rows."""
    spans = [span for finding in analysis.findings if finding.code == "time_gap" for span in finding.rows]
    at = axis.share(spans_in(analysis.table, spans)).mean(axis=1)
    return rules(at[(at > 0) & (at < 1)])


def _lane_edges(analysis: Analysis) -> list[int]:
    sensors = analysis.sensors
    if len(sensors) <= 2 * MOST_LANES:
        return list(range(len(sensors) + 1))
    urgent = {name for own in analysis.attention for name in own.finding.columns[:MOST_LANES]}
    ill = [j for j, sensor in enumerate(sensors) if sensor.status != "ok"]
    ill.sort(key=lambda j: (sensors[j].column not in urgent, -SEVERITIES.index(sensors[j].status)))
    alone = [edge for j in ill[: MOST_LANES // 2] for edge in (j, j + 1)]
    return sorted({*range(0, len(sensors), -(-2 * len(sensors) // MOST_LANES)), len(sensors), *alone})


def _shares(analysis: Analysis, axis: RowAxis, edges: list[int]) -> dict[str, Floats]:
    """(lanes, bins) for each state: the share of the cells that are in it."""
    table, results, widths = analysis.table, analysis.results, np.diff(edges)
    lane = np.repeat(np.arange(len(widths)), widths)
    fitted_lane, bin_of = lane[analysis.live], axis.bin(np.arange(table.rows))
    rows = np.bincount(bin_of)
    cells = {state: np.zeros((len(widths), axis.bins)) for state in LEGEND}

    def mark(state: str, where: int, which: Bools | slice | np.ndarray) -> None:
        cells[state][where] += np.bincount(bin_of[which], minlength=axis.bins)

    cells["outlying"] += widths[:, None] * np.bincount(
        bin_of[results.verdicts.row_flags], minlength=axis.bins
    )
    for j in np.flatnonzero(~analysis.live).tolist():
        cells["gap" if np.isnan(table.low[j]) else "frozen"][lane[j]] += rows
    for j in np.flatnonzero((analysis.fitted.gaps > 0) & ~results.model.kinds.are("sampled")).tolist():
        mark("gap", fitted_lane[j], results.census.gaps_in(j))
    for event in results.faults.events:
        state = "frozen" if event.code == "stuck" else "drifting"
        mark(state, fitted_lane[event.column], slice(event.first, event.last + 1))
    # The bad cells of a column that no finding names are as few as chance gives.
    told = {name for f in analysis.findings if f.code in ("spikes", "out_of_range") for name in f.columns}
    named, bad = np.array([name in told for name in analysis.fitted.columns]), results.verdicts.cells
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


def _modes(analysis: Analysis, axis: RowAxis) -> dict[str, str]:
    """Stacked in each bin by their shares of it."""
    if len(analysis.modes) < 2:
        return {}
    verdicts = analysis.results.verdicts
    rows, modes = np.flatnonzero(verdicts.kept), len(analysis.modes)
    counts = np.bincount(axis.bin(rows) * modes + verdicts.mode[rows], minlength=axis.bins * modes)
    totals = counts.reshape(axis.bins, modes).cumsum(axis=1)
    paths = {f"mode{i}": "" for i in range(modes)}
    for top, bottom in pairwise(np.linspace(0, 1, MODE_SLICES + 1)):
        mode = (totals <= totals[:, -1:] * (top + bottom) / 2).sum(axis=1)  # past the last in an empty bin
        for i in range(modes):
            paths[f"mode{i}"] += bars(mode == i, top, bottom)
    return paths
