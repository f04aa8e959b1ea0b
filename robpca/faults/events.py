"""The faults of a table. Rows count from 0, and both ends of a stretch are included."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from robpca.models.normal.dynamics import WIDEST_SPIKE
from robpca.numerics.arrays import Bools, Ints
from robpca.numerics.runs import Runs
from robpca.numerics.spans import union, within


@dataclass(frozen=True)
class Event:
    """A stretch in which one column is wrong.

    Its size is the value that is held (stuck), the error at its end (drift), the error (offset), the factor
    on the true movements (gain), or the deviation that is added (noise). A trend's is the whole change.
    """

    code: str
    column: int
    first: int
    last: int
    size: float
    form: str = ""  # if stuck: "frozen", "flicker" (last digit), "hiss" (noise alone), "line" or "clipped"
    rival: int | None = None  # a column that the data cannot tell from this one as the culprit
    certain: bool = True  # or else the process may be the cause

    @property
    def rows(self) -> int:
        return self.last - self.first + 1


def no_stretches() -> Ints:
    return np.zeros((0, 3), int)


def _by_column(stretches: Ints) -> dict[int, Ints]:
    stretches = stretches[np.argsort(stretches[:, 0])]
    columns, starts = np.unique(stretches[:, 0], return_index=True)
    parts = np.split(stretches[:, 1:], starts)[1:]
    return {j: union([own]) for j, own in zip(columns.tolist(), parts, strict=True)}


def _covered(spans: dict[int, Ints], column: int, rows: Ints) -> Bools:
    return within(rows, spans[column]) if column in spans else np.zeros(len(rows), bool)


@dataclass(frozen=True)
class Faults:
    direction: int  # 1 if the rows run forward in time, -1 if backward, 0 if they show no order
    events: tuple[Event, ...] = ()
    trends: tuple[Event, ...] = ()  # which may well be the process, and so stay in
    censored: Ints = field(default_factory=no_stretches)  # readings such as <0.05, which are no fault

    @cached_property
    def stretches(self) -> Ints:
        """(m, 3): the column, first row and last row of each event."""
        return np.array([(event.column, event.first, event.last) for event in self.events], int).reshape(
            -1, 3
        )

    @cached_property
    def certain(self) -> Faults:
        """Those to set aside. A doubtful one may be a season or a rest, which the model must not lose."""
        return replace(self, events=tuple(e for e in self.events if e.certain))

    def explains(self, column: int, rows: Ints) -> Bools:
        """Which of a column's rows lie in an event, or at a censored reading, which is no witness in time."""
        return _covered(self._spans, column, rows)

    @cached_property
    def _spans(self) -> dict[int, Ints]:
        beside = self.censored + np.array([0, -WIDEST_SPIKE, WIDEST_SPIKE])
        return _by_column(np.vstack([self.stretches, beside]))

    def may_mislead(self, rows: Ints) -> Bools:
        """Which rows lie in a doubtful event. It stays in, and spoils what is expected of others."""
        return within(rows, union([self.stretches[[not event.certain for event in self.events], 1:]]))

    def excusing(self, censored: Ints) -> Faults:
        """Without the events that lie mostly in these stretches: a run of <0.05 is no frozen sensor."""
        spans = _by_column(censored)
        shares = (_covered(spans, e.column, np.arange(e.first, e.last + 1)).mean() for e in self.events)
        events = tuple(event for event, share in zip(self.events, shares, strict=True) if share < 0.5)
        return replace(self, events=events, censored=censored)


def stuck_events(runs: Runs, form: str, certain: bool = True) -> list[Event]:
    places = (part.tolist() for part in (runs.column, runs.first, runs.last, runs.value))
    return [
        Event("stuck", j, first, last, value, form, certain=certain)
        for j, first, last, value in zip(*places, strict=True)
    ]
