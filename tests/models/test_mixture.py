"""The mixture's fast algebra against dense formulas, and its growth against known clouds."""

import numpy as np
import pytest
from scipy import special, stats

from robpca import RobustPCA
from robpca.models.mixture.cells import LEAST_RESIDUAL, screen
from robpca.models.mixture.clouds import FREEDOM, Mixture, quadratic_terms
from robpca.models.mixture.conditionals import condition, marginals
from robpca.models.mixture.fit import grow_mixture, held_out_rows, of_groups, refine
from tests.plants import steady, wander

P = 5
FLOOR = np.full(P, 0.005)


@pytest.fixture(scope="module")
def mixture():
    """Three clouds that overlap, so that every one bears on a row."""
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(3, P, P))
    return Mixture(np.array([0.5, 0.3, 0.2]), rng.normal(size=(3, P)), roots @ roots.mT / P + 0.2 * np.eye(P))


@pytest.fixture(scope="module")
def rows():
    """Rows with from none to all of their cells trusted, in no order, some in the same pattern."""
    rng = np.random.default_rng(1)
    trusted = rng.permuted(np.arange(P) < rng.permutation(np.arange(18) % (P + 1))[:, None], axis=1)
    return 2 * rng.normal(size=(36, P)), np.vstack([trusted, trusted])


def log_joint(mixture, z, columns):
    """Of each cloud and these cells of a row."""
    if not columns.any():
        return np.log(mixture.weights)
    clouds = zip(mixture.means[:, columns], mixture.covariances[:, columns][:, :, columns], strict=True)
    return np.log(mixture.weights) + [
        stats.multivariate_t(*own, FREEDOM).logpdf(z[columns]) for own in clouds
    ]


def distances(mixture, z, columns):
    offset, blocks = (z - mixture.means)[:, columns], mixture.covariances[:, columns][:, :, columns]
    return np.einsum("ki,kij,kj->k", offset, np.linalg.inv(blocks), offset)


def conditional(mixture, z, trusted, j):
    """The expected value, deviation and surprisal of cell `j`, given the other trusted cells."""
    own = np.arange(P) == j
    given = trusted & ~own
    joint, S = log_joint(mixture, z, given), mixture.covariances
    share, across = special.softmax(joint), S[:, j, given]
    slopes = np.einsum("ki,kij->kj", across, np.linalg.inv(S[:, given][:, :, given]))
    means = mixture.means[:, j] + (slopes * (z - mixture.means)[:, given]).sum(axis=1)
    stretch = (FREEDOM + distances(mixture, z, given)) / (FREEDOM + given.sum())
    squared_scales = stretch * (S[:, j, j] - (slopes * across).sum(axis=1))
    expected = share @ means
    surprisal = special.logsumexp(joint) - special.logsumexp(log_joint(mixture, z, given | own))
    return expected, np.sqrt(share @ (squared_scales + (means - expected) ** 2)), surprisal


def test_log_densities_are_those_of_student_t_clouds_up_to_one_constant(mixture, rows):
    Z, every = rows[0], np.ones(P, bool)
    density, distance = mixture.log_densities(quadratic_terms(Z))
    assert np.ptp(density.T - [log_joint(mixture, z, every) for z in Z]) < 1e-9
    np.testing.assert_allclose(distance.T, [distances(mixture, z, every) for z in Z])


def test_each_cell_is_conditioned_exactly_on_the_other_trusted_cells(mixture, rows):
    cells = condition(mixture, *rows)
    dense = [
        [conditional(mixture, z, trusted, j) for j in range(P)] for z, trusted in zip(*rows, strict=True)
    ]
    np.testing.assert_allclose(
        np.dstack([cells.expected, cells.deviation, cells.surprisal]), dense, atol=1e-8
    )


def test_wanted_cells_are_those_of_the_whole_row(mixture, rows):
    wanted = np.random.default_rng(2).random(rows[0].shape) < 0.3
    some, every = condition(mixture, *rows, wanted), condition(mixture, *rows)
    np.testing.assert_allclose(some.surprisal, np.where(wanted, every.surprisal, np.nan))


