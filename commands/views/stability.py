"""`stability`."""

from __future__ import annotations

from collections.abc import Sequence

from robpca import Analysis
from robpca.diagnosis.interpretation import largest_first
from robpca.diagnosis.stability import ComponentStability, Stability
from robpca.numerics.arrays import Floats
from robpca.report.sentences import stability_rule, stability_word
from robpca.wording import percent

from .screen import Screen

MOST_INTERVALS = 3  # loadings that fit on a line


def show(analysis: Analysis) -> None:
    screen, result = Screen(), analysis.stability
    screen.title(analysis.summary)
    screen.say("How far each unit loading vector moves, in %: the median and the 95th percentile.")
    screen.say(stability_rule(result))
    levels = [percent(change.strength) for change in result.components[0].noise]
    for method, components in {result.method: result.components, "standard": result.standard}.items():
        screen.heading(f"{method.capitalize()} PCA")
        rows = [[f"PC{i}", *_moves(component)] for i, component in enumerate(components, 1)]
        screen.table(["", f"noise {levels[0]}", *levels[1:], "spikes", "resampled"], rows, "l")
        for i, component in enumerate(components, 1):
            screen.say(f"PC{i} is {stability_word(component)}. {_weakness(component, result)}", indent=2)

    screen.heading("Largest loadings", "with 95% intervals")
    pairs = enumerate(zip(analysis.chosen.components.axes, result.components, strict=False), 1)
    rows = [[f"PC{i}", _intervals(analysis.fitted.columns, *pair)] for i, pair in pairs]
    screen.table(["", ""], rows, "lw")
    screen.footer(analysis.summary)


def _moves(component: ComponentStability) -> list[str]:
    pairs = [(change.median, change.high) for change in (*component.noise, component.spikes)]
    pairs.append((component.resampling_median, component.resampling_change))
    return ["/".join(_per_hundred(move) for move in pair) for pair in pairs]


def _per_hundred(share: float) -> str:
    return f"{100 * share:.2g}" if share < 0.1 else f"{100 * share:.0f}"


def _weakness(component: ComponentStability, result: Stability) -> str:
    resampled = component.resampling_change >= result.resampling_limit
    if component.breaks_at is None:
        return "No noise level breaks it" + (", but resampling does." if resampled else ".")
    noise = f"Noise of {percent(component.breaks_at)} breaks it"
    return noise + (", and so does resampling." if resampled else ".")


def _intervals(names: Sequence[str], axis: Floats, component: ComponentStability) -> str:
    return ", ".join(
        f"{names[j]} {axis[j]:+.2f} ({component.lower[j]:+.2f} to {component.upper[j]:+.2f})"
        for j in largest_first(axis)[:MOST_INTERVALS]
    )
