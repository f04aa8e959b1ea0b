"""Components side by side."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from robpca import Analysis
from robpca.core.arrays import Floats
from robpca.diagnosis.comparison import Comparison
from robpca.diagnosis.segments import Segments
from robpca.diagnosis.stability import Stability
from robpca.wording import listing, percent

from .screen import Screen

MOST_COMPONENTS, MOST_COMPARED, MOST_LOADINGS = 6, 4, 20


def strongest(names: Sequence[str], axis: Floats, most: int = 2) -> str:
    order = np.argsort(-np.abs(axis).round(9), kind="stable")[:most]
    return ", ".join(f"{names[j]} {axis[j]:+.2f}" for j in order)


def components_table(screen: Screen, comparison: Comparison, stability: Stability) -> None:
    rows = []
    for i in range(min(comparison.count, MOST_COMPONENTS)):
        row = [f"PC{i + 1}"]
        for method in (comparison.standard, comparison.robust):
            row += [
                percent(method.explained_variance_ratio[i]),
                strongest(comparison.columns, method.loadings[i], 1 + (screen.console.width > 100)),
            ]
        rows.append([*row, "yes" if stability.components[i].stable else "no"])
    screen.table(["", "standard", "led by", comparison.robust.method, "led by", "stable"], rows, "lrwrwl")
    if comparison.count > MOST_COMPONENTS:
        screen.say(f"and {comparison.count - MOST_COMPONENTS} more.", indent=2)


def show_comparison(analysis: Analysis, comparison: Comparison, *written: Path | None) -> None:
    screen, reference = Screen(), comparison.robust
    others, k = (comparison.standard, *comparison.others), comparison.count
    screen.title(analysis.summary)
    screen.heading("Components", f"{k} ({comparison.reason})")
    shown = range(min(k, MOST_COMPARED))
    rows = [
        [
            m.method,
            f"{m.rows:,}",
            *(percent(m.explained_variance_ratio[i]) for i in shown),
            percent(m.explained_variance_ratio.sum()),
            f"{m.angle_degrees:.1f}",
        ]
        for m in (reference, *others)
    ]
    screen.table(
        ["", "rows", *(f"PC{i + 1}" for i in shown), f"all {k}", f"degrees from {reference.method}"],
        rows,
        "l",
    )
    if comparison.tied:
        screen.say(
            f"PC{k} and PC{k + 1} have nearly equal variance, so the angle may be large with nothing wrong.",
            indent=2,
        )

    names = comparison.columns
    for i in shown:
        partners = [method.matches[i] for method in others]
        screen.heading(
            f"PC{i + 1}",
            "; ".join(
                f"{m.method} PC{p.component} is {p.angle_degrees:.1f} degrees off"
                for m, p in zip(others, partners, strict=True)
            ),
        )
        axes = np.array([reference.loadings[i], *(partner.loadings for partner in partners)])
        order = np.argsort(-np.abs(axes).max(axis=0), kind="stable")[: max(MOST_LOADINGS // len(shown), 6)]
        screen.table(
            ["", *(m.method for m in (reference, *others))],
            [[names[j], *(f"{v:+.2f}" for v in axes[:, j])] for j in order],
            "w",
        )

    screen.heading(
        "What standard PCA sees that is not the process", "" if comparison.causes else "nothing of any size"
    )
    screen.table(
        ["variance", ""], [(percent(cause.share), cause.message) for cause in comparison.causes], "rw"
    ) if comparison.causes else None
    show_segments(screen, analysis.segments)
    screen.footer(analysis.summary, *written)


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
