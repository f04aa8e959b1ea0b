"""Sensor health: frozen tags, tags that leave the others, and columns that creep."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from robpca.diagnosis.survey import bin_rows
from robpca.models.factor_analysis.fit import fit_model
from robpca.numerics.arrays import Bools, Floats, Ints, extremes, varies
from robpca.numerics.runs import Runs, frozen_after
from robpca.numerics.spans import lengths, spans_of, within

if TYPE_CHECKING:
    from robpca.diagnosis.examination import Examination

SUSTAINED_CELLS, SUSTAINED_BRIDGE = 5, 2  # so many bad cells in a row, with so few between, are an excursion
LEAST_BINS = 50
BASELINE = 0.3  # the share of the history that shows a tag's usual relation to the others
PREDICTED = 0.3  # at most this share of a tag's baseline variance may be left over
DRIFT_Z, LEAST_DRIFT, LEAST_DRIFT_SHARE = (
    4.0,
    0.75,
    0.1,
)  # of the usual miss; in column spreads; of the history
RELATED_STEPS = 0.5
TREND_ALPHA, LEAST_TREND = 1e-3, 1.0


@dataclass(frozen=True)
class Departure:
    """A drift or a trend."""

    column: int
    first: int
    last: int
    size: float  # at its end, in the column's units


@dataclass(frozen=True)
class Health:
    stuck: Runs
    drifts: tuple[Departure, ...]
    trends: tuple[Departure, ...]

    @cached_property
    def stretches(self) -> Ints:
        """(m, 3): the column, first row and last row of each frozen run and each drift."""
        frozen = np.column_stack([self.stuck.column, self.stuck.first, self.stuck.last])
        return np.vstack([frozen, *((drift.column, drift.first, drift.last) for drift in self.drifts)])

    def explains(self, column: int, rows: Ints) -> Bools:
        """Which of a column's rows lie in a frozen run or a drift."""
        explained = np.zeros(len(rows), bool)
        for _, first, last in self.stretches[self.stretches[:, 0] == column]:
            explained |= (rows >= first) & (rows <= last)
        return explained


def excursions(rows: Ints, total_rows: int) -> Ints:
    """The spans in which one column's bad cells are too close together to be separate spikes."""
    spans = spans_of(rows, SUSTAINED_BRIDGE)
    cells = np.searchsorted(rows, spans[:, 1], "right") - np.searchsorted(rows, spans[:, 0])
    # Where spikes are common, some fall close together by chance.
    isolated = np.isin(rows, spans[cells < SUSTAINED_CELLS].ravel()).sum() / total_rows
    chance = np.clip(2 * (SUSTAINED_BRIDGE + 1) * isolated, 1e-9, 0.7)
    return spans[cells >= max(SUSTAINED_CELLS, np.log(0.1 / max(len(rows), 1)) / np.log(chance))]


def assess_health(exam: Examination) -> Health:
    stuck = _stuck_runs(exam)
    if not exam.direction:
        return Health(stuck.where(np.zeros(0, int)) if exam.table.clock else stuck, (), ())
    history = _history(exam, stuck)
    drifts = tuple(_drifts(exam, history))
    return Health(stuck, drifts, tuple(_trends(exam, history, {drift.column for drift in drifts})))


def _stuck_runs(exam: Examination) -> Runs:
    runs, readings, total = exam.survey.repeats.joined()
    table, flags, column = exam.fitted, exam.survey.verdicts.row_flags, runs.column
    # The usual run is judged without the longest few, which are the suspects.
    suspect = runs.count > 5 * (readings / np.maximum(total, 1))[column]
    usual = (readings - np.bincount(column, runs.count * suspect, len(total))) / np.maximum(
        total - np.bincount(column, suspect, len(total)), 1
    )
    frozen = (runs.count >= frozen_after(np.maximum(usual, 1))[column]) & (total[column] > 10)
    for i in np.flatnonzero(frozen):
        j, value = column[i], runs.value[i]
        rests = ((column == j) & (runs.value == value) & (runs.count >= runs.count[i] / 8)).sum() >= 3
        # A tag that often repeats itself and has many long runs, such as a totaliser, rests by nature.
        rests |= usual[j] > 1.3 and ((column == j) & (runs.count >= runs.count[i] / 5)).sum() > 4
        # A valve fully open or a dry rain gauge sits at the end of its range. A dead sensor jumps there.
        others = exam.sample.values[:, j]
        others = others[(others != value) & ~np.isnan(others)]
        at_limit = value in (table.low[j], table.high[j]) and (
            len(np.unique(others)) < 6 or np.abs(others - value).min() <= 0.15 * np.ptp(others)
        )
        frozen[i] = not (rests or at_limit or flags[runs.first[i] : runs.last[i] + 1].mean() > 0.5)
    return runs.where(frozen)


