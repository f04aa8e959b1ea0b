import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.scenarios import SCENARIOS, Scenario, make
from robpca import InputError, KNNImputer, PursuitPCA, RobustPCA, StandardPCA
from robpca.execution.sampling import sample_rows
from robpca.models.gap_filler import DONOR_ROWS
from robpca.numerics.arrays import spread_sample
from robpca.numerics.components import subspace_angle
from tests.awkward import awkward_tables

PCAS = [StandardPCA, RobustPCA, PursuitPCA]


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([StandardPCA(), RobustPCA(), PursuitPCA(), KNNImputer()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(500, 12), (30, 200), (30_000, 40)])
@pytest.mark.parametrize("scale", [True, False])
def test_equals_scikit_learn(shape, scale):
    X = make(Scenario(*shape, 4), 0).X
    X = X if scale else X / np.sqrt(X.std(axis=0) * X.std(axis=0).max())
    peer = make_pipeline(StandardScaler(with_std=scale), PCA(4, svd_solver="full")).fit(X[5:])
    own = StandardPCA(4, scale=scale).fit(X[5:])
    for name in ("components_", "explained_variance_", "explained_variance_ratio_"):
        np.testing.assert_allclose(getattr(own, name), getattr(peer[1], name), atol=1e-9)
    np.testing.assert_allclose(own.transform(X[:5]), peer.transform(X[:5]), atol=1e-9)
    scores = np.eye(4)
    np.testing.assert_allclose(own.inverse_transform(scores), peer.inverse_transform(scores), rtol=1e-9)


def test_variances_divide_by_n_minus_one_after_scaling_by_the_population_deviation():
    pca = StandardPCA(3).fit(np.random.default_rng(0).normal(size=(10, 3)))
    assert pca.explained_variance_.sum() == pytest.approx(3 * 10 / 9)
    assert pca.explained_variance_ratio_.sum() == pytest.approx(1)


def test_a_share_gives_the_fewest_components_that_reach_it():
    X = make(SCENARIOS["clean"], 0).X
    reached = np.cumsum(StandardPCA(20).fit(X).explained_variance_ratio_)
    assert StandardPCA(0.9).fit(X).n_components_ == np.argmax(reached >= 0.9) + 1


def test_never_more_components_than_the_rank():
    X = np.random.default_rng(0).normal(size=(8, 40))
    assert StandardPCA(1.0).fit(X).n_components_ == 7
    with pytest.warns(UserWarning, match="rank is 7"):
        assert StandardPCA(8).fit(X).n_components_ == 7


@pytest.mark.parametrize("kind", PCAS)
def test_constant_and_empty_columns_add_nothing(kind):
    X = make(Scenario(200, 6, 2), 0).X
    plain = kind(2).fit(X)
    padded = np.column_stack([X, np.full(200, 14.62), np.full(200, np.nan)])
    pca = kind(2).fit(padded)
    np.testing.assert_allclose(pca.components_, np.pad(plain.components_, [(0, 0), (0, 2)]))
    np.testing.assert_allclose(pca.explained_variance_ratio_, plain.explained_variance_ratio_)
    assert pca.inverse_transform(pca.transform(padded))[0, 6] == 14.62


@pytest.mark.parametrize("kind", PCAS)
def test_new_rows_use_the_fitted_statistics_and_match_columns_by_name(kind):
    frame = pd.DataFrame(make(SCENARIOS["clean"], 0).X).add_prefix("t")
    pca = kind(3).fit(frame[:500])
    later = frame[500:] + 0.3 * pca.scale_ * pca.components_[0]
    scores = pca.transform(later.iloc[:, ::-1].assign(extra=1.0))
    by_hand = ((later - pca.mean_) / pca.scale_ @ pca.components_.T).to_numpy()
    assert np.isclose(scores, by_hand).mean() > 0.99
    np.testing.assert_allclose(pca.transform(later[:1]), scores[:1], atol=1e-9)
    with pytest.raises(InputError, match="t3"):
        pca.transform(later.drop(columns="t3"))


@pytest.mark.parametrize("kind", PCAS)
def test_a_gap_hardly_moves_scores_and_an_empty_row_has_none(kind):
    X = make(SCENARIOS["clean"], 0).X
    pca, gappy = kind(3).fit(X), X[:20].copy()
    gappy[:, :3], gappy[0] = np.nan, np.nan
    scores = pca.transform(gappy)
    assert np.isnan(scores[0]).all()
    np.testing.assert_allclose(scores[1:], pca.transform(X[1:20]), atol=0.5)


