"""Censored readings of a later batch, estimated by the baseline's relations and not by the batch's own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from robpca.io.columns.matching import Names
from robpca.io.rows.censored import Predictor, with_estimates
from robpca.io.table import Table
from robpca.models.saved.model import Saved, baseline_of, live_columns
from robpca.numerics.arrays import Floats, Ints
from robpca.numerics.gaussian import Gaussian


def estimated_by(model: Saved, table: Table) -> Table:
    if not (table.censored and model.baselines) or table.is_computed:
        return table
    return with_estimates(table, predictor_of(model, table.columns))


def predictor_of(model: Saved, columns: Sequence[str]) -> Predictor:
    """For rows with these columns."""
    profile, found = baseline_of(model).profile, map(Names(columns).find, live_columns(model))
    as_read = ~profile.kinds.are("angle", "counter")  # those enter the relations unwound, or by their steps
    pairs = np.array([(i, j) for i, j in enumerate(found) if j is not None and as_read[i]], int)
    return partial(_predicted, profile.joint, *pairs.reshape(-1, 2).T)


def _predicted(joint: Gaussian, own: Ints, theirs: Ints, X: Floats) -> Floats:
    rows, X = np.full((len(X), len(joint.mean)), np.nan), X.copy()
    rows[:, own] = X[:, theirs]
    X[:, theirs] = joint.expected(rows)[:, own]
    return X
