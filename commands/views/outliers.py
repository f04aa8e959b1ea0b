"""`outliers`."""

from __future__ import annotations

from pathlib import Path

from robpca.diagnosis.detectors import Detectors
from robpca.diagnosis.outliers import Outliers
from robpca.wording import amount, count, percent

from .screen import Screen


def show(found: Outliers, detectors: Detectors | None, top: int, *written: Path | None) -> None:
    screen, table = Screen(), found.table
    screen.title(found.summary)
    screen.say(f"{found.method}: {found.rule}.")
    rows, cells = found.worst_rows(top), found.worst_cells(top)
    lead = list(rows.columns[: rows.columns.get_loc("score")])
    align = "rw"[: len(lead)]

    screen.heading("Rows", f"{found.row_flags.sum():,} flagged ({percent(found.row_flags.mean())})")
    if len(rows):
        screen.table(
            [*lead, "score"],
            [[*map(str, row[: len(lead)]), amount(row.score)] for row in rows.itertuples(index=False)],
            align,
        )
    if len(rows) < top and len(others := found.worst_rows(top - len(rows), flagged=False)):
        scores = ", ".join(f"{row.row} ({amount(row.score)})" for row in others.itertuples())
        screen.say(f"Highest scores among the other rows: {scores}.", indent=2)
    if found.method != "isolation-forest":
        total = len(found.scored.cell_row)
        screen.heading("Cells", f"{total:,} flagged ({percent(total / (table.rows * len(table.columns)))})")
    if len(cells):
        listed = [
            [
                *map(str, c[: len(lead)]),
                c.column,
                f"{c.value:.8g}",
                amount(c.expected, step=(c.value - c.expected) / 10),
                f"{c.score:+.1f}",
            ]
            for c in cells.itertuples(index=False)
        ]
        screen.table([*lead, "column", "value", "expected", "score"], listed, f"{align}w")
    show_detectors(screen, detectors)
    screen.footer(found.summary, *written)


def show_detectors(screen: Screen, detectors: Detectors | None) -> None:
    if detectors is not None:
        screen.heading("Detectors", f"on {count(detectors.rows, 'row')}")
        rows = [(o.method, f"{o.rows:,}", f"{o.missed:,}", f"{o.alone:,}") for o in detectors.opinions]
        screen.table(["", "rows marked", "robust rows missed", "rows added"], rows, "l")
