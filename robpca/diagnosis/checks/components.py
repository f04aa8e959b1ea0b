"""Checks of the components themselves."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robpca.diagnosis.findings import Finding
from robpca.diagnosis.reconstruction import Reconstruction
from robpca.diagnosis.stability import Stability
from robpca.diagnosis.subject import Subject
from robpca.io.table import Table
from robpca.models.tags import Tag
from robpca.numerics.components import Components, principal_components, subspace_angle, tied_groups
from robpca.numerics.scatter import Scatter
from robpca.pipeline import Results
from robpca.wording import listing, percent

DISTORTED_DEGREES = 10.0  # a lesser turn moves a loading vector by under a sixth
VISIBLE_SHARE = 0.03  # of the variance: a smaller difference is not worth a sentence
MISLEADING_SHARE = 0.1  # of what the robust components explain: to miss so much is an error
LEAST_DROP = 0.25  # a cut between two variances closer than this turns easily, outliers or not
LONE_LOADING = 0.8  # such a column has nearly two thirds of the weight in its component
# A poorly explained column has this many times the median residual share, and at least this share.
POORLY, LEAST_UNEXPLAINED = 5.0, 0.25


def distorted_components(results: Results, standard: Components, most: int, scale: bool) -> Iterator[Finding]:
    """The angle at the largest count of components, up to `most`, that does not cut through a near tie."""
    robust, verdicts = results.robust.components, results.verdicts
    if not (len(verdicts.cells) or verdicts.row_flags.any() or len(results.faults.certain.stretches)):
        return
    if not (k := _last_clear_cut(robust, min(most, len(standard)))):
        return
    angle = subspace_angle(robust.axes[:k], standard.axes[:k])
    if angle <= max(DISTORTED_DEGREES, _sampling_angle(robust, k)) or _only_fills_differ(results, k, scale):
        return
    which = "first component" if k == 1 else f"first {k} components"
    message = f"Outliers turn standard PCA's {which} by {angle:.0f} degrees."
    if abs(standard.ratios[0] - robust.ratios[0]) >= VISIBLE_SHARE:
        shares = percent(standard.ratios[0]), percent(robust.ratios[0])
        message += f" It gives PC1 {shares[0]} of the variance, against {shares[1]} without them."
    explained = ((standard.axes[:k] @ robust.axes.T) ** 2 @ robust.variances).sum()
    lost = 1 - explained / robust.variances[:k].sum()
    message += f" It misses {percent(lost)} of the variance that the robust ones explain."
    advice = "Use the robust components. `robpca compare` shows the rows and cells that cause this."
    severity = "error" if lost >= MISLEADING_SHARE else "warning"
    yield Finding("distorted_components", severity, (), (), k, message, advice)


def _last_clear_cut(components: Components, most: int) -> int:
    """The largest count up to `most` after which the variance clearly drops, or 0."""
    variances, groups = components.variances, tied_groups(components.variances, components.rows)
    clear = (groups[1:] != groups[:-1]) & (variances[1:] < (1 - LEAST_DROP) * variances[:-1])
    return int(np.flatnonzero(clear[:most]).max(initial=-1)) + 1


def _sampling_angle(components: Components, k: int) -> float:
    """The degrees by which another draw of the rows would turn component k, to first order."""
    last, later = components.variances[k - 1], components.variances[k:]
    return float(np.degrees(np.sqrt((last * later / (last - later) ** 2).sum() / components.rows)))


def _only_fills_differ(results: Results, k: int, scale: bool) -> bool:
    """Whether standard PCA agrees with the robust one once it is given the same values in the gaps."""
    if not (results.sample.whole and results.census.gaps.any()):
        return False
    X = results.sample.values
    filled = Scatter.of(np.where(np.isnan(X), results.robust.sample, X)[~results.verdicts.empty])
    axes = principal_components(filled, scale).axes[:k]
    return subspace_angle(results.robust.components.axes[:k], axes) <= DISTORTED_DEGREES


def pseudo_dominance(subject: Subject, chosen: Components) -> Iterator[Finding]:
    names = subject.fitted.columns
    for number, axis in enumerate(chosen.axes if len(names) > 2 else (), 1):
        if axis.max() > LONE_LOADING:
            name = names[axis.argmax()]
            message = f"{name} alone makes PC{number} (loading {axis.max():.2f})."
            severity, advice = "info", "That component describes one column, not a pattern of the process."
            if subject.tags.get(name, Tag()).controlled:
                severity = "warning"
                advice = "A controlled variable should hardly vary by itself. Check its sensor and loop."
            yield Finding("pseudo_dominance", severity, (name,), (), 1, message, advice)


def unstable_loadings(stability: Stability, k: int) -> Iterator[Finding]:
    """A component may be unstable because it moves, because k cuts through a tie, or both."""
    moves = {
        f"PC{i}": max(own.resampling_change, own.noise_change)
        for i, own in enumerate(stability.components, 1)
        if not own.noise_stable or own.resampling_change >= stability.resampling_limit
    }
    sentences = []
    if moves:
        sentences.append(
            f"The loadings of {listing(list(moves))} move by up to {percent(max(moves.values()))} "
            "under added noise or another draw of the rows."
        )
    if any(own.cut for own in stability.components):
        sentences.append(f"PC{k} and PC{k + 1} have nearly equal variance, so any mix of them fits as well.")
    if unstable := sum(not own.stable for own in stability.components):
        advice = "Do not read meaning into those loadings one by one. `robpca stability` has the intervals."
        yield Finding("unstable_loadings", "info", (), (), unstable, " ".join(sentences), advice)


def poorly_explained(table: Table, reconstruction: Reconstruction) -> Iterator[Finding]:
    unexplained = reconstruction.column_unexplained
    typical = float(np.median(unexplained))
    limit = max(POORLY * typical, LEAST_UNEXPLAINED)
    poor = [j for j in np.argsort(-unexplained) if unexplained[j] >= limit]
    if poor:
        names = tuple(table.columns[j] for j in poor)
        shares = [f"{name} ({percent(min(unexplained[j], 1))})" for name, j in zip(names, poor, strict=True)]
        message = (
            f"On held-out cells, the components miss much of the variance of {listing(shares)}, "
            f"against {percent(typical)} in a typical column."
        )
        advice = "Such a column shares little with most of the others, so check it by itself."
        yield Finding("poorly_explained", "info", names, (), len(names), message, advice)
