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
from robpca.io.piped import read_piped
from robpca.io.values.sentinels import blank_codes_far_from, is_code
from robpca.models.saved import Saved, live_columns, watch_of, watches_of
from robpca.monitoring.stream import Follower


def follow(stream: BufferedIOBase, model: Saved, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    """The answers to the rows that have arrived, batch by batch, in constant memory."""
    watch, names = watch_of(model), live_columns(model)
    follower, codes, done = Follower(watches_of(model), model.projection), missing_codes(options), 0
    centre, spread = watch.joint.mean[: len(names)], watch.joint.scale[: len(names)]
    for X, times in read_piped(stream, names, options):
        blank_codes_far_from(X, centre, spread, codes)
        for column, code in model.sentinels if codes is None else ():
            X[is_code(X[:, column], code), column] = np.nan
        readings, raised = follower.push(X), defaultdict(list)
        for alarm in follower.push_window(X, readings.period):
            if alarm.new:
                raised[alarm.last - done].append(names[alarm.column])
        numbers = plain(np.column_stack([readings.statistic, readings.t2, readings.q]))
        alarms, blamed = readings.alarm.tolist(), readings.blamed.tolist()
        yield [
            {
                "row": done + i + 1,
                "time": times[i],
                "statistic": statistic,
                "limit": watch.limit,
                "t2": t2,
                "q": q,
                "alarm": None if statistic is None else alarms[i],
                "columns": [names[j] for j in blamed[i] if j >= 0],
                "sensor_alarms": raised.get(i, []),
            }
            for i, (statistic, t2, q) in enumerate(numbers)
        ]
        done += len(X)
