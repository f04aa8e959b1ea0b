"""`demo`."""

from __future__ import annotations

from pathlib import Path

from robpca.datasets import Dataset
from robpca.wording import listing

from .screen import Screen


def show_planted(data: Dataset, path: Path) -> None:
    screen = Screen()
    planted = [
        entry.description + (f" ({listing(entry.columns)})" if entry.columns else "")
        for entry in data.planted
    ]
    screen.heading(f"{data.description}, written to {path}.", f"Planted: {'; '.join(planted) or 'nothing'}.")
    screen.console.print()
