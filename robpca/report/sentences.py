"""Sentences that the terminal and the page share."""

from __future__ import annotations

from collections.abc import Sized
from typing import TYPE_CHECKING

import numpy as np

from robpca.diagnosis.checks.components import DISTORTED_DEGREES
from robpca.diagnosis.codes import WORDING
from robpca.diagnosis.places import span_name
from robpca.numerics.spans import MOST_SPANS
from robpca.wording import amount, count, listing, percent

if TYPE_CHECKING:
    from robpca.diagnosis.analysis import Analysis
    from robpca.diagnosis.comparison import Comparison
    from robpca.diagnosis.interpretation import Meaning
    from robpca.diagnosis.rank import Rank
    from robpca.diagnosis.reconstruction import Reconstruction
    from robpca.diagnosis.sections import Sections
    from robpca.diagnosis.stability import ComponentStability, Stability
    from robpca.io.table import Table
    from robpca.monitoring.result import Monitoring

VERDICTS = {
    "ok": "Nothing was found wrong with this table.",
    "warning": "The table is usable.",
    "error": "This table would mislead whoever uses it as it is.",
}


def title(code: str) -> str:
    return WORDING[code].title


def state(code: str) -> str:
    return WORDING[code].state


def period(table: Table, direction: int) -> str:
    """The time that a table covers, or its first and last sample."""
    if not (clock := table.clock) or np.isnan(clock.seconds).all():
        return span_name(table, np.array([0, table.rows - 1]))
    ends = np.array([np.nanargmin(clock.seconds), np.nanargmax(clock.seconds)])
    if clock.kind == "number":
        return f"{clock.name} {span_name(table, ends)}"
    length = clock.duration(np.ptp(clock.seconds[ends]))
    steps = np.abs(np.diff(clock.seconds[~np.isnan(clock.seconds)]))
    usual = float(np.median(steps)) if direction and len(steps) else 0.0
    step = f", a row every {clock.duration(usual)}" if usual else ""
    return f"{span_name(table, ends)} ({length}{step})"


def attention(analysis: Analysis) -> str:
    """Only a history can show that none died or drifted, and a constant or a trend leaves it open."""
    if instruments := len(analysis.attention):
        return f"{count(instruments, 'instrument needs', 'instruments need')} attention."
    doubt = any(finding.code in ("constant_column", "trend") for finding in analysis.findings)
    history = analysis.results.faults.direction and not analysis.spectra
    return "No instrument was found dead or drifting." if history and not doubt else ""


def components_sentence(diagnosis: Sections) -> str:
    """Of the chosen method."""
    comparison, stability, k = diagnosis.components, diagnosis.stability, diagnosis.components.count
    chosen = comparison.standard if stability.method == "standard" else comparison.robust
    lead = "With the faults set aside, " if diagnosis.verdict != "ok" and chosen is comparison.robust else ""
    explain = count(k, f"{chosen.method} component explains", f"{chosen.method} components explain")
    share, columns = percent(chosen.explained_variance_ratio.sum()), count(len(comparison.columns), "column")
    stable = sum(component.stable for component in stability.components)
    which = {0: "None is", k: "Each is"}.get(stable, count(stable, "of them is", "of them are"))
    if k == 1:
        which = "It is" if stable else "It is not"
    return f"{lead}{explain} {share} of the variance of {columns}. {which} stable."


def angle_sentence(comparison: Comparison) -> str:
    k, angle = comparison.count, comparison.angle_degrees
    sentence = f"Standard and {comparison.robust.method} PCA lie {angle:.1f} degrees apart."
    if comparison.tied and angle > DISTORTED_DEGREES:
        sentence += f" That says little, since PC{k} and PC{k + 1} have nearly equal variance."
    return sentence


def places(spans: int) -> str:
    return count(spans, "place") + (" or more" if spans >= MOST_SPANS else "")


def left_out(shown: Sized, every: Sized) -> str:
    return f", and {len(every) - len(shown):,} more in --json" if len(every) > len(shown) else ""


def label_remark(meaning: Meaning) -> str:
    if meaning.label_correlation is not None:
        return f"Correlation with the label: {meaning.label_correlation:+.2f}."
    if meaning.class_separation is not None:
        return f"{percent(meaning.class_separation)} of its variance lies between the classes."
    return ""


def rank_sentence(rank: Rank, columns: int) -> str:
    condition = f"{rank.condition_number:.3g}" if np.isfinite(rank.condition_number) else "infinite"
    return (
        f"{rank.numerical:,} of {count(columns, 'varying column')}; condition number {condition}; "
        f"largest safe k {rank.largest_safe_k:,}."
    )


def error_sentence(rebuilt: Reconstruction) -> str:
    parts = (
        f"{rebuilt.noise:.0%} noise, {rebuilt.structure:.0%} structure that more "
        f"components would catch, and {rebuilt.bias:.0%} bias"
    )
    return f"The held-out error is {parts}. {rebuilt.advice}".strip()


def stability_word(component: ComponentStability) -> str:
    verdict = "stable" if component.stable else "not stable"
    if not component.subspace:
        return verdict
    group = f"{listing([f'PC{number}' for number in component.subspace])}, of nearly equal variance"
    return f"{verdict}: k cuts through {group}" if component.cut else f"{verdict} as a subspace of {group}"


def stability_rule(stability: Stability) -> str:
    blocks = f" in blocks of {stability.block_rows}" if stability.block_rows > 1 else ""
    return (
        f"A component is stable if its loadings move by under {percent(stability.noise_limit)} with noise of "
        f"{percent(stability.noise_level)} of each column's spread, and by under "
        f"{percent(stability.resampling_limit)} when {stability.resampled_rows:,} rows are resampled{blocks} "
        f"(up to {stability.repeats} refits each)."
    )


def alarms_sentence(result: Monitoring) -> str:
    alarm, baseline = result.statistics.alarm, result.baseline
    unscored = int(np.isnan(result.statistics.statistic).sum())
    sentence = (
        f"{count(alarm.sum(), 'alarm')} ({percent(alarm.mean())} of the rows) "
        f"in {count(len(result.episodes), 'episode')}. "
        f"Healthy data gives about {percent(baseline.alpha)} over the limit of {amount(baseline.limit)}."
    )
    if unscored:
        sentence += f" {count(unscored, 'row has', 'rows have')} no value, and no verdict."
    return sentence
