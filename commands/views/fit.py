"""`fit`."""

from __future__ import annotations

from pathlib import Path

from robpca import Analysis, Table
from robpca.gate.rehearsal import Rehearsal
from robpca.models.saved.model import WRITER, Saved
from robpca.wording import amount, count, listing, percent

from .screen import Screen

MOST_FAULTS = 5  # to fit one screen


def show_model(analysis: Analysis, model: Saved, rehearsal: Rehearsal | None, path: Path) -> None:
    screen, components, verdicts = Screen(), model.projection.components, analysis.results.verdicts
    screen.title(analysis.summary)
    screen.say(
        f"{count(len(components), f'{analysis.settings.method} component')} ({analysis.choice[1]}), "
        f"with {percent(components.ratios.sum())} of the variance."
    )
    for baseline in model.baselines[:1]:
        aside = {"outlying row": verdicts.row_flags.sum(), "bad cell": len(verdicts.cells)}
        left_out = listing([count(number, what) for what, number in aside.items() if number])
        screen.say(
            f"Alarm limit {amount(baseline.limit)}, for {percent(baseline.alpha)} false alarms."
            + f" The baseline leaves out {left_out}." * bool(left_out)
        )
        for event in analysis.results.faults.certain.events[:MOST_FAULTS]:
            first, last = analysis.table.numbers([event.first, event.last])
            column, rows = analysis.fitted.columns[event.column], f"{first}-{last}"
            screen.say(f"The baseline leaves out {column} in rows {rows} ({event.code}).", indent=2)
    if rehearsal:
        screen.say(
            f"Held out in turn, {rehearsal.failed} of the baseline's {rehearsal.parts} parts "
            f"would have failed the gate{f', for {listing(rehearsal.columns)}' * bool(rehearsal.failed)}."
        )
    if dead := [name for name, live in zip(analysis.table.columns, analysis.live, strict=True) if not live]:
        screen.say(f"Not in the model, being constant or empty: {listing(dead)}.")
    _show_periods(screen, model)
    screen.footer(analysis.summary, path)


def show_added(table: Table, model: Saved, path: Path) -> None:
    screen = Screen()
    screen.title(table.summary())
    screen.say("These rows are now normal too. The components are as they were.")
    _show_periods(screen, model)
    screen.footer(table.summary(), path)


def _show_periods(screen: Screen, model: Saved) -> None:
    screen.say(f"Written by {WRITER}, from:")
    for period in model.periods:
        screen.say(f"- {period}", indent=2)
