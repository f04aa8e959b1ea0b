"""Public histories, whose owners would know the right answer."""

import numpy as np
import pandas as pd
import pytest

import robpca


def history(folder, name):
    table = pd.read_parquet(folder / f"field/{name}.parquet")
    return table.query("sound").drop(columns="sound").dropna()


@pytest.mark.parametrize("name", ["air_handler", "debutanizer", "office", "river", "solar_week"])
def test_a_real_history_loses_its_shutdown_and_nothing_else(public_data, name):
    table, rng = history(public_data, name), np.random.default_rng(0)
    assert not robpca.RobustPCA(2).fit(table).row_flags_.any()
    down = np.arange(len(table)) * 12 // len(table) == 4
    idle = (table.min() - 4 * table.std()).to_numpy()
    table[down] = idle + 0.05 * table.std().to_numpy() * rng.normal(size=table[down].shape)
    pca = robpca.RobustPCA(2).fit(table)
    assert (pca.row_flags_ == down).all()
    assert pca.scale_ == pytest.approx(table[~down].std().to_numpy(), rel=0.15)


def test_the_dead_anemometer_of_a_real_station_is_one_finding(public_data):
    table = pd.read_parquet(public_data / "field/weather.parquet").drop(columns="sound")
    findings = robpca.Analysis.of(table).findings
    (dead,) = [finding for finding in findings if finding.code == "stuck"]
    assert set(dead.columns) == {"wv (m/s)", "max. wv (m/s)", "wd (deg)"}
    assert dead.rows[0] == pytest.approx((2980, 4447), abs=10)
    assert [f.columns[0] for f in findings if f.code == "gain"] == ["PAR (µmol/m²/s)"]
    assert not [f for f in findings if f.severity != "info" and "rain (mm)" in f.columns]


def test_clean_leaves_the_turbidity_of_a_storm(public_data):
    table = history(public_data, "river")
    changed = robpca.clean(table).to_frame()[table.columns].to_numpy() != table.to_numpy()
    assert changed.sum() <= 25


@pytest.mark.parametrize("name", ["air_handler", "gas_turbine", "wind_farm"])
def test_a_saturated_valve_a_damper_and_a_parked_turbine_are_no_sensor_faults(public_data, name):
    codes = {finding.code for finding in robpca.Analysis.of(history(public_data, name)).findings}
    assert not codes & {"stuck", "offset", "gain", "drift", "noise"}


def test_the_summer_of_a_river_is_no_drift_of_its_thermometer(public_data):
    table = history(public_data, "river")
    broken_up = table[np.arange(len(table)) * 25 // len(table) % 12 != 7]
    assert "drift" not in {finding.code for finding in robpca.Analysis.of(broken_up).findings}
