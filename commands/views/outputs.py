"""Commands whose result is a file: what they did, in a few lines."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from robpca.wording import amount, count, listing, percent

from .screen import Screen

if TYPE_CHECKING:
    from robpca import Analysis, Table
    from robpca.cleaning.clean import Cleaning
    from robpca.datasets import Dataset
    from robpca.diagnosis.decomposition import Split
    from robpca.gate.rehearsal import Rehearsal
    from robpca.models.saved import Saved

MOST_FAULTS = 5  # to fit one screen


def show_cleaning(result: Cleaning, *written: Path | None) -> None:
    from robpca.cleaning.plan import REASONS

    screen = Screen()
    screen.title(result.analysis.summary)
    screen.heading("Changed", count(sum(result.changed.values()), "cell"))
    screen.table(["", ""], [(f"{cells:,}", why) for why, cells in result.changed.items()], "rl")
    if result.fillers:
        others = [f"{column} by {name}" for column, name in result.fillers.items() if name != result.filler]
        trial = ", ".join(f"{name} {error:.2f}" for name, error in result.trial_errors.items())
        screen.say(f"Filled by {result.filler}" + (f", but {listing(others)}." if others else "."), indent=2)
        if trial:
            screen.say(f"Error on hidden cells, in deviations: {trial}.", indent=2)
    if result.left:
        screen.heading("Left as they are", "these may be real events")
        hints = {why: f"--include {kind}" if kind else "" for why, kind in REASONS.items()}
        hints["spike"] = "leave out --only-gaps"
        hints["gap"] = "choose another --fill"
        screen.table(
            ["cells", "", "to change them"],
            [(f"{cells:,}", why, hints.get(why, "")) for why, cells in result.left.items()],
            "rll",
        )
    if result.not_kept:
        screen.heading("Not in the copy", "; ".join(result.not_kept))
    for note in result.notes:
        screen.say(note)
    screen.footer(result.analysis.summary, *written)


def show_split(analysis: Analysis, split: Split, written: list[Path]) -> None:
    screen = Screen()
    screen.title(analysis.table.summary())
    screen.say(f"Low-rank part: rank {split.rank}, after centring.")
    screen.say(f"Sparse part: {count(split.sparse_cells, 'nonzero cell')} ({percent(split.sparse_share)}).")
    screen.say(
        f"Pursuit {'converged' if split.converged else 'did not converge'} in {count(split.steps, 'step')}."
    )
    screen.footer(analysis.table.summary(), *written)


def show_model(analysis: Analysis, model: Saved, rehearsal: Rehearsal | None, path: Path) -> None:
    screen, components, verdicts = Screen(), model.projection.components, analysis.results.verdicts
    screen.title(analysis.summary)
    screen.say(
        f"{count(len(components), f'{analysis.settings.method} component')} ({analysis.choice[1]}), "
        f"with {percent(components.ratios.sum())} of the variance."
    )
    for baseline in model.baselines[:1]:
        screen.say(
            f"Alarm limit {amount(baseline.limit)}, for {percent(baseline.alpha)} false alarms. "
            "The baseline leaves out "
            f"{count(verdicts.row_flags.sum(), 'outlying row')} and {count(len(verdicts.cells), 'bad cell')}."
        )
        for event in analysis.results.faults.certain.events[:MOST_FAULTS]:
            first, last = analysis.table.numbers([event.first, event.last])
            column, rows = analysis.fitted.columns[event.column], f"{first}-{last}"
            screen.say(f"It leaves out {column} in rows {rows} ({event.code}).", indent=2)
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
    from robpca.models.saved import WRITER

    screen.say(f"Written by {WRITER}, from:")
    for period in model.periods:
        screen.say(f"- {period}", indent=2)


def show_written(table: Table, path: Path) -> None:
    screen = Screen()
    screen.title(table.summary())
    screen.footer(table.summary(), path)


def show_planted(data: Dataset, path: Path) -> None:
    screen = Screen()
    planted = [
        entry.description + (f" ({listing(entry.columns)})" if entry.columns else "")
        for entry in data.planted
    ]
    screen.heading(f"{data.description}, written to {path}.", f"Planted: {'; '.join(planted) or 'nothing'}.")
    screen.console.print()


def show_tags(analysis: Analysis, path: Path | None) -> None:
    screen, shown = Screen(), ["name", "kind", "unit", "instrument"]
    screen.title(analysis.summary)
    screen.table(shown, analysis.tags[shown].to_numpy().tolist(), "wllw")
    if path:
        screen.say(f"Correct it, add any min and max, and give it to other commands as --tags {path}")
    screen.footer(analysis.summary, path)
