"""A column's change, in its own units and in words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.changes.contrast import Level
from robpca.diagnosis.changes.periods import Readings
from robpca.diagnosis.changes.ranking import Verdict
from robpca.diagnosis.changes.signals import Signals
from robpca.models.kinds import TURN, wrapped
from robpca.numerics.arrays import Floats
from robpca.wording import amount, listing, percent

SEARCHED_ROWS, STEP_REACH = 5000, 200  # read at a time; the step is within this fraction of the sample
HELD = 0.97  # share of a state's readings, for it to be called by that value


@dataclass(frozen=True)
class Onset:
    row: int  # of the second period's table, from 1
    time: str  # its stamp or label, if it has one
    at_start: bool  # the change was there when the second period began
    gradual: bool
    last_row: int | None  # of a level that came and went
    last_time: str

    def __str__(self) -> str:
        when = "the start" if self.at_start else self.time or f"row {self.row:,}"
        until = f" until {self.last_time or f'row {self.last_row:,}'}" if self.last_row else ""
        return f"{'gradually ' * self.gradual}from {when}{until}"


@dataclass(frozen=True)
class Change:
    """docs/changes.md describes each field."""

    column: str
    kind: str  # "level", "spread" or "relation"
    shift: float
    spread_ratio: float
    unit: str
    column_kind: str
    description: str
    before: Level
    after: Level  # in the rows of the change
    onset: Onset | None
    strength: float
    unexpected: bool | None
    unexpected_shift: float | None
    partners: tuple[str, ...]
    message: str


def describe(verdict: Verdict, signals: Signals, after: Readings, description: str) -> Change:
    j, relation, rows = verdict.column, verdict.relation, verdict.evidence.rows
    table, kind = after.period.table, str(signals.kinds[j])
    pair = signals.before[:, j], signals.after[rows, j]
    was, now = map(Level.of, pair)
    unit = f"{table.units[j]} per {signals.per}".strip() if kind == "counter" else table.units[j]
    shift, unexplained, partners = now.mean - was.mean, None, []
    if kind == "angle":
        least = signals.least_angle[j]
        shift = float(wrapped(np.array(shift), TURN))
        was, now = (Level((own.mean - least) % TURN + least, own.deviation) for own in (was, now))
    if relation:
        residuals = Level.of(pair[0] - relation.expected[0]), Level.of(pair[1] - relation.expected[1][rows])
        unexplained = residuals[1].mean - residuals[0].mean
        partners = [table.columns[i] for i in relation.partners if relation.predicted]

    if verdict.form == "level":
        message = _of_state(*pair, unit) if kind == "state" else _of_level(was, now, shift, unit)
    elif verdict.form == "spread":
        message = _of_spread(was, now, unit)
    elif verdict.form == "noise":
        message = f"is {amount(float(verdict.evidence.ratio))} times as noisy from row to row"
    elif relation and relation.kind == "level":
        message = f"is {_off(unexplained or 0, unit, partners)}"
    else:
        ratio = residuals[1].ratio_to(residuals[0])
        message = f"strays {amount(ratio)} times as far from what {_predictors(partners)}"
    if verdict.form != "relation" and partners:
        if not verdict.unexpected:
            message += f", along with {listing(partners)}"
        elif verdict.form == "level" and unexplained is not None:
            message += f", and {_off(unexplained, unit, partners)}"
        else:
            message += f", which {listing(partners)} cannot explain"
    if relation and relation.rival is not None:
        message += f" (or {table.columns[relation.rival]} is the one that is off)"
    return Change(
        column=table.columns[j],
        kind=verdict.form.replace("noise", "spread"),
        shift=shift,
        spread_ratio=now.ratio_to(was),
        unit=unit,
        column_kind=kind,
        description=description,
        before=was,
        after=now,
        onset=_onset(verdict, signals, after) if signals.in_order else None,
        strength=verdict.strength,
        unexpected=verdict.unexpected,
        unexpected_shift=unexplained,
        partners=tuple(partners),
        message=message,
    )


def _predictors(partners: list[str]) -> str:
    return f"{listing(partners)} {'predicts' if len(partners) == 1 else 'predict'}"


def _off(residual: float, unit: str, partners: list[str]) -> str:
    return (
        f"{amount(abs(residual), unit)} {'above' if residual > 0 else 'below'} what {_predictors(partners)}"
    )


def _of_level(was: Level, now: Level, shift: float, unit: str) -> str:
    return (
        f"is {'up' if shift > 0 else 'down'} by {amount(abs(shift), unit)}, "
        f"from {amount(was.mean, step=shift)} to {amount(now.mean, step=shift)}"
    )


def _of_spread(was: Level, now: Level, unit: str) -> str:
    if not now.deviation:
        return f"stands still at {amount(now.mean, unit, step=was.deviation)}"
    if not was.deviation:
        return f"varies by {amount(now.deviation, unit)}, and stood at {was.mean:,.10g}"
    ratio = now.ratio_to(was)
    size = f"{amount(ratio)} times" if ratio > 1 else percent(ratio)
    return f"varies {size} as much: by {amount(now.deviation, unit)}, against {amount(was.deviation)}"


def _of_state(before: Floats, after: Floats, unit: str) -> str:
    """By the value whose share of the rows grew most."""
    before, after = before[~np.isnan(before)], after[~np.isnan(after)]
    values, counts = np.unique(np.r_[before, after], return_inverse=True)
    was, now = (np.bincount(own, minlength=len(values)) / len(own) for own in np.split(counts, [len(before)]))
    i = (now - was).argmax()
    value = f"{values[i]:,.10g} {unit}".rstrip()
    if min(was.max(), now[i]) >= HELD:
        return f"is at {value}, and was at {values[was.argmax()]:,.10g}"
    return f"is at {value} in {percent(now[i])} of the rows, against {percent(was[i])}"


def _onset(verdict: Verdict, signals: Signals, after: Readings) -> Onset:
    j, start, gradual = verdict.column, int(verdict.evidence.start), bool(verdict.evidence.gradual)
    first = start + int(np.isnan(signals.after[start:, j]).argmin())
    place = int(after.places[first]) if start else 0
    if start and not gradual and verdict.form == "level" and signals.are("continuous", "state")[j]:
        place = _step_near(
            after, first, j, Level.of(signals.before[:, j]).mean, float(verdict.evidence.shift)
        )
    stop, table = int(verdict.evidence.stop), after.period.table
    rows = after.period.rows[[place, after.places[stop - 1]]]
    (row, last_row), (time, last_time) = table.numbers(rows).tolist(), table.row_names(rows)
    ended = stop < len(after.places)
    return Onset(row, time, not start, gradual, last_row if ended else None, last_time * ended)


def _step_near(after: Readings, near: int, column: int, level: float, shift: float) -> int:
    """Between the stretches that were looked at in a long period, the rows are read to find the step."""
    if len(after.places) == len(after.period.rows):
        return near
    reach = len(after.places) // STEP_REACH
    first, last = after.places[np.clip([near - reach, near + reach], 0, len(after.places) - 1)]
    while True:
        places = np.arange(first, last + 1, stride := (last - first) // SEARCHED_ROWS + 1)
        share = (after.period.take(places)[:, column] - level) / shift
        best = int(places[np.nancumsum(np.clip(share - 0.5, -2, 2)[::-1])[::-1].argmax()])
        if stride == 1:
            return best
        first, last = max(best - SEARCHED_ROWS // 2, first), min(best + SEARCHED_ROWS // 2 - 1, last)
