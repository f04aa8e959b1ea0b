"""Tables with thousands of columns, which take shorter ways to the same results."""

import gc

import numpy as np
import pytest

from benchmarks.scenarios import Scenario, f1, make
from robpca import diagnose
from robpca.diagnosis import relations
from robpca.diagnosis.refits import Refits
from robpca.models.factor_analysis import cells, fit
from robpca.numerics.arrays import spread_sample
from robpca.numerics.choice import FOLDS, held_out_errors
from robpca.numerics.components import match_axes, principal_components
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
    assert found.cell_flags[15:][(spikes & found.observed)[15:]].mean() > 0.99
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


def spiked_f1(scenario):
    case = make(scenario, 0)
    found = fit.fit_factor_model(case.X).inspect(case.X)
    return found.model.factors.rank, f1(found.cell_flags[~case.bad_rows], case.bad_cells[~case.bad_rows])


@pytest.mark.parametrize("columns", [1500, 3000])
def test_rows_that_gaps_make_noisier_than_the_rest_are_no_factors(columns):
    rank, found = spiked_f1(Scenario(60, columns, 4, cells=0.05, spike=3.0, missing=0.3))
    assert rank == 4
    assert found > 0.98


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(20, 3000, 3, cells=0.01, spike=3.0),
        Scenario(100, 3000, 4, cells=0.2, spike=3.0, one_sided=True),
    ],
)
def test_spikes_cannot_hide_behind_their_own_spread_in_a_wide_table(scenario):
    assert spiked_f1(scenario)[1] > 0.98


def test_a_factor_in_columns_that_the_pilot_missed_is_found():
    X, rng = spectra(100, 8000)
    unseen = np.setdiff1d(np.arange(1000), spread_sample(8000, fit.PILOT_COLUMNS, 0))[:300]
    X[:, unseen] += rng.normal(size=(100, 1))
    model = fit.fit_factor_model(X)
    assert model.factors.rank == 4
    np.testing.assert_allclose(
        np.median((model.factors.noise * model.scaling.spread**2)[unseen]), 0.09, rtol=0.1
    )


@pytest.mark.parametrize("shape", [(40, 90), (90, 40)])
def test_held_out_errors_are_those_of_refitting_each_fold(shape):
    X = spectra(*shape)[0]
    components = principal_components(Scatter.of(X))
    Z, errors = components.standardise(X), np.zeros(shape[1])
    for test in np.array_split(np.arange(len(X)), FOLDS):
        train = np.delete(Z, test, axis=0)
        values, axes = np.linalg.eigh(np.cov(train.T))
        values[:-3] = values[:-3].mean()
        precision = axes / values @ axes.T
        errors += (((Z[test] - train.mean(axis=0)) @ precision / np.diag(precision)) ** 2).sum(axis=0)
    expected = errors / len(X) / components.column_variances.sum()
    np.testing.assert_allclose(held_out_errors(components, X).error[2], expected)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("columns", [12, 200])
def test_refits_are_the_components_of_the_altered_tables(columns, scale):
    X, rng = spectra(80, columns)
    X *= rng.uniform(0.5, 2, columns)
    refits = Refits(principal_components(Scatter.of(X), scale).axes[:11], scale)
    rows, noise = rng.integers(80, size=(3, 80)), rng.normal(size=(2, *X.shape))
    X, noise, levels = X - X.mean(axis=0), noise - noise.mean(axis=1, keepdims=True), np.array([0.1, 0.5])
    tables = [*(X + 5)[rows], *(X + level * draw for draw in noise for level in levels)]
    found = [
        *refits.of_resampled(X + 5, np.array([np.bincount(own, minlength=80) for own in rows], float)),
        *refits.of_noisy(X, noise, levels).reshape(4, -1, columns),
    ]
    for table, axes in zip(tables, found, strict=True):
        exact = principal_components(Scatter.of(table), scale).axes[:3]
        np.testing.assert_allclose(match_axes(exact, axes)[1], exact, atol=1e-3)


def test_a_diagnosis_leaves_the_collector_as_it_found_it():
    before = gc.get_threshold()
    diagnose(spectra(30, 5)[0])
    assert gc.get_threshold() == before


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(30, 100, 3, missing=0.6),
        Scenario(40, 1000, 3, missing=0.7),
        Scenario(100, 1000, 5, missing=0.85),
    ],
)
def test_a_wide_table_that_is_mostly_gaps_is_predicted_and_left_alone(scenario):
    errors, flags = [], []
    for case in (make(scenario, seed) for seed in range(4)):
        found = fit.fit_factor_model(case.X).inspect(case.X)
        errors.append(np.sqrt(np.mean(((found.expected - case.clean) / case.clean.std(axis=0)) ** 2)))
        flags.append(found.cell_flags.sum() / found.observed.sum())
    assert np.mean(errors) < 0.31
    assert np.mean(flags) < 0.003


def test_a_row_that_spikes_make_noisier_than_the_rest_is_no_factor():
    assert fit.fit_factor_model(make(Scenario(60, 1500, 4, cells=0.1, spike=3.0), 3).X).factors.rank == 4


def test_six_readings_a_column_show_the_factors_and_no_spikes():
    case = make(Scenario(60, 1000, 3, missing=0.9), 0)
    X = case.X[:, (~np.isnan(case.X)).sum(axis=0) > 1]
    found = fit.fit_factor_model(X).inspect(X)
    assert found.model.factors.rank >= 3
    assert found.cell_flags.sum() < 0.002 * found.observed.sum()


def test_short_columns_share_what_they_show_of_heavy_tails():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 1000)) + 0.2 * rng.standard_t(3, (60, 1000))
    assert fit.fit_factor_model(X).inspect(X).cell_flags.mean() < 0.003
