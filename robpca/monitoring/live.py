"""Answer each line of a pipe as it arrives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from robpca.modelling import live_columns, watch_of
from robpca.monitoring.loadings import WINDOWS_IN_A_ROW
from robpca.monitoring.stream import Follower
from robpca.plain import plain
from robpca.storage import Saved
from robpca.tables.options import ReadOptions
from robpca.tables.parse import missing_codes
from robpca.tables.piped import read_piped
from robpca.tables.sentinels import blank_codes_far_from


def follow(stream: IO[bytes], model: Saved, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    """The answers to the rows that have arrived, batch by batch, in constant memory."""
    watch, names = watch_of(model), live_columns(model)
    follower, row = Follower(watch, model.projection), 0
    centre, spread = watch.joint.mean[: len(names)], watch.joint.scale[: len(names)]
    for X, times in read_piped(stream, names, options):
        blank_codes_far_from(X, centre, spread, missing_codes(options))
        readings, answers = follower.push(X), []
        raised: dict[int, list[str]] = {}
        for alarm in follower.push_window(X):
            if watch.loadings and alarm.last - alarm.first + 1 == WINDOWS_IN_A_ROW * watch.loadings.window:
                raised.setdefault(alarm.last + 1, []).append(names[alarm.column])
        numbers = plain(np.column_stack([readings.statistic, readings.t2, readings.q]))
        for time, (statistic, t2, q), alarm, blamed in zip(
            times, numbers, readings.alarm.tolist(), readings.blamed.tolist(), strict=True
        ):
            answer = {
                "row": (row := row + 1),
                "time": time,
                "statistic": statistic,
                "limit": watch.limit,
                "t2": t2,
                "q": q,
            }
            answer |= {
                "alarm": None if statistic is None else alarm,
                "columns": [names[j] for j in blamed if j >= 0],
            }
            answers.append(answer | ({"sensor_alarms": raised[row]} if row in raised else {}))
        yield answers
