"""Which bad cells are more than chance, and which of them come in a run."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from robpca.faults.events import Faults
from robpca.models.normal.scan import BadCells, Verdicts
from robpca.models.scale import FARTHEST, Scale
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import spans_of, within

CHANCE = 0.005  # that a healthy table gets a spikes finding
SUSTAINED_CELLS, SUSTAINED_BRIDGE = 5, 2  # so many bad cells in a row, with so few between, are an excursion
SCATTERED_CHANCE, LEAST_SCATTERED = 1e-4, 5  # the same for cells of many columns, which blame them all
CHANCE_EXCURSIONS, DENSEST = 0.1, 0.7  # expected in a column by chance; that a spike has another near it
MOST_REREAD = 1000  # cells of one column, which bounds the reading of a big file
MOST_TRIED = 1000  # of the worst cells; the many mild ones would show only that the tails are inexact


def _beyond_chance(chance: Floats, group: Ints, cells: int, level: float, least: int = 1) -> Ints:
    """The groups whose i-th worst residual, for some i, is worse than that of so many good cells would be."""
    order = np.lexsort((chance, group))
    group = group[order]
    place = 1 + np.arange(len(group)) - np.searchsorted(group, group)
    tried = (place >= least) & (place <= MOST_TRIED)
    return group[tried][special.gammainc(place[tried], cells * chance[order[tried]].astype(float)) < level]


def spike_cells(verdicts: Verdicts, faults: Faults) -> dict[int, BadCells]:
    """Each column's bad cells, without those that another fault or chance explains."""
    rows, width = len(verdicts.mode), len(verdicts.scatter.mean)
    columns = dict(verdicts.cells_by_column())
    for j in columns.keys() & {*faults.stretches[:, 0].tolist(), *faults.censored[:, 0].tolist()}:
        columns[j] = columns[j].where(~faults.explains(j, columns[j].row))
    if not all(event.certain for event in faults.events):
        for j, own in columns.items():
            sustained = within(own.row, excursions(own.row.astype(int), rows))
            columns[j] = own.where(~(sustained & faults.may_mislead(own.row)))
    if not (columns := {j: own for j, own in columns.items() if len(own)}):
        return {}
    chance = np.concatenate([own.chance for own in columns.values()])
    column = np.concatenate([own.column for own in columns.values()])
    plain = np.unique(_beyond_chance(chance, column, rows, CHANCE / width))
    # A few cells in each of many columns may add up, but one spiky column is no evidence against the rest.
    rest = chance[~np.isin(column, plain)]
    if len(
        _beyond_chance(
            rest, np.zeros(len(rest), int), rows * (width - len(plain)), SCATTERED_CHANCE, LEAST_SCATTERED
        )
    ):
        return columns
    return {j: columns[j] for j in plain.tolist()}


def residuals_of(cells: BadCells, scale: Scale, read: Callable[[Ints], Floats]) -> Floats:
    """Value minus expected, in the table's units.

    The model caps what it sees of an absurd value, so such a cell is read again. Beside it, any expected
    value is as good as the centre.
    """
    size, residual = np.abs(cells.residual), cells.residual * scale.spread[cells.column]
    if len(far := (size > FARTHEST / 2).nonzero()[0]):
        far = np.sort(far[np.argsort(-size[far])[:MOST_REREAD]])
        column = cells.column[far]
        residual[far] = read(cells.row[far].astype(int))[np.arange(len(far)), column] - scale.centre[column]
    return residual


def excursions(rows: Ints, total_rows: int) -> Ints:
    """The spans in which one column's bad cells are too close together to be separate spikes."""
    spans = spans_of(rows, SUSTAINED_BRIDGE)
    cells = np.searchsorted(rows, spans[:, 1], "right") - np.searchsorted(rows, spans[:, 0])
    # Where spikes are common, some fall close together by chance.
    isolated = np.isin(rows, spans[cells < SUSTAINED_CELLS].ravel()).sum() / total_rows
    chance = np.clip(2 * (SUSTAINED_BRIDGE + 1) * isolated, 1e-9, DENSEST)
    return spans[
        cells >= max(SUSTAINED_CELLS, np.log(CHANCE_EXCURSIONS / max(len(rows), 1)) / np.log(chance))
    ]
