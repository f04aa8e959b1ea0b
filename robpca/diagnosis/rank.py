"""How many independent signals a table holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.diagnosis.relations import Relation, correlated_groups, spell
from robpca.diagnosis.subject import Subject
from robpca.models.balances import MOST_RELATED_COLUMNS, find_balances
from robpca.numerics.components import singular_values
from robpca.pipeline import Results


@dataclass(frozen=True)
class Rank:
    numerical: int
    tolerance: float  # of the largest singular value
    singular_values: tuple[float, ...]  # of the centred, scaled table
    condition_number: float
    largest_safe_k: int  # the rank, less the relations that only rounding hides
    basis: str  # the rows that the singular values are of
    constant_columns: tuple[str, ...]
    empty_columns: tuple[str, ...]
    correlated_groups: tuple[tuple[str, ...], ...]
    relations: tuple[Relation, ...]


def measure_rank(subject: Subject, results: Results, tolerance: float) -> Rank:
    census, names, table = results.census, subject.fitted.columns, subject.table
    scatter, basis = census.standard.scatter, "every row"
    if census.complete.count > len(names):
        scatter, basis = census.complete, f"the {census.complete.count:,.0f} rows with no gap"
    elif subject.fitted.gaps.any():
        basis = "every row, with gaps filled"
    relations: tuple[Relation, ...] = ()
    if len(names) > MOST_RELATED_COLUMNS:
        basis += f"; relations are not sought in over {MOST_RELATED_COLUMNS:,} columns"
    else:
        balances = find_balances(results.sound_sample, results.robust.cleaned)
        relations = tuple(spell(own, names) for own in balances)
    singular = singular_values(scatter)[: int(scatter.count) - 1]
    numerical = int((singular > tolerance * singular[0]).sum())
    empty = np.isnan(table.low)
    return Rank(
        numerical=numerical,
        tolerance=tolerance,
        singular_values=tuple(singular.tolist()),
        condition_number=float(singular[0] / singular[-1]) if singular[-1] else np.inf,
        largest_safe_k=min(numerical, len(names) - len(relations)),
        basis=basis,
        constant_columns=tuple(table.columns[j] for j in np.flatnonzero(~subject.live & ~empty)),
        empty_columns=tuple(table.columns[j] for j in np.flatnonzero(empty)),
        correlated_groups=tuple(
            tuple(names[j] for j in g) for g in correlated_groups(results.verdicts.scatter.root)
        ),
        relations=relations,
    )
