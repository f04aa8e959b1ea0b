"""`compare`, and the tables of components and segments that other views share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robpca import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.interpretation import largest_first
from robpca.diagnosis.segments import Segment, Segments
from robpca.diagnosis.stability import Stability
from robpca.numerics.arrays import Floats
from robpca.report.sentences import angle_sentence
from robpca.wording import component_names, listing, percent

from .screen import Screen

MOST_COMPARED, MOST_LOADINGS = 4, 24  # components, and loadings of them all, to fit one screen
NARROW = 100  # characters, which leave room for one column's name for each method


def strongest(names: Sequence[str], axis: Floats, most: int) -> str:
    return ", ".join(f"{names[j]} {axis[j]:+.2f}" for j in largest_first(axis)[:most])


def components_table(screen: Screen, comparison: Comparison, stability: Stability, most: int) -> None:
    rows, named = [], 2 if screen.console.width > NARROW else 1
    for i in range(min(comparison.count, most)):
        row = [f"PC{i + 1}"]
        for method in (comparison.standard, comparison.robust):
            share, axis = method.explained_variance_ratio[i], method.loadings[i]
            row += [percent(share), strongest(comparison.columns, axis, named)]
        rows.append([*row, "yes" if stability.components[i].stable else "no"])
    stable = "standard stable" if stability.method == "standard" else "stable"
    screen.table(["", "standard", "led by", comparison.robust.method, "led by", stable], rows, "lrwrwl")


def show(analysis: Analysis, comparison: Comparison, *written: Path | None) -> None:
    screen, k = Screen(), comparison.count
    shown = min(k, MOST_COMPARED)
    screen.title(analysis.summary)
    screen.heading("Components", f"{k} ({comparison.reason})")
    rows = []
    for method in comparison.methods:
        ratios = method.explained_variance_ratio
        shares = map(percent, [*ratios[:shown], ratios.sum()])
        rows.append([method.method, f"{method.rows:,}", *shares, f"{method.angle_degrees:.1f}"])
    header = ["", "rows", *component_names(shown), f"all {k}", f"degrees from {comparison.robust.method}"]
    screen.table(header, rows, "l")
    if comparison.tied:
        screen.say(angle_sentence(comparison), indent=2)
    for i in range(shown):
        _show_matched(screen, comparison, i, MOST_LOADINGS // shown)

    if causes := [(percent(cause.share), cause.message) for cause in comparison.causes]:
        screen.heading("What makes standard PCA differ")
        screen.table(["share of its variance", ""], causes, "rw")
    show_segments(screen, analysis.segments)
    screen.footer(analysis.summary, *written)


def _show_matched(screen: Screen, comparison: Comparison, i: int, most: int) -> None:
    """One component's largest loadings beside those of its partners."""
    matches = {method.method: method.matches[i] for method in comparison.methods}
    partners = [f"{name} PC{m.component} is {m.angle_degrees:.1f} degrees off" for name, m in matches.items()]
    screen.heading(f"PC{i + 1}", "; ".join(partners[1:]))
    axes = np.array([match.loadings for match in matches.values()])
    largest = largest_first(np.abs(axes).max(axis=0))[:most]
    rows = [[comparison.columns[j], *(f"{value:+.2f}" for value in axes[:, j])] for j in largest]
    screen.table(["", *matches], rows, "w")


def show_segments(screen: Screen, segments: Segments | None) -> None:
    if segments is None:
        return
    largest = max(range(len(segments.segments)), key=lambda i: segments.segments[i].rows)
    rows = map(_segment_row, segments.segments, segments.angles_degrees[largest])
    screen.heading("Segments", f"by {segments.column}; degrees are from {segments.segments[largest].name}")
    screen.table(["", "rows", "k", "explained", "degrees", "PC1 led by"], rows, "wrrrrw")


def _segment_row(segment: Segment, angle: float) -> list[str]:
    lead = [segment.name or "(blank)", f"{segment.rows:,}"]
    if not segment.count:
        return [*lead, "", "", "", "too short, or nothing varies"]
    explained = percent(segment.explained_variance_ratio.sum())
    return [*lead, str(segment.count), explained, f"{angle:.0f}", listing(segment.dominant, 3)]
