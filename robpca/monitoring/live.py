"""Answer each line of a pipe as it arrives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from typing import Any

import numpy as np

from robpca.documents import plain
from robpca.errors import InputError
from robpca.io.clock import Clock
from robpca.io.columns.matching import Names
from robpca.io.options import ReadOptions
from robpca.io.parse import missing_codes
from robpca.io.piped import Batch, read_piped
from robpca.io.piped_lines import BadLine
from robpca.io.rows.censored import Predictor, estimated
from robpca.io.rows.preprocess import preprocess, steps_in
from robpca.io.rows.resample import Means, start_of
from robpca.io.rows.time_options import length_of
from robpca.io.values.sentinels import APART_SPREADS, UNMISTAKABLE, blank_codes_far_from, is_code
from robpca.models.saved.censoring import predictor_of
from robpca.models.saved.model import Saved, all_columns, baseline_of, live_columns, watched_constants
from robpca.monitoring.stream import Follower
from robpca.numerics.arrays import Bools, Floats

SPARSE = 0.5  # share of gaps in the baseline: a line may end before such a column


@dataclass(frozen=True)
class Rows:
    values: Floats
    times: list[str | None]
    numbers: list[int]  # from 1, among all the rows and bad lines of the stream


def follow(stream: BufferedIOBase, model: Saved, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    """The answers to the lines that have arrived, batch by batch, in constant memory."""
    if options.transpose or options.shape in ("pairs", "sheets"):
        raise InputError("a live stream comes a row or a reading at a time. Name a file for this shape.")
    baseline, live, steps = baseline_of(model), live_columns(model), steps_in(options.preprocess)
    names = all_columns(model) if set(steps) - {"log"} else live  # such steps look along the whole row
    constants = watched_constants(model)
    watched = [*live, *np.array(all_columns(model))[constants].tolist()]
    optional = [name for name in watched[len(live) :] if name not in names]
    columns = [*names, *optional]
    sparse = {name for name, blank in zip(live, baseline.profile.blank, strict=True) if blank > SPARSE}
    pace = 0.0 if baseline.profile.pace is None or options.every else baseline.profile.pace[0]
    step = length_of(options.step, Clock("", np.zeros(0), "date"), "--step") if options.step else pace
    batches = read_piped(stream, names, options, sparse, step, optional)
    as_read = not (steps or options.every)  # or else the baseline's relations are in other terms
    predict = predictor_of(model, columns) if as_read else np.copy
    readings_of = partial(_readings, model, options, np.isin(names, live), predict)
    follower, order = Follower(model, constants), Names(columns).locate(watched, "the model")
    for rows in _prepared(batches, readings_of, Averager(columns, options) if options.every else None):
        if isinstance(rows, dict):
            yield [rows]
        elif rows.numbers:
            answers = _answers(follower, preprocess(steps, rows.values)[:, order], rows.times, watched)
            yield [{"row": row, **answer} for row, answer in zip(rows.numbers, answers, strict=True)]


def _readings(model: Saved, options: ReadOptions, used: Bools, predict: Predictor, batch: Batch) -> Floats:
    """With gaps for codes, and estimates for censored readings."""
    X, codes = batch.values, missing_codes(options)
    needed, constants = np.hsplit(X, [len(used)])
    _blank_codes(model, options, used, needed)
    for code in UNMISTAKABLE if codes is None and constants.size else codes or ():
        constants[is_code(constants, code)] = np.nan
    return estimated(X, batch.censored, predict) if batch.censored else X


def _prepared(
    batches: Iterator[Batch | BadLine], readings_of: Callable[[Batch], Floats], averager: Averager | None
) -> Iterator[Rows | dict[str, Any]]:
    """The chosen rows or their means, and the answer to each bad line."""
    done = 0
    for batch in batches:
        if isinstance(batch, BadLine):
            yield {"row": (done := done + 1), "line": batch.line, "error": batch.problem, "alarm": None}
            continue
        places = np.flatnonzero(batch.wanted)
        rows = Rows(
            readings_of(batch)[places], [batch.times[i] for i in places], (done + 1 + places).tolist()
        )
        done += len(batch.values)
        if averager and batch.clock:
            rows = averager.push(rows, replace(batch.clock, seconds=batch.clock.seconds[places]))
        yield rows
    if averager:
        yield averager.close()


def _blank_codes(model: Saved, options: ReadOptions, used: Bools, X: Floats) -> None:
    """In place. A stream has no whole column to prove a code by, so the baseline does."""
    components = model.projection.components
    codes, steps = missing_codes(options), steps_in(options.preprocess)
    centre, spread = components.mean, components.scale * np.sqrt(components.column_variances)
    if not steps:
        blank_codes_far_from(X, centre, spread, codes)
        for column, code in model.sentinels if codes is None else ():
            X[is_code(X[:, column], code), column] = np.nan
        return
    # The baseline is in other units, so a code is far from it if it is so once it has been preprocessed.
    far, coded = np.ones(X.shape, bool), X.copy()
    if codes is None:
        far[:, used] = ~(np.abs(preprocess(steps, X)[:, used] - centre) <= APART_SPREADS * spread)
    blank_codes_far_from(coded, centre, spread, UNMISTAKABLE if codes is None else codes)
    X[far & np.isnan(coded)] = np.nan


class Averager:
    """A mean is given when the first row of a later length of time arrives, or the stream ends."""

    def __init__(self, names: Sequence[str], options: ReadOptions) -> None:
        self.every, kinds = options.every or 0, options.kinds or {}
        self.means = Means([kinds.get(name, "continuous") for name in names])
        self.waiting: list[tuple[float, str, int]] = []  # the start, its text and the first row of each mean

    def push(self, rows: Rows, clock: Clock) -> Rows:
        starts = start_of(clock.seconds, length_of(self.every, clock, "--every"))
        timed = np.flatnonzero(~np.isnan(starts))
        if not len(timed):
            return Rows(rows.values[:0], [], [])
        last = self.waiting[-1][0] if self.waiting else np.nan
        new = timed[np.diff(starts[timed], prepend=last) != 0]
        stamps = replace(clock, seconds=starts).stamps(new)
        self.waiting += zip(starts[new], stamps, (rows.numbers[i] for i in new), strict=True)
        return self._named(self.means.push(rows.values[timed], starts[timed]))

    def close(self) -> Rows:
        return self._named(self.means.close())

    def _named(self, values: Floats) -> Rows:
        whole, self.waiting = self.waiting[: len(values)], self.waiting[len(values) :]
        return Rows(values, [text for _, text, _ in whole], [row for _, _, row in whole])


def _answers(
    follower: Follower, X: Floats, times: list[str | None], names: list[str]
) -> list[dict[str, Any]]:
    readings, raised, before = follower.push(X), defaultdict(list), follower.rows
    for alarm in follower.push_window(X, readings.period):
        if alarm.new:
            raised[alarm.last - before].append(names[alarm.column])
    numbers = plain(np.column_stack([readings.statistic, readings.t2, readings.q]))
    alarms, blamed = readings.alarm.tolist(), readings.blamed.tolist()
    values, answers = zip(plain(readings.measured), plain(readings.expected), strict=True), []
    for i, (statistic, t2, q) in enumerate(numbers):
        columns = [names[j] for j in blamed[i] if j >= 0]
        measured, expected = next(values) if alarms[i] else ([], [])
        answers.append(
            {
                "time": times[i],
                "statistic": statistic,
                "limit": follower.baseline.limit,
                "t2": t2,
                "q": q,
                "alarm": None if statistic is None else alarms[i],
                "columns": columns,
                "measured": measured[: len(columns)],
                "expected": expected[: len(columns)],
                "sensor_alarms": raised.get(i, []),
            }
        )
    return answers
