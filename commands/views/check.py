"""`check`."""

from __future__ import annotations

from collections.abc import Sequence

from robpca.gate.outcome import GateResult
from robpca.wording import count

from .screen import STYLES, Screen, text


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
        for finding in result.findings:
            if finding.code == "novel" and result.passed:
                screen.say(
                    ("warning", STYLES["warning"]), f"  novel: {finding.message} {finding.advice}", indent=2
                )
        screen.footer(result.table)
        if len(results) > 1:
            screen.console.print()
    if len(results) > 1:
        screen.say(f"{sum(map(bool, results))} of {count(len(results), 'table')} passed.")


def show_parts(results: Sequence[GateResult]) -> None:
    """A line for each part."""
    screen = Screen()
    rows = [
        (
            text(("pass", STYLES["ok"]) if result.passed else ("FAIL", STYLES["error"])),
            result.table.name,
            f"{result.table.rows:,}",
            result.reason,
        )
        for result in results
    ]
    screen.table(["", "part", "rows", ""], rows, "lwrw")
    screen.say(f"{sum(map(bool, results))} of {count(len(results), 'part')} passed.")
