"""`monitor`."""

from __future__ import annotations

from pathlib import Path

from robpca import Table
from robpca.monitoring.result import Monitoring
from robpca.report.sentences import alarms_sentence
from robpca.wording import listing

from .screen import Screen

MOST_EPISODES, MOST_DETAILED = 15, 5  # to fit one screen


def show_monitoring(table: Table, result: Monitoring, *written: Path | None) -> None:
    screen = Screen()
    screen.title(table.summary())
    screen.say(alarms_sentence(result))
    if episodes := result.longest(MOST_EPISODES):
        screen.heading("Episodes", f"the longest {MOST_EPISODES}" * (len(result.episodes) > MOST_EPISODES))
        rows = [(e.span, e.when, f"{e.alarms:,}", f"{e.peak:.3g}", listing(e.columns, 5)) for e in episodes]
        screen.table(
            ["rows", "when" * bool(episodes[0].when), "alarms", "peak/limit", "blame"], rows, "rwrrw"
        )
        screen.heading(
            "What left, in order", f"the longest {MOST_DETAILED}" * (len(episodes) > MOST_DETAILED)
        )
        left = [
            ("" if i else e.span, blame.column, str(blame.left), *blame.values, str(blame.row))
            for e in result.longest(MOST_DETAILED)
            for i, blame in enumerate(e.blame)
        ]
        screen.table(["rows", "column", "from row", "measured", "expected", "in row"], left, "rwrrrr")
    if result.sensor_alarms:
        screen.heading("Sensor alarms", "these no longer take part in the leading components")
        screen.table(
            ["", "rows", ""],
            [(alarm.columns[0], alarm.span, alarm.when) for alarm in result.sensor_alarms],
            "wrw",
        )
    screen.footer(table.summary(), *written)
