"""`diagnose`: the verdict and the findings first, then a few lines for each section."""

from __future__ import annotations

from pathlib import Path

from robpca import Diagnosis
from robpca.report.sentences import detectors_sentence, label_remark, rank_sentence
from robpca.wording import count

from .components import components_table, show_segments
from .screen import Screen

MOST_MEANINGS = 3


def show(diagnosis: Diagnosis, *written: Path | None) -> None:
    screen, comparison = Screen(), diagnosis.components
    screen.title(diagnosis.table, diagnosis.verdict.upper(), diagnosis.verdict)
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
