"""From clouds to the few modes that people can tell apart (Hennig, 2010)."""

from __future__ import annotations

import numpy as np

from robpca.models.mixture.clouds import Mixture
from robpca.numerics.arrays import Ints
from robpca.numerics.spans import lengths, spans_of

OUTLYING = -1  # the mode of a row that has none, as scikit-learn labels noise
MOST_MODES, LEAST_MODE = 6, 0.03  # share of the rows
# Distance between two centres over the sum of their deviations. The halves of a flat spread have 1.73.
PARTED = 2.0
LEVEL = 3.0  # the ratio of densities up to which two clouds that touch have no valley between them
SMOOTHING = 0.06  # variance added to each column, so that a slight difference makes no mode, however sharp
VISIT_BRIDGE = 10  # rows away that do not end a visit


def visits(rows: Ints) -> int:
    """How often sorted rows come. A stray row or two is no visit."""
    return max(int((lengths(spans_of(rows, VISIT_BRIDGE)) > 2).sum()), 1)


def merge_clouds(
    mixture: Mixture, smoothing: float = 0.0, most: int | None = None, least: float = 0.0
) -> Ints:
    """A group for each cloud, largest first. The closest two merge until a valley parts all that are left,
    there are at most `most`, and each has the `least` share of the rows.
    """
    weights, means = mixture.weights.copy(), mixture.means.copy()
    covariances = mixture.covariances + smoothing * np.eye(means.shape[1])
    group, apart = np.arange(len(weights)), np.full((len(weights),) * 2, np.inf)

    def measure(a: Ints, b: Ints) -> None:
        shift = means[a] - means[b]
        axis = np.linalg.solve(covariances[a] + covariances[b], shift[..., None])[..., 0]
        widths = (np.sqrt(np.einsum("ki,kij,kj->k", axis, covariances[side], axis)) for side in (a, b))
        apart[a, b] = apart[b, a] = (axis * shift).sum(axis=1) / (sum(widths) + 1e-300)

    measure(*np.triu_indices(len(weights), 1))
    # Along a curve each cloud touches the next, and is about as dense, though the ends lie far apart.
    density = np.log(weights) - np.linalg.slogdet(covariances)[1] / 2
    ridge = np.argwhere((apart < PARTED) & (np.abs(density - density[:, None]) < np.log(LEVEL))).tolist()
    while len(live := np.unique(group)) > 1:
        a, b = np.unravel_index(apart.argmin(), apart.shape)
        if unjoined := [group[pair] for pair in ridge if group[pair[0]] != group[pair[1]]]:
            a, b = unjoined[0]
        elif apart[a, b] > PARTED and len(live) <= (most or len(live)):
            if weights[b := live[weights[live].argmin()]] >= least:
                break
            a = apart[b].argmin()
        share, shift = weights[b] / (weights[a] + weights[b]), means[b] - means[a]
        covariances[a] += share * (covariances[b] - covariances[a] + (1 - share) * np.outer(shift, shift))
        means[a] += share * shift
        weights[a], weights[b] = weights[a] + weights[b], 0
        group[group == b], apart[b], apart[:, b] = a, np.inf, np.inf
        others = live[(live != a) & (live != b)]
        measure(np.full_like(others, a), others)
    return np.argsort(np.argsort(-weights, kind="stable"))[group]


def modes_of(mixture: Mixture) -> Ints:
    return merge_clouds(mixture, SMOOTHING, MOST_MODES, LEAST_MODE)
