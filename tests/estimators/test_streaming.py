import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.utils.estimator_checks import check_estimator

from robpca import RobustPCA, StandardPCA, StreamingPCA


def table(seed=0, rows=600, columns=8):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(2, columns)) * [[2], [1]]
    return 100 + rng.normal(size=(rows, 2)) @ mixing + 0.2 * rng.normal(size=(rows, columns))


def fed(pca, X, size):
    for first in range(0, len(X), size):
        pca.partial_fit(X[first : first + size])
    return pca


def angle(pca, X):
    return np.degrees(subspace_angles(pca.components_.T, StandardPCA(2).fit(X).components_.T).max())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("pca", [StreamingPCA(), StreamingPCA(1, solver="oja")], ids=str)
def test_scikit_learn_checks(pca):
    check_estimator(pca)


@given(size=st.integers(1, 70), k=st.sampled_from([None, 3, 0.9]), scale=st.booleans())
def test_it_equals_standard_pca_whatever_the_batches(size, k, scale):
    X = np.column_stack([table(rows=150) + 1e6, np.full(150, 14.62)])
    streamed, whole = fed(StreamingPCA(k, scale=scale), X, size), StandardPCA(k, scale=scale).fit(X)
    for name in ("components_", "mean_", "scale_", "explained_variance_", "explained_variance_ratio_"):
        np.testing.assert_allclose(getattr(streamed, name), getattr(whole, name), atol=1e-6)
    np.testing.assert_allclose(streamed.transform(X), whole.transform(X), atol=1e-6)


def test_one_row_has_no_components_yet_and_later_ones_update_them():
    X = table()
    pca = StreamingPCA(2).partial_fit(X[:1])
    with pytest.raises(ValueError, match="no column has varied"):
        pca.transform(X)
    assert angle(pca.partial_fit(X[1:4]), X) > 1
    assert angle(pca.partial_fit(X[4:]), X) < 1e-5


@pytest.mark.parametrize("solver", ["exact", "oja"])
def test_forgetting_follows_a_change(solver):
    X = np.vstack([table(0), table(1)])
    forgetful, faithful = (fed(StreamingPCA(2, solver=solver, forgetting=f), X, 25) for f in (0.02, 0))
    assert angle(forgetful, table(1)) < 5 < 15 < angle(faithful, table(1))


def test_forgetting_weighs_each_row_whatever_the_batches():
    X = table(rows=100)
    for size in (1, 33):
        mean = fed(StreamingPCA(2, forgetting=0.05), X, size).mean_
        np.testing.assert_allclose(mean, np.average(X, 0, 0.95 ** np.arange(100)[::-1]))


@pytest.mark.parametrize("size", [1, 100])
def test_oja_finds_the_components_of_a_wide_table(size):
    X = table(rows=500, columns=1000)
    pca = fed(StreamingPCA(2, solver="oja"), X, size)
    assert angle(pca, X) < 3
    np.testing.assert_allclose(pca.explained_variance_, StandardPCA(2).fit(X).explained_variance_, rtol=0.2)


@pytest.mark.parametrize("fitted", [True, False])
def test_a_screen_keeps_out_spikes_and_a_shutdown(fitted):
    clean = pd.DataFrame(table()).add_prefix("t")
    dirty = clean.copy()
    dirty.iloc[300:350] *= 0.1
    dirty.iloc[::40, 3] += 50
    screen = RobustPCA().fit(clean.iloc[:200, ::-1]) if fitted else RobustPCA()
    pca = fed(StreamingPCA(2, screen=screen), dirty, 200)
    assert angle(pca, clean) < 3 < 20 < angle(fed(StreamingPCA(2), dirty, 200), clean)
    assert 540 <= pca.n_samples_seen_ <= 550


@pytest.mark.parametrize("solver", ["exact", "oja"])
def test_recalibration_reports_the_angle_that_it_corrects(solver):
    X = np.vstack([table(0), table(1)])
    pca = fed(StreamingPCA(2, solver=solver, recalibrate_every=600, window=600), X, 70)
    assert angle(pca, table(1)) < 1e-5
    assert len(pca.corrections_) == 2
    assert pca.corrections_[0] < 3 < 10 < pca.corrections_[1]


def test_a_plant_at_rest_does_not_stop_recalibration():
    X = np.vstack([np.ones((20, 8)), table(rows=20)])
    assert len(fed(StreamingPCA(2, recalibrate_every=10, window=10), X, 7).corrections_) == 2


def test_gaps_an_empty_row_and_a_column_that_starts_late():
    X = table()
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    gappy[:5, 2] = gappy[50] = np.nan
    pca = fed(StreamingPCA(2), gappy, 1)
    assert pca.n_samples_seen_ == 599
    assert angle(pca, X) < 3


@pytest.mark.parametrize(
    "options",
    [{"forgetting": 1}, {"solver": "svd"}, {"solver": "oja"}, {"window": 1}, {"recalibrate_every": 2.5}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=r"Give|needs a count"):
        StreamingPCA(**options).partial_fit(table())


@pytest.mark.parametrize("solver", ["exact", "oja"])
def test_the_past_loses_the_stated_share_of_its_weight_at_each_row(solver):
    swing = np.outer(np.resize([1.0, -1.0], 2000), [1.0, 2.0, 3.0])
    pca = StreamingPCA(1, scale=False, solver=solver, forgetting=0.01).partial_fit(swing)
    before = pca.explained_variance_[0]
    after = pca.partial_fit(np.zeros((96, 3))).explained_variance_[0]
    assert after / before == pytest.approx(0.99**96, rel=0.02)
