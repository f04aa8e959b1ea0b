"""`interpret`."""

from __future__ import annotations

from collections.abc import Sequence

from robpca import Analysis, Finding
from robpca.diagnosis.interpretation import Classes
from robpca.report.sentences import label_remark
from robpca.wording import amount, count, percent

from .compare import show_segments, strongest
from .screen import Screen

MOST_LOADINGS, MOST_DISTANCES = 8, 6  # to fit one screen


def show(analysis: Analysis, findings: Sequence[Finding]) -> None:
    screen, result, names = Screen(), analysis.interpretation, analysis.fitted.columns
    screen.title(analysis.summary)
    screen.say("What the numbers show. Each reading is a hypothesis to check against the process.")
    if analysis.settings.method == "robust" and (outlying := analysis.results.verdicts.row_flags.sum()):
        screen.say(f"The components leave out {count(outlying, 'outlying row')}; --method standard does not.")
    for i, meaning in enumerate(result.components):
        screen.heading(f"PC{i + 1}", f"{percent(analysis.chosen.components.ratios[i])} of the variance")
        screen.say(f"{meaning.summary} {label_remark(meaning)}", indent=2)
        relative = strongest(names, meaning.relative_loadings, MOST_LOADINGS)
        screen.say((f"Relative loadings: {relative}", "dim"), indent=2)

    screen.heading("Columns that contribute most")
    rows = [(top.column, percent(top.share), top.description) for top in result.top_columns]
    screen.table(["", "", ""], rows, "wrw")
    if result.classes:
        _show_classes(screen, result.classes)
    if findings:
        screen.heading("Findings")
        screen.findings(findings)
    show_segments(screen, analysis.segments)
    screen.footer(analysis.summary)


def _show_classes(screen: Screen, classes: Classes) -> None:
    remark = f"of {classes.label}"
    if classes.silhouette is not None:
        remark += f"; silhouette {classes.silhouette:.2f} (1 apart, 0 overlapping)"
    screen.heading("Classes", remark)
    closest = sorted(classes.centre_distances, key=lambda pair: pair.distance)[:MOST_DISTANCES]
    rows = [(" and ".join(pair.between), amount(pair.distance)) for pair in closest]
    screen.table(["closest", "centre distance"], rows, "w")
