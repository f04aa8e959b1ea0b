"""Tables with thousands of columns, which take shorter ways to the same results."""

import numpy as np
import pytest

from robpca.diagnosis import relations
from robpca.models.factor_analysis import cells, fit
from robpca.numerics.scatter import Scatter


def spectra(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + 0.3 * rng.normal(size=(n, p)), rng


def test_a_fit_from_a_pilot_finds_the_spikes_and_the_other_batch():
    X, rng = spectra(120, fit.WIDEST_WITHOUT_PILOT + 500)
    spikes = rng.random(X.shape) < 0.01
    X += 8 * spikes
    X[:15] += 3 * rng.normal(size=X.shape[1])
    X[rng.random(X.shape) < 0.02] = np.nan
    found = fit.fit_factor_model(X).inspect(X)
    assert found.model.factors.rank == 3
    assert np.flatnonzero(found.row_flags).tolist() == list(range(15))
    assert found.cell_flags[15:][(spikes & found.seen)[15:]].mean() > 0.99
    assert found.cell_flags[15:][~spikes[15:]].mean() < 1e-3


def test_rows_that_are_judged_in_parts_get_the_same_verdicts(monkeypatch):
    X, rng = spectra(90, 40)
    X += 6 * (rng.random(X.shape) < 0.03)
    model = fit.fit_factor_model(X)
    whole = model.inspect(X)
    monkeypatch.setattr(cells, "MOST_CELLS", 1000)
    monkeypatch.setattr(cells, "PART_CELLS", 800)
    np.testing.assert_allclose(model.inspect(X).repaired, whole.repaired)


def test_correlated_groups_are_those_of_comparing_every_pair(monkeypatch):
    rng = np.random.default_rng(0)
    root = rng.normal(size=(60, 2 * relations.EVERY_PAIR))
    source, copy = rng.permutation(root.shape[1])[:600].reshape(2, -1)
    source[:50] = source[0]
    root[:, copy] = rng.choice([-2, 1], 300) * (root[:, source] + 0.1 * rng.normal(size=(60, 300)))
    hashed = [group.tolist() for group in relations.correlated_groups(root)]
    monkeypatch.setattr(relations, "EVERY_PAIR", root.shape[1])
    assert hashed == [group.tolist() for group in relations.correlated_groups(root)]
    assert sorted(map(len, hashed)) == [2] * 250 + [51]


@pytest.mark.parametrize("cut", [1, 7])
def test_the_root_of_a_wide_table_has_full_rank(cut):
    X = spectra(20, 50)[0]
    root = (Scatter.of(X[:cut]) + Scatter.of(X[cut:])).root
    assert len(root) == np.linalg.matrix_rank(root) == 19
    np.testing.assert_allclose(root.T @ root, 19 * np.cov(X.T), atol=1e-9)
