"""A fitted RobustPCA leaves good new rows as they are, and mends bad ones."""

import numpy as np
import pytest

import robpca
from robpca import RobustPCA, StandardPCA
from tests.plants import cycling, spiked, steady, wander

FITTED = 2016


@pytest.fixture(scope="module")
def history():
    return cycling(3000)


@pytest.fixture(scope="module")
def pca(history):
    return RobustPCA(4).fit(spiked(history[:FITTED], 15)[0])


@pytest.fixture
def new(history):
    return history[FITTED:].copy()


def projected(pca, X):
    """The scores of rows as they stand."""
    return (X.to_numpy() - pca.mean_) / pca.scale_ @ pca.components_.T


@pytest.mark.parametrize(
    "shift",
    [np.zeros(8), np.full(8, 2.0), 3 * np.eye(8)[2], -3 * np.eye(8)[6]],
    ids=["none", "level", "one column up", "one column down"],
)
def test_transform_leaves_good_new_rows_as_they_are_after_a_shift(pca, new, shift):
    new += shift
    assert np.isclose(pca.transform(new), projected(pca, new)).all(axis=1).mean() > 0.99


@pytest.mark.parametrize("shift", [0, 3 * np.eye(8)[2], 2], ids=["none", "one column", "level"])
def test_repair_leaves_a_new_operating_point(pca, new, shift):
    new += shift
    assert (pca.repair(new) == new).all(axis=1).mean() > 0.99


def test_a_regression_on_robust_scores_is_no_worse_after_a_change_of_operating_point(history, pca, new):
    new["T2"] += 3
    weights, errors = np.random.default_rng(0).uniform(0.5, 1.5, 8), []
    for model in (RobustPCA(8), StandardPCA(8)):
        old = history[:FITTED]
        target = old @ weights + 0.1 * np.random.default_rng(1).normal(size=FITTED)
        slopes = np.linalg.lstsq(model.fit_transform(old), target - target.mean())[0]
        errors.append(np.sqrt(np.mean((target.mean() + model.transform(new) @ slopes - new @ weights) ** 2)))
    assert errors[0] < 1.1 * errors[1]


@pytest.mark.parametrize("error", [10, -1e4])
def test_transform_repairs_a_gross_cell(pca, new, error):
    faulty = new.copy()
    faulty.iloc[100, 2] += error
    assert np.abs(pca.transform(faulty) - projected(pca, new)).max() < 0.3


def test_transform_gives_a_row_the_same_scores_whatever_its_neighbours(pca, new):
    new = spiked(new, 30, size=8)[0].mask(np.random.default_rng(0).random(new.shape) < 0.03)
    scores, shuffle = pca.transform(new), np.random.default_rng(0).permutation(len(new))
    np.testing.assert_allclose(pca.transform(new.iloc[shuffle]), scores[shuffle], atol=1e-9)
    np.testing.assert_allclose(pca.transform(new[5:6]), scores[5:6], atol=1e-9)


def test_where_bad_cells_were_common_transform_repairs_moderate_ones_too(history, new):
    pca = RobustPCA(4).fit(spiked(history[:FITTED], 190)[0])
    faulty, planted = spiked(new, 40)
    error = np.abs(pca.transform(faulty) - projected(pca, new)).max(axis=1)
    assert np.median(error[planted.any(axis=1)]) < 0.2


def test_a_new_season_is_left_although_some_bad_cells_were_fitted(history, new):
    pca = RobustPCA(4).fit(spiked(history[:FITTED], 110, size=5)[0])
    new["T2"] += 2
    assert np.isclose(pca.transform(new), projected(pca, new)).all(axis=1).mean() > 0.99


def test_in_one_cloud_only_a_column_whose_residual_wanders_may_move_on():
    history = steady(3000)
    history["T2"] += 0.2 * wander(np.random.default_rng(3), 3000, 1, 0.9)[:, 0]
    pca, new = RobustPCA(2).fit(history[:FITTED]), history[FITTED:]
    assert pca.projection_.model.clouds is None
    moved, faulty = (new + 3 * np.eye(8)[column] for column in (2, 5))
    np.testing.assert_allclose(pca.transform(moved), projected(pca, moved), atol=1e-9)
    assert np.abs(pca.transform(faulty) - projected(pca, new)).mean() < 0.05


def test_repair_uses_the_order_of_the_rows():
    history = steady(3000, noise=0.02, memory=0.99) + wander(np.random.default_rng(5), 3000, 8, 0.99)
    pca, new = RobustPCA(2).fit(history[:FITTED]), history[FITTED:]
    faulty, planted = spiked(new, 20, size=2.5)
    shuffle = np.random.default_rng(0).permutation(len(new))
    in_order = np.abs(pca.repair(faulty) - new).to_numpy()
    shuffled = np.abs(pca.repair(faulty.iloc[shuffle]).sort_index() - new).to_numpy()
    assert np.quantile(in_order[planted], 0.8) < 0.3 < 1 < np.median(shuffled[planted])
    assert not in_order[~planted].any()


def test_a_saved_mixture_loads_with_the_same_scores_flags_and_repairs(pca, new, tmp_path):
    assert pca.projection_.model.factors is None, "the mixture is not the judge"
    new, planted = spiked(new, 30, size=4)
    new = new.mask((np.random.default_rng(0).random(new.shape) < 0.02) & ~planted)
    new.iloc[500:520] = 20.0
    pca.save(tmp_path / "plant.model")
    loaded = robpca.load(tmp_path / "plant.model")
    np.testing.assert_array_equal(loaded.transform(new), pca.transform(new))
    np.testing.assert_array_equal(loaded.repair(new), pca.repair(new))
    cells, rows = loaded.flags(new)
    np.testing.assert_array_equal(np.column_stack([cells, rows]), np.column_stack(pca.flags(new)))
    assert cells[planted].mean() > 0.9
    assert rows[500:520].all()


def test_two_columns_that_move_far_together_are_left_unless_they_are_absurd(pca, new):
    moved, absurd = new[:50].copy(), new[:50].copy()
    moved[["T2", "T6"]] += 9
    absurd[["T2", "T6"]] += 900
    np.testing.assert_allclose(pca.transform(moved), projected(pca, moved), atol=1e-9)
    assert np.abs(pca.transform(absurd) - projected(pca, new[:50])).max() < 0.5


def test_repair_replaces_a_value_far_past_all_readings_however_long_it_lasts(pca, new):
    faulty = new.copy()
    faulty.iloc[100:200, 2] = 9999.0
    assert np.abs(pca.repair(faulty) - new).max(axis=None) < 0.6