def test_the_moments_of_whole_rows_are_those_of_their_cells(mixture, rows):
    cells = condition(mixture, *rows)
    for own, block in marginals(mixture, *rows):
        np.testing.assert_allclose(block.moments(), [cells.expected[own], cells.deviation[own]], atol=1e-9)


@pytest.mark.parametrize("size", [0.1, 1, 30])
def test_no_trusted_cell_is_more_surprising_than_its_bound(mixture, rows, size):
    Z, trusted = size * rows[0], rows[1]
    exact = condition(mixture, Z, trusted).surprisal
    for own, block in marginals(mixture, Z, trusted):
        slack = (block.surprisal_bound() - exact[own])[trusted[own]]
        assert ((slack > 0) & (slack < 4)).all()


def test_a_row_with_gaps_is_placed_by_its_marginal_density(mixture, rows):
    [(own, block)] = marginals(mixture, *rows)
    placed = block.placement
    for z, trusted, cloud, distance in zip(
        rows[0][own], rows[1][own], placed.cloud, placed.distance, strict=True
    ):
        assert cloud == log_joint(mixture, z, trusted).argmax()
        assert distance == pytest.approx(distances(mixture, z, trusted)[cloud], abs=1e-9)
    assert set(placed.cloud) == {0, 1, 2}


def test_a_cell_that_is_not_trusted_bears_on_no_expected_value(mixture, rows):
    Z, trusted = rows
    wild, tame = (condition(mixture, X, trusted) for X in (np.where(trusted, Z, 1e5), Z))
    np.testing.assert_allclose(wild.expected, tame.expected, atol=1e-8)
    np.testing.assert_allclose(wild.surprisal[trusted], tame.surprisal[trusted], atol=1e-8)


def test_the_first_look_is_a_regression_within_the_likeliest_cloud(mixture, rows):
    Z = rows[0]
    cloud = mixture.place(Z).cloud
    assert cloud.tolist() == [log_joint(mixture, z, np.ones(P, bool)).argmax() for z in Z]
    residual, score = np.empty((2, *Z.shape))
    for j in range(P):
        rest = np.arange(P) != j
        for i, (S, offset) in enumerate(
            zip(mixture.covariances[cloud], Z - mixture.means[cloud], strict=True)
        ):
            slope = np.linalg.solve(S[rest][:, rest], S[rest, j])
            error = offset[j] - slope @ offset[rest]
            residual[i, j], score[i, j] = abs(error), abs(error) / np.sqrt(S[j, j] - slope @ S[rest, j])
    for z in (0.1, 1.5, 2.5):
        suspects = ((score > z) & (residual > LEAST_RESIDUAL / 2)).any(axis=1)
        assert screen(mixture, Z, np.ones(Z.shape, bool), z)[2].tolist() == np.flatnonzero(suspects).tolist()


def test_the_first_look_at_a_row_with_gaps_is_that_at_its_other_columns(mixture, rows):
    Z, known = rows[0], np.arange(P) % 2 == 0
    narrow = Mixture(mixture.weights, mixture.means[:, known], mixture.covariances[:, known][:, :, known])
    gappy = screen(mixture, Z, np.broadcast_to(known, Z.shape), 1.5)
    whole = screen(narrow, Z[:, known], np.ones((len(Z), known.sum()), bool), 1.5)
    np.testing.assert_allclose(gappy[0].distance, whole[0].distance)
    assert np.array_equal(gappy[2], whole[2])
    assert 0 < len(whole[2]) < len(Z)


def test_gaps_get_the_same_moments_as_any_cell_that_is_left_out(mixture, rows):
    cells = condition(mixture, *rows)
    [(own, block)] = marginals(mixture, *rows)
    at, gaps = (own[block.gaps[0]], block.gaps[1]), block.of_gaps()
    assert len(at[0]) == (~rows[1]).sum()
    np.testing.assert_allclose([gaps.expected, gaps.deviation], [cells.expected[at], cells.deviation[at]])


