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
SHOWS, MISLEADS = 0.03, 0.1  # shares of the variance
LEAST_GAP = 0.25  # a cut between two variances closer than this turns easily, outliers or not
ALONE = 0.8  # of a unit loading vector
POORLY, LEAST_UNEXPLAINED = 5.0, 0.25  # times a typical column's residual variance; share of its own variance


def distorted_components(results: Results, standard: Components, most: int, scale: bool) -> Iterator[Finding]:
    """The angle at the largest count of components, up to `most`, that does not cut through a near tie."""
    robust, verdicts = results.robust.components, results.verdicts
    if not (len(verdicts.cells) or verdicts.row_flags.any() or len(results.faults.certain.stretches)):
        return
    groups, variances = tied_groups(robust.variances, robust.rows), robust.variances
    counts = range(min(most, len(standard), len(robust) - 1), 0, -1)
    k = next(
        (
            k
            for k in counts
            if groups[k] != groups[k - 1] and variances[k] < (1 - LEAST_GAP) * variances[k - 1]
        ),
        0,
    )
    if not k or (angle := subspace_angle(robust.axes[:k], standard.axes[:k])) <= DISTORTED_DEGREES:
        return
    if results.sample.whole and results.census.gaps.any():  # the two also fill gaps differently
        X = results.sample.values
        alike = Scatter.of(np.where(np.isnan(X), results.robust.sample, X)[~verdicts.empty])
        if subspace_angle(robust.axes[:k], principal_components(alike, scale).axes[:k]) <= DISTORTED_DEGREES:
            return
    # Another draw of the rows turns the last component too, by about this much.
    wobble = np.sqrt(
        (variances[k - 1] * variances[k:] / (variances[k - 1] - variances[k:]) ** 2).sum() / robust.rows
    )
    if angle > np.degrees(wobble):
        which = "first component" if k == 1 else f"first {k} components"
        message = f"Outliers turn standard PCA's {which} by {angle:.0f} degrees."
        if abs(standard.ratios[0] - robust.ratios[0]) >= SHOWS:
            shares = percent(standard.ratios[0]), percent(robust.ratios[0])
            message += f" It gives PC1 {shares[0]} of the variance, against {shares[1]} without them."
        lost = 1 - ((standard.axes[:k] @ robust.axes.T) ** 2 @ variances).sum() / variances[:k].sum()
        message += f" It misses {percent(lost)} of the variance that the robust ones explain."
        advice = "Use the robust components. `robpca compare` shows the rows and cells that cause this."
        yield Finding(
            "distorted_components", "error" if lost >= MISLEADS else "warning", (), (), k, message, advice
        )


def pseudo_dominance(subject: Subject, chosen: Components) -> Iterator[Finding]:
    names = subject.fitted.columns
    for number, axis in enumerate(chosen.axes if len(names) > 2 else (), 1):
        if axis.max() > ALONE:
            name = names[axis.argmax()]
            message = f"{name} alone makes PC{number} (loading {axis.max():.2f})."
            if subject.tags.get(name, Tag()).controlled:
                severity, advice = (
                    "warning",
                    "A controlled variable should hardly vary by itself. Check its sensor and loop.",
                )
            else:
                severity, advice = (
                    "info",
                    "That component describes one column, not a pattern of the process.",
                )
            yield Finding("pseudo_dominance", severity, (name,), (), 1, message, advice)


def unstable_loadings(stability: Stability, k: int) -> Iterator[Finding]:
    shaky = {f"PC{i}": c for i, c in enumerate(stability.components, 1) if not c.stable}
    if shaky:
        most = max(max(c.resampling_change, c.noise_change) for c in shaky.values())
        size = f"up to {percent(most)}".replace("up to under", "under")
        message = (
            f"The loadings of {listing(list(shaky))} move by {size} "
            "under added noise or another draw of the rows."
        )
        if any(c.cut for c in shaky.values()):
            message += f" PC{k} and PC{k + 1} have nearly equal variance."
        advice = "Do not read meaning into their single loadings. `robpca stability` has the intervals."
        yield Finding("unstable_loadings", "info", (), (), len(shaky), message, advice)


def poorly_explained(table: Table, reconstruction: Reconstruction) -> Iterator[Finding]:
    unexplained = reconstruction.column_unexplained
    typical = float(np.median(unexplained))
    limit = max(POORLY * typical, LEAST_UNEXPLAINED)
    poor = [j for j in np.argsort(-unexplained) if unexplained[j] >= limit]
    if poor:
        names = tuple(table.columns[j] for j in poor)
        shares = [f"{name} ({percent(min(unexplained[j], 1))})" for name, j in zip(names, poor, strict=True)]
        message = (
            f"The components miss much of {listing(shares)}, against {percent(typical)} of a typical column."
        )
        advice = "Such a column goes its own way, so the others cannot vouch for it."
        yield Finding("poorly_explained", "info", names, (), len(names), message, advice)
