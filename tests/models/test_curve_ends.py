"""Curved columns in tables that are too wide or short for a mixture, where the factor model judges."""

import numpy as np
import pandas as pd
import pytest

import robpca
from robpca import RobustPCA
from tests.plants import steady

CURVES = {
    "cube law": lambda z: z**3,
    "relief valve": lambda z: np.maximum(z - 1, 0),
    "rare relief": lambda z: np.maximum(z - 2.1, 0),
    "derating": lambda z: -np.maximum(z - 1, 0),
    "thermostat": lambda z: 1.0 * (z > 1.5),
    "heating and cooling": lambda z: np.maximum(np.abs(z) - 1.5, 0),
}


def plant(curve="relief valve", rows=1200, columns=80, curved=1, seed=0, noise=0.3, memory=0):
    """A table whose last columns follow its first ones along a curve, and the first one's z."""
    X = steady(rows, columns, seed, noise, memory).to_numpy()
    z = (X[:, :curved] - X[:, :curved].mean(axis=0)) / X[:, :curved].std(axis=0)
    y = CURVES[curve](z)
    return np.c_[X, y / y.std(axis=0) + 0.03 * np.random.default_rng(seed).normal(size=y.shape)], z[:, 0]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("curve", CURVES)
def test_the_ends_of_a_curve_in_a_wide_table_are_no_bad_cells(curve, seed):
    assert RobustPCA(2).fit(plant(curve, seed=seed)[0]).cell_flags_[:, -1].mean() < 0.008


@pytest.mark.parametrize("curve", ["cube law", "relief valve", "heating and cooling"])
def test_the_ends_of_a_curve_in_a_short_table_are_no_bad_cells(curve):
    flags = [RobustPCA(2).fit(plant(curve, 100, 8, seed=seed)[0]).cell_flags_[:, -1] for seed in range(6)]
    assert np.mean(flags) < 0.02


def test_a_wide_history_with_a_curve_has_no_spikes():
    findings = robpca.diagnose(plant(rows=2000, memory=0.9, noise=0.1)[0]).findings
    assert [found.code for found in findings if found.severity != "info"] == []


@pytest.mark.parametrize("rows", [100, 2000])
def test_columns_that_bend_together_are_no_second_regime(rows):
    assert not RobustPCA(2).fit(plant(rows=rows, columns=8, curved=4)[0]).row_flags_.any()


def test_rows_that_a_valley_parts_from_the_rest_stay_outlying():
    X, z = plant(rows=100, columns=11)
    apart = z > np.quantile(z, 0.9)
    X[:, -4:] = X[:, 5:9] + 0.1 * np.random.default_rng(0).normal(size=(100, 4)) + 12 * apart[:, None]
    assert (RobustPCA(2).fit(X).row_flags_ == apart).all()


@pytest.mark.parametrize(
    ("fault", "rows"),
    [("10", np.r_[200:210]), ("07", np.r_[100:125, 350:375]), ("17", np.r_[5:500:10])],
    ids=["once", "twice", "scattered"],
)
def test_an_upset_of_the_plant_is_no_curve(public_data, fault, rows):
    frame, upset = (pd.read_csv(public_data / f"tep/{name}.csv") for name in ("train", f"fault{fault}"))
    frame.iloc[rows] = upset.iloc[400 : 400 + len(rows)].to_numpy()
    pca = RobustPCA().fit(frame)
    assert np.c_[pca.row_flags_, pca.cell_flags_][rows].any(axis=1).mean() > 0.9


@pytest.mark.parametrize(
    ("at", "value"),
    [(-1.0, 3.0), (0.1, 0.3), (1.4, 7.0), (2.6, -2.0), (9.0, 60.0)],
    ids=["other half", "before the knee", "above its rank", "below its rank", "past the fence"],
)
def test_a_cell_off_the_curve_is_bad(at, value):
    X, z = plant(noise=0.1)
    row = np.abs(z - at).argmin()
    X[row, -1] = value
    assert RobustPCA(2).fit(X).cell_flags_[row, -1]


def test_spikes_in_a_curved_column_are_found():
    X, _ = plant(noise=0.1)
    rng = np.random.default_rng(1)
    spikes = rng.random(len(X)) < 0.04
    X[spikes, -1] += rng.uniform(4, 8, spikes.sum())
    flags = RobustPCA(2).fit(X).cell_flags_[:, -1]
    assert flags[spikes].mean() > 0.9
    assert flags[~spikes].mean() < 0.01


def test_small_spikes_before_the_knee_are_found():
    X, z = plant(noise=0.1, seed=3)
    rng = np.random.default_rng(3)
    spikes = (z > 0) & (z < 0.6) & (rng.random(len(X)) < 0.05)
    X[spikes, -1] += rng.uniform(0.3, 1, spikes.sum())
    assert RobustPCA(2).fit(X).cell_flags_[spikes, -1].all()


def test_rows_that_are_off_in_one_way_by_any_amount_stay_outlying():
    X, off = steady(120, 12, 4, 0.3, 0).to_numpy(copy=True), np.arange(120) % 10 == 0
    X[off, -4:] += X[:, -4:].std(axis=0) * np.random.default_rng(4).uniform(2, 9, (12, 1)) * [1, -1, 1, -1]
    assert RobustPCA(2).fit(X).row_flags_[off].all()


def test_four_samples_with_alcohol_are_no_curve(public_data):
    spectra = pd.read_csv(public_data / "classic/octane.csv").drop([24, 38])
    assert spectra.index[RobustPCA(2).fit(spectra).row_flags_].tolist() == [25, 35, 36, 37]


def test_a_gap_at_the_end_of_a_curve_is_filled_from_the_curve():
    truth, z = plant(noise=0.1)
    X, gaps = truth.copy(), (z > 1.5) & (np.arange(len(z)) % 5 == 0)
    X[gaps, -1] = np.nan
    error = RobustPCA(2).fit(X).repair(X)[gaps, -1] - truth[gaps, -1]
    assert np.abs(error).mean() < 0.25 * truth[gaps, -1].mean()


def test_a_saved_model_knows_the_curves_of_new_rows(tmp_path):
    X = plant(rows=1500)[0]
    pca = RobustPCA(2).fit(X[:1000])
    pca.save(tmp_path / "plant.robpca")
    repaired = robpca.load(tmp_path / "plant.robpca").repair(X[1000:])
    assert (repaired == pca.repair(X[1000:])).all()
    assert (repaired != X[1000:])[:, -1].mean() < 0.01