def test_the_size_of_a_block_changes_no_conditional(mixture, rows, monkeypatch):
    whole = condition(mixture, *rows)
    monkeypatch.setattr("robpca.models.mixture.conditionals.MARGINAL_CELLS", 100)
    assert len(list(marginals(mixture, *rows))) > 5
    np.testing.assert_allclose(condition(mixture, *rows).surprisal, whole.surprisal)


@pytest.mark.parametrize("columns", [1, 2, 3, 4])
def test_distances_are_right_for_an_odd_or_an_even_number_of_columns(mixture, rows, columns):
    narrow = Mixture(mixture.weights, mixture.means[:, :columns], mixture.covariances[:, :columns, :columns])
    dense = [distances(mixture, z, np.arange(P) < columns) for z in rows[0]]
    distance = narrow.log_densities(quadratic_terms(rows[0][:, :columns]))[1]
    np.testing.assert_allclose(distance.T, dense, atol=1e-9)
    likeliest = [log_joint(mixture, z, np.arange(P) < columns).argmax() for z in rows[0]]
    assert narrow.likeliest(rows[0][:, :columns]).tolist() == likeliest


def test_a_group_too_small_for_a_covariance_borrows_from_the_pooled_one():
    Z, group = np.random.default_rng(0).normal(size=(62, P)), np.repeat([7, 3], [60, 2])
    found, parts = of_groups(Z, group, FLOOR), (Z[60:], Z[:60])
    scatters = [len(part) * np.cov(part.T, bias=True) for part in parts]
    np.testing.assert_allclose(found.weights, [2 / 62, 60 / 62])
    np.testing.assert_allclose(found.means, [part.mean(axis=0) for part in parts])
    for covariance, scatter, part in zip(found.covariances, scatters, parts, strict=True):
        np.testing.assert_allclose(
            covariance, (scatter + P * sum(scatters) / 62) / (len(part) + P) + np.diag(FLOOR)
        )


@pytest.mark.parametrize("memory", [0, 0.97])
def test_one_gaussian_cloud_is_not_split_even_if_it_wanders(memory):
    assert len(grow_mixture(wander(np.random.default_rng(0), 2000, P, memory), FLOOR)) == 1


def test_two_clouds_are_found_with_their_shares_and_centres():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(2000, P)) + 6 * (rng.random((2000, 1)) < 0.3)
    found = refine(grow_mixture(Z, FLOOR), Z, FLOOR)
    order = np.argsort(found.weights)
    np.testing.assert_allclose(found.weights[order], [0.3, 0.7], atol=0.03)
    np.testing.assert_allclose(found.means[order], [[6] * P, [0] * P], atol=0.15)


def test_a_lesser_group_is_found_across_the_longest_axis():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(2000, P)) * [5, 1, 1, 1, 0.2]
    Z[rng.random(2000) < 0.15, -1] += 2
    cloud = grow_mixture(Z, FLOOR, most=2).place(Z).cloud
    assert abs(np.corrcoef(cloud, Z[:, -1] > 1)[0, 1]) > 0.9


def test_a_group_that_only_the_held_out_rows_have_earns_no_cloud():
    Z = np.random.default_rng(0).normal(size=(2000, P))
    Z[held_out_rows(2000)] += 3
    found = grow_mixture(Z, FLOOR)
    assert np.abs(found.weights @ found.means).max() < 0.15


@pytest.mark.parametrize("seed", [1, 4])
def test_two_equal_modes_are_found_though_they_have_no_skew_and_lie_across_the_longest_axis(seed):
    step = 8 * np.random.default_rng(seed).normal(size=100) * (np.arange(100) % 3 == 0)
    frame = steady(1000, 100, memory=0.5) + np.outer(np.arange(1000) // 40 % 2, step)
    assert np.bincount(RobustPCA().fit(frame).modes_).tolist() == [520, 480]
