"""Answer each line of a pipe as it arrives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any

import numpy as np

from robpca.documents import plain
from robpca.io.options import ReadOptions
from robpca.io.parse import missing_codes
from robpca.io.piped import BadLine, read_piped
from robpca.io.values.sentinels import blank_codes_far_from, is_code
from robpca.models.saved import Saved, live_columns, watch_of, watches_of
from robpca.monitoring.stream import Follower
from robpca.numerics.arrays import Floats

SPARSE = 0.5  # share of gaps in the baseline: a line may end before such a column


def follow(stream: BufferedIOBase, model: Saved, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    """The answers to the lines that have arrived, batch by batch, in constant memory."""
    watch, names = watch_of(model), live_columns(model)
    follower, codes, done = Follower(watches_of(model), model.projection), missing_codes(options), 0
    centre, spread = watch.joint.mean[: len(names)], watch.joint.scale[: len(names)]
    sparse = {name for name, blank in zip(names, watch.profile.blank, strict=True) if blank > SPARSE}
    for batch in read_piped(stream, names, options, sparse):
        if isinstance(batch, BadLine):
            answers: list[dict[str, Any]] = [{"line": batch.line, "error": batch.problem, "alarm": None}]
        else:
            X, times = batch
            blank_codes_far_from(X, centre, spread, codes)
            for column, code in model.sentinels if codes is None else ():
                X[is_code(X[:, column], code), column] = np.nan
            answers = _answers(follower, X, times, names)
        yield [{"row": row, **answer} for row, answer in enumerate(answers, done + 1)]
        done += len(answers)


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
                "limit": follower.watch.limit,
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
