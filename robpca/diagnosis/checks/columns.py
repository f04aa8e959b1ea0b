"""Checks of whole columns: empty, constant, or a repeat of others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from robpca.diagnosis.findings import Finding
from robpca.diagnosis.rank import Rank
from robpca.diagnosis.relations import CORRELATED
from robpca.io.table import Table
from robpca.wording import agreeing, listing, quoted


def redundant_columns(table: Table, rank: Rank, spectra: bool) -> Iterator[Finding]:
    yield from empty_column(table, rank)
    if set(table.recipe.get("preprocess", ())) <= {"log"}:  # the other steps tie the columns together
        yield from dependent_columns(rank, spectra)
    yield from constant_column(table, rank)
    yield from correlated_columns(rank)


def empty_column(table: Table, rank: Rank) -> Iterator[Finding]:
    words: dict[str, list[str]] = defaultdict(list)
    for entry in table.words:
        words[table.columns[entry.column]] += (quoted(text) for text in entry.texts)
    for entry in table.sentinels:
        words[table.columns[entry.column]] += (f"the code {text}" for text in entry.texts)
    if names := tuple(name for name in rank.empty_columns if name in words):
        texts = listing(list(dict.fromkeys(text for name in names for text in words[name])), 3)
        dead = agreeing(names, "is dead: it reads", "are dead: they read")
        message = f"{listing(names)} {dead} {texts} throughout, and never a measurement."
        advice = "Check the instrument and its link to the historian."
        yield Finding("empty_column", "error", names, (), len(names), message, advice)
    if names := tuple(name for name in rank.empty_columns if name not in words):
        message = f"{listing(names)} {agreeing(names, 'has', 'have')} no value at all."
        advice = "Check the tag name and the export, or leave it out with --exclude."
        yield Finding("empty_column", "error", names, (), len(names), message, advice)


def constant_column(table: Table, rank: Rank) -> Iterator[Finding]:
    if names := rank.constant_columns:
        level = dict(zip(table.columns, (table.low + 0.0).tolist(), strict=True))  # no -0
        levels = [f"{name} (always {level[name]:.10g})" for name in names]
        message = f"{listing(levels)} never {agreeing(names, 'changes', 'change')}."
        advice = "Left out of the components. If it should vary, the sensor is dead; if not, --exclude it."
        yield Finding("constant_column", "warning", names, (), len(names), message, advice)


def dependent_columns(rank: Rank, spectra: bool) -> Iterator[Finding]:
    """A smooth spectrum's channels predict each other to the recorded digits, and none is computed."""
    for relation in (own for own in rank.relations if own.exact or not spectra):
        message = f"{relation.equation}, {'exactly' if relation.exact else 'to the recorded digits'}."
        advice = f"Drop {relation.drop}: it adds no information, and counts the same signal twice."
        names = relation.columns
        yield Finding("dependent_columns", "warning", names, (), len(names), message, advice)


def correlated_columns(rank: Rank) -> Iterator[Finding]:
    spelt_out = {frozenset(relation.columns) for relation in rank.relations}
    for names in sorted(rank.correlated_groups, key=len, reverse=True):
        if frozenset(names) not in spelt_out:
            message = f"{listing(names)} are nearly one signal (|r| > {CORRELATED})."
            advice = "They cross-check each other, but together they weigh more in the components."
            yield Finding("correlated_columns", "info", names, (), len(names), message, advice)