@pytest.mark.parametrize("kind", PCAS)
def test_works_in_a_pipeline_with_named_output(kind):
    frame = pd.DataFrame(make(SCENARIOS["clean"], 0).X).add_prefix("t")
    pipeline = make_pipeline(kind(), LinearRegression()).set_output(transform="pandas").fit(frame, frame.t0)
    assert list(pipeline[0].transform(frame).columns) == ["PC1", "PC2", "PC3"]
    assert pipeline.score(frame, frame.t0) > 0.9


@pytest.mark.parametrize("kind", PCAS)
@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, np.ones((10, 2)), "no column varies"),
        ({}, [[1.0, np.inf], [2.0, 3.0]], "infinity"),
        ({"n_components": 0}, np.eye(4), "number of components"),
        ({"n_components": 1.5}, np.eye(4), "number of components"),
        ({"scale": False}, 1e200 * np.random.default_rng(0).normal(size=(30, 3)), "Scale them"),
    ],
)
def test_bad_input_is_an_input_error(kind, options, X, message):
    with pytest.raises(InputError, match=message):
        kind(**options).fit(X)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", PCAS)
@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_give_sound_components(kind, name):
    X = awkward_tables()[name]
    pca = kind().fit(X)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(pca.n_components_), atol=1e-8)
    assert 0 < pca.explained_variance_ratio_.sum() <= 1 + 1e-9
    assert np.isfinite(pca.transform(X)).all()


@pytest.mark.parametrize("shape", [(300, 5), (300, 60), (12, 60)])
@pytest.mark.parametrize("size", [1e7, 1e18])
def test_one_huge_column_hides_no_component(shape, size):
    X = np.random.default_rng(0).normal(size=shape)
    X -= X.mean(axis=0)
    rest = np.delete(X - np.outer(X[:, 3], X[:, 3] @ X) / (X[:, 3] @ X[:, 3]), 3, axis=1)
    X[:, 3] *= size
    pca, rank = StandardPCA(1.0, scale=False).fit(X), min(shape[0] - 1, shape[1])
    assert pca.n_components_ == rank
    np.testing.assert_allclose(pca.explained_variance_[1:], PCA(rank - 1).fit(rest).explained_variance_, 1e-6)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(rank), atol=1e-6)


@pytest.mark.parametrize("rare", [False, True], ids=["plain", "a column with two readings"])
def test_gaps_in_a_long_table_hardly_move_the_components(rare):
    X = make(Scenario(25_000, 10, 3), 0).X
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.15, np.nan, X)
    gappy[:50] = np.nan
    if rare:
        extra = np.full(len(X), np.nan)
        extra[np.setdiff1d(np.arange(50, len(X)), sample_rows(len(X), 11, 0))[:2]] = 5, 6
        gappy = np.column_stack([gappy, extra])
    whole, pca = StandardPCA(3).fit(X), StandardPCA(3).fit(gappy)
    assert subspace_angle(whole.components_, pca.components_[:, :10]) < 1.5
    np.testing.assert_allclose(pca.explained_variance_, whole.explained_variance_, rtol=0.03)
    np.testing.assert_allclose(pca.mean_, np.nanmean(gappy, axis=0), rtol=0.01)


def test_regression_keeps_the_variance_of_a_table_with_many_gaps():
    X = make(Scenario(5000, 60, 4), 0).X
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.4, np.nan, X)
    whole, pca = StandardPCA(4).fit(X), StandardPCA(4).fit(gappy)
    np.testing.assert_allclose(pca.scale_, whole.scale_, rtol=0.04)


def test_an_absurd_value_does_not_spread_into_the_gaps_of_its_row():
    X = make(Scenario(5000, 10, 2), 0).X
    gappy, row = X.copy(), np.setdiff1d(np.arange(5000), spread_sample(5000, DONOR_ROWS, 0))[0]
    gappy[row, 0], gappy[row, 1:5] = 1e12, np.nan
    np.testing.assert_allclose(StandardPCA(2).fit(gappy).scale_[1:], X.std(axis=0)[1:], rtol=0.01)
