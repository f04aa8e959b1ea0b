"""A quick first look for faults: the few columns and stretches that are worth a close examination."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import numpy as np

from robpca.faults.edges import TIMES_ORDINARY, lasting_changes
from robpca.faults.regression import BLOCKS, TINY, Blocks, Regressions, block_means, tiled
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.spans import lengths, spans_of

Suspect = tuple[Ints, slice]  # the columns of an instrument, and some rows

SUSPECTS = 3  # that each way of looking may name
LEAST_ERROR = 0.15  # deviations that a stretch must add to a column's residual
LEAST_SHARE = 0.25  # of a stretch's excess that one instrument contributes; if many leave, the process moved
TOGETHER_MORE = 1.5  # times the contribution of its largest channel, for a whole instrument to count
TIMES_USUAL = 2.0  # a suspect contributes so much more in the window than in its ordinary blocks
ORDINARY_BLOCKS = slice(BLOCKS // 2, BLOCKS * 7 // 8)  # by rank: above the median, and short of any fault
TWIN = 0.85  # share of the suspect's contribution: of two twins, either may be the one that is wrong
ROUGHER, ROUGH_STEPS = 1.5, 48  # times a column's usual step; so many in a block give its median
JUMP_ROWS = 5  # averaged on each side of an edge
SMOOTH_ROWS = 2000  # that a history is averaged down to, since noise would hide a slight, steady error

# Runs of blocks, of four lengths up to two fifths of the history, that overlap by half. Single ones first.
WINDOWS = np.array(
    [
        (np.arange(BLOCKS) >= min(start, BLOCKS - length)) & (np.arange(BLOCKS) < start + length)
        for length in (1, 3, 7, 13)
        for start in range(0, BLOCKS - length // 2, (length + 1) // 2)
    ]
)


def suspects(Z: Floats, blocks: Blocks, candidates: list[Ints]) -> Iterator[Suspect]:
    single = np.array([own[0] for own in candidates if len(own) == 1])
    return chain(_in_windows(Z, blocks, candidates), _rough(Z, blocks, single), _stepped(Z, blocks, single))


def contributions(fits: Regressions, candidates: list[Ints]) -> Floats:
    """(stretches, candidates), to the excess of each stretch."""
    single = fits.contributions()
    found = single[:, [columns[0] for columns in candidates]]
    for i, columns in enumerate(candidates):
        if len(columns) > 1:
            together = fits.contribution_of(columns)
            found[:, i] = together * (together > TOGETHER_MORE * single[:, columns].max(axis=1))
    return found


def _in_windows(Z: Floats, blocks: Blocks, candidates: list[Ints]) -> Iterator[Suspect]:
    """In each window, what contributes most to its excess; of those, the clearest."""
    fits = Blocks.of(block_means(Z, len(Z) // SMOOTH_ROWS + 1)).fit(WINDOWS)
    each = contributions(fits, candidates)
    best, most = each.argmax(axis=1), each.max(axis=1)
    # A column that is often off, as one that is calm by night and not by day, must be far further off.
    usual = np.sort(each[:BLOCKS], axis=0)[ORDINARY_BLOCKS].mean(axis=0)
    times = most / (np.maximum(usual[best], 0) + 1)
    at = np.arange(len(WINDOWS)), np.array([columns[0] for columns in candidates])[best]
    squared_error = most / np.einsum("wii->wi", fits.precision)[at] / fits.variance[at]
    share = np.minimum(most / np.maximum(fits.excess, TINY), 1)
    merit = times * np.sqrt(WINDOWS.sum(axis=1)) * share
    merit *= (squared_error > LEAST_ERROR**2) & (share > LEAST_SHARE) & (times > TIMES_USUAL)
    for _ in range(SUSPECTS):
        if merit[w := merit.argmax()] <= 0:
            return
        for i in np.argsort(-each[w])[:2]:
            if each[w, i] > TWIN * most[w]:
                yield candidates[i], blocks.rows_of(WINDOWS[w])
        merit[(best == best[w]) & (WINDOWS & WINDOWS[w]).any(axis=1)] = 0


def _rough(Z: Floats, blocks: Blocks, columns: Ints) -> Iterator[Suspect]:
    """Columns whose own steps are far larger for a while. Noise shows there, whatever the season."""
    width = (len(Z) - 1) // BLOCKS
    rows = blocks.edges[:-1, None] + np.arange(0, width, width // ROUGH_STEPS + 1)
    roughness = np.sort(np.abs(Z[rows + 1] - Z[rows]), axis=1)[:, rows.shape[1] // 2]
    rough = roughness > ROUGHER * np.median(roughness, axis=0) + LEAST_ERROR
    for j in columns[rough[:, columns].sum(axis=0) > 1]:
        spans = spans_of(np.flatnonzero(rough[:, j]))
        first, last = spans[lengths(spans).argmax()]
        if last > first:
            yield np.array([j]), slice(blocks.edges[first], blocks.edges[last + 1])


def _stepped(Z: Floats, blocks: Blocks, columns: Ints) -> Iterator[Suspect]:
    """Columns whose residual or roughness changes at a stroke. A window may hide that in a season."""
    n, precision = len(Z), blocks.without(slice(0, 1)).precision[0]
    tiles = tiled(Z, width := max(n // SMOOTH_ROWS, JUMP_ROWS))
    residuals = tiles.mean(axis=1) @ (precision / np.diag(precision))[:, columns]
    roughness = np.abs(np.diff(tiles, axis=1)).mean(axis=1)[:, columns]
    for times, most in ((lasting_changes(residuals), SUSPECTS), (lasting_changes(roughness), 1)):
        for i in np.argsort(-np.abs(times).max(axis=0))[:most]:
            own = times[:, i] * np.sign(times[np.abs(times[:, i]).argmax(), i])
            if own.max() > TIMES_ORDINARY:
                edge, back = np.array([own.argmax(), own.argmin()]) * width
                other = back if own.min() < -own.max() / 2 else n * (edge > n / 2)
                yield columns[[i]], slice(min(edge, other), max(edge, other))
