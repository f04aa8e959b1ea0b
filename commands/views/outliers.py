"""`outliers`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from robpca.diagnosis.detectors import Detectors
from robpca.diagnosis.outliers import Outliers
from robpca.wording import amount, count, percent

from .screen import Screen


def show(found: Outliers, detectors: Detectors | None, top: int, *written: Path | None) -> None:
    screen = Screen()
    screen.title(found.summary)
    screen.say(f"{found.method}: {found.rule}.")
    _show_rows(screen, found, top)
    if found.method != "isolation-forest":  # which judges only rows
        _show_cells(screen, found, top)
    show_detectors(screen, detectors)
    screen.footer(found.summary, *written)


def _show_rows(screen: Screen, found: Outliers, top: int) -> None:
    rows = found.worst_rows(top)
    screen.heading("Rows", f"{found.row_flags.sum():,} flagged ({percent(found.row_flags.mean())})")
    _table(screen, rows, {"score": map(amount, rows.score)})
    if len(rows) < top and len(others := found.worst_rows(top - len(rows), flagged=False)):
        scores = ", ".join(f"{row.row} ({amount(row.score)})" for row in others.itertuples())
        screen.say(f"Highest scores among the other rows: {scores}.", indent=2)


def _show_cells(screen: Screen, found: Outliers, top: int) -> None:
    cells, flagged = found.worst_cells(top), len(found.scored.cell_row)
    share = flagged / (found.table.rows * len(found.table.columns))
    screen.heading("Cells", f"{flagged:,} flagged ({percent(share)})")
    columns = {
        "column": cells.column,
        "value": (f"{value:.8g}" for value in cells.value),
        "expected": (amount(c.expected, step=(c.value - c.expected) / 10) for c in cells.itertuples()),
        "score": (f"{score:+.1f}" for score in cells.score),
    }
    _table(screen, cells, columns)


def _table(screen: Screen, frame: pd.DataFrame, columns: dict[str, Iterable[str]]) -> None:
    """The `columns`, after the number and any time or label of each row of `frame`."""
    every = {name: map(str, frame[name]) for name in ("row", "time", "label") if name in frame} | columns
    align = "".join("w" if name in ("time", "label", "column") else "r" for name in every)
    if len(frame):
        screen.table(list(every), zip(*every.values(), strict=True), align)


def show_detectors(screen: Screen, detectors: Detectors | None) -> None:
    if detectors is not None:
        screen.heading("Detectors", f"on {count(detectors.rows, 'row')}")
        rows = [(o.method, f"{o.rows:,}", f"{o.missed:,}", f"{o.alone:,}") for o in detectors.opinions]
        screen.table(["", "rows marked", "robust rows missed", "rows added"], rows, "l")
