"""`compare`, and the tables of components and segments that other views share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robpca import Analysis
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.segments import Segments
from robpca.diagnosis.stability import Stability
from robpca.numerics.arrays import Floats
from robpca.wording import component_names, listing, percent

from .screen import Screen

MOST_COMPARED, MOST_LOADINGS = 4, 20  # to fit one screen


def strongest(names: Sequence[str], axis: Floats, most: int = 2) -> str:
    order = np.argsort(-np.abs(axis).round(9), kind="stable")[:most]
    return ", ".join(f"{names[j]} {axis[j]:+.2f}" for j in order)


def components_table(screen: Screen, comparison: Comparison, stability: Stability, most: int) -> None:
    rows = []
    for i in range(min(comparison.count, most)):
        row = [f"PC{i + 1}"]
        for method in (comparison.standard, comparison.robust):
            row += [
                percent(method.explained_variance_ratio[i]),
                strongest(comparison.columns, method.loadings[i], 1 + (screen.console.width > 100)),
            ]
        rows.append([*row, "yes" if stability.components[i].stable else "no"])
    screen.table(["", "standard", "led by", comparison.robust.method, "led by", "stable"], rows, "lrwrwl")


def show_comparison(analysis: Analysis, comparison: Comparison, *written: Path | None) -> None:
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
        screen.say(f"PC{k} and PC{k + 1} have nearly equal variance, so the angle says little.", indent=2)
    for i in range(shown):
        _show_matched(screen, comparison, i, max(MOST_LOADINGS // shown, 6))

    if causes := [(percent(cause.share), cause.message) for cause in comparison.causes]:
        screen.heading("What makes standard PCA differ")
        screen.table(["share of its variance", ""], causes, "rw")
    show_segments(screen, analysis.segments)
    screen.footer(analysis.summary, *written)


def _show_matched(screen: Screen, comparison: Comparison, i: int, most: int) -> None:
    """One component's largest loadings beside those of its partners."""
    matches = {method.method: method.matches[i] for method in comparison.methods}
    _, *others = (
        (f"{name} PC{m.component} is {m.angle_degrees:.1f} degrees off") for name, m in matches.items()
    )
    screen.heading(f"PC{i + 1}", "; ".join(others))
    axes = np.array([match.loadings for match in matches.values()])
    largest = np.argsort(-np.abs(axes).max(axis=0), kind="stable")[:most]
    rows = [[comparison.columns[j], *(f"{value:+.2f}" for value in axes[:, j])] for j in largest]
    screen.table(["", *matches], rows, "w")


def show_segments(screen: Screen, segments: Segments | None) -> None:
    if segments is None:
        return
    largest = max(range(len(segments.segments)), key=lambda i: segments.segments[i].rows)
    rows = [
        [
            s.name or "(blank)",
            f"{s.rows:,}",
            str(s.count),
            percent(s.explained_variance_ratio.sum()),
            f"{angle:.0f}",
            listing(s.dominant, 3),
        ]
        if s.count
        else [s.name or "(blank)", f"{s.rows:,}", "", "", "", "too short, or nothing varies"]
        for s, angle in zip(segments.segments, segments.angles_degrees[largest], strict=True)
    ]
    screen.heading("Segments", f"by {segments.column}; degrees are from {segments.segments[largest].name}")
    screen.table(["", "rows", "k", "explained", "degrees", "PC1 led by"], rows, "wrrrrw")
