"""A case for each special rule of the factor model: without the rule, its test fails."""

import numpy as np
import pytest

from benchmarks.scenarios import SCENARIOS, Scenario, f1, make
from robpca import RobustPCA, StandardPCA
from robpca.models.factor_analysis.fit import fit_factor_model
from robpca.models.factor_analysis.start import first_factors
from robpca.numerics.components import subspace_angle


def sensors(seed, n, p, drivers=None, noise=0.2):
    """Columns of unit signal that follow `drivers`, by default three Gaussian ones."""
    rng = np.random.default_rng(seed)
    drivers = rng.normal(size=(n, 3)) if drivers is None else drivers
    loadings = rng.normal(size=(drivers.shape[1], p))
    return drivers @ (loadings / np.linalg.norm(loadings, axis=0)) + noise * rng.normal(size=(n, p))


def away(X, deviations, seed):
    """A shift of that Mahalanobis length, in a random direction."""
    shift = np.random.default_rng(seed + 50).normal(size=X.shape[1])
    return shift * deviations / np.sqrt(shift @ np.linalg.solve(np.cov(X.T), shift))


def inspected(X):
    return fit_factor_model(X).inspect(X)


def cell_f1(scenario, seeds):
    cases = [make(scenario, seed) for seed in range(seeds)]
    return np.mean([f1(inspected(case.X).cell_flags, case.bad_cells) for case in cases])


def regimes_missed(scenario, seeds):
    cases = [make(scenario, seed) for seed in range(seeds)]
    return sum(f1(inspected(case.X).row_flags, case.bad_rows) < 0.85 for case in cases)


# Gaps


@pytest.mark.parametrize("share", [0.85, 0.9])
@pytest.mark.parametrize("seed", range(2))
def test_a_table_that_is_mostly_gaps_has_the_right_components(seed, share):
    X = sensors(seed, 3000, 20)
    true = StandardPCA(3).fit(X)
    X[np.random.default_rng(seed + 9).random(X.shape) < share] = np.nan
    pca = RobustPCA().fit(X)
    assert pca.n_components_ == 3
    assert subspace_angle(pca.components_, true.components_) < 5
    np.testing.assert_allclose(pca.explained_variance_, true.explained_variance_, rtol=0.15)


# Short tables


@pytest.mark.parametrize("n", [5, 8, 12])
def test_a_few_spotless_rows_are_left_alone(n):
    found = [inspected(sensors(seed, n, 10)) for seed in range(30)]
    assert sum(one.cell_flags.any() or one.row_flags.any() for one in found) <= 2


@pytest.mark.parametrize(("n", "spike"), [(5, 50), (8, 30), (12, 10)])
def test_a_gross_spike_among_a_few_rows_is_found(n, spike):
    for seed in range(10):
        X = sensors(seed, n, 10)
        X[2, 1] += spike
        assert inspected(X).cell_flags[2, 1]


# Which rows to set aside


@pytest.mark.parametrize("share", [0.1, 0.2, 0.3])
@pytest.mark.parametrize("p", [8, 12, 20])
def test_a_regime_twelve_deviations_away_is_outlying(p, share):
    second = np.arange(1000) < share * 1000
    tables = [sensors(seed, 1000, p) for seed in range(8)]
    flags = np.array(
        [inspected(X + np.outer(second, away(X, 12, s))).row_flags for s, X in enumerate(tables)]
    )
    assert (flags[:, second].mean(axis=1) < 0.6).sum() <= 1
    assert flags[:, ~second].mean() < 0.005


def test_a_regime_that_spikes_hide_is_found_in_the_scores():
    assert regimes_missed(Scenario(500, 10, 2, cells=0.15, rows=0.4), 8) == 0


def test_a_large_regime_in_a_narrow_spiked_table_is_found():
    assert regimes_missed(Scenario(300, 5, 2, cells=0.03, rows=0.4), 30) <= 3


def test_a_regime_too_small_for_a_start_is_found_by_its_pattern():
    assert regimes_missed(Scenario(1000, 8, 2, cells=0.1, rows=0.03), 6) <= 2


def test_a_second_regime_is_found_beside_the_first():
    for seed in range(4):
        case = make(Scenario(600, 12, 2, cells=0.03, rows=0.2), seed)
        other = np.flatnonzero(~case.bad_rows)[:90]
        case.X[other] += 4 * case.clean.std(axis=0) * np.random.default_rng(seed + 50).normal(size=12)
        assert inspected(case.X).row_flags[other].mean() > 0.9


@pytest.mark.parametrize(("rows", "deviations"), [(270, 9), (200, 7.5)])
def test_clusters_of_about_equal_size_are_one_population(rows, deviations):
    for seed in range(4):
        drivers = np.random.default_rng(seed + 100).normal(size=(600, 3))
        drivers[:rows, 0] += deviations
        assert inspected(sensors(seed, 600, 12, drivers)).row_flags.sum() <= 1


def test_a_batch_that_reaches_towards_the_majority_is_kept():
    for seed in range(4):
        rng = np.random.default_rng(seed + 100)
        drivers = rng.normal(size=(600, 3))
        drivers[:90, 0] = rng.normal(9, 2, 90)
        assert inspected(sensors(seed, 600, 12, drivers)).row_flags.sum() <= 5


