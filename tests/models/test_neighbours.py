import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import KNNImputer as Peer

from robpca import KNNImputer


def gappy(n, p, share, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + 0.3 * rng.normal(size=(n, p))
    X[1:][rng.random((n - 1, p)) < share] = np.nan
    return X


@pytest.mark.filterwarnings("ignore:.*no usable neighbour")
@given(
    st.integers(0, 99),
    st.integers(8, 900),
    st.integers(2, 25),
    st.floats(0.02, 0.7),
    st.integers(1, 9),
    st.sampled_from(["uniform", "distance"]),
)
def test_gives_scikit_learns_values(seed, n, p, share, k, weights):
    X = gappy(n, p, share, seed) * 10.0 ** np.random.default_rng(seed).uniform(-1, 2, p)
    own, peer = (
        KNNImputer(k, weights=weights, scale=False).fit(X[:-3]),
        Peer(n_neighbors=k, weights=weights).fit(X[:-3]),
    )
    np.testing.assert_allclose(own.transform(X), peer.transform(X), rtol=1e-5, atol=1e-6)


def test_is_exact_where_single_precision_cannot_tell_neighbours_apart():
    X = gappy(1500, 6, 0.1)
    X[:700] += 3000
    np.testing.assert_allclose(KNNImputer(scale=False).fit_transform(X), Peer().fit_transform(X), atol=1e-6)


def test_a_mostly_empty_column():
    X = gappy(1200, 6, 0.03)
    X[40:, 2] = np.nan
    np.testing.assert_allclose(KNNImputer(scale=False).fit_transform(X), Peer().fit_transform(X), atol=1e-9)


def test_by_default_units_do_not_matter():
    X, unit = gappy(300, 5, 0.1), np.array([1e-6, 1, 1e3, 1e200, 5])
    np.testing.assert_allclose(KNNImputer().fit_transform(X * unit) / unit, KNNImputer().fit_transform(X))


def test_an_empty_column_keeps_its_place_and_is_reported():
    frame = pd.DataFrame(gappy(20, 4, 0.05), columns=list("abcd")).assign(c=np.nan)
    imputer = KNNImputer().set_output(transform="pandas")
    with pytest.warns(UserWarning, match="stay empty: c"):
        filled = imputer.fit_transform(frame)
    assert filled.isna().sum().to_dict() == {"a": 0, "b": 0, "c": 20, "d": 0}
    assert imputer.empty_columns_ == ["c"]


def test_a_cell_with_no_neighbour_gets_the_mean_and_is_counted():
    imputer = KNNImputer()
    with pytest.warns(UserWarning, match="2 cells have no usable neighbour"):
        filled = imputer.fit_transform([[1, 10], [3, 30], [np.nan, np.nan]])
    assert (filled[2].tolist(), imputer.n_fallbacks_) == ([2, 20], 2)


def test_a_long_table_uses_a_seeded_pool_and_says_so():
    X = gappy(900, 5, 0.05)
    with pytest.warns(UserWarning, match="pool of 200"):
        first, second = (KNNImputer(max_donors=200).fit_transform(X) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert np.abs(first - KNNImputer().fit_transform(X)).max() > 0


@pytest.mark.filterwarnings("ignore:.*no usable neighbour")
def test_memory_is_bounded():
    X = gappy(20_000, 8, 0.25)
    tracemalloc.start()
    filled = KNNImputer().fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not np.isnan(filled).any()
    assert peak < 400e6  # all the distances would take 2,900 MB


@pytest.mark.parametrize("blocks", [False, True], ids=["scattered", "in blocks"])
def test_a_wide_table_that_is_mostly_gaps_gets_scikit_learns_values(blocks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 300)) + 0.3 * rng.normal(size=(150, 300))
    if blocks:
        X[:75, :140] = X[75:, 160:] = np.nan
    else:
        X[rng.random(X.shape) < 0.88] = np.nan
    np.testing.assert_allclose(KNNImputer(scale=False).fit_transform(X), Peer().fit_transform(X))
