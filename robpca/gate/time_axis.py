"""A batch's time axis, held against the baseline's pace."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.diagnosis.places import place
from robpca.durations import HOUR
from robpca.execution.timeline import HOLE, absent_share
from robpca.gate.outcome import Fault
from robpca.io.table import Table
from robpca.models.baseline.profile import Profile
from robpca.wording import count, percent

SHORTEST_HOLE = HOUR  # a shorter one fails only as a share of the batch
ABSENT = 0.1  # share of the time, beyond twice the baseline's
IRREGULAR = 0.6  # with this share of the time in holes, rows are logged on events, and long waits are usual
LONGER, FAR_LONGER = 1.5, 10  # times the usual hole, for regular rows and for irregular ones
LEAST_STEPS = 10  # so few rows may well share a stamp


def clock_faults(table: Table, profile: Profile) -> Iterator[Fault]:
    if not (clock := table.clock):
        return
    stamped = np.flatnonzero(~np.isnan(clock.seconds))
    order = stamped[np.argsort(clock.seconds[stamped], kind="stable")]
    steps = np.diff(clock.seconds[order])
    if profile.pace is None or not len(steps):
        return
    # Holes that are longer than the batch, as weekends are than a night, say nothing of those within it.
    usual, holes = profile.pace[0], profile.pace[1:].reshape(-1, 2)
    habit, absent = holes[min(int((holes[:, 0] > LONGER * steps.sum()).sum()), len(holes) - 1)]
    if not steps.any() and len(steps) >= LEAST_STEPS:
        message = f"all {count(len(order), 'row')} have one time stamp, {clock.stamps(order[:1])[0]}"
        yield Fault("time_order", (clock.name,), message)
        return
    # A row that lacks only its stamp is not absent.
    between = np.abs(np.diff(order)) - 1
    steps = steps - usual * between * (between <= table.rows - len(order))
    longest, share = int(steps.argmax()), absent_share(steps, usual) if steps.sum() > 0 else 0.0
    hole = steps[longest] > max(
        (LONGER if absent < IRREGULAR else FAR_LONGER) * habit,
        HOLE * usual,
        SHORTEST_HOLE if clock.kind != "number" else np.inf,
    )
    if hole or share > 2 * absent + ABSENT:
        where = place(table, np.sort(order[None, longest : longest + 2]))
        message = (
            f"{percent(share)} of the time has no rows, at the baseline's step of {clock.duration(usual)}. "
            f"The longest hole is {clock.duration(steps[longest])}, at {where}"
        )
        yield Fault("time_gap", (clock.name,), message)
