"""Checks of whole columns: empty, constant, or a repeat of others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from robpca.diagnosis.findings import Finding
from robpca.diagnosis.rank import Rank
from robpca.diagnosis.relations import CORRELATED
from robpca.io.table import Table
from robpca.wording import listing


def redundant_columns(table: Table, rank: Rank) -> Iterator[Finding]:
    yield from empty_column(table, rank)
    if set(table.recipe.get("preprocess", ())) <= {"log"}:  # the other steps tie the columns together
        yield from dependent_columns(rank)
    yield from constant_column(table, rank)
    yield from correlated_columns(rank)


def empty_column(table: Table, rank: Rank) -> Iterator[Finding]:
    words: dict[str, list[str]] = defaultdict(list)
    for entry in table.words:
        words[table.columns[entry.column]] += (repr(text[:30]) for text in entry.texts)
    for entry in table.sentinels:
        words[table.columns[entry.column]] += (f"the code {text}" for text in entry.texts)
    if names := tuple(name for name in rank.empty_columns if name in words):
        texts = listing(list(dict.fromkeys(text for name in names for text in words[name])), 3)
        dead = "are dead: they read" if len(names) > 1 else "is dead: it reads"
        message = f"{listing(names)} {dead} {texts} throughout, and never a measurement."
        advice = "Check the instrument and its link to the historian."
        yield Finding("empty_column", "error", names, (), len(names), message, advice)
    if names := tuple(name for name in rank.empty_columns if name not in words):
        message = f"{listing(names)} {'have' if len(names) > 1 else 'has'} no value at all."
        advice = "Check the tag name and the export, or leave it out with --exclude."
        yield Finding("empty_column", "error", names, (), len(names), message, advice)


def constant_column(table: Table, rank: Rank) -> Iterator[Finding]:
    if names := rank.constant_columns:
        level = dict(zip(table.columns, (table.low + 0.0).tolist(), strict=True))  # no -0
        message = (
            f"{listing([f'{name} (always {level[name]:.10g})' for name in names])} "
            f"never change{'s' * (len(names) == 1)}."
        )
        advice = "Left out of the components. If it should vary, the sensor is dead; if not, --exclude it."
        yield Finding("constant_column", "warning", names, (), len(names), message, advice)


def dependent_columns(rank: Rank) -> Iterator[Finding]:
    for relation in rank.relations:
        message = f"{relation.equation}, {'exactly' if relation.exact else 'to the recorded digits'}."
        advice = f"Drop {relation.drop}: it adds no information, and counts the same signal twice."
        yield Finding(
            "dependent_columns", "warning", relation.columns, (), len(relation.columns), message, advice
        )


def correlated_columns(rank: Rank) -> Iterator[Finding]:
    spelt_out = {frozenset(relation.columns) for relation in rank.relations}
    for names in sorted(rank.correlated_groups, key=len, reverse=True):
        if frozenset(names) not in spelt_out:
            message = f"{listing(names)} are nearly one signal (|r| > {CORRELATED})."
            advice = "They cross-check each other, but together they weigh more in the components."
            yield Finding("correlated_columns", "info", names, (), len(names), message, advice)
