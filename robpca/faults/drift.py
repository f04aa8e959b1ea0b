"""Tags that leave the others, and columns that creep."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import special

from robpca.faults.events import Departure
from robpca.faults.history import History
from robpca.models.factor_analysis.fit import fit_model
from robpca.numerics.arrays import Bools, Floats, extremes, varies
from robpca.numerics.spans import lengths, spans_of

LEAST_BINS = 50
BASELINE = 0.3  # the share of the history that shows a tag's usual relation to the others
PREDICTED = 0.3  # at most this share of a tag's baseline variance may be left over
DRIFT_Z, LEAST_DRIFT, LEAST_DRIFT_SHARE = (
    4.0,
    0.75,
    0.1,
)  # of the usual miss; in column spreads; of the history
RELATED_STEPS = 0.5
TREND_ALPHA, LEAST_TREND = 1e-3, 1.0


def find_drifts(history: History, continuous: Bools) -> Iterator[Departure]:
    """Learn the tags' relation on the first part of the history, and see who leaves it."""
    known = np.flatnonzero(~np.isnan(history.means).all(axis=1))
    early = history.means[known[: int(BASELINE * len(known))]]
    if len(known) < LEAST_BINS:
        return
    columns = np.flatnonzero(varies(*extremes(early)) & (np.isnan(early).mean(axis=0) < 0.3))
    if len(columns) < 3:
        return
    model, values = fit_model(early[:, columns]), history.means[np.ix_(known, columns)]
    z = np.where(np.isnan(values), 0.0, model.inspect(values).cells.z)
    off = np.abs(z) > DRIFT_Z
    smooth = continuous[columns]
    suspects = smooth & (model.factors.miss_variance < PREDICTED) & (off.mean(axis=0) > LEAST_DRIFT_SHARE / 2)
    for j in np.flatnonzero(suspects):
        there = np.flatnonzero(~np.isnan(values[:, j]))
        spans = spans_of(
            np.flatnonzero(np.sign(z[off[:, j], j].sum()) * z[there, j] > DRIFT_Z), len(there) // 50
        )
        first, last = spans[lengths(spans).argmax()]
        stretch = there[first : last + 1]
        lasting = len(stretch) >= LEAST_DRIFT_SHARE * len(there) and off[stretch, j].mean() > 0.8
        # If many tags leave together, the process has changed, not a sensor.
        if not lasting or (off[stretch].mean(axis=0) > 0.5).sum() > max(1, len(columns) // 6):
            continue
        others = values[there]
        others[:, j] = np.nan
        predicted = model.inspect(others).expected[:, j]
        miss = values[there, j] - predicted
        size = float(np.median(miss[max(first, last - max(len(stretch) // 10, 2)) : last + 1]))
        # Two slow series can look related for a while by chance. Only a true relation shows in their steps.
        related = np.corrcoef(np.diff(values[there, j]), np.diff(predicted))[0, 1] > RELATED_STEPS
        if related and abs(size) >= max(LEAST_DRIFT, np.abs(miss[first : last + 1]).max() / 4):
            rows = history.rows_of(known[there[_onset(miss[: last + 1], first)]], known[stretch[-1]])
            yield Departure(int(columns[j]), *rows, size * history.spread[columns[j]])


def _onset(miss: Floats, clear: int) -> int:
    """Where the ramp or the step that fits best begins. `clear` is where the miss became plain."""
    since = np.maximum(np.arange(len(miss)) - np.arange(clear + 1)[:, None] + 1, 0).astype(float)
    shapes = np.vstack([since, since > 0])
    return int(((shapes @ miss) ** 2 / (shapes**2).sum(axis=1)).argmax() % (clear + 1))


def find_trends(
    history: History, continuous: Bools, unexplained: Floats, drifts: Iterable[Departure]
) -> Iterator[Departure]:
    """Slopes of the columns that nothing predicts, judged against their own wander."""
    alone, drifting = (unexplained > 0.5) & continuous, {drift.column for drift in drifts}
    columns = [j for j in np.flatnonzero(alone).tolist() if j not in drifting]
    for j in columns:
        t = np.flatnonzero(~np.isnan(history.means[:, j]))
        if len(t) < 12:
            continue
        y, centred = history.means[t, j] - history.means[t, j].mean(), t - t.mean()
        slope = y @ centred / (centred @ centred)
        rest = y - slope * centred
        # Neighbouring bins are alike, so they count for fewer. The estimate of how alike is biased low.
        serial = np.clip(rest[1:] @ rest[:-1] / max(rest @ rest, 1e-300) + 4 / len(t), 0, 0.999)
        worth = len(t) * (1 - serial) / (1 + serial)
        error = np.sqrt(rest @ rest / (centred @ centred) / max(worth - 2, 1e-9)) + 1e-300
        change = slope * (t[-1] - t[0])
        chance = 2 * special.stdtr(max(worth - 2, 1), -abs(slope) / error)
        if chance < TREND_ALPHA / np.sqrt(len(columns)) and abs(change) >= LEAST_TREND:
            yield Departure(j, 0, history.rows - 1, change * history.spread[j])
