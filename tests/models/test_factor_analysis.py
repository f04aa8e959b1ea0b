"""The factor model's arithmetic, against dense Gaussian formulas."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import FactorAnalysis

from robpca.models.factor_analysis.cells import BAD_DENSITY, cost, judge_cells
from robpca.models.factor_analysis.factors import Factors, from_spectrum, infer, regress
from robpca.models.factor_analysis.fit import fit_factor_model
from robpca.models.factor_analysis.objective import LEAST_GAIN, split_gain
from robpca.models.factor_analysis.rows import ALPHA, learn_limits, squared_distances
from robpca.models.factor_analysis.tails import Tails
from robpca.numerics.arrays import invert

P, K = 9, 3


@pytest.fixture
def factors():
    """Learnt from so many rows that its loadings count as exact."""
    rng = np.random.default_rng(0)
    return Factors(rng.normal(size=P), rng.normal(size=(P, K)), rng.uniform(0.1, 0.6, P), rows=10**15)


def covariance_of(factors):
    return factors.loadings @ factors.loadings.T + np.diag(factors.noise)


def draw(factors, n, trust=0.7):
    """Rows of the model, and which of their cells to trust."""
    rng = np.random.default_rng(1)
    return rng.multivariate_normal(factors.mean, covariance_of(factors), n), rng.random((n, P)) < trust


def assess(Z, trusted, factors):
    return judge_cells(Z, np.ones_like(trusted), trusted, factors, Tails.plain(P, 3.0), rounds=1)


def conditional(mean, covariance, values, given):
    """Mean and covariance of a whole Gaussian vector, once the entries `given` are known."""
    weights = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given]).T
    return mean + weights @ (values - mean[given]), covariance - weights @ covariance[given]


def em(Z, trusted, factors, steps):
    for _ in range(steps):
        cells = assess(Z, trusted, factors)
        factors = regress(Z, trusted, cells.scores, cells.covariance)
    return factors


@pytest.mark.parametrize("k", [1, 2, 7])
def test_stacked_inverse(k):
    A = np.random.default_rng(k).normal(size=(20, k, k + 2))
    stack = A @ A.transpose(0, 2, 1)
    inverse, log_determinant = invert(stack.transpose(1, 2, 0).copy())
    np.testing.assert_allclose(inverse.transpose(2, 0, 1), np.linalg.inv(stack), atol=1e-9)
    np.testing.assert_allclose(log_determinant, np.linalg.slogdet(stack)[1])


def test_posterior_scores_are_the_gaussian_conditional(factors):
    Z, trusted = draw(factors, 30)
    trusted[0] = False
    W, cells = factors.loadings, assess(Z, trusted, factors)
    joint = np.block([[covariance_of(factors), W], [W.T, np.eye(K)]])
    for i, given in enumerate(map(np.flatnonzero, trusted)):
        mean, covariance = conditional(np.r_[factors.mean, np.zeros(K)], joint, Z[i, given], given)
        np.testing.assert_allclose(cells.scores[i], mean[P:], atol=1e-10)
        np.testing.assert_allclose(cells.covariance[i], covariance[P:, P:].ravel(), atol=1e-10)
        np.testing.assert_allclose(cells.leverage[i], np.diag(W @ covariance[P:, P:] @ W.T) / factors.noise)


def test_z_is_the_studentised_leave_one_out_residual(factors):
    Z, trusted = draw(factors, 10)
    z = assess(Z, trusted, factors).z
    for i, j in np.ndindex(Z.shape):
        given = np.flatnonzero(trusted[i] & (np.arange(P) != j))
        mean, covariance = conditional(factors.mean, covariance_of(factors), Z[i, given], given)
        assert z[i, j] == pytest.approx((Z[i, j] - mean[j]) / np.sqrt(covariance[j, j]))


def test_z_allows_for_loadings_that_are_estimates(factors):
    Z, trusted = draw(factors, 10)
    exact, short = assess(Z, trusted, factors), assess(Z, trusted, replace(factors, rows=40))
    inflation = 1 + (1 + (exact.scores**2).sum(axis=1, keepdims=True)) / 40
    np.testing.assert_allclose(short.z, exact.z / np.sqrt(inflation))


def test_leave_one_out_variance_is_the_inverse_of_the_precisions_diagonal(factors):
    np.testing.assert_allclose(factors.residual_variance, 1 / np.diag(np.linalg.inv(covariance_of(factors))))


def test_cost_is_the_contaminated_likelihood(factors):
    Z, trusted = draw(factors, 20)
    seen = trusted | (np.arange(P) < 5)
    got = cost(assess(Z, trusted, factors), seen, factors, rate=0.03)
    for i, good in enumerate(trusted):
        marginal = stats.multivariate_normal(factors.mean[good], covariance_of(factors)[np.ix_(good, good)])
        bad = (seen[i] & ~good).sum() * np.log(0.03 * BAD_DENSITY)
        assert got[i] == pytest.approx(-2 * (marginal.logpdf(Z[i, good]) + bad))


def test_m_step_is_least_squares_on_the_expected_moments(factors):
    Z, trusted = draw(factors, 2000)
    cells = assess(Z, trusted, factors)
    doubt, design = cells.covariance.reshape(-1, K, K), np.column_stack([cells.scores, np.ones(len(Z))])
    coefficients, noise = np.empty((P, K + 1)), np.empty(P)
    for j, rows in enumerate(trusted.T):
        # Doubt about the scores acts as further rows whose target is 0.
        A = np.vstack([design[rows], np.pad(np.linalg.cholesky(doubt[rows].sum(axis=0)).T, [(0, 0), (0, 1)])])
        coefficients[j], (squares,), *_ = np.linalg.lstsq(A, np.r_[Z[rows, j], np.zeros(K)], rcond=None)
        noise[j] = squares / (rows.sum() - K - 1)
    W, spread = coefficients[:, :K], np.cov(cells.scores.T, bias=True) + doubt.mean(axis=0)
    got = regress(Z, trusted, cells.scores, cells.covariance)
    np.testing.assert_allclose(got.noise, noise, atol=2e-4)
    np.testing.assert_allclose(got.mean, coefficients @ design.mean(axis=0), atol=2e-4)
    np.testing.assert_allclose(got.loadings @ got.loadings.T, W @ spread @ W.T, atol=2e-4)


def test_em_reaches_scikit_learns_factor_analysis(factors):
    Z, trusted = draw(factors, 5000, trust=1)
    peer = FactorAnalysis(K, tol=1e-8, svd_method="lapack").fit(Z)
    ours = em(Z, trusted, replace(factors, loadings=factors.loadings + 0.5, noise=np.ones(P)), 100)
    np.testing.assert_allclose(ours.noise, peer.noise_variance_, rtol=0.01)
    np.testing.assert_allclose(covariance_of(ours), peer.get_covariance(), atol=5e-3)


def test_scores_and_likelihood_are_scikit_learns(factors):
    Z, trusted = draw(factors, 200, trust=1)
    peer = FactorAnalysis(K).fit(Z)
    same = replace(factors, mean=peer.mean_, loadings=peer.components_.T, noise=peer.noise_variance_)
    scores = infer((Z - same.mean) / np.sqrt(same.noise), np.ones_like(Z), same).scores
    np.testing.assert_allclose(scores, peer.transform(Z))
    np.testing.assert_allclose(
        cost(assess(Z, trusted, same), trusted, same, 0.01), -2 * peer.score_samples(Z)
    )


def test_the_spectrum_gives_the_rank_and_the_covariance(factors):
    Z, _ = draw(factors, 20_000)
    got = from_spectrum(Z, factors.noise, 1.0)
    assert got.rank == K
    np.testing.assert_allclose(covariance_of(got), np.cov(Z.T), atol=0.03)


def test_gaussian_rows_get_the_chi_square_limits_or_a_little_more(factors):
    Z, trusted = draw(factors, 20_000, trust=1)
    limits = learn_limits(squared_distances(assess(Z, trusted, factors)), factors)
    assert 0.99 < limits.score**2 / stats.chi2.isf(ALPHA, K) < 1.3
    assert 0.99 < limits.residual**2 * (P - K) / stats.chi2.isf(ALPHA, P - K) < 1.3


def test_split_gain_is_the_likelihood_ratio_of_two_gaussians_to_one():
    rng, share = np.random.default_rng(0), 0.2
    far = np.arange(100_000) < share * 100_000
    x = rng.normal(size=len(far)) + 12 * far
    two = stats.norm.logpdf(x - 12 * far) + np.log(np.where(far, share, 1 - share))
    ratio = (two - stats.norm.logpdf(x, x.mean(), x.std())).mean()
    prior = 0.5 * np.log(1 - 2 * share) - LEAST_GAIN
    assert split_gain(1 + share * (1 - share) * 12**2, share) == pytest.approx(ratio + prior, abs=0.01)


def test_scatter_of_sparse_rows_is_the_expected_one(factors):
    X, _ = draw(factors, 300)
    model = fit_factor_model(X)
    X[np.argsort(np.random.default_rng(2).random(X.shape), axis=1) > 0] = np.nan
    found, spread = model.inspect(X), model.scaling.spread
    mean = model.factors.mean * spread + model.scaling.centre
    covariance = covariance_of(model.factors) * np.outer(spread, spread)
    parts = [conditional(mean, covariance, x[~np.isnan(x)], np.flatnonzero(~np.isnan(x))) for x in X]
    means, covariances = map(np.array, zip(*parts, strict=True))
    scatter = found.scatter_of(found.sound, found.replacements[0])
    np.testing.assert_allclose(found.repaired, means)
    np.testing.assert_allclose(
        scatter.root.T @ scatter.root + np.diag(scatter.hidden**2),
        len(X) * np.cov(means.T, bias=True) + covariances.sum(axis=0),
    )
