"""Where a sensor of a long table may fail or recover, so that the excerpt holds those rows too.

Evenly spread stretches miss a fault that falls between two of them, and cannot date any other. So every row
has a part in a rough first look: the level and the roughness of each column, in short tiles of rows.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from robpca.execution.chunks import Chunked, rows_per_chunk
from robpca.faults.regression import RIDGE
from robpca.models.kinds import Kinds
from robpca.models.scale import Scale
from robpca.numerics.arrays import Floats, Ints, quantiles, some_rows, zero_gaps
from robpca.numerics.gaussian import Gaussian

READINGS = 16  # that are looked at in a tile; a longer tile has them further apart
TILE_CELLS, WIDEST_STRIDE = 400_000, 16  # bound the time of the first look, and how vague an edge can be
CONTEXT, LEAST_CONTEXT = 3, 100  # tiles and rows that are kept on each side of an edge
ORDINARY = 0.98  # quantile of a column's changes that an edge is held against
TIMES_ORDINARY = 2.0  # makes an edge worth a closer look
LEAST_CHANGE = 0.05  # deviations that are added to the ordinary change, which may be none
CALMEST = 0.05  # of a column's mean roughness: a tile that is calmer still is no more dead
# So many tiles are the edges of some ten faults. What a column does more often is its habit, as a turbine's
# stops are, and an edge must be so many times as large.
HABIT_TILES, PAST_HABIT = 50, 1.3
LEAST_EDGES = 16  # that are kept, however few rows a wide table may have
ENOUGH_TILES = 5000  # to show what is ordinary


def rows_at_edges(source: Chunked, kinds: Kinds, scale: Scale, most: int) -> Ints:
    """About `most` rows at most, around the clearest changes that one column makes alone."""
    p = len(scale.spread)
    stride = int(np.clip(source.rows * p // (READINGS * TILE_CELLS), 1, WIDEST_STRIDE))
    tile = READINGS * stride
    chunk_rows = rows_per_chunk(p, tile)
    level, roughness = np.hstack(list(source.map(partial(_tiles, kinds, scale, stride), chunk_rows)))
    cloud = Gaussian.of(zero_gaps(some_rows(level, ENOUGH_TILES)), np.ones(p), np.full(p, RIDGE))
    judged = kinds.are("continuous", "angle")
    with np.errstate(divide="ignore", invalid="ignore"):
        roughness = np.log(roughness + CALMEST * zero_gaps(roughness).mean(axis=0))
    changes = lasting_changes(np.hstack([cloud.residuals(level)[:, judged], roughness[:, judged]]))
    size = np.abs(changes.T, order="C")
    habit = np.sort(size)[:, -min(HABIT_TILES, len(changes)), None]
    clarity = (size * (size > PAST_HABIT * habit)).max(axis=0, initial=0)
    context = max(CONTEXT * tile, LEAST_CONTEXT)
    edges = _peaks(clarity, max(most // (2 * context), LEAST_EDGES)) * tile + tile // 2
    return np.unique(np.clip(edges[:, None] + np.arange(-context, context), 0, source.rows - 1))


def _tiles(kinds: Kinds, scale: Scale, stride: int, _: int, X: Floats) -> Floats:
    """(2, tiles, p): the mean reading and the mean step, in deviations. NaN for an empty tile."""
    X = X[: len(X) // (READINGS * stride) * READINGS * stride]
    Z = scale.linear(kinds.unwound(X[::stride])).astype(np.float32).reshape(-1, READINGS, X.shape[1])
    return np.array([_means(Z), _means(np.abs(np.diff(Z, axis=1)))])


def _means(tiles: Floats) -> Floats:
    ones = np.ones(tiles.shape[1], np.float32)
    with np.errstate(invalid="ignore"):
        return (ones @ zero_gaps(tiles)) / (ones @ (~np.isnan(tiles)).astype(np.float32))


def lasting_changes(levels: Floats) -> Floats:
    """The change across each tile that lasts for two on each side, in times its column's ordinary ones."""
    near, far = levels[3:-1] - levels[1:-3], levels[4:] - levels[:-4]
    change = zero_gaps(np.clip(near, np.minimum(far, 0), np.maximum(far, 0)))
    ordinary = quantiles(np.abs(some_rows(change, ENOUGH_TILES)), ORDINARY) + LEAST_CHANGE
    return np.pad(change / ordinary, [(2, 2), (0, 0)])


def _peaks(clarity: Floats, most: int) -> Ints:
    at = 1 + np.flatnonzero((clarity[1:-1] > clarity[:-2]) & (clarity[1:-1] >= clarity[2:]))
    at = at[clarity[at] > TIMES_ORDINARY]
    return at[np.argsort(-clarity[at], kind="stable")[:most]]