def _history(exam: Examination, stuck: Runs) -> Floats:
    """(bins, p) means in the model's units, in time order. Spikes stay out; excursions are put back."""
    sums, table = exam.survey.history, exam.fitted
    width = bin_rows(table.rows)
    bins = -(-table.rows // width)
    total, count = np.zeros((bins, len(table.columns))), np.bincount(sums.bin, sums.count, bins)
    np.add.at(total, sums.bin, sums.total)
    for column, own in exam.survey.verdicts.cells_by_column():
        if len(own) < SUSTAINED_CELLS:
            continue
        own = own.where(within(own.row, excursions(own.row.astype(int), table.rows)))
        total[:, column] += np.bincount(own.row // width, own.miss, bins)
    means = total / np.where(count >= width / 2, count, np.nan)[:, None]
    for j, first, last in zip(stuck.column, stuck.first, stuck.last, strict=True):
        means[first // width : last // width + 1, j] = np.nan
    return means[:: exam.direction]


def _rows(exam: Examination, first_bin: int, last_bin: int, bins: int) -> tuple[int, int]:
    width = bin_rows(exam.table.rows)
    if exam.direction < 0:
        first_bin, last_bin = bins - 1 - last_bin, bins - 1 - first_bin
    # The table's last bin may be too short to have been judged.
    return first_bin * width, exam.table.rows - 1 if last_bin >= bins - 2 else (last_bin + 1) * width - 1


def _drifts(exam: Examination, history: Floats) -> Iterator[Departure]:
    """Learn the tags' relation on the first part of the history, and see who leaves it."""
    known = np.flatnonzero(~np.isnan(history).all(axis=1))
    early = history[known[: int(BASELINE * len(known))]]
    if len(known) < LEAST_BINS:
        return
    columns = np.flatnonzero(varies(*extremes(early)) & (np.isnan(early).mean(axis=0) < 0.3))
    if len(columns) < 3:
        return
    model, values = fit_model(early[:, columns]), history[np.ix_(known, columns)]
    z = np.where(np.isnan(values), 0.0, model.inspect(values).cells.z)
    off = np.abs(z) > DRIFT_Z
    smooth = np.isnan(exam.model.scaling.ordinary[0, columns])
    suspects = smooth & (model.factors.miss_variance < PREDICTED) & (off.mean(axis=0) > LEAST_DRIFT_SHARE / 2)
    for j in np.flatnonzero(suspects):
        there = np.flatnonzero(~np.isnan(values[:, j]))
        spans = spans_of(
            np.flatnonzero(np.sign(z[off[:, j], j].sum()) * z[there, j] > DRIFT_Z), len(there) // 50
        )
        first, last = spans[lengths(spans).argmax()]
        stretch = there[first : last + 1]
        lasting = len(stretch) >= LEAST_DRIFT_SHARE * len(there) and off[stretch, j].mean() > 0.8
        # If many tags leave together, the process has changed, not a sensor.
        if not lasting or (off[stretch].mean(axis=0) > 0.5).sum() > max(1, len(columns) // 6):
            continue
        others = values[there]
        others[:, j] = np.nan
        predicted = model.inspect(others).expected[:, j]
        miss = values[there, j] - predicted
        size = float(np.median(miss[max(first, last - max(len(stretch) // 10, 2)) : last + 1]))
        # Two slow series can look related for a while by chance. Only a true relation shows in their steps.
        related = np.corrcoef(np.diff(values[there, j]), np.diff(predicted))[0, 1] > RELATED_STEPS
        if related and abs(size) >= max(LEAST_DRIFT, np.abs(miss[first : last + 1]).max() / 4):
            rows = _rows(
                exam, known[there[_onset(miss[: last + 1], first)]], known[stretch[-1]], len(history)
            )
            yield Departure(int(columns[j]), *rows, size * exam.model.scaling.spread[columns[j]])


def _onset(miss: Floats, clear: int) -> int:
    """Where the ramp or the step that fits best begins. `clear` is where the miss became plain."""
    since = np.maximum(np.arange(len(miss)) - np.arange(clear + 1)[:, None] + 1, 0).astype(float)
    shapes = np.vstack([since, since > 0])
    return int(((shapes @ miss) ** 2 / (shapes**2).sum(axis=1)).argmax() % (clear + 1))


def _trends(exam: Examination, history: Floats, drifting: set[int]) -> Iterator[Departure]:
    """Slopes of the columns that nothing predicts, judged against their own wander."""
    alone = (exam.model.factors.miss_variance > 0.5) & np.isnan(exam.model.scaling.ordinary[0])
    columns = [j for j in np.flatnonzero(alone).tolist() if j not in drifting]
    for j in columns:
        t = np.flatnonzero(~np.isnan(history[:, j]))
        if len(t) < 12:
            continue
        y, centred = history[t, j] - history[t, j].mean(), t - t.mean()
        slope = y @ centred / (centred @ centred)
        rest = y - slope * centred
        # Neighbouring bins are alike, so they count for fewer. The estimate of how alike is biased low.
        serial = np.clip(rest[1:] @ rest[:-1] / max(rest @ rest, 1e-300) + 4 / len(t), 0, 0.999)
        worth = len(t) * (1 - serial) / (1 + serial)
        error = np.sqrt(rest @ rest / (centred @ centred) / max(worth - 2, 1e-9)) + 1e-300
        change = slope * (t[-1] - t[0])
        chance = 2 * special.stdtr(max(worth - 2, 1), -abs(slope) / error)
        if chance < TREND_ALPHA / np.sqrt(len(columns)) and abs(change) >= LEAST_TREND:
            yield Departure(j, 0, exam.table.rows - 1, change * exam.model.scaling.spread[j])
