"""How far the principal components turned between the periods."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from robpca.diagnosis.changes.periods import Readings
from robpca.diagnosis.settings import Settings
from robpca.numerics.arrays import Floats, extremes, varies
from robpca.numerics.choice import choose_count, held_out_errors
from robpca.numerics.components import Components, principal_components, subspace_angle
from robpca.numerics.scatter import Scatter
from robpca.wording import count, percent


@dataclass(frozen=True)
class Rotation:
    count: int
    reason: str
    columns: tuple[str, ...]  # those that vary in both periods
    angle_degrees: float  # the largest principal angle
    usual_angle_degrees: float | None  # between the halves of the first period
    explained_after: float  # the share of the second period's variance that its own components hold
    explained_after_by_before: float  # the same, for the first period's components
    loadings_before: Floats
    loadings_after: Floats

    def __str__(self) -> str:
        usual = self.usual_angle_degrees
        return (
            f"Over {count(self.count, 'component')}, the periods lie {self.angle_degrees:.0f} degrees apart"
            + ("" if usual is None else f", and the halves of the first lie {usual:.0f} apart")
            + f". The components from before hold {percent(self.explained_after_by_before)} of the variance "
            f"after, against {percent(self.explained_after)} for that period's own."
        )


def measure_rotation(before: Readings, after: Readings, settings: Settings) -> Rotation | None:
    """Each period has its own centre and scale. None if under two columns vary in both."""
    kept = [own.repaired[~own.outlying & ~np.isnan(own.values).all(axis=1)] for own in (before, after)]
    live = np.all([varies(*extremes(X)) & ~np.isnan(X).any(axis=0) for X in kept], axis=0)
    if live.sum() < 2:
        return None

    def components(X: Floats) -> Components:
        return principal_components(Scatter.of(X), settings.scale)

    earlier, later = (X.compress(live, axis=1) for X in kept)
    first, second = components(earlier), components(later)
    held_out = partial(held_out_errors, first, earlier)
    k, reason = choose_count(first, held_out, settings.n_components, settings.max_error)
    if k > len(second):
        k, reason = len(second), "the rank of the second period"
    usual, halves = None, np.array_split(earlier, 2)
    if all(len(half) > k and varies(*extremes(half)).any() for half in halves):
        usual = subspace_angle(*(components(half).axes[:k] for half in halves))
    return Rotation(
        count=k,
        reason=reason,
        columns=tuple(np.array(after.period.table.columns)[live].tolist()),
        angle_degrees=subspace_angle(first.axes[:k], second.axes[:k]),
        usual_angle_degrees=usual,
        explained_after=float(second.ratios[:k].sum()),
        explained_after_by_before=float(((first.axes[:k] @ second.axes.T) ** 2 @ second.ratios).sum()),
        loadings_before=first.axes[:k],
        loadings_after=second.axes[:k],
    )
