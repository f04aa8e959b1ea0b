"""`check` and `monitor`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from robpca import Table
from robpca.gate.outcome import GateResult
from robpca.monitoring.report import Monitoring
from robpca.report.sentences import alarms_sentence
from robpca.wording import count, listing

from .screen import STYLES, Screen, text

MOST_EPISODES, MOST_DETAILED = 15, 5


def show_gate(results: Sequence[GateResult]) -> None:
    screen = Screen()
    for result in results:
        screen.title(result.table, *(("PASSED", "ok") if result.passed else ("FAILED", "error")))
        rows = [
            (
                text(("pass", STYLES["ok"]) if o.passed else ("FAIL", STYLES["error"])),
                o.rule,
                f"{o.value:,.4g}" if o.value < 1000 else f"{o.value:,.0f}",
                f"{o.limit:,.10g}",
            )
            for o in result.rules
        ]
        screen.table(["", "rule", "value", "limit"], rows, "ll")
        for outcome in result.rules:
            lead = "" if outcome.rule.startswith("findings") else f"{outcome.rule}: "
            for line in outcome.message.splitlines():
                screen.say(f"- {lead}{line}", indent=2)
        screen.footer(result.table)
        if len(results) > 1:
            screen.console.print()
    if len(results) > 1:
        screen.say(f"{sum(map(bool, results))} of {count(len(results), 'table')} passed.")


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
