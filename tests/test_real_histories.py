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
    assert not [f for f in findings if f.code == "spikes" and "SWDR (W/m²)" in f.columns]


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


def sensor_faults(table):
    codes = ("stuck", "offset", "gain", "drift", "noise")
    return [finding for finding in robpca.Analysis.of(table).findings if finding.code in codes]


def part(folder, name, number, parts):
    table = pd.read_parquet(folder / f"field/{name}.parquet").query("sound").drop(columns="sound")
    return table.iloc[np.array_split(np.arange(len(table)), parts)[number]]


@pytest.mark.parametrize(
    ("name", "number", "parts", "column"),
    [
        pytest.param("office", 0, 4, "CO2", id="a day's occupancy comes and goes by degrees"),
        pytest.param("office", 6, 7, "CO2", id="one slow evening is far from where the relation was learnt"),
        pytest.param("air_handler", 3, 7, "Exhaust Air Damper Control Signal", id="a damper is set anew"),
        pytest.param("weather", 0, 7, "Tdew (degC)", id="a relation bends where the rest never goes"),
        pytest.param("dryer", 3, 7, "AgitatorTorque", id="a controlled level holds still in some batches"),
    ],
)
def test_a_short_history_has_no_fault_in_what_its_process_does(public_data, name, number, parts, column):
    assert column not in {c for f in sensor_faults(part(public_data, name, number, parts)) for c in f.columns}


@pytest.mark.parametrize(
    ("name", "column", "start", "stop"),
    [("wind_farm", "R80711 Ws", 9104, 12960), ("transformer", "LUFL", 11551, 15241)],
)
@pytest.mark.parametrize("sign", [-1, 1])
def test_an_offset_is_named_by_its_onset_in_a_strange_season(public_data, name, column, start, stop, sign):
    table = part(public_data, name, 0, 1)
    table.iloc[start:stop, table.columns.get_loc(column)] += sign * table[column].std()
    (found,) = sensor_faults(table)
    assert (found.code, found.columns) == ("offset", (column,))
    assert found.rows == (pytest.approx((start + 1, stop), abs=5),)


def test_the_peaks_of_turbidity_are_its_habit_but_not_one_that_dwarfs_them(public_data):
    table = history(public_data, "river")
    table.iloc[15_000, table.columns.get_loc("turb")] = 5000
    flags = robpca.RobustPCA(2).fit(table).cell_flags_[:, table.columns.get_loc("turb")]
    assert flags[15_000]
    assert flags.sum() < 25


def test_only_the_vanes_of_a_wind_farm_have_spikes_and_none_of_over_half_a_turn(public_data):
    analysis = robpca.Analysis.of(part(public_data, "wind_farm", 0, 1))
    spikes = [finding for finding in analysis.findings if finding.code == "spikes"]
    assert {column.split()[1] for finding in spikes for column in finding.columns} == {"Wa"}
    assert max(abs(float(f.message.partition("the worst ")[2].split()[0])) for f in spikes) <= 180


def test_clean_leaves_the_upsets_of_a_sewage_works(public_data):
    path = public_data / "messy/water-treatment.data"
    table = robpca.read_table(path).to_frame()
    changed = (robpca.clean(path).to_frame()[table.columns].to_numpy() != table.to_numpy()) & table.notna()
    assert changed.sum(axis=None) <= 20
    assert not changed.iloc[9:12].any(axis=None)  # an upset that many columns share
    assert changed.iloc[:, 37].sum() <= 1  # sediment removal, which often dips


def test_an_idle_turbine_among_idle_ones_is_not_dead(public_data):
    findings = robpca.Analysis.of(public_data / "exports/wind_la_haute_borne.csv.gz").findings
    assert "stuck" not in {finding.code for finding in findings}


def test_the_season_after_a_shutdown_is_no_certain_offset(public_data):
    table = history(public_data, "river")
    down = table.index[18_117:20_130]
    noise = 0.05 * table.std().to_numpy() * np.random.default_rng(0).normal(size=(len(down), 6))
    table.loc[down] = (table.min() - 4 * table.std()).to_numpy() + noise
    assert "error" not in {finding.severity for finding in sensor_faults(table)}