def test_a_very_distant_group_is_outlying_however_wide():
    for seed in range(4):
        rng = np.random.default_rng(seed + 100)
        drivers = rng.normal(size=(600, 3))
        drivers[:200, 0] = rng.normal(80, 15, 200)
        assert inspected(sensors(seed, 600, 30, drivers)).row_flags[:200].all()


def test_rows_with_a_spike_in_the_same_column_are_no_regime():
    for seed in range(4):
        case = make(Scenario(600, 8, 2), seed)
        case.X[:90, 3] += 6 * case.clean[:, 3].std()
        found = inspected(case.X)
        assert found.cell_flags[:90, 3].all()
        assert found.row_flags.sum() <= 2


def test_a_group_that_would_not_be_flagged_is_learnt_from():
    X = sensors(0, 600, 40)
    X[:60, :3] += 3
    assert fit_factor_model(X).factors.rows > 590


def test_the_far_end_of_an_unbroken_tail_is_kept():
    drivers = np.random.default_rng(100).standard_t(4, (2000, 3))
    assert inspected(sensors(0, 2000, 12, drivers)).row_flags.sum() <= 5


def test_a_row_with_too_many_bad_cells_is_outlying_and_only_a_gross_one_is_blamed():
    X = sensors(0, 500, 30)
    X[7, :12] += 4 * (-1) ** np.arange(12)
    X[7, 20] = 1000
    found = inspected(X)
    assert found.row_flags[7]
    assert np.flatnonzero(found.cell_flags[7]).tolist() == [20]


def test_a_column_that_is_half_at_one_level_is_scaled_by_the_other_half():
    X = sensors(0, 1000, 8)
    X[:550, 0] *= 0.01
    assert fit_factor_model(X).scaling.spread[0] > 0.2


def test_repeated_rows_are_no_evidence_of_low_noise():
    X = sensors(0, 300, 10)
    model = fit_factor_model(np.vstack([X, np.tile(X[0], (400, 1))]))
    assert np.median(np.sqrt(model.factors.noise) * model.scaling.spread) == pytest.approx(0.2, rel=0.1)


# Which cells to trust


def test_spikes_that_all_point_one_way_get_a_strict_start():
    assert cell_f1(SCENARIOS["one_sided"], 3) > 0.99


def test_the_first_factors_come_from_the_central_rows():
    Z, rng = sensors(0, 500, 30), np.random.default_rng(1)
    foreign = rng.choice([-1.0, 1.0], 30) / np.sqrt(30)
    Z[:100] += np.outer(rng.choice([-10, 10], 100), foreign)
    basis = np.linalg.qr(first_factors(Z, np.ones(Z.shape, bool)).loadings[:, :4])[0]
    assert np.linalg.norm(foreign @ basis) < 0.7


def test_limits_are_learnt_from_the_sizes_of_the_spikes():
    assert cell_f1(SCENARIOS["spikes"], 2) > 0.995


def test_a_heavy_tail_is_no_fault():
    X = sensors(0, 2000, 12)
    X[:, :3] += 0.3 * np.random.default_rng(1).standard_t(3, (2000, 3))
    assert inspected(X).cell_flags.sum() <= 15


def test_a_side_that_is_either_a_tail_or_many_faults_counts_as_a_tail():
    X = sensors(0, 2000, 12)
    X[:, :3] += 0.2 * np.random.default_rng(100).lognormal(0, 1.5, (2000, 3))
    assert inspected(X).cell_flags.sum() <= 15


def test_a_channel_that_saturates_is_not_repaired_to_values_it_never_takes():
    rng = np.random.default_rng(0)
    drivers = rng.normal(size=(500, 2))
    drivers[:, 0] = rng.lognormal(sigma=0.6, size=500)
    X = sensors(1, 500, 30, drivers, noise=0.05)
    X[:, 0] = np.where(drivers[:, 0] < 2, drivers[:, 0], 0.8) + 0.1 * rng.normal(size=500)
    assert inspected(X).repaired[:, 0].max() <= X[:, 0].max()


def test_a_row_with_many_spikes_gets_a_second_search():
    assert cell_f1(Scenario(500, 12, 3, cells=0.2, spike=4), 3) > 0.99


# The iteration


def test_noisy_columns_are_no_first_factors():
    Z = sensors(0, 1000, 20, noise=np.linspace(0.1, 0.3, 20))
    assert first_factors(Z, np.ones(Z.shape, bool)).rank == 3


def test_weak_factors_are_found_once_the_spikes_are_out():
    rng = np.random.default_rng(0)
    X = sensors(1, 1000, 20, rng.normal(size=(1000, 4)) * [1, 1, 0.15, 0.15], noise=0.05)
    X[rng.random(X.shape) < 0.1] += 8
    assert fit_factor_model(X).factors.rank == 4


def test_verdicts_that_flip_for_ever_do_not_stop_it_from_settling():
    assert all(fit_factor_model(sensors(seed, 30, 10) ** 3).converged for seed in range(15))
