from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scenarios import SCENARIOS, Scenario, make, score
from robpca import MajorityWarning, RobustPCA, StandardPCA


def scored(case, k):
    pca = RobustPCA(k).fit(case.X)
    return score(case, pca.components_ * pca.scale_, pca.cell_flags_, pca.row_flags_, pca.repair(case.X))


def floor(case, k):
    pca = StandardPCA(k).fit(case.clean[~case.bad_rows])
    return score(case, pca.components_ * pca.scale_)["angle"]


@pytest.mark.parametrize("name", SCENARIOS)
def test_as_accurate_as_pca_on_the_unspoilt_rows(name):
    scenario = SCENARIOS[name]
    cases = [make(scenario, 50 + i) for i in range(5)]
    got = pd.DataFrame([scored(case, scenario.k) for case in cases]).mean()
    assert got.angle <= 1.25 * np.mean([floor(case, scenario.k) for case in cases])
    assert got.get("cell_f1", 1) >= 0.98
    assert got.get("row_f1", 1) >= 0.95
    assert got.get("fill_rmse", 0) <= 0.33
    assert RobustPCA().fit(cases[0].X).n_components_ == scenario.k


@pytest.mark.parametrize("name", ["mixed", "narrow", "wide"])
@pytest.mark.parametrize("share", [0.15, 0.3])
def test_finds_the_majority_on_every_seed(name, share):
    scenario = replace(SCENARIOS[name], rows=share)
    assert min(scored(make(scenario, seed), scenario.k)["row_f1"] for seed in range(10)) > 0.9


def test_a_quarter_of_the_cells_spiked_one_way():
    assert scored(make(Scenario(1000, 20, 3, cells=0.25, spike=3, one_sided=True), 0), 3)["cell_f1"] > 0.98


def test_nearly_half_of_the_rows_are_a_mode_unless_they_are_a_shutdown():
    case = make(Scenario(600, 20, 3, rows=0.47), 0)
    assert (RobustPCA().fit(case.X).modes_ == case.bad_rows).mean() > 0.98
    X = case.clean.copy()
    X[case.bad_rows] = (0.05 * (X - X.mean(axis=0)) + X.min(axis=0) - 5 * X.std(axis=0))[case.bad_rows]
    with pytest.warns(MajorityWarning):
        pca = RobustPCA().fit(X)
    assert not pca.has_majority_
    np.testing.assert_array_equal(pca.row_flags_, case.bad_rows)


