"""`transform`."""

from __future__ import annotations

from pathlib import Path

from robpca import Table

from .screen import Screen


def show(table: Table, path: Path) -> None:
    screen = Screen()
    screen.title(table.summary())
    screen.footer(table.summary(), path)
