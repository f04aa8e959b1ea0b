"""`changes`."""

from __future__ import annotations

from pathlib import Path

from robpca import Changes
from robpca.wording import listing

from .screen import STYLES, Screen, text

MOST_CHANGES = 15  # to fit one screen


def show_changes(result: Changes, *written: Path | None) -> None:
    screen = Screen()
    for side, period in (("Before: ", result.before), ("After:  ", result.after)):
        screen.say(side, (period.table.name, "bold"), f" ({period})")
    screen.console.print()
    screen.say(result.headline)
    if shown := result.changes[:MOST_CHANGES]:
        screen.heading("Changes", "the strongest first; ! marks what the other columns do not explain")
        rows = [
            (
                text(("!" * bool(change.unexpected), STYLES["warning"])),
                change.kind,
                text(
                    (change.column, "bold"),
                    (f" ({change.description})" * bool(change.description), "dim"),
                    f" {change.message}.",
                    (f" {str(change.onset)[0].upper()}{str(change.onset)[1:]}." * bool(change.onset), "cyan"),
                ),
            )
            for change in shown
        ]
        screen.table(["", "", ""], rows, "llw")
        if rest := [change.column for change in result.changes[MOST_CHANGES:]]:
            screen.say(f"Also {listing(rest, 12)}. --json and --report have them all.", indent=2)
    if result.components:
        screen.heading("Components")
        screen.say(str(result.components), indent=2)
    if result.remarks:
        screen.heading("Notes")
        for remark in result.remarks:
            screen.say(remark, indent=2)
    screen.footer(result.reading, *written)
