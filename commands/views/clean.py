"""`clean`."""

from __future__ import annotations

from pathlib import Path

from robpca.cleaning.clean import Cleaning
from robpca.cleaning.plan import REASONS
from robpca.wording import count, listing

from .screen import Screen


def show_cleaning(result: Cleaning, *written: Path | None) -> None:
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
        screen.heading("Left as they are", "these may be real, or too long to guess")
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