@pytest.mark.parametrize("shape", [(1000, 20, 3), (60, 8, 2), (50, 200, 3), (30_000, 10, 2)])
def test_on_clean_data_it_is_standard_pca(shape):
    X = make(Scenario(*shape), 1).X
    robust, standard = RobustPCA(shape[2]).fit(X), StandardPCA(shape[2]).fit(X)
    assert robust.cell_flags_.mean() < 2e-4
    assert robust.row_flags_.mean() < 1e-3
    np.testing.assert_allclose(robust.components_, standard.components_, atol=2e-3)
    np.testing.assert_allclose(robust.explained_variance_, standard.explained_variance_, rtol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_set_points_flags_rounded_and_skewed_columns_are_no_faults(seed):
    rng, n = np.random.default_rng(seed), 2000
    frame = pd.DataFrame(rng.normal(size=(n, 3)) @ rng.normal(size=(3, 12)) + 0.3 * rng.normal(size=(n, 12)))
    frame = frame.add_prefix("t").assign(
        set_point=rng.choice([80, 82.5, 95], n, p=[0.9, 0.08, 0.02]),
        flag=1.0 * (rng.random(n) < 0.03),
        rounded=(0.6 * frame[0] / frame[0].std()).round(),
        jittery=rng.choice([32.0, 33.0], n, p=[0.6, 0.4]) + rng.integers(-3, 4, n) / 300,
        rain=(rng.random(n) < 0.1) * rng.lognormal(size=n),
        skewed=rng.lognormal(size=n),
        waiting=rng.exponential(size=n),
    )
    pca = RobustPCA().fit(frame)
    assert pca.cell_flags_[:, 12:16].sum() == 0
    assert pca.cell_flags_[:, 16:].sum(axis=0).max() <= 3
    assert pca.row_flags_.sum() <= 4


def test_ties_are_no_outliers():
    column = np.r_[[5.0] * 16, 5.1, 4.8, 5.3, 4.9]
    pca = RobustPCA(1).fit(np.column_stack([column, np.random.default_rng(0).normal(size=(20, 2))]))
    assert not pca.cell_flags_[:, 0].any()
    assert pca.scale_[0] == pytest.approx(column.std())


@pytest.mark.parametrize("seed", range(5))
def test_finds_a_spike_among_independent_sensors(seed):
    X = np.random.default_rng(seed).normal(size=(120, 4))
    X[33, 1] = 6
    pca = RobustPCA().fit(X)
    assert pca.cell_flags_[33, 1]
    assert pca.cell_flags_.sum() + pca.row_flags_.sum() <= 3


def test_fits_columns_that_start_at_different_rows():
    case = make(Scenario(600, 12, 2), 0)
    for j in range(12):
        case.X[: 25 * j, j] = np.nan
    assert scored(case, 2)["angle"] < 3


@given(st.integers(0, 100), st.integers(-8, 8), st.floats(-1e4, 1e4))
def test_units_offset_and_column_order_change_nothing(seed, power, offset):
    X, rng = make(SCENARIOS["narrow"], seed).X, np.random.default_rng(seed)
    order, unit = rng.permutation(X.shape[1]), 10.0**power * rng.uniform(0.1, 10, X.shape[1])
    a, b = RobustPCA().fit(X), RobustPCA().fit(((X + offset) * unit)[:, order])
    np.testing.assert_allclose(a.components_[:, order], b.components_, atol=1e-6)
    np.testing.assert_array_equal(a.cell_flags_[:, order], b.cell_flags_)
    np.testing.assert_array_equal(a.row_flags_, b.row_flags_)


def test_a_rows_verdict_does_not_depend_on_the_rows_beside_it():
    X = make(SCENARIOS["mixed"], 0).X
    pca = RobustPCA().fit(X)
    cells, rows = zip(*(pca.flags(X[i : i + 1]) for i in range(60)), strict=True)
    np.testing.assert_array_equal(np.vstack(cells), pca.cell_flags_[:60])
    np.testing.assert_array_equal(np.hstack(rows), pca.row_flags_[:60])


@pytest.mark.parametrize("size", [3, 50, 1e100])
def test_a_spike_in_a_new_row_does_not_move_its_scores(size):
    X = make(SCENARIOS["clean"], 0).X
    pca, spiked = RobustPCA().fit(X), X[:50].copy()
    spiked[:, 4] += size * pca.scale_[4]
    np.testing.assert_allclose(pca.transform(spiked), pca.transform(X[:50]), atol=0.5)


def test_repair_changes_only_gaps_and_bad_cells_and_rewrites_no_shutdown():
    case = make(SCENARIOS["mixed"], 0)
    frame = pd.DataFrame(case.X, np.arange(1000) * 2).add_prefix("t")
    pca = RobustPCA().fit(frame)
    repaired = pca.repair(frame)
    assert repaired.index.equals(frame.index)
    np.testing.assert_array_equal(repaired != frame, pca.cell_flags_ | np.isnan(case.X))
    assert not pca.cell_flags_[case.bad_rows].any()
    # A gap in the second regime is filled with that regime's level.
    inside = ((repaired - frame[case.bad_rows].mean()) / pca.scale_).to_numpy()[
        np.isnan(case.X) & case.bad_rows[:, None]
    ]
    assert inside.std() < 0.7


@pytest.mark.parametrize(
    ("name", "rows"), [("hbk", list(range(1, 15))), ("octane", [25, 26, 36, 37, 38, 39])]
)
def test_textbook_outliers(public_data, name, rows):
    pca = RobustPCA(2).fit(pd.read_csv(public_data / f"classic/{name}.csv"))
    assert (np.flatnonzero(pca.row_flags_) + 1).tolist() == rows


def test_batches_of_real_spectra_are_one_population(public_data):
    frame = pd.read_csv(public_data / "messy/tablet-spectra.csv", header=None, index_col=0)
    assert RobustPCA(3).fit(frame.to_numpy()).row_flags_.mean() < 0.03
