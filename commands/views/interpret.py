"""`interpret`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from robpca import Analysis, Finding
from robpca.report.sentences import label_remark
from robpca.wording import amount, percent

from .compare import show_segments
from .screen import Screen

MOST_LOADINGS, MOST_DISTANCES = 8, 6  # to fit one screen


def show(analysis: Analysis, findings: Sequence[Finding]) -> None:
    screen, result, names = Screen(), analysis.interpretation, analysis.fitted.columns
    screen.title(analysis.summary)
    screen.say("What the numbers show. Each reading is a hypothesis to check against the process.")
    if outlying := int(analysis.results.verdicts.row_flags.sum()) * (analysis.settings.method == "robust"):
        screen.say(f"The components leave out {outlying:,} outlying rows; --method standard includes them.")
    for i, meaning in enumerate(result.components):
        screen.heading(f"PC{i + 1}", f"{percent(analysis.chosen.components.ratios[i])} of the variance")
        screen.say(f"{meaning.summary} {label_remark(meaning)}", indent=2)
        relative = meaning.relative_loadings
        order = np.argsort(-np.abs(relative), kind="stable")[:MOST_LOADINGS]
        screen.say(
            ("Relative loadings: " + ", ".join(f"{names[j]} {relative[j]:+.2f}" for j in order), "dim"),
            indent=2,
        )

    screen.heading("Columns that contribute most")
    screen.table(
        [""] * 3, [(top.column, percent(top.share), top.description) for top in result.top_columns], "wrw"
    )
    if classes := result.classes:
        silhouette = (
            ""
            if classes.silhouette is None
            else f"; silhouette {classes.silhouette:.2f} (1 apart, 0 overlapping)"
        )
        screen.heading("Classes", f"of {classes.label}{silhouette}")
        closest = sorted(classes.centre_distances, key=lambda pair: pair.distance)[:MOST_DISTANCES]
        screen.table(
            ["closest", "centre distance"],
            [(" and ".join(pair.between), amount(pair.distance)) for pair in closest],
            "w",
        )
    if findings:
        screen.heading("Findings")
        screen.findings(findings)
    show_segments(screen, analysis.segments)
    screen.footer(analysis.summary)
