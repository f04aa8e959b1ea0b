"""Grow a mixture by splitting its clouds, for as long as held-out stretches bear that out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robpca.models.mixture.clouds import FREEDOM, Mixture, quadratic_terms, softmax, term_pairs
from robpca.numerics.arrays import Bools, Floats, Ints

MOST_CLOUDS = 16  # the time of a scan grows with their number
STRETCHES, HELD_OUT_EVERY = 40, 4  # so that the held-out rows come from all through the history
STEPS = 3  # of EM after each split; a cloud only has to be local, not optimal
ROWS_TO_SPLIT, LEAST_TO_SPLIT = 4, 44  # for each column; in all
# Log-likelihood a row. Leaving the single cloud costs the factor model's efficiency, so it must pay well.
FIRST_GAIN, FURTHER_GAIN = 0.2, 0.02
TWO_HUMPS = 1.35  # kurtosis of two humps six deviations apart; two points have 1, and a sine wave 1.5


@dataclass(frozen=True)
class _Rows:
    Z: Floats
    terms: Floats
    floor: Floats  # variance added to each column of every cloud

    @classmethod
    def of(cls, Z: Floats, floor: Floats) -> _Rows:
        return cls(Z, quadratic_terms(Z), floor)

    def expect(self, mixture: Mixture) -> tuple[Floats, Floats, Floats]:
        """The E step: (K, n) responsibilities, the same with far rows weighed down, and log-likelihoods."""
        density, distance = mixture.log_densities(self.terms)
        share, likelihood = softmax(density)
        return share, share * (FREEDOM + len(self.floor)) / (FREEDOM + distance), likelihood

    def maximise(self, share: Floats, weight: Floats) -> Mixture:
        """The M step. Each cloud borrows p rows' worth of the pooled covariance, so none collapses."""
        p, count = len(self.floor), share.sum(axis=1)
        (first, second, _), moments = term_pairs(p), np.empty((len(count), p + 1, p + 1))
        moments[:, first, second] = moments[:, second, first] = weight @ self.terms.T
        count, moments = count[count >= 1], moments[count >= 1]
        means = moments[:, p, :p] / moments[:, p, p:]
        scatter = moments[:, :p, :p] - moments[:, :p, p:] * means[:, None]
        covariances = (scatter + p * scatter.sum(axis=0) / count.sum()) / (count + p)[:, None, None]
        return Mixture(count / count.sum(), means, covariances + np.diag(self.floor))

    def split(self, mixture: Mixture, axes: Floats, large: Bools, *weights: Floats) -> tuple[Floats, Floats]:
        """The rows' shares and weights once each `large` cloud is cut across its axis."""
        upper = (axes @ self.Z.T > (axes * mixture.means).sum(axis=1)[:, None]) & large[:, None]
        share, weight = (np.vstack([part * ~upper, (part * upper)[large]]) for part in weights)
        return share, weight

    def improve(self, share: Floats, weight: Floats, steps: int) -> tuple[Mixture, Floats, Floats]:
        for _ in range(steps):
            mixture = self.maximise(share, weight)
            share, weight, _ = self.expect(mixture)
        return mixture, share, weight


def held_out_rows(rows: int) -> Bools:
    """Contiguous stretches, since a row's neighbours in time would give it away."""
    return np.arange(rows) * STRETCHES // rows % HELD_OUT_EVERY == 1


def grow_mixture(Z: Floats, floor: Floats, most: int = MOST_CLOUDS) -> Mixture:
    """The mixture of the complete rows `Z` that predicts the held-out ones best. It has not seen those."""
    held = held_out_rows(len(Z))
    train, test = _Rows.of(Z[~held], floor), _Rows.of(Z[held], floor)
    alike = np.ones((1, len(train.Z)))
    best, share, weight = train.improve(alike, alike, STEPS)
    mixture, to_beat, size, in_vain = best, test.expect(best)[2].mean() + FIRST_GAIN, 1, 0
    # The first cut may miss what the second finds, so one round that gains nothing is forgiven.
    while 2 * size <= most and in_vain < 2:
        large = share.sum(axis=1) > max(ROWS_TO_SPLIT * Z.shape[1], LEAST_TO_SPLIT)
        if not large.any():
            break
        longest = np.linalg.eigh(mixture.covariances - np.diag(floor))[1][..., -1]
        trials = (
            [longest, _skewness(train.Z, mixture), *_bimodal(train.Z, mixture)] if size == 1 else [longest]
        )
        grown = [train.improve(*train.split(mixture, axes, large, share, weight), STEPS) for axes in trials]
        mixture, share, weight = (
            max(grown, key=lambda own: train.expect(own[0])[2].sum()) if len(grown) > 1 else grown[0]
        )
        size, in_vain, score = 2 * size, in_vain + 1, test.expect(mixture)[2].mean()
        if score > to_beat:
            best, to_beat, in_vain = mixture, score + FURTHER_GAIN, 0
    return best


def _skewness(Z: Floats, single: Mixture) -> Floats:
    """(1, p): the axis that points at a lesser group, which the longest may not."""
    offset = Z - single.means
    pull = offset @ single.precisions[0]
    return (np.minimum((pull * offset).sum(axis=1), 3 * Z.shape[1]) @ pull)[None]


def _bimodal(Z: Floats, single: Mixture) -> list[Floats]:
    """The axis of least kurtosis, (1, p), if it has two humps. Equal groups have no skewness to show them."""
    whitener = np.linalg.cholesky(single.precisions[0])
    white = (Z - single.means) @ whitener
    size = (white**2).sum(axis=1)
    white, size = white[usual := size < 3 * Z.shape[1]], size[usual]
    axis = np.linalg.eigh((white.T * size) @ white - size.mean() * white.T @ white)[1][:, 0]
    along = white @ axis
    return [(whitener @ axis)[None]] if (along**4).mean() < TWO_HUMPS * (along**2).mean() ** 2 else []


def refine(mixture: Mixture, Z: Floats, floor: Floats) -> Mixture:
    """The same clouds, fitted to all the rows."""
    rows = _Rows.of(Z, floor)
    return rows.maximise(*rows.improve(*rows.expect(mixture)[:2], 1)[1:])


def of_groups(Z: Floats, group: Ints, floor: Floats) -> Mixture:
    """A cloud for each group of rows, in the order of their numbers."""
    share = (group == np.unique(group)[:, None]).astype(float)
    return _Rows.of(Z, floor).maximise(share, share)
