"""`diagnose`: the verdict, the instruments to see to and the findings, then a few lines a section."""

from __future__ import annotations

from pathlib import Path

from robpca import Analysis, Diagnosis
from robpca.diagnosis.sensors import needing_attention
from robpca.report.sentences import STATES, detectors_sentence, label_remark, rank_sentence
from robpca.wording import count, listing

from .components import components_table, show_segments
from .screen import STYLES, Screen, text

MOST_MEANINGS, MOST_INSTRUMENTS = 3, 10


def show(diagnosis: Diagnosis, *written: Path | None) -> None:
    screen, comparison = Screen(), diagnosis.components
    screen.title(diagnosis.table, diagnosis.verdict.upper(), diagnosis.verdict)
    _show_instruments(screen, diagnosis.analysis)
    screen.heading("Findings", "" if diagnosis.findings else "none")
    screen.findings(diagnosis.findings)

    screen.heading("Components", f"{comparison.count} ({comparison.reason})")
    components_table(screen, comparison, diagnosis.stability)
    screen.say(
        f"The two differ by {comparison.angle_degrees:.1f} degrees. {diagnosis.reconstruction.advice}",
        indent=2,
    )
    screen.heading("Meaning")
    meanings = enumerate(diagnosis.interpretation.components[:MOST_MEANINGS], 1)
    screen.table(
        ["", ""], [(f"PC{i}", f"{meaning.summary} {label_remark(meaning)}") for i, meaning in meanings], "lw"
    )
    show_segments(screen, diagnosis.segments)
    screen.heading("Rank", rank_sentence(diagnosis.rank, len(comparison.columns)))
    screen.say(
        ("Detectors", "bold"),
        f"  on {count(diagnosis.detectors.rows, 'row')}, {detectors_sentence(diagnosis.detectors)}",
    )
    screen.footer(diagnosis.table, *written)


def _show_instruments(screen: Screen, analysis: Analysis) -> None:
    if found := needing_attention(analysis.table, analysis.findings, analysis.results.faults.direction):
        more = len(found) - MOST_INSTRUMENTS
        screen.heading("Instruments that need attention", f"and {more:,} more in --json" * (more > 0))
        rows = (
            (
                text((listing(own.finding.columns), STYLES[own.finding.severity])),
                STATES[own.finding.code],
                own.when,
            )
            for own in found[:MOST_INSTRUMENTS]
        )
        screen.table(["", "", ""], rows, "wlw")
