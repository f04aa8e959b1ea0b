"""`stability`."""

from __future__ import annotations

import numpy as np

from robpca import Analysis
from robpca.diagnosis.stability import ComponentStability, Stability
from robpca.report.sentences import stability_rule, stability_word
from robpca.wording import percent

from .screen import Screen

MOST_INTERVALS = 3  # loadings that fit on a line


def _weakness(component: ComponentStability, result: Stability) -> str:
    resampled = component.resampling_change >= result.resampling_limit
    if component.breaks_at is None:
        return "No noise level breaks it" + (", but resampling does." if resampled else ".")
    return f"Noise of {percent(component.breaks_at)} breaks it" + (
        ", and so does resampling." if resampled else "."
    )


def show(analysis: Analysis) -> None:
    screen, result = Screen(), analysis.stability
    screen.title(analysis.summary)
    screen.say(
        f"How far each unit loading vector moves, in %: median/95th percentile. {stability_rule(result)}"
    )
    levels = [percent(change.strength) for change in result.components[0].noise]
    for method, components in {result.method: result.components, "standard": result.standard}.items():
        screen.heading(f"{method.capitalize()} PCA")
        rows = [
            [
                f"PC{i}",
                *(
                    f"{100 * change.median:.2g}/{100 * change.high:.2g}"
                    if change.high < 0.1
                    else f"{100 * change.median:.0f}/{100 * change.high:.0f}"
                    for change in (*c.noise, c.spikes)
                ),
                f"{100 * c.resampling_median:.0f}/{100 * c.resampling_change:.0f}",
            ]
            for i, c in enumerate(components, 1)
        ]
        screen.table(["", f"noise {levels[0]}", *levels[1:], "spikes", "resampled"], rows, "l")
        for i, component in enumerate(components, 1):
            screen.say(f"PC{i} is {stability_word(component)}. {_weakness(component, result)}", indent=2)

    screen.heading("Largest loadings", "with 95% intervals")
    names, rows = analysis.fitted.columns, []
    for i, (axis, c) in enumerate(zip(analysis.chosen.components.axes, result.components, strict=False), 1):
        order = np.argsort(-np.abs(axis), kind="stable")[:MOST_INTERVALS]
        rows.append(
            [
                f"PC{i}",
                ", ".join(
                    f"{names[j]} {axis[j]:+.2f} ({c.lower[j]:+.2f} to {c.upper[j]:+.2f})" for j in order
                ),
            ]
        )
    screen.table(["", ""], rows, "lw")
    screen.footer(analysis.summary)
