"""`tags`."""

from __future__ import annotations

from pathlib import Path

from robpca import Analysis

from .screen import Screen


def show(analysis: Analysis, path: Path | None) -> None:
    screen, shown = Screen(), ["name", "kind", "unit", "instrument"]
    screen.title(analysis.summary)
    screen.table(shown, analysis.tags[shown].to_numpy().tolist(), "wllw")
    if path:
        screen.say(f"Correct it, add any min and max, and give it to other commands as --tags {path}")
    screen.footer(analysis.summary, path)
